"""The DEM's grid, to which every input is aligned."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from affine import Affine
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from spate.compute import Array
from spate.errors import InputError, Text, cite_flag
from spate.settings.source import Source

type Bounds = tuple[float, float, float, float]  # west, south, east, north


@dataclass(frozen=True)
class Grid:
    """Always north-up. A south-up file is flipped on reading, and flipped back on writing."""

    height: int
    width: int
    transform: Affine
    crs: CRS
    south_up: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def bounds(self) -> Bounds:
        t = self.transform
        return t.c, t.f + t.e * self.height, t.c + t.a * self.width, t.f

    @property
    def file_transform(self) -> Affine:
        return flip_transform(self.transform, self.height) if self.south_up else self.transform

    def locate_cells(self, x: Array, y: Array) -> Array:
        """The flat index of the cell that contains each point, or -1 outside the grid."""
        t = self.transform
        columns, rows = np.floor((x - t.c) / t.a), np.floor((y - t.f) / t.e)
        inside = (columns >= 0) & (columns < self.width) & (rows >= 0) & (rows < self.height)
        index = np.full(inside.shape, -1)
        index[inside] = rows[inside] * self.width + columns[inside]
        return index

    def compute_centres(self, index: Array) -> tuple[Array, Array]:
        rows, columns = np.divmod(index, self.width)
        t = self.transform
        return t.c + t.a * (columns + 0.5), t.f + t.e * (rows + 0.5)

    @cached_property
    def cell_spacing(self) -> tuple[Array, Array]:
        """The width and height in metres of the cells of each row.

        A projection with a scale error under 1% keeps its nominal distances, as in any GIS. For
        others, such as degrees and Web Mercator, they are geodesic, along the central column.
        """
        t, geod = self.transform, self.crs.get_geod()
        unit = self.crs.axis_info[0].unit_conversion_factor
        nominal = np.full((2, self.height), [[t.a * unit], [-t.e * unit]])
        if geod is None:
            return nominal[0], nominal[1]
        to_degrees = Transformer.from_crs(self.crs, self.crs.geodetic_crs, always_xy=True).transform
        x, y = self.compute_centres(np.arange(self.height) * self.width + self.width // 2)
        geodesic = np.array(
            [
                geod.inv(*to_degrees(x - east, y - north), *to_degrees(x + east, y + north))[2]
                for east, north in ((t.a / 2, 0), (0, t.e / 4))
            ]
        ) * [[1], [2]]
        dx, dy = nominal if np.allclose(geodesic, nominal, rtol=0.01, atol=0) else geodesic
        return dx, dy


def flip_transform(transform: Affine, height: int) -> Affine:
    t = transform
    return Affine(t.a, t.b, t.c, t.d, -t.e, t.f + t.e * height)


def parse_crs(definition: Any, source: Source) -> CRS:
    try:
        return CRS.from_user_input(definition)
    except CRSError:
        raise source.make_error(
            f"'{definition}' is not a known CRS.", "Give a code such as EPSG:32633."
        ) from None


def make_crs_remedy(source: Source) -> Text:
    """How to state the CRS of `source`."""
    option = source.cite_option("crs=EPSG:32633")
    if source.setting in {"dem", "inventory"}:
        return t"Give its CRS with {cite_flag(f'{source.setting}_crs')}, or as in {option}."
    return t"Give its CRS, as in {option}."


def format_bounds(bounds: Bounds) -> str:
    west, south, east, north = bounds
    return f"x {west:.7g} to {east:.7g}, y {south:.7g} to {north:.7g}"


def make_extent_error(source: Source, bounds: Bounds, grid: Grid, remedy: str = "") -> InputError:
    """`bounds` are those of `source`, in the CRS of `grid`."""
    return source.make_error(
        "nothing in it falls on the DEM's valid cells. In the DEM's CRS it spans "
        f"{format_bounds(bounds)}; the DEM spans {format_bounds(grid.bounds)}.",
        remedy or "Check that both cover the same area and have the right CRS.",
    )
