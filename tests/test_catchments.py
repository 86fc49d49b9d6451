"""The commands basins, simulate, importance and catchment, from input files to output files."""

import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from numpy.testing import assert_allclose

import spate
from helpers import (
    GRID,
    MAPS,
    SERIES,
    make_cell_points,
    needs_real_data,
    simulate_rain,
    write_raster,
    write_series,
    write_shapes,
)
from spate import InputError
from spate.hydrology.measures import MEASURES
from spate.settings import WORKFLOWS

ROWS, COLUMNS = np.mgrid[:100, :120]
VALLEY_HEIGHTS = np.abs(COLUMNS - 60) * 3.0 + (100 - ROWS)  # drains south along column 60
WEST, SOUTH, EAST, NORTH = GRID.bounds


@pytest.fixture(scope="module")
def valley_dem(tmp_path_factory):
    return write_raster(tmp_path_factory.mktemp("valley") / "dem.tif", VALLEY_HEIGHTS)


@pytest.fixture(scope="module")
def basins_gpkg(valley_dem, tmp_path_factory):
    settings = spate.BasinsSettings(dem=valley_dem, count=4)
    return spate.run(settings, tmp_path_factory.mktemp("basins")).folder / "basins.gpkg"


@pytest.fixture(scope="module")
def rain_csv(tmp_path_factory):
    return write_series(
        tmp_path_factory.mktemp("rain") / "rain.csv", "10min", rain=simulate_rain(3000)
    )


@pytest.fixture(scope="module")
def discharge_csv(basins_gpkg, rain_csv, tmp_path_factory):
    settings = spate.SimulateSettings(basins=basins_gpkg, rain=rain_csv)
    return spate.run(settings, tmp_path_factory.mktemp("simulation")).folder / "discharge.csv"


@pytest.fixture
def check_command(valley_dem, basins_gpkg, rain_csv, discharge_csv):
    """Call `spate.check` with valid settings, except for `overrides`."""
    defaults = {
        "basins": {"dem": valley_dem},
        "simulate": {"basins": basins_gpkg, "rain": rain_csv},
        "importance": {"discharge": discharge_csv, "target": "outlet", "basins": basins_gpkg},
        "catchment": {"dem": valley_dem, "rain": rain_csv, "count": 4},
    }

    def check_command(command, **overrides):
        return spate.check(WORKFLOWS[command].parse(defaults[command] | overrides))

    return check_command


@pytest.fixture(scope="module")
def invalid_files(tmp_path_factory):
    """The path of each file, by its name."""
    directory = tmp_path_factory.mktemp("invalid")
    (directory / "text.txt").write_text("not data")
    (directory / "text.basin").write_text("not data")
    write_raster(directory / "code_200.tif", np.full(GRID.shape, 200, np.uint8))
    write_raster(directory / "top_row.tif", np.where(ROWS == 0, 70, 0).astype(np.uint8))
    write_shapes(directory / "same_cell.gpkg", make_cell_points([3060, 3060]), name=["A", "B"])
    write_series(directory / "negative.csv", rain=[1, -2, 3])
    write_series(directory / "gaps.csv", rain=[np.nan, 1] * 50)
    write_series(directory / "drizzle.csv", rain=np.r_[1, np.zeros(300)])
    write_series(
        directory / "short.csv",
        a=simulate_rain(50),
        b=simulate_rain(50, 1),
        outlet=simulate_rain(50, 2),
    )
    return {path.name: path for path in directory.iterdir()}


def read_basin_layer(result, layer="subbasins"):
    return gpd.read_file(result.folder / "basins.gpkg", layer=layer).set_index("id")


def assert_valid_partition(result):
    subbasins = read_basin_layer(result)
    upstream_area = read_basin_layer(result, "outlets")["upstream_area_km2"]
    assert subbasins["downstream_id"].isna().sum() == 1 and subbasins.is_valid.all()
    inflow_area = upstream_area.groupby(subbasins["downstream_id"]).sum()
    assert_allclose(
        subbasins["area_km2"] + inflow_area.reindex(subbasins.index, fill_value=0),
        upstream_area,
        atol=1e-4,
    )
    total_area = shapely.area(subbasins.geometry.to_numpy()).sum()
    assert total_area == pytest.approx(subbasins.union_all().area)


@needs_real_data
@pytest.mark.parametrize(
    "dem",
    [
        "golestan-factors/Elevation.tif",
        "guyandotte-fema/demvoid_huc5070101.txt|crs=EPSG:26917",
        "dems/zion_srtm_degrees.tif",
    ],
)
def test_real_subbasins_partition_the_catchment_into_one_tree(run, dem):
    result = run("basins", dem=f"{MAPS}/{dem}", count=15)
    assert_valid_partition(result)
    area = read_basin_layer(result)["area_km2"]
    assert len(area) == 15 and area.max() < 6 * area.min()


def test_parameters_of_a_synthetic_valley(run, valley_dem):
    result = run("basins", dem=valley_dem, count=2, curve_number=80, celerity=2)
    table = read_basin_layer(result)
    assert_allclose(table["area_km2"], 5.4)
    assert_allclose(table["outlet_distance_km"], [0, 1.5])
    assert_allclose(table["flow_path_km"], 0.03 * (60 + 49))
    assert_allclose(table["slope_percent"], 100 * np.hypot(3, 1) / 30, rtol=0.01)
    assert list(table["min_elevation_m"]) == [1, 51] and list(table["curve_number"]) == [80, 80]
    k_hours = read_basin_layer(result, "reaches")["k_hours"]
    assert k_hours.to_dict() == pytest.approx({"S02": 1500 / 2 / 3600})


def test_outlet_is_snapped_to_the_stream(run, valley_dem):
    [point] = make_cell_points([49 * 120 + 57])
    summary = run("basins", dem=valley_dem, outlet=f"{point.x},{point.y}", count=1).summary
    assert (summary["outlet_shift_m"], summary["area_km2"]) == pytest.approx((90, 5.4))


def test_split_by_area_threshold(run, inputs):
    result = run("basins", dem=inputs["dem"], threshold=0.2)
    assert_valid_partition(result)
    upstream_area = read_basin_layer(result, "outlets")["upstream_area_km2"]
    assert len(upstream_area) > 1 and upstream_area.min() >= 0.2


def test_split_at_gauges(run, valley_dem, tmp_path):
    gauges = write_shapes(
        tmp_path / "gauges.gpkg", make_cell_points([24 * 120 + 61]), name=["Mill"]
    )
    table = read_basin_layer(run("basins", dem=valley_dem, split_at=gauges))
    assert table["area_km2"].to_dict() == pytest.approx({"S01": 8.1, "Mill": 2.7})


def test_split_by_nested_polygons(run, valley_dem, tmp_path):
    polygons = [shapely.box(WEST, NORTH - 750, EAST, NORTH), shapely.box(*GRID.bounds)]
    path = write_shapes(tmp_path / "polygons.gpkg", polygons, name=["Top", "All"])
    table = read_basin_layer(run("basins", dem=valley_dem, subbasins=path))
    assert table["area_km2"].to_dict() == pytest.approx({"All": 8.1, "Top": 2.7})
    assert table.loc["Top", "downstream_id"] == "All"


def test_curve_numbers_from_land_cover_and_soil(run, valley_dem, tmp_path):
    cover = write_raster(tmp_path / "cover.tif", np.where(ROWS < 50, 10, 40).astype(np.uint8))
    halves = [
        shapely.box(WEST, SOUTH, WEST + 1800, NORTH),
        shapely.box(WEST + 1800, SOUTH, EAST, NORTH),
    ]
    soil = write_shapes(tmp_path / "soil.gpkg", halves, hsg=["A", "d"])
    options = {"dem": valley_dem, "count": 2, "land_cover": cover, "soil": soil}
    result = run("basins", **options)
    assert_allclose(read_basin_layer(result)["curve_number"], [(67 + 89) / 2, (30 + 77) / 2])
    edited_table = tmp_path / "edited.csv"
    pd.read_csv(result.folder / "curve_numbers.csv").assign(A=60, D=70).to_csv(edited_table)
    result = run("basins", **options, curve_number_table=edited_table)
    assert_allclose(read_basin_layer(result)["curve_number"], 65)
    with pytest.raises(InputError, match=r"10, 40 is not in nlcd\.csv"):
        run("basins", **options, land_cover_codes="nlcd")


def test_simulation_reads_the_basin_file_and_edited_attributes(
    run, basins_gpkg, rain_csv, tmp_path
):
    def simulate_losses(model):
        return run("simulate", basins=model, rain=rain_csv).summary["balance"]["losses_mm"]

    expected = simulate_losses(basins_gpkg)
    assert expected > 0
    assert simulate_losses(basins_gpkg.with_name("model.basin")) == pytest.approx(expected)
    edited = tmp_path / "impervious.gpkg"
    for layer in ("subbasins", "reaches"):
        gpd.read_file(basins_gpkg, layer=layer).assign(curve_number=100).to_file(
            edited, layer=layer
        )
    assert simulate_losses(edited) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("no_reset", "event_depths"), [(False, [50, 50]), (True, [100])])
def test_no_reset_treats_two_storms_as_one_event(
    run, basins_gpkg, tmp_path, no_reset, event_depths
):
    rain = write_series(tmp_path / "rain.csv", rain=np.tile(np.r_[50, np.zeros(47)], 2))
    result = run("simulate", basins=basins_gpkg, rain=rain, no_reset=no_reset)
    retention = 25400 / 75 - 254
    expected_mm = sum((p - 0.2 * retention) ** 2 / (p + 0.8 * retention) for p in event_depths)
    volume_m3 = pd.read_csv(result.folder / "discharge.csv")["outlet"].sum() * 3600
    assert volume_m3 / 10.8e6 * 1000 == pytest.approx(expected_mm)


@pytest.mark.parametrize("per_subbasin", [False, True])
def test_gauges_are_weighted_without_implausible_depths(run, basins_gpkg, tmp_path, per_subbasin):
    rain = write_series(tmp_path / "rain.csv", north=[10, 450, 0], south=[30, 5, 0])
    points = make_cell_points([60, 99 * 120 + 60])
    gauges = write_shapes(tmp_path / "gauges.gpkg", points, id=["north", "south"])
    summary = run(
        "simulate", basins=basins_gpkg, rain=rain, gauges=gauges, basin_wide_rain=not per_subbasin
    ).summary
    assert summary["balance"]["rain_mm"] == pytest.approx(25, rel=0.01)
    assert "450" in summary["warnings"][0]
    reductions = summary["peak_fall_percent"]
    assert (reductions["S04"] < reductions["S01"] / 5) == per_subbasin


@needs_real_data
def test_the_three_series_that_sum_to_the_outlet_rank_first(run, tmp_path):
    rain = pd.read_csv(SERIES / "rain-sauerland-hourly/rain_mm_wide.csv", index_col=0, nrows=26_304)
    rain = rain.loc[:, rain.isna().mean() < 0.1].where(rain < 300)
    flows = (rain - 0.3).clip(lower=0).rolling(4).mean()
    expected = list(flows.columns[[1, 2, 4]])
    flows["outlet"] = flows[expected].sum(axis=1, skipna=False).shift(2)
    flows["unrelated"] = simulate_rain(26_304)
    flows.to_csv(tmp_path / "flows.csv")
    result = run("importance", discharge=tmp_path / "flows.csv", target="outlet", lead=[2])
    table = pd.read_csv(result.folder / "ranking.csv", index_col="name")
    assert list(table)[:9] == [*MEASURES, "mean_rank", "group"]
    assert set(table.index[:3]) == set(expected) and table.loc["unrelated", "group"] == "minor"
    assert table.loc["unrelated", ["eta2", "delta", "beta_ks"]].max() < 0.05
    assert {site["name"] for site in result.summary["gauge_plan"]} == set(expected)
    assert result.summary["leads"]["2"]["skill_curve"][2]["r2"] > 0.999
    assert not any("poor fit" in sentence for sentence in result.summary["headline"])


def test_poor_fit_is_in_the_headline(run, tmp_path):
    a, b, outlet = np.random.default_rng(0).uniform(size=(3, 300))
    flows = write_series(tmp_path / "flows.csv", a=a, b=b, outlet=outlet)
    summary = run("importance", discharge=flows, target="outlet").summary
    assert any("poor fit" in sentence for sentence in summary["headline"])


def test_catchment_maps_each_lead_and_the_priorities(run, inputs, rain_csv, default_run):
    result = run(
        "catchment", dem=inputs["dem"], rain=rain_csv, count=6, lead=[0, 2], map=default_run.folder
    )
    path = result.folder / "importance.gpkg"
    layer = gpd.read_file(path, layer="importance").set_index("name")
    ranking = pd.read_csv(result.folder / "ranking_lead_2.csv", index_col="name")
    assert_allclose(layer["spfi_lead_2"][ranking.index], ranking["spfi"], rtol=1e-6)
    assert "S01" not in [site["name"] for site in result.summary["gauge_plan"]]
    priorities = gpd.read_file(path, layer="priority").set_index("name")
    assert priorities["priority"].to_dict() == result.summary["priority"]
    is_susceptible = priorities["high_percent"] > priorities["high_percent"].median()
    assert is_susceptible.any()
    groups = {
        name: row["contribution_group"] for name, row in result.summary["contribution"].items()
    }
    assert priorities["group"].to_dict() == groups
    assert list(priorities["priority"].isin(["both", "local"])) == list(is_susceptible)


@pytest.mark.parametrize("is_design_storm", [False, True])
def test_one_storm_ranks_by_contribution_alone(run, valley_dem, tmp_path, is_design_storm):
    rain = {"rain": write_series(tmp_path / "rain.csv", rain=[30, 30])}
    storm = {"depth": 60, "duration": 2}
    result = run("catchment", dem=valley_dem, count=4, **storm if is_design_storm else rain)
    ranking = pd.read_csv(result.folder / "ranking.csv")
    assert ranking["peak_share"].is_monotonic_decreasing and ranking["mean_rank"].isna().all()
    assert ranking["peak_share"].sum() == pytest.approx(1)
    visible = [layer["layername"] for layer in result.summary["layers"] if layer["visible"]]
    assert visible == ["reaches", "contribution"]


def test_catchment_equals_its_three_commands(run, valley_dem, rain_csv, discharge_csv):
    combined = run("catchment", dem=valley_dem, rain=rain_csv, count=4)
    stepwise = run("importance", discharge=discharge_csv, target="outlet")
    assert combined.summary["kind"] == stepwise.summary["kind"] == "simulated local runoff"
    for name in ("ranking.csv", "gauge_plan.csv"):
        assert (combined.folder / name).read_text() == (stepwise.folder / name).read_text()


@pytest.mark.parametrize(
    ("removed_file", "kind", "warning_count"),
    [
        ("peak_fall.csv", "simulated local runoff", 0),
        ("summary.json", "given series", 0),
        ("total_flow.csv", "given series", 1),
    ],
)
def test_simulation_is_recognised_by_its_summary(
    run, discharge_csv, tmp_path, removed_file, kind, warning_count
):
    directory = shutil.copytree(discharge_csv.parent, tmp_path / "copy")
    (directory / removed_file).unlink()
    summary = run("importance", discharge=directory / "discharge.csv", target="outlet").summary
    assert (summary["kind"], len(summary["warnings"])) == (kind, warning_count)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("basins", {"dem": "120 × 100 cells of 30 m", "outlet": "10.8 km², in 15 sub-basins"}),
        (
            "simulate",
            {"basins": "4 sub-basins, covering 10.8 km²", "rain": "3,000 steps of 10 min"},
        ),
        ("importance", {"discharge": "3,000 have all 4 series", "basins": "4 of them match"}),
        (
            "catchment",
            {"outlet": "in 4 sub-basins", "rain": f"{simulate_rain(3000).sum():,.0f} mm"},
        ),
    ],
)
def test_check_describes_the_inputs(check_command, command, expected):
    notes = check_command(command)
    for setting, text in expected.items():
        assert text in notes[setting]


@pytest.mark.parametrize(
    ("command", "setting", "value", "message"),
    [
        ("basins", "dem", "text.txt", "raster"),
        ("basins", "outlet", "15,45", "not near a stream"),
        ("basins", "split_at", "same_cell.gpkg", "B is in the same cell as A"),
        ("basins", "subbasins", "same_cell.gpkg", "no polygons"),
        ("basins", "land_cover", "code_200.tif", "200 is not in worldcover"),
        ("basins", "curve_number_map", "code_200.tif", "from 200 to 200"),
        ("basins", "curve_number_map", "top_row.tif", "no cell of sub-basin S01"),
        ("simulate", "basins", "text.txt", "not a GeoPackage"),
        ("simulate", "basins", "text.basin", "Unit System"),
        ("simulate", "rain", "negative.csv", "negative"),
        ("simulate", "rain", "gaps.csv", "no time at which the flow is known"),
        ("simulate", "rain", "short.csv", "3 columns of rain.*--gauges"),
        ("importance", "discharge", "short.csv", "100 are needed"),
        ("importance", "target", "mouth", "no column 'mouth'.*S01, S02"),
        ("importance", "exclude", ("S09",), "no column 'S09'"),
        ("importance", "basins", "same_cell.gpkg", "S01"),
        ("importance", "map", "text.txt", "summary.json"),
        ("catchment", "count", 1, "only one sub-basin"),
        ("catchment", "rain", "drizzle.csv", "has no flood"),
        ("catchment", "map", "text.txt", "summary.json"),
    ],
)
def test_check_attributes_an_invalid_input_to_its_setting(
    check_command, invalid_files, command, setting, value, message
):
    with pytest.raises(InputError, match=message) as raised:
        check_command(command, **{setting: invalid_files.get(value, value)})
    assert raised.value.setting == setting


def test_check_rejects_gauges_that_match_no_rain_column(check_command, invalid_files):
    with pytest.raises(InputError) as raised:
        check_command(
            "simulate", rain=invalid_files["short.csv"], gauges=invalid_files["same_cell.gpkg"]
        )
    assert raised.value.setting == "gauges"


def test_check_rejects_a_run_without_a_susceptibility_map(check_command, basins_gpkg):
    with pytest.raises(InputError, match="no susceptibility map") as raised:
        check_command("importance", map=basins_gpkg.parent)
    assert raised.value.setting == "map"
