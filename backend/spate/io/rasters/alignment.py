"""Reprojecting and resampling a raster to the DEM's grid."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError
from rasterio import windows
from rasterio.enums import Resampling
from rasterio.warp import reproject
from rasterio.windows import Window

from spate import compute
from spate.compute import Array
from spate.errors import InputError
from spate.io.grid import Bounds, Grid, make_crs_remedy, make_extent_error, parse_crs
from spate.io.rasters.datasets import open_raster, read_band
from spate.settings.source import Source

_CHUNK_SIDE = 3000  # source cells along the side of a chunk that is warped at once


def align_raster(
    source: Source,
    band: int,
    grid: Grid,
    *,
    classes: bool,
    recode: Callable[[Array], Array] | None = None,
) -> Array:
    """A finer raster is resampled by mode or average; any other by nearest or bilinear.

    `recode` converts the source's values first. A finer raster then gives its maximum in each cell.
    """
    aligned = np.full(grid.shape, np.nan, np.float32)
    with open_raster(source) as dataset:
        crs = resolve_crs(source, dataset, grid)
        to_source = create_transformer(source, grid.crs, crs)
        grid_corners = _compute_pixel_corners(dataset, to_source.transform_bounds(*grid.bounds))
        resolution_ratio = float(np.sqrt(np.prod(np.ptp(grid_corners, axis=1)) / aligned.size))
        if recode and resolution_ratio > 1.01:
            resampling = Resampling.max
        elif classes:
            resampling = Resampling.mode if resolution_ratio > 1.5 else Resampling.nearest
        else:
            resampling = Resampling.average if resolution_ratio > 1.5 else Resampling.bilinear
        side = max(1, int(_CHUNK_SIDE / max(resolution_ratio, 1)))
        for row, column in product(range(0, grid.height, side), range(0, grid.width, side)):
            chunk = Window(column, row, side, side).crop(*grid.shape)
            bounds = to_source.transform_bounds(*windows.bounds(chunk, grid.transform))
            window = _make_window(dataset, _compute_pixel_corners(dataset, bounds))
            if window.width and window.height:
                values = read_band(dataset, band, window)[0]
                aligned[chunk.toslices()] = reproject(
                    recode(values).astype(np.float32) if recode else values,
                    np.empty((chunk.height, chunk.width), np.float32),
                    src_transform=dataset.window_transform(window),
                    dst_transform=windows.transform(chunk, grid.transform),
                    src_crs=crs,
                    dst_crs=grid.crs,
                    src_nodata=np.nan,
                    dst_nodata=np.nan,
                    resampling=resampling,
                    num_threads=compute.THREAD_COUNT,
                    XSCALE=1,  # else GDAL sizes its bilinear kernel separately for each chunk
                    YSCALE=1,
                )[0]
    return aligned


def create_transformer(source: Source, from_crs: CRS, to_crs: CRS) -> Transformer:
    """Equal CRSs get the identity, since PROJ has no transformation for a local CRS."""
    if from_crs == to_crs:
        return Transformer.from_pipeline("+proj=noop")
    try:
        return Transformer.from_crs(from_crs, to_crs, always_xy=True)
    except ProjError:
        raise source.make_error(
            f"its CRS cannot be converted to the DEM's ({from_crs.name}, {to_crs.name}).",
            make_crs_remedy(source),
        ) from None


def make_overlap_error(source: Source, grid: Grid) -> InputError:
    with open_raster(source) as dataset:
        to_grid = create_transformer(source, resolve_crs(source, dataset, grid), grid.crs)
        return make_extent_error(source, to_grid.transform_bounds(*dataset.bounds), grid)


def resolve_crs(source: Source, dataset: Any, grid: Grid) -> CRS:
    if source.crs or dataset.crs:
        return parse_crs(source.crs or dataset.crs, source)
    if np.allclose(dataset.bounds, grid.bounds, rtol=0, atol=2 * grid.transform.a):
        return grid.crs
    raise source.make_error(
        "it has no CRS, and its extent differs from the DEM's.", make_crs_remedy(source)
    )


def _compute_pixel_corners(dataset: Any, bounds: Bounds) -> Array:
    """The dataset's columns and rows at the four corners of `bounds`."""
    t = ~dataset.transform
    x, y = np.array(list(product(bounds[::2], bounds[1::2]))).T
    with np.errstate(invalid="ignore"):
        return np.nan_to_num([t.a * x + t.b * y + t.c, t.d * x + t.e * y + t.f], posinf=0, neginf=0)


def _make_window(dataset: Any, corners: Array) -> Window:
    size = [dataset.width, dataset.height]
    left, top = (corners.min(axis=1) - 2).clip(0, size).astype(int)
    right, bottom = (corners.max(axis=1) + 3).clip(0, size).astype(int)
    return Window(left, top, right - left, bottom - top)
