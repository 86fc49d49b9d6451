"""The classified map, and its table."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from spate.report import colours
from spate.report.drawing import MapPreviews, add_legend_below
from spate.report.maps.summary import ClassifiedSummary
from spate.report.page import Picture, Section, Table

INTENDED_USE = (
    "The score ranks places by how prone they are to flooding. It is not an annual probability or "
    "a water depth, and the map is screening evidence, not a statutory hazard map."
)
HATCH_TITLES = {
    "terrain": "Rests on terrain alone",
    "records_and_terrain": "Rests on terrain: no records",
    "records": "Untested: no records",
}
_SCHEME_CAPTIONS = {
    "quantile": "The classes have equal areas, as far as tied scores allow.",
    "natural": "The classes are cut at natural breaks in the scores.",
    "capture": "The classes are cut to capture set shares of the floods, with caution where floods "
    "are few. Each held-out flood is classed by breaks that were set without it.",
    "terrain": "The classes are cut at the terrain model's breaks, which records can only lower.",
    "given": "The class breaks were fixed beforehand.",
}
_COLUMNS = {
    "score_up_to": ("Score up to", ".3f"),
    "area_km2": ("Area (km²)", ",.1f"),
    "area_share": ("Share of the map", ".1%"),
    "surveyed_share": ("Share of the tested ground", ".1%"),
    "floods": ("Flood samples", ",d"),
    "held_out_flood_share": ("Share of held-out floods", ".1%"),
    "held_out_flood_share_interval": ("95% interval", ""),
}
_HATCH = "///"


def build_map_section(previews: MapPreviews, summary: ClassifiedSummary, scheme: str) -> Section:
    def draw_map() -> Figure:
        figure, [axes] = previews.create_panels(1, legend_rows=2)
        previews.draw_map(axes, "classes", colours.CLASSES, with_legend=False)
        handles = [
            Patch(facecolor=colour, edgecolor="grey", label=label)
            for label, colour in colours.CLASSES.values()
        ]
        if summary.basis and _draw_hatching(axes, previews):
            label = HATCH_TITLES[summary.basis]
            handles.append(
                Patch(facecolor="white", edgecolor=colours.HATCH, hatch=_HATCH * 2, label=label)
            )
        add_legend_below(axes, handles, len(handles))
        return figure

    classes = pd.DataFrame([row.model_dump() for row in summary.classes]).set_index("name")
    if (name := "held_out_flood_share_interval") in classes:
        classes[name] = [f"{100 * low:.0f} to {high:.0%}" for low, high in classes[name]]
    names = [name for name in _COLUMNS if name in classes]
    frame = classes[names].set_axis([_COLUMNS[name][0] for name in names], axis=1).iloc[::-1]
    return Section(
        "The map",
        [
            Picture("Flood susceptibility (classes.tif). North is up.", draw_map),
            Table(_SCHEME_CAPTIONS[scheme], frame, dict(_COLUMNS.values())),
            INTENDED_USE,
        ],
    )


def _draw_hatching(axes: Axes, previews: MapPreviews) -> bool:
    """Hatch the ground with no evidence; False if there is none."""
    if not (mask := previews.rasters["evidence"] == 0).any():
        return False
    height, width = previews.shape
    padded = np.pad(mask, 1).astype(float)
    x = (np.arange(padded.shape[1]) - 0.5) * width / mask.shape[1]
    y = (np.arange(padded.shape[0]) - 0.5) * height / mask.shape[0]
    contours = axes.contourf(x, y, padded, [0.5, 2], colors="none", hatches=[_HATCH])
    contours.set(edgecolor=colours.HATCH, linewidth=0.4, hatchcolor=colours.HATCH)
    contours.set_hatch_linewidth(0.4)
    return True
