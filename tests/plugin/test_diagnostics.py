"""The panel marks the field that the backend's event names, and cites fields instead of flags."""

from datetime import date, timedelta

import numpy as np
import pytest
from qgis.core import QgsVectorFileWriter, QgsVectorLayer

from plugin.helpers import (
    add_demo_layers,
    add_zone_layer,
    click_button,
    open_page,
    select_item,
    wait_for_messages,
)


@pytest.fixture
def map_form(dock, project, demo_run):
    add_demo_layers(project, demo_run)
    form = open_page(dock, "map").form
    select_item(form.fields["DEM"], "dem")
    select_item(form.fields["INVENTORY"], "floods")
    return form


def add_geopackage_layer(project, path, name, west_longitude):
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.layerName = name
    if path.exists():
        options.actionOnExistingFile = QgsVectorFileWriter.CreateOrOverwriteLayer
    source = add_zone_layer(project, west_longitude)
    QgsVectorFileWriter.writeAsVectorFormatV3(
        source, str(path), project.transformContext(), options
    )
    project.removeMapLayer(source)
    project.addMapLayer(QgsVectorLayer(f"{path}|layername={name}", name))


def test_run_marks_missing_required_fields(dock):
    page = open_page(dock, "map")
    click_button(page.run_button)
    assert set(wait_for_messages(page.form)["error"]) == {"DEM"}


def test_error_reveals_referenced_advanced_field(map_form):
    assert not map_form.fields["FLOOD_VALUE"].widget.isVisible()
    select_item(map_form.fields["INVENTORY"], "simulated_land_cover")
    [(name, text)] = wait_for_messages(map_form)["error"].items()
    assert name == "INVENTORY" and text.startswith("simulated_land_cover.tif: ")
    assert "--" not in text and map_form.fields["FLOOD_VALUE"].widget.isVisible()


def test_error_reveals_invalid_advanced_field(map_form):
    map_form.fields["SAMPLES"].set_value(0)
    assert list(wait_for_messages(map_form)["error"]) == ["SAMPLES"]
    assert map_form.fields["SAMPLES"].widget.isVisible()


@pytest.mark.parametrize(("invalid_name", "valid_name"), [("AREA", "ZONES"), ("ZONES", "AREA")])
def test_error_distinguishes_layers_of_one_geopackage(
    map_form, project, tmp_path, invalid_name, valid_name
):
    add_geopackage_layer(project, tmp_path / "shared.gpkg", "overlapping", west_longitude=-84.5)
    add_geopackage_layer(project, tmp_path / "shared.gpkg", "disjoint", west_longitude=-80)
    select_item(map_form.fields[valid_name], "overlapping")
    select_item(map_form.fields[invalid_name], "disjoint")
    [(name, text)] = wait_for_messages(map_form)["error"].items()
    assert name == invalid_name and text.startswith("shared.gpkg: ")


def test_categorical_error_marks_factors_field(map_form, project):
    map_form.fields["FACTOR"].set_value([[add_zone_layer(project).id(), "classes", ""]])
    [(name, text)] = wait_for_messages(map_form)["error"].items()
    assert name == "FACTOR" and "“field=name” under “Layer options”" in text
    assert map_form.fields["LAYER_OPTIONS"].widget.isVisible()


def test_error_marks_column_field(map_form):
    map_form.fields["LABEL_FIELD"].set_value("absent")
    assert list(wait_for_messages(map_form)["error"]) == ["LABEL_FIELD"]


def test_error_marks_date_field(dock, tmp_path):
    air = np.random.default_rng(0).normal(10, 3, 500)
    rows = [f"{date(2020, 1, 1) + timedelta(day)},{air[day]},{air[day] / 2}" for day in range(500)]
    (tmp_path / "river.csv").write_text("\n".join(["date,air,water", *rows]))
    form = open_page(dock, "temperature").form
    form.fields["SERIES"].widget.setFilePath(str(tmp_path / "river.csv"))
    select_item(form.fields["TARGET"], "water")
    form.fields["TEST_FROM"].set_value("2030-01-01")
    [(name, text)] = wait_for_messages(form)["error"].items()
    assert name == "TEST_FROM" and "2030-01-01" in text


@pytest.mark.parametrize(
    ("page_name", "mode_index", "invalid_name"),
    [
        ("catchment", 0, "RAIN"),
        ("catchment", 1, "DISCHARGE"),
        ("sensitivity", 0, "FORCING"),
        ("sensitivity", 1, "FORCING"),
        ("sensitivity", 2, "BASINS"),
        ("sensitivity", 3, "RUNS"),
        ("temperature", 0, "SERIES"),
    ],
)
def test_each_mode_marks_unreadable_file(
    dock, project, demo_run, tmp_path, page_name, mode_index, invalid_name
):
    (tmp_path / "empty.csv").touch()
    (tmp_path / "rain.csv").write_text("time,rain\n2020-01-01,1\n2020-01-02,0\n2020-01-03,2\n")
    page = open_page(dock, page_name)
    page.mode_combo.setCurrentIndex(mode_index)
    values = dict.fromkeys(page.form.find_missing_fields(), "column") | {
        "DEM": add_demo_layers(project, demo_run)[0].id(),
        "RAIN": str(tmp_path / "rain.csv"),
        "TEST_FROM": "2020-01-02",
        invalid_name: str(tmp_path / "empty.csv"),
    }
    page.form.set_values(values)
    assert list(wait_for_messages(page.form)["error"]) == [invalid_name]


def test_overlapping_references_are_replaced_with_titles(processing):
    from spate_qgis.backend.workflows import load_workflows
    from spate_qgis.processing.diagnostics import Diagnostic, create_diagnostic

    event = {
        "event": "warning",
        "message": "unused",
        "setting": "dem",
        "path": "/data/dem.tif",
        "cause": "--dem has a band named --seed.",
        "remedy": "Use --dem-crs or 'dem.tif|band=1'.",
        "references": [
            {"text": "--dem", "setting": "dem", "layer_option": None},
            {"text": "--dem-crs", "setting": "dem_crs", "layer_option": None},
            {"text": "'dem.tif|band=1'", "setting": None, "layer_option": "band=1"},
        ],
    }
    assert create_diagnostic(load_workflows()["map"], event) == Diagnostic(
        "warning",
        "dem.tif: “DEM” has a band named --seed. "
        "Use “CRS of the DEM” or “band=1” under “Layer options”.",
        "DEM",
        ("DEM", "DEM_CRS", "LAYER_OPTIONS"),
    )
