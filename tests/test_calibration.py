"""Calibration, and the calibrated model in the other commands."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate

import spate
from helpers import SERIES, needs_real_data, simulate_rain, write_series
from spate import InputError
from spate.elements import Element, Reach, Subbasin
from spate.hydrology.skill import compute_skill
from spate.hydrology.stores import run_production_store, run_routing_store
from spate.io.basin_models.hms import write_hms_basin
from spate.sensitivity.objectives import Efficiency

CANCE = SERIES / "cance-hourly"
STEP_COUNT = 1500
ELEMENTS = [
    Subbasin(name="Upper", downstream="River", area=60, curve_number=70, lag=2),
    Reach(name="River", downstream="Mouth", k=2, x=0.2),
    Subbasin(name="Lower", downstream="Mouth", area=40, curve_number=70, lag=2),
    Element(name="Mouth"),
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Simulated flow from another model than Spate's: a quick and a slow linear store."""
    directory, rain, lags = tmp_path_factory.mktemp("gauged"), simulate_rain(1500), np.arange(500)
    write_hms_basin(directory / "model.basin", ELEMENTS, "metric")
    response = 0.25 * lags * np.exp(-lags / 3) / 9 + 0.4 * np.exp(-lags / 80) / 80
    depths = 0.1 + np.convolve(rain, response)[:STEP_COUNT]
    return {
        "basins": directory / "model.basin",
        "rain": write_series(directory / "rain.csv", rain=rain),
        "observed": write_series(
            directory / "flow.csv", upper=depths * 60 / 3.6, Lower=depths * 100 / 3.6
        ),
    }


@pytest.fixture(scope="module")
def calibrated(files, tmp_path_factory):
    settings = spate.CalibrateSettings(**files, test_from="2020-02-10")
    return spate.run(settings, tmp_path_factory.mktemp("calibrated"))


def read_outlet(result):
    return pd.read_csv(result.folder / "discharge.csv", index_col="time")["outlet"]


@needs_real_data
def test_cance_is_predicted_after_30_october(run):
    files = {"basins": "model.basin", "rain": "rain_mm.csv", "observed": "flow_m3s.csv"}
    paths = {name: CANCE / file for name, file in (files | {"pet": "pet_mm.csv"}).items()}
    result = run("calibrate", **paths, test_from="2014-10-30")
    observed = pd.read_csv(paths["observed"], index_col="time")["V3524010"]["2014-10-30":]
    errors = (read_outlet(result)["2014-10-30":] - observed).dropna()
    nse = 1 - (errors**2).mean() / observed[errors.index].var(ddof=0)
    assert nse > 0.88 and errors.size > 0.98 * observed.size
    assert result.summary["gauges"]["V3524010"]["test"]["nse"] == pytest.approx(nse)


def test_stores_match_their_differential_equations():
    def compute_rates(levels, hour):
        production, routing = levels
        percolation = production**5 / 4 / 5.25**4
        return [2 / 300 * (1 - production**2) - percolation, 0.9 / 100 - routing**5 / 4]

    expected = integrate.odeint(compute_rates, [0.3, 0.2], [0, 100])[1]
    steps = np.ones(1000)
    runoff, production = run_production_store(0.25 * steps, 0.05 * steps, 300.0, 0.3, 0.1)
    outflow, routing = run_routing_store(0.1 * steps, 100.0, 0.0, 0.2, 0.1)
    assert_allclose([production[-1], routing[-1]], expected, rtol=2e-3)
    assert runoff.sum() + 300 * (production[-1] - 0.3) == pytest.approx(200)
    assert outflow.sum() + 100 * (routing[-1] - 0.2) == pytest.approx(100)


def test_skill_of_a_late_and_low_hydrograph():
    times = pd.date_range("2020", periods=80, freq="30min")
    observed = pd.Series(1 + np.exp(-(((np.arange(80) - 30) / 4) ** 2)), times)
    simulated = 0.8 * observed.shift(3, fill_value=1)
    skill = compute_skill(simulated, observed, 10)
    assert (skill["peak_error_percent"], skill["timing_error_hours"]) == pytest.approx((-20, 1.5))
    for metric in ("nse", "kge"):
        [expected] = Efficiency(metric, observed.to_numpy())(simulated.to_numpy()[:, None].copy())
        assert skill[metric] == pytest.approx(expected)


def test_each_gauge_is_fitted_at_its_element(calibrated):
    gauges = calibrated.summary["gauges"]
    assert [(name, g["area_km2"]) for name, g in gauges.items()] == [("Lower", 100), ("upper", 60)]
    assert min(gauge["test"]["nse"] for gauge in gauges.values()) > 0.7
    assert len(read_outlet(calibrated)) == STEP_COUNT


def test_test_period_does_not_affect_the_parameters(run, files, calibrated, tmp_path):
    flows = pd.read_csv(files["observed"], index_col="time")
    flows.loc["2020-02-10":] *= 0.2
    flows.to_csv(tmp_path / "flow.csv")
    changed = run(
        "calibrate", **files | {"observed": tmp_path / "flow.csv"}, test_from="2020-02-10"
    )
    assert changed.summary["parameters"] == calibrated.summary["parameters"]
    assert any("fit is poor" in sentence for sentence in changed.summary["headline"])


def test_other_commands_take_the_calibrated_model(run, files, calibrated, tmp_path):
    model = calibrated.folder / calibrated.summary["model"]
    simulated = run("simulate", basins=model, rain=files["rain"])
    assert_allclose(read_outlet(simulated)[:STEP_COUNT], read_outlet(calibrated))
    assert "is calibrated, with an NSE" in simulated.summary["headline"][1]
    dry, wet = (
        run("storm", basins=model, depth=80, duration=6, antecedent=antecedent).summary["peak_m3s"]
        for antecedent in ("dry", "wet")
    )
    assert 0 < dry < wet < 80 / 6 * 100 / 3.6
    discharge = shutil.copy(calibrated.folder / "discharge.csv", tmp_path / "flows.csv")
    ranked = run("importance", discharge=discharge, target="outlet", basins=model).summary
    expected = calibrated.summary["contribution"]["Upper"]["peak_share"]
    assert ranked["contribution"]["Upper"]["peak_share"] == pytest.approx(expected, rel=1e-4)
    notes = spate.check(
        spate.SensitivitySettings(model="catchment", basins=model, rain=files["rain"])
    )
    assert "5 parameters" in notes["basins"]


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("observed", {"a": [1, 2], "b": [1, 2]}, "no element named a, b"),
        ("observed", {"outlet": [1, 2], "Mouth": [1, 2]}, "both measure Mouth"),
        ("observed", {"outlet": 1000 * (1 + simulate_rain(500))}, "Give flow in m³/s"),
        ("observed", {"outlet": np.ones(500)}, "varying values"),
        ("pet", {"pet": np.full(500, 3.0)}, "72 mm a day"),
        ("test_from", "2021-01-01", "fewer than 30 values"),
        ("test_from", "2019-01-01", "before the test period"),
    ],
)
def test_invalid_input_is_attributed_to_its_setting(files, tmp_path, setting, value, message):
    if isinstance(value, dict):
        value = write_series(tmp_path / "table.csv", **value)
    with pytest.raises(InputError, match=message) as raised:
        spate.check(spate.CalibrateSettings(**files | {setting: value}))
    assert raised.value.setting == setting


@pytest.mark.parametrize(
    ("parameter", "value", "message"),
    [
        ("format", "2", "Update Spate"),
        ("lag_factor", "-1", "lag_factor"),
        ("elements", "[", "damaged"),
    ],
)
def test_damaged_or_newer_model_is_refused(calibrated, tmp_path, parameter, value, message):
    model = shutil.copy(calibrated.folder / "calibrated.gpkg", tmp_path)
    with closing(sqlite3.connect(model, autocommit=True)) as database:
        database.execute("UPDATE calibration SET value = ? WHERE parameter = ?", (value, parameter))
    with pytest.raises(InputError, match=message):
        spate.check(spate.StormSettings(basins=model, depth=50, duration=1))
