"""Curve numbers on the DEM's grid: a constant, a map, or a lookup by land cover and soil group."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.errors import InputWarning, Text, Warn, cite_flag
from spate.io.grid import Grid
from spate.io.layers.factors import read_factors
from spate.io.tables.columns import find_column
from spate.io.tables.numbers import parse_numbers
from spate.io.tables.reader import read_table
from spate.settings.catchments import BasinsSettings
from spate.settings.source import Source

DEFAULT_CURVE_NUMBER = 75
_TABLE_DIRECTORY = Path(__file__).with_name("curve_number_tables")
# The lookup table's column for each soil group. Dual groups, and their HYSOGs codes, are group D.
_SOIL_GROUP_INDEX = {name: index % 4 for index, name in enumerate("ABCD1234")}
_SOIL_GROUP_INDEX |= dict.fromkeys(["A/D", "B/D", "C/D", "11", "12", "13", "14"], 3)


@dataclass(frozen=True)
class CurveNumbers:
    values: Array | float  # NaN where unknown
    source: Source | None = None  # the map or the land cover; None for a constant
    lookup_table: pd.DataFrame | None = None


def read_curve_numbers(settings: BasinsSettings, grid: Grid, warn: Warn) -> CurveNumbers:
    if settings.curve_number_map:
        return _read_curve_number_map(settings.curve_number_map, grid, warn)
    if settings.land_cover:
        return _look_up_curve_numbers(settings.land_cover, settings, grid, warn)
    if settings.curve_number is None:
        warn(
            InputWarning(
                "No curve number or land cover was given, so every sub-basin has "
                f"{DEFAULT_CURVE_NUMBER}.",
                setting="curve_number",
            )
        )
    return CurveNumbers(settings.curve_number or DEFAULT_CURVE_NUMBER)


def _read_curve_number_map(source: Source, grid: Grid, warn: Warn) -> CurveNumbers:
    values = next(read_factors(source, grid, False, warn)).values
    values[values == 0] = np.nan
    minimum, maximum = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if not 0 < minimum <= maximum <= 100:
        raise source.make_error(
            f"its non-zero values range from {minimum:g} to {maximum:g}.",
            "Give a layer of curve numbers from 1 to 100.",
        )
    return CurveNumbers(values, source)


def _look_up_curve_numbers(
    land_cover: Source, settings: BasinsSettings, grid: Grid, warn: Warn
) -> CurveNumbers:
    table_source = settings.curve_number_table or Source(
        _TABLE_DIRECTORY / f"{settings.land_cover_codes}.csv", setting="land_cover_codes"
    )
    table = read_table(table_source)
    soil_columns = [find_column(table_source, table, group) for group in "ABCD"]
    values = table[soil_columns].apply(parse_numbers).to_numpy()
    if not ((values > 0) & (values <= 100)).all():
        raise table_source.make_error(
            "a value in columns A to D is missing or out of range.",
            "Give curve numbers from 1 to 100.",
        )
    codes = table[find_column(table_source, table, "code")]
    rows = _read_class_indices(
        land_cover,
        grid,
        warn,
        {code.upper(): row for row, code in enumerate(codes)},
        f"in {table_source.path.name}",
        t"Give the matching {cite_flag('land_cover_codes')} or {cite_flag('curve_number_table')}.",
    )
    columns: Array | int = _SOIL_GROUP_INDEX[settings.soil_group]
    if settings.soil:
        columns = _read_class_indices(
            settings.soil, grid, warn, _SOIL_GROUP_INDEX, "a soil group", "Use A to D, or 1 to 4."
        )
    padded = np.pad(values, (0, 1), constant_values=np.nan).astype(np.float32)  # index -1 is NaN
    return CurveNumbers(padded[rows, columns], land_cover, table)


def _read_class_indices(
    source: Source,
    grid: Grid,
    warn: Warn,
    index_by_class: dict[str, int],
    requirement: str,
    remedy: Text,
) -> Array:
    """The index of each cell's class; -1 for no data, and for class 0 unless it has an index."""
    layer = next(read_factors(source, grid, True, warn))
    class_names = {code: name.upper() for code, name in (layer.classes or {}).items()}
    index_by_class = {"0": -1} | index_by_class
    if unknown := [name for name in class_names.values() if name not in index_by_class]:
        raise source.make_error(f"the class {', '.join(unknown[:8])} is not {requirement}.", remedy)
    indices = np.array([*(index_by_class[name] for name in class_names.values()), -1], np.int32)
    class_indices = pd.Index(list(class_names), dtype=float).get_indexer(layer.values.ravel())
    return indices[class_indices].reshape(layer.values.shape)
