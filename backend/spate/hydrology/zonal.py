"""Zonal statistics. A grid of `labels` numbers the zones from 0, and is -1 outside them."""

import numpy as np
import pandas as pd
from scipy import ndimage

from spate.compute import Array
from spate.terrain.cells import Cells
from spate.terrain.drainage import Drainage
from spate.terrain.surface import Surface


def compute_zonal_statistics(
    labels: Array, surface: Surface, curve_numbers: Array | float
) -> pd.DataFrame:
    """A row for each zone. Means are weighted by cell area, and omit NaN."""
    cells = Cells(np.flatnonzero((labels >= 0) & ~np.isnan(surface.heights)), labels.shape[1])
    cell_labels, cell_area = labels.take(cells.index), surface.spacing.area[cells.rows]

    def sum_by_zone(values: Array) -> pd.Series:
        return pd.Series(ndimage.sum_labels(values, cell_labels, np.arange(cell_labels.max() + 1)))

    def average_by_zone(values: Array) -> pd.Series:
        weights = cell_area * ~np.isnan(values)
        return sum_by_zone(weights * np.nan_to_num(values)) / sum_by_zone(weights)

    elevation = surface.get_elevation(cells)
    return pd.DataFrame(
        {
            "area_km2": sum_by_zone(cell_area),
            "slope_percent": average_by_zone(100 * surface.compute_slope_tangent(cells)),
            "mean_elevation_m": average_by_zone(elevation),
            "min_elevation_m": pd.Series(elevation, dtype=float).groupby(cell_labels).min(),
            "curve_number": average_by_zone(
                np.broadcast_to(curve_numbers, labels.shape)[cells.rows, cells.columns]
            ),
        }
    )


def find_zone_outlets(labels: Array, drainage: Drainage) -> pd.Series:
    """By label, the cell of largest upstream area. A zone with no valid cell is omitted."""
    cells = np.flatnonzero((labels >= 0) & drainage.valid_mask)
    return pd.Series(drainage.area.take(cells), cells).groupby(labels.take(cells)).idxmax()
