"""The parameters of sub-basins and reaches, estimated from the terrain."""

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.hydrology.delineation import Partition
from spate.hydrology.zonal import compute_zonal_statistics
from spate.terrain.surface import Surface

_LAG_TO_CONCENTRATION_RATIO = 0.6
_NATURAL_CHANNEL_X = 0.2  # Muskingum's weighting factor
_LAG_COLUMNS = [
    *("lag_hours", "derived_lag_hours", "concentration_hours"),
    *("flow_path_km", "slope_percent", "curve_number"),
]


def compute_mockus_lag(length_km: Array, slope_percent: Array, curve_number: Array) -> Array:
    """In hours, from the length of the longest flow path and the mean slope."""
    length_feet, retention_inches = length_km * 1000 / 0.3048, 1000 / curve_number - 10
    slope_percent = np.maximum(slope_percent, 0.1)
    return length_feet**0.8 * (retention_inches + 1) ** 0.7 / (1900 * np.sqrt(slope_percent))


def scale_mockus_lag(lag: float, curve_number: float, new_curve_number: float) -> float:
    """The lag of the same terrain under `new_curve_number`."""
    return lag * ((1000 / new_curve_number - 9) / (1000 / curve_number - 9)) ** 0.7


def estimate_subbasin_parameters(
    partition: Partition, labels: Array, curve_numbers: Array | float
) -> pd.DataFrame:
    """A row for each sub-basin of the grid `labels`."""
    drainage = partition.catchment.drainage
    table = compute_zonal_statistics(
        labels, Surface(drainage.heights, drainage.spacing), curve_numbers
    ).join(partition.compute_flow_lengths(labels))
    lag = compute_mockus_lag(table["flow_path_km"], table["slope_percent"], table["curve_number"])
    return table.assign(
        lag_hours=lag, concentration_hours=lag / _LAG_TO_CONCENTRATION_RATIO, derived_lag_hours=lag
    )


def rederive_lags(subbasins: pd.DataFrame) -> pd.Series:
    """For each row whose lag is still the one derived from the terrain, its lag as it is now."""
    table = subbasins.reindex(columns=_LAG_COLUMNS).apply(pd.to_numeric, errors="coerce")
    derived_lag = table["derived_lag_hours"].fillna(  # files of version 0.1 lack that column
        table["concentration_hours"] * _LAG_TO_CONCENTRATION_RATIO
    )
    table = table[(table["lag_hours"] - derived_lag).abs() < 1e-5]
    lag = compute_mockus_lag(table["flow_path_km"], table["slope_percent"], table["curve_number"])
    return pd.Series(lag).dropna()


def estimate_reach_parameters(partition: Partition, celerity: float) -> pd.DataFrame:
    """By sub-basin label, the reach to the next outlet downstream. `celerity` is in m/s."""
    distance_km = partition.catchment.outlet_distance[partition.outlet_nodes] / 1000
    length_km = pd.Series(distance_km - distance_km[partition.downstream_labels]).drop(0)
    return pd.DataFrame(
        {"length_km": length_km, "k_hours": length_km / 3.6 / celerity, "x": _NATURAL_CHANNEL_X}
    )
