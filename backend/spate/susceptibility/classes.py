"""Five classes from scores. Four rising breaks define them; a score on a break is in the lower."""

import numpy as np

from spate.compute import Array

CLASS_NAMES = ("Very low", "Low", "Moderate", "High", "Very high")
HIGH_CLASSES = CLASS_NAMES[3:]
_BIN_COUNT = 1000


def classify(scores: Array, breaks: Array) -> Array:
    """Scores are compared as float32, as the raster stores them."""
    scores = scores.astype(np.float32)
    return sum(
        (scores > limit for limit in breaks.astype(np.float32)), np.ones(scores.shape, np.uint8)
    )


def compute_class_shares(scores: Array, breaks: Array, weights: Array | None = None) -> Array:
    totals = np.bincount(classify(scores, breaks) - 1, weights, len(CLASS_NAMES))
    return totals / totals.sum()


def compute_quantile_breaks(scores: Array, weights: Array, targets: Array | None = None) -> Array:
    """Breaks that give each class its target share of the weight, by default a fifth.

    Equal scores stay together. Where a tie overfills a class, the classes above share what is
    left, and none is left empty while there are scores to fill it.
    """
    targets = np.ones(len(CLASS_NAMES)) if targets is None else targets + 1e-9
    levels, level = np.unique(scores.astype(np.float32), return_inverse=True)
    cumulative_weight = np.bincount(level, weights).cumsum()
    breaks, last = [], -1
    for k in range(len(CLASS_NAMES) - 1):
        assigned_weight = cumulative_weight[last] if last >= 0 else 0
        target_weight = (
            assigned_weight
            + (cumulative_weight[-1] - assigned_weight) * targets[k] / targets[k:].sum()
        )
        max_index = levels.size - len(CLASS_NAMES) + k
        last = min(
            max(min(int(np.abs(cumulative_weight - target_weight).argmin()), max_index), last + 1),
            levels.size - 1,
        )
        breaks.append(levels[last])
    return np.array(breaks, float)


def compute_natural_breaks(scores: Array, weights: Array) -> Array:
    """The breaks with the least variance within classes (Fisher 1958), on a fine histogram."""
    scores = scores.astype(np.float32).astype(float)
    bins = np.unique(
        np.rint((scores - scores.min()) / (np.ptp(scores) or 1) * _BIN_COUNT), return_inverse=True
    )[1]
    if bins.max() + 1 < len(CLASS_NAMES):
        return compute_quantile_breaks(scores, weights)
    mass, total = (np.r_[0, np.bincount(bins, w).cumsum()] for w in (weights, weights * scores))
    # Least variance within classes is most between them; gain[i, j] is a class of bins i to j - 1.
    with np.errstate(invalid="ignore"):
        gain = (total - total[:, None]) ** 2 / (mass - mass[:, None])
    gain[np.tril_indices_from(gain)] = -np.inf
    best, starts = gain[0], []
    for _ in CLASS_NAMES[1:]:
        starts.append((best[:, None] + gain).argmax(axis=0))
        best = (best[:, None] + gain).max(axis=0)
    breaks, end = [], mass.size - 1
    for start in reversed(starts):
        end = start[end]
        breaks.append(scores[bins < end].max())
    return np.array(breaks[::-1])


BREAK_METHODS = {"quantile": compute_quantile_breaks, "natural": compute_natural_breaks}
