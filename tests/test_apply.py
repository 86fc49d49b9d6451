"""What can be result with a saved model."""

import json
import shutil
import subprocess
import sys

import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import pytest
import shapely
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from helpers import (
    GRID,
    TRANSFORM,
    make_cell_points,
    read_raster,
    simulate_hills,
    write_raster,
    write_shapes,
)
from spate import InputError
from spate.susceptibility.classes import CLASS_NAMES

WEST, SOUTH, EAST, NORTH = GRID.bounds


@pytest.mark.parametrize("name", ["default_run", "published_run"])
def test_a_saved_model_gives_the_same_rasters_in_a_new_process(request, name, inputs, tmp_path):
    original = request.getfixturevalue(name).folder
    flags = ["--model", original, "--dem", inputs["dem"], "--out", tmp_path / "again"]
    subprocess.run([sys.executable, "-m", "spate", "apply", *flags], check=True)
    for file in ("susceptibility.tif", "classes.tif"):
        assert_array_equal(read_raster(tmp_path / "again" / file), read_raster(original / file))
    assert not read_raster(tmp_path / "again/change.tif").any()


def test_a_wetter_scenario_raises_the_scores(run, default_run, inputs, tmp_path):
    wetter = write_raster(tmp_path / "wetter.tif", read_raster(inputs["factor"][0]) + 150)
    result = run("apply", model=default_run.folder, dem=inputs["dem"], factor=[f"rain={wetter}"])
    before, after = (read_raster(r.folder / "susceptibility.tif") for r in (default_run, result))
    assert_allclose(read_raster(result.folder / "change.tif"), after - before)
    assert result.summary["class_change_km2"]["up"] > 3 * result.summary["class_change_km2"]["down"]
    with pytest.raises(InputError, match=r"no factor 'wetter'.*rain, cover"):
        run("apply", model=default_run.folder, dem=inputs["dem"], factor=[wetter])


def test_an_unseen_class_is_scored_but_outside_the_area_of_applicability(
    run, default_run, inputs, tmp_path
):
    cover = read_raster(inputs["categorical"][0])
    cover[:10] = 9
    changed = write_raster(tmp_path / "cover.tif", cover)
    directory = run("apply", model=default_run.folder, dem=inputs["dem"], factor=[changed]).folder
    inside = read_raster(directory / "applicability.tif")
    assert not inside[:10].any() and inside[10:].mean() > 0.9
    assert np.isfinite(read_raster(directory / "susceptibility.tif")).all()


def test_another_area_needs_its_own_layers_and_the_same_cell_size(
    run, default_run, inputs, tmp_path
):
    moved = Affine.translation(20_000, 0) @ TRANSFORM
    dem = write_raster(tmp_path / "dem.tif", simulate_hills(seed=3), moved)
    with pytest.raises(InputError, match=r"rain\.tif: nothing in it falls on"):
        run("apply", model=default_run.folder, dem=dem)
    layers = [
        write_raster(tmp_path / p.name, read_raster(p), moved)
        for p in inputs["factor"] + inputs["categorical"]
    ]
    directory = run("apply", model=default_run.folder, dem=dem, factor=layers).folder
    assert (
        np.corrcoef(
            read_raster(directory / "susceptibility.tif").ravel(), simulate_hills(seed=3).ravel()
        )[0, 1]
        < -0.5
    )
    assert not (directory / "change.tif").exists()
    coarse = write_raster(
        tmp_path / "coarse.tif", simulate_hills()[::2, ::2], TRANSFORM @ Affine.scale(2)
    )
    with pytest.raises(InputError, match="60 m, but the model learnt"):
        run("apply", model=default_run.folder, dem=coarse)


def test_breaks_by_hand_or_from_another_run(run, default_run, published_run, inputs):
    common = {"model": default_run.folder, "dem": inputs["dem"]}
    by_hand = run("apply", **common, breaks=[0.1, 0.3, 0.5, 0.7])
    scores = read_raster(default_run.folder / "susceptibility.tif")
    assert_array_equal(read_raster(by_hand.folder / "classes.tif") == 5, scores > 0.7)
    for earlier in (published_run, by_hand):
        assert (
            run("apply", **common, breaks_from=earlier.folder).summary["breaks"]
            == earlier.summary["breaks"]
        )


def test_exposure_adds_up_to_the_inputs(run, default_run, inputs, tmp_path):
    cells = np.arange(7, 12_000, 13)
    people = np.random.default_rng(0).uniform(0, 9, (60, 80)).astype(np.float32)
    assets = [
        write_shapes(
            tmp_path / "houses.gpkg", [*make_cell_points(cells).buffer(6), shapely.Point(0, 0)]
        ),
        write_shapes(
            tmp_path / "roads.gpkg",
            [shapely.LineString([(WEST - 900, SOUTH + 99), (EAST, SOUTH + 99)])],
        ),
        write_raster(
            tmp_path / "people.tif", people, Affine(0.001, 0, 14.99, 0, -0.001, 45.17), "EPSG:4326"
        ),
    ]
    zones = write_shapes(
        tmp_path / "zones.gpkg", [shapely.box(WEST, SOUTH, WEST + 1800, NORTH)], name=["=1+1"]
    )
    directory = run(
        "apply",
        model=default_run.folder,
        dem=inputs["dem"],
        asset=assets,
        zones=zones,
        polygons=True,
    ).folder

    table = pd.read_excel(directory / "exposure.xlsx").set_index(["Asset", "Zone"])
    totals = {
        "area": 10.8,
        "houses": cells.size + 1,
        "roads": 4.5,
        "people": people.sum(dtype=float),
    }
    assert table.groupby("Asset")["Total"].sum().to_dict() == pytest.approx(totals)
    classes = read_raster(directory / "classes.tif").astype(int)
    expected = np.bincount(classes.ravel()[cells[cells % 120 < 60]], minlength=6)[1:]
    assert list(table.loc[("houses", "=1+1"), list(CLASS_NAMES)]) == list(expected)
    assert table.loc[("roads", "Outside the zones"), "Not mapped"] == pytest.approx(0.9)
    assert table.loc[("people", "=1+1"), "Total"] == pytest.approx(
        4.5 * 5.4e6 / (78.6 * 111.1), rel=0.05
    )
    assert openpyxl.load_workbook(directory / "exposure.xlsx").active["C2"].data_type == "s"
    assert gpd.read_file(directory / "exposure.gpkg")["houses_high"][0] == expected[3:].sum()
    polygons = gpd.read_file(directory / "classes.gpkg")
    assert_allclose(
        polygons.area.groupby(polygons["class"]).sum(), np.bincount(classes.ravel())[1:] * 900
    )


def test_contributions_at_a_place_add_up_to_its_score(run, default_run, tmp_path):
    places = write_shapes(
        tmp_path / "p.gpkg", [*make_cell_points([777, 5000]), shapely.Point(0, 0)]
    )
    summary = run(
        "explain", model=default_run.folder, place=[f"{WEST + 1},{NORTH - 1}"], places=places
    ).summary
    scores = [
        expit(summary["baseline"] + sum(c["contribution"] for c in p["contributions"]))
        for p in summary["places"]
    ]
    assert_allclose(
        scores,
        read_raster(default_run.folder / "susceptibility.tif").ravel()[[0, 777, 5000]],
        atol=1e-5,
    )
    assert summary["warnings"] == ["1 of the 4 places are not on the map."]


@pytest.mark.parametrize("damage", ["truncated", "wrong link", "pickle", "newer"])
def test_a_damaged_model_is_refused(run, default_run, inputs, tmp_path, damage):
    model = shutil.copytree(default_run.folder, tmp_path / "copy") / "model"
    arrays = dict(np.load(model / "arrays.npz"))
    if damage == "truncated":
        (model / "arrays.npz").write_bytes((model / "arrays.npz").read_bytes()[:999])
    elif damage == "wrong link":
        arrays["0.trees.left"][0] = 10**9
        np.savez(model / "arrays.npz", **arrays)
    elif damage == "pickle":
        np.savez(model / "arrays.npz", **arrays | {"training": np.array([print], object)})
    else:
        (model / "model.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(InputError, match="Update Spate" if damage == "newer" else "damaged"):
        run("apply", model=model.parent, dem=inputs["dem"])
