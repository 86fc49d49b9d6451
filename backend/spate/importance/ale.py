"""Accumulated local effects (Apley and Zhu 2020)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spate.compute import Array, map_parallel
from spate.importance import Predict
from spate.importance.resampling import BlockBootstrap, Summarize, summarize_replicates


@dataclass(frozen=True)
class ALECurve:
    values: Array  # quantiles of the column
    effect: Array  # on the prediction, centred on its mean over the rows


def compute_ale(predict: Predict, x: Array, column: int, bins: int = 20) -> ALECurve:
    """Each row is perturbed only within its bin, so correlated columns are not extrapolated."""
    edges, _, local_effects = _compute_local_effects(predict, x, column, bins)
    return accumulate_effects(edges, x[:, column], local_effects)


def accumulate_effects(edges: Array, values: Array, local_effects: Array) -> ALECurve:
    """`local_effects` is the change in each row's prediction across the bin of its value."""
    bin_ids, bins = assign_bins(edges, values), edges.size - 1
    means = np.bincount(bin_ids, local_effects, bins) / np.bincount(bin_ids, minlength=bins).clip(1)
    effect = np.r_[0, np.cumsum(means)]
    return ALECurve(edges, effect - np.interp(values, edges, effect).mean())


def compute_bin_edges(values: Array, bins: int) -> Array:
    """Quantiles of the values above the minimum, so that many zeros occupy only one edge."""
    above_minimum = values[values > values.min()]
    if not above_minimum.size:
        return values[[0, 0]]
    upper = np.quantile(above_minimum, np.arange(1, bins + 1) / bins, method="inverted_cdf")
    return np.unique(np.r_[values.min(), upper]).astype(values.dtype)


def assign_bins(edges: Array, values: Array) -> Array:
    return np.searchsorted(edges, values).clip(1) - 1


def compute_ale_importance(
    predict: Predict,
    x: Array,
    seed: int,
    bins: int = 100,
    summarize: Summarize = summarize_replicates,
) -> pd.DataFrame:
    """The standard deviation of each column's effect over the rows (Greenwell et al. 2018)."""
    bootstrap = BlockBootstrap(len(x), seed)

    def compute_effect_std(column: int) -> Array:
        edges, bin_ids, local_effects = _compute_local_effects(predict, x, column, bins)
        bin_fraction = (x[:, column] - edges[bin_ids]) / np.maximum(np.diff(edges), 1e-30)[bin_ids]
        shape = (edges.size - 1, len(bootstrap.weights))
        table_index = np.ravel_multi_index((bin_ids, bootstrap.block_ids), shape)
        count, total, fraction_sum, fraction_square_sum = (
            np.bincount(table_index, terms, shape[0] * shape[1]).reshape(shape) @ bootstrap.weights
            for terms in (None, local_effects, bin_fraction, bin_fraction**2)
        )
        bin_effect = total / np.maximum(count, 1)
        left_effect = bin_effect.cumsum(axis=0) - bin_effect
        mean = (count * left_effect + fraction_sum * bin_effect).sum(axis=0) / count.sum(axis=0)
        squares = (
            count * left_effect**2
            + 2 * fraction_sum * left_effect * bin_effect
            + fraction_square_sum * bin_effect**2
        )
        return np.sqrt(np.maximum(squares.sum(axis=0) / count.sum(axis=0) - mean**2, 0))

    return summarize(np.array(list(map_parallel(compute_effect_std, range(x.shape[1])))))


def _compute_local_effects(
    predict: Predict, x: Array, column: int, bins: int
) -> tuple[Array, Array, Array]:
    """The edges, each row's bin, and the change in its prediction across that bin."""
    edges = compute_bin_edges(x[:, column], bins)
    bin_ids = assign_bins(edges, x[:, column])
    perturbed = np.tile(x.T, 2).T
    perturbed[:, column] = np.r_[edges[bin_ids], edges[bin_ids + 1]]
    low, high = np.split(predict(perturbed), 2)
    return edges, bin_ids, high - low
