"""The panel's widgets, with a map canvas and the backend."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsPointXY,
    QgsProject,
    QgsVectorLayer,
)
from qgis.gui import QgsGui, QgsProcessingGui
from qgis.PyQt.QtCore import QObject, Qt, QTimer, QUrl, pyqtSlot
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QLabel, QMessageBox, QScrollArea, QToolButton

from plugin.helpers import (
    FORMAT_1_DIRECTORY,
    add_demo_layers,
    click_button,
    list_child_pids,
    open_page,
    select_item,
    wait_for_messages,
    wait_until,
)


@pytest.fixture
def opened_paths(processing):
    """The files that are passed to QDesktopServices."""

    class UrlHandler(QObject):
        @pyqtSlot(QUrl)
        def open_url(self, url):
            paths.append(Path(url.toLocalFile()))

    paths, handler = [], UrlHandler()
    QDesktopServices.setUrlHandler("file", handler, "open_url")
    yield paths
    QDesktopServices.unsetUrlHandler("file")


def run_to_completion(page, button):
    click_button(button)
    wait_until(page.run_button.isVisible)
    QTest.qWait(10)
    assert not page.monitor.messages.items and page.history.isVisible()
    return page.history.results


def open_run(page, run_directory):
    page.history.add_run(run_directory, {})
    page.tabs.setCurrentWidget(page.history)
    QTest.qWait(10)
    return page.history.results


def click_map(canvas, point, crs):
    settings = canvas.mapSettings()
    transform = QgsCoordinateTransform(crs, settings.destinationCrs(), settings.transformContext())
    pixel = canvas.getCoordinateTransform().transform(transform.transform(point))
    QTest.mouseClick(canvas.viewport(), Qt.MouseButton.LeftButton, pos=pixel.toQPointF().toPoint())


def get_visible_text(widget):
    widget.grab()  # also exercises the charts' paint events
    return " | ".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


def get_entry_layer(project, run, *entry_key):
    [layer] = project.mapLayersByName(run.find_entry(*entry_key)["title"])
    return layer


def test_map_is_checked_run_and_saved_with_project(dock, project, demo_run, tmp_path):
    dem, rain, land_cover, _ = add_demo_layers(project, demo_run)
    page = open_page(dock, "map")
    form, factors = page.form, page.form.fields["FACTOR"]
    select_item(form.fields["DEM"], "dem")
    select_item(form.fields["INVENTORY"], "floods")
    assert form.fields["LABEL_FIELD"].widget.findText("fid") > 0
    for layer, kind in ((rain, "Continuous"), (land_cover, "Categorical")):
        click_button(factors.add_button)
        factors.rows[-1].layer_combo.setLayer(layer)
        factors.rows[-1].kind_combo.setCurrentText(kind)
    form.fields["ONLY"].widget.setText("hand, simulated_rain, simulated_land_cover")
    notes = wait_for_messages(form)["note"]
    assert set(notes) == {"DEM", "FACTOR", "INVENTORY"} and "400" in notes["INVENTORY"]
    run = run_to_completion(page, page.run_button).run
    assert {"simulated_rain", "simulated_land_cover=3"} < set(run.summary["features"])
    assert run.summary["headline"][0] in get_visible_text(page.history)

    parameters, dem_id = form.get_parameters(), dem.id()
    project.write(str(tmp_path / "study.qgz"))
    project.clear()
    assert form.find_missing_fields() == ["DEM"] and page.history.results is None
    project.read(str(tmp_path / "study.qgz"))
    assert form.get_parameters() == parameters and parameters["DEM"] == dem_id
    assert page.history.results.run.directory == run.directory
    form.fields["ONLY"].widget.clear()
    page.tabs.setCurrentWidget(page.history)
    click_button(page.history.restore_button)
    assert form.get_parameters() == parameters


def test_map_is_explained_reclassified_and_printed(dock, canvas, project, demo_run, opened_paths):
    page = open_page(dock, "map")
    results = open_run(page, demo_run)
    click_button(results.report_button)
    assert opened_paths == [demo_run / "report.html"]

    score_layer = get_entry_layer(project, results.run, "susceptibility.tif")
    click_button(results.inspector.button)
    clicks = []
    canvas.mapTool().canvasClicked.connect(lambda point, _: clicks.append(QgsPointXY(point)))
    click_map(canvas, score_layer.extent().center(), score_layer.crs())
    wait_until(lambda: "It scores" in get_visible_text(results.inspector))
    point = canvas.mapSettings().mapToLayerCoordinates(score_layer, clicks[0])
    expected_score, _ = score_layer.dataProvider().sample(point, 1)
    assert f"It scores {expected_score:.3g}" in get_visible_text(results.inspector)

    floods = get_entry_layer(project, results.run, "inputs/simulated_floods.gpkg").getFeatures()
    points = [feature.geometry().asPoint() for feature in floods]
    flood_count = sum(score_layer.dataProvider().sample(point, 1)[0] > 0.9 for point in points)
    editor = results.breaks_editor
    editor.spin_boxes[-1].setValue(0.9)
    assert editor.statistic_labels[-1]["floods"].text() == str(flood_count)
    ramp_items = score_layer.renderer().shader().rasterShaderFunction().colorRampItemList()
    assert ramp_items[-2].value == 0.9
    assert project.layerTreeRoot().findLayer(score_layer).isVisible()
    assert not results.print_button.isEnabled()

    new_results = run_to_completion(page, editor.save_button)
    summary = new_results.run.summary
    assert summary["breaks"][-1] == 0.9 and summary["classes"][-1]["floods"] == flood_count
    assert new_results.run.find_model_run().directory == demo_run
    assert not project.layerTreeRoot().findLayer(score_layer).isVisible()
    click_button(new_results.print_button)
    assert opened_paths[-1].read_bytes().startswith(b"%PDF")
    [layout] = project.layoutManager().layouts()
    text = " ".join(item.text() for item in layout.items() if hasattr(item, "currentText"))
    assert f"{summary['auc_spatial']:.3f}" in text and "dem.tif" in text


def explain_centre(results, canvas):
    """Click the centre of the map with the score inspector, and return the inspector's text."""
    layer = get_entry_layer(QgsProject.instance(), results.run, "classes.tif")
    click_button(results.inspector.button)
    click_map(canvas, layer.extent().center(), layer.crs())
    wait_until(lambda: not QgsApplication.taskManager().countActiveTasks())
    QTest.qWait(10)
    return get_visible_text(results.inspector)


def test_map_without_inventory_is_explained_reclassified_and_printed(
    dock, canvas, project, demo_run, opened_paths
):
    add_demo_layers(project, demo_run)
    page = open_page(dock, "map")
    select_item(page.form.fields["DEM"], "dem")
    results = run_to_completion(page, page.run_button)
    assert results.run.summary["basis"] == "terrain"
    assert "Evidence: No records" in explain_centre(results, canvas)

    editor = results.breaks_editor
    assert "Floods" not in get_visible_text(editor)
    editor.spin_boxes[-1].setValue(0.99)
    previewed_share = float(editor.statistic_labels[-1]["area_share"].text().rstrip("%")) / 100
    new_results = run_to_completion(page, editor.save_button)
    summary = new_results.run.summary
    assert summary["breaks"][-1] == 0.99
    assert summary["classes"][-1]["area_share"] == pytest.approx(previewed_share, abs=0.002)
    click_button(new_results.print_button)
    assert opened_paths[-1].read_bytes().startswith(b"%PDF")


def test_format_1_map_is_explained_and_reclassified(dock, canvas, tmp_path):
    page = open_page(dock, "map")
    results = open_run(page, shutil.copytree(FORMAT_1_DIRECTORY / "map", tmp_path / "map"))
    text = explain_centre(results, canvas)
    assert "It scores" in text and "Evidence" not in text
    editor = results.breaks_editor
    editor.spin_boxes[-1].setValue(0.99)
    previewed_count = int(editor.statistic_labels[-1]["floods"].text())
    summary = run_to_completion(page, editor.save_button).run.summary
    assert (summary["breaks"][-1], summary["classes"][-1]["floods"]) == (0.99, previewed_count)


def test_breaks_table_agrees_with_summary_and_fits_narrowest_dock(dock, demo_run):
    page = open_page(dock, "map")
    results = open_run(page, demo_run)
    labels = results.breaks_editor.statistic_labels
    assert [row["held_out_flood_share"].text() for row in labels] == [
        f"{row['held_out_flood_share']:.1%}" for row in results.run.summary["classes"]
    ]
    dock.resize(1, dock.height())
    QTest.qWait(50)
    assert page.history.findChild(QScrollArea).horizontalScrollBar().maximum() == 0


def test_several_inventories_are_checked_and_saved(dock, project, demo_run, tmp_path):
    *_, floods = add_demo_layers(project, demo_run)
    table_path = tmp_path / "reports.csv"
    table_path.write_text("Reports\n\nlon;lat;storm\n-84,25;36,6;a\n-84,2;36,55;b\n", "utf-16")
    form = open_page(dock, "map").form
    inventories, event_combo = form.fields["INVENTORY"], form.fields["EVENT_FIELD"].widget
    select_item(form.fields["DEM"], "dem")
    select_item(inventories, "floods")
    click_button(inventories.add_button)
    inventories.rows[1].set_value(str(table_path))
    wait_until(lambda: event_combo.findText("storm") > 0)
    assert event_combo.findText("fid") > 0
    assert "402" in wait_for_messages(form)["note"]["INVENTORY"]

    floods_id = floods.id()
    project.write(str(tmp_path / "study.qgz"))
    project.clear()
    assert len(inventories.rows) == 1 and inventories.get_value() == []
    project.read(str(tmp_path / "study.qgz"))
    assert inventories.get_value() == [floods_id, str(table_path)]
    wait_until(lambda: event_combo.findText("storm") > 0)
    click_button(inventories.rows[1].widget.parentWidget().findChildren(QToolButton)[-1])
    assert inventories.get_value() == [floods_id] and event_combo.findText("storm") < 0


def test_new_project_clears_paths(dock, project, demo_run):
    form = open_page(dock, "map").form
    names = {"DEM": "dem.tif", "INVENTORY": "simulated_floods.gpkg", "AREA": "../no_records.gpkg"}
    form.set_values({key: str(demo_run / "inputs" / name) for key, name in names.items()})
    assert all(form.get_values()[key] for key in names)
    project.clear()
    assert not any(form.get_values()[key] for key in names)


def test_single_inventory_of_version_0_1_is_restored(dock, project, demo_run):
    dem, *_, floods = add_demo_layers(project, demo_run)
    page = open_page(dock, "map")
    values = {"DEM": dem.id(), "INVENTORY": floods.id(), "INVENTORY_SELECTED": True}
    page.set_state({"inputs": {"mode": 0, "map": values}})
    assert page.form.get_parameters().items() >= (values | {"INVENTORY": [floods.id()]}).items()
    assert page.form.fields["LABEL_FIELD"].widget.findText("fid") > 0


@pytest.mark.parametrize(
    ("summary_changes", "has_editor"),
    [
        ({}, True),
        ({"command": "apply"}, False),
        ({"command": "apply", "same_scores_as": str(FORMAT_1_DIRECTORY / "map")}, True),
        ({"command": "apply", "same_scores_as": "../deleted"}, False),
    ],
)
def test_summary_determines_whether_breaks_are_editable(
    dock, tmp_path, summary_changes, has_editor
):
    directory = shutil.copytree(FORMAT_1_DIRECTORY / "map", tmp_path / "map")
    summary = json.loads((directory / "summary.json").read_bytes())
    (directory / "summary.json").write_text(json.dumps(summary | summary_changes))
    results = open_run(open_page(dock, "map"), directory)
    assert (results.breaks_editor is not None) is has_editor


def test_subbasins_from_clicked_outlet_and_from_table(dock, canvas, project, demo_run):
    from spate_qgis.layers.loading import RunLayers

    page = open_page(dock, "catchment")
    results = run_to_completion(page, page.demo_button)
    run = results.run
    layer = get_entry_layer(project, run, "importance.gpkg", "importance")
    styles = run.find_entry("importance.gpkg", "importance")["styles"]
    [style_title] = [style["title"] for style in styles if style["field"] == "spfi_lead_0"]
    top_feature = max(layer.getFeatures(), key=lambda feature: feature["spfi_lead_0"])
    click_button(results.inspector.button)
    click_map(canvas, top_feature.geometry().poleOfInaccessibility(1e-4)[0].asPoint(), layer.crs())
    QTest.qWait(10)
    text = get_visible_text(results.inspector)
    assert f"{top_feature['name']} in the outlet's largest flood" in text
    assert f"{style_title} | rank 1 of 8" in text

    project.setCrs(QgsCoordinateReferenceSystem("PROJ:+proj=tmerc +lon_0=-84.1 +datum=WGS84"))
    canvas.setDestinationCrs(project.crs())  # it has no authority code
    RunLayers(run).show_layers(canvas)
    add_demo_layers(project, demo_run)
    page.tabs.setCurrentIndex(0)
    fields = page.form.fields
    select_item(fields["DEM"], "dem")
    fields["RAIN"].widget.setFilePath(str(run.directory / "inputs/simulated_rain.csv"))
    outlets = QgsVectorLayer(f"{run.directory / 'basins.gpkg'}|layername=outlets")
    headwater = min(outlets.getFeatures(), key=lambda feature: feature["upstream_area_km2"])
    click_button(fields["OUTLET"].widget.findChildren(QToolButton)[-1])
    click_map(canvas, headwater.geometry().asPoint(), outlets.crs())
    messages = wait_for_messages(page.form)
    assert list(messages["error"]) == ["RAIN"]  # it has several columns, and GAUGES is empty
    area_km2 = float(messages["note"]["OUTLET"].partition(" km²")[0].split()[-1])
    assert headwater["upstream_area_km2"] * 0.9 < area_km2 < run.summary["area_km2"]

    page.mode_combo.setCurrentText("From a table of flows")
    page.form.fields["DISCHARGE"].widget.setFilePath(str(run.directory / "discharge.csv"))
    select_item(page.form.fields["TARGET"], "outlet")
    assert "4,380" in wait_for_messages(page.form)["note"]["DISCHARGE"]


def test_sensitivity_from_parameter_table(dock, tmp_path):
    samples = np.random.default_rng(0).uniform(size=(200, 2))
    rows = ["Model runs", "", "a;b;débit", *(f"{a};{b};{a}".replace(".", ",") for a, b in samples)]
    (tmp_path / "runs.csv").write_text("\n".join(rows), encoding="utf-16")
    page = open_page(dock, "sensitivity")
    fields = page.form.fields
    assert fields["FORCING"].widget.isVisible() and not fields["RUNS"].widget.isVisible()
    page.mode_combo.setCurrentText("Runs of any other model")
    fields["RUNS"].widget.setFilePath(str(tmp_path / "runs.csv"))
    select_item(fields["TARGET"], "débit")
    fields["NO_CHECKS"].widget.setChecked(True)
    assert "200" in wait_for_messages(page.form)["note"]["RUNS"]
    assert run_to_completion(page, page.run_button).run.summary["can_be_fixed"] == ["b"]


def test_temperature_demo_shows_headline(dock):
    page = open_page(dock, "temperature")
    results = run_to_completion(page, page.demo_button)
    assert results.run.summary["command"] == "temperature"
    assert "\n\n".join(results.run.summary["headline"]) in get_visible_text(results)


@pytest.mark.parametrize("page_name", ["map", "catchment", "sensitivity", "temperature"])
def test_cancel_leaves_no_process_or_file(dock, tmp_path, page_name):
    page = open_page(dock, page_name)
    click_button(page.demo_button)
    wait_until(lambda: page.monitor.stage_label.text() != "Starting")
    click_button(page.monitor.cancel_button)
    wait_until(page.run_button.isVisible)
    assert not list_child_pids() and not any(tmp_path.iterdir())
    assert page.history.results is None and not page.monitor.messages.items


def test_settings_page_checks_backend(dock):
    page = dock.settings_page
    dock.tabs.setCurrentWidget(page)
    click_button(page.check_button)
    wait_until(page.check_button.isEnabled)
    assert os.environ["SPATE_PYTHON"] in page.report_label.text()


def test_run_without_backend_prompts_for_installation(dock, monkeypatch):
    monkeypatch.delenv("SPATE_PYTHON")
    prompts = []

    def decline_prompt():
        prompts.append(QApplication.activeModalWidget().text())
        QApplication.activeModalWidget().button(QMessageBox.StandardButton.No).click()

    QTimer.singleShot(200, decline_prompt)
    click_button(open_page(dock, "map").demo_button)
    assert "set up its backend" in prompts[0]
    assert not QgsApplication.taskManager().countActiveTasks()


def test_missing_or_newer_run_is_reported(dock, tmp_path):
    page = open_page(dock, "map")
    open_run(page, tmp_path)
    assert "no readable summary.json" in get_visible_text(page.history)
    (tmp_path / "summary.json").write_text(json.dumps({"format": 2}))
    open_run(page, tmp_path)
    assert "format 2. Update Spate" in get_visible_text(page.history)


def test_translation_applies_to_panel_and_dialogs(canvas, profile, tmp_path, monkeypatch):
    import spate_qgis
    from spate_qgis.backend.workflows import load_workflows
    from spate_qgis.panel.questions import list_questions

    if not shutil.which("lrelease"):
        pytest.skip("Qt's lrelease is not installed")
    script = Path(__file__).parents[2] / "tools/translations.py"
    output = subprocess.check_output([os.environ["SPATE_PYTHON"], script], env={})
    root = ElementTree.fromstring(output)
    for source, translation in root.iter("message"):
        translation.text, translation.attrib = source.text.upper(), {}
    ElementTree.ElementTree(root).write(tmp_path / "de.ts")
    catalogue_path = Path(spate_qgis.__file__).with_name("resources") / "spate_de.qm"
    subprocess.run(["lrelease", "-silent", tmp_path / "de.ts", "-qm", catalogue_path], check=True)
    monkeypatch.setattr(QgsApplication, "locale", lambda: "de_CH")
    expected_titles = [option.title.upper() for option in load_workflows()["map"].options]
    plugin = spate_qgis.classFactory(None)
    try:
        assert list_questions()[0].text == "WHERE ARE FLASH FLOODS LIKELY?"
        assert [option.title for option in load_workflows()["map"].options] == expected_titles
    finally:
        plugin.unload()
        catalogue_path.unlink()
    assert list_questions()[0].text == "Where are flash floods likely?"


def test_dialog_accepts_raster_or_vector_inventory(project, demo_run):
    from spate_qgis.panel.tasks import create_algorithm, create_context

    context, algorithm = create_context(), create_algorithm("map")
    wrappers = {
        parameter.name(): QgsGui.processingGuiRegistry().createParameterWidgetWrapper(
            parameter, QgsProcessingGui.WidgetType.Standard
        )
        for parameter in algorithm.parameterDefinitions()
    }
    _widgets = [wrapper.createWrappedWidget(context) for wrapper in wrappers.values()]  # owned here
    for wrapper in wrappers.values():
        wrapper.postInitialize(list(wrappers.values()))
    inventory_wrapper = wrappers["INVENTORY"]
    for layer in add_demo_layers(project, demo_run):
        inventory_wrapper.setParameterValue(layer.id(), context)
        inventory_wrapper.widgetValueHasChanged.emit(inventory_wrapper)
        assert inventory_wrapper.parameterValue() == [layer.source()]
