"""The block bootstrap, whose intervals hold for a time series as well as a random sample."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from spate.compute import Array

_BLOCK_COUNT, _REPLICATE_COUNT = 40, 300

# It takes a row for each feature: the point estimate, and then each replicate.
type Summarize = Callable[[Array], pd.DataFrame]


class BlockBootstrap:
    """The last axis of a result has the point estimate, and then each replicate."""

    def __init__(self, row_count: int, seed: int) -> None:
        block_count = min(row_count, _BLOCK_COUNT)
        self.block_ids = np.arange(row_count) * block_count // row_count
        rng = np.random.default_rng(seed)
        draws = rng.multinomial(
            block_count, np.full(block_count, 1 / block_count), _REPLICATE_COUNT
        )
        self.weights = np.c_[np.ones(block_count), draws.T]

    def sum_blocks(self, terms: Array) -> Array:
        """The sum over each block, along the last axis."""
        starts = np.flatnonzero(np.diff(self.block_ids, prepend=-1))
        return np.add.reduceat(terms, starts, axis=-1, dtype=float)

    def compute_mean_from_sums(self, sums: Array) -> Array:
        return sums @ self.weights / (np.bincount(self.block_ids) @ self.weights)

    def compute_mean(self, terms: Array) -> Array:
        return self.compute_mean_from_sums(self.sum_blocks(terms))

    def compute_variance(self, values: Array) -> Array:
        centred = values - values.mean()
        return self.compute_mean(centred**2) - self.compute_mean(centred) ** 2


def summarize_replicates(values: Array) -> pd.DataFrame:
    """A row for each feature, with its importance and a 95% interval."""
    low, high = np.quantile(np.nan_to_num(values[:, 1:]), [0.025, 0.975], axis=1)
    value = values[:, 0]
    return pd.DataFrame(
        {"importance": value, "low": np.minimum(low, value), "high": np.maximum(high, value)}
    )
