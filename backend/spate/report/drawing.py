"""Drawing primitives that the reports' figures share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation, Transform

from spate.compute import Array
from spate.report.colours import Legend, Ramp
from spate.terrain.cells import Spacing

FIGURE_WIDTH = 9  # inches
_TOP_MARGIN, _BOTTOM_MARGIN = 0.3, 0.7  # inches, for a map's title, and its scale bar and legend


def create_panels(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    """`height` is that of one row, in inches."""
    rows = -(-count // columns)
    figure = Figure((FIGURE_WIDTH, rows * height), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, k + 1) for k in range(count)]


def draw_bars(
    axes: Axes, labels: Sequence[str], values: Array, unit: str, errors: Array | None = None
) -> None:
    """From the top down; negative values in a second colour."""
    axes.barh(
        range(len(labels)),
        values,
        xerr=errors,
        color=np.where(values < 0, "C1", "C0"),
        error_kw={"lw": 0.8},
    )
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel=unit, ylim=(max(len(labels), 1) - 0.4, -0.6))
    axes.locator_params(axis="x", nbins=3)


def draw_interval_bars(axes: Axes, table: pd.DataFrame, unit: str) -> None:
    """The columns are a value, and the low and high ends of its interval."""
    value, low, high = table.to_numpy().T
    draw_bars(axes, list(table.index), value, unit, np.array([value - low, high - value]))


def draw_beeswarm(axes: Axes, shap: Array, rows: Array, labels: Sequence[str], unit: str) -> None:
    """The SHAP values of the leading columns, coloured by the rank of the feature value."""
    top_columns = np.argsort(-np.abs(shap).mean(axis=0), kind="stable")[:12]
    jitter = np.random.default_rng(0).uniform(-0.28, 0.28, len(rows))
    for row, column in enumerate(top_columns):
        axes.scatter(
            shap[:, column],
            row + jitter,
            8,
            pd.Series(rows[:, column]).rank(),
            cmap="coolwarm",
            lw=0,
        )
    axes.set_yticks(range(top_columns.size), [labels[column] for column in top_columns])
    axes.axvline(0, color="grey", lw=0.6)
    axes.set(xlabel=unit, ylim=(top_columns.size - 0.4, -0.6))


def format_date_axis(axes: Axes, max_ticks: int = 9) -> None:
    locator = AutoDateLocator(minticks=2, maxticks=max_ticks)
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))


def format_unit_axes(axes: Axes, xlabel: str, ylabel: str) -> None:
    axes.plot([0, 1], [0, 1], ":", color="grey", lw=1)
    axes.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.01, 1), ylim=(0, 1.01))


def format_roc_axes(axes: Axes) -> None:
    format_unit_axes(axes, "False alarms (1 − specificity)", "Floods found (sensitivity)")
    axes.legend(loc="lower right")


def colorize(values: Array, style: Legend | Ramp) -> Array:
    """The RGB colour of each value; white for NaN."""
    stops: Ramp
    if isinstance(style, dict):
        stops = sorted((code, colour) for code, (_, colour) in style.items())
    else:
        stops = style
    positions, colours = (
        [stop for stop, _ in stops],
        np.array([to_rgb(colour) for _, colour in stops]),
    )
    return np.nan_to_num(
        np.stack([np.interp(values, positions, channel) for channel in colours.T], -1), nan=1
    )


@dataclass(frozen=True)
class MapPreviews:
    """Downsampled copies of a run's rasters."""

    rasters: Mapping[str, Array]
    shape: tuple[int, int]
    spacing: Spacing

    def create_panels(self, count: int, legend_rows: int = 1) -> tuple[Figure, list[Axes]]:
        """Side by side, tall enough for maps of this shape."""
        row_count, column_count = self.shape
        aspect_ratio = row_count * self.spacing.dy.mean() / (column_count * self.spacing.dx.mean())
        map_height = float(
            np.clip(0.94 * FIGURE_WIDTH / count * aspect_ratio, 1.5, 7.5 / count**0.5)
        )
        height = _TOP_MARGIN + map_height + _BOTTOM_MARGIN + 0.2 * (legend_rows - 1)
        figure = Figure((FIGURE_WIDTH, height))
        bottom = 1 - (_TOP_MARGIN + map_height) / height
        boxes = (
            ((k + 0.03) / count, bottom, 0.94 / count, map_height / height) for k in range(count)
        )
        return figure, [figure.add_axes(box) for box in boxes]

    def draw_map(
        self,
        axes: Axes,
        name: str | None,
        style: Legend | Ramp,
        title: str = "",
        with_legend: bool = True,
    ) -> None:
        """A raster over the hillshade, with its legend and a scale bar. Axis units are cells."""
        hillshade = self.rasters["hillshade"]
        brightness = np.nan_to_num(0.5 + 0.5 * hillshade / 200, nan=1).clip(0, 1)[..., None]
        colours = (
            colorize(self.rasters[name], style)
            if name
            else np.where(np.isnan(hillshade)[..., None], 1, [0.93] * 3)
        )
        draw_image(axes, colours * brightness, self.shape, self.spacing, title)
        self._draw_scale_bar(axes)
        if with_legend and isinstance(style, dict):
            patches = [
                Patch(facecolor=colour, edgecolor="grey", label=label)
                for label, colour in style.values()
            ]
            add_legend_below(
                axes, patches, 5 if max(len(label) for label, _ in style.values()) < 12 else 2
            )
        elif with_legend and isinstance(style, list):
            draw_colour_bar(axes, style)

    def _draw_scale_bar(self, axes: Axes) -> None:
        width, cell_width = self.shape[1], self.spacing.dx.mean()
        km = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, width * cell_width / 1000)[1]
        end, transform = km * 1000 / cell_width / width, _offset_below(axes, 0.1)
        axes.plot(
            [0, end],
            [0, 0],
            color="black",
            lw=2,
            solid_capstyle="butt",
            clip_on=False,
            transform=transform,
        )
        axes.text(end, 0, f"  {km:g} km", va="center", fontsize=8, transform=transform)


def add_legend_below(axes: Axes, handles: Sequence[Artist], columns: int) -> None:
    position: dict[str, Any] = {
        "loc": "upper center",
        "bbox_to_anchor": (0.5, 0),
        "bbox_transform": _offset_below(axes, 0.17),
    }
    axes.legend(
        handles=handles,
        ncols=columns,
        columnspacing=0.9,
        handletextpad=0.4,
        handlelength=1.2,
        markerscale=3,
        **position,
    )


def _offset_below(axes: Axes, inches: float) -> Transform:
    return axes.transAxes + ScaledTranslation(0, -inches, axes.figure.dpi_scale_trans)


def draw_image(
    axes: Axes, colours: Array, shape: tuple[int, ...], spacing: Spacing, title: str
) -> None:
    height, width = shape
    image = (colours * 255).astype(np.uint8)
    axes.imshow(image, extent=(0, width, height, 0), aspect=spacing.dy.mean() / spacing.dx.mean())
    axes.set(title=title, xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()


def draw_colour_bar(axes: Axes, ramp: Ramp) -> None:
    bar = axes.inset_axes((0.2, -0.03, 0.6, 0.03), transform=_offset_below(axes, 0.24))
    colours = LinearSegmentedColormap.from_list("", [colour for _, colour in ramp])
    bar.imshow(
        np.linspace(0, 1, 64)[None], cmap=colours, aspect="auto", extent=(0, len(ramp) - 1, 0, 1)
    )
    bar.set_xticks(range(len(ramp)), [f"{value:.3g}" for value, _ in ramp])
    bar.set_yticks([])
