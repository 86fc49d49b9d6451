"""The accuracy of calibration, and the stability of the ranking, on the data in ../shared/data."""

import sys
import tempfile
from itertools import count
from pathlib import Path

import pandas as pd

import spate
from common import MAPS, check_real_data
from spate.elements import Subbasin
from spate.io.basin_models.hms import write_hms_basin
from spate.settings import WORKFLOWS

DATA = MAPS.parent
CANCE = DATA / "series/cance-hourly"
RUN_NUMBERS = count()


def run_command(directory, command, **values):
    return spate.run(WORKFLOWS[command].parse(values), directory / f"run-{next(RUN_NUMBERS)}")


def print_skill(label, result):
    for gauge, scores in result.summary["gauges"].items():
        test = ", ".join(f"{name} {value:.3f}" for name, value in scores["test"].items())
        print(f"{label}, {gauge}: fitted NSE {scores['calibration']['nse']:.3f}; test {test}")


def calibrate_cance(directory):
    files = {"basins": "model.basin", "rain": "rain_mm.csv", "observed": "flow_m3s.csv"}
    settings = {name: CANCE / file for name, file in files.items()} | {"test_from": "2014-10-30"}
    for label, pet in {"Cance": CANCE / "pet_mm.csv", "Cance without PET": None}.items():
        print_skill(label, run_command(directory, "calibrate", **settings, pet=pet))


def calibrate_daily(directory, path):
    """The flow is in mm a day, which is m³/s from 86.4 km²."""
    model = directory / "lumped.basin"
    write_hms_basin(model, [Subbasin(name="Qmmd", area=86.4, curve_number=70, lag=4)], "metric")
    columns = {"rain": "Ptot", "observed": "Qmmd", "pet": "Evap"}
    files = {name: f"{path}|field={column}" for name, column in columns.items()}
    result = run_command(directory, "calibrate", basins=model, **files, test_from="2009-01-01")
    print_skill(path.stem, result)


def rank_ahr(directory, rain_column):
    dem, rain = DATA / "maps/ahr-2021/dem.tif", f"{CANCE / 'rain_mm.csv'}|field={rain_column}"
    runs = [run_command(directory, "catchment", dem=dem, rain=rain, seed=n) for n in range(3)]
    tables = pd.concat(pd.read_csv(run.folder / "ranking.csv") for run in runs)
    changed_count = (tables.groupby("name")["group"].nunique() > 1).sum()
    shares = pd.read_csv(runs[0].folder / "peak_shares.csv", index_col="time")
    print(
        f"Ahr under the rain of {rain_column}: {changed_count} of 15 change group over three "
        f"seeds; T' is at most {tables['ale_t'].max():.2f}; the shares of each peak sum to 1 "
        f"within {(shares.sum(axis=1) - 1).abs().max():.0e}"
    )


if __name__ == "__main__":
    if not check_real_data():
        sys.exit()
    with tempfile.TemporaryDirectory() as root:
        calibrate_cance(Path(root))
        for path in sorted((DATA / "series/france-daily").glob("*.csv")):
            calibrate_daily(Path(root), path)
        for column in ("V3524010", "V3515010", "V3517010"):
            rank_ahr(Path(root), column)
