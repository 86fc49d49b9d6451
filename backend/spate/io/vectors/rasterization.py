"""Conversion of geometries to cells of the DEM's grid."""

import geopandas as gpd
import numpy as np
import shapely
from rasterio.features import rasterize

from spate.compute import Array
from spate.io.grid import Grid


def rasterize_mask(shapes: gpd.GeoSeries, grid: Grid) -> Array:
    """The cells whose centre a polygon covers, and those of lines, points and tiny polygons."""
    return rasterize_values(
        shapes, np.ones(len(shapes)), grid, np.zeros(grid.shape, np.uint8)
    ).view(bool)


def rasterize_values(shapes: gpd.GeoSeries, values: Array, grid: Grid, out: Array) -> Array:
    """Write each shape's value to `out`. A later shape overwrites an earlier one."""
    is_nonempty = shapely.get_num_coordinates(shapes.to_numpy()) > 0
    shapes, values = shapes[is_nonempty], values[is_nonempty]
    is_tiny = shapely.area(shapes.to_numpy()) < 4 * abs(grid.transform.determinant)
    pairs = [
        *zip(shapes[is_tiny].representative_point(), values[is_tiny], strict=True),
        *zip(shapes, values, strict=True),
    ]
    return rasterize(pairs, out=out, transform=grid.transform) if pairs else out


def split_lines(lines: gpd.GeoSeries, grid: Grid) -> tuple[Array, Array, Array]:
    """Segments of at most half a cell: each one's midpoint, length in metres, and line index."""
    t = grid.transform
    parts, line_index = shapely.get_parts(lines.to_numpy(), return_index=True)
    overlaps = shapely.intersects(parts, shapely.box(*grid.bounds))
    parts[overlaps] = shapely.segmentize(parts[overlaps], min(t.a, -t.e) / 2)
    xy, part_index = shapely.get_coordinates(parts, return_index=True)
    is_segment = part_index[1:] == part_index[:-1]
    midpoints = ((xy[1:] + xy[:-1]) / 2)[is_segment]
    east, north = np.diff(xy, axis=0)[is_segment].T
    rows = ((midpoints[:, 1] - t.f) / t.e).clip(0, grid.height - 1).astype(int)
    dx, dy = (metres[rows] for metres in grid.cell_spacing)
    lengths = np.hypot(east / t.a * dx, north / t.e * dy)
    return midpoints, lengths, line_index[part_index[1:][is_segment]]
