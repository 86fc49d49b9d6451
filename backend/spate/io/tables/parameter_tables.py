"""Tables of parameter ranges, and of the runs of an external model."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from spate.errors import InputError, Warn, cite_flag
from spate.io.tables.columns import find_column
from spate.io.tables.numbers import parse_numbers
from spate.io.tables.reader import read_table
from spate.io.tables.series import parse_numeric_columns
from spate.io.tables.writer import write_csv
from spate.settings.source import Source

type Ranges = dict[str, tuple[float, float]]
type ErrorFactory = Callable[[str, str], InputError]  # from a cause and a remedy

MAX_PARAMETER_COUNT = 200
_FAILURE_CODES = (-999, -9999)
_RUN_NUMBER_HEADER = re.compile(r"(?i)(run|sim|simulation|sample|index|id)([ _]?(id|no|number))?")
_RANGE_HEADERS = (  # the synonyms of each column
    ("parameter", "name"),
    ("min", "minimum", "low", "lower"),
    ("max", "maximum", "high", "upper"),
)


def read_ranges(source: Source, model: str | None = None) -> Ranges:
    """If the table has a column `model`, only the rows of that model are read."""
    table = read_table(source).rename(columns=str.lower)
    table = table.loc[:, ~table.columns.duplicated()]
    if model and "model" in table:
        table = table[table["model"].str.lower() == model]
    name_column, min_column, max_column = (
        find_column(source, table, next((name for name in synonyms if name in table), synonyms[0]))
        for synonyms in _RANGE_HEADERS
    )
    table = table[~table[name_column].str.fullmatch("(?i)total|sum")]
    names = table[name_column]
    if names.duplicated().any() or (names == "").any():
        raise source.make_error(
            "a parameter is listed twice, or has no name.", "Give each parameter one named row."
        )
    bounds = zip(parse_numbers(table[min_column]), parse_numbers(table[max_column]), strict=True)
    ranges = dict(zip(names, bounds, strict=True))
    validate_ranges(ranges, source.make_error)
    return ranges


def validate_ranges(ranges: Ranges, make_error: ErrorFactory) -> None:
    if not 0 < len(ranges) <= MAX_PARAMETER_COUNT:
        raise make_error(
            f"there are {len(ranges)} parameters.", f"Give 1 to {MAX_PARAMETER_COUNT}."
        )
    for name, (low, high) in ranges.items():
        if not (np.isfinite([low, high]).all() and low < high):
            raise make_error(
                f"the range of {name} is {low:g} to {high:g}.",
                "Give a finite min that is less than a finite max.",
            )


def write_ranges(path: Path, ranges: Ranges) -> None:
    write_csv(path, pd.DataFrame(ranges, ["min", "max"]).T.reset_index(names="parameter"))


def read_runs(
    source: Source, target: str, exclude: Sequence[str], warn: Warn
) -> tuple[pd.DataFrame, pd.Series]:
    """The parameters and the results, indexed by run number. A failed run has a result of NaN."""
    table = read_table(source)
    target = find_column(source, table, target, setting="target")
    excluded = [find_column(source, table, name, setting="exclude") for name in exclude]
    y = parse_numbers(table[target])
    y = y.where(np.isfinite(y) & ~y.isin(_FAILURE_CODES))
    x = parse_numeric_columns(source, table.drop(columns=[target, *excluded]), warn)
    x, y = _index_by_run_number(x, y)
    if constant_columns := list(x.columns[x.nunique() < 2]):
        warn(source.make_warning(f"constant columns are excluded: {', '.join(constant_columns)}."))
    x = x.drop(columns=constant_columns)
    if not 0 < x.shape[1] <= MAX_PARAMETER_COUNT:
        raise source.make_error(
            f"it has {x.shape[1]} parameters that vary.",
            t"Give 1 to {MAX_PARAMETER_COUNT}; {cite_flag('exclude')} omits a column.",
        )
    return x, y.where(x.notna().all(axis=1))


def _index_by_run_number(x: pd.DataFrame, y: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """From a column of run numbers, which is removed from `x`, or else from the row order."""
    column = next(filter(_RUN_NUMBER_HEADER.fullmatch, x), None)
    if column is None:
        return x.reset_index(drop=True), y.reset_index(drop=True)
    run_mask = x[column].notna()  # excludes a row of totals or a footnote
    x, y = x[run_mask], y[run_mask]
    numbers = x.pop(column)
    if numbers.is_unique and (numbers % 1 == 0).all():
        index = numbers.astype(int)
        return x.set_axis(index).sort_index(), y.set_axis(index).sort_index()
    return x, y
