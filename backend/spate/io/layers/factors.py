"""The user's factor layers, aligned to the DEM's grid."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from rasterio.features import rasterize

from spate.compute import Array
from spate.errors import Warn
from spate.io.grid import Grid
from spate.io.rasters.alignment import align_raster, make_overlap_error
from spate.io.rasters.datasets import is_raster, open_raster, select_bands, select_single_band
from spate.io.tables.columns import find_column, list_attribute_columns
from spate.io.tables.numbers import parse_numbers
from spate.io.vectors.rasterization import rasterize_mask
from spate.io.vectors.reader import read_vector
from spate.settings.source import Source

MAX_CLASSES, MAX_FACTORS = 250, 200
_METADATA_COLUMN = re.compile(
    r"(?i)(f|o|object|global)?id(_\d)?|shape_+(len\w*|area)|area|perimeter"
)


@dataclass(frozen=True)
class AlignedLayer:
    name: str
    values: Array  # NaN where the layer has no value
    classes: dict[int, str] | None


def read_factors(
    source: Source, grid: Grid, categorical: bool | None, warn: Warn
) -> Iterator[AlignedLayer]:
    """One factor for each band, or one for a polygon layer.

    If `categorical` is None, it is inferred from the values.
    """
    name = source.label
    categorical = {"quantity": False, "classes": True}.get(source.kind or "", categorical)
    if not is_raster(source):
        yield _rasterize_polygons(name, source, grid, categorical)
        return
    with open_raster(source) as dataset:
        bands = select_bands(source, dataset)
        if len(bands) > MAX_FACTORS:
            raise source.make_error(
                f"each of its {len(bands):,} bands would be a factor; the limit is {MAX_FACTORS}.",
                t"Name one, as in {source.cite_option('band=1')}.",
            )
        suffixes = [f"_{dataset.descriptions[band - 1] or band}" for band in bands]
        omit_suffix = dataset.count == 1 or (len(bands) == 1 and source.name)
        categorical_flags = [
            _has_class_codes(dataset, band) if categorical is None else categorical
            for band in bands
        ]
    for band, suffix, classes in zip(bands, suffixes, categorical_flags, strict=True):
        if classes and not categorical:
            warn(
                source.make_warning(
                    "its few integer values look like class codes, so it is used as a categorical "
                    "factor.",
                    t"If it is a quantity, give it as {source.cite_option('kind=quantity')}.",
                )
            )
        values = _align_band(source, band, grid, classes)
        yield AlignedLayer(
            name if omit_suffix else name + suffix,
            values,
            _list_class_codes(source, values) if classes else None,
        )


def read_ndvi(red: Source, nir: Source, grid: Grid) -> AlignedLayer:
    def read_reflectance(source: Source) -> Array:
        with open_raster(source) as dataset:
            band = select_single_band(source, dataset)
        return _align_band(source, band, grid, classes=False)

    red_values, nir_values = read_reflectance(red), read_reflectance(nir)
    total = nir_values + red_values
    total[total == 0] = np.nan
    return AlignedLayer("ndvi", ((nir_values - red_values) / total).clip(-1, 1), None)


def _align_band(source: Source, band: int, grid: Grid, classes: bool) -> Array:
    values = align_raster(source, band, grid, classes=classes)
    if np.isnan(values).all():
        raise make_overlap_error(source, grid)
    return values


def _has_class_codes(dataset: Any, band: int) -> bool:
    """Whether the band has a few integer values whose order is unrelated to adjacency."""
    shape = min(dataset.height, 1000), min(dataset.width, 1000)
    sample = dataset.read(band, out_shape=shape, masked=True).astype(float).filled(np.nan)
    sample[np.abs(sample) >= 9999] = np.nan
    levels = np.unique(sample[~np.isnan(sample)])
    is_integer = (levels >= 0).all() and (levels % 1 == 0).all() and dataset.scales[band - 1] == 1
    if not (is_integer and 2 < levels.size <= min(64, sample.size / 20)):
        return False
    if dataset.colorinterp[band - 1].name == "palette":
        return True
    rank = np.where(np.isnan(sample), np.nan, np.searchsorted(levels, sample))
    shuffled = np.random.default_rng(0).permutation(rank.ravel())
    adjacent_steps, random_steps = np.abs(np.diff(rank)), np.abs(np.diff(shuffled))
    if not (adjacent_steps > 0).any():
        adjacent_steps = np.abs(np.diff(rank, axis=0))
    # A smooth quantity changes by one level between adjacent cells; a class borders any other.
    jump_fraction = (adjacent_steps > 1).sum() / max(int((adjacent_steps > 0).sum()), 1)
    return bool(jump_fraction > 0.4 * (random_steps > 1).sum() / (random_steps > 0).sum())


def _list_class_codes(source: Source, values: Array) -> dict[int, str]:
    codes = np.sort(pd.unique(values.ravel()))
    codes = codes[~np.isnan(codes)]
    if codes.size > MAX_CLASSES or (codes % 1).any():
        raise source.make_error(
            f"a categorical factor needs integer codes, at most {MAX_CLASSES}; "
            f"this has {codes.size:,} distinct values.",
            t"If it is a quantity, give it as {source.cite_option('kind=quantity')}.",
        )
    return {int(code): str(int(code)) for code in codes}


def _rasterize_polygons(
    name: str, source: Source, grid: Grid, categorical: bool | None
) -> AlignedLayer:
    frame = read_vector(source, grid)
    frame = frame[frame.intersects(shapely.box(*grid.bounds)) & (shapely.area(frame.geometry) > 0)]
    if frame.empty:
        raise source.make_error(
            "a factor must be a raster or polygons.", "Give a raster or a polygon layer."
        )
    field = _select_field(source, frame)
    if field is None:
        inside = rasterize_mask(frame.geometry, grid).astype(np.float32)
        return AlignedLayer(name, inside, {0: "outside", 1: "inside"} if categorical else None)
    frame = frame[frame[field].notna() & (frame[field].astype(str).str.strip() != "")]
    values, classes = parse_numbers(frame[field]), None
    if categorical or values.isna().any():
        is_integer = (values % 1 == 0).all()
        labels = values.astype(int) if is_integer else frame[field].astype(str).str.strip()
        codes, names = pd.factorize(labels, sort=True)
        if categorical is False or len(names) > MAX_CLASSES:
            raise source.make_error(
                f"'{field}' is neither a quantity nor at most {MAX_CLASSES} classes.",
                t"Name another column, as in {source.cite_option('field=NAME')}.",
            )
        values, classes = pd.Series(codes + 1), dict(enumerate(map(str, names), start=1))
    largest_first = np.argsort(-shapely.area(frame.geometry.to_numpy()), kind="stable")
    shapes = zip(frame.geometry.iloc[largest_first], values.iloc[largest_first], strict=True)
    raster = np.full(grid.shape, np.nan, np.float32)
    return AlignedLayer(name, rasterize(shapes, out=raster, transform=grid.transform), classes)


def _select_field(source: Source, frame: gpd.GeoDataFrame) -> str | None:
    """The column of values; None for a presence-only layer."""
    if source.field:
        return find_column(source, frame, source.field)
    columns = [
        column
        for column in list_attribute_columns(frame)
        if not _METADATA_COLUMN.fullmatch(column) and frame[column].astype(str).nunique() > 1
    ]
    if len(columns) > 1:
        raise source.make_error(
            f"several columns could hold the factor: {', '.join(columns)}.",
            t"Name one, as in {source.cite_option(f'field={columns[0]}')}.",
        )
    return columns[0] if columns else None
