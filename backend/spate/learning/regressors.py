"""Regression models fitted by scikit-learn.

Each takes a weight for each row, so a repeated row, such as a dry hour, is fitted only once.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy import linalg, optimize
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from spate.compute import Array
from spate.learning.learners import fit_trees, limit_openmp_threads
from spate.learning.model import AdditiveModel, PiecewiseLinearTerms
from spate.learning.sklearn_adapter import convert_boosted_trees, get_baseline_prediction

# An MLP runs for a fixed number of iterations, and is evaluated on held-out rows.
warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn.neural_network")
_MAX_BOOTSTRAP_ROWS = 4_000  # for each tree


class Predictor(Protocol):
    def predict(self, x: Array) -> Array: ...


type Regressor = Callable[..., Predictor]  # features, target, weights, a seed, and hyperparameters


def fit_regressor(regressor: Regressor, x: Array, y: Array, seed: int) -> Predictor:
    """Duplicate rows are merged into one, with their mean target and their count as its weight."""
    row_ids = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(x), index=False))[0]
    counts, first_rows = np.bincount(row_ids), np.unique(row_ids, return_index=True)[1]
    return regressor(x[first_rows], np.bincount(row_ids, y) / counts, counts.astype(float), seed)


def fit_ridge(
    x: Array, y: Array, weights: Array, seed: int, penalty: float = 1e-9, positive: bool = False
) -> AdditiveModel:
    scaler = StandardScaler()
    scaled = scaler.fit_transform(x.astype(float), sample_weight=weights)
    mean, weighted = np.average(y, weights=weights), scaled.T * weights / weights.sum()
    if positive:
        gram = weighted @ scaled + penalty * np.eye(x.shape[1])
        coefficients = solve_non_negative(gram, weighted @ (y - mean))
    else:
        coefficients = Ridge(penalty * weights.sum()).fit(scaled, y, weights).coef_
    slopes = coefficients / scaler.scale_
    terms = PiecewiseLinearTerms.from_slopes(np.arange(x.shape[1]), slopes)
    return AdditiveModel(float(mean - slopes @ scaler.mean_), terms, log_odds=False)


def solve_non_negative(gram: Array, covariance: Array) -> Array:
    """Non-negative least squares from the normal equations.

    It is exact on collinear columns, where scikit-learn's iterative solver does not converge.
    """
    upper = linalg.cholesky(gram)
    target = linalg.solve_triangular(upper, covariance, trans="T")
    return optimize.nnls(upper, target, maxiter=100 * covariance.size)[0]


def fit_random_forest(
    x: Array, y: Array, weights: Array, seed: int, trees: int, features: float
) -> AdditiveModel:
    """`features` is the fraction of the columns that each split considers."""
    rng, sample_size = np.random.RandomState(seed), min(y.size, _MAX_BOOTSTRAP_ROWS)
    bootstrap_weights = (
        weights * np.bincount(rng.randint(y.size, size=sample_size), minlength=y.size)
        for _ in range(trees)
    )
    ensemble, _ = fit_trees(
        x, y, bootstrap_weights, max_features=features, min_samples_leaf=2, random_state=rng
    )
    return AdditiveModel(trees=ensemble, log_odds=False)


def fit_gradient_boosting(
    x: Array,
    y: Array,
    weights: Array,
    seed: int,
    trees: int,
    leaves: int,
    rate: float,
    **options: Any,
) -> AdditiveModel:
    """`weights` are ignored: a merged row needs none to be isolated in a leaf."""
    options = {"min_samples_leaf": 5, "early_stopping": False, "random_state": seed} | options
    booster = HistGradientBoostingRegressor(
        learning_rate=rate, max_iter=trees, max_leaf_nodes=leaves, **options
    )
    with limit_openmp_threads():
        booster.fit(x, y)
    ensemble, _ = convert_boosted_trees(booster)
    return AdditiveModel(get_baseline_prediction(booster), trees=ensemble, log_odds=False)


@dataclass(frozen=True)
class ScaledMLP:
    """An MLP on standardised features and target, which are scaled in float64 and then narrowed."""

    mlp: MLPRegressor
    feature_scaler: StandardScaler
    target_scaler: StandardScaler

    def predict(self, x: Array) -> Array:
        scaled = self.mlp.predict(self.feature_scaler.transform(x.astype(float)).astype(np.float32))
        return self.target_scaler.inverse_transform(scaled.astype(float)[:, None]).ravel()


def fit_mlp(
    x: Array,
    y: Array,
    weights: Array,
    seed: int,
    layers: tuple[int, ...],
    decay: float,
    steps: int,
    **options: Any,
) -> ScaledMLP:
    options = {"solver": "lbfgs", "activation": "relu", "random_state": seed} | options
    mlp = MLPRegressor(hidden_layer_sizes=layers, alpha=decay, max_iter=steps, **options)
    feature_scaler, target_scaler = StandardScaler(), StandardScaler()
    mlp.fit(
        feature_scaler.fit_transform(x.astype(float)).astype(np.float32),
        target_scaler.fit_transform(y.astype(float)[:, None]).astype(np.float32).ravel(),
        np.sqrt(weights).astype(np.float32),
    )
    return ScaledMLP(mlp, feature_scaler, target_scaler)
