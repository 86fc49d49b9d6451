"""The seven measures on 26,304 simulated hours of 15 sub-basins, against direct library calls."""

import contextlib
from datetime import date
from functools import partial

import numpy as np
import pandas as pd
from SALib.analyze import delta
from scipy import stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from common import time_function
from spate.hydrology.forecast import MODEL_TYPES, ForecastDataset
from spate.hydrology.measures import compute_importance_measures, rank_by_measure
from spate.hydrology.ranking import rank_series

HOUR_COUNT, SERIES_COUNT = 26_304, 15
TEST_FROM = date(2022, 5, 26)  # the last fifth


def simulate_dataset():
    rng = np.random.default_rng(0)
    wet_mask = np.convolve(rng.uniform(size=HOUR_COUNT) < 0.012, np.ones(10))[:HOUR_COUNT] > 0
    rain = (
        wet_mask * rng.exponential(1, HOUR_COUNT) * rng.exponential(1, (SERIES_COUNT, HOUR_COUNT))
    )
    flows = pd.DataFrame(
        {
            f"S{index}": np.convolve(depths, np.hanning(8))[:HOUR_COUNT]
            for index, depths in enumerate(rain)
        },
        pd.date_range("2020", periods=HOUR_COUNT, freq="1h"),
    )
    outlet = flows @ np.r_[5, 4, 3, np.full(SERIES_COUNT - 3, 0.3)]
    return ForecastDataset.from_series(flows, outlet.rolling(2).mean(), 0, TEST_FROM)


def replace_column(x, column, values):
    x = x.copy()
    x[:, column] = values
    return x


def rank_with_libraries(dataset):
    """The mean rank, from scikit-learn, SALib and SciPy with no optimization."""
    rng, x, y = np.random.default_rng(0), dataset.x, dataset.y
    x_test, y_test = x[dataset.test_rows], y[dataset.test_rows]
    [(train, _)] = dataset.splits
    forest = RandomForestRegressor(500, n_jobs=-1)
    predict = forest.fit(x[train], y[train]).predict

    def compute_rmse(rows):
        return np.sqrt(np.mean((predict(rows) - y_test) ** 2))

    def predict_with(column, values):
        return predict(replace_column(x, column, values))

    shapley = np.zeros(SERIES_COUNT)
    for _ in range(32):
        order, permuted = rng.permutation(SERIES_COUNT), rng.permutation(x_test)
        losses = [compute_rmse(permuted)]
        for column in order:
            permuted = replace_column(permuted, column, x_test[:, column])
            losses.append(compute_rmse(permuted))
        shapley[order] -= np.diff(losses)
    with contextlib.redirect_stdout(None), contextlib.redirect_stderr(None):
        salib = delta.analyze(
            {"num_vars": SERIES_COUNT, "names": dataset.names},
            x + rng.normal(0, 1e-9, x.shape),
            y + rng.normal(0, 1e-6, y.size),
            num_resamples=10,
        )
    rows = []
    for column, values in enumerate(x.T):
        others = np.delete(x_test, column, axis=1)
        tree = DecisionTreeRegressor(min_samples_leaf=10).fit(others, x_test[:, column])
        leaves = pd.Series(x_test[:, column]).groupby(tree.apply(others))
        permutations = (leaves.transform(rng.permutation) for _ in range(9))
        conditional = np.mean(
            [compute_rmse(replace_column(x_test, column, permuted)) for permuted in permutations]
        )
        edges = np.linspace(values.min(), values.max(), 101)
        bins = np.searchsorted(edges, values).clip(1, 100)
        local_effects = predict_with(column, edges[bins]) - predict_with(column, edges[bins - 1])
        ale = pd.Series(local_effects).groupby(bins).mean().cumsum()[bins].std()
        total_index = np.mean((predict_with(column, rng.permutation(values)) - predict(x)) ** 2)
        groups = pd.Series(y).groupby(pd.qcut(values, 100, labels=False, duplicates="drop"))
        beta = sum(len(group) * stats.ks_2samp(group, y).statistic for _, group in groups)
        eta2, density_shift = salib["S1"][column], salib["delta_raw"][column]
        rows.append([conditional, shapley[column], ale, total_index, eta2, density_shift, beta])
    return pd.DataFrame(rows, dataset.names).rank(ascending=False).mean(axis=1)


def rank_with_spate(dataset):
    forest = MODEL_TYPES["Random forest"]
    regressor = partial(forest.regressor, **forest.final_parameters, features=1.0)
    fit = dataset.cross_fit(regressor, dataset.splits, 0)
    return rank_by_measure(compute_importance_measures(fit, dataset, 0).table).mean(axis=1)


if __name__ == "__main__":
    dataset = simulate_dataset()
    actual, spate_seconds = time_function(lambda: rank_with_spate(dataset), 2)
    expected, library_seconds = time_function(lambda: rank_with_libraries(dataset), 1)
    assert set(actual.nsmallest(3).index) == set(expected.nsmallest(3).index)
    _, ranking_seconds = time_function(lambda: rank_series(dataset, 0), 1)
    print(
        f"Seven measures on a forest: library calls {library_seconds:.0f} s, Spate "
        f"{spate_seconds:.1f} s: {library_seconds / spate_seconds:.0f}x, the same top three. With "
        f"four models tuned and the skill curve, Spate takes {ranking_seconds:.1f} s"
    )
