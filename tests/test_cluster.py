"""A real Dask scheduler and two worker processes, on loopback."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster

import spate
from helpers import read_raster, simulate_rain, write_series
from spate import cluster, compute
from spate.cli.main import main

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as local_cluster,
        Client(local_cluster, set_as_default=False) as client,
    ):
        yield client


def run_on_cluster(client, settings, out, stage, kill):
    """If `kill`, kill a worker when the first results of `stage` arrive."""
    client.wait_for_workers(2)
    worker_pid, in_stage = next(iter(client.run(os.getpid).values())), []

    def handle_event(event):
        in_stage.append(event.get("stage", "").startswith(stage))
        if kill and in_stage[-1] and sum(in_stage) == 2:
            os.kill(worker_pid, signal.SIGKILL)

    task_count = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    run = spate.run(settings, out, handle_event, client.scheduler.address)
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > task_count + 3
    assert (worker_pid in client.run(os.getpid, on_error="ignore").values()) != kill
    return run


@pytest.mark.parametrize("kill", [False, True])
def test_a_map_is_the_same_as_a_local_one(client, default_run, tmp_path, monkeypatch, kill):
    monkeypatch.setattr(compute, "TILE_CELLS", 120)
    monkeypatch.setattr("spate.io.runs.run_directory.MAX_RESIDENT_BYTES", 0)
    settings = spate.read_study(default_run.folder / "study.toml")
    run = run_on_cluster(client, settings, tmp_path / "run", "Mapping", kill)
    for path in default_run.folder.glob("*.tif"):
        assert np.array_equal(read_raster(path), read_raster(run.folder / path.name), True)
    assert "127.0.0.1" not in (run.folder / "study.toml").read_text()


def test_indices_are_unchanged_when_a_worker_is_killed(client, tmp_path):
    rain = simulate_rain(900) * 5
    flow = np.convolve(rain, 0.1 * 0.8 ** np.arange(30))[:900]
    forcing = write_series(tmp_path / "forcing.csv", "1D", rain=rain, pet=np.ones(900), flow=flow)
    columns = {"precipitation": "rain", "pet": "pet", "observed": "flow"}
    settings = spate.SensitivitySettings(
        model="hymod", forcing=forcing, samples=800, no_checks=True, **columns
    )
    remote_run = run_on_cluster(client, settings, tmp_path / "remote", "Running", kill=True)
    local_run = spate.run(settings, tmp_path / "local")
    assert (remote_run.folder / "indices.csv").read_text() == (
        local_run.folder / "indices.csv"
    ).read_text()


def test_a_result_that_is_slow_to_transfer_arrives(client, tmp_path):
    class SlowToSerialize(int):
        def __reduce__(self):
            time.sleep(1.5)
            return int, (int(self),)

    client.wait_for_workers(2)
    with (
        ThreadPoolExecutor(1) as pool,
        cluster.connect_cluster(client.scheduler.address, tmp_path) as mapper,
    ):
        results = pool.submit(list, mapper(SlowToSerialize, [1, 2, 3]))
        assert results.result(timeout=30) == [1, 2, 3]


def test_the_loss_of_all_workers_is_an_error(tmp_path, monkeypatch):
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as local_cluster,
        cluster.connect_cluster(local_cluster.scheduler_address, tmp_path) as mapper,
    ):
        monkeypatch.setattr(cluster, "WORKER_TIMEOUT_SECONDS", 1)
        local_cluster.sync(local_cluster.workers[0].close)
        with pytest.raises(OSError, match="lost all its workers"):
            list(mapper(abs, [1]))


def test_a_worker_without_the_shared_directory_is_named(client, tmp_path):
    class UnsharedPath(type(tmp_path)):
        def __reduce__(self):
            return type(tmp_path), ("no such directory",)

    with (
        pytest.raises(spate.InputError, match="storage that all of them share"),
        cluster.connect_cluster(client.scheduler.address, UnsharedPath(tmp_path)),
    ):
        pass


def test_an_unreachable_scheduler_is_named(inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_SECONDS", 1)
    with LocalCluster(n_workers=0, **LOOPBACK) as empty_cluster:
        address = empty_cluster.scheduler_address
        monkeypatch.setattr(cluster, "WORKER_TIMEOUT_SECONDS", 1)
        with pytest.raises(spate.InputError, match="has no workers"):
            spate.run(spate.TerrainSettings(dem=inputs["dem"]), tmp_path / "run", None, address)
    flags = ["--dem", inputs["dem"], "--scheduler", address, "--out", tmp_path / "run", "--json"]
    result = CliRunner().invoke(main, ["terrain", *map(str, flags)])
    event = json.loads(result.stdout.splitlines()[-1])
    assert result.exit_code == 2 and event["setting"] == "scheduler"
    assert event["message"].startswith(f"{address}: no Dask scheduler answers")
    assert not any(tmp_path.iterdir())


def test_a_study_cannot_name_a_cluster(tmp_path):
    (tmp_path / "study.toml").write_text('command = "demo"\nscheduler = "somewhere"')
    with pytest.raises(spate.InputError, match="scheduler"):
        spate.read_study(tmp_path / "study.toml")
