"""Maps of sub-basins, with their reaches and proposed sites."""

from collections.abc import Sequence
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from spate.report.colours import Ramp, sample_colormap
from spate.report.drawing import create_panels
from spate.report.page import Picture

SUBBASIN_COLOUR, REACH_COLOUR, GAUGE_COLOUR = "#d9f0d3", "#0a84d6", "#e6007e"
RETENTION_COLOUR = "#00b386"


@dataclass(frozen=True)
class Markers:
    points: gpd.GeoDataFrame  # labelled by their column `order`
    label: str
    colour: str


def make_round_ramp(values: pd.Series) -> Ramp:
    """Up to six equal classes from zero, with round upper limits."""
    limits = MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]).tick_values(0, max(1e-9, values.max()))
    return sample_colormap("YlOrBr", np.array([float(f"{limit:.4g}") for limit in limits[1:]]))


def build_subbasin_map(
    title: str,
    geometries: gpd.GeoSeries,
    categories: pd.Series,
    legend: Sequence[tuple[str, str, str]],
    reaches: gpd.GeoDataFrame | None,
    markers: Markers | None = None,
) -> Picture:
    """`legend` has the value, label and colour of each of the `categories`."""

    def draw_map() -> Figure:
        west, south, east, north = geometries.total_bounds
        height = float(np.clip(8 * (north - south) / (east - west or 1), 3, 6.5))
        figure, [axes] = create_panels(1, 1, height + 0.6)
        fills = categories.map({value: colour for value, _, colour in legend}).fillna("white")
        geometries.plot(ax=axes, color=fills, edgecolor="#777777", linewidth=0.6, markersize=160)
        handles: list[Artist] = [
            Patch(facecolor=colour, edgecolor="grey", label=label) for _, label, colour in legend
        ]
        if reaches is not None and len(reaches):
            reaches.plot(ax=axes, color=REACH_COLOUR, linewidth=1.2)
        offset = (0, 0) if geometries.geom_type.str.contains("Polygon").any() else (0, -13)
        for name, point in geometries.representative_point().items():
            _draw_label(axes, str(name), point, offset)
        if markers:
            handles.append(_draw_markers(axes, markers))
        axes.set_axis_off()
        axes.set_title(title)
        figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
        return figure

    return Picture(f"{title}. North is up.", draw_map)


def _draw_markers(axes: Axes, markers: Markers) -> Artist:
    points = markers.points
    for order, point in zip(points["order"], points.geometry, strict=True):
        _draw_label(axes, str(order), point, (8, 7))
    return axes.scatter(
        points.geometry.x,
        points.geometry.y,
        55,
        markers.colour,
        marker="^",
        edgecolors="white",
        zorder=5,
        label=markers.label,
    )


def _draw_label(axes: Axes, text: str, point: shapely.Point, offset: tuple[int, int]) -> None:
    axes.annotate(
        text,
        (point.x, point.y),
        offset,
        textcoords="offset points",
        ha="center",
        va="center",
        fontsize=8,
        path_effects=[withStroke(linewidth=2.5, foreground="white")],
        zorder=6,
    )
