"""Multicollinearity of features."""

import numpy as np
import pandas as pd


def compute_vif(table: pd.DataFrame) -> pd.Series:
    """1 / (1 - R²) for each column regressed on the rest; very large where R² is 1."""
    correlation = table.corr().to_numpy()
    inverse = np.linalg.inv(correlation + 1e-9 * np.eye(len(correlation)))
    return pd.Series(np.diag(inverse), table.columns)
