"""The Sub-basins page's design storms, retention basins and calibration."""

import numpy as np
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QLabel

from plugin.helpers import add_demo_layers, click_button, open_page, wait_until


def run_mode(page, title, values):
    previous_results = page.history.results
    page.mode_combo.setCurrentText(title)
    page.form.set_values(values)
    click_button(page.run_button)
    wait_until(page.run_button.isVisible)
    assert page.history.results is not previous_results, page.monitor.messages.items
    return page.history.results


def test_every_mode_names_parameters_of_its_command(dock):
    from spate_qgis.panel.questions import list_questions

    page = open_page(dock, "catchment")
    [question] = [question for question in list_questions() if question.name == "catchment"]
    for mode in question.modes:
        page.mode_combo.setCurrentText(mode.title)
        assert {*mode.primary, *mode.hidden} <= set(page.form.fields)


def test_design_storm_then_calibration(dock, canvas, project, demo_run, tmp_path):
    page, dem = open_page(dock, "catchment"), add_demo_layers(project, demo_run)[0]
    storm = {"DEM": dem.id(), "DEPTH": 100, "DURATION": 6, "COUNT": 5, "RETENTION_VOLUME": 2e5}
    results = run_mode(page, "From a DEM and a design storm", storm)
    group = project.layerTreeRoot().findGroup(results.run.summary["title"])
    basin, _, contribution = (node.layer() for node in group.findLayers() if node.isVisible())
    best_site = results.run.summary["retention_plan"][0]["site"]
    assert [feature["name"] for feature in basin.getFeatures()] == [best_site]
    assert contribution.renderer().classAttribute() == "share_percent"
    top_feature = max(contribution.getFeatures(), key=lambda feature: feature["share_percent"])
    assert contribution.renderer().rangeForValue(top_feature["share_percent"]) is not None

    click_button(results.inspector.button)
    point = top_feature.geometry().pointOnSurface().asPoint()
    canvas.mapTool().canvasClicked.emit(
        canvas.mapSettings().layerToMapCoordinates(contribution, point), 1
    )
    QTest.qWait(10)
    texts = [label.text() for label in results.inspector.findChildren(QLabel)]
    assert f"rank 1 of 5 ({top_feature['share_percent']:.3g})" in texts

    rain = np.random.default_rng(0).exponential(5, 600) * (np.arange(600) % 100 < 8)
    flow = 1 + np.convolve(rain, 0.9 ** np.arange(60))[:600]
    times = np.datetime64("2020-01-01T00:00") + np.arange(600) * np.timedelta64(1, "h")
    inputs = {"BASINS": str(results.run.directory / "basins.gpkg")}
    for name, column, values in (("RAIN", "rain", rain), ("OBSERVED", "outlet", flow)):
        inputs[name] = str(tmp_path / f"{column}.csv")
        rows = (f"{time},{value}\n" for time, value in zip(times, values, strict=True))
        (tmp_path / f"{column}.csv").write_text(f"time,{column}\n" + "".join(rows))
    results = run_mode(page, "Calibrate a model", inputs)
    nse = results.run.summary["gauges"]["outlet"]["test"]["nse"]
    assert any(f"NSE of {nse:.2f}" in label.text() for label in results.findChildren(QLabel))
