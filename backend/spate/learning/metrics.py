"""Metrics of binary classification and of regression."""

import numpy as np
from sklearn.metrics import accuracy_score, mean_absolute_error, r2_score, root_mean_squared_error

from spate.compute import Array

_BOOTSTRAP_COUNT = 500


def compute_auc(y: Array, scores: Array, weights: Array | None = None) -> float:
    """The probability that a positive scores higher than a negative; a tie counts half.

    It equals scikit-learn's `roc_auc_score`, which takes 16 times as long on 2,000 samples. Each
    bootstrap interval calls it 500 times.
    """
    false_positive_rate, true_positive_rate = compute_roc_curve(y, scores, weights)
    return float(np.trapezoid(true_positive_rate, false_positive_rate))


def compute_roc_curve(y: Array, scores: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """The false and true positive rates at each distinct score, from the highest down.

    It is the inner step of `compute_auc`; scikit-learn's `roc_curve` takes 7 times as long.
    """
    rank = np.unique(-scores, return_inverse=True)[1]
    weights = np.ones(y.size) if weights is None else weights
    negatives, positives = (
        np.r_[0, np.bincount(rank, weights * (y == label)).cumsum()] for label in (0, 1)
    )
    return negatives / negatives[-1], positives / positives[-1]


def compute_accuracy(y: Array, scores: Array) -> float:
    return accuracy_score(y, scores > 0.5)


def bootstrap_auc_interval(
    y: Array, scores: Array, blocks: Array, seed: int
) -> tuple[float, float]:
    """A 95% interval from resampling whole blocks, since neighbouring cells are not independent."""
    rng, block_ids = np.random.default_rng(seed), np.unique(blocks, return_inverse=True)[1]
    block_count = block_ids.max() + 1
    replicates = (
        np.bincount(rng.integers(block_count, size=block_count), minlength=block_count)[block_ids]
        for _ in range(_BOOTSTRAP_COUNT)
    )
    aucs = [
        compute_auc(y, scores, weights) for weights in replicates if 0 < weights @ y < weights.sum()
    ]
    low, high = np.quantile(aucs, [0.025, 0.975])
    return float(low), float(high)


def compute_regression_metrics(y: Array, predicted: Array) -> dict[str, float]:
    """R² is also the Nash-Sutcliffe efficiency."""
    return {
        "rmse": root_mean_squared_error(y, predicted),
        "mae": mean_absolute_error(y, predicted),
        "r2": r2_score(y, predicted),
    }
