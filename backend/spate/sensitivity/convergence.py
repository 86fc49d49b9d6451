"""The convergence test of the metamodel paper: how much do the measures depend on sample size?"""

import numpy as np
import pandas as pd

from spate.compute import Array, Mapper
from spate.sensitivity.metamodels import Metamodel, fit_metamodel
from spate.sensitivity.regression import compute_beta_squared
from spate.sensitivity.sobol import estimate_indices

_HALVING_COUNT = 5
_MIN_SUBSAMPLE_SIZE = 25


def measure_convergence(
    metamodel: Metamodel, x: Array, y: Array, blocks: Array | None, seed: int, mapper: Mapper
) -> pd.DataFrame:
    """By sample size and measure, the distance from the measure at half that size.

    `metamodel` was fitted to all of `x` and `y`. `blocks` has the results of a Sobol' design.
    """
    halvings = (y.size // 2**exponent for exponent in range(_HALVING_COUNT, -1, -1))
    sizes = [size for size in halvings if size >= _MIN_SUBSAMPLE_SIZE and np.ptp(y[:size])]
    fits = [
        *mapper(lambda size: fit_metamodel(metamodel.kind, x[:size], y[:size], seed), sizes[:-1]),
        metamodel,
    ]
    measures = {
        "pvi": [fit.pvi for fit in fits],
        "mean_shap": [fit.mean_abs_shap for fit in fits],
        "beta2": [compute_beta_squared(x[:size], y[:size], seed) for size in sizes],
    }
    if blocks is not None:
        measures["total_sobol"] = [estimate_indices(blocks[:size], seed)[1] for size in sizes]
    distances = {name: _compute_successive_distances(tables) for name, tables in measures.items()}
    return pd.DataFrame(distances, sizes[1:])


def _compute_successive_distances(tables: list[pd.DataFrame]) -> Array:
    """The Euclidean distance between consecutive importances, each normalised to sum to 1."""
    importances = np.array([table["importance"] for table in tables]).clip(0)
    shares = importances / np.maximum(importances.sum(axis=1, keepdims=True), 1e-300)
    return np.linalg.norm(np.diff(shares, axis=0), axis=1)
