"""Falling back on the terrain model, as far as the evidence of the inventory is missing."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from spate.compute import Array
from spate.learning.model import AdditiveModel
from spate.susceptibility.evidence import NEAR_RECORDS, SURVEYED

_MAX_LOG_ODDS = 30


@dataclass(frozen=True)
class FallbackParameters:
    terrain_breaks: tuple[float, float, float, float]
    model_breaks: tuple[float, float, float, float]
    veto_score: float  # a fitted score above this keeps a cell out of Very low
    near_weight: float  # of the fitted model, near the records
    remote_weight: float  # away from them, where it scores higher than the terrain


@dataclass(frozen=True)
class TerrainFallback:
    """Moves a fitted model's scores towards those of the terrain model.

    The terrain's scores are first rescaled so that its breaks fall on the fitted model's.

    - On surveyed ground the fitted score is unchanged.
    - Near the records the score is a weighted mean of the two.
    - Away from them it is the terrain's, which the fitted model can raise and cannot lower.
    - Off surveyed ground there is a floor: a cell that the terrain calls High is at least Moderate,
      and a cell is Very low only if both models agree.
    """

    terrain: AdditiveModel
    evidence_column: int
    parameters: FallbackParameters

    def adjust_scores(self, scores: Array, x: Array) -> Array:
        parameters, evidence = self.parameters, x[:, self.evidence_column]
        breaks = _to_break_log_odds(parameters.model_breaks)
        fitted, terrain = to_log_odds(scores), to_log_odds(self.terrain.predict(x))
        terrain = _rescale_values(terrain, _to_break_log_odds(parameters.terrain_breaks), breaks)
        remote_weight = parameters.remote_weight * (fitted > terrain)
        weight = np.interp(evidence, [0, NEAR_RECORDS, SURVEYED], [0, parameters.near_weight, 1])
        weight += remote_weight * (NEAR_RECORDS - evidence).clip(0)
        blended = terrain + weight * (fitted - terrain)

        very_low, low, moderate, high = breaks
        veto_offset = to_log_odds(np.array(parameters.veto_score)) - very_low
        floor = np.maximum(
            _compress_values(
                terrain, [very_low, moderate, high], [very_low, low, (3 * low + moderate) / 4]
            ),
            _compress_values(
                fitted - veto_offset, [very_low, high], [very_low, (very_low + low) / 2]
            ),
        )
        floor_weight = (SURVEYED - evidence).clip(max=1)
        return expit(blended + floor_weight * (floor - blended).clip(0))


@dataclass(frozen=True)
class FallbackScorer:
    estimator: AdditiveModel
    fallback: TerrainFallback

    def predict(self, x: Array) -> Array:
        return self.fallback.adjust_scores(self.estimator.predict(x), x)


def to_log_odds(scores: Array) -> Array:
    return logit(scores).clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)


def _to_break_log_odds(breaks: tuple[float, ...]) -> Array:
    """Strictly increasing, even where tied scores have made two breaks equal."""
    return to_log_odds(np.array(breaks)) + 1e-9 * np.arange(len(breaks))


def _rescale_values(values: Array, knots: Array, targets: Array) -> Array:
    """The piecewise linear map from `knots` to `targets`, with slope 1 beyond them."""
    return np.interp(values, knots, targets) + values - values.clip(knots[0], knots[-1])


def _compress_values(values: Array, knots: list[float], targets: list[float]) -> Array:
    """The identity below the first knot, and constant above the last."""
    return np.minimum(values, np.interp(values, knots, targets))
