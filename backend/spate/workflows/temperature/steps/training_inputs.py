"""The inputs of `spate temperature`, validated and arranged for training, without PyTorch."""

from dataclasses import dataclass

import pandas as pd

from spate.compute import Array
from spate.errors import InputError, cite_flag
from spate.io.tables.columns import find_column
from spate.settings import TemperatureSettings
from spate.temperature.dataset import (
    Dataset,
    build_dataset,
    compute_climatology,
    infer_air_temperature,
)
from spate.temperature.encoding import Encoding, fit_encoding
from spate.temperature.periods import (
    MIN_TEST_DAYS,
    MIN_TRAIN_DAYS,
    MIN_VALIDATION_DAYS,
    Periods,
    split_periods,
)
from spate.workflows.temperature.steps.stations import Stations


@dataclass(frozen=True)
class TrainingInputs:
    stations: Stations
    encoding: Encoding
    climatology: Array
    dataset: Dataset
    periods: Periods
    air_temperature: str  # the name of that driver


def prepare_training_inputs(settings: TemperatureSettings, stations: Stations) -> TrainingInputs:
    source, table = settings.series, stations.concatenate_series()
    target = find_column(source, table, settings.target, setting="target")
    train_table = _select_training_period(settings, table)
    drivers = _select_drivers(settings, train_table, target)
    interval_names = [
        find_column(source, table, name, setting="interval") for name in settings.interval
    ]
    air_temperature = None
    if settings.air_temperature:
        air_temperature = find_column(
            source, drivers, settings.air_temperature, setting="air_temperature"
        )
        interval_names.append(air_temperature)

    encoding = fit_encoding(
        drivers, train_table[target], stations.attributes, interval_names, settings.plain_inputs
    )
    climatology = compute_climatology(drivers)
    dataset = build_dataset(stations.series, stations.attributes, encoding, climatology)
    validation_start = pd.Timestamp(settings.validate_from) if settings.validate_from else None
    periods = split_periods(
        dataset, pd.Timestamp(settings.test_from), validation_start, settings.networks
    )
    _validate_periods(settings, periods, table)
    air_temperature = air_temperature or infer_air_temperature(
        dataset, encoding.driver_names, periods.train_mask
    )
    return TrainingInputs(stations, encoding, climatology, dataset, periods, air_temperature)


def _select_training_period(settings: TemperatureSettings, table: pd.DataFrame) -> pd.DataFrame:
    first_date, last_date = table.index[[0, -1]]
    test_start = pd.Timestamp(settings.test_from)
    if not first_date < test_start <= last_date:
        raise InputError(
            f"the record runs from {first_date:%Y-%m-%d} to {last_date:%Y-%m-%d}, and "
            f"{settings.test_from} is not within it.",
            t"Give another {cite_flag('test_from')}.",
            path=settings.series.path,
            setting="test_from",
        )
    return table[table.index < test_start]


def _select_drivers(
    settings: TemperatureSettings, train_table: pd.DataFrame, target: str
) -> pd.DataFrame:
    excluded = [
        find_column(settings.series, train_table, name, setting="exclude")
        for name in settings.exclude
    ]
    candidates = train_table.drop(columns=[target, *excluded])
    drivers = candidates.loc[:, candidates.nunique() > 1]
    if drivers.columns.empty:
        raise settings.series.make_error(
            f"no column except '{target}' varies before {settings.test_from}.",
            t"Add drivers, or give a later {cite_flag('test_from')}.",
        )
    return drivers


def _validate_periods(settings: TemperatureSettings, periods: Periods, table: pd.DataFrame) -> None:
    if not periods.has_enough_days:
        raise InputError(
            f"{periods.train_day_count} days before {settings.test_from} have the target and "
            f"every driver, and {periods.test_rows.size} from then on have every driver; "
            f"{MIN_TRAIN_DAYS} and {MIN_TEST_DAYS} are required. The least complete column is "
            f"'{table.count().idxmin()}'.",
            t"Give a longer record or another {cite_flag('test_from')}, or omit a driver with "
            t"{cite_flag('exclude')}.",
            path=settings.series.path,
            setting="test_from",
        )
    if settings.validate_from and not periods.has_enough_validation_days:
        raise InputError(
            f"{periods.validation_masks[0].sum():,} of the {periods.train_day_count:,} training "
            f"days are on or after {settings.validate_from}.",
            t"Give a {cite_flag('validate_from')} with at least {MIN_VALIDATION_DAYS} training "
            t"days on each side.",
            path=settings.series.path,
            setting="validate_from",
        )
