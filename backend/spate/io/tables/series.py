"""Time series: numeric columns at a regular time step, with NaN for every missing value."""

import numpy as np
import pandas as pd

from spate.errors import Warn, cite_flag
from spate.io.tables.dates import parse_timestamps
from spate.io.tables.numbers import parse_numbers
from spate.io.tables.reader import read_table
from spate.settings.source import Source

MAX_STEPS = 5_000_000
_MISSING_CODES = [-999, -9999, -99999, -999.9, -99.9, -99]
_MISSING_PATTERN = r"(?i)|na|n/a|#n/a|nan|null|none|-+"


def read_series(source: Source, warn: Warn) -> pd.DataFrame:
    return parse_series(source, read_table(source), warn)


def parse_series(source: Source, table: pd.DataFrame, warn: Warn) -> pd.DataFrame:
    """The index has a `freq`, the time step. Times with an offset or a time zone become UTC."""
    times, time_columns = parse_timestamps(source, table, warn)
    if invalid_count := times.isna().sum():
        warn(
            source.make_warning(
                f"{invalid_count:,} rows have no readable time, from row {times.isna().idxmax()}."
            )
        )
    values = parse_numeric_columns(source, table.drop(columns=time_columns)[times.notna()], warn)
    if values.columns.empty:
        raise source.make_error("it has no numeric column.", "Check that it is the right file.")
    values.index = pd.DatetimeIndex(times.dropna(), name="time")
    values = _merge_duplicate_times(source, values.sort_index(kind="stable"), warn)
    return _reindex_to_time_step(source, values)


def parse_numeric_columns(source: Source, table: pd.DataFrame, warn: Warn) -> pd.DataFrame:
    """The columns that are mostly numeric. Codes such as -999 become NaN."""
    columns = {}
    for name, text in table.items():
        values = parse_numbers(text)
        invalid = text[values.isna()]
        invalid = invalid[~invalid.str.fullmatch(_MISSING_PATTERN)]
        if values.count() > invalid.size:
            columns[name] = values.where(np.isfinite(values) & ~values.isin(_MISSING_CODES))
            if invalid.size:
                warn(
                    source.make_warning(
                        f"{invalid.size:,} cells of '{name}' are not numbers, such as "
                        f"'{invalid.iloc[0]}' in row {invalid.index[0]}. They count as missing."
                    )
                )
    return pd.DataFrame(columns, table.index)


def get_time_step(series: pd.DataFrame) -> pd.Timedelta:
    return series.index[1] - series.index[0]


def format_time_step(step: pd.Timedelta) -> str:
    hours = step / pd.Timedelta("1h")
    if 0 < hours < 1:
        return f"{hours * 60:g} min"
    return f"{hours / 24:g} d" if hours >= 24 else f"{hours:g} h"


def require_non_negative(source: Source, values: pd.DataFrame) -> None:
    for name, column in values.items():
        if (column < 0).any():
            time = (column < 0).idxmax()
            raise source.make_error(
                f"'{name}' is {column[time]:g} at {time}, and cannot be negative.",
                "Write a missing value as a blank or -999.",
            )


def _merge_duplicate_times(source: Source, values: pd.DataFrame, warn: Warn) -> pd.DataFrame:
    """Values that conflict, as at the end of daylight saving time, become NaN."""
    if values.index.is_unique:
        return values
    groups = values.groupby(level=0)
    merged = groups.min().where(groups.min() == groups.max())
    conflicts = merged.index[(groups.min() < groups.max()).any(axis=1)]
    if conflicts.empty:
        return merged
    cause = (
        f"{conflicts.size:,} times, such as {conflicts[0]}, appear more than once with different "
        "values"
    )
    if conflicts.size > max(2, len(merged) / 20):
        remedy = t"Give each series its own column"
        if source.setting == "series":
            remedy += t", or name the column of station ids with {cite_flag('station')}"
        raise source.make_error(f"{cause}.", remedy + t".")
    warn(
        source.make_warning(
            f"{cause}, which count as missing.",
            t"If they are local times with daylight saving, give the time zone, as in "
            t"{source.cite_option('timezone=Europe/Berlin')}.",
        )
    )
    return merged


def _reindex_to_time_step(source: Source, values: pd.DataFrame) -> pd.DataFrame:
    """The time step is the most frequent interval."""
    if len(values) < 2:
        raise source.make_error(
            "a series needs at least two times.", "Check that the file is complete."
        )
    times = values.index
    step = pd.Series(times[1:] - times[:-1]).mode()[0]
    if (is_misaligned := (times - times[0]) % step != pd.Timedelta(0)).any():
        raise source.make_error(
            f"its time step is {format_time_step(step)}, but {times[is_misaligned][0]} is not a "
            "whole number of steps from the start.",
            "Resample the series to one time step.",
        )
    max_steps = min(MAX_STEPS, 100 * len(times))
    if (times[-1] - times[0]) / step > max_steps:
        raise source.make_error(
            f"{times[0]} to {times[-1]} is too many steps of {format_time_step(step)}; the limit "
            f"for {len(times):,} rows is {max_steps:,}.",
            "Look for a mistyped year.",
        )
    return values.reindex(pd.date_range(times[0], times[-1], freq=step, name="time"))
