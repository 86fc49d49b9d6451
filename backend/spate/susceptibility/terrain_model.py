"""A susceptibility model that needs no inventory: a fixed function of four terrain factors."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from spate.compute import Array
from spate.learning.model import AdditiveModel, PiecewiseLinearTerms
from spate.susceptibility.features import Feature
from spate.terrain.cells import Cells, Factor

_HEIGHTS = np.array([0, 1, 3, 8, 20, 50, 120, 300])  # metres
# Each factor's term of the log-odds, as its knots and its function. Between the knots a term is
# linear, and beyond them it is constant.
_TERMS: dict[str, tuple[Array, Callable[[Array], Array]]] = {
    "flood_index": (np.array([-10, 10]), lambda index: index + 1.3),
    "largest_area_100m": (np.array([-10, 10]), lambda log_area: 0.5 * log_area),
    "above_lowest_1000m": (_HEIGHTS, lambda height: -0.5 * np.log1p(height)),
    "above_mean_1000m": (
        np.r_[-_HEIGHTS[:2:-1], _HEIGHTS[3:]],
        lambda height: -0.6 * np.arcsinh(height / 10),
    ),
}
TERRAIN_FACTORS = (*_TERMS, "hand")
STREAM_FLOOR = "stream_floor"  # a fifth term, derived from those
TERRAIN_FEATURES = (*_TERMS, STREAM_FLOOR)
# The least log-odds are just above Very low on a stream's bed, and fall with the height above it.
_FLOOR_LOG_ODDS, _FLOOR_SLOPE = -1.8, -0.4

BREAKS = np.array([0.12, 0.25, 0.5, 0.8])
_MAX_VERY_LOW_SHARE = 0.65


def create_terrain_model(features: Sequence[Feature]) -> AdditiveModel:
    """The model for a matrix of `features`, which must include `TERRAIN_FEATURES`."""
    names = [feature.name for feature in features]
    terms = _TERMS | {STREAM_FLOOR: (np.array([0, 100]), lambda lift: lift)}
    intercept, ramps = 0.0, []
    for name, (knots, function) in terms.items():
        slopes = np.diff(function(knots)) / np.diff(knots)
        intercept += float(function(knots)[0] - slopes @ knots[:-1])
        ramps.append((np.full(slopes.size, names.index(name)), knots[:-1], knots[1:], slopes))
    columns, lows, highs, slopes = map(np.concatenate, zip(*ramps, strict=True))
    lows, highs = lows.astype(np.float32), highs.astype(np.float32)
    return AdditiveModel(intercept, PiecewiseLinearTerms(columns, lows, highs, slopes))


def create_stream_floor(factors: Mapping[str, Factor]) -> Factor:
    """What must be added so that no stream bed is Very low, however high it lies in its basin."""
    functions = {name: factors[name].evaluate for name in TERRAIN_FACTORS}

    def compute_lift(cells: Cells) -> Array:
        values = {name: cells.memoize(function) for name, function in functions.items()}
        total = sum(np.interp(values[n], knots, term(knots)) for n, (knots, term) in _TERMS.items())
        return (_FLOOR_LOG_ODDS + _FLOOR_SLOPE * values["hand"] - total).clip(0)

    theme = factors["hand"].theme
    return Factor(STREAM_FLOOR, "Least score beside a stream", "", theme, compute_lift)


def compute_terrain_breaks(scores: Array) -> Array:
    """Fixed breaks, so that a plain that is all low gets no Very low by quota.

    In mountains the lowest break is lowered until Very low has at most 65% of `scores`.
    """
    return np.r_[min(BREAKS[0], np.quantile(scores, _MAX_VERY_LOW_SHARE)), BREAKS[1:]]
