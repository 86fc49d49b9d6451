"""Tables of reservoirs: storage against outflow, or a volume and a release."""

import re
from pathlib import Path

import pandas as pd

from spate.elements import Reservoir
from spate.io.basin_models.validation import translate_validation_error
from spate.io.tables.numbers import parse_numbers
from spate.io.tables.reader import read_table
from spate.io.tables.writer import write_csv
from spate.settings.source import Source

ACRE_FOOT, CUBIC_FOOT = 43_560 * 0.3048**3, 0.3048**3  # m³
UNNAMED_SITE = ""  # of the one reservoir of a table without a column of sites
# By a pattern in the header, the size of its unit. The first match applies.
_VOLUME_UNITS = {
    r"(1[ ,.]?000|thou\w*)\W?_?ac": 1000 * ACRE_FOOT,
    r"acre|ac\W?_?ft": ACRE_FOOT,
    r"mio|million|[hm]m\^?[3³]|10\^6|1e6": 1e6,
    r"1[ ,.]?000|thou|10\^3|10³|dam\^?[3³]": 1e3,
    r"ft\^?[3³]": CUBIC_FOOT,
    r"m\^?[3³]|^volume$": 1,
}
_FLOW_UNITS = {r"cfs|ft\^?[3³]": CUBIC_FOOT, r"(\b|_)l[/_p]?s\b": 1e-3, "": 1}
_REMEDY = "Give the columns site, volume_m3 and release_m3s, or site, storage_m3 and outflow_m3s."


def read_reservoirs(source: Source) -> dict[str, Reservoir]:
    """By site. A site with one row is a volume and a release; one with several, a table."""
    table = read_table(source)
    values = pd.DataFrame(
        {
            "storage": _read_quantity(source, table, "volume|storage", _VOLUME_UNITS),
            "outflow": _read_quantity(source, table, "release|outflow|discharge", _FLOW_UNITS),
        }
    )
    site_column = _search_columns(table, "^(site|name|id|element|sub-?basin|reservoir)$")
    sites = table[site_column] if site_column else pd.Series(UNNAMED_SITE, table.index)
    return {site: _build_reservoir(source, site, rows) for site, rows in values.groupby(sites)}


def write_storage_table(path: Path, reservoir: Reservoir) -> None:
    """In the units of a metric HEC-HMS model."""
    storage = [volume / 1000 for volume in reservoir.storage]
    write_csv(path, pd.DataFrame({"storage_1000_m3": storage, "outflow_m3s": reservoir.outflow}))


def _search_columns(table: pd.DataFrame, pattern: str) -> str | None:
    return next((name for name in table if re.search(pattern, name.lower())), None)


def _read_quantity(
    source: Source, table: pd.DataFrame, pattern: str, units: dict[str, float]
) -> pd.Series:
    if not (column := _search_columns(table, pattern)):
        raise source.make_error(f"it has no column of {pattern.replace('|', ' or ')}.", _REMEDY)
    unit = next((size for text, size in units.items() if re.search(text, column.lower())), None)
    if unit is None:
        raise source.make_error(
            f"the column '{column}' states no unit.",
            "Name it storage_m3, storage_1000_m3 or storage_acre_ft.",
        )
    values = parse_numbers(table[column]) * unit
    if not (is_valid := values.between(0, 1e15)).all():
        row = is_valid.idxmin()
        raise source.make_error(
            f"'{column}' is '{table[column][row]}' in row {row}.", "Give a number of 0 or more."
        )
    return values


def _build_reservoir(source: Source, site: str, rows: pd.DataFrame) -> Reservoir:
    name = f"{site} reservoir".strip()
    storage, outflow = map(tuple, rows.sort_values("storage").to_numpy().T)
    with translate_validation_error(source, name):
        if len(rows) > 1:
            origin = (0,) if storage[0] and outflow[0] else ()
            return Reservoir(name=name, storage=origin + storage, outflow=origin + outflow)
        if not (storage[0] and outflow[0]):
            raise source.make_error(
                f"the volume or the release of {name} is 0.", "Give positive values."
            )
        return Reservoir.from_volume(name, storage[0], outflow[0])
