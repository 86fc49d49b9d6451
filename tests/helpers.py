"""Small simulated inputs, and shortcuts for reading results."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine
from pyproj import CRS
from scipy import ndimage

from spate.io.grid import Grid
from spate.terrain.catalogue import FactorCatalogue
from spate.terrain.cells import Cells, Spacing

UTM = "EPSG:32633"
TRANSFORM = Affine(30, 0, 500_000, 0, -30, 5_000_000)
GRID = Grid(100, 120, TRANSFORM, CRS(UTM))
MAPS = Path(__file__).parents[2] / "shared/data/maps"
SERIES, REFERENCE = MAPS.with_name("series"), MAPS.with_name("reference")
needs_real_data = pytest.mark.skipif(not MAPS.exists(), reason="../shared/data is absent")


def simulate_hills(shape=GRID.shape, seed=0):
    noise = np.random.default_rng(seed).normal(size=shape)
    return (300 + 500 * ndimage.gaussian_filter(noise, 5) + noise / 5).astype(np.float32)


def make_spacing(height, dx=30.0, dy=30.0):
    return Spacing(np.full(height, dx), np.full(height, dy))


def compute_factor(name, heights, dx=30.0, dy=30.0, **options):
    heights = np.asarray(heights, np.float32)
    catalogue = FactorCatalogue(heights, make_spacing(len(heights), dx, dy), np.asarray, **options)
    [definition] = [
        candidate
        for candidate in (*catalogue.list_basic_factors(), *catalogue.list_context_factors())
        if candidate.name == name
    ]
    cells = Cells(np.flatnonzero(~np.isnan(heights)), heights.shape[1])
    values = np.full(heights.shape, np.nan)
    values.ravel()[cells.index] = definition.build()(cells)
    return values


def write_raster(path, values, transform=TRANSFORM, crs=UTM, **options):
    values = np.array(values, ndmin=3)
    count, height, width = values.shape
    with rasterio.open(
        path, "w", None, width, height, count, crs, transform, values.dtype, **options
    ) as file:
        file.write(values)
    return path


def read_raster(path):
    with rasterio.open(path) as file:
        return file.read(1, masked=True).astype(np.float32).filled(np.nan)


def write_shapes(path, shapes, crs=UTM, **columns):
    gpd.GeoDataFrame(columns, geometry=list(shapes), crs=crs).to_file(path)
    return path


def make_cell_points(cells):
    return gpd.points_from_xy(*GRID.compute_centres(np.asarray(cells)))


def sample_low_cells(count=150, seed=0):
    """Cells in the hollows of `hills`."""
    depth = (ndimage.gaussian_filter(simulate_hills(), 8) - simulate_hills()).ravel().astype(float)
    weights = np.exp(depth / 6)
    return np.random.default_rng(seed).choice(depth.size, count, False, weights / weights.sum())


def compute_ishigami(x):
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


ISHIGAMI_FIRST, ISHIGAMI_TOTAL = [0.3139, 0.4424, 0], [0.5576, 0.4424, 0.2437]


def simulate_rain(steps, seed=0):
    """Simulated hourly rain, dry most of the time."""
    rng = np.random.default_rng(seed)
    is_wet = np.convolve(rng.uniform(size=steps) < 0.02, np.ones(6))[:steps] > 0
    return (is_wet * rng.exponential(4, steps)).round(1)


def write_series(path, step="1h", **columns):
    table = pd.DataFrame(columns)
    table.set_axis(pd.date_range("2020-01-01", periods=len(table), freq=step, name="time")).to_csv(
        path
    )
    return path
