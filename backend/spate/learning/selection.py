"""Embedded feature selection: keep the features whose importance in a fit reaches a threshold."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np

from spate.compute import Array, Mapper
from spate.learning.folds import Split
from spate.learning.learners import Learner, fit_columns
from spate.learning.metrics import compute_accuracy

THRESHOLD_COUNT = 20
_COARSE_STRIDE = 3
_PROBE_COUNT = 25


@dataclass(frozen=True)
class ThresholdTrial:
    """The features at or above one threshold, and their scores on each fold."""

    threshold: float
    columns: Array
    scores: list[Array]
    accuracies: Array


def compute_threshold_curve(
    learner: Learner,
    importance: Array,
    x: Array,
    y: Array,
    folds: list[Split],
    seed: int,
    mapper: Mapper = map,
) -> tuple[list[ThresholdTrial], ThresholdTrial]:
    """The trials from all features to the fewest, and the selected one.

    Every third threshold is evaluated, and then those around the selection. The selection is the
    smallest subset within half a standard error of the best accuracy, since the maximum is biased
    upward and retains noise features.
    """
    sizes = np.unique(np.rint(np.linspace(1, np.sqrt(importance.size), THRESHOLD_COUNT) ** 2))
    thresholds = np.unique(np.r_[0, np.sort(importance)[importance.size - sizes[:-1].astype(int)]])
    fold_labels = [y[test] for _, test in folds]
    trials: dict[int, ThresholdTrial] = {}

    def predict_fold(task: tuple[Array, Split]) -> Array:
        columns, (train, test) = task
        return fit_columns(learner, x[train], y[train], columns, seed).model.predict(x[test])

    def run_trials(indices: Iterable[int]) -> None:
        pending = [i for i in indices if 0 <= i < thresholds.size and i not in trials]
        subsets = [np.flatnonzero(importance >= thresholds[index]) for index in pending]
        results = iter(mapper(predict_fold, product(subsets, folds)))
        for index, columns in zip(pending, subsets, strict=True):
            scores = [next(results) for _ in folds]
            accuracies = list(map(compute_accuracy, fold_labels, scores, strict=True))
            trials[index] = ThresholdTrial(thresholds[index], columns, scores, np.array(accuracies))

    def select_trial() -> int:
        best = max((trial.accuracies for trial in trials.values()), key=np.mean)
        min_accuracy = best.mean() - best.std(ddof=1) / np.sqrt(best.size) / 2
        return max(i for i, trial in trials.items() if trial.accuracies.mean() >= min_accuracy)

    run_trials([*range(0, thresholds.size - 1, _COARSE_STRIDE), thresholds.size - 1])
    coarse_index = select_trial()
    run_trials(range(coarse_index - _COARSE_STRIDE + 1, coarse_index + _COARSE_STRIDE))
    return [trials[index] for index in sorted(trials)], trials[select_trial()]


def select_features_by_probes(learner: Learner, x: Array, y: Array, seed: int) -> Array:
    """The columns that are more important than every probe, a permuted copy of a column.

    It takes one fit, so it is cheap enough to repeat inside every fold (Stoppiglia et al. 2003).
    With 150 floods or fewer, where that would lose real signal, one or two probes may rank higher.
    """
    rng, column_count = np.random.default_rng(seed), x.shape[1]
    probes = rng.permuted(x[:, np.resize(rng.permutation(column_count), _PROBE_COUNT)], axis=0)
    result = learner(np.c_[x, probes], y, seed)
    importance, probe_importance = np.split(result.importance, [column_count])
    threshold = np.sort(probe_importance)[-int(np.clip(300 // np.bincount(y).min(), 1, 3))]
    is_best = np.arange(column_count) == importance.argmax()
    return np.flatnonzero((importance > threshold) | is_best)
