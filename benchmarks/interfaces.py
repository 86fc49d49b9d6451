"""Every command through Python, the command line and QGIS, on a small input and a large one."""

import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path
from unittest.mock import patch

import pandas as pd

import spate
from common import check_real_data, measure_process, time_function
from inputs import create_large_dem, write_map_inputs

ROOT = Path(__file__).parents[1]


def list_small_runs(demos):
    """On the inputs of the demos."""
    map_inputs, flows = demos / "map/inputs", demos / "catchment"
    dem, floods = ["--dem", map_inputs / "dem.tif"], map_inputs / "simulated_floods.gpkg"
    rain = ["--rain", flows / "inputs/simulated_rain.csv"]
    rain += ["--gauges", flows / "inputs/simulated_gauges.gpkg"]
    river = demos / "temperature/inputs/simulated_river.csv"
    yield "map", ["run", demos / "map/study.toml"]
    yield "apply", ["apply", "--model", demos / "map"]
    yield "explain", ["explain", "--model", demos / "map", "--places", floods]
    yield "terrain", ["terrain", *dem]
    yield "basins", ["basins", *dem]
    yield "simulate", ["simulate", "--basins", flows / "basins.gpkg", *rain]
    discharge = ["--discharge", flows / "discharge.csv", "--target", "outlet"]
    yield "importance", ["importance", *discharge]
    yield "catchment", ["run", flows / "study.toml"]
    yield "sensitivity", ["run", demos / "sensitivity/study.toml"]
    yield "design", ["design", "--ranges", demos / "sensitivity/ranges.csv"]
    yield "temperature", ["run", demos / "temperature/study.toml"]
    yield "predict", ["predict", "--model", demos / "temperature", "--series", river]


def list_large_runs(directory):
    """On 24 million cells."""
    dem, points, model = (
        create_large_dem(directory),
        directory / "points.csv",
        directory / "map, 24M",
    )
    yield "map, 24M", ["map", *write_map_inputs(dem, points)]
    yield "apply, 24M", ["apply", "--model", model]
    place = ",".join(map(str, pd.read_csv(points).iloc[0, :2]))
    yield "explain, 24M", ["explain", "--model", model, "--place", place]
    yield "terrain, 24M", ["terrain", "--dem", dem]
    yield "basins, 24M", ["basins", "--dem", dem]


def compare_interfaces(directory, name, flags, cold):
    def clear_output():
        shutil.rmtree(directory / "run", ignore_errors=True)
        return directory / "run"

    first = ""
    if cold:
        with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
            seconds, _ = measure_process("-m", "spate", *flags, "--out", clear_output())
            first = f", first ever {seconds:.1f} s"
    command, memory = measure_process("-m", "spate", *flags, "--out", directory / name)
    study = directory / name / "study.toml"
    _, python = time_function(
        lambda: spate.run(spate.read_study(study), clear_output()), 2 if cold else 1
    )
    run = "qgis_process", "run", "spate:run", "--", f"STUDY={study}", f"OUTPUT={clear_output()}"
    qgis, _ = measure_process(*run, program=ROOT / "tools/with-qgis.sh")
    print(
        f"{name}: Python {python:.1f} s, command {command:.1f} s in {memory:.1f} GB, "
        f"qgis_process {qgis:.1f} s{first}",
        flush=True,
    )


def main(directory):
    with zipfile.ZipFile(next(ROOT.glob("dist/spate-*.zip"))) as archive:
        archive.extractall(directory / "profiles/default/python/plugins")
    os.environ.update(QGIS_CUSTOM_CONFIG_PATH=str(directory), SPATE_PYTHON=sys.executable)
    os.environ.update(QT_QPA_PLATFORM="offscreen")
    for arguments in (["plugins", "enable", "spate_qgis"], ["list"]):
        idle, _ = measure_process("qgis_process", *arguments, program=ROOT / "tools/with-qgis.sh")
    print(f"qgis_process alone: {idle:.1f} s")
    for question in ("map", "catchment", "sensitivity", "temperature"):
        spate.run(spate.DemoSettings(question=question), directory / "demos" / question)
    for name, flags in list_small_runs(directory / "demos"):
        compare_interfaces(directory, name, flags, cold=True)
    for name, flags in list_large_runs(directory) if check_real_data() else ():
        compare_interfaces(directory, name, flags, cold=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
