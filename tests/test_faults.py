"""Runs that are killed, starved of disk or started together."""

import json
import resource
import shutil
import subprocess
import sys
import time

import geopandas as gpd
import numpy as np
import psutil
import pytest

import spate
from helpers import make_cell_points, simulate_hills, write_raster
from spate.io.vectors.geopackage import write_layer


def build_command(dem, out, name="terrain"):
    return [sys.executable, "-m", "spate", name, "--dem", dem, "--out", out, "--json"]


def start_process(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return psutil.Popen(build_command(*arguments), text=True, **pipes, **options)


def read_files(directory):
    return {p.relative_to(directory): p.read_bytes() for p in directory.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def dem(tmp_path_factory):
    return write_raster(tmp_path_factory.mktemp("dem") / "dem.tif", simulate_hills((300, 300)))


def test_random_kills_leave_nothing_that_looks_finished_and_damage_no_run(dem, tmp_path):
    with start_process(dem, tmp_path / "earlier") as child:
        times = [time.monotonic() for _ in child.stdout]
    earlier, unfinished = read_files(tmp_path / "earlier"), 0
    for number, share in enumerate(np.random.default_rng(0).uniform(0, 1.05, 8)):
        with start_process(dem, tmp_path / f"run-{number}") as child:
            child.stdout.readline()
            time.sleep(share * (times[-1] - times[0]))
            assert not child.children()
            child.kill()
        if (tmp_path / f"run-{number}").exists():
            assert read_files(tmp_path / f"run-{number}") == earlier
        else:
            unfinished += 1
        assert len(list(tmp_path.glob(".*"))) <= 1  # each run clears what the last one left
    assert unfinished > 2 and read_files(tmp_path / "earlier") == earlier
    spate.run(spate.TerrainSettings(dem=dem, only=["slope"]), tmp_path / "last")
    assert not any(tmp_path.glob(".*"))


def test_a_raster_that_cannot_be_written_whole_fails_the_run(dem, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    child = start_process(dem, tmp_path / "run", preexec_fn=limit_file_size)
    _, errors = child.communicate()
    assert child.returncode == 1 and "Traceback" not in errors and "disk" in errors
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("limit", [1_000, 60_000, 200_000])
@pytest.mark.filterwarnings("ignore")
def test_a_layer_that_cannot_be_written_whole_fails(tmp_path, limit):
    points, original_limits = (
        gpd.GeoSeries(make_cell_points(range(9_000))),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, original_limits[1]))
    try:
        with pytest.raises(OSError, match="disk may be full"):
            write_layer(points, tmp_path / "points.gpkg")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)


@pytest.mark.parametrize(
    ("name", "kilobytes", "status"),
    [("terrain", 2000, 2), ("basins", 40, 1), ("basins", 200, 1), ("basins", 320, 1)],
)
def test_a_full_disk(dem, tmp_path, name, kilobytes, status):
    """A real, small disk, in a mount namespace of the test's own."""
    mount = f'mount -t tmpfs -o size={kilobytes}k small "$0" && cd "$0"'
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*unshare, mount, tmp_path]).returncode:
        pytest.skip("no small disk can be mounted here")
    script = f'{mount} && echo kept > earlier && "$@" > /dev/null; echo $? $(ls -A) $(cat earlier)'
    result = subprocess.run(
        [*unshare, script, tmp_path, *build_command(dem, "run", name)],
        capture_output=True,
        text=True,
    )
    assert result.stdout.split() == [str(status), "earlier", "kept"]
    assert "disk" in result.stderr and "Traceback" not in result.stderr


def test_runs_at_once_do_not_collide(dem, tmp_path):
    children = [start_process(dem, tmp_path / name) for name in ("same", "same", "other")]
    last_events = [json.loads(child.communicate()[0].splitlines()[-1]) for child in children]
    assert sorted(event["event"] for event in last_events) == ["error", "result", "result"]
    assert not any(tmp_path.glob(".*"))
    assert all(
        read_files(directory) == read_files(tmp_path / "other") for directory in tmp_path.iterdir()
    )


def test_a_run_whose_folder_is_taken_meanwhile_is_kept(dem, tmp_path):
    def occupy_output(event):
        (tmp_path / "run").mkdir(exist_ok=True)
        (tmp_path / "run/mine.txt").write_text("mine")

    with pytest.raises(spate.InputError, match=r"It is in .*run-"):
        spate.run(spate.TerrainSettings(dem=dem, only=["slope"]), tmp_path / "run", occupy_output)
    assert [path.name for path in (tmp_path / "run").iterdir()] == ["mine.txt"]
    assert any(tmp_path.glob("run-*/summary.json"))
