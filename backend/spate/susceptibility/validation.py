"""The skill of a method on ground, and on floods, that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from scipy.stats import rankdata

from spate.compute import Array, Mapper
from spate.learning.folds import SpatialFolds, Split
from spate.learning.metrics import bootstrap_auc_interval, compute_auc
from spate.susceptibility.intervals import compute_auc_score_interval, estimate_effective_count
from spate.susceptibility.sampling import Samples, count_sites

_EVENT_TEST_SHARE = 0.3
_MIN_EVENT_SAMPLES = 5  # of each class, on each side of the split


class Scorer(Protocol):
    def predict(self, x: Array, /) -> Array:
        """A score from 0 to 1 for each row of a feature matrix."""


@dataclass(frozen=True)
class CrossValidationResult[S: Scorer]:
    """A model for each spatial fold, fitted without that fold."""

    samples: Samples
    fold_ids: Array
    block_ids: Array
    models: list[S]

    @cached_property
    def scores(self) -> Array:
        return self.predict(self.samples.x)

    def predict(self, x: Array) -> Array:
        """Score stacked copies of the samples, each by the model that has not seen it."""
        scores, fold_ids = np.empty(len(x)), np.resize(self.fold_ids, len(x))
        for fold, model in enumerate(self.models):
            scores[fold_ids == fold] = model.predict(x[fold_ids == fold])
        return scores

    def select_rows(self, rows: Array) -> Self:
        samples, fold_ids, block_ids = self.samples[rows], self.fold_ids[rows], self.block_ids[rows]
        return replace(self, samples=samples, fold_ids=fold_ids, block_ids=block_ids)

    def replace_models[T: Scorer](self, models: list[T]) -> CrossValidationResult[T]:
        return CrossValidationResult(self.samples, self.fold_ids, self.block_ids, models)

    @cached_property
    def auc(self) -> float:
        return compute_auc(self.samples.y, self.scores)

    @cached_property
    def effective_counts(self) -> tuple[float, float]:
        """The numbers of independent floods and non-floods that the samples are worth."""
        y, ranks = self.samples.y, rankdata(self.scores)
        flood_count, other_count = (
            estimate_effective_count(
                ranks[rows] - rankdata(self.scores[rows]),  # the placement values of DeLong et al.
                self.block_ids[rows],
                count_sites(self.samples.xy[rows]),
            )
            for rows in (y == 1, y == 0)
        )
        return flood_count, other_count

    @cached_property
    def auc_interval(self) -> tuple[float, float]:
        """The union of a block bootstrap's interval and a score interval.

        The folds' models have fewer samples than the final one, so they tend to understate it. The
        upper limit allows for that by counting half of the floods.
        """
        flood_count, other_count = self.effective_counts
        low, high = bootstrap_auc_interval(self.samples.y, self.scores, self.block_ids, seed=0)
        return (
            min(low, compute_auc_score_interval(self.auc, flood_count, other_count)[0]),
            max(high, compute_auc_score_interval(self.auc, flood_count / 2, other_count)[1]),
        )


def is_better_than_chance(auc_interval: tuple[float, float]) -> bool:
    """The rule that passes or fails a map."""
    return auc_interval[0] > 0.5


def cross_validate[S: Scorer](
    refit: Callable[[Samples], S], samples: Samples, folds: SpatialFolds, mapper: Mapper
) -> CrossValidationResult[S]:
    """`refit` is the whole method, feature selection included."""
    fold_ids = np.empty(samples.y.size, int)
    for fold, (_, test) in enumerate(folds.splits):
        fold_ids[test] = fold
    models = mapper(lambda split: refit(samples[split[0]]), folds.splits)
    return CrossValidationResult(samples, fold_ids, folds.block_ids, list(models))


def make_event_split(y: Array, event_ranks: Array, seed: int) -> Split | None:
    """Hold out the last events, with about 30% of the floods, and 30% of the other samples.

    `event_ranks` is the rank in time of each flood sample, or NaN. None if a side is too small.
    """
    ranks = np.sort(event_ranks[~np.isnan(event_ranks)])
    cutoffs = np.unique(ranks)[1:]
    if not cutoffs.size:
        return None
    test_shares = 1 - np.searchsorted(ranks, cutoffs) / ranks.size
    test = np.random.default_rng(seed).permutation(y.size) < _EVENT_TEST_SHARE * y.size
    test[y == 1] = event_ranks >= cutoffs[np.abs(test_shares - _EVENT_TEST_SHARE).argmin()]
    train = ~test
    train[y == 1] &= ~np.isnan(event_ranks)
    if min(np.bincount(y[mask], minlength=2).min() for mask in (train, test)) < _MIN_EVENT_SAMPLES:
        return None
    return np.flatnonzero(train), np.flatnonzero(test)
