"""The section on the input series: their coverage, gaps and correlations."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from spate.report.drawing import create_panels, draw_bars, format_date_axis
from spate.report.page import Picture, Section

_MAX_STATION_COUNT = 40


def build_data_section(
    stations: Mapping[str, pd.DataFrame], columns: list[str], test_start: pd.Timestamp
) -> Section:
    return Section(
        "The data",
        [
            Picture(
                "Days with the target and every driver. The test period starts at the orange line.",
                lambda: _draw_coverage(stations, columns, test_start),
            ),
            Picture(
                "Gaps in each column, and the correlation between columns.",
                lambda: _draw_gaps_and_correlations(pd.concat(stations.values())[columns]),
            ),
        ],
    )


def _draw_coverage(
    stations: Mapping[str, pd.DataFrame], columns: list[str], test_start: pd.Timestamp
) -> Figure:
    names = list(stations)[:_MAX_STATION_COUNT]
    figure, [axes] = create_panels(1, 1, 0.8 + 0.2 * len(names))
    for row, name in enumerate(names):
        is_complete = stations[name].reindex(columns=columns).notna().all(axis=1)
        axes.fill_between(
            is_complete.index, row - 0.35, row + 0.35, where=is_complete, color="C0", lw=0
        )
    axes.axvline(test_start, color="C1")
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    format_date_axis(axes)
    return figure


def _draw_gaps_and_correlations(table: pd.DataFrame) -> Figure:
    columns = list(table)
    figure, (gap_axes, correlation_axes) = create_panels(2, 2, 2.2 + 0.15 * len(columns))
    draw_bars(gap_axes, columns, 100 * table.isna().mean().to_numpy(), "Days missing (%)")
    image = correlation_axes.imshow(table.corr(), cmap="RdBu_r", vmin=-1, vmax=1)
    figure.colorbar(image, label="Correlation")
    correlation_axes.set_xticks(range(len(columns)), columns, rotation=45, ha="right")
    correlation_axes.set_yticks(range(len(columns)), columns)
    return figure
