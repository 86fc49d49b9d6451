"""Colours, shared by the rasters, the report and QGIS. The ordered ones are colour-blind safe."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from spate.compute import Array
from spate.susceptibility.classes import CLASS_NAMES

type Legend = dict[int, tuple[str, str]]  # the label and the colour of each value
type Ramp = list[tuple[float, str]]  # a value and its colour at each stop

_BLUES = ["#ffffcc", "#a1dab4", "#41b6c4", "#2c7fb8", "#253494"]  # ColorBrewer YlGnBu
_DISAGREEMENT_COLOURS = ["#f7f7f7", "#fdcc8a", "#fc8d59", "#d7301f", "#7f0000"]
_CATEGORY_COLOURS = [
    "#4477aa", "#ee6677", "#228833", "#ccbb44", "#66ccee", "#aa3377", "#bbbbbb", "#332288",
    "#ee8866", "#44aa99", "#999933", "#882255", "#eedd88", "#555555", "#ffaabb", "#663300",
]  # fmt: skip


def sample_colormap(name: str, values: Array) -> Ramp:
    colours = colormaps[name](np.linspace(0, 1, len(values)))
    return [(float(value), to_hex(colour)) for value, colour in zip(values, colours, strict=True)]


def make_quantile_ramp(values: Array) -> Ramp:
    """Colours by quantile, so that a skewed factor still shows its pattern."""
    finite = values[np.isfinite(values)]
    stops = np.unique(np.quantile(finite if finite.size else [0], [0.01, 0.25, 0.5, 0.75, 0.99]))
    return sample_colormap("viridis", stops if stops.size > 1 else stops + np.array([0, 1]))


def make_equal_interval_ramp(values: Array) -> Ramp:
    """Five equal steps up to the largest value."""
    return [
        (float(f"{max(np.nanmax(values), 1e-12) * 1.006 * (k + 1) / 5:.3g}"), colour)
        for k, colour in enumerate(_BLUES)
    ]


def make_categorical_legend(names: Mapping[int, str]) -> Legend:
    return {
        code: (name, colour)
        for (code, name), colour in zip(names.items(), cycle(_CATEGORY_COLOURS))
    }


CLASSES: Legend = dict(enumerate(zip(CLASS_NAMES, _BLUES, strict=True), start=1))
SCORE: Ramp = [(k / 4, colour) for k, colour in enumerate(_BLUES)]
UNCERTAINTY = sample_colormap("Purples", np.linspace(0, 0.2, 5))
PERCENT = sample_colormap("OrRd", np.array([5, 10, 25, 50, 100]))
CHANGE = sample_colormap("PuOr_r", np.linspace(-0.3, 0.3, 5))
APPLICABILITY: Legend = {
    0: ("Outside: far from, or unlike, the samples", "#d55e00"),
    1: ("Inside", "#f7f7f7"),
}
EVIDENCE: Legend = {
    0: ("No records of similar ground nearby", "#f7f7f7"),
    1: ("Near records", "#b2abd2"),
    2: ("Surveyed", "#5e3c99"),
}
HATCH = "#707070"
FOLDS = _CATEGORY_COLOURS
AGREEMENT: Legend = {
    10 * logistic_class + forest_class: (
        f"Logistic {logistic_name.lower()}, forest {forest_name.lower()}",
        _DISAGREEMENT_COLOURS[abs(logistic_class - forest_class)],
    )
    for logistic_class, logistic_name in enumerate(CLASS_NAMES, start=1)
    for forest_class, forest_name in enumerate(CLASS_NAMES, start=1)
}
GROUPS = [
    ("dominant", "Dominant", _BLUES[4]),
    ("moderate", "Moderate", _BLUES[2]),
    ("minor", "Minor", _BLUES[0]),
]
PRIORITIES = [
    ("both", "Drives the outlet and is susceptible", "#7b3294"),
    ("source", "Drives the outlet", "#2c7fb8"),
    ("local", "Susceptible", "#e66101"),
    ("neither", "Neither", "#eeeeee"),
]
CLASS_CHANGE: Legend = {
    int(step) + 4: (
        f"{'Up' if step > 0 else 'Down'} {abs(step):.0f}" if step else "Same class",
        colour,
    )
    for step, colour in sample_colormap("PuOr_r", np.arange(-4, 5))
}
