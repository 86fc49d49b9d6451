import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from SALib.analyze import sobol as salib_sobol
from SALib.sample import sobol as salib_sample

import spate
from helpers import (
    ISHIGAMI_FIRST,
    ISHIGAMI_TOTAL,
    REFERENCE,
    compute_ishigami,
    needs_real_data,
    simulate_rain,
    write_series,
)
from spate import DesignSettings, InputError, SensitivitySettings
from spate.sensitivity import sobol
from spate.sensitivity.independence import find_dependent_columns
from spate.sensitivity.lumped import LUMPED_MODELS, _compute_power
from spate.sensitivity.objectives import Efficiency
from spate.sensitivity.regression import compute_beta_squared

ISHIGAMI_RANGES = dict.fromkeys("abc", (-np.pi, np.pi))
SEASON = np.sin(np.arange(900) * 2 * np.pi / 365)
FORCING = {"p": simulate_rain(900) * 5, "e": 2 + SEASON, "t": 4 + 9 * SEASON}
HYMOD_OPTIONS = {"model": "hymod", "precipitation": "p", "pet": "e", "observed": "q"}
FAST_OPTIONS = {"samples": 300, "no_checks": True}
UNIFORM_SAMPLE = np.random.default_rng(0).uniform(size=(600, 3))


def read_indices(result):
    return pd.read_csv(result.folder / "indices.csv", index_col="name").sort_index()


def write_forcing(directory, step="1D", **overrides):
    flow, _ = LUMPED_MODELS["hymod"].simulate(
        np.array([[200, 1, 0.6, 0.05, 0.5]]), *FORCING.values()
    )
    return write_series(directory / "forcing.csv", step, **FORCING | {"q": flow[:, 0]} | overrides)


def write_ranges(directory, rows):
    (directory / "ranges.csv").write_text(f"parameter,min,max\n{rows}\n")
    return directory / "ranges.csv"


def write_runs(directory, table):
    table.to_csv(directory / "runs.csv", index=False)
    return directory / "runs.csv"


def assert_check_fails(settings_class, values, setting, message):
    with pytest.raises(InputError, match=message) as raised:
        spate.check(settings_class.parse(values))
    assert raised.value.setting == setting
    assert raised.value.remedy


@needs_real_data
@pytest.mark.parametrize(("name", "column"), [("hymod", "q_set{}"), ("hbv", "q_set{}_case1")])
def test_lumped_models_match_the_reference_runs(name, column):
    runs, parameters = (
        pd.read_csv(REFERENCE / f"hbv-hymod/safe_{name}_{suffix}.csv")
        for suffix in ("runs", "params")
    )
    forcing = [np.array(runs.get(key, runs["p"])) for key in ("p", "pet", "t")]
    model = LUMPED_MODELS[name]
    flow, _ = model.simulate(parameters[list(model.ranges)].to_numpy(), *forcing)
    for index in range(3):
        expected = runs[column.format(index + 1)]
        assert_allclose(flow[:, index], expected, atol=1e-6 * expected.max())


@pytest.mark.parametrize("name", list(LUMPED_MODELS))
def test_lumped_models_conserve_mass_even_at_the_parameter_bounds(name):
    model = LUMPED_MODELS[name]
    bounds = np.array(list(model.ranges.values()), float)
    parameter_sets = np.r_[bounds.T, sobol.sample_design(model.ranges, 30, 0, radial=False)[:, 0]]
    flow, evaporation_and_storage = model.simulate(parameter_sets, *FORCING.values())
    assert flow.min() > -1e-9
    assert_allclose(flow.sum(axis=0) + evaporation_and_storage, FORCING["p"].sum())


@given(st.floats(1e-30, 1) | st.just(0.0), st.floats(0, 20))
def test_vectorised_power_matches_the_builtin(base, exponent):
    assert _compute_power(base, exponent) == pytest.approx(base**exponent, rel=1e-8, abs=1e-50)


def test_efficiencies_match_their_definitions_and_skip_missing_observations():
    a, b, c = UNIFORM_SAMPLE.T
    observed, flow = np.where(a < 0.1, np.nan, b), (b + c)[:, None]
    x, y = b[a >= 0.1], (b + c)[a >= 0.1]
    components = np.array([np.corrcoef(x, y)[0, 1], y.std() / x.std(), y.mean() / x.mean()])
    assert_allclose(Efficiency("kge", observed)(flow), 1 - np.linalg.norm(components - 1))
    assert_allclose(Efficiency("nse", observed)(flow), 1 - np.mean((y - x) ** 2) / x.var())


def test_sobol_and_surrogate_indices_match_the_ishigami_function(tmp_path):
    result = spate.sensitivity_of(
        lambda row: compute_ishigami(row[None])[0],
        ISHIGAMI_RANGES,
        tmp_path / "run",
        no_checks=True,
    )
    table = read_indices(result)
    assert_allclose(table[["total_sobol", "total_surrogate"]].T, [ISHIGAMI_TOTAL] * 2, atol=0.03)
    assert_allclose(table["first_sobol"], ISHIGAMI_FIRST, atol=0.03)
    assert not result.summary["fidelity"]["linear"]["faithful"]
    assert "best_run" not in result.summary


@pytest.mark.parametrize("ranges", [{"a": (1, 0)}, {"result": (0, 1)}, {}])
def test_sensitivity_of_rejects_invalid_ranges_before_calling_the_function(tmp_path, ranges):
    with pytest.raises(InputError) as raised:
        spate.sensitivity_of(lambda row: pytest.fail("called"), ranges, tmp_path / "run")
    assert raised.value.setting == "ranges"


def test_indices_match_the_g_function_from_a_shuffled_design_with_failed_runs(run, tmp_path):
    a = np.array([0, 1, 4.5, 9, 99, 99, 99, 99])
    variances = 1 / 3 / (1 + a) ** 2
    expected = variances * np.prod(1 + variances) / (1 + variances) / (np.prod(1 + variances) - 1)
    pd.DataFrame({"Parameter": list("abcdefgh"), "Min": 0, "Max": 1}).to_csv(
        tmp_path / "ranges.csv", index=False
    )
    runs = pd.read_csv(run("design", ranges=tmp_path / "ranges.csv").folder / "design.csv")
    runs["y"] = (
        ((abs(4 * runs.iloc[:, 1:] - 2) + a) / (1 + a)).prod(axis=1).mask(runs["run"] % 999 == 0)
    )
    path = write_runs(tmp_path, runs.drop([0, 77]).sample(frac=1, random_state=0))
    result = run("sensitivity", runs=path, target="y", no_checks=True)
    totals = read_indices(result)[["total_sobol", "total_surrogate"]]
    assert_allclose(totals.T, [expected] * 2, atol=0.03)
    assert result.summary["failed_runs"] == 102
    assert set(result.summary["can_be_fixed"]) == set("efgh")


def test_salib_design_is_recognised_and_gives_salib_indices():
    problem = {"num_vars": 3, "names": list("abc"), "bounds": list(ISHIGAMI_RANGES.values())}
    x = salib_sample.sample(problem, 512, calc_second_order=False, seed=1)
    expected = salib_sobol.analyze(problem, compute_ishigami(x), calc_second_order=False)
    first_order, total = sobol.estimate_indices(compute_ishigami(x).reshape(-1, 5), 0)
    assert sobol.is_radial_design(x)
    assert not sobol.is_radial_design(UNIFORM_SAMPLE)
    assert_allclose(first_order["importance"], expected["S1"], atol=1e-3)
    assert_allclose(total["importance"], expected["ST"], atol=1e-3)


def test_beta_squared_is_the_variance_share_in_a_linear_model():
    y = UNIFORM_SAMPLE @ [2, -1, 0]
    expected = UNIFORM_SAMPLE.var(axis=0) * [4, 1, 0] / y.var()
    assert_allclose(compute_beta_squared(UNIFORM_SAMPLE, y, 0)["importance"], expected, atol=1e-9)


def test_nonlinear_dependence_is_detected_and_independent_samples_pass():
    a, b, c = UNIFORM_SAMPLE.T
    ranges = {f"p{index}": (0, 1) for index in range(31)}
    quasi_random_sample = sobol.sample_design(ranges, 1000, 0, radial=False)[:, 0]
    assert not find_dependent_columns(UNIFORM_SAMPLE, 0).size
    assert not find_dependent_columns(quasi_random_sample, 0).size
    assert 1 in find_dependent_columns(np.c_[a, (a - 0.5) ** 2 + b / 20, c], 0)


def test_importances_of_dependent_inputs_are_not_reported_as_total_indices(run, tmp_path):
    a, b, c = UNIFORM_SAMPLE.T
    pd.DataFrame({"a": a, "b": a + b, "c": c, "y": a + c}).to_csv(tmp_path / "runs.csv")
    result = run("sensitivity", runs=tmp_path / "runs.csv", target="y")
    assert not result.summary["independent_inputs"]
    assert "total index" not in result.report.read_text().lower()
    assert result.summary["sanity_check"]["network_pvi"]["spearman"] > 0.5


def test_an_unusable_surrogate_gives_no_indices(run, tmp_path):
    path = write_runs(tmp_path, pd.DataFrame(UNIFORM_SAMPLE, columns=list("aby")))
    result = run("sensitivity", runs=path, target="y", no_checks=True)
    assert read_indices(result)["total_surrogate"].isna().all()
    assert "No parameter" in result.summary["headline"][0]


def test_user_ranges_override_those_of_a_built_in_model(run, tmp_path):
    result = run(
        "sensitivity",
        forcing=write_forcing(tmp_path),
        ranges=write_ranges(tmp_path, "alfa,0.5999,0.6001"),
        **HYMOD_OPTIONS,
        **FAST_OPTIONS,
    )
    assert result.summary["runs"] == 2100
    assert result.summary["best_run"]["score"] > 0.95
    assert read_indices(result).loc["alfa", "total_sobol"] < 1e-5


def test_catchment_indices_are_mapped_to_the_only_subbasin_with_rain(run, inputs, tmp_path):
    basins = run("basins", dem=inputs["dem"], count=3).folder / "basins.gpkg"
    dry = np.zeros(500)
    rain = write_series(tmp_path / "rain.csv", "10min", S01=dry, S02=simulate_rain(500), S03=dry)
    discharge = run("simulate", basins=basins, rain=rain).folder / "discharge.csv"
    options = {"model": "catchment", "basins": basins, "rain": rain} | FAST_OPTIONS
    for observations in ({}, {"forcing": discharge, "observed": "outlet"}):
        result = run("sensitivity", **options, **observations)
        indices = gpd.read_file(result.folder / "sensitivity.gpkg").set_index("name")["both"]
        assert indices["S02"] > 0.5  # routing has the rest
        assert indices[["S01", "S03"]].max() == 0
    assert result.summary["best_run"]["score"] > 0.95


def test_check_rejects_invalid_catchment_inputs(run, inputs, tmp_path):
    basins = run("basins", dem=inputs["dem"], count=3).folder / "basins.gpkg"
    rain = write_series(tmp_path / "rain.csv", "1h", rain=simulate_rain(500))
    values = {"model": "catchment", "basins": basins, "rain": rain}
    assert spate.check(SensitivitySettings(**values))["basins"] == "7 parameters."
    dry = write_series(tmp_path / "dry.csv", "1h", rain=np.zeros(500))
    for overrides, setting, message in [
        ({"rain": dry}, "rain", "no runoff"),
        ({"forcing": write_forcing(tmp_path), "observed": "q"}, "forcing", "the rain's is 1 h"),
        ({"forcing": rain, "observed": "flow"}, "observed", "no column 'flow'"),
    ]:
        assert_check_fails(SensitivitySettings, values | overrides, setting, message)


def test_check_describes_valid_inputs(tmp_path):
    ranges = write_ranges(tmp_path, "alfa,0,0.5\nRf,0.5,1")
    forcing = write_forcing(tmp_path)
    assert spate.check(SensitivitySettings(forcing=forcing, ranges=ranges, **HYMOD_OPTIONS)) == {
        "forcing": "900 steps of 1 d from 2020-01-01 to 2022-06-18; 535 will be scored.",
        "ranges": "Ranges for 2 of 5 parameters.",
    }
    runs = write_runs(tmp_path, pd.DataFrame(UNIFORM_SAMPLE, columns=list("aby")))
    notes = spate.check(SensitivitySettings(runs=runs, target="y"))
    assert notes == {"runs": "600 runs of 2 parameters."}
    notes = spate.check(DesignSettings(ranges=ranges, samples=100))
    assert notes == {"ranges": "400 runs of 2 parameters."}


@pytest.mark.parametrize(
    ("forcing_overrides", "options", "setting", "message"),
    [
        ({"p": -FORCING["p"]}, {}, "forcing", "negative"),
        ({"p": np.where(SEASON > 0.99, np.nan, 1)}, {}, "forcing", "gap on 2020-03"),
        ({"q": np.ones(900)}, {}, "forcing", "1 of them distinct"),
        ({"q": 500 + SEASON}, {}, "forcing", "--area-km2"),
        ({"step": "1h"}, {}, "forcing", "HyMod is daily"),
        ({}, {"precipitation": "rain"}, "precipitation", "no column 'rain'"),
        ({}, {"pet": "evap"}, "pet", "no column 'evap'"),
        ({}, {"observed": "flow"}, "observed", "no column 'flow'"),
        ({}, {"model": "hbv"}, "air_temperature", "--air-temperature"),
        ({}, {"model": "hbv", "air_temperature": "x"}, "air_temperature", "no column 'x'"),
        ({}, {"model": None}, "model", "--runs and --target"),
    ],
)
def test_check_rejects_invalid_forcing(tmp_path, forcing_overrides, options, setting, message):
    values = {"forcing": write_forcing(tmp_path, **forcing_overrides)} | HYMOD_OPTIONS | options
    assert_check_fails(SensitivitySettings, values, setting, message)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("alfa,0.9,0.1", r"alfa is 0\.9 to 0\.1"),
        ("alfa,0,2", "within 0 and 1"),
        ("gamma,0,1", "no parameter gamma"),
    ],
)
def test_check_rejects_invalid_model_ranges(tmp_path, rows, message):
    files = {"forcing": write_forcing(tmp_path), "ranges": write_ranges(tmp_path, rows)}
    assert_check_fails(SensitivitySettings, files | HYMOD_OPTIONS, "ranges", message)


@pytest.mark.parametrize(
    ("row_count", "options", "setting", "message"),
    [
        (49, {}, "runs", "only 49 samples"),
        (50, {"target": "constant"}, "target", "same in every run"),
        (50, {"target": "z"}, "target", "no column 'z'"),
        (50, {"exclude": ["z"]}, "exclude", "no column 'z'"),
        (50, {"exclude": ["a", "b"]}, "runs", "0 parameters"),
    ],
)
def test_check_rejects_invalid_runs(tmp_path, row_count, options, setting, message):
    table = pd.DataFrame(UNIFORM_SAMPLE[:row_count], columns=list("aby")).assign(constant=1)
    values = {"runs": write_runs(tmp_path, table), "target": "y"} | options
    assert_check_fails(SensitivitySettings, values, setting, message)


@pytest.mark.parametrize(
    ("rows", "setting", "message"),
    [
        ("a,0,1\na,0,2", "ranges", "listed twice"),
        ("run,0,1", "ranges", "'run' is reserved"),
        ("\n".join(f"p{index},0,1" for index in range(17)), "samples", "too large a design"),
    ],
    ids=["duplicate", "reserved", "too_large"],
)
def test_check_rejects_an_invalid_design(tmp_path, rows, setting, message):
    values = {"ranges": write_ranges(tmp_path, rows), "samples": 1_000_000}
    assert_check_fails(DesignSettings, values, setting, message)
