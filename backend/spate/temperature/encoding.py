"""The inputs of the network, and their scaling. The fields are keys of model.json."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from spate.compute import Array

TEMPERATURE_NAME = re.compile(r"(?i)temp|air|luft|°c|^t(a|mean|avg|2m|min|max)?$")
_STATION_PREFIX = "station="  # of the one-hot columns


@dataclass(frozen=True)
class Scaler:
    """The standardisation of one column, fitted to the training period alone."""

    name: str
    mean: float
    spread: float  # the standard deviation
    log_shift: float | None = None  # if set, log(value + log_shift) is standardised
    ratio: bool = False  # whether it is on a ratio scale, and so is perturbed by a factor

    @classmethod
    def fit(cls, values: pd.Series, ratio: bool = False, allow_log: bool = False) -> Self:
        use_log = allow_log and ratio and values.skew() > 1
        log_shift = float(values.mean()) / 10 if use_log else None
        transformed = np.log(values + log_shift) if log_shift else values
        mean, spread = float(transformed.mean()), float(transformed.std(ddof=0))
        return cls(str(values.name), mean, spread or 1, log_shift, ratio)

    @property
    def group_name(self) -> str:
        """The name that all one-hot columns of a category share."""
        return self.name.partition("=")[0]

    def transform(self, values: Array) -> Array:
        values = np.log(np.maximum(values, 0) + self.log_shift) if self.log_shift else values
        return (values - self.mean) / self.spread


@dataclass(frozen=True)
class Encoding:
    drivers: list[Scaler]
    static: list[Scaler]
    season: bool  # whether the sine and cosine of the day of the year are inputs
    target: Scaler  # with `ratio`, predictions are clipped at zero

    @property
    def inputs(self) -> list[Scaler]:
        season = [Scaler(name, 0, 0.5**0.5) for name in ("sine", "cosine")] if self.season else []
        return [*self.drivers, *season, *self.static]

    @property
    def driver_names(self) -> list[str]:
        return [driver.name for driver in self.drivers]

    @property
    def attribute_names(self) -> list[str]:
        """The static inputs, other than one-hot columns."""
        return [item.name for item in self.static if not item.name.startswith(_STATION_PREFIX)]

    @property
    def station_names(self) -> list[str]:
        """The stations that have a one-hot column."""
        names = (item.name for item in self.static if item.name.startswith(_STATION_PREFIX))
        return [name.removeprefix(_STATION_PREFIX) for name in names]

    def group_inputs(self) -> dict[str, Array]:
        """The column indices of each group of inputs that is permuted as a whole."""
        names = self.driver_names + ["season"] * 2 * self.season
        names += [scaler.group_name for scaler in self.static]
        return {name: np.flatnonzero(np.array(names) == name) for name in names}

    def transform_inputs(self, values: Array) -> Array:
        columns = [scaler.transform(values[..., index]) for index, scaler in enumerate(self.inputs)]
        return np.stack(columns, -1, dtype=np.float32)

    def inverse_transform_target(self, scaled: Array) -> Array:
        values = scaled.astype(float) * self.target.spread + self.target.mean
        return values.clip(0) if self.target.ratio else values


def fit_encoding(
    drivers: pd.DataFrame,
    target: pd.Series,
    attributes: pd.DataFrame,
    interval_names: Collection[str],
    plain: bool,
) -> Encoding:
    """A driver is on a ratio scale unless it is negative, a temperature or in `interval_names`.

    `attributes` has a row for each station. `plain` omits the season and the logarithms.
    """

    def is_ratio(name: str) -> bool:
        is_interval = name in interval_names or TEMPERATURE_NAME.search(name)
        return not is_interval and bool(drivers[name].min() >= 0)

    static = attributes.loc[:, attributes.nunique() > 1]
    if static.columns.empty and len(static) > 1:  # no attribute distinguishes the stations
        static = encode_one_hot(list(static.index))
    return Encoding(
        drivers=[Scaler.fit(drivers[name], is_ratio(name), not plain) for name in drivers],
        static=[Scaler.fit(static[name]) for name in static],
        season=not plain,
        target=Scaler.fit(target, ratio=bool(target.min() >= 0)),
    )


def encode_one_hot(station_names: Sequence[str]) -> pd.DataFrame:
    columns = [_STATION_PREFIX + name for name in station_names]
    return pd.DataFrame(np.eye(len(station_names)), station_names, columns)
