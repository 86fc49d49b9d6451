"""Reading vector layers and tables of coordinates."""

import re
import warnings
from collections.abc import Collection

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS
from pyproj.exceptions import ProjError

from spate.errors import InputError
from spate.io.grid import Grid, format_bounds, make_crs_remedy, make_extent_error, parse_crs
from spate.io.tables import reader as tables
from spate.io.tables.columns import select_named_rows
from spate.io.tables.numbers import parse_numbers
from spate.settings.source import Source

MAX_RECORDS = 20_000_000
_AXIS_NAMES = (
    ({"longitude", "long", "lon", "lng"}, {"latitude", "lat"}),
    ({"x", "easting", "east", "xcoord"}, {"y", "northing", "north", "ycoord"}),
)


def read_layer(source: Source) -> gpd.GeoDataFrame:
    """A layer, or a table of coordinates, in its own CRS."""
    is_table = source.path.suffix.lower() in tables.SUFFIXES
    frame = _read_coordinate_table(source) if is_table else _read_ogr_layer(source)
    if frame.empty:
        raise source.make_error("it has no records.", "Check the layer and any filter.")
    return frame.set_crs(_resolve_crs(source, frame, is_table), allow_override=True)


def read_named_features(source: Source, names: Collection[str]) -> gpd.GeoDataFrame:
    """The features that have these names and a position."""
    frame = select_named_rows(source, read_layer(source), names)
    frame = frame[np.isfinite(frame.bounds).all(axis=1)]
    return frame.set_geometry(frame.geometry.force_2d().make_valid(method="structure"))


def read_vector(source: Source, grid: Grid) -> gpd.GeoDataFrame:
    """Valid 2D geometries in the grid's CRS; a record with no usable position has None."""
    frame = read_layer(source)
    shapes = _reproject_shapes(source, frame.geometry.force_2d(), grid)
    if not shapes.intersects(shapely.box(*grid.bounds)).any():
        raise _make_overlap_error(source, frame, grid)
    return frame.set_geometry(shapes)


def _read_ogr_layer(source: Source) -> gpd.GeoDataFrame:
    try:
        with warnings.catch_warnings(action="ignore"):  # about dropped M values and the like
            layers = [
                name for name, geometry_type in pyogrio.list_layers(source.path) if geometry_type
            ]
            if source.layername not in layers and (source.layername or len(layers) != 1):
                raise source.make_error(
                    f"its layers with geometry are {layers}.",
                    t"Name one, as in {source.cite_option('layername=NAME')}.",
                )
            layer = source.layername or layers[0]
            if (count := pyogrio.read_info(source.path, layer)["features"]) > MAX_RECORDS:
                raise source.make_error(
                    f"it has {count:,} records; the limit is {MAX_RECORDS:,}.",
                    "Clip it to the study area.",
                )
            return gpd.read_file(source.path, layer=layer, on_invalid="fix")
    except (DataSourceError, DataLayerError, UnicodeError) as error:
        raise source.make_error(
            f"it cannot be read as a layer ({str(error).split(';')[0]}).",
            "Export it again, as a GeoPackage or a GeoTIFF.",
        ) from None


def find_coordinate_columns(source: Source, table: pd.DataFrame) -> list[str] | None:
    words = {name: set(re.findall("[a-z]+", name.lower())) for name in table.columns}
    is_projected = source.crs and parse_crs(source.crs, source).is_projected
    for axes in _AXIS_NAMES[::-1] if is_projected else _AXIS_NAMES:
        matches = [[name for name in words if words[name] & axis] for axis in axes]
        if all(matches):
            return [min(names, key=lambda name: "end" in words[name]) for names in matches]
    return None


def _read_coordinate_table(source: Source) -> gpd.GeoDataFrame:
    table = tables.read_table(source)
    if not (names := find_coordinate_columns(source, table)):
        raise source.make_error(
            f"it has no coordinate columns among {', '.join(table.columns)}.",
            "Name them x and y, or longitude and latitude.",
        )
    x, y = (parse_numbers(table[name]) for name in names)
    attributes = table.drop(columns=[*names, "geometry"], errors="ignore")
    return gpd.GeoDataFrame(attributes, geometry=gpd.points_from_xy(x, y))


def _resolve_crs(source: Source, frame: gpd.GeoDataFrame, is_table: bool) -> CRS:
    if source.crs or frame.crs:
        return parse_crs(source.crs or frame.crs, source)
    coordinates = pd.DataFrame(np.abs(shapely.get_coordinates(frame.geometry))).dropna()
    if is_table and not (coordinates.median() > 180).any():
        return CRS.from_epsg(4326)
    raise source.make_error(
        f"it has no CRS ({format_bounds(tuple(frame.total_bounds))}).", make_crs_remedy(source)
    )


def _reproject_shapes(source: Source, shapes: gpd.GeoSeries, grid: Grid) -> gpd.GeoSeries:
    try:
        shapes = shapes if shapes.crs.equals(grid.crs) else shapes.to_crs(grid.crs)
    except ProjError:
        raise source.make_error(
            f"its CRS, {shapes.crs.name}, cannot be converted to the DEM's.",
            make_crs_remedy(source),
        ) from None
    shapes = shapes.where(np.isfinite(shapes.bounds).all(axis=1), None)
    return shapes.make_valid(method="structure")


def _make_overlap_error(source: Source, frame: gpd.GeoDataFrame, grid: Grid) -> InputError:
    shapes = frame.geometry.force_2d()
    swapped = _reproject_shapes(source, shapes.transform(lambda xy: xy[:, ::-1]), grid)
    overlaps = swapped.intersects(shapely.box(*grid.bounds)).any()
    remedy = (
        "Exchange its x and y (longitude and latitude), which appear swapped." if overlaps else ""
    )
    return make_extent_error(
        source, tuple(_reproject_shapes(source, shapes, grid).total_bounds), grid, remedy
    )
