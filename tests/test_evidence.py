"""Maps from no inventory, and from partial, meaningless and leaking ones."""

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import spate
from helpers import MAPS, TRANSFORM, needs_real_data, read_raster, write_raster, write_shapes
from spate import InputError

# Three simulated valleys run south. Their floors are the flood paths.
ROWS, COLUMNS = np.mgrid[:200, :300]
OFFSETS = np.abs(COLUMNS % 100 - 50)
IS_FLOOD_PATH = (OFFSETS <= 4) & (ROWS >= 30)
IS_WEST, IS_EAST = COLUMNS < 100, COLUMNS >= 200


def write_points(path, mask, count, **columns):
    cells = np.random.default_rng(0).choice(np.flatnonzero(mask), count, replace=False)
    x, y = TRANSFORM @ (COLUMNS.take(cells) + 0.5, ROWS.take(cells) + 0.5)
    return write_shapes(path, gpd.points_from_xy(x, y), **columns)


def read_output(run, name):
    return read_raster(run.folder / f"{name}.tif")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Floods were reported only in the western valley, which is also the lowest."""
    directory = tmp_path_factory.mktemp("valleys")
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=ROWS.shape), 2)
    heights = (
        500 + 3 * (OFFSETS - 4).clip(0) + 0.2 * OFFSETS - 0.3 * ROWS + 0.5 * COLUMNS + 3 * noise
    )
    heights -= 0.5 * (COLUMNS % 100 - 50) * (OFFSETS <= 4)
    return {
        "dem": write_raster(directory / "dem.tif", heights.astype(np.float32)),
        "inventory": write_points(directory / "floods.gpkg", IS_FLOOD_PATH & IS_WEST, 200),
    }


@pytest.fixture(scope="module")
def terrain_run(study, tmp_path_factory):
    return spate.run(spate.MapSettings(dem=study["dem"]), tmp_path_factory.mktemp("terrain"))


@pytest.fixture(scope="module")
def partial_run(study, tmp_path_factory):
    return spate.run(spate.MapSettings(**study), tmp_path_factory.mktemp("partial"))


def test_a_dem_alone_gives_an_untested_map_of_the_valleys(terrain_run):
    summary, classes = terrain_run.summary, read_output(terrain_run, "classes")
    assert summary["auc_spatial"] is summary["auc_random"] is None
    assert "untested here" in summary["headline"][0] and summary["basis"] == "terrain"
    assert (
        roc_auc_score(IS_FLOOD_PATH.ravel(), read_output(terrain_run, "susceptibility").ravel())
        > 0.95
    )
    assert classes[IS_FLOOD_PATH].min() > 1 and np.mean(classes[~IS_FLOOD_PATH] == 1) > 0.35
    assert not read_output(terrain_run, "evidence").any()


def test_a_flat_plain_is_not_called_safe(run, tmp_path):
    heights = 10 + 0.002 * ROWS + np.random.default_rng(0).normal(0, 0.2, ROWS.shape)
    result = run("map", dem=write_raster(tmp_path / "plain.tif", heights.astype(np.float32)))
    assert read_output(result, "classes").min() > 1


def test_given_rivers_raise_the_ground_beside_them(run, study, terrain_run, tmp_path):
    river = shapely.LineString([TRANSFORM @ (90.5, 0), TRANSFORM @ (90.5, 200)])
    rivers = write_shapes(tmp_path / "rivers.gpkg", [river])
    assert (read_output(terrain_run, "classes")[:, 90] == 1).all()
    assert (read_output(run("map", dem=study["dem"], rivers=rivers), "classes")[:, 90] > 1).all()
    distances = read_output(run("terrain", dem=study["dem"], rivers=rivers), "river_distance")
    assert_allclose(distances, 30 * np.abs(COLUMNS - 90))


def test_unreported_valleys_are_never_lower_than_on_the_terrain_map(partial_run, terrain_run):
    classes, evidence = (read_output(partial_run, name) for name in ("classes", "evidence"))
    assert partial_run.summary["model_weight"] > 0
    assert not evidence[IS_EAST].any() and evidence[IS_FLOOD_PATH & IS_WEST].mean() > 0.95
    assert (classes >= read_output(terrain_run, "classes"))[IS_EAST].mean() > 0.999
    assert classes[IS_FLOOD_PATH].min() > 1 and np.mean(classes[IS_EAST] == 1) > 0.35
    assert not read_output(partial_run, "applicability")[IS_EAST].any()


def test_the_ground_without_records_is_hatched_and_stated(partial_run):
    summary, share = partial_run.summary, np.mean(read_output(partial_run, "evidence") == 0)
    [layer] = [layer for layer in summary["layers"] if layer["hatched"]]
    outline = gpd.read_file(partial_run.folder / layer["path"])
    assert layer["visible"] and outline.area.sum() / 54e6 == pytest.approx(share, abs=0.02)
    assert summary["evidence_shares"]["none"] == pytest.approx(share)
    assert f"On {share:.0%} of the map" in " ".join(summary["headline"])
    assert summary["test_area"] == "near_records" and summary["test_area_km2"] < 18


def test_the_published_method_is_tested_near_its_records_and_warns_of_the_rest(run, study):
    result = run("map", **study, preset="published")
    assert result.summary["test_area"] == "near_records"
    assert any("does not mean that it is safe" in text for text in result.summary["headline"])


def test_a_stated_survey_is_trusted_only_inside(run, study, terrain_run, tmp_path):
    area = write_shapes(
        tmp_path / "area.gpkg", [shapely.box(*TRANSFORM @ (0, 200), *TRANSFORM @ (100, 0))]
    )
    result = run("map", **study, area=area)
    classes, evidence = (read_output(result, name) for name in ("classes", "evidence"))
    assert (evidence[IS_WEST] == 2).all() and not evidence[IS_EAST].any()
    assert (classes >= read_output(terrain_run, "classes"))[IS_EAST].mean() > 0.999


@pytest.mark.parametrize("name", ["terrain_run", "partial_run"])
def test_explanations_add_up_and_reclassing_keeps_the_scores(request, run, name):
    original = request.getfixturevalue(name)
    cells = [(100, 50), (100, 62), (100, 250), (20, 210)]
    places = [TRANSFORM @ (column + 0.5, row + 0.5) for row, column in cells]
    summary = run("explain", model=original.folder, place=places).summary
    totals = [sum(row["contribution"] for row in p["contributions"]) for p in summary["places"]]
    scores = read_output(original, "susceptibility")
    assert_allclose(
        expit(summary["baseline"] + np.array(totals)), scores[*np.transpose(cells)], atol=1e-5
    )
    reclassed = run("apply", model=original.folder, classes="quantile")
    assert_array_equal(read_output(reclassed, "susceptibility"), scores)
    assert reclassed.summary["headline"][0] == original.summary["headline"][0]


def test_a_model_has_no_evidence_on_another_area(run, study, partial_run, tmp_path):
    moved = write_raster(
        tmp_path / "dem.tif", read_raster(study["dem"]), Affine.translation(50_000, 0) @ TRANSFORM
    )
    result = run("apply", model=partial_run.folder, dem=moved)
    assert not read_output(result, "evidence").any()
    assert read_output(result, "classes")[IS_FLOOD_PATH].min() > 1


def test_random_points_fail_and_give_way_to_the_terrain(run, study, terrain_run, tmp_path):
    neighbourhood = np.hypot(ROWS - 100, COLUMNS - 100) < 40
    result = run(
        "map", dem=study["dem"], inventory=write_points(tmp_path / "f.gpkg", neighbourhood, 150)
    )
    assert result.summary["auc_spatial"] < 0.7 and result.summary["model_weight"] == 0
    assert "not clearly better than guessing" in result.summary["headline"][1]
    assert (read_output(result, "classes") == read_output(terrain_run, "classes"))[
        IS_EAST
    ].mean() > 0.99
    applied = run("apply", model=result.folder, dem=study["dem"]).summary
    assert applied["original_failed"] and "failed its test" in applied["headline"][0]


def test_factors_made_from_the_floods_are_left_out_by_name(study, tmp_path):
    x, y = ~TRANSFORM @ tuple(gpd.read_file(study["inventory"]).get_coordinates().to_numpy().T)
    marks = np.zeros(ROWS.shape, np.float32)
    marks[y.astype(int), x.astype(int)] = 1
    distance = ndimage.distance_transform_edt(marks == 0)
    factors = {
        "distance": distance,
        "density": ndimage.gaussian_filter(marks, 8),
        "count": ndimage.uniform_filter(marks, 15),
        "buffer": 1.0 * (distance < 4),
        "rain": ndimage.gaussian_filter(np.random.default_rng(1).normal(size=ROWS.shape), 20),
        "northing": 1.0 * ROWS,
    }
    paths = [write_raster(tmp_path / f"{name}.tif", values) for name, values in factors.items()]

    def list_warned_files(**options):
        events = []
        spate.check(spate.MapSettings(**study, factor=paths, **options), events.append)
        return {event["path"] for event in events if event["event"] == "warning"}

    assert list_warned_files() == set(map(str, paths[:4]))
    assert list_warned_files(keep_factor=["distance"]) == set(map(str, paths[1:4]))


def test_settings_for_records_need_an_inventory(run, study):
    with pytest.raises(InputError, match="--preset needs recorded floods"):
        run("map", dem=study["dem"], preset="published")


@needs_real_data
def test_the_valleys_beyond_the_mapped_ahr_flood_are_not_called_safe(run):
    case = MAPS / "ahr-2021"
    result = run("map", dem=case / "dem.tif", inventory=case / "floods.geojson")
    with rasterio.open(result.folder / "classes.tif") as dataset:
        classes = ndimage.maximum_filter(dataset.read(1), 3)
        assert (
            min(classes[dataset.index(6.764, 50.556)], classes[dataset.index(6.906, 50.517)]) >= 3
        )
