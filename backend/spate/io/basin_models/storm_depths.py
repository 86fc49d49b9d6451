"""Tables of design rain: depths by duration and return period."""

import re

import numpy as np
import pandas as pd

from spate.io.tables.numbers import parse_numbers
from spate.io.tables.reader import read_table
from spate.settings.source import Source

MAX_STORMS = 1000
_HOURS_BY_UNIT = {
    r"min(ute)?s?|minuten": 1 / 60,
    r"h|hrs?|hours?|std|stunden": 1,
    r"d|days?|tage": 24,
}
_ONE_NUMBER = r"^[^\d#]*(\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)\D*$"
_REMEDY = (
    "Give a column duration_hours, and a column of depths in mm for each return period, named "
    "for its years."
)


def read_storm_depths(source: Source) -> pd.DataFrame:
    """Depths in mm, by duration in hours (rows) and return period in years (columns).

    The file has a column for each return period, or a column of return periods. A single column
    of depths whose return period is not stated is labelled 0.
    """
    table = read_table(source)
    duration_column = _search_columns(table, "dur|dauer") or table.columns[0]
    hours = _parse_durations(source, table.pop(duration_column))
    period_column = _search_columns(table, r"^\D*(return|period|year|^t$|^ari$)\D*$")
    periods = table.pop(period_column) if period_column and table.shape[1] > 1 else None
    if table.columns.empty or (periods is not None and table.shape[1] > 1):
        raise source.make_error("its column of depths cannot be identified.", _REMEDY)
    frames = [
        pd.DataFrame(
            {
                "hours": hours,
                "years": _parse_return_periods(
                    pd.Series(name, text.index) if periods is None else periods
                ),
                "depth": _parse_depths(source, text, hours),
            }
        )
        for name, text in table.items()
    ]
    rows = pd.concat(frames)
    if len(frames) == 1 and periods is None:
        rows["years"] = rows["years"].fillna(0)
    rows = rows.dropna(subset="depth")
    if rows["years"].hasnans or rows.duplicated(["hours", "years"]).any():
        raise source.make_error("its return periods are missing or repeated.", _REMEDY)
    if not 0 < len(rows) <= MAX_STORMS:
        raise source.make_error(f"it has {len(rows):,} depths.", f"Give 1 to {MAX_STORMS:,}.")
    depths = rows.pivot(index="hours", columns="years", values="depth")
    if (depths.ffill().diff() < 0).any(axis=None):
        raise source.make_error(
            "its values fall as the duration grows, as intensities do.",
            "Give depths in mm, or put mm/h in the columns' names.",
        )
    return depths


def _search_columns(table: pd.DataFrame, pattern: str) -> str | None:
    return next((name for name in table if re.search(pattern, name.lower())), None)


def _extract_numbers(text: pd.Series) -> pd.Series:
    return text.str.extract(_ONE_NUMBER)[0].str.replace(",", ".").astype(float)


def _parse_return_periods(text: pd.Series) -> pd.Series:
    """A percentage is an annual exceedance probability."""
    numbers = _extract_numbers(text.str.replace(r"(?<=\d)[, ](?=000)", "", regex=True))
    return numbers.mask(text.str.contains("%"), 100 / numbers)


def _parse_durations(source: Source, text: pd.Series) -> pd.Series:
    """The unit is in each cell, as in `30 min`, or in the header."""

    def find_unit(label: str) -> float:
        words = re.findall(r"[^\W\d_]+", label.lower())
        matches = (
            hours
            for pattern, hours in _HOURS_BY_UNIT.items()
            if any(re.fullmatch(pattern, word) for word in words)
        )
        return next(matches, np.nan)

    hours = _extract_numbers(text) * text.map(find_unit).fillna(find_unit(str(text.name)))
    if not (is_valid := (hours > 0) & ~text.str.startswith("-")).all():
        raise source.make_error(
            f"'{text[is_valid.idxmin()]}' in '{text.name}' is not a duration with a unit.",
            "Name the column duration_hours or duration_minutes, and give positive numbers.",
        )
    return hours


def _parse_depths(source: Source, text: pd.Series, hours: pd.Series) -> pd.Series:
    depths, header = parse_numbers(text), str(text.name).lower()
    if not (is_valid := (depths > 0) | text.isin(["", "-"])).all():
        row = is_valid.idxmin()
        raise source.make_error(
            f"'{text.name}' is '{text[row]}' in row {row}.", "Give a positive depth, or a blank."
        )
    if re.search(r"inch|[(\[_]in\b", header):
        depths *= 25.4
    return depths * hours if re.search(r"(mm|in|inch(es)?)[/_]h", header) else depths
