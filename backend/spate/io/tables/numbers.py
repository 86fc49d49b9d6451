"""Parsing numbers of an unknown locale.

pandas converts the text, but must be told the decimal mark and the thousands separator. This module
infers them for each column.
"""

import contextlib

import pandas as pd

_SAMPLE_ROWS = 2_000


def parse_numbers(column: pd.Series) -> pd.Series:
    """NaN where a cell is not a number. A comma is a decimal mark, unless it groups thousands."""
    with contextlib.suppress(ValueError):
        return column.replace("", "nan").astype(float)
    text = column.astype(str).str.normalize("NFKC").str.replace(r"[\s'’°]", "", regex=True)
    text = text.str.replace("[−–]", "-", regex=True)
    text = text.str.replace(r"^\(([\d.,]+)\)$", r"-\1", regex=True)
    text = text.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    with_commas = text[text.str.fullmatch(r"[-+\d.]*,[\d.,]*([eE][-+]?\d+)?")]
    commas_group_thousands = with_commas.str.fullmatch(
        rf"{_make_grouping_pattern(',')}(\.\d*)?"
    ).all()
    if commas_group_thousands and text.str.contains(r"\.|,.*,").any():
        return pd.to_numeric(text.str.replace(",", ""), errors="coerce")
    if with_commas.size:
        text = text.mask(
            text.str.fullmatch(rf"{_make_grouping_pattern('.')}(,\d*)?"), text.str.replace(".", "")
        )
    return pd.to_numeric(text.str.replace(",", "."), errors="coerce")


def strip_thousands_separators(table: pd.DataFrame, comma_delimited: bool) -> pd.DataFrame:
    """In a column such as 950 and 1,234, the other columns determine the decimal mark."""
    sample = table.iloc[:: len(table) // _SAMPLE_ROWS + 1]
    cells = pd.Series(sample.to_numpy().ravel(), dtype=str)
    decimal_marks = [
        mark
        for mark in ".,"
        if (
            cells.str.fullmatch(rf"[-+]?\d+[{mark}]\d+")
            & ~cells.str.fullmatch(_make_grouping_pattern(mark))
        ).any()
    ] or (["."] if comma_delimited else [])
    if len(decimal_marks) != 1:
        return table
    separator = "," if decimal_marks == ["."] else "."
    integer_pattern = rf"|[-+]?\d{{1,3}}|{_make_grouping_pattern(separator)}"
    ambiguous_columns = [
        name
        for name in table
        if all(rows[name].str.fullmatch(integer_pattern).all() for rows in (sample, table))
    ]
    return table.assign(
        **{name: table[name].str.replace(separator, "") for name in ambiguous_columns}
    )


def _make_grouping_pattern(separator: str) -> str:
    return rf"[-+]?[1-9]\d{{0,2}}(?:[{separator}]\d{{3}})+"
