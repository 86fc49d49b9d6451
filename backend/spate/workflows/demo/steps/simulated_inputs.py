"""Simulated inputs for the demos. Each function writes its files and returns its settings."""

from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
from affine import Affine
from matplotlib import cbook
from pyproj import CRS
from scipy import ndimage

from spate.compute import Array
from spate.io.grid import Grid
from spate.io.rasters.geotiff import Band, GeoTiffWriter
from spate.io.tables.writer import write_csv
from spate.io.vectors.geopackage import write_layer
from spate.sensitivity.lumped import LUMPED_MODELS
from spate.susceptibility.sampling import sample_cells
from spate.terrain.catalogue import FactorCatalogue
from spate.terrain.cells import Cells, Spacing

_FLOOD_COUNT = 400


def write_map_inputs(directory: Path) -> dict[str, Any]:
    """They fall on low ground by large streams, the more so under heavy rain and in towns."""
    (grid, heights), rng = _write_dem(directory), np.random.default_rng(0)

    def simulate_field(cells: float) -> Array:
        smooth = ndimage.gaussian_filter(rng.normal(size=grid.shape), cells)
        return (smooth - smooth.mean()) / smooth.std()

    all_cells = Cells(np.arange(heights.size), grid.width)
    catalogue = FactorCatalogue(heights, Spacing(*grid.cell_spacing), np.asarray, stream_area=3)
    definitions = {definition.name: definition for definition in catalogue.list_basic_factors()}
    hand, slope = (definitions[n].build()(all_cells).reshape(grid.shape) for n in ("hand", "slope"))
    rain = 1300 + 90 * simulate_field(40) + 0.25 * (heights - heights.mean())
    cover = np.digitize(simulate_field(5) - slope / 8, [-0.6, 0.4]) + 1  # forest, farmland, town
    weights = np.exp(-hand / 12 - slope / 8 + (rain - 1300) / 130 + 0.6 * cover)
    cells = sample_cells(all_cells.index, _FLOOD_COUNT, rng, weights.ravel())
    points = gpd.GeoSeries.from_xy(*grid.compute_centres(cells), crs=grid.crs)
    write_layer(points, directory / "simulated_floods.gpkg")
    for name, values in {"rain": rain, "land_cover": cover, "noise": simulate_field(0)}.items():
        _write_raster(directory / f"simulated_{name}.tif", grid, values)
    return {
        "dem": "dem.tif",
        "inventory": "simulated_floods.gpkg",
        "factor": ["simulated_rain.tif", "simulated_noise.tif"],
        "categorical": ["simulated_land_cover.tif"],
    }


def write_catchment_inputs(directory: Path) -> dict[str, Any]:
    """Half a year of hourly rain. Storms reach all nine gauges, but each with its own strength."""
    (grid, _), rng, hour_count = _write_dem(directory), np.random.default_rng(0), 4_380
    west, south, east, north = grid.bounds
    x, y = np.meshgrid(np.linspace(west, east, 7)[1::2], np.linspace(south, north, 7)[1::2])
    names = [f"G{k + 1}" for k in range(x.size)]
    gauges = gpd.GeoDataFrame({"name": names}, geometry=gpd.points_from_xy(x.flat, y.flat))
    write_layer(gauges.set_crs(grid.crs), directory / "simulated_gauges.gpkg")
    is_storm_start = rng.uniform(size=hour_count) < 0.015
    strength = rng.gamma(1.5, 3, (hour_count, x.size))[is_storm_start.cumsum()]
    envelope = np.convolve(is_storm_start, np.hanning(10))[:hour_count, None]
    rain = pd.DataFrame(envelope * strength * rng.uniform(0.5, 1.5, strength.shape), columns=names)
    _write_series(directory / "simulated_rain.csv", "1h", rain.round(1))
    files = {"dem": "dem.tif", "rain": "simulated_rain.csv", "gauges": "simulated_gauges.gpkg"}
    return files | {"count": 8}


def write_sensitivity_inputs(directory: Path) -> dict[str, Any]:
    weather = _simulate_weather()[["rain", "pet", "flow"]]
    _write_series(directory / "simulated_forcing.csv", "1D", weather.round(3))
    columns = {"precipitation": "rain", "pet": "pet", "observed": "flow"}
    return {"model": "hymod", "forcing": "simulated_forcing.csv", "samples": 2_000, **columns}


def write_temperature_inputs(directory: Path) -> dict[str, Any]:
    days, rng = _simulate_weather()[["air", "flow"]], np.random.default_rng(1)
    water = 4 + 0.7 * days["air"].ewm(halflife=3).mean() - 0.8 * np.log1p(days["flow"])
    days = days.assign(wind=rng.gamma(4, 1, len(days)), water=water + rng.normal(0, 0.2, len(days)))
    _write_series(directory / "simulated_river.csv", "1D", days.round(2))
    series = {"series": "simulated_river.csv", "target": "water"}
    return series | {"test_from": "2024-01-01", "networks": 2}


def _simulate_weather() -> pd.DataFrame:
    """Six years of days, with the flow that HyMod makes of them and errors of a tenth in that."""
    rng, days = np.random.default_rng(0), 2_192
    season = -np.cos(2 * np.pi * (np.arange(days) - 15) / 365.25)
    air = 11 + 9 * season + ndimage.gaussian_filter1d(rng.normal(0, 7, days), 1.5)
    rain = (rng.uniform(size=days) < 0.4) * rng.exponential(7, days)
    pet = 1.8 + 1.5 * season
    flow = LUMPED_MODELS["hymod"].simulate(np.array([[180, 0.8, 0.6, 0.03, 0.5]]), rain, pet, air)[
        0
    ][:, 0]
    flow *= rng.lognormal(0, 0.1, days)
    return pd.DataFrame({"air": air, "rain": rain, "pet": pet, "flow": flow})


def _write_dem(directory: Path) -> tuple[Grid, Array]:
    with np.load(str(cbook.get_sample_data("jacksboro_fault_dem.npz", asfileobj=False))) as sample:
        heights = sample["elevation"].astype(np.float32)
        transform = Affine(sample["dx"], 0, sample["xmin"], 0, -sample["dy"], sample["ymin"])
    grid = Grid(heights.shape[0], heights.shape[1], transform, CRS.from_epsg(4326))
    _write_raster(directory / "dem.tif", grid, heights)
    return grid, heights


def _write_raster(path: Path, grid: Grid, values: Array) -> None:
    with GeoTiffWriter(path, grid, Band(path.stem)) as file:
        file.append(values)


def _write_series(path: Path, step: str, table: pd.DataFrame) -> None:
    times = pd.date_range("2020-01-01", periods=len(table), freq=step, name="time")
    write_csv(path, table.set_axis(times).reset_index())
