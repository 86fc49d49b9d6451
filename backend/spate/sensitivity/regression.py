"""Squared standardised regression coefficients, the variance shares of a linear model."""

import numpy as np
import pandas as pd
from scipy import stats

from spate.compute import Array
from spate.importance.resampling import BlockBootstrap, summarize_replicates


def compute_beta_squared(x: Array, y: Array, seed: int) -> pd.DataFrame:
    """Each bootstrap replicate is solved from a weighted sum of the blocks' Gram matrices."""
    bootstrap = BlockBootstrap(y.size, seed)
    z = np.c_[np.ones(y.size), stats.zscore(np.c_[x, y])]
    blocks = (z[bootstrap.block_ids == block_id] for block_id in range(len(bootstrap.weights)))
    moments = np.tensordot(bootstrap.weights.T, np.array([block.T @ block for block in blocks]), 1)
    moments /= moments[:, :1, :1]
    covariance = moments[:, 1:, 1:] - moments[:, 1:, :1] * moments[:, :1, 1:]
    slopes = (np.linalg.pinv(covariance[:, :-1, :-1]) @ covariance[:, :-1, -1:])[..., 0]
    variance = np.diagonal(covariance, axis1=1, axis2=2)
    return summarize_replicates((slopes**2 * variance[:, :-1] / variance[:, -1:]).T)
