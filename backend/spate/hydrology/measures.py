"""Seven measures of the importance of each series to the discharge at the outlet."""

from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.hydrology.forecast import CrossFit, ForecastDataset
from spate.importance.ale import compute_ale_importance
from spate.importance.dependence import compute_beta_ks, compute_correlation_ratio, compute_delta
from spate.importance.replacement import compute_conditional_importance, compute_total_index
from spate.importance.resampling import summarize_replicates
from spate.importance.shapley import compute_shapley_importance

MEASURES = {
    "cpfi": "Conditional permutation",
    "spfi": "Shapley permutation",
    "ale_imp": "ALE importance",
    "ale_t": "ALE total index T′",
    "eta2": "Correlation ratio η²",
    "delta": "Density shift δ",
    "beta_ks": "Distribution shift β",
}
_MAX_TEST_ROWS, _MAX_ALE_ROWS = 20_000, 40_000  # longer records are subsampled
_NEGLIGIBLE_FRACTION = 0.02  # of a measure's largest value
_SHAPLEY_BUDGET = 4_000_000  # predicted rows, which set the number of orders


@dataclass(frozen=True)
class Measures:
    table: pd.DataFrame  # by series, each measure and its interval
    # The mean rank of each series (rows) in each bootstrap replicate (columns).
    mean_rank_replicates: pd.DataFrame


def compute_importance_measures(fit: CrossFit, dataset: ForecastDataset, seed: int) -> Measures:
    """The two measures of loss use only the test rows."""
    x, y = dataset.x, dataset.y
    rows = _subsample_rows(dataset.test_rows, _MAX_TEST_ROWS)
    ale_rows = _subsample_rows(np.arange(y.size), _MAX_ALE_ROWS)
    test = fit.bind_rows(rows), x[rows], y[rows], seed
    order_count = 2 * int(np.clip(_SHAPLEY_BUDGET / 2 / x[rows].size, 16, 64))
    keep = pd.DataFrame  # every replicate, not a summary of them
    replicates = {
        "cpfi": compute_conditional_importance(*test, summarize=keep),
        "spfi": compute_shapley_importance(*test, order_count, summarize=keep),
        "ale_imp": compute_ale_importance(
            fit.bind_rows(ale_rows), x[ale_rows], seed, summarize=keep
        ),
        "ale_t": compute_t_prime(fit, dataset, seed),
        "eta2": compute_correlation_ratio(x, y, seed, summarize=keep),
        "delta": compute_delta(x, y, seed, summarize=keep),
        "beta_ks": compute_beta_ks(x, y, seed, summarize=keep),
    }
    for name in ("cpfi", "spfi"):  # differences of RMSE, which have rounding error
        replicates[name] = replicates[name].mask(replicates[name].abs() < 1e-10 * y.std(), 0)
    tables = {name: summarize_replicates(frame.to_numpy()) for name, frame in replicates.items()}
    columns = {
        measure + suffix: table[statistic].to_numpy()
        for statistic, suffix in (("importance", ""), ("low", "_low"), ("high", "_high"))
        for measure, table in tables.items()
    }
    ranks = [_rank_columns(frame) for frame in replicates.values()]
    names = pd.Index(dataset.names, name="name")
    return Measures(pd.DataFrame(columns, names), pd.DataFrame(np.mean(ranks, axis=0), names))


def compute_t_prime(fit: CrossFit, dataset: ForecastDataset, seed: int) -> pd.DataFrame:
    """A row for each series: the estimate, and then its replicates."""
    rows = _subsample_rows(np.arange(dataset.y.size), _MAX_ALE_ROWS)
    return compute_total_index(
        fit.bind_rows(rows), dataset.x[rows], dataset.y[rows], seed, summarize=pd.DataFrame
    )


def rank_by_measure(measures: pd.DataFrame) -> pd.DataFrame:
    """Rank 1 is the most important series."""
    return _rank_columns(measures[list(MEASURES)])


def _rank_columns(values: pd.DataFrame) -> pd.DataFrame:
    """Negligible values tie, since their order is sampling noise."""
    values = values.fillna(0)
    return values.clip(lower=_NEGLIGIBLE_FRACTION * values.max(), axis=1).rank(ascending=False)


def _subsample_rows(rows: Array, max_count: int) -> Array:
    return rows[:: ceil(rows.size / max_count)]
