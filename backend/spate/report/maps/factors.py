"""The factors, as a sheet of small maps."""

import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from spate.compute import Array
from spate.report import colours
from spate.report.drawing import FIGURE_WIDTH, colorize, draw_image
from spate.report.page import Picture, Section
from spate.terrain.cells import Factor, Spacing

_COLUMN_COUNT, _MAX_FACTORS = 4, 60


def build_factor_section(
    factors: Mapping[str, Factor], previews: Mapping[str, Array], spacing: Spacing
) -> Section:
    def draw_sheet() -> Figure:
        drawn_factors = list(factors.values())[:_MAX_FACTORS]
        rows, (height, width) = (
            -(-len(drawn_factors) // _COLUMN_COUNT),
            previews[drawn_factors[0].name].shape,
        )
        row_height = (
            float(
                np.clip(
                    FIGURE_WIDTH / _COLUMN_COUNT * height * spacing.dy[0] / (width * spacing.dx[0]),
                    0.8,
                    2.4,
                )
            )
            + 0.6
        )
        figure = Figure((FIGURE_WIDTH, rows * row_height))
        for number, factor in enumerate(drawn_factors):
            row, column = divmod(number, _COLUMN_COUNT)
            box = (
                (column + 0.03) / _COLUMN_COUNT,
                1 - (row + 0.98) / rows,
                0.94 / _COLUMN_COUNT,
                (1 - 0.6 / row_height) / rows,
            )
            axes, stride = figure.add_axes(box), -(-max(height, width) // 300)
            values = previews[factor.name][::stride, ::stride]
            style: colours.Legend | colours.Ramp
            if factor.classes:
                style, note = (
                    colours.make_categorical_legend(factor.classes),
                    f"{len(factor.classes)} classes",
                )
            else:
                style = colours.make_quantile_ramp(values)
                note = (
                    f"{_format_value(style[0][0])} to {_format_value(style[-1][0])} {factor.unit}"
                )
            draw_image(axes, colorize(values, style), values.shape, spacing, "")
            axes.set_title(
                f"{textwrap.fill(factor.title, 36, max_lines=2)}\n{note}", fontsize=8, y=1, pad=3
            )
        return figure

    caption = (
        "Quantities run from dark (low) to yellow (high), over the range that holds 98% of the "
        "cells."
    )
    return Section("The factors", [Picture(caption, draw_sheet)] if factors else [])


def _format_value(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2g}"
