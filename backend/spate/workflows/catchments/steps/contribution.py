"""The outputs of "which sub-basins make the flood?", and the priorities that follow from it."""

from pathlib import Path

import pandas as pd

from spate.hydrology.contribution import Contribution
from spate.hydrology.priorities import assign_priorities
from spate.io.tables.writer import write_csv
from spate.report import colours
from spate.report.catchments.contribution import (
    build_contribution_blocks,
    build_contribution_headline,
)
from spate.report.page import Block, Section
from spate.workflows.catchments.steps.map_features import MapFeatures
from spate.workflows.catchments.steps.site_layers import SiteLayers, Style
from spate.workflows.catchments.steps.summaries import ContributionSummary
from spate.workflows.protocol import Result

_STYLES: dict[str, Style] = {
    "share_percent": ("Share of the peaks (%)", None),
    "share_percent_per_km2": ("Share per km² (%)", None),
    "peak_fall_percent": ("Fall in outlet peaks without it (%)", None),
    "contribution_group": ("Contribution group", colours.GROUPS),
}
_PRIORITY_NOTE = (
    "A sub-basin has a high priority if it is dominant and its share of area in the high "
    "susceptibility classes is above the median."
)


def write_peak_shares(contribution: Contribution, directory: Path) -> None:
    table = contribution.peak_shares.rename_axis("time").reset_index()
    write_csv(directory / "peak_shares.csv", table)


def write_contribution(
    table: pd.DataFrame, features: MapFeatures | None, directory: Path
) -> Result[ContributionSummary]:
    """`table` is that of a `Contribution`."""
    write_csv(directory / "contribution.csv", table.reset_index())
    summary = ContributionSummary(
        title="Contribution",
        headline=build_contribution_headline(table),
        contribution=table.to_dict("index"),
    )
    blocks: list[Block] = build_contribution_blocks(table)
    sections = []
    if features:
        layers = SiteLayers(features, directory)
        table = table.assign(
            share_percent=100 * table["peak_share"],
            share_percent_per_km2=100 * table["peak_share_per_km2"],
        )
        layer = layers.write_sites("contribution", "Contribution", table, _STYLES)
        priority = write_priorities(layers, table["contribution_group"])
        summary = summary.update(
            layers=[layer, *layers.write_reaches(), *priority.summary.layers],
            priority=priority.summary.priority,
        )
        picture = layers.draw_map(_STYLES["share_percent"][0], table["share_percent"], None)
        blocks, sections = [picture, *blocks], list(priority.sections)
    return Result(summary, [Section("Which sub-basins make the flood?", blocks), *sections])


def write_priorities(layers: SiteLayers, groups: pd.Series) -> Result[ContributionSummary]:
    """It is empty without a susceptibility map."""
    summary = ContributionSummary(title="Priority", headline=[])
    if (high_percent := layers.features.high_percent) is None:
        return Result(summary, [])
    groups = groups.reindex(high_percent.index)
    priorities = assign_priorities(groups, high_percent)
    table = pd.DataFrame({"group": groups, "high_percent": high_percent, "priority": priorities})
    styles = {"priority": ("Priority", colours.PRIORITIES)}
    layer = layers.write_sites("priority", "Priority", table, styles).update(visible=False)
    picture = layers.draw_map("Priority", priorities, colours.PRIORITIES)
    return Result(
        summary.update(layers=[layer], priority=priorities.to_dict()),
        [Section("Priorities", [picture, _PRIORITY_NOTE])],
    )
