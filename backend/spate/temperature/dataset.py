"""The daily series of all stations as one gap-free array, from which windows are cut."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.temperature.encoding import TEMPERATURE_NAME, Encoding, encode_one_hot

WINDOW_DAYS = 365
_MAX_INTERPOLATED_DAYS = 7


@dataclass(frozen=True)
class Dataset:
    """The stations are concatenated, each after a window of padding."""

    inputs: Array  # by row and input, unscaled
    days: pd.DataFrame  # by row: station, date, observed and has_drivers

    @property
    def observed(self) -> Array:
        return self.days["observed"].to_numpy()

    @property
    def has_drivers(self) -> Array:
        """Whether every driver was measured on each row, and none imputed."""
        return self.days["has_drivers"].to_numpy()

    @cached_property
    def is_labelled(self) -> Array:
        """Whether each row has both its drivers and an observation of the target."""
        return self.has_drivers & ~np.isnan(self.observed)

    def get_windows(self, rows: Array) -> Array:
        """By row, day and input. Each window ends at its row."""
        return self.inputs[get_window_rows(rows)]

    def offset_input(self, column: int, offset: float) -> Self:
        inputs = self.inputs.copy()
        inputs[:, column] += np.float32(offset)
        return replace(self, inputs=inputs)


def get_window_rows(last_rows: Array) -> Array:
    return last_rows[:, None] + np.arange(1 - WINDOW_DAYS, 1)


def build_dataset(
    stations: dict[str, pd.DataFrame],
    attributes: pd.DataFrame,
    encoding: Encoding,
    climatology: Array,
) -> Dataset:
    """Short gaps are interpolated. Long gaps and the padding are filled from `climatology`."""
    static = attributes.join(encode_one_hot(encoding.station_names))
    static = static[[scaler.name for scaler in encoding.static]]
    inputs, days = [], []
    for station, series in stations.items():
        dates = pd.date_range(series.index[0] - pd.Timedelta(days=WINDOW_DAYS), series.index[-1])
        series = series.reindex(dates, columns=[*encoding.driver_names, encoding.target.name])
        drivers, day_index = series[encoding.driver_names], dates.day_of_year.to_numpy() - 1
        interpolated = _interpolate_short_gaps(drivers).to_numpy()
        imputed = np.where(np.isnan(interpolated), climatology[day_index], interpolated)
        angle = 2 * np.pi * day_index / 365.25
        season = [np.sin(angle), np.cos(angle)] if encoding.season else []
        constants = np.tile(static.loc[station].to_numpy(float), (dates.size, 1))
        inputs.append(np.column_stack([imputed, *season, constants]))
        columns = {
            "station": station,
            "date": dates,
            "observed": series[encoding.target.name],
            "has_drivers": drivers.notna().all(axis=1),
        }
        days.append(pd.DataFrame(columns))
    return Dataset(np.concatenate(inputs).astype(np.float32), pd.concat(days, ignore_index=True))


def compute_climatology(drivers: pd.DataFrame) -> Array:
    """The smoothed mean of each column on each of the 366 days of the year."""
    daily_means = drivers.groupby(drivers.index.day_of_year).mean().reindex(range(1, 367))
    return smooth_annual_cycle(daily_means).fillna(drivers.mean()).to_numpy()


def smooth_annual_cycle[T: (pd.Series, pd.DataFrame)](cycle: T) -> T:
    """The 31-day moving average of 366 daily values, which wraps around the end of the year."""
    return pd.concat([cycle] * 3).rolling(31, min_periods=1, center=True).mean().iloc[366:732]


def infer_air_temperature(dataset: Dataset, driver_names: list[str], train_mask: Array) -> str:
    """The driver most correlated with the target, among any that are named as a temperature."""
    drivers = pd.DataFrame(dataset.inputs[train_mask, : len(driver_names)], columns=driver_names)
    candidates = drivers[list(filter(TEMPERATURE_NAME.search, driver_names)) or driver_names]
    return candidates.corrwith(pd.Series(dataset.observed[train_mask])).abs().fillna(0).idxmax()


def _interpolate_short_gaps(drivers: pd.DataFrame) -> pd.DataFrame:
    gap_lengths = drivers.isna().apply(lambda gaps: gaps.groupby((~gaps).cumsum()).transform("sum"))
    interpolated = drivers.interpolate(limit_area="inside")
    return drivers.fillna(interpolated.where(gap_lengths <= _MAX_INTERPOLATED_DAYS))
