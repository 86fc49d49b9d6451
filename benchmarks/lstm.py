"""LSTM training and lag importance beside their naive implementations, on a simulated river."""

import time

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import root_mean_squared_error

from common import time_function
from spate.compute import THREAD_COUNT, map_parallel
from spate.temperature.dataset import WINDOW_DAYS, build_dataset, get_window_rows
from spate.temperature.encoding import Encoding, Scaler
from spate.temperature.interpretation import Explainer
from spate.temperature.lstm import Ensemble, LSTMRegressor, train_network

TIMEOUT_SECONDS = 240


def simulate_river():
    rng, dates = np.random.default_rng(0), pd.date_range("2000-01-01", "2011-12-31")
    anomaly = np.convolve(rng.normal(0, 2, dates.size), 0.7 ** np.arange(20))[: dates.size]
    air = 9 + 9 * np.sin(dates.day_of_year.to_numpy() / 58.1) + anomaly
    flow = rng.lognormal(size=dates.size)
    water = np.full(dates.size, 8.0)
    for day in range(1, dates.size):
        water[day] = max(
            water[day - 1] + (3 + 0.8 * air[day] - water[day - 1]) / (2 + 3 * flow[day]), 0
        )
    series = pd.DataFrame(
        {"air": air, "flow": flow, "water": water + rng.normal(0, 0.3, dates.size)}, dates
    )
    drivers = [Scaler.fit(series["air"]), Scaler.fit(series["flow"], ratio=True, allow_log=True)]
    encoding = Encoding(drivers, [], True, Scaler.fit(series["water"]))
    climatology = np.tile([9, 1.6], (366, 1))
    return build_dataset({"": series}, pd.DataFrame(index=[""]), encoding, climatology), encoding


def train_on_last_days(dataset, encoding, rows, compute_rmse, target_rmse):
    """One window per label, on all cores: the seconds to reach `target_rmse`, and the best RMSE."""
    network, rng = LSTMRegressor(4), np.random.default_rng(0)
    optimiser = torch.optim.Adam(network.parameters(), 0.003)
    x = torch.from_numpy(encoding.transform_inputs(dataset.inputs))
    y = torch.from_numpy(encoding.target.transform(dataset.observed.astype(np.float32)))
    torch.set_num_threads(THREAD_COUNT)
    seconds, best_rmse = 0, np.inf
    while best_rmse > target_rmse and seconds < TIMEOUT_SECONDS:
        start = time.perf_counter()
        for batch in np.array_split(rng.permutation(rows), rows.size // 64):
            optimiser.zero_grad()
            (network(x[get_window_rows(batch)])[0][:, -1] - y[batch]).square().mean().backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()
        seconds += time.perf_counter() - start
        best_rmse = min(best_rmse, compute_rmse(network))
    torch.set_num_threads(1)
    return seconds, best_rmse


def main():
    dataset, encoding = simulate_river()
    year = dataset.days["date"].dt.year.to_numpy()
    train_mask = dataset.is_labelled & (year < 2008)
    validation_mask = dataset.is_labelled & np.isin(year, [2008, 2009])
    test_rows = np.flatnonzero(year >= 2010)

    def compute_rmse(network):
        predicted = Ensemble([network], encoding).predict(dataset.get_windows(test_rows))
        return root_mean_squared_error(dataset.observed[test_rows], predicted)

    (network, _), seconds = time_function(
        lambda: train_network(dataset, encoding, train_mask, validation_mask, 0), 1
    )
    rmse = compute_rmse(network)
    naive_seconds, naive_rmse = train_on_last_days(
        dataset, encoding, np.flatnonzero(train_mask), compute_rmse, 1.01 * rmse
    )
    print(
        f"LSTM training: a window for each target {naive_seconds:.0f} s to RMSE {naive_rmse:.3f}, "
        f"Spate {seconds:.1f} s on one core to {rmse:.3f}: {naive_seconds / seconds:.1f}x"
    )

    model, rows = Ensemble([network], encoding), test_rows[-100:]
    _, seconds = time_function(
        lambda: Explainer(model, dataset, rows, 0).compute_lagged_local_effects(0)
    )
    passes = range(2 * WINDOW_DAYS)
    _, naive_seconds = time_function(
        lambda: list(map_parallel(lambda _: model.predict(dataset.get_windows(rows)), passes)), 1
    )
    print(
        f"Lag importance on 100 days: full passes {naive_seconds:.1f} s, Spate {seconds:.2f} s: "
        f"{naive_seconds / seconds:.0f}x"
    )


if __name__ == "__main__":
    main()
