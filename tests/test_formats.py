"""Runs of format 1, on simulated data, which every later version must open. Never rewrite them.

Their reports and most of their pictures are left out, as no program reads those.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import spate
from helpers import read_raster

MAP, RIVER = (Path(__file__).with_name("format-1") / name for name in ("map", "temperature"))


def test_the_stored_studies_open_and_run(tmp_path):
    stored = json.loads((MAP / "summary.json").read_bytes())
    rerun = spate.run(spate.read_study(MAP / "study.toml"), tmp_path / "run").summary
    assert rerun["records"] == stored["records"]
    assert set(rerun["inputs"].values()) == set(stored["inputs"].values())
    assert rerun["auc_spatial"] == pytest.approx(stored["auc_spatial"], abs=0.05)
    assert "drivers are air" in spate.check(spate.read_study(RIVER / "study.toml"))["series"]


def test_the_stored_map_model_gives_its_rasters(run):
    result = run("apply", model=MAP, breaks_from=MAP)
    for name in ("susceptibility", "uncertainty"):
        stored = read_raster(MAP / f"{name}.tif")
        # Without AVX-512, NumPy rounds one cell's factor across a tree's threshold.
        errors = np.abs(read_raster(result.folder / f"{name}.tif") - stored)
        assert np.count_nonzero(errors > 1e-5) <= 2 and errors.max() < 0.005
    for name in ("classes", "applicability"):
        assert (
            read_raster(result.folder / f"{name}.tif") == read_raster(MAP / f"{name}.tif")
        ).mean() > 0.999
    assert result.summary["headline"] == json.loads((MAP / "summary.json").read_bytes())["headline"]
    assert "does not fall back on the terrain" in result.summary["warnings"][0]


def test_the_stored_map_is_reclassed_with_its_validation(run):
    stored = json.loads((MAP / "summary.json").read_bytes())
    summary = run("apply", model=MAP, classes="quantile").summary
    assert summary["auc_spatial"] == stored["auc_spatial"]
    assert f"AUC {stored['auc_spatial']:.3f}" in summary["headline"][0]
    assert "cover 40% of that ground" in summary["headline"][1]


def test_the_stored_temperature_model_gives_its_predictions(run):
    result = run("predict", model=RIVER, series=RIVER / "inputs/river.csv")
    stored, actual = (
        pd.read_csv(f / "predictions.csv", index_col="date") for f in (RIVER, result.folder)
    )
    assert_allclose(actual.loc[stored.index, "predicted"], stored["predicted"], atol=1e-3)
