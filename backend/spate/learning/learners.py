"""Classifiers fitted by scikit-learn, each with its embedded measure of importance.

The two classes have equal total weight, so a score does not depend on how many of each were
sampled.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sklearn
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import ThreadpoolController

from spate.compute import Array
from spate.learning.model import AdditiveModel, PiecewiseLinearTerms
from spate.learning.sklearn_adapter import convert_averaged_trees, convert_boosted_trees
from spate.learning.trees import TreeEnsemble

_KNOT_COUNT = 9
_VOTE_STEP_COUNT = 10
_THREAD_POOLS = ThreadpoolController()


@dataclass(frozen=True)
class FitResult:
    model: AdditiveModel
    importance: Array


type Learner = Callable[[Array, Array, int], FitResult]  # features, labels and a seed


def fit_columns(learner: Learner, x: Array, y: Array, columns: Array, seed: int) -> FitResult:
    """Fit on `columns` of `x`. The resulting model takes all the columns."""
    result = learner(x[:, columns], y, seed)
    importance = np.zeros(x.shape[1])
    importance[columns] = result.importance
    return FitResult(result.model.remap_columns(columns), importance)


def fit_logistic(x: Array, y: Array, seed: int, penalty: float = 1.0) -> FitResult:
    """L1 logistic regression on standardised features; importance is |coefficient|.

    `penalty` is 1 / C. The solver is deterministic, so `seed` has no effect.
    """
    scaler = StandardScaler()
    classifier = LogisticRegression(
        alpha=penalty, l1_ratio=1, solver="newton-cd-gram", class_weight="balanced"
    ).fit(scaler.fit_transform(x.astype(float)), y)
    slopes = classifier.coef_[0] / scaler.scale_
    columns = np.flatnonzero(slopes)
    intercept = float(classifier.intercept_[0] - slopes @ scaler.mean_)
    terms = PiecewiseLinearTerms.from_slopes(columns, slopes[columns])
    return FitResult(AdditiveModel(intercept, terms), np.abs(classifier.coef_[0]))


def fit_rank_logistic(x: Array, y: Array, seed: int) -> FitResult:
    """L1 logistic regression on each feature's rank, which removes skew and never extrapolates."""
    knots = np.quantile(x, np.linspace(0, 1, _KNOT_COUNT), axis=0).T.astype(np.float32)
    feature, segment = np.nonzero(np.diff(knots) > 0)
    low, high = knots[feature, segment], knots[feature, segment + 1]
    ranks = PiecewiseLinearTerms(feature, low, high, 1 / (high.astype(float) - low))
    result = fit_logistic(ranks.compute_terms(x), y, seed, penalty=np.sqrt(len(y)) / 8)
    assert result.model.ramps is not None
    weight = np.bincount(result.model.ramps.feature, result.model.ramps.slope, x.shape[1])[feature]
    nonzero = weight != 0
    terms = PiecewiseLinearTerms(
        feature[nonzero], low[nonzero], high[nonzero], (ranks.slope * weight)[nonzero]
    )
    return FitResult(AdditiveModel(result.model.intercept, terms), result.importance)


def fit_forest(x: Array, y: Array, seed: int, trees: int) -> FitResult:
    """A random forest of unpruned trees."""
    rng, weights = np.random.RandomState(seed), compute_sample_weight("balanced", y)
    bootstrap_weights = (
        weights * np.bincount(rng.randint(y.size, size=y.size), minlength=y.size)
        for _ in range(trees)
    )
    ensemble, importance = fit_trees(x, y, bootstrap_weights, max_features="sqrt", random_state=rng)
    return FitResult(AdditiveModel(trees=ensemble, log_odds=False), importance)


def fit_extra_trees(x: Array, y: Array, seed: int, trees: int) -> FitResult:
    """Extremely randomised trees. Larger leaves with rounded votes are as accurate, and faster."""
    ensemble, importance = fit_trees(
        x,
        y,
        [compute_sample_weight("balanced", y)] * trees,
        splitter="random",
        max_features="sqrt",
        min_samples_leaf=max(3, y.size // 400),
        random_state=np.random.RandomState(seed),
    )
    step_count = _VOTE_STEP_COUNT * trees
    rounded = replace(ensemble, value=np.rint(ensemble.value * step_count) / step_count)
    return FitResult(AdditiveModel(trees=rounded, log_odds=False), importance)


def fit_trees(
    x: Array, y: Array, sample_weights: Iterable[Array], **options: Any
) -> tuple[TreeEnsemble, Array]:
    """A tree for each array of `sample_weights`, and the mean decrease in impurity.

    On 0/1 labels squared error splits as Gini impurity does. Fitting regression trees directly
    takes half the time of RandomForestClassifier on a few thousand samples.
    """
    x, target = np.asfortranarray(x, np.float32), y.astype(float)
    with sklearn.config_context(skip_parameter_validation=True):
        estimators = [
            DecisionTreeRegressor(**options).fit(x, target, weights, check_input=False)
            for weights in sample_weights
        ]
    importance = np.mean([estimator.feature_importances_ for estimator in estimators], axis=0)
    return convert_averaged_trees(estimators), importance


def limit_openmp_threads() -> Any:
    """Restrict scikit-learn's boosting to one thread, since the fits run in parallel."""
    return _THREAD_POOLS.limit(limits=1, user_api="openmp")


def fit_boosting(x: Array, y: Array, seed: int, trees: int) -> FitResult:
    """Gradient boosting; importance is the fraction of the total gain."""
    booster = HistGradientBoostingClassifier(
        max_iter=trees,
        learning_rate=10 / trees,
        max_leaf_nodes=12,
        min_samples_leaf=int(np.clip(y.size // 20, 2, 15)),
        max_features=0.3,
        max_bins=63,
        l2_regularization=1,
        early_stopping=False,
        random_state=seed,
    )
    with limit_openmp_threads():
        booster.fit(x, y)
    ensemble, node_gains = convert_boosted_trees(booster)
    gain = np.bincount(ensemble.feature + 1, node_gains, x.shape[1] + 1)[1:]
    # The booster's baseline is the log-odds of the sample; omitting it balances the classes.
    return FitResult(AdditiveModel(trees=ensemble), gain / (gain.sum() or 1))
