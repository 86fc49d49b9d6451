"""The daily series and the static attributes of stations."""

import re
from collections.abc import Collection

import geopandas as gpd
import pandas as pd

from spate.errors import InputError, Warn
from spate.io.tables import reader as tables
from spate.io.tables.columns import find_column, list_attribute_columns, select_named_rows
from spate.io.tables.series import (
    format_time_step,
    get_time_step,
    parse_numeric_columns,
    parse_series,
)
from spate.io.vectors.reader import find_coordinate_columns, read_named_features
from spate.settings.source import Source

_ACCUMULATION_NAME = re.compile(
    r"(?i)rain|precip|prcp|^(p|rr|ptot|prec)\b|niederschlag|radiation|strahlung|solar|^s?rad\b"
)
_DAY = pd.Timedelta("1D")


def read_stations(
    source: Source,
    station_column: str | None,
    summed_columns: Collection[str],
    warn: Warn,
    summed_setting: str | None = None,
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Daily series by station, and the columns that were aggregated by their sum.

    Those are `summed_columns`, from the setting `summed_setting`, and any rain or radiation.
    """
    table = tables.read_table(source)
    summed_columns = [
        *(find_column(source, table, name, setting=summed_setting) for name in summed_columns),
        *filter(_ACCUMULATION_NAME.search, table.columns),
    ]
    if station_column:
        column = find_column(source, table, station_column, setting="station")
        stations = {
            str(name): _parse_station_series(source, str(name), rows.drop(columns=column), warn)
            for name, rows in table[table[column] != ""].groupby(column)
        }
        if not stations:
            raise InputError(
                f"the column '{column}' is empty.",
                "Name the column that identifies the stations.",
                path=source.path,
                setting="station",
            )
    else:
        stations = {source.path.stem: parse_series(source, table, warn)}
    for step in map(get_time_step, stations.values()):
        if _DAY % step:
            raise source.make_error(
                f"its time step is {format_time_step(step)}.",
                "Give daily values, or a time step that divides a day.",
            )
    daily_stations = {
        name: series.apply(lambda values: _resample_daily(values, values.name in summed_columns))
        for name, series in stations.items()
    }
    return daily_stations, summed_columns


def read_station_attributes(
    source: Source, names: list[str], warn: Warn
) -> tuple[pd.DataFrame, gpd.GeoSeries | None]:
    """The numeric attributes of the stations `names`, and their locations if the file has any."""
    locations = None
    is_table = source.path.suffix.lower() in tables.SUFFIXES
    table = tables.read_table(source) if is_table else None
    if table is None or find_coordinate_columns(source, table):
        features = read_named_features(source, names)
        locations = features.representative_point()
        table = pd.DataFrame(features[list_attribute_columns(features)])
    else:
        table = select_named_rows(source, table, names)
    if missing_names := [name for name in names if name not in table.index]:
        raise source.make_error(
            f"it has no row, or no location, for the station {', '.join(missing_names[:8])}.",
            "Add one for each station.",
        )
    attributes = parse_numeric_columns(source, table.loc[names].astype(str).fillna(""), warn)
    if attributes.isna().any(axis=None):
        column = attributes.isna().any().idxmax()
        raise source.make_error(
            f"'{column}' is missing for {attributes[column].isna().idxmax()}.",
            "Fill it, or remove the column.",
        )
    return attributes, locations


def _parse_station_series(
    source: Source, station: str, rows: pd.DataFrame, warn: Warn
) -> pd.DataFrame:
    try:
        return parse_series(source, rows, warn)
    except InputError as error:
        error.cause = f"at station '{station}', {error.cause}"
        raise


def _resample_daily(values: pd.Series, use_sum: bool) -> pd.Series:
    """A day with any value missing is NaN. A column's time step may be longer than its table's."""
    modal_steps = values.dropna().index.to_series().diff().mode()
    values_per_day = max(_DAY // modal_steps[0], 1) if modal_steps.size else 1
    days = values.resample("1D")
    return (days.sum() if use_sum else days.mean()).where(days.count() >= values_per_day)
