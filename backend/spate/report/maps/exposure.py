"""Exposure by class and zone."""

import pandas as pd

from spate.report.page import Section, Table
from spate.susceptibility.classes import CLASS_NAMES

_MAX_ZONES = 15


def build_exposure_section(exposure: pd.DataFrame, totals: pd.DataFrame) -> Section:
    def merge_unit_into_name(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(Asset=table["Asset"] + " (" + table["Unit"] + ")").drop(columns="Unit")

    blocks = [
        Table(
            "What lies in each class. exposure.xlsx has every zone.",
            merge_unit_into_name(totals).set_index("Asset"),
            ",.1f",
        )
    ]
    if exposure["Zone"].nunique() > 1:
        high = (
            merge_unit_into_name(exposure)
            .set_index(["Zone", "Asset"])[list(CLASS_NAMES[3:])]
            .sum(axis=1)
        )
        by_zone = high.unstack(sort=False).rename_axis(columns=None)
        by_zone = by_zone.sort_values(by_zone.columns[-1], ascending=False).head(_MAX_ZONES)
        blocks.append(
            Table("The zones with most in the High and Very high classes", by_zone, ",.1f")
        )
    return Section("What is exposed", blocks)
