"""The method of the Songhua River paper: two models, each with its own embedded selection."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from spate.compute import Array, Mapper
from spate.learning.folds import Split, make_random_folds, make_random_split
from spate.learning.learners import FitResult, Learner, fit_columns, fit_forest, fit_logistic
from spate.learning.metrics import compute_accuracy, compute_auc
from spate.learning.model import AdditiveModel
from spate.learning.selection import ThresholdTrial, compute_threshold_curve
from spate.susceptibility.sampling import Samples

TITLES = {"logistic": "Logistic regression", "forest": "Random forest"}
EXCLUDED_FACTORS = {"hand", "upstream_area"}  # terrain factors that the paper does not have


@dataclass(frozen=True)
class SearchBudget:
    trees: int
    fold_trees: int
    folds: int


FULL_BUDGET = SearchBudget(trees=500, fold_trees=150, folds=10)
REFIT_BUDGET = SearchBudget(trees=60, fold_trees=15, folds=3)  # for refitting inside spatial folds


@dataclass(frozen=True)
class Candidate:
    name: str
    full_fit: FitResult
    selected_fit: FitResult
    curve: list[ThresholdTrial]
    chosen_trial: ThresholdTrial
    fold_labels: list[Array]

    @property
    def fold_auc(self) -> float:
        return float(
            np.mean(list(map(compute_auc, self.fold_labels, self.chosen_trial.scores, strict=True)))
        )

    def tabulate_performance(self, x: Array, y: Array) -> pd.DataFrame:
        """Accuracy and AUC on each fold and on the test part, with and without selection."""
        columns = {}
        for features, trial, fit in (
            ("all", self.curve[0], self.full_fit),
            ("selected", self.chosen_trial, self.selected_fit),
        ):
            for name, metric in (("accuracy", compute_accuracy), ("auc", compute_auc)):
                folds = list(map(metric, self.fold_labels, trial.scores, strict=True))
                columns[f"{name}_{features}"] = [
                    *folds,
                    np.mean(folds),
                    metric(y, fit.model.predict(x)),
                ]
        rows = [f"Fold {number + 1}" for number in range(len(self.fold_labels))]
        return pd.DataFrame(columns, [*rows, "Mean", "Test"])


@dataclass(frozen=True)
class PublishedFit:
    candidates: list[Candidate]
    train: Samples
    test: Samples

    @property
    def best(self) -> Candidate:
        return select_best_candidate(self.candidates)


def fit_published(samples: Samples, column_count: int, seed: int, mapper: Mapper) -> PublishedFit:
    """The models read the first `column_count` columns."""
    train, test = (samples[rows] for rows in make_random_split(samples.y, seed))
    candidates = fit_candidates(train.x[:, :column_count], train.y, seed, FULL_BUDGET, mapper)
    return PublishedFit(candidates, train, test)


def refit_published(samples: Samples, column_count: int, seed: int) -> AdditiveModel:
    """The whole method with smaller ensembles, for cross-validation."""
    candidates = fit_candidates(samples.x[:, :column_count], samples.y, seed, REFIT_BUDGET)
    return select_best_candidate(candidates).selected_fit.model


def fit_candidates(
    x: Array, y: Array, seed: int, budget: SearchBudget, mapper: Mapper = map
) -> list[Candidate]:
    """Both models, fitted on the training part alone."""
    folds = make_random_folds(y, budget.folds, seed)
    final_forest, search_forest = (
        partial(fit_forest, trees=trees) for trees in (budget.trees, budget.fold_trees)
    )
    return [
        _fit_candidate("logistic", fit_logistic, fit_logistic, x, y, folds, seed, mapper),
        _fit_candidate("forest", final_forest, search_forest, x, y, folds, seed, mapper),
    ]


def select_best_candidate(candidates: list[Candidate]) -> Candidate:
    """By the mean AUC of the folds, so that the test part has no influence."""
    return max(candidates, key=lambda candidate: candidate.fold_auc)


def _fit_candidate(
    name: str,
    learner: Learner,
    search_learner: Learner,
    x: Array,
    y: Array,
    folds: list[Split],
    seed: int,
    mapper: Mapper,
) -> Candidate:
    full_fit = learner(x, y, seed)
    curve, chosen_trial = compute_threshold_curve(
        search_learner, full_fit.importance, x, y, folds, seed, mapper
    )
    selected_fit = fit_columns(learner, x, y, chosen_trial.columns, seed)
    return Candidate(
        name, full_fit, selected_fit, curve, chosen_trial, [y[test] for _, test in folds]
    )
