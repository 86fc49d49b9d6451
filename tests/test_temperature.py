import json
import shutil
import subprocess
import sys
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import spate
from helpers import SERIES, needs_real_data, write_series
from spate import InputError, PredictSettings, TemperatureSettings
from spate.importance.ale import accumulate_effects, assign_bins
from spate.io.tables.stations import read_stations
from spate.settings.source import Source
from spate.temperature import lstm
from spate.temperature.dataset import WINDOW_DAYS, build_dataset
from spate.temperature.encoding import Encoding, Scaler
from spate.temperature.heatwaves import compute_seasonal_threshold, detect_heatwave_days
from spate.temperature.interpretation import Explainer

KERNEL = np.array([0.05, 0.1, 0.4, 0.2, 0.05])
ELEVATIONS = {"01": 200, "02": 1400, "03": 600, "04": 1000}
OPTIONS = {"target": "water", "test_from": "2013-01-01", "networks": 1}
STORED_RUN = Path(__file__).with_name("format-1") / "temperature"
MAIN_WITHOUT_TORCH = """
from importlib.machinery import PathFinder
find_spec = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "torch" else find_spec(name, *rest)
import spate.__main__
"""


def simulate_rivers():
    """Water temperature is air temperature convolved with KERNEL, less a lapse with elevation."""
    rng, dates = np.random.default_rng(0), pd.date_range("2010-01-01", "2013-12-31", name="date")
    stations = {}
    for name, elevation in ELEVATIONS.items():
        air = 10 + 5 * np.sin(dates.day_of_year / 58) + rng.normal(0, 3, dates.size)
        water = 9 + np.convolve(air, KERNEL)[: dates.size] - elevation / 300
        water += rng.normal(0, 0.1, dates.size)
        noise = rng.exponential(size=dates.size)
        stations[name] = pd.DataFrame({"air": air, "noise": noise, "water": water}, dates)
    return pd.concat(stations, names=["site"])


def write_table(directory, table):
    table.to_csv(directory / "series.csv")
    return directory / "series.csv"


def read_predictions(result):
    return pd.read_csv(result.folder / "predictions.csv")


def run_without_torch(*arguments):
    return subprocess.run(
        [sys.executable, "-c", MAIN_WITHOUT_TORCH, *arguments], capture_output=True, text=True
    )


def assert_check_fails(settings, setting, message):
    with pytest.raises(InputError, match=message) as raised:
        spate.check(settings)
    assert raised.value.setting == setting
    assert raised.value.remedy


@pytest.fixture(scope="module")
def river_inputs(tmp_path_factory):
    directory, table = tmp_path_factory.mktemp("rivers"), simulate_rivers()
    table.loc[("01", "2013-03-01"), "water"] = table.loc[("01", "2013-06-01"), "air"] = np.nan
    static = {
        "site": list(ELEVATIONS),
        "elevation": ELEVATIONS.values(),
        "lon": [8, 9, 8, 9],
        "lat": [47, 47, 48, 48],
    }
    pd.DataFrame(static).to_csv(directory / "static.csv", index=False)
    series = write_table(directory, table)
    return {"series": series, "static": directory / "static.csv", "station": "site"}


@pytest.fixture(scope="module")
def river_run(river_inputs, tmp_path_factory):
    return spate.run(TemperatureSettings(**river_inputs, **OPTIONS), tmp_path_factory.mktemp("run"))


def test_lag_importance_recovers_the_kernel(river_run):
    lags = pd.read_csv(river_run.folder / "lag_importance.csv")["air"]
    assert len(lags) == 365
    assert_allclose(lags[:8] / lags.max(), np.r_[KERNEL / 0.4, 0, 0, 0], atol=0.06)


def test_importance_recovers_the_static_effect_and_ignores_noise(river_run):
    importance = river_run.summary["importance"]
    variance_share = np.var(list(ELEVATIONS.values())) / 300**2 / simulate_rivers()["water"].var()
    assert importance["elevation"] == pytest.approx(2 * variance_share, rel=0.25)
    assert abs(importance["noise"]) < 0.005
    assert set(gpd.read_file(river_run.folder / "stations.gpkg")["top_driver"]) == {"air"}


def test_the_model_outperforms_the_baseline_and_warming_adds_heatwave_days(river_run):
    summary = river_run.summary
    assert summary["rmse"] < 0.2 < summary["baseline_rmse"]
    assert summary["heatwave_warmed"] > summary["heatwave_predicted"]
    assert "poor fit" not in " ".join(summary["headline"])


def test_every_day_with_drivers_is_predicted_and_the_saved_model_agrees(
    run, river_inputs, river_run
):
    expected = read_predictions(river_run)
    assert list(expected) == ["date", "observed", "predicted", "station"]
    assert list(expected[["predicted", "observed"]].count()) == [4 * 365 - 1, 4 * 365 - 2]
    actual = read_predictions(run("predict", model=river_run.folder, **river_inputs))
    assert_allclose(actual["predicted"][actual["date"] >= "2013"], expected["predicted"], atol=1e-4)


def test_predictions_are_deterministic_and_independent_of_test_labels(run, tmp_path, monkeypatch):
    monkeypatch.setattr(lstm, "MAX_EPOCHS", 2)
    table, results = simulate_rivers().loc[["01", "02"]], []
    options = OPTIONS | {"networks": 2, "station": "site", "shuffle": "days"}
    for offset in (0, -40, np.nan):
        table.loc[table.index.get_level_values("date") >= "2013", "water"] += offset
        results.append(run("temperature", series=write_table(tmp_path, table), **options))
    original, biased, unlabelled = results
    for result in (biased, unlabelled):
        assert_array_equal(*(read_predictions(item)["predicted"] for item in (result, original)))
    assert "station" in unlabelled.summary["importance"]
    assert "poor fit" in " ".join(biased.summary["headline"])
    assert "untested" in unlabelled.summary["headline"][0]
    assert unlabelled.summary["rmse"] is None


def test_validate_from_sets_the_period_that_every_network_is_validated_on(
    run, tmp_path, monkeypatch
):
    """The target has an error of ±10 °C from `validate_from` on, and almost none before."""
    monkeypatch.setattr(lstm, "MAX_EPOCHS", 2)
    table = simulate_rivers().loc["01"][:"2013-01-31"].drop(columns="noise")
    table.loc["2012-11-01":"2012-12-31", "water"] += np.resize([10, -10], 61)
    options = OPTIONS | {"networks": 2, "validate_from": "2012-11-01"}
    result = run("temperature", series=write_table(tmp_path, table), **options)
    assert result.summary["validation_rmse"] == pytest.approx([10, 10], abs=1)


def test_fast_lag_importance_matches_the_definition():
    series = simulate_rivers().loc["01"][:800]
    drivers = [Scaler.fit(series["air"]), Scaler.fit(series["noise"])]
    encoding = Encoding(drivers, [], True, Scaler.fit(series["water"]))
    dataset = build_dataset({"01": series}, pd.DataFrame(index=["01"]), encoding, np.ones((366, 2)))
    model = lstm.Ensemble([lstm.LSTMRegressor(4)], encoding)
    rows = np.arange(len(dataset.inputs))[-40:]
    explainer = Explainer(model, dataset, rows, 0)
    actual = explainer.compute_response(0).lag_importance
    _, edges, _ = explainer.compute_lagged_local_effects(0)
    for lag in (0, 1, 2, 5, 20, 364):
        low, high, day = dataset.get_windows(rows), dataset.get_windows(rows), WINDOW_DAYS - 1 - lag
        values = low[:, day, 0].copy()
        bins = assign_bins(edges, values)
        low[:, day, 0], high[:, day, 0] = edges[bins], edges[bins + 1]
        curve = accumulate_effects(edges, values, model.predict(high) - model.predict(low))
        expected = np.interp(values, edges, curve.effect).std()
        assert actual[lag] == pytest.approx(expected, abs=1e-4 * actual.max())


@needs_real_data
@pytest.mark.accuracy
@pytest.mark.parametrize(
    ("name", "test_from", "max_rmse"),
    [("MAH_2369", "2010-01-01", 0.67), ("SIO_2011", "2005-01-01", 0.71)],
)
def test_the_defaults_outperform_air2stream_on_swiss_rivers(
    run, tmp_path, name, test_from, max_rmse
):
    columns = ["year", "month", "day", "air", "water", "discharge"]
    paths = (SERIES / f"swiss-water-temperature/{name}_{period}.txt" for period in ("cc", "cv"))
    table = pd.concat(pd.read_csv(path, sep=r"\s+", names=columns) for path in paths)
    table.to_csv(tmp_path / "river.csv", index=False)
    result = run("temperature", series=tmp_path / "river.csv", target="water", test_from=test_from)
    assert result.summary["rmse"] <= max_rmse


def test_a_day_with_a_missing_hour_is_missing(tmp_path):
    air, daily_flow = np.arange(72.0), np.where(np.arange(72) % 24, np.nan, 5)
    air[30] = np.nan
    path = write_series(tmp_path / "hourly.csv", air=air, Rain_mm=np.ones(72), flow=daily_flow)
    stations, _ = read_stations(Source(path), None, [], print)
    assert_array_equal(stations["hourly"], [[11.5, 24, 5], [np.nan, 24, 5], [59.5, 24, 5]])


def test_a_heatwave_needs_five_consecutive_days_above_the_threshold():
    values = np.r_[np.ones(4), 0, np.ones(5), np.nan, np.ones(3)]
    assert list(np.flatnonzero(detect_heatwave_days(values, 0.5))) == [5, 6, 7, 8, 9]


def test_the_heatwave_threshold_is_the_seasonal_90th_percentile():
    day_of_year = np.tile(np.arange(1, 367), 60)
    cycle = np.sin(day_of_year / 366 * 2 * np.pi)
    values = cycle + np.random.default_rng(0).normal(size=cycle.size)
    assert_allclose(compute_seasonal_threshold(day_of_year, values), cycle[:366] + 1.28, atol=0.12)


def test_check_describes_valid_inputs(river_inputs):
    assert spate.check(TemperatureSettings(**river_inputs, **OPTIONS)) == {
        "series": "The drivers are air, noise.",
        "station": "Number of stations: 4.",
        "static": "Numeric attributes: elevation.",
        "test_from": "4,384 training days and 1,459 test days.",
    }


@pytest.mark.parametrize(
    ("options", "setting", "message"),
    [
        ({"test_from": "2020-01-01"}, "test_from", "not within it"),
        ({"test_from": "2010-03-01"}, "test_from", "365 and 10 are required"),
        ({"validate_from": "2012-12-28"}, "validate_from", "16 of the 4,384 training days"),
        ({"validate_from": "2010-01-05"}, "validate_from", "4,368 of the 4,384 training days"),
        ({"exclude": ["air", "noise"]}, "series", "no column except 'water' varies"),
        ({"air_temperature": "water"}, "air_temperature", "no column 'water'"),
        *(({name: "x"}, name, "no column 'x'") for name in ("target", "station")),
        *(({name: ["x"]}, name, "no column 'x'") for name in ("exclude", "summed", "interval")),
    ],
)
def test_check_rejects_invalid_temperature_settings(river_inputs, options, setting, message):
    assert_check_fails(TemperatureSettings(**river_inputs | OPTIONS | options), setting, message)


def test_check_rejects_attributes_that_omit_a_station(river_inputs, tmp_path):
    (tmp_path / "static.csv").write_text("site,elevation\n01,200\n02,1400\n03,600\n")
    values = river_inputs | OPTIONS | {"static": tmp_path / "static.csv"}
    assert_check_fails(TemperatureSettings(**values), "static", "station 04")


def test_check_rejects_inputs_that_the_saved_model_cannot_use(river_inputs, river_run, tmp_path):
    for overrides, setting, message in [
        ({"static": None}, "static", "needs elevation"),
        ({"series": write_table(tmp_path, simulate_rivers()[["noise"]])}, "series", "needs air"),
        ({"model": tmp_path}, "model", "no temperature model"),
    ]:
        values = river_inputs | {"model": river_run.folder} | overrides
        assert_check_fails(PredictSettings(**values), setting, message)


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda header: header.update(networks=2),
        lambda header: header["encoding"].update(season=False),
    ],
    ids=["network_count", "input_count"],
)
def test_check_rejects_weights_that_do_not_match_the_header(tmp_path, corrupt):
    path = shutil.copytree(STORED_RUN / "model", tmp_path / "model") / "model.json"
    header = json.loads(path.read_text())
    corrupt(header)
    path.write_text(json.dumps(header))
    settings = PredictSettings(model=tmp_path, series=STORED_RUN / "inputs/river.csv")
    assert_check_fails(settings, "model", "damaged")


def test_both_commands_are_checked_without_pytorch(tmp_path):
    (tmp_path / "predict.toml").write_text(
        f"command = 'predict'\nmodel = '{STORED_RUN}'\nseries = '{STORED_RUN}/inputs/river.csv'"
    )
    for study, note in [
        (STORED_RUN / "study.toml", "drivers are air"),
        (tmp_path / "predict.toml", "predicts water from air"),
    ]:
        process = run_without_torch("check", study)
        assert process.returncode == 0, process.stderr
        assert note in process.stdout


def test_a_run_without_pytorch_gives_the_install_command(tmp_path):
    process = run_without_torch("run", STORED_RUN / "study.toml", "--out", tmp_path / "run")
    assert process.returncode == 2
    assert "pip install torch" in process.stderr
