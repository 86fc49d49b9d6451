"""Measures of the change in predictions when one column is resampled.

Each returns the table of `summarize_replicates`, unless it is given another `summarize`.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from spate.compute import Array, map_parallel
from spate.importance import Predict
from spate.importance.resampling import BlockBootstrap, Summarize, summarize_replicates

_PREDICTION_BUDGET = 50_000  # rows predicted for each column, which sets the number of repeats
_STRATUM_SIZE = 10

type _SamplerFactory = Callable[[Array, int, np.random.Generator], Callable[[], Array]]


def compute_error_increase(
    predict: Predict, x: Array, y: Array, seed: int, rooted: bool = False
) -> pd.DataFrame:
    """Marginal permutation importance: the increase in MSE, or in RMSE if `rooted`."""
    return _compute_loss_increase(predict, x, y, _make_marginal_sampler, seed, rooted)


def compute_conditional_importance(
    predict: Predict, x: Array, y: Array, seed: int, summarize: Summarize = summarize_replicates
) -> pd.DataFrame:
    """The increase in RMSE when a column's residual, given the other columns, is permuted.

    After Strobl et al. (2007). Rows are permuted within small strata of the column's regression on
    the others. Only the residual is permuted, since a stratum in a long tail spans a wide range.
    """
    return _compute_loss_increase(predict, x, y, _make_conditional_sampler, seed, True, summarize)


def compute_total_index(
    predict: Predict, x: Array, y: Array, seed: int, summarize: Summarize = summarize_replicates
) -> pd.DataFrame:
    """T' of Borgonovo et al. (2022): the total Sobol' index, if the columns are independent."""
    bootstrap = BlockBootstrap(y.size, seed)
    squared_changes = _compute_squared_errors(predict, x, predict(x), _make_marginal_sampler, seed)
    mean_squared_change = bootstrap.compute_mean(squared_changes)
    # A replicate resamples the rows, but their replacements still come from all of them.
    twice_variance = bootstrap.compute_mean((y - y.mean()) ** 2) + y.var()
    with np.errstate(all="ignore"):
        return summarize(mean_squared_change / twice_variance)


def _compute_loss_increase(
    predict: Predict,
    x: Array,
    y: Array,
    make_sampler: _SamplerFactory,
    seed: int,
    rooted: bool,
    summarize: Summarize = summarize_replicates,
) -> pd.DataFrame:
    bootstrap, power = BlockBootstrap(y.size, seed), 0.5 if rooted else 1
    permuted_mse = bootstrap.compute_mean(
        _compute_squared_errors(predict, x, y, make_sampler, seed)
    )
    baseline_mse = bootstrap.compute_mean((predict(x) - y) ** 2)
    return summarize(permuted_mse**power - baseline_mse**power)


def _compute_squared_errors(
    predict: Predict, x: Array, y: Array, make_sampler: _SamplerFactory, seed: int
) -> Array:
    """For each column and row, the mean over the replacements."""
    repeats = int(np.clip(_PREDICTION_BUDGET // y.size, 1, 30))

    def compute_column_errors(column: int) -> Array:
        sample_column = make_sampler(x, column, np.random.default_rng([seed, column]))
        copies = np.tile(x.T, repeats).T
        copies[:, column] = np.concatenate([sample_column() for _ in range(repeats)])
        return ((predict(copies).reshape(repeats, -1) - y) ** 2).mean(axis=0)

    return np.array(list(map_parallel(compute_column_errors, range(x.shape[1]))))


def _make_marginal_sampler(x: Array, column: int, rng: np.random.Generator) -> Callable[[], Array]:
    return lambda: rng.permutation(x[:, column])


def _make_conditional_sampler(
    x: Array, column: int, rng: np.random.Generator
) -> Callable[[], Array]:
    original = x[:, column].astype(float)
    design = np.c_[np.ones(len(x)), np.delete(x, column, axis=1)]
    expected = design @ np.linalg.lstsq(design, original)[0]
    strata = np.arange(original.size) // _STRATUM_SIZE

    def sample_column() -> Array:
        order = np.lexsort((rng.uniform(size=original.size), expected))
        permuted = order[np.argsort(strata + rng.uniform(size=original.size))]
        values = expected.copy()
        values[order] += (original - expected)[permuted]
        return values.clip(original.min(), original.max())

    return sample_column
