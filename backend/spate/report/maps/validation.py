"""The tests of a map, and the samples behind them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from spate.compute import Array
from spate.learning.folds import SpatialFolds
from spate.report import colours
from spate.report.drawing import (
    MapPreviews,
    add_legend_below,
    create_panels,
    format_roc_axes,
    format_unit_axes,
)
from spate.report.maps.headline import describe_test_area
from spate.report.maps.summary import MapSummary
from spate.report.page import Picture, Section, Table


def build_validation_section(
    summary: MapSummary,
    roc_curves: Mapping[str, tuple[Array, Array]],
    flood_ranks: Array,
    folds: SpatialFolds,
) -> Section:
    def draw_curves() -> Figure:
        figure, (left, right) = create_panels(2, 2, 3.9)
        for name, curve in roc_curves.items():
            left.plot(*curve, label=name)
        format_roc_axes(left)
        left.set_title("ROC curves")
        right.ecdf(np.r_[flood_ranks, 1], np.r_[np.ones(flood_ranks.size), 0])
        start = 0.0
        for row, (name, colour) in zip(
            reversed(summary.classes), reversed(colours.CLASSES.values()), strict=True
        ):
            end = start + (row.surveyed_share or 0)
            right.axvspan(start, end, color=colour, alpha=0.4, lw=0, label=name)
            start = end
        format_unit_axes(right, "Tested ground, highest scores first", "Held-out floods within it")
        right.legend(loc="lower right", frameon=True)
        right.set_title("Prediction rate")
        for axis in (right.xaxis, right.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        return figure

    # The published method's other splits are of its own samples, with background from anywhere.
    scope = ""
    if summary.preset == "published" and summary.test_area == "near_records":
        scope = ", against the whole map"
    tests = {
        "The map on unseen ground (the figure to quote)": summary.auc_spatial,
        "The fitted model alone, on unseen ground": summary.auc_model,
        "The terrain model alone": summary.auc_terrain,
        "Height above drainage alone": summary.auc_hand,
        f"The fitted model on a random 30%{scope}, which flatters": summary.auc_random,
    }
    if event := summary.event_test:
        kind = "The latest floods" if event.dated else "Unseen events"
        tests[f"{kind}, by “{event.column}” ({event.floods:,} flood samples){scope}"] = event.auc
    method = (
        f"The samples were divided among {folds.block_ids.max() + 1} squares of "
        f"{folds.block_size / 1000:.2g} km, in {len(folds.splits)} groups. Each group in turn was "
        "hidden, with a margin around it, and the whole method was run again without it, from "
        "choosing factors to choosing models. That model then scored the hidden ground. AUC is "
        "how often a flood outscores a non-flood sample: 0.5 is guessing and 1 is perfect."
    )
    caption = (
        f"The tests, in {describe_test_area(summary)}. As neighbours are alike, the "
        f"{summary.flood_samples:,} flood samples are worth about {summary.effective_floods:,.0f} "
        "independent ones. The tests say nothing of other ground."
    )
    return Section(
        "How good it is",
        [
            method,
            Table(caption, pd.DataFrame({"AUC": tests}, dtype=float).dropna(), ".3f"),
            Picture(
                "The nearer a curve is to the top left corner, the better. The dotted line is "
                "guessing.",
                draw_curves,
                key=True,
            ),
        ],
    )


def build_inventory_section(
    previews: MapPreviews,
    summary: MapSummary,
    cells: Array,
    y: Array,
    folds: SpatialFolds,
    other_kind: str,
) -> Section:
    rows, columns = np.divmod(cells, previews.shape[1])

    def draw_samples() -> Figure:
        figure, (left, right) = previews.create_panels(2)
        previews.draw_map(left, None, {}, "Samples", with_legend=False)
        previews.draw_map(right, None, {}, "The groups that were hidden in turn", with_legend=False)
        for label, colour, name in ((0, "C1", other_kind.capitalize()), (1, "C0", "Flood")):
            left.scatter(columns[y == label], rows[y == label], s=4, color=colour, lw=0, label=name)
        add_legend_below(left, left.collections, 2)
        for (_, test), colour in zip(folds.splits, colours.FOLDS, strict=False):
            right.scatter(columns[test], rows[test], s=4, color=colour, lw=0)
        return figure

    text = (
        f"The model learnt from {summary.flood_samples:,} flood cells and "
        f"{summary.other_samples:,} {other_kind} cells."
    )
    if other_kind == "background":
        text += " Background is drawn where no flood is recorded; it is not known to be dry."
    counts = {reason[0].upper() + reason[1:]: count for reason, count in summary.records.items()}
    caption = "What became of each record (of each flood cell, for a raster)"
    return Section(
        "The inventory",
        [
            text,
            Table(caption, pd.DataFrame({"Number": counts}), ",d"),
            Picture("Where the samples lie.", draw_samples),
        ],
    )
