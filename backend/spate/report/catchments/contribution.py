"""Each sub-basin's share of the peaks at the outlet."""

import pandas as pd
from matplotlib.figure import Figure

from spate.report.drawing import create_panels, draw_bars
from spate.report.page import Block, Picture, Table

_MAX_BARS, _MAX_NAMES = 30, 5
_TITLES = {
    "area_km2": "Area (km²)",
    "peak_share": "Share of the peaks (%)",
    "peak_share_per_km2": "Share per km² (%)",
    "peak_fall_percent": "Fall in the peaks without it (%)",
    "contribution_group": "Group",
}


def build_contribution_headline(table: pd.DataFrame) -> list[str]:
    if len(table) < 2 or not table["peak_share"].any():
        return []
    top = table[table["contribution_group"] == "dominant"].head(_MAX_NAMES)
    shares = ", ".join(f"{name} ({share:.0%})" for name, share in top["peak_share"].items())
    return [
        f"The largest share of the flood comes from {shares}: {top['peak_share'].sum():.0%} of the "
        f"peak flow from {top['area_km2'].sum() / table['area_km2'].sum():.0%} of the area. Per "
        f"km², {table['peak_share_per_km2'].idxmax()} gives the most."
    ]


def build_contribution_blocks(table: pd.DataFrame) -> list[Block]:
    table = table.copy()
    table[["peak_share", "peak_share_per_km2"]] *= 100
    table = table.rename(columns=_TITLES)
    bars = table.select_dtypes("number").drop(columns=_TITLES["area_km2"]).head(_MAX_BARS)

    def draw_shares() -> Figure:
        figure, panels = create_panels(3, 3, 0.8 + 0.17 * len(bars))
        for axes, (title, values) in zip(panels, bars.items(), strict=True):
            draw_bars(axes, list(values.index), values.to_numpy(), title)
        return figure

    caption = (
        "Each sub-basin's part of the flow at the outlet's largest peaks, up to ten. The shares "
        "sum to 100%. The falls need not, since a peak moves when a sub-basin is removed."
    )
    groups = "The fewest that make half of the peaks are dominant; those up to 80% are moderate."
    return [
        Picture(caption, draw_shares, key=True),
        Table(groups, table, dict.fromkeys(table.select_dtypes("number"), ".3g")),
    ]
