"""Reading a DEM: its grid, its vertical unit and its no-data cells."""

from typing import Any

import numpy as np
import psutil
from pyproj import CRS
from scipy import ndimage

from spate.compute import Array
from spate.errors import Warn, cite_flag
from spate.io.grid import Grid, flip_transform, format_bounds, make_crs_remedy, parse_crs
from spate.io.rasters.datasets import open_raster, read_band, select_single_band
from spate.settings.source import Source

MAX_CELLS = 2_000_000_000  # flat indices are int32
BYTES_PER_CELL = 32
_METRES_PER_UNIT = {
    **dict.fromkeys(["m", "metre", "meter", "metres", "meters"], 1.0),
    **dict.fromkeys(["ft", "foot", "feet"], 0.3048),
    "us survey foot": 1200 / 3937,
    "cm": 0.01,
}


def read_dem(source: Source, z_unit: str | None, warn: Warn) -> tuple[Grid, Array]:
    """Elevation in metres, north-up, NaN outside the study area."""
    with open_raster(source) as dataset:
        grid, band = _read_grid(source, dataset), select_single_band(source, dataset)
        metres_per_unit = _resolve_vertical_unit(
            source, z_unit or dataset.units[band - 1], grid.crs
        )
        elevation, undeclared_count = read_band(dataset, band)
    if grid.south_up:
        elevation = elevation[::-1].copy()
    if undeclared_count:
        warn(
            source.make_warning(
                f"{undeclared_count:,} cells hold an undeclared no-data value such as "
                "-9999. They are outside the study area."
            )
        )
    if sea_count := _mask_sea(elevation):
        warn(
            source.make_warning(
                f"{sea_count / elevation.size:.1%} of the cells are a flat of zeros that "
                "reaches the edge. It is treated as sea or padding, outside the study area."
            )
        )
    low, high = np.fmin.reduce(elevation, axis=None), np.fmax.reduce(elevation, axis=None)
    if not low < high:
        defect = "no valid elevation" if np.isnan(low) and not sea_count else "a constant elevation"
        raise source.make_error(f"the DEM has {defect}.", "Check that it is the right file.")
    elevation *= np.float32(metres_per_unit)
    return grid, elevation


def read_classes(source: Source) -> tuple[Grid, Array]:
    """A classes.tif that Spate wrote, north-up."""
    with open_raster(source) as dataset:
        grid = _read_grid(source, dataset)
        return grid, np.ascontiguousarray(dataset.read(1)[:: -1 if grid.south_up else 1])


def _read_grid(source: Source, dataset: Any) -> Grid:
    cell_count, t = dataset.height * dataset.width, dataset.transform
    max_cells = min(MAX_CELLS, psutil.virtual_memory().total // BYTES_PER_CELL)
    if cell_count > max_cells:
        raise source.make_error(
            f"its {cell_count:,} cells need about {cell_count * BYTES_PER_CELL / 1e9:,.0f} GB "
            f"of memory; the limit on this machine is {max_cells:,} cells.",
            "Clip it, or resample it to larger cells.",
        )
    if t.b or t.d or t.a < 0:
        raise source.make_error("its grid is rotated.", "Warp it to a north-up grid first.")
    if not (source.crs or dataset.crs):
        raise source.make_error("it has no CRS.", make_crs_remedy(source))
    crs = parse_crs(source.crs or dataset.crs, source)
    grid = Grid(
        dataset.height,
        dataset.width,
        flip_transform(t, dataset.height) if t.e > 0 else t,
        crs,
        t.e > 0,
    )
    if not (np.array(grid.cell_spacing) > 0).all():
        raise source.make_error(
            f"its extent ({format_bounds(grid.bounds)}) does not fit its CRS, {crs.name}.",
            make_crs_remedy(source),
        )
    return grid


def _resolve_vertical_unit(source: Source, unit: str | None, crs: CRS) -> float:
    """Metres per unit of elevation."""
    if unit and unit.lower() in _METRES_PER_UNIT:
        return _METRES_PER_UNIT[unit.lower()]
    if len(crs.axis_info) == 3:
        return crs.axis_info[2].unit_conversion_factor
    if not crs.is_geographic and crs.axis_info[0].unit_conversion_factor != 1:
        raise source.make_error(
            f"its CRS is measured in {crs.axis_info[0].unit_name}, and its elevations "
            "could be in feet or metres.",
            t"Set {cite_flag('z_unit')} to ft or m.",
        )
    return 1.0


def _mask_sea(elevation: Array) -> int:
    """Set to NaN the regions of zeros that border the edge or no-data, and return their cell count.

    Nothing is masked unless one such region exceeds 1% of the grid.
    """
    is_zero = elevation == 0
    if np.count_nonzero(is_zero) <= elevation.size / 100:
        return 0
    labels, label_count = ndimage.label(is_zero)
    nodata = np.pad(np.isnan(elevation), 1, constant_values=True)
    borders_nodata = nodata[:-2, 1:-1] | nodata[2:, 1:-1] | nodata[1:-1, :-2] | nodata[1:-1, 2:]
    is_sea = np.zeros(label_count + 1, bool)
    is_sea[labels[is_zero & borders_nodata]] = True
    sizes = np.bincount(labels[is_zero])[is_sea]
    if sizes.max(initial=0) <= elevation.size / 100:
        return 0
    elevation[is_sea[labels]] = np.nan
    return int(sizes.sum())
