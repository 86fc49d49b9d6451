"""Shapley values by sampling permutations of the columns."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from spate.compute import Array, map_parallel
from spate.importance import Predict
from spate.importance.resampling import BlockBootstrap, Summarize, summarize_replicates


def compute_shapley_importance(
    predict: Predict,
    x: Array,
    y: Array,
    seed: int,
    permutation_count: int = 32,
    summarize: Summarize = summarize_replicates,
) -> pd.DataFrame:
    """Each column's share of the RMSE that the model removes (Casalicchio et al. 2018)."""
    bootstrap = BlockBootstrap(y.size, seed)

    def compute_negative_rmse(predictions: Array) -> Array:
        return -np.sqrt(bootstrap.compute_mean((predictions - y) ** 2))

    gains = _sample_marginal_contributions(
        predict, x, seed, permutation_count, compute_negative_rmse
    )
    return summarize(sum(gains, np.zeros(1)) / permutation_count)


def estimate_shap_values(
    predict: Predict, x: Array, seed: int, permutation_count: int = 64
) -> Array:
    """For each row and column, with the other rows as the background."""
    contributions = _sample_marginal_contributions(predict, x, seed, permutation_count, np.asarray)
    return (sum(contributions, np.zeros(1)) / permutation_count).T


def _sample_marginal_contributions(
    predict: Predict,
    x: Array,
    seed: int,
    permutation_count: int,
    value_function: Callable[[Array], Array],
) -> Iterator[Array]:
    """For each permutation, and then its reverse, each column's change in `value_function`."""
    row_count, column_count = x.shape
    predicted = predict(x)

    def evaluate_permutation(index: int) -> Array:
        rng = np.random.default_rng([seed, index // 2])
        order = rng.permutation(column_count)[:: -1 if index % 2 else 1]
        mixed = np.asfortranarray(x[rng.permutation(row_count)])
        predictions = [predict(mixed)]
        for column in order[:-1]:
            mixed[:, column] = x[:, column]
            predictions.append(predict(mixed))
        values = value_function(np.array([*predictions, predicted]))
        return np.diff(values, axis=0)[np.argsort(order)]

    return map_parallel(evaluate_permutation, range(permutation_count))
