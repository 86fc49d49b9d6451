"""Zones, and assets as amounts at points."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import shapely
from pyproj import Transformer
from rasterio.windows import Window

from spate.compute import Array, split_tiles
from spate.io.grid import Grid
from spate.io.rasters.alignment import create_transformer, make_overlap_error, resolve_crs
from spate.io.rasters.datasets import is_raster, open_raster, read_band, select_single_band
from spate.io.tables.columns import find_column, get_feature_names
from spate.io.tables.numbers import parse_numbers
from spate.io.vectors.rasterization import split_lines
from spate.io.vectors.reader import read_vector
from spate.settings.source import Source

type Amounts = tuple[Array, Array, Array]  # x, y and the amount; x and y may be NaN
_MAX_SUBDIVISIONS = 16  # along the side of a raster's cell


@dataclass(frozen=True)
class Asset:
    name: str
    unit: str
    amounts: Iterable[Amounts]  # may be an iterator, so iterate only once
    gridded: bool = False


def read_zones(source: Source, grid: Grid) -> gpd.GeoSeries:
    """Polygons indexed by name. Those that share a name are one zone."""
    frame = read_vector(source, grid)
    frame = frame[shapely.area(frame.geometry.to_numpy()) > 0]
    if frame.empty:
        raise source.make_error("zones must be polygons.", "Give a polygon layer.")
    return (
        frame[[frame.geometry.name]]
        .dissolve(get_feature_names(source, frame, "Zone ").to_numpy(), sort=False)
        .geometry
    )


def read_asset(source: Source, grid: Grid) -> Asset:
    """The amount is a raster's value, `source.field`, a line's length, or else 1 per feature."""
    name = source.label
    if is_raster(source):
        with open_raster(source) as dataset:
            band = select_single_band(source, dataset)
            to_grid = create_transformer(source, resolve_crs(source, dataset, grid), grid.crs)
            footprint = shapely.box(*to_grid.transform_bounds(*dataset.bounds))
        if not footprint.intersects(shapely.box(*grid.bounds)):
            raise make_overlap_error(source, grid)
        return Asset(
            name, "sum", _iterate_raster_amounts(source, band, to_grid, grid), gridded=True
        )
    frame = read_vector(source, grid)
    dimensions = shapely.get_dimensions(frame.geometry.to_numpy())
    if dimensions.max() == 1 and not source.field:
        xy, lengths, _ = split_lines(frame.geometry.dropna(), grid)
        return Asset(name, "km", [(xy[:, 0], xy[:, 1], lengths / 1000)])
    amounts = np.ones(len(frame))
    if source.field:
        cells = frame[find_column(source, frame, source.field)]
        values = parse_numbers(cells)
        invalid = cells[values.isna()].dropna().astype(str).str.strip()
        if invalid.str.len().any():
            raise source.make_error(
                f"'{source.field}' holds '{max(invalid, key=len)}', which is not a number.",
                t"Name a numeric column, as in {source.cite_option('field=NAME')}.",
            )
        amounts = values.fillna(0).to_numpy(float)
    points = frame.geometry.representative_point()
    return Asset(
        name, source.field or "count", [(points.x.to_numpy(), points.y.to_numpy(), amounts)]
    )


def _iterate_raster_amounts(
    source: Source, band: int, to_grid: Transformer, grid: Grid
) -> Iterator[Amounts]:
    """Each value is divided equally among subcells of about the DEM's cell size.

    The sum is conserved: the amount outside the grid is yielded with NaN coordinates.
    """
    with open_raster(source) as dataset:
        t = dataset.transform
        west, south, east, north = to_grid.transform_bounds(*grid.bounds, direction="INVERSE")
        ratio = np.sqrt(
            abs(t.determinant) * grid.height * grid.width / ((east - west) * (north - south))
        )
        subdivisions = int(np.clip(np.ceil(ratio - 0.01), 1, _MAX_SUBDIVISIONS))
        row_offsets, column_offsets = (
            np.mgrid[:subdivisions, :subdivisions].reshape(2, 1, -1) + 0.5
        ) / subdivisions
        margin = abs(t.a) + abs(t.e)
        for rows in split_tiles(dataset.height, dataset.width * subdivisions):
            values = read_band(dataset, band, Window.from_slices(rows, (0, dataset.width)))[0]
            row, column = np.nonzero(np.nan_to_num(values))
            amounts = values[row, column].astype(float)
            x, y = t @ (column[:, None] + 0.5, row[:, None] + rows.start + 0.5)
            is_near_grid = (
                (abs(x - x.clip(west, east)) < margin) & (abs(y - y.clip(south, north)) < margin)
            )[:, 0]
            column, row = column[is_near_grid, None], row[is_near_grid, None] + rows.start
            x, y = t @ (column + column_offsets, row + row_offsets)
            x, y = to_grid.transform(x.ravel(), y.ravel())
            subcell_amounts = np.repeat(amounts[is_near_grid] / subdivisions**2, subdivisions**2)
            outside_amount = amounts[~is_near_grid].sum()
            yield np.r_[x, np.nan], np.r_[y, np.nan], np.r_[subcell_amounts, outside_amount]
