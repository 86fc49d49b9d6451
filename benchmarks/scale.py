"""Ten times the usual DEM, inventory, rain record and sample count. It needs 30 GB of disk."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from common import MAPS, check_real_data, measure_process
from inputs import create_large_dem, write_map_inputs


def compare_sizes(title, directory, usual, tenfold):
    def measure_run(flags):
        measurement = measure_process("-m", "spate", *flags, "--out", directory / "run")
        shutil.rmtree(directory / "run")
        return measurement

    (small, memory), (large, large_memory) = measure_run(usual), measure_run(tenfold)
    print(
        f"{title}: {small:.0f} s and {memory:.1f} GB, then {large:.0f} s and {large_memory:.1f} "
        f"GB: {large / small:.1f} times as long",
        flush=True,
    )


def write_rain(directory, years):
    """Simulated hourly showers."""
    rng, steps = np.random.default_rng(0), years * 8768
    is_wet = np.convolve(rng.uniform(size=steps) < 0.01, np.ones(8))[:steps] > 0
    times = pd.date_range("1990-01-01", periods=steps, freq="1h", name="time")
    depths = pd.Series(is_wet * rng.exponential(3, steps), times, name="rain")
    depths.round(1).to_csv(directory / f"rain-{years}.csv")
    return directory / f"rain-{years}.csv"


def main(directory):
    measure_process("-m", "spate", "demo", "--out", directory / "demo")
    dem, points = create_large_dem(directory), directory / "points.csv"
    usual = ["map", *write_map_inputs(dem, points)]
    national = [
        "map",
        *write_map_inputs(create_large_dem(directory, 5, 2), directory / "national.csv"),
    ]
    compare_sizes("24 and 240 million cells", directory, usual, national)
    many = ["map", *write_map_inputs(dem, directory / "many.csv", 9_150)]
    compare_sizes("1,830 and 18,300 records", directory, usual, many)

    catchment = ["catchment", "--dem", directory / "demo/inputs/dem.tif", "--rain"]
    compare_sizes(
        "3 and 30 years of hourly rain",
        directory,
        *([*catchment, write_rain(directory, n)] for n in (3, 30)),
    )
    forcing = MAPS.with_name("series") / "france-daily/A273011002.csv"
    hbv = ["sensitivity", "--model", "hbv", "--forcing", forcing, "--precipitation", "Ptot"]
    hbv += ["--pet", "Evap", "--air-temperature", "Temp", "--observed", "Qmmd", "--samples"]
    compare_sizes("10,000 and 100,000 samples of HBV", directory, [*hbv, 10_000], [*hbv, 100_000])


if __name__ == "__main__" and check_real_data():
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
