"""Measures of dependence from the data alone, by classes of each column (Plischke et al. 2013).

The plug-in estimators are biased upward, severely so for discharge, whose variance comes from a few
floods. These are cross-fitted: each block of rows is scored against the estimate from the other
blocks, so an independent column scores about zero.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.importance.resampling import BlockBootstrap, Summarize, summarize_replicates


def compute_correlation_ratio(
    x: Array, y: Array, seed: int, summarize: Summarize = summarize_replicates
) -> pd.DataFrame:
    """η²: the fraction of the variance of y that its mean within classes explains."""
    bootstrap, centred, sums = BlockBootstrap(y.size, seed), y - y.mean(), []
    for column in x.T:
        classes = _assign_classes(column, int(np.clip(np.sqrt(y.size) / 2, 2, 50)))
        count, total = (
            _cross_tabulate(weights, bootstrap.block_ids, classes) for weights in (None, centred)
        )
        out_of_block = (total.sum(axis=0) - total) / np.maximum(count.sum(axis=0) - count, 1)
        sums.append((total * out_of_block).sum(axis=1))
    with np.errstate(all="ignore"):
        ratio = bootstrap.compute_mean_from_sums(np.array(sums)) / bootstrap.compute_variance(y)
        return summarize(ratio.clip(0, 1))


def compute_delta(
    x: Array, y: Array, seed: int, summarize: Summarize = summarize_replicates
) -> pd.DataFrame:
    """δ: half the mean distance between the density of y and its density within a class."""
    bootstrap = BlockBootstrap(y.size, seed)
    sums = [
        (in_block * (in_block.sum(axis=0) > in_block)).sum(axis=(1, 2))
        for in_block in _compute_residual_counts(x, y, bootstrap, 1)
    ]
    return summarize(bootstrap.compute_mean_from_sums(np.array(sums)).clip(0, 1))


def compute_beta_ks(
    x: Array, y: Array, seed: int, summarize: Summarize = summarize_replicates
) -> pd.DataFrame:
    """β: the mean Kolmogorov-Smirnov distance between y and y within a class."""
    bootstrap, sums = BlockBootstrap(y.size, seed), []
    for residuals in _compute_residual_counts(x, y, bootstrap, 4):
        in_block = residuals.cumsum(axis=2)
        out_of_block = in_block.sum(axis=0) - in_block
        max_index = np.abs(out_of_block).argmax(axis=2, keepdims=True)
        distances = np.take_along_axis(in_block * np.sign(out_of_block), max_index, axis=2)
        sums.append(distances.sum(axis=(1, 2)))
    return summarize(bootstrap.compute_mean_from_sums(np.array(sums)).clip(0, 1))


def _compute_residual_counts(
    x: Array, y: Array, bootstrap: BlockBootstrap, y_refinement: int
) -> Iterator[Array]:
    """For each column: observed minus expected counts, by block, class of x and class of y."""
    count = max(2, round(1.3 * y.size ** (1 / 3)))
    y_classes = _assign_classes(y, count * y_refinement)
    for column in x.T:
        table = _cross_tabulate(
            None, bootstrap.block_ids, _assign_classes(column, count), y_classes
        )
        x_counts, y_counts = table.sum(axis=2, keepdims=True), table.sum(axis=1, keepdims=True)
        x_fractions, y_fractions = x_counts.sum(axis=0) / y.size, y_counts.sum(axis=0) / y.size
        y_residuals = y_counts - y_counts.sum(axis=2, keepdims=True) * y_fractions
        yield table - x_counts * y_fractions - y_residuals * x_fractions


def _assign_classes(values: Array, count: int) -> Array:
    """Equal values share a class. A frequent minimum, often zero, has a class of its own."""
    above_minimum = values[values > values.min()]
    count = int(np.clip(above_minimum.size // 30, 1, count))
    edges = (
        np.quantile(above_minimum, np.arange(1, count) / count, method="lower")
        if above_minimum.size
        else []
    )
    if 2 * count * (values.size - above_minimum.size) > values.size:
        edges = np.r_[values.min(), edges]
    return np.searchsorted(np.unique(edges), values)


def _cross_tabulate(weights: Array | None, *indices: Array) -> Array:
    shape = [index.max() + 1 for index in indices]
    flat_index = np.ravel_multi_index(indices, shape)
    return np.bincount(flat_index, weights, int(np.prod(shape))).reshape(shape)
