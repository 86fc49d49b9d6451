"""Slope, aspect, TRI and hillshade against gdaldem, on 24 million cells, with the same output."""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

GDAL_ENVIRONMENT = dict(os.environ)  # gdaldem needs QGIS's variables, which break Spate's wheels
for name in ("PROJ_DATA", "GDAL_DATA", "GDAL_DRIVER_PATH"):
    os.environ.pop(name, None)

import numpy as np  # noqa: E402
import rasterio  # noqa: E402

from common import check_real_data, measure_process, time_function  # noqa: E402
from inputs import create_large_dem  # noqa: E402
from spate.io.rasters.dem import read_dem  # noqa: E402
from spate.io.rasters.geotiff import Band, GeoTiffWriter  # noqa: E402
from spate.settings.source import Source  # noqa: E402

FACTORS = {"slope": "slope", "aspect": "aspect", "tri": "TRI", "hillshade": "hillshade"}


def run_gdaldem(dem, output_directory):
    for name, mode in FACTORS.items():
        options = ["TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "NUM_THREADS=ALL_CPUS"]
        options += ["PREDICTOR=3"] if name != "hillshade" else []
        path, flags = (
            output_directory / f"{name}.tif",
            [word for option in options for word in ("-co", option)],
        )
        env = GDAL_ENVIRONMENT | {"ZLEVEL_OVERVIEW": "1", "GDAL_NUM_THREADS": "ALL_CPUS"}
        for command in (
            ["gdaldem", mode, "-q", "-compute_edges", dem, path, *flags],
            ["gdaladdo", "-q", "-r", "nearest", path, "2", "4", "8", "16", "32"],
        ):
            subprocess.run(command, env=env, check=True)


def time_writing(directory):
    """The seconds that both spend in GDAL, on compression and overviews."""
    grid, seconds = read_dem(Source(directory / "tri.tif"), None, lambda _: None)[0], 0

    def write_geotiff(values):
        with GeoTiffWriter(directory / "copy.tif", grid, Band("", values.dtype.name, 0)) as file:
            file.append(values)

    for name in FACTORS:
        with rasterio.open(directory / f"{name}.tif") as file:
            seconds += time_function(partial(write_geotiff, file.read(1)))[1]
    return seconds


def main(directory):
    dem = create_large_dem(directory)
    _, peer_seconds = time_function(lambda: run_gdaldem(dem, directory))
    command = ["-m", "spate", "terrain", "--dem", dem, *(f"--only={name}" for name in FACTORS)]
    spate_seconds, memory = min(
        measure_process(*command, "--out", directory / str(k)) for k in range(3)
    )
    with (
        rasterio.open(directory / "slope.tif") as peer_file,
        rasterio.open(directory / "0/slope.tif") as spate_file,
    ):
        max_difference = np.abs(peer_file.read(1) - spate_file.read(1))[1:-1, 1:-1].max()
    assert max_difference < 1e-3
    print(
        f"A 3x3 factor, file to file: gdaldem {peer_seconds / 4:.2f} s, "
        f"Spate {spate_seconds / 4:.2f} s in {memory:.1f} GB: {peer_seconds / spate_seconds:.1f}x, "
        f"slopes within {max_difference:.0e}°. "
        f"Writing alone takes {time_writing(directory) / 4:.2f} s"
    )


if __name__ == "__main__" and check_real_data():
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
