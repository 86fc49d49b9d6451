"""Reading delimited text and workbooks, with inference of the delimiter and the header row."""

import csv
import io
import logging
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path

import pandas as pd
import psutil
from bs4 import UnicodeDammit

from spate.errors import InputError
from spate.io.tables.numbers import strip_thousands_separators
from spate.settings.source import Source

_WORKBOOK_SUFFIXES, _UNSUPPORTED_SUFFIXES = {".xlsx", ".xlsm"}, {".xls", ".xlsb", ".ods"}
SUFFIXES = {".csv", ".tsv", ".txt", ".dat", *_WORKBOOK_SUFFIXES, *_UNSUPPORTED_SUFFIXES}
MAX_BYTES, MAX_COLUMNS = 1_000_000_000, 5_000
_MEMORY_PER_BYTE = 30
_UNIT_PATTERN = r"|-|[\[(].*[\])]|.{0,4}[/°%].{0,4}|mm|cms|cfs|deg\w*"
_NUMBER_PATTERN = r"[-+]?\d"
_PARSER_ERRORS = (
    OSError,
    ValueError,
    LookupError,
    SyntaxError,
    csv.Error,
    zipfile.BadZipFile,
    zlib.error,
)
logging.getLogger("bs4").addHandler(logging.NullHandler())  # it logs a warning for binary files


def read_text(path: Path) -> str:
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def read_table(source: Source) -> pd.DataFrame:
    """Cells as stripped text under their header, indexed by row number in the file."""
    rows, delimiter = _read_rows(source)
    cells = rows.fillna("").astype(str).apply(lambda column: column.str.strip())
    cells.index += 1
    cells = cells[(cells != "").any(axis=1)]
    if len(cells) < 2:
        raise _make_empty_error(source)
    header_row = _find_header_row(cells.head(500))
    names = cells.loc[header_row].str.replace(r"^'(?=[=+@-])", "", regex=True)  # see `write_csv`
    body = cells.loc[header_row + 1 :, names != ""]
    body = body[(body != names[names != ""]).any(axis=1)]  # a header may repeat on each page
    if not body.empty and _detect_unit_rows(body.head(1)).any():
        body = body.iloc[1:]
    if body.empty:
        raise _make_empty_error(source)
    return strip_thousands_separators(
        body.set_axis(_deduplicate_names(names[names != ""]), axis=1), delimiter == ","
    )


def _read_rows(source: Source) -> tuple[pd.DataFrame, str]:
    """Every row of the file, and the delimiter, which is empty for a workbook."""
    suffix = source.path.suffix.lower()
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise source.make_error(f"Spate does not read {suffix} files.", "Save it as CSV or xlsx.")
    try:
        _require_size_within_limit(source)
        return (_read_sheet(source), "") if suffix in _WORKBOOK_SUFFIXES else _read_csv(source)
    except InputError:
        raise
    except _PARSER_ERRORS as error:
        raise source.make_error(
            f"it cannot be read as a table ({error}).", "Save it as CSV or xlsx."
        ) from None


def _require_size_within_limit(source: Source) -> None:
    max_bytes = min(MAX_BYTES, psutil.virtual_memory().total // _MEMORY_PER_BYTE)
    if (size := source.path.stat().st_size) > max_bytes:
        raise source.make_error(
            f"it has {size / 1e6:,.0f} MB; the limit on this machine is {max_bytes / 1e6:,.0f} MB.",
            "Remove the rows and columns that the study does not need.",
        )


def _read_sheet(source: Source) -> pd.DataFrame:
    sheets = pd.read_excel(
        source.path, sheet_name=None, engine="openpyxl", header=None, dtype=str, na_filter=False
    )
    names = [name for name, sheet in sheets.items() if not sheet.empty]
    if not names:
        raise _make_empty_error(source)
    if source.layername in names or (len(names) == 1 and not source.layername):
        return sheets[source.layername or names[0]]
    raise source.make_error(
        f"its sheets with data are {names}.",
        t"Name one, as in {source.cite_option('layername=NAME')}.",
    )


def _read_csv(source: Source) -> tuple[pd.DataFrame, str]:
    text = read_text(source.path).replace("\0", "")  # fixed-width exports pad with NUL

    def split_rows(delimiter: str) -> Iterator[list[str]]:
        return csv.reader(
            io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True
        )

    def score_delimiter(delimiter: str) -> float:
        """The number of rows that have the most frequent width."""
        widths = Counter(len(row) for row in islice(split_rows(delimiter), 200) if len(row) > 1)
        return max(widths.values(), default=0) / (2 if delimiter == " " else 1)

    delimiter = max("\t;,| ", key=score_delimiter)
    rows = list(split_rows(delimiter))
    if (width := max(map(len, rows), default=0)) > MAX_COLUMNS:
        raise source.make_error(
            f"a row has {width:,} cells; the limit is {MAX_COLUMNS:,}.",
            "Remove the columns that the study does not need.",
        )
    return pd.DataFrame(dict(enumerate(zip_longest(*rows, fillvalue="")))), delimiter


def _find_header_row(cells: pd.DataFrame) -> int:
    """The last full row of text above the numbers, or else the first full row."""
    width = (cells.iloc[:, 1:] != "").sum(axis=1)  # R and pandas leave a header's first cell empty
    full_rows = cells[width >= width.median()]
    is_numeric = full_rows.apply(lambda column: column.str.match(_NUMBER_PATTERN))
    numeric_column = is_numeric[len(is_numeric) // 2 :].sum().idxmax()
    preamble = is_numeric[~is_numeric[numeric_column].cummax()]
    text_rows = preamble.index[
        ~preamble.any(axis=1) & ~_detect_unit_rows(full_rows)[preamble.index]
    ]
    return text_rows[-1] if text_rows.size else full_rows.index[0]


def _detect_unit_rows(rows: pd.DataFrame) -> pd.Series:
    has_units = rows.apply(lambda column: column.str.fullmatch(_UNIT_PATTERN)).mean(axis=1) > 0.5
    return has_units & ~rows.apply(lambda column: column.str.match(_NUMBER_PATTERN)).any(axis=1)


def _deduplicate_names(names: pd.Series) -> list[str]:
    occurrence = names.groupby(names).cumcount()
    numbered = names.mask(occurrence > 0, names + " (" + (occurrence + 1).astype(str) + ")")
    return list(numbered) if numbered.is_unique else _deduplicate_names(numbered)


def _make_empty_error(source: Source) -> InputError:
    return source.make_error("the table has no rows of data.", "Check that the file is complete.")
