import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from numpy.testing import assert_allclose, assert_array_equal

import spate
from helpers import (
    GRID,
    TRANSFORM,
    make_cell_points,
    read_raster,
    simulate_hills,
    write_raster,
    write_shapes,
)
from spate import compute
from spate.io.runs.run_directory import StagingDirectory
from spate.progress import Progress
from spate.workflows.maps.steps.study_area import load_study_area
from spate.workflows.maps.steps.training_cells import sample_training_cells
from spate.workflows.protocol import Context

WEST, SOUTH, EAST, NORTH = GRID.bounds


@pytest.fixture(params=["default_run", "published_run"])
def either_run(request):
    return request.getfixturevalue(request.param)


def test_scores_and_classes_are_on_the_dem_grid_and_agree_with_the_summary(either_run):
    directory, summary = either_run.folder, either_run.summary
    scores, classes = (
        read_raster(directory / "susceptibility.tif"),
        read_raster(directory / "classes.tif"),
    )
    assert scores.min() >= 0 and scores.max() <= 1
    assert_array_equal(classes, np.digitize(scores, np.float32(summary["breaks"]), right=True) + 1)
    areas = np.bincount(classes.astype(int).ravel())[1:] * 0.0009
    assert areas.min() > 0
    assert_allclose([row["area_km2"] for row in summary["classes"]], areas)
    assert sum(row["held_out_flood_share"] for row in summary["classes"]) == pytest.approx(1)
    with rasterio.open(directory / "classes.tif") as file:
        assert (file.transform, file.crs.to_epsg(), file.compression.name) == (
            TRANSFORM,
            32633,
            "deflate",
        )
        assert file.block_shapes == [(256, 256)] and file.overviews(1)
        assert (file.colormap(1)[5], file.tags(1)["CLASS_5"]) == ((37, 52, 148, 255), "Very high")


def test_the_planted_signal_is_found(either_run):
    summary = either_run.summary
    low, high = summary["auc_spatial_interval"]
    assert 0.75 < low < summary["auc_spatial"] < high
    assert summary["event_test"]["dated"] and summary["event_test"]["auc"] > 0.8
    assert set(summary["selected_features"]) < set(summary["features"])


def test_the_published_method_gives_the_papers_tables(published_run):
    directory, summary = published_run.folder, published_run.summary
    assert {"aspect=NE", "cover=2", "twi", "rain"} <= set(summary["features"])
    assert "hand" not in summary["features"]
    assert summary["flood_samples"] == summary["other_samples"]
    best = summary["models"][summary["better_model"]]
    assert list(best["performance"])[9:] == ["Fold 10", "Mean", "Test"]
    assert best["performance"]["Test"]["auc_selected"] == summary["auc_random"]
    assert sum(best["classes"]["natural"]["floods"]) == summary["flood_samples"]
    assert_array_equal(
        *(
            read_raster(directory / f"susceptibility{s}.tif")
            for s in ("", f"_{summary['better_model']}")
        )
    )
    logistic, forest = (
        read_raster(directory / f"classes_{m}.tif").ravel() for m in ("logistic", "forest")
    )
    assert_allclose(summary["agreement"], pd.crosstab(logistic, forest, normalize=True))
    assert_array_equal(read_raster(directory / "agreement.tif").ravel(), 10 * logistic + forest)


def test_the_default_classes_capture_their_shares_of_held_out_floods(default_run):
    captured = np.cumsum(
        [row["held_out_flood_share"] for row in default_run.summary["classes"]][::-1]
    )
    assert (captured > [0.42, 0.72, 0.9, 0.96, 0.999]).all() and captured[0] < 0.65


def test_the_default_reports_uncertainty_and_applicability(default_run):
    directory, summary = default_run.folder, default_run.summary
    assert 0.005 < read_raster(directory / "uncertainty.tif").mean() < 0.15
    assert read_raster(directory / "applicability.tif").mean() == pytest.approx(
        summary["applicable_share"]
    )
    assert summary["applicable_share"] > 0.9 and summary["driver_agreement"] > 0.6
    assert next(iter(summary["importance_by_theme"])) in {
        "Elevation",
        "Height above the surroundings",
    }


def test_a_study_reruns_exactly_whatever_the_tiles_and_threads(either_run, tmp_path, monkeypatch):
    monkeypatch.setattr(compute, "TILE_CELLS", 700)
    monkeypatch.setattr(compute, "THREAD_COUNT", 5)
    monkeypatch.setattr("spate.io.runs.run_directory.MAX_RESIDENT_BYTES", 0)
    rerun = spate.run(spate.read_study(either_run.folder / "study.toml"), tmp_path / "rerun")
    assert rerun.summary["auc_spatial"] == either_run.summary["auc_spatial"]
    for path in either_run.folder.glob("*.tif"):
        assert_array_equal(read_raster(rerun.folder / path.name), read_raster(path))


def test_the_order_of_records_and_factors_does_not_matter(run, inputs, tmp_path):
    gpd.read_file(inputs["inventory"]).iloc[::-1].to_file(tmp_path / "reversed.gpkg")
    layers = [*inputs["factor"], write_raster(tmp_path / "other.tif", simulate_hills(seed=5))]
    first = run("map", **inputs | {"factor": layers})
    second = run(
        "map", **inputs | {"factor": layers[::-1], "inventory": tmp_path / "reversed.gpkg"}
    )
    assert_array_equal(
        *(read_raster(result.folder / "susceptibility.tif") for result in (first, second))
    )


@pytest.mark.parametrize("preset", ["default", "published"])
def test_clusters_with_coin_flip_labels_inflate_only_the_random_split(run, tmp_path, preset):
    rng = np.random.default_rng(0)
    centres = np.repeat(rng.uniform(5, 395, (80, 2)), 8, axis=0)
    columns, rows = (centres + rng.normal(0, 1.2, centres.shape)).T
    labels = np.repeat(rng.integers(0, 2, 80), 8)
    inventory = write_shapes(
        tmp_path / "f.gpkg", gpd.points_from_xy(*(TRANSFORM @ (columns, rows))), label=labels
    )
    dem = write_raster(tmp_path / "dem.tif", simulate_hills((400, 400)))
    summary = run("map", dem=dem, inventory=inventory, preset=preset).summary
    assert summary["auc_spatial"] == pytest.approx(0.5, abs=0.13)
    assert summary["auc_random"] > 0.9
    assert "not clearly better than guessing" in summary["headline"][1]


def sample_inputs(inputs, tmp_path, **options):
    settings = spate.MapSettings(**inputs, **options)
    area = load_study_area(settings, None, Context(StagingDirectory(tmp_path), Progress()))
    return sample_training_cells(settings, area, lambda warning: None)


def test_background_comes_from_the_surveyed_area_and_not_from_floods(inputs, tmp_path):
    area = write_shapes(tmp_path / "area.gpkg", [shapely.box(WEST + 1800, SOUTH, EAST, NORTH)])
    training = sample_inputs(inputs, tmp_path, area=area)
    assert (training.cells % GRID.width >= 60).all() and np.unique(
        training.cells
    ).size == training.cells.size
    assert training.inventory.record_counts["outside the surveyed area"] > 0


@pytest.mark.parametrize("side", [600, 3000])
def test_a_polygon_does_not_displace_points(inputs, tmp_path, side):
    cells = np.arange(6000, 12_000, 20)
    shapes = [*make_cell_points(cells), shapely.box(WEST, NORTH - 1200, WEST + side, NORTH)]
    training = sample_inputs(
        inputs | {"inventory": write_shapes(tmp_path / "f.gpkg", shapes)}, tmp_path
    )
    floods = training.cells[training.y == 1]
    assert set(cells) < set(floods) and 100 < floods.size - cells.size <= cells.size


def test_a_wide_parcel_does_not_outweigh_small_ones(inputs, tmp_path):
    cells = np.arange(6000, 12_000, 20)
    shapes = [
        *make_cell_points(cells).buffer(5),
        shapely.box(WEST, NORTH - 1200, WEST + 1200, NORTH),
    ]
    training = sample_inputs(
        inputs | {"inventory": write_shapes(tmp_path / "f.gpkg", shapes)}, tmp_path
    )
    floods = training.cells[training.y == 1]
    assert set(cells) < set(floods) and floods.size - cells.size == pytest.approx(80, abs=30)


def test_thinning_and_bias_reach_the_samples(inputs, tmp_path):
    road = write_shapes(
        tmp_path / "road.gpkg", [shapely.LineString([(WEST, NORTH - 5), (EAST, NORTH - 5)])]
    )
    near_road = {
        "inventory": write_shapes(tmp_path / "f.gpkg", make_cell_points(np.arange(0, 2400, 23)))
    }
    training = sample_inputs(inputs | near_road, tmp_path, bias=road, thin=200)
    assert 10 <= training.y.sum() < 60
    assert (training.cells // GRID.width).max() < 20


def test_an_inventory_gives_the_same_raster_however_it_is_saved(run, inputs, tmp_path):
    points = gpd.read_file(inputs["inventory"]).geometry.to_crs(4326)
    table = pd.DataFrame({"Gemeinde": "Müllheim, Süd", "lat": points.y, "lon": points.x})
    texts = {
        "cp1252": table.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"),
        "utf-8-sig": "Floods of 2021\n,,\n\n" + table.to_csv(index=False).replace("\n", "\n\n"),
    }
    for encoding, text in texts.items():
        (tmp_path / f"{encoding}.csv").write_bytes(text.encode(encoding))
    table.to_excel(tmp_path / "floods.xlsx", index=False, startrow=2)
    rasters = {
        (
            run("map", dem=inputs["dem"], inventory=path, only=["hand", "twi"]).folder
            / "susceptibility.tif"
        ).read_bytes()
        for path in [*tmp_path.glob("*.csv"), tmp_path / "floods.xlsx"]
    }
    assert len(rasters) == 1


@pytest.mark.rasterize
def test_a_name_stays_text_in_the_report(run, inputs, tmp_path):
    halves = [
        shapely.box(WEST, SOUTH, WEST + 1800, NORTH),
        shapely.box(WEST + 1800, SOUTH, EAST, NORTH),
    ]
    layer = write_shapes(
        tmp_path / "$x^$.shp", halves, name=["<script>alert(1)</script>", r"$\bad{$"]
    )
    result = run(
        "map", **inputs | {"categorical": [layer]}, zones=layer, only=["elevation", "$x^$"]
    )
    page = result.report.read_text(encoding="utf-8")
    assert "<script>" not in page and "&lt;script&gt;" in page


def test_the_fewest_floods_allowed_still_make_a_map(run, inputs, tmp_path):
    gpd.read_file(inputs["inventory"]).head(10).to_file(tmp_path / "ten.gpkg")
    for preset in ("default", "published"):
        result = run("map", dem=inputs["dem"], inventory=tmp_path / "ten.gpkg", preset=preset)
        assert np.isfinite(read_raster(result.folder / "susceptibility.tif")).all()
