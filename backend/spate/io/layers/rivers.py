"""A river layer, rasterised on the DEM's grid."""

import geopandas as gpd
import numpy as np

from spate.compute import Array
from spate.io.grid import Grid
from spate.io.vectors.rasterization import rasterize_mask, split_lines
from spate.io.vectors.reader import read_vector
from spate.settings.source import Source


def read_rivers(source: Source, grid: Grid) -> tuple[Array, Array, Array]:
    """The mask of river cells, and the cell and the length in metres of each river segment.

    The length of a polygon is half its perimeter, which is one of its two banks.
    """
    shapes = read_vector(source, grid).geometry.dropna().clip(grid.bounds).explode()
    shapes = shapes[shapes.length > 0]
    if shapes.empty:
        raise source.make_error(
            "rivers must be lines or polygons.", "Give a line or polygon layer."
        )
    is_polygon = (shapes.area > 0).to_numpy()
    lines = gpd.GeoSeries(np.where(is_polygon, shapes.boundary, shapes))
    xy, lengths, shape_index = split_lines(lines, grid)
    cells = grid.locate_cells(*xy.T)
    rivers = rasterize_mask(shapes[is_polygon], grid)
    rivers.ravel()[cells[cells >= 0]] = True
    return rivers, cells[cells >= 0], (lengths / (1 + is_polygon[shape_index]))[cells >= 0]
