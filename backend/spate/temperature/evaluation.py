"""The predictions of the test period, and their skill beside a linear baseline."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.learning.metrics import compute_regression_metrics
from spate.temperature.dataset import Dataset
from spate.temperature.heatwaves import compute_seasonal_threshold, detect_heatwave_days
from spate.temperature.periods import Periods
lazy from spate.temperature.lstm import Ensemble

_MIN_ACCEPTABLE_NSE = 0.5
_MIN_BASELINE_DAYS = 30


@dataclass(frozen=True)
class Skill:
    """A figure is NaN if it could not be measured."""

    rmse: float
    nse: float
    baseline_rmse: float
    baseline_nse: float
    heatwave_observed: float  # days
    heatwave_predicted: float
    heatwave_warmed: float

    @property
    def is_tested(self) -> bool:
        return not np.isnan(self.rmse)

    @property
    def is_poor(self) -> bool:
        return self.nse < _MIN_ACCEPTABLE_NSE


def predict_test_period(
    model: Ensemble, dataset: Dataset, periods: Periods, air_column: int, warming: float
) -> pd.DataFrame:
    """By test row: `dataset.days`, three predictions, and whether each series is in a heatwave.

    `predicted` is the model's, and `baseline` the linear one. `warmed` is the model's with
    `warming` added to the air temperature, or NaN if that driver is on a ratio scale.
    """
    rows = periods.test_rows
    days = dataset.days.assign(
        air=dataset.inputs[:, air_column],
        is_train=periods.train_mask,
        predicted=np.nan,
        warmed=np.nan,
    )
    days.loc[rows, "predicted"] = model.predict_rows(dataset, rows)
    if not model.encoding.drivers[air_column].ratio:
        warmed_dataset = dataset.offset_input(air_column, warming)
        days.loc[rows, "warmed"] = model.predict_rows(warmed_dataset, rows)
    stations = (_add_baseline_and_heatwaves(group) for _, group in days.groupby("station"))
    return pd.concat(stations).loc[rows]


def measure_skill(predictions: pd.DataFrame) -> Skill:
    """For any rows of the result of `predict_test_period`."""
    has_warming = predictions["warmed"].notna().any()
    return Skill(
        *_compute_rmse_and_nse(predictions, "predicted"),
        *_compute_rmse_and_nse(predictions, "baseline"),
        heatwave_observed=float(predictions["heatwave_observed"].sum()),
        heatwave_predicted=float(predictions["heatwave_predicted"].sum()),
        heatwave_warmed=float(predictions["heatwave_warmed"].sum()) if has_warming else np.nan,
    )


def _compute_rmse_and_nse(predictions: pd.DataFrame, column: str) -> tuple[float, float]:
    observed, predicted = predictions[["observed", column]].dropna().to_numpy().T
    if observed.size < 2:
        return np.nan, np.nan
    metrics = compute_regression_metrics(observed, predicted)
    return metrics["rmse"], metrics["r2"]


def _add_baseline_and_heatwaves(days: pd.DataFrame) -> pd.DataFrame:
    """`days` are the consecutive days of one station."""
    observed, train_mask = days["observed"].to_numpy(), days["is_train"].to_numpy()
    day_of_year = days["date"].dt.day_of_year.to_numpy()
    threshold = compute_seasonal_threshold(day_of_year[train_mask], observed[train_mask])
    observed_mask = days["observed"].notna()  # so that all three counts cover the same days
    heatwaves = {
        f"heatwave_{column}": detect_heatwave_days(
            days[column].where(observed_mask).to_numpy(), threshold[day_of_year - 1]
        )
        for column in ("observed", "predicted", "warmed")
    }
    return days.assign(baseline=_predict_baseline(days["air"], observed, train_mask), **heatwaves)


def _predict_baseline(air: pd.Series, observed: Array, train_mask: Array) -> Array:
    """A linear regression on the day's air temperature and its trailing 7-day mean."""
    if train_mask.sum() < _MIN_BASELINE_DAYS:
        return np.full(air.size, np.nan)
    x = np.c_[np.ones(air.size), air, air.rolling(7, min_periods=1).mean()]
    coefficients = np.linalg.lstsq(x[train_mask], observed[train_mask])[0]
    return (x @ coefficients).clip(observed[train_mask].min())
