"""A real DEM at the size of the Songhua paper's, with simulated floods."""

import numpy as np
import pandas as pd
import rasterio
from rasterio.vrt import WarpedVRT
from scipy import ndimage

from common import MAPS

CRS, TRANSFORM = "EPSG:32611", rasterio.Affine(90, 0, 99_200, 0, -90, 4_396_700)
HEIGHT, WIDTH = 4050, 5900


def create_large_dem(directory, down=1, across=1):
    """California and Nevada at 90 m. A larger one is mirrored, so that it is just as rough."""
    grid = {"crs": CRS, "transform": TRANSFORM, "dtype": "float32"}
    bilinear = rasterio.enums.Resampling.bilinear
    with (
        rasterio.open(MAPS / "dems/california_nevada_52M_cells.tif") as source,
        WarpedVRT(source, resampling=bilinear, height=HEIGHT, width=WIDTH, **grid) as warped,
    ):
        z = warped.read(1)
    assert z.min() > -1000
    z = np.pad(z, ((0, HEIGHT * (down - 1)), (0, WIDTH * (across - 1))), "symmetric")
    path = directory / f"dem-{down}x{across}.tif"
    with rasterio.open(path, "w", None, *z.shape[::-1], 1, tiled=True, **grid) as file:
        file.write(z, 1)
    return path


def write_map_inputs(dem, points, count=915):
    """Write `count` floods on low ground and as many other points, and say how to map them."""
    with rasterio.open(dem) as file:
        z = file.read(1)
    rng = np.random.default_rng(0)
    pool = rng.choice(z.size, 200_000, replace=False)
    weights = np.exp(-(z - ndimage.minimum_filter(z, 15)).take(pool[count:]) / 15, dtype=float)
    cells = np.r_[rng.choice(pool[count:], count, False, weights / weights.sum()), pool[:count]]
    x, y = rasterio.transform.xy(TRANSFORM, *np.divmod(cells, z.shape[1]))
    pd.DataFrame({"x": x, "y": y, "label": np.repeat([1, 0], count)}).to_csv(points, index=False)
    return ["--dem", dem, "--inventory", points, "--inventory-crs", CRS, "--label-field", "label"]
