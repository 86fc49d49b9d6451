"""95% intervals that stay wide when floods are few or clustered."""

import numpy as np
from scipy import optimize, stats

from spate.compute import Array

_Z = stats.norm.ppf(0.975)


def estimate_effective_count(values: Array, block_ids: Array, max_count: int) -> float:
    """The number of independent observations that would estimate the mean of `values` as well.

    The variance of the mean is estimated between blocks, and inflated for their few degrees of
    freedom (Korn and Graubard 1998).
    """
    residuals = values - values.mean()
    block_sums = np.bincount(np.unique(block_ids, return_inverse=True)[1], residuals)
    if block_sums.size < 2:
        return 1
    degrees = block_sums.size - 1
    variance = (block_sums**2).sum() * block_sums.size / degrees
    count = values.size * (residuals**2).sum() / variance if variance else max_count
    return max(1, float(min(count, max_count) * (_Z / stats.t.ppf(0.975, degrees)) ** 2))


def compute_share_interval(share: float, count: float) -> tuple[float, float]:
    """Wilson's interval, for a `count` that need not be a whole number."""
    centre = share + _Z**2 / (2 * count)
    margin = _Z * np.sqrt(max(share * (1 - share), 0) / count + (_Z / (2 * count)) ** 2)
    low, high = (np.array([centre - margin, centre + margin]) / (1 + _Z**2 / count)).clip(0, 1)
    return float(low), float(high)


def compute_auc_score_interval(
    auc: float, positive_count: float, negative_count: float
) -> tuple[float, float]:
    """Newcombe's (2006) method 5. Unlike a bootstrap, it allows for misses that were not drawn."""
    mean_count = (positive_count + negative_count) / 2

    def compute_excess(theta: float) -> float:
        dependence = (mean_count - 1) * ((1 - theta) / (2 - theta) + theta / (1 + theta))
        variance = theta * (1 - theta) * (1 + dependence) / (positive_count * negative_count)
        return (theta - auc) ** 2 - _Z**2 * variance

    auc = float(np.clip(auc, 1e-6, 1 - 1e-6))
    return optimize.brentq(compute_excess, 0, auc), optimize.brentq(compute_excess, auc, 1)
