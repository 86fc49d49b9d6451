"""Timestamps in a table: which columns hold them, and in what format."""

import re
from zoneinfo import ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from spate.errors import Warn
from spate.io.tables.numbers import parse_numbers
from spate.settings.source import Source

_COMPACT_PATTERN = r"((?:19|20)\d\d[01]\d[0-3]\d)((?:\d\d){0,3})"
_DATE_PATTERN = rf"\d{{1,4}}[-./ ]\w{{1,9}}[-./ ]\d{{1,4}}|{_COMPACT_PATTERN}$"
_CLOCK_PATTERN = r"\d\d?:\d\d(:\d\d)?( ?[AaPp][Mm])?"
_TIME_HEADER = re.compile(r"(?i)date|time|datum|zeit|fecha|^data$")
_COMPONENT_HEADER = re.compile("(?i)year|month|day|hour|minute")
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_MONTH_NUMBERS = {name: str(number) for number, name in enumerate(_MONTHS, start=1)}
_SERIAL_DATE_RANGE = 10_000, 80_000  # Excel's day numbers for 1927 to 2119


def parse_timestamps(
    source: Source, table: pd.DataFrame, warn: Warn
) -> tuple[pd.Series, list[str]]:
    """Each row's time, or NaT, and the names of the columns that hold times.

    The time is a date column with an optional clock column, or year, month and day columns, or a
    spreadsheet's serial dates. A time with an offset, or with `source.timezone`, becomes UTC.
    """
    sample = table.iloc[:: max(len(table) // 200, 1)]
    dates = [name for name in table if sample[name].str.match(_DATE_PATTERN).mean() > 0.5]
    clocks = [name for name in table if sample[name].str.fullmatch(_CLOCK_PATTERN).mean() > 0.5]
    components = [name for name in table if _COMPONENT_HEADER.fullmatch(name)]
    if dates:
        text = table[dates[0]] + " " + table[clocks[0]] if clocks else table[dates[0]]
        times = _parse_unambiguous_dates(source, text)
    elif {"year", "month", "day"} <= {name.lower() for name in components}:
        times = pd.to_datetime(table[components].apply(parse_numbers), errors="coerce", utc=True)
    elif dates := [name for name in table if _has_serial_dates(sample[name])][:1]:
        times = _parse_serial_dates(table[dates[0]])
        warn(
            source.make_warning(
                f"'{dates[0]}' is read as spreadsheet serial dates, from {times.min():%Y-%m-%d}."
            )
        )
    else:
        raise source.make_error(
            f"it has no column of dates among {', '.join(table.columns[:12])}.",
            "Add one, with a header, in the format 2020-01-31 13:00.",
        )
    times = times.dt.tz_localize(None).dt.round("s")
    if source.timezone:
        times = _convert_to_utc(source, times)
    return times, [*dates, *clocks[:1], *components]


def parse_date_candidates(text: pd.Series, order: str | None = None) -> list[pd.Series]:
    """The interpretations, in UTC, that parse the most dates. Two mean that `order` is ambiguous.

    The text is rewritten as ISO 8601 for pandas to parse. Its own inference is 6 times as slow on
    12-hour clocks, rejects 24:00, reads the year 55 as 2055, and with `format="mixed"` swaps day
    and month row by row.
    """
    text = text.str.upper()
    fields = text.str.extract(r"^(\d{1,4})([-./ ])([A-Z]+|\d\d?)[-./ ](\d{1,4})[ T,]*(.*)$")
    first, separator, second, third, clock = (fields[k].astype(str) for k in range(5))
    named_month = second.str[:3].map(_MONTH_NUMBERS)
    is_year_first, second = first.str.len() == 4, named_month.fillna(second)
    year = np.where(third.str.len() == 2, np.where(third < "50", "20", "19"), "") + third
    hours, clock_remainder = _split_clock(clock)
    compact = text.str.replace(_COMPACT_PATTERN, r"\1T\2", regex=True).str.rstrip("T")
    compact = compact.where(text.str.fullmatch(_COMPACT_PATTERN))

    def parse_dates(day_first: bool) -> pd.Series:
        day, month = (first, second) if day_first else (second, first)
        iso = (year + "-" + month + "-" + day).mask(
            is_year_first, first + "-" + second + "-" + third
        )
        iso = (iso + clock_remainder).fillna(compact)
        return pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True) + hours

    if order:
        return [parse_dates(day_first=order == "dayfirst")]
    if is_year_first.any() or named_month.notna().any() or (separator == ".").any():
        return [parse_dates(day_first=True)]  # no convention combines these with month-first
    candidates = [parse_dates(day_first=True), parse_dates(day_first=False)]
    max_count = max(dates.count() for dates in candidates)
    candidates = [dates for dates in candidates if dates.count() == max_count]
    return candidates[:1] if candidates[0].equals(candidates[-1]) else candidates


def _split_clock(clock: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The hours as durations, which allows 24:00 and PM, and the clock with its hour set to 0."""
    hour = pd.to_numeric(clock.str.extract(r"^(\d\d?):")[0]).fillna(0)
    hour = hour.mask(clock.str.endswith(("AM", "PM")), hour % 12 + 12 * clock.str.endswith("PM"))
    remainder = clock.str.replace(r"^\d\d?:", " 00:", regex=True)
    return pd.to_timedelta(hour, "h"), remainder.str.replace(r" ?([AP]M|UTC)$", "", regex=True)


def _parse_unambiguous_dates(source: Source, text: pd.Series) -> pd.Series:
    times, *alternatives = parse_date_candidates(text, source.dates)
    if alternatives:
        row = (times != alternatives[0]).idxmax()
        raise source.make_error(
            f"dates such as {text[row]} in row {row} could be day-first or month-first.",
            t"Specify the order, as in {source.cite_option('dates=dayfirst')}.",
        )
    return times


def _has_serial_dates(column: pd.Series) -> bool:
    if not _TIME_HEADER.search(column.name):
        return False
    return parse_numbers(column).between(*_SERIAL_DATE_RANGE).mean() > 0.9


def _parse_serial_dates(column: pd.Series) -> pd.Series:
    days = parse_numbers(column)
    days = days.where(days.between(*_SERIAL_DATE_RANGE))
    return pd.to_datetime(days, unit="D", origin="1899-12-30", utc=True).dt.round("min")


def _convert_to_utc(source: Source, times: pd.Series) -> pd.Series:
    """Of a local time that occurs twice, the first is daylight saving time."""
    try:
        local_times = times.dt.tz_localize(
            source.timezone, ambiguous=~times.duplicated(), nonexistent="NaT"
        )
    except ZoneInfoNotFoundError, ValueError:
        raise source.make_error(
            f"'{source.timezone}' is not a known time zone.",
            t"Give an IANA name, as in {source.cite_option('timezone=Europe/Berlin')}.",
        ) from None
    return local_times.dt.tz_convert(None)
