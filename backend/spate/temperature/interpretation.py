"""What the LSTM depends on, measured on days of the test period."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from spate.compute import Array, map_parallel
from spate.importance.ale import ALECurve, accumulate_effects, assign_bins, compute_bin_edges
from spate.importance.permutation import compute_permutation_importance
from spate.learning.metrics import compute_regression_metrics
from spate.temperature.dataset import WINDOW_DAYS, Dataset
from spate.temperature.encoding import Scaler
lazy from spate.temperature.lstm import Ensemble, split_batches

SEASONS = ("Dec–Feb", "Mar–May", "Jun–Aug", "Sep–Nov")
_BIN_COUNT, _PERMUTATION_COUNT = 10, 3
_CURVE_POINT_COUNT, _SURFACE_POINT_COUNT = 7, 5
_MIN_LABELLED_DAYS = 10
_PERMUTATION_DAYS, _STATION_PERMUTATION_DAYS, _ICE_DAYS, _ALE_DAYS = 400, 40, 100, 1_200


@dataclass(frozen=True)
class DriverResponse:
    """The response of the prediction to one driver."""

    driver: Scaler
    perturbations: Array  # offsets or factors, applied to a whole window
    ice_curves: Array  # by perturbation and day
    same_day_ale: dict[str, ALECurve]  # at lag 0, over all days and by season
    lag_importance: Array

    @property
    def peak_lag(self) -> int:
        return int(self.lag_importance.argmax())

    @property
    def median_lag(self) -> int:
        """The lag at which the cumulative importance reaches half of its total."""
        return int(np.searchsorted(self.lag_importance.cumsum(), self.lag_importance.sum() / 2))


class Explainer:
    """With `within_windows`, importance permutes the days of a window, and not whole windows."""

    def __init__(
        self,
        model: Ensemble,
        dataset: Dataset,
        test_rows: Array,
        seed: int,
        within_windows: bool = False,
    ) -> None:
        self._model, self._dataset, self._test_rows = model, dataset, test_rows
        self._seed, self._within_windows = seed, within_windows

    def compute_importance(self) -> pd.DataFrame:
        """The decrease in NSE when each input is permuted, in descending order."""
        return self._permute_inputs(self._test_rows, _PERMUTATION_DAYS)

    def rank_drivers(self, importance: pd.DataFrame) -> list[str]:
        """The drivers in `importance`, in its order, without the season and the static inputs."""
        return [name for name in importance.index if name in self._model.encoding.driver_names]

    def find_top_driver(self, station_rows: Array) -> str:
        return self.rank_drivers(self._permute_inputs(station_rows, _STATION_PERMUTATION_DAYS))[0]

    def compute_response(self, column: int) -> DriverResponse:
        perturbations = self._list_perturbations(column, _CURVE_POINT_COUNT)
        ice_curves = np.array(
            list(map_parallel(lambda value: self._predict_change({column: value}), perturbations))
        )
        rows, edges, effects = self.compute_lagged_local_effects(column)
        values = self._dataset.inputs[rows, column]
        test_mask = np.isin(rows[:, None] + np.arange(WINDOW_DAYS), self._test_rows)  # by row, lag

        lag_importance = np.zeros(WINDOW_DAYS)
        for lag in np.flatnonzero(test_mask.any(axis=0)):
            mask = test_mask[:, lag]
            curve = accumulate_effects(edges, values[mask], effects[mask, lag])
            lag_importance[lag] = np.interp(values[mask], edges, curve.effect).std()

        season_ids = self._dataset.days["date"].dt.month.to_numpy()[rows] % 12 // 3
        masks = {"All days": test_mask[:, 0]} | {
            name: test_mask[:, 0] & (season_ids == index) for index, name in enumerate(SEASONS)
        }
        same_day_ale = {
            name: _trim_curve(
                accumulate_effects(edges, values[mask], effects[mask, 0]), values[mask]
            )
            for name, mask in masks.items()
            if mask.any()
        }
        driver = self._model.encoding.drivers[column]
        return DriverResponse(driver, perturbations, ice_curves, same_day_ale, lag_importance)

    def compute_lagged_local_effects(self, column: int) -> tuple[Array, Array, Array]:
        """Rows, bin edges, and by row and lag the effect of moving a row's value across its bin.

        Changing one day leaves the preceding state unchanged, and the following days are all its
        lags. So two passes from that state give all 365 lags, where the definition takes 730.
        """
        dataset = self._dataset
        test_mask = np.isin(np.arange(len(dataset.inputs)), self._test_rows)
        in_test_window = np.convolve(test_mask, np.ones(WINDOW_DAYS))[WINDOW_DAYS - 1 :] > 0
        rows = self._sample_rows(np.flatnonzero(in_test_window & dataset.has_drivers), _ALE_DAYS)
        edges = compute_bin_edges(dataset.inputs[rows, column], _BIN_COUNT)

        def compute_effects(batch: Array) -> Array:
            low = dataset.inputs.take(batch[:, None] + np.arange(WINDOW_DAYS), axis=0, mode="clip")
            high, bins = low.copy(), assign_bins(edges, low[:, 0, column])
            low[:, 0, column], high[:, 0, column] = edges[bins], edges[bins + 1]
            history = dataset.get_windows(batch)[:, :-1]
            low_predictions, high_predictions = self._model.predict_sequences(history, low, high)
            return high_predictions - low_predictions

        return rows, edges, np.concatenate(list(map_parallel(compute_effects, split_batches(rows))))

    def compute_surface(self, first_column: int, second_column: int) -> pd.DataFrame:
        """The mean change in the prediction, indexed by the perturbation of the first driver."""
        first, second = (
            self._list_perturbations(column, _SURFACE_POINT_COUNT)
            for column in (first_column, second_column)
        )
        means = map_parallel(
            lambda pair: self._predict_change(
                {first_column: pair[0], second_column: pair[1]}
            ).mean(),
            product(first, second),
        )
        return pd.DataFrame(np.reshape(list(means), (first.size, second.size)), first, second)

    def _permute_inputs(self, rows: Array, day_count: int) -> pd.DataFrame:
        """Against observations or, if there are too few, against the model's own predictions.

        The permuted matrix holds, for each input, the index of the window to take it from. Its
        extra last column is never permuted, and so identifies the sample's own window.
        """
        labelled_rows = rows[self._dataset.is_labelled[rows]]
        has_labels = labelled_rows.size >= _MIN_LABELLED_DAYS
        rows = self._sample_rows(labelled_rows if has_labels else rows, day_count)
        windows, encoding = self._dataset.get_windows(rows), self._model.encoding
        input_count = windows.shape[2]
        dynamic_count = input_count - len(encoding.static)

        def predict_permuted(window_ids: Array) -> Array:
            permuted = np.stack(
                [windows[window_ids[:, column], :, column] for column in range(input_count)], -1
            )
            if self._within_windows:
                original_ids = window_ids[:, -1:]
                day_order = np.random.default_rng(self._seed).permuted(
                    np.tile(np.arange(WINDOW_DAYS), (len(window_ids), 1)), axis=1
                )
                is_permuted = (window_ids[:, :dynamic_count] != original_ids).any(axis=0)
                for column in np.flatnonzero(is_permuted):
                    permuted[..., column] = windows[original_ids, day_order, column]
            return self._model.predict(permuted)

        return compute_permutation_importance(
            predict_permuted,
            np.repeat(np.arange(rows.size)[:, None], input_count + 1, axis=1),
            self._dataset.observed[rows] if has_labels else self._model.predict(windows),
            encoding.group_inputs(),
            lambda y, predicted: -compute_regression_metrics(y, predicted)["r2"],
            self._seed,
            _PERMUTATION_COUNT,
        )

    def _list_perturbations(self, column: int, count: int) -> Array:
        """Factors of 0.5 to 1.5, or offsets of up to about one standard deviation."""
        if self._model.encoding.drivers[column].ratio:
            return np.linspace(0.5, 1.5, count)
        deviation = self._dataset.inputs[self._test_rows, column].std()
        return np.linspace(-1, 1, count) * (float(f"{deviation:.1g}") or 1)

    def _predict_change(self, perturbations: dict[int, float]) -> Array:
        """For each ICE window, with a perturbation of each column that is a key."""
        windows, unperturbed_predictions = self._ice_sample
        windows = windows.copy()
        for column, perturbation in perturbations.items():
            operation = np.multiply if self._model.encoding.drivers[column].ratio else np.add
            windows[..., column] = operation(windows[..., column], perturbation)
        return self._model.predict(windows) - unperturbed_predictions

    @cached_property
    def _ice_sample(self) -> tuple[Array, Array]:
        windows = self._dataset.get_windows(self._sample_rows(self._test_rows, _ICE_DAYS))
        return windows, self._model.predict(windows)

    def _sample_rows(self, rows: Array, count: int) -> Array:
        return np.sort(np.random.default_rng(self._seed).permutation(rows)[:count])


def _trim_curve(curve: ALECurve, values: Array) -> ALECurve:
    """The segment of `curve` whose bins contain `values`."""
    bins = assign_bins(curve.values, values)
    segment = slice(bins.min(), bins.max() + 2)
    return ALECurve(curve.values[segment], curve.effect[segment])
