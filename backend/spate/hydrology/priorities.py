"""Sub-basin priorities, from importance to the outlet and local flood susceptibility."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from spate.compute import Array


def compute_class_percent(cell_classes: Array, selected_classes: Sequence[int]) -> float:
    """The percent of the mapped cells in `selected_classes`; NaN if all are 0, which is no data."""
    mapped = cell_classes[cell_classes > 0]
    return 100 * np.isin(mapped, selected_classes).sum() / mapped.size if mapped.size else np.nan


def assign_priorities(groups: pd.Series, high_percent: pd.Series) -> pd.Series:
    """Whether each sub-basin is dominant, is above the median of `high_percent`, or both."""
    dominant, susceptible = groups == "dominant", high_percent > high_percent.median()
    priorities = np.select(
        [dominant & susceptible, dominant, susceptible], ["both", "source", "local"], "neither"
    )
    return pd.Series(priorities, groups.index)
