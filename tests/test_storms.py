"""Design storms, reservoirs, retention basins and scenarios."""

from itertools import combinations, product

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate

import spate
from helpers import GRID, write_raster, write_series, write_shapes
from spate import InputError
from spate.elements import Element, LagReach, Reach, Reservoir, Subbasin
from spate.hydrology.design_storms import DesignStorm, compute_areal_reduction
from spate.hydrology.network import Network
from spate.hydrology.retention import RetentionProblem
from spate.hydrology.routing import route_element
from spate.io.basin_models.hms import write_hms_basin
from spate.io.basin_models.reservoirs import read_reservoirs
from spate.io.basin_models.storm_depths import read_storm_depths
from spate.settings import WORKFLOWS
from spate.settings.source import Source

PATTERNS = ["uniform", "alternating-block", "nrcs-1", "nrcs-1a", "nrcs-2", "nrcs-3"]
AREA_M2 = 10.8e6
DEPTH_TABLE = "duration_hours,10,100\n0.25,20,30\n1,40,60\n2,46,70\n12,60,90\n"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Four sub-basins with a curve number of 80, in a valley that drains south."""
    directory, (rows, columns) = tmp_path_factory.mktemp("valley"), np.mgrid[:100, :120]
    dem = write_raster(directory / "dem.tif", np.abs(columns - 60) * 3.0 + (100 - rows))
    settings = spate.BasinsSettings(dem=dem, count=4, curve_number=80)
    return spate.run(settings, directory / "basins").folder / "basins.gpkg"


@pytest.fixture(autouse=True)
def skip_rendering(monkeypatch):
    """The figures are still built. Rendering them would take most of each run's time."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *arguments, **options: None)


def compute_runoff_mm(depth, curve_number):
    retention = 25400 / curve_number - 254
    return (depth - 0.2 * retention) ** 2 / (depth + 0.8 * retention)


def read_outlet_peaks(result):
    return pd.read_csv(result.folder / "peaks.csv").query("name == 'outlet'")


def write_text(directory, text):
    (directory / "table.csv").write_text(text)
    return directory / "table.csv"


def edit_subbasins(model, path, **columns):
    gpd.read_file(model, layer="subbasins").assign(**columns).to_file(path, layer="subbasins")
    gpd.read_file(model, layer="reaches").to_file(path, layer="reaches")
    return path


@pytest.mark.parametrize(
    ("options", "depth", "curve_number"),
    [
        ({"pattern": "uniform"}, 100, 80),
        ({"pattern": "nrcs-2", "climate_factor": 1.2}, 120, 80),
        ({"pattern": "alternating-block", "antecedent": "wet"}, 100, 23 * 80 / (10 + 0.13 * 80)),
        ({"antecedent": "dry", "step": 7}, 100, 4.2 * 80 / (10 - 0.058 * 80)),
        ({"areal_reduction": True}, 100 * compute_areal_reduction(10.8, 6), 80),
    ],
)
def test_volume_matches_the_curve_number_equation(run, model, options, depth, curve_number):
    result = run("storm", basins=model, depth=100, duration=6, **options)
    [volume] = read_outlet_peaks(result)["volume_m3"]
    assert volume == pytest.approx(compute_runoff_mm(depth, curve_number) * AREA_M2 / 1e3, rel=1e-3)
    assert "not calibrated" in result.summary["headline"][1]
    assert sum(row["peak_share"] for row in result.summary["contribution"].values()) == (
        pytest.approx(1)
    )


def test_long_storm_on_impervious_ground_reaches_the_rational_peak(run, model, tmp_path):
    impervious = edit_subbasins(model, tmp_path / "edited.gpkg", curve_number=100)
    result = run("storm", basins=impervious, depth=120, duration=12)
    assert result.summary["peak_m3s"] == pytest.approx(10 * 10.8 / 3.6, rel=1e-4)


@given(st.sampled_from(PATTERNS), st.floats(0.1, 72), st.sampled_from([1 / 60, 0.25, 1]))
def test_hyetograph_has_the_depth_and_the_duration(pattern, duration, step):
    depths = DesignStorm(duration, pd.Series({duration: 80})).build_hyetograph(pattern, step)
    assert depths.sum() == pytest.approx(80) and depths.min() >= 0
    assert duration - 1e-5 <= depths.size * step < duration + step


def test_alternating_blocks_hold_the_depth_of_every_duration():
    curve = pd.Series({1: 40, 2: 50, 3: 56, 6: 66})
    depths = pd.Series(DesignStorm(6, curve).build_hyetograph("alternating-block", 0.5))
    assert_allclose([depths.rolling(2 * hours).sum().max() for hours in curve.index], curve)


def test_nrcs_type_2_has_its_published_shape():
    depths = DesignStorm(24, pd.Series({24: 1000})).build_hyetograph("nrcs-2", 0.5)
    assert (depths[:24].sum(), depths[23]) == pytest.approx((663, 380))
    six_hours = DesignStorm(6, pd.Series({6: 1000})).build_hyetograph("nrcs-2", 0.25)
    assert six_hours.max() == pytest.approx(306 / 0.707, rel=0.02)


def test_table_gives_the_critical_duration_of_each_return_period(run, model, tmp_path):
    result = run("storm", basins=model, depths=write_text(tmp_path, DEPTH_TABLE))
    peaks = read_outlet_peaks(result).set_index(["return_period_years", "duration_hours"])
    single = run("storm", basins=model, depth=70, duration=2, step=3).summary["peak_m3s"]
    assert len(peaks) == 8 and peaks["peak_m3s"][100, 2] == pytest.approx(single)
    critical = [(s["return_period_years"], s["duration_hours"]) for s in result.summary["storms"]]
    assert critical == list(peaks["peak_m3s"].groupby(level=0).idxmax())
    hydrographs = pd.read_csv(result.folder / "hydrographs.csv").groupby("storm")["outlet"]
    assert_allclose(hydrographs.max(), peaks["peak_m3s"][critical])


@pytest.mark.parametrize(
    "text",
    [
        "duration_hours,10,100\n0.5,25.4,50.8\n24,76.2,127\n",
        "Dauer;T 10 a;T 100 a\n30 min;25,4;50,8\n1 d;76,2;127\n",
        "Duration (min),10-year (in),100-year (in)\n1440,3,5\n30,1,2\n",
        "duration_h,10% AEP,1% AEP\n5e-1,25.4,50.8\n24,76.2,127\n",
        "return_period,duration_h,depth_mm\n10,0.5,25.4\n10,24,76.2\n100,0.5,50.8\n100,24,127\n",
        "duration_h,10 (mm/h),100 (mm/h)\n0.5,50.8,101.6\n24,3.175,5.29166667\n",
    ],
)
def test_layouts_of_a_depth_table_are_equivalent(tmp_path, text):
    depths = read_storm_depths(Source(write_text(tmp_path, text)))
    assert (list(depths.index), list(depths)) == ([0.5, 24], [10, 100])
    assert_allclose(depths, [[25.4, 50.8], [76.2, 127]])


@pytest.mark.parametrize(
    ("setting", "value", "others", "message"),
    [
        ("depth", 2000, {"duration": 1}, "world records"),
        ("duration", None, {"depth": 50}, "incomplete"),
        ("depths", "duration,10\n5,10\n60,30\n", {}, "not a duration with a unit"),
        ("depths", "duration_h,10\n1:30,10\n6,30\n", {}, "not a duration"),
        ("depths", "duration_h,10\n1,30\n6,9\n", {}, "intensities"),
        ("depths", "duration_h,10\n1,-30\n6,50\n", {}, "positive depth"),
        ("duration", 48, {"depths": DEPTH_TABLE}, "from 0.25 to 12 h"),
        ("return_period", 50, {"depths": DEPTH_TABLE}, "one of 10, 100"),
        ("retention_volume", None, {"retention_count": 2}, "needs a volume"),
        ("reservoirs", "site,volume_m3,release_m3s\nS09,1000,1\n", {}, "'S09' is not in"),
        ("reservoirs", "site,storage,outflow\nS02,0,0\nS02,9,1\n", {}, "states no unit"),
        ("reservoirs", "site,storage_m3,outflow\nS02,5,3\nS02,9,1\n", {}, "without falling"),
    ],
)
def test_invalid_storm_input_is_attributed_to_its_setting(
    model, tmp_path, setting, value, others, message
):
    values = {setting: value} | others
    if setting in ("reservoirs", "retention_volume"):
        values |= {"depth": 50, "duration": 1}
    values = {k: write_text(tmp_path, v) if isinstance(v, str) else v for k, v in values.items()}
    with pytest.raises(InputError, match=message) as raised:
        spate.check(WORKFLOWS["storm"].parse(values | {"basins": model}))
    assert raised.value.setting == setting


def test_simulation_that_cannot_fit_is_refused_with_its_estimate(tmp_path):
    basins = [
        Subbasin(name=f"S{n}", downstream="R0", area=1, curve_number=80, lag=1) for n in range(300)
    ]
    reaches = [Reach(name=f"R{n}", downstream=f"R{n + 1}", k=1000, x=0.2) for n in range(200)]
    write_hms_basin(tmp_path / "slow.basin", [*basins, *reaches, Element(name="R200")], "metric")
    rain = write_series(tmp_path / "rain.csv", "1min", rain=[1, 2, 1])
    with pytest.raises(InputError, match=r"needs about [\d.e+]+ GB"):
        spate.check(spate.SimulateSettings(basins=tmp_path / "slow.basin", rain=rain))


def test_unstable_reach_is_reported_and_its_flow_is_not_negative(run, tmp_path):
    elements = [
        Subbasin(name="Hill", downstream="River", area=20, curve_number=90, lag=0.5),
        Reach(name="River", k=3, x=0.3, subreaches=1),
    ]
    write_hms_basin(tmp_path / "model.basin", elements, "metric")
    rain = write_series(tmp_path / "rain.csv", "15min", rain=[0, 30, 30, 0])
    result = run("simulate", basins=tmp_path / "model.basin", rain=rain)
    assert "unstable at a step of 15 min in River" in result.summary["warnings"][0]
    assert result.summary["balance"]["error_percent"] > 1
    assert pd.read_csv(result.folder / "discharge.csv")["outlet"].min() == 0


@pytest.mark.parametrize("step", [1 / 12, 1])
def test_level_pool_matches_the_integrated_storage_equation(step):
    reservoir = Reservoir(name="Dam", storage=(0, 2e4, 1e5, 1.1e5), outflow=(0, 2, 5, 40))
    hours = np.arange(0, 30, step)
    inflow = np.interp(hours, [0, 3, 9], [0, 20, 0])

    def compute_rate(storage, hour):
        outflow = np.interp(storage, reservoir.storage, reservoir.outflow)
        return 3600 * (np.interp(hour, hours, inflow) - outflow)

    storage = integrate.odeint(compute_rate, 0, hours, hmax=0.05)[:, 0]
    expected = np.interp(storage, reservoir.storage, reservoir.outflow)
    actual = route_element(reservoir, inflow, step)
    assert actual.max() == pytest.approx(expected.max(), rel=0.01)
    assert_allclose(actual, expected, atol=0.03 * expected.max())


def test_reservoir_table_is_converted_from_its_units(tmp_path):
    path = write_text(tmp_path, "Storage (acre-ft),Outflow (cfs)\n1,10\n2,30\n")
    [reservoir] = read_reservoirs(Source(path)).values()
    assert_allclose(reservoir.storage, [0, 1233.48, 2466.96], rtol=1e-5)
    assert_allclose(reservoir.outflow, [0, 0.283168, 0.849505], rtol=1e-5)


def build_retention_problem(volume, release=None):
    """Triangular floods of 6 h. That of Late is the largest, but it misses the outlet's peak."""
    sources = {"Early": (10, 0), "Middle": (30, 0), "Small": (20, 1), "Late": (40, 20)}
    elements, flows, hours = [Element(name="Town")], {}, np.arange(0, 60, 0.1)
    for name, (peak, delay) in sources.items():
        elements += [
            Subbasin(name=name, downstream=f"{name} reach", area=1, curve_number=80, lag=1),
            LagReach(name=f"{name} reach", downstream="Town", k=delay),
        ]
        flows[name] = np.interp(hours, [0, 3, 6], [0, peak, 0])
    return RetentionProblem(Network(elements, 0.1), flows, volume, release)


def test_retention_basin_cuts_the_top_of_a_triangular_flood():
    volume = 0.5 * 6 * 3600 * 30 / 9  # the part of Middle's flood above 20 m³/s
    sites = build_retention_problem(volume).rank_sites()
    assert sites["release_m3s"]["Middle"] == pytest.approx(20, rel=0.05)
    assert sites["peak_reduction_percent"]["Late"] == pytest.approx(0, abs=0.01)
    assert sites.index[-1] == "Late"


def test_retention_basin_stores_no_more_than_its_volume():
    inflow = np.interp(np.arange(400), [0, 30, 60], [0, 30, 0])
    outflow = route_element(Reservoir.from_volume("Basin", 5e4, 4), inflow, 0.1)
    storage = np.cumsum(inflow - outflow) * 360
    assert (storage.max(), storage[-1]) == pytest.approx((5e4, 0), abs=1e-6)
    assert outflow[storage < 49_999].max() == pytest.approx(4) and outflow.max() > 20


def test_best_pair_of_basins_equals_an_exhaustive_search():
    problem = build_retention_problem(4e4)
    plan = problem.select_sites(2)
    expected = min(
        problem.compute_outlet_flow(dict(zip(pair, releases, strict=True))).max()
        for pair in combinations(problem.sites, 2)
        for releases in product(np.arange(2, 26, 1.5), repeat=2)
    )
    assert len(plan) == 2 and plan["outlet_peak_m3s"].iloc[-1] <= 1.01 * expected


def test_retention_plan_can_be_simulated_and_exported(run, model):
    storm = {"depth": 80, "duration": 2}
    result = run("storm", basins=model, **storm, retention_volume=3e4, retention_count=2)
    expected = result.summary["retention_plan"][-1]["outlet_peak_m3s"]
    assert expected < result.summary["retention_sites"][0]["outlet_peak_m3s"]
    points = gpd.read_file(result.folder / "importance.gpkg", layer="retention").set_index("name")
    outlets = gpd.read_file(model, layer="outlets").set_index("id")
    assert len(points) == 2 and points.geom_equals(outlets.loc[points.index]).all()
    built = run("storm", basins=model, **storm, reservoirs=result.folder / "retention_plan.csv")
    assert built.summary["peak_m3s"] == pytest.approx(expected, rel=1e-6)
    exported = run("storm", basins=built.folder / "model.basin", **storm)
    assert exported.summary["peak_m3s"] == pytest.approx(expected, rel=0.03)


def test_edited_curve_number_updates_only_a_derived_lag(run, model, tmp_path):
    storm = {"depth": 80, "duration": 1}
    urban = run("basins", dem=model.parents[1] / "dem.tif", count=4, curve_number=95).folder
    expected = run("storm", basins=urban, **storm).summary["peak_m3s"]
    edited = edit_subbasins(model, tmp_path / "edited.gpkg", curve_number=95)
    assert run("storm", basins=edited, **storm).summary["peak_m3s"] == pytest.approx(expected)
    fixed = edit_subbasins(model, tmp_path / "fixed.gpkg", curve_number=95, lag_hours=3)
    summary = run("storm", basins=fixed, **storm).summary
    assert summary["peak_m3s"] < expected / 2 and not summary["warnings"]


def test_land_cover_change_equals_the_edited_model(run, model, tmp_path):
    west, south, east, north = GRID.bounds
    half = shapely.box(west, south, (west + east) / 2, north)
    change = write_shapes(tmp_path / "town.gpkg", [half], curve_number=[96])
    subbasins = gpd.read_file(model, layer="subbasins")
    curve_numbers = 80 + 16 * subbasins.intersection(half).area / subbasins.area
    edited = edit_subbasins(model, tmp_path / "edited.gpkg", curve_number=curve_numbers)
    storm = {"basins": model, "depth": 80, "duration": 2, "step": 5}
    expected = run("storm", **storm | {"basins": edited}).summary["peak_m3s"]
    for option in ({"land_cover_change": change}, {"scenario": edited}):
        summary = run("storm", **storm, **option).summary
        assert summary["scenario_peak_m3s"] == pytest.approx(expected, rel=1e-4)
        assert summary["peak_m3s"] < expected
