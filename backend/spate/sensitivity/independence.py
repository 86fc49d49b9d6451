"""A test of the independence of the inputs, which variance-based indices assume."""

import numpy as np
import pandas as pd
from scipy import stats

from spate.compute import Array
from spate.importance.collinearity import compute_vif
from spate.importance.dependence import compute_correlation_ratio

_SIGNIFICANCE_LEVEL = 1e-4
_MIN_EXPLAINED_VARIANCE = 0.04


def find_dependent_columns(x: Array, seed: int) -> Array:
    """The columns that all others predict by rank regression, or that one other predicts by η²."""
    row_count, column_count = x.shape
    if column_count < 2:
        return np.array([], int)
    r2 = 1 - 1 / compute_vif(pd.DataFrame(x).rank()).to_numpy()
    critical_r2 = stats.beta.ppf(
        1 - _SIGNIFICANCE_LEVEL, (column_count - 1) / 2, max(row_count - column_count, 1) / 2
    )
    eta2 = np.array(
        [
            compute_correlation_ratio(np.delete(x, column, axis=1), x[:, column], seed)["low"].max()
            for column in range(column_count)
        ]
    )
    # A quasi-random sample of independent inputs can reach this value.
    critical_eta2 = max(20, column_count**2 / 5) / row_count
    return np.flatnonzero(
        (r2 > max(critical_r2, _MIN_EXPLAINED_VARIANCE))
        | (eta2 > max(critical_eta2, _MIN_EXPLAINED_VARIANCE))
    )
