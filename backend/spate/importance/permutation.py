"""Permutation importance (Breiman 2001), for groups of columns."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from scipy import stats

from spate.compute import Array, map_parallel
from spate.importance import Predict


def compute_permutation_importance(
    predict: Predict,
    x: Array,
    y: Array,
    groups: Mapping[str, Array],
    loss: Callable[[Array, Array], float],
    seed: int,
    repeats: int = 5,
) -> pd.DataFrame:
    """The increase in loss when a group's columns are permuted together, largest first.

    `predict` gets `repeats` copies of `x`, stacked vertically. The 95% interval is that of the mean
    over the permutations.
    """
    rng = np.random.default_rng(seed)
    permutations = np.concatenate([rng.permutation(len(x)) for _ in range(repeats)])
    baseline_loss = loss(y, predict(x))

    def compute_increases(columns: Array) -> list[float]:
        copies = np.tile(x, (repeats, 1))
        copies[:, columns] = x[:, columns][permutations]
        return [
            loss(y, predicted) - baseline_loss for predicted in np.split(predict(copies), repeats)
        ]

    increases = np.array(list(map_parallel(compute_increases, groups.values())))
    mean = increases.mean(axis=1)
    margin = stats.t.ppf(0.975, repeats - 1) * increases.std(axis=1, ddof=1) / np.sqrt(repeats)
    table = pd.DataFrame(
        {"importance": mean, "low": mean - margin, "high": mean + margin}, list(groups)
    )
    return table.sort_values("importance", ascending=False, kind="stable")
