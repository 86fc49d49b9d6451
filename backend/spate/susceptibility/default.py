"""The default method: a blend of learners, weighed against the terrain model, with its fallback."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.linear_model import LogisticRegression

from spate.compute import Array, Mapper
from spate.learning.blend import Blend, average_blends, fit_blend
from spate.learning.folds import SpatialFolds
from spate.learning.metrics import compute_auc
from spate.learning.model import AdditiveModel, combine_models
from spate.susceptibility.capture import FloodRanks, TestArea
from spate.susceptibility.classes import compute_quantile_breaks
from spate.susceptibility.fallback import (
    FallbackParameters,
    FallbackScorer,
    TerrainFallback,
    to_log_odds,
)
from spate.susceptibility.sampling import Samples, count_sites
from spate.susceptibility.terrain_model import compute_terrain_breaks
from spate.susceptibility.validation import (
    CrossValidationResult,
    cross_validate,
    is_better_than_chance,
)

# These tell mostly where a cell is. Without recorded dry ground, a model would use them to learn
# where the records are.
POSITIONAL_FACTORS = {"elevation", "aspect", "eastness", "northness", "distance_100km2"}
POSITIONAL_FACTORS |= {"distance_1000km2", "mean_slope_3000m", "largest_area_3000m"}

_TREE_COUNT, _REFIT_TREE_COUNT = 200, 50
_MAX_REPEATS, _REPEAT_FLOOD_COUNT = 3, 300  # a blend is repeated until it has seen this many floods
_CANDIDATE_WEIGHTS = np.linspace(0, 1, 5)
_MIN_MODEL_WEIGHT = 1 / 3
_TIE_AUC, _SURVEY_WEIGHT, _DENSE_SITE_COUNT = 0.01, 0.75, 200
_BOOTSTRAP_COUNT = 100
_MIN_TERRAIN_SLOPE = 0.1
# Background near reports is partly flooded, so there a skilful terrain model keeps some weight.
_MAX_TERRAIN_WEIGHT = 0.4
_REMOTE_SURVEY_WEIGHT, _REMOTE_REPORT_WEIGHT = 0.5, 0.2
_BREAK_ITERATIONS = 5
_VETO_QUANTILE = 0.8  # a fitted model agrees to Very low in at least this share of the map


@dataclass(frozen=True)
class DefaultFit:
    scorer: FallbackScorer
    blend: Blend
    model_weight: float  # of the blend, against the terrain model; 0 where it gives way
    blend_auc: float
    has_passed: bool
    fold_estimators: CrossValidationResult[AdditiveModel]
    cross_validation: CrossValidationResult[FallbackScorer]  # each with breaks set without its fold


@dataclass(frozen=True)
class DefaultMethod:
    learner_columns: Array
    evidence_column: int
    terrain: AdditiveModel
    map_x: Array  # random cells of the whole map
    is_survey: bool  # whether the non-floods were observed, and are not background
    capture: Array
    seed: int

    def fit(
        self, samples: Samples, folds: SpatialFolds, area: TestArea, mapper: Mapper
    ) -> DefaultFit:
        repeat_count = int(np.clip(_REPEAT_FLOOD_COUNT // samples.y.sum(), 1, _MAX_REPEATS))
        blend = average_blends(
            [
                self._fit_blend(samples, _TREE_COUNT // repeat_count, repeat, mapper)
                for repeat in range(repeat_count)
            ]
        )
        blends = cross_validate(self.refit_blend, samples, folds, mapper)
        terrain = self._calibrate_terrain(samples)
        terrain_alone = blends.replace_models([self.terrain] * len(blends.models))
        weight = self._choose_weight(blends, terrain, terrain_alone.auc)
        estimators = blends.replace_models([_mix_models(m, terrain, weight) for m in blends.models])
        if not (weight and is_better_than_chance(estimators.auc_interval)):
            weight, estimators = 0, terrain_alone
        estimator = _mix_models(blend.model, terrain, weight) if weight else self.terrain

        has_passed, near_weight = is_better_than_chance(estimators.auc_interval), 1.0
        if has_passed and not self.is_survey:
            relative_skill = np.clip((terrain_alone.auc - 0.5) / (estimators.auc - 0.5), 0, 1)
            near_weight -= _MAX_TERRAIN_WEIGHT * relative_skill**2
        remote_weight = _REMOTE_SURVEY_WEIGHT if self.is_survey else _REMOTE_REPORT_WEIGHT
        weights = near_weight, remote_weight if weight else 0

        def add_fallback(estimator: AdditiveModel, ranks: FloodRanks) -> FallbackScorer:
            shares = ranks.estimate_area_shares(self.capture)
            if has_passed:
                return self._add_fallback(estimator, weights, shares, area)
            return self._adjust_terrain(shares, area)

        ranks = FloodRanks.from_cross_validation(estimators, area)
        scorers = [add_fallback(m, ranks.without_fold(k)) for k, m in enumerate(estimators.models)]
        return DefaultFit(
            scorer=add_fallback(estimator, ranks),
            blend=blend,
            model_weight=weight,
            blend_auc=blends.auc,
            has_passed=has_passed,
            fold_estimators=estimators,
            cross_validation=estimators.replace_models(scorers),
        )

    def refit(self, fit: DefaultFit, samples: Samples) -> FallbackScorer:
        """A model of `samples` with smaller ensembles, and the weight and breaks of `fit`."""
        if not fit.model_weight:
            return fit.scorer
        blend, terrain = self.refit_blend(samples), self._calibrate_terrain(samples)
        return replace(fit.scorer, estimator=_mix_models(blend, terrain, fit.model_weight))

    def _choose_weight(
        self, blends: CrossValidationResult, terrain: AdditiveModel, terrain_auc: float
    ) -> float:
        """The blend's weight against the calibrated `terrain`; 0 where the blend is no better.

        Within a dense survey a map interpolates among its samples, which a blend does better than
        held-out blocks show. There a tie with the terrain is enough.
        """
        samples = blends.samples
        weight = _estimate_model_weight(blends, terrain.predict(samples.x), self.seed)
        if self.is_survey and blends.auc > terrain_auc - _TIE_AUC:
            site_count = count_sites(samples.xy[samples.y == 1])
            weight = max(weight, _SURVEY_WEIGHT * min(site_count / _DENSE_SITE_COUNT, 1))
        return weight if weight >= _MIN_MODEL_WEIGHT else 0

    def _add_fallback(
        self,
        estimator: AdditiveModel,
        weights: tuple[float, float],
        area_shares: Array,
        area: TestArea,
    ) -> FallbackScorer:
        """Set breaks that give the upper classes at least their `area_shares` of `area`.

        The terrain model is anchored on the breaks, so the scores depend on them in turn.
        """
        scores = estimator.predict(area.x)
        breaks = compute_quantile_breaks(scores, area.cell_areas, area_shares)
        veto_score = self._terrain_breaks[0]
        if estimator is not self.terrain:
            veto_score = np.quantile(estimator.predict(self.map_x), _VETO_QUANTILE)
        for _ in range(_BREAK_ITERATIONS):
            fallback = self._create_fallback(breaks, max(breaks[0], veto_score), *weights)
            adjusted = fallback.adjust_scores(scores, area.x)
            breaks = np.minimum(
                breaks, compute_quantile_breaks(adjusted, area.cell_areas, area_shares)
            )
        return FallbackScorer(estimator, fallback)

    def _adjust_terrain(self, area_shares: Array, area: TestArea) -> FallbackScorer:
        """After a failed test: the terrain's map, with less Very low where it holds records."""
        very_low, *upper = self._terrain_breaks
        breaks = np.r_[min(area.compute_breaks(self.terrain, area_shares)[0], very_low), upper]
        return FallbackScorer(self.terrain, self._create_fallback(breaks, very_low, 1, 0))

    def _create_fallback(self, breaks: Array, *others: float) -> TerrainFallback:
        parameters = FallbackParameters(tuple(self._terrain_breaks), tuple(breaks), *others)
        return TerrainFallback(self.terrain, self.evidence_column, parameters)

    @cached_property
    def _terrain_breaks(self) -> Array:
        return compute_terrain_breaks(self.terrain.predict(self.map_x))

    def _fit_blend(self, samples: Samples, tree_count: int, repeat: int, mapper: Mapper) -> Blend:
        seed = (self.seed * _MAX_REPEATS + repeat) % 2**31
        return fit_blend(
            samples.x, samples.y, samples.xy, self.learner_columns, seed, tree_count, mapper
        )

    def refit_blend(self, samples: Samples) -> AdditiveModel:
        return self._fit_blend(samples, _REFIT_TREE_COUNT, 0, map).model

    def _calibrate_terrain(self, samples: Samples) -> AdditiveModel:
        """The terrain model on the blend's scale: log-odds for balanced classes."""
        log_odds = to_log_odds(self.terrain.predict(samples.x))
        regression = LogisticRegression(class_weight="balanced").fit(log_odds[:, None], samples.y)
        slope = max(float(regression.coef_.item()), _MIN_TERRAIN_SLOPE)
        return combine_models([self.terrain], [slope], float(regression.intercept_.item()))


def _mix_models(blend: AdditiveModel, terrain: AdditiveModel, weight: float) -> AdditiveModel:
    return combine_models([blend, terrain], [weight, 1 - weight], 0)


def _estimate_model_weight(
    blends: CrossValidationResult, terrain_scores: Array, seed: int
) -> float:
    """The weight with the best held-out AUC, averaged over resamples of the blocks.

    It is then raised by a third, since the folds' models have fewer samples and smaller ensembles.
    """
    y, rng = blends.samples.y, np.random.default_rng(seed)
    block_ids = np.unique(blends.block_ids, return_inverse=True)[1]
    mixtures = [
        weight * to_log_odds(blends.scores) + (1 - weight) * to_log_odds(terrain_scores)
        for weight in _CANDIDATE_WEIGHTS
    ]
    best = []
    for _ in range(_BOOTSTRAP_COUNT):
        sample_weights = rng.exponential(size=block_ids.max() + 1)[block_ids]  # Rubin (1981)
        best.append(np.argmax([compute_auc(y, mixture, sample_weights) for mixture in mixtures]))
    return min(1, float(_CANDIDATE_WEIGHTS[best].mean()) * 4 / 3)
