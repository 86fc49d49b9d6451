"""The radial Sobol' design and its estimators.

Each sample is a block of rows: A, then A with each column in turn taken from B, then B.
"""

import warnings

import numpy as np
import pandas as pd
from scipy.stats import qmc

from spate.compute import Array
from spate.importance.resampling import BlockBootstrap, summarize_replicates

type Ranges = dict[str, tuple[float, float]]  # the minimum and maximum of each parameter


def get_block_size(parameter_count: int) -> int:
    return parameter_count + 2


def sample_design(ranges: Ranges, sample_count: int, seed: int, radial: bool) -> Array:
    """By sample, row of the block and parameter. Unless `radial`, a block has only its A row."""
    lower, upper = np.array(list(ranges.values()), float).T
    with warnings.catch_warnings(action="ignore"):  # that `sample_count` is not a power of two
        points = qmc.Sobol(2 * len(ranges), rng=seed).random(sample_count)
    a, b = (qmc.scale(half, lower, upper)[:, None] for half in np.split(points, 2, axis=1))
    return np.where(_make_b_mask(len(ranges)), b, a) if radial else a


def is_radial_design(x: Array) -> bool:
    """Whether the rows of `x` form such blocks. A row of NaN is a missing run, and is ignored."""
    parameter_count = x.shape[1]
    block_size = get_block_size(parameter_count)
    if len(x) % block_size:
        return False
    blocks = x.reshape(-1, block_size, parameter_count)
    expected = np.where(_make_b_mask(parameter_count), blocks[:, -1:], blocks[:, :1])
    valid_mask = ~np.isnan(expected + blocks)
    return bool(
        valid_mask[:, 1:-1].any()
        and np.allclose(blocks[valid_mask], expected[valid_mask], rtol=1e-6, atol=0)
    )


def estimate_indices(y: Array, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """First-order (Saltelli et al. 2010) and total (Jansen 1999) indices from complete blocks."""
    bootstrap, centred = BlockBootstrap(len(y), seed), y.T - y[:, [0, -1]].mean()
    a, ab, b = centred[0], centred[1:-1], centred[-1]
    variance = (bootstrap.compute_variance(a) + bootstrap.compute_variance(b)) / 2
    with np.errstate(all="ignore"):
        first_order = bootstrap.compute_mean(b * (ab - a)) / variance
        total = bootstrap.compute_mean((ab - a) ** 2) / 2 / variance
        return summarize_replicates(first_order), summarize_replicates(total)


def _make_b_mask(parameter_count: int) -> Array:
    """The entries of a block that come from matrix B."""
    return np.vstack(
        [np.zeros(parameter_count), np.eye(parameter_count), np.ones(parameter_count)]
    ).astype(bool)
