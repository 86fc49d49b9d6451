"""Zonal statistics: the amount of each asset in each zone and susceptibility class."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.susceptibility.classes import CLASS_NAMES, HIGH_CLASSES

CLASS_COLUMNS = ["Not mapped", *CLASS_NAMES]  # by class code

type Observations = tuple[Array, Array, Array]  # zone indices, class codes and amounts


def tabulate_exposure(
    assets: Mapping[tuple[str, str], Iterable[Observations]], zone_names: Sequence[str]
) -> pd.DataFrame:
    """A row for each asset and zone. `assets` is keyed by name and unit."""
    shape = len(zone_names), len(CLASS_COLUMNS)
    tables = {}
    for key, batches in assets.items():
        sums = np.zeros(shape[0] * shape[1])
        for zones, classes, amounts in batches:
            sums += np.bincount(zones * shape[1] + classes, amounts, sums.size)
        tables[key] = pd.DataFrame(sums.reshape(shape), zone_names, CLASS_COLUMNS)
    table = pd.concat(tables, names=["Asset", "Unit", "Zone"])
    return table.assign(Total=table.sum(axis=1)).reset_index()


def sum_over_zones(exposure: pd.DataFrame) -> pd.DataFrame:
    groups = exposure.groupby(["Asset", "Unit"], sort=False)
    return groups[[*CLASS_COLUMNS, "Total"]].sum().reset_index()


def summarize_zones(exposure: pd.DataFrame, zone_count: int) -> dict[str, Array]:
    """For the first `zone_count` zones: each asset's total, and its part in the high classes."""
    columns = {}
    for asset, rows in exposure.groupby("Asset", sort=False):
        rows = rows.iloc[:zone_count]
        high = rows[list(HIGH_CLASSES)].sum(axis=1)
        columns[f"{asset}_total"] = rows["Total"].to_numpy()
        columns[f"{asset}_high"] = high.to_numpy()
        mapped = rows[list(CLASS_NAMES)].sum(axis=1)
        columns[f"{asset}_high_percent"] = (100 * high / mapped).to_numpy()
    return columns
