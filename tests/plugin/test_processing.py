import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsFeatureRequest,
    QgsLayoutExporter,
    QgsLayoutItemLegend,
    QgsLayoutItemMap,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QRectF

from plugin.helpers import FORMAT_1_DIRECTORY, add_zone_layer, list_child_pids, wait_until

gdal.UseExceptions()


def read_summary(run_directory):
    return json.loads(Path(run_directory, "summary.json").read_bytes())


def build_map_parameters(demo_run, output_directory, **overrides):
    inputs = {
        "DEM": str(demo_run / "inputs/dem.tif"),
        "INVENTORY": str(demo_run / "inputs/simulated_floods.gpkg"),
    }
    return {**inputs, "ONLY": "hand, slope", "OUTPUT": str(output_directory), **overrides}


def find_layer(project, file_name):
    [layer] = [layer for layer in project.mapLayers().values() if f"/{file_name}" in layer.source()]
    return layer


def list_style_fields(layer):
    """Activate each of the layer's styles, and return the fields that they classify."""
    fields = set()
    for name in layer.styleManager().styles():
        layer.styleManager().setCurrentStyle(name)
        fields.add(layer.renderer().classAttribute())
    return fields


def test_every_algorithm_has_help(processing):
    algorithms = QgsApplication.processingRegistry().providerById("spate").algorithms()
    assert {algorithm.name() for algorithm in algorithms} >= {
        *("map", "apply", "explain", "terrain", "catchment", "basins", "simulate", "importance"),
        *("sensitivity", "design", "temperature", "predict", "demo", "run", "print", "install"),
    }
    for algorithm in algorithms:
        assert len(algorithm.shortHelpString()) > 50 and not algorithm.icon().isNull()


def test_map_loads_as_styled_group(processing, project, demo_run, tmp_path):
    outputs = processing.runAndLoadResults(
        "spate:map", build_map_parameters(demo_run, tmp_path / "run")
    )
    assert outputs["AUC_SPATIAL"] == read_summary(tmp_path / "run")["auc_spatial"] > 0.8
    group = project.layerTreeRoot().findGroup(read_summary(tmp_path / "run")["title"])
    hatching, classes, hillshade = (node.layer() for node in group.findLayers() if node.isVisible())
    assert Path(hatching.source()).name == "no_records.gpkg"
    assert [layer.layerType() for layer in hatching.renderer().symbol()] == [
        "LinePatternFill",
        "SimpleLine",
    ]
    assert (classes.source(), Path(hillshade.source()).name) == (
        outputs["CLASSES"],
        "hillshade.tif",
    )
    for name in ("SUSCEPTIBILITY", "UNCERTAINTY", "APPLICABILITY", "EVIDENCE"):
        assert QgsRasterLayer(outputs[name]).isValid()
    assert [entry.label for entry in classes.renderer().classes()] == [
        "Very low",
        "Low",
        "Moderate",
        "High",
        "Very high",
    ]


def test_map_without_inventory_has_null_outputs(terrain_outputs):
    assert terrain_outputs["AUC_SPATIAL"] is terrain_outputs["AUC_RANDOM"] is None
    assert QgsRasterLayer(terrain_outputs["CLASSES"]).isValid()
    assert "UNCERTAINTY" not in terrain_outputs


def test_class_raster_stores_class_names(demo_run):
    dataset = gdal.Open(str(demo_run / "classes.tif"))
    assert dataset.GetRasterBand(1).GetDefaultRAT().GetRowCount() == 5
    assert dataset.GetRasterBand(1).GetCategoryNames()[5] == "Very high"
    layer = QgsRasterLayer(str(demo_run / "classes.tif"))
    assert [entry.label for entry in layer.renderer().classes()][-1] == "Very high"


def test_slope_aspect_and_ruggedness_agree_with_gdaldem(processing, demo_run, tmp_path):
    dem = str(tmp_path / "utm.tif")
    gdal.Warp(
        dem,
        str(demo_run / "inputs/dem.tif"),
        dstSRS="EPSG:32616",
        xRes=80,
        yRes=80,
        resampleAlg="bilinear",
    )
    processing.run(
        "spate:terrain", {"DEM": dem, "ONLY": "slope,aspect,tri", "OUTPUT": str(tmp_path / "run")}
    )
    for name, mode in (("slope", "slope"), ("aspect", "aspect"), ("tri", "TRI")):
        expected = gdal.DEMProcessing("", dem, mode, format="MEM").ReadAsArray()
        actual = gdal.Open(str(tmp_path / f"run/{name}.tif")).ReadAsArray()
        valid_mask = (expected >= 0) & (
            gdal.Open(str(tmp_path / "run/slope.tif")).ReadAsArray() > 1
        )
        assert valid_mask.mean() > 0.7
        assert np.abs((actual - expected + 180)[valid_mask] % 360 - 180).max() < (
            0.02 if name == "aspect" else 0.001
        )


@pytest.mark.parametrize("variant", ["memory", "filter", "selection"])
def test_backend_receives_only_displayed_features(processing, project, demo_run, tmp_path, variant):
    layer = QgsVectorLayer(str(demo_run / "inputs/simulated_floods.gpkg"), "floods")
    if variant == "memory":
        layer = layer.materialize(QgsFeatureRequest().setLimit(60))
    elif variant == "filter":
        layer.setSubsetString("fid <= 60")
    else:
        layer.selectByIds(list(range(1, 61)))
    project.addMapLayer(layer)
    overrides = {"INVENTORY": layer.id(), "INVENTORY_SELECTED": variant == "selection"}
    processing.run("spate:map", build_map_parameters(demo_run, tmp_path / "run", **overrides))
    assert read_summary(tmp_path / "run")["records"] == {"used": 60}
    assert all(Path(file).exists() for file in read_summary(tmp_path / "run")["inputs"])


def test_layer_crs_override_is_used(processing, project, demo_run, tmp_path):
    source, path = gdal.Open(str(demo_run / "inputs/dem.tif")), str(tmp_path / "no_crs.tif")
    with gdal.GetDriverByName("GTiff").CreateCopy(path, source) as copy:
        copy.SetProjection("")
    parameters = {"DEM": path, "ONLY": "slope", "OUTPUT": str(tmp_path / "run")}
    with pytest.raises(QgsProcessingException, match="“CRS of the DEM”"):
        processing.run("spate:terrain", parameters)
    layer = QgsRasterLayer(path, "dem")
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:4326"))
    outputs = processing.run("spate:terrain", parameters | {"DEM": layer})
    assert QgsRasterLayer(outputs["SLOPE"]).crs().authid() == "EPSG:4326"


def test_layer_option_selects_polygon_column(processing, project, demo_run, tmp_path):
    parameters = {
        "DEM": str(demo_run / "inputs/dem.tif"),
        "CATEGORICAL": [add_zone_layer(project)],
        "ONLY": "zones",
        "OUTPUT": str(tmp_path / "run"),
    }
    with pytest.raises(QgsProcessingException, match="“field=name” under “Layer options”"):
        processing.run("spate:terrain", parameters)
    assert not any(tmp_path.iterdir())
    processing.runAndLoadResults(
        "spate:terrain", parameters | {"LAYER_OPTIONS": ["zones", "field=soil"]}
    )
    [group] = project.layerTreeRoot().findGroups()
    [node] = group.findLayers()
    assert [entry.label for entry in node.layer().renderer().classes()] == ["clay", "sand"]


def test_apply_and_explain_load_styled_vector_layers(processing, project, demo_run, tmp_path):
    zones = add_zone_layer(project)
    zones.selectByIds([1])
    parameters = {"MODEL": str(demo_run), "DEM": str(demo_run / "inputs/dem.tif"), "POLYGONS": True}
    selection = QgsProcessingFeatureSourceDefinition(zones.id(), selectedFeaturesOnly=True)
    processing.runAndLoadResults(
        "spate:apply", parameters | {"ZONES": selection, "OUTPUT": str(tmp_path / "a")}
    )
    exposure = find_layer(project, "exposure.gpkg")
    assert [feature["zone"] for feature in exposure.getFeatures()] == ["West"]
    assert exposure.renderer().classAttribute() == "area_high_percent"
    assert len(find_layer(project, "classes.gpkg").renderer().categories()) == 5

    location = "745000,4053000 [EPSG:32616]"
    processing.runAndLoadResults(
        "spate:explain", {"MODEL": str(demo_run), "PLACE": location, "OUTPUT": str(tmp_path / "e")}
    )
    [point] = find_layer(project, "places.gpkg").getFeatures()
    scores = QgsRasterLayer(str(demo_run / "susceptibility.tif"))
    score, _ = scores.dataProvider().sample(point.geometry().asPoint(), 1)
    assert point["score"] == pytest.approx(score, abs=1e-6)


def test_rerun_uses_new_directory(processing, demo_run, tmp_path):
    parameters = {
        "DEM": str(demo_run / "inputs/dem.tif"),
        "ONLY": "slope",
        "OUTPUT": str(tmp_path / "run"),
    }
    directories = [processing.run("spate:terrain", parameters)["OUTPUT"] for _ in range(2)]
    rerun_parameters = {
        "STUDY": str(tmp_path / "run/study.toml"),
        "OUTPUT": str(tmp_path / "again"),
    }
    assert processing.run("spate:run", rerun_parameters)["LAYERS"] == [
        str(tmp_path / "again/slope.tif")
    ]
    assert directories == [str(tmp_path / "run"), str(tmp_path / "run-2")]


@pytest.mark.parametrize(
    ("summary_text", "expected_path"),
    [('{"format": 2, "command": "map"}', "output-2"), ('{"rows": 3}', "output/terrain")],
)
def test_summary_content_identifies_existing_run(
    processing, demo_run, tmp_path, summary_text, expected_path
):
    directory = tmp_path / "output"
    directory.mkdir()
    (directory / "study.toml").touch()
    (directory / "summary.json").write_text(summary_text)
    parameters = {
        "DEM": str(demo_run / "inputs/dem.tif"),
        "ONLY": "slope",
        "OUTPUT": str(directory),
    }
    assert processing.run("spate:terrain", parameters)["OUTPUT"] == str(tmp_path / expected_path)


def test_backend_does_not_inherit_qgis_variables(processing, demo_run, tmp_path, monkeypatch):
    for name in ("PYTHONHOME", "PYTHONEXECUTABLE", "PROJ_DATA", "PROJ_LIB", "GDAL_DATA"):
        monkeypatch.setenv(name, str(tmp_path))
    outputs = processing.run(
        "spate:terrain",
        {"DEM": str(demo_run / "inputs/dem.tif"), "ONLY": "slope", "OUTPUT": str(tmp_path / "run")},
    )
    assert QgsRasterLayer(outputs["SLOPE"]).isValid()


def test_missing_interpreter_is_reported(processing, tmp_path, monkeypatch):
    monkeypatch.setenv("SPATE_PYTHON", str(tmp_path / "nothing"))
    with pytest.raises(QgsProcessingException, match="Set up the backend"):
        processing.run("spate:demo", {"OUTPUT": str(tmp_path / "run")})


@pytest.mark.parametrize("is_suspended", [False, True])
def test_cancel_kills_process_and_leaves_no_file(processing, tmp_path, is_suspended):
    context, feedback, outcomes = QgsProcessingContext(), QgsProcessingFeedback(), []
    algorithm = QgsApplication.processingRegistry().createAlgorithmById("spate:demo")
    task = QgsProcessingAlgRunnerTask(
        algorithm, {"OUTPUT": str(tmp_path / "run")}, context, feedback
    )
    task.executed.connect(lambda succeeded, _: outcomes.append(succeeded))
    QgsApplication.taskManager().addTask(task)

    wait_until(lambda: feedback.progress() > 10)
    [pid] = list_child_pids()
    if is_suspended:
        os.kill(pid, signal.SIGSTOP)
    task.cancel()
    wait_until(lambda: outcomes)
    assert (outcomes, list_child_pids(), list(tmp_path.iterdir())) == ([False], [], [])


def test_killed_backend_is_reported_and_leaves_no_file(processing, tmp_path):
    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(
        lambda percent: percent > 10 and [os.kill(pid, signal.SIGKILL) for pid in list_child_pids()]
    )
    with pytest.raises(QgsProcessingException, match="may have run out of memory"):
        processing.run("spate:demo", {"OUTPUT": str(tmp_path / "run")}, feedback=feedback)
    assert (list_child_pids(), list(tmp_path.iterdir())) == ([], [])


def test_parse_event_ignores_truncated_lines_and_log_output(processing):
    from spate_qgis.backend.protocol import parse_event

    line = '{"stage": "Mapping \\u00e9", "event": "progress", "done": 0.5}\n'
    assert parse_event(line)["stage"] == "Mapping é"
    for length in range(len(line) - 1):
        assert parse_event(line[:length]) is None
        assert parse_event(line[:length] + "Warning 1: {no}\n") is None  # interleaved output
    assert not any(map(parse_event, ["42", '"event"', '{"level": "debug"}']))


@pytest.mark.parametrize(("encoding", "delimiter"), [("utf-16", "\t"), ("cp1252", ";")])
def test_table_file_is_parsed_by_backend(processing, demo_run, tmp_path, encoding, delimiter):
    points = [
        feature.geometry().asPoint()
        for feature in QgsVectorLayer(str(demo_run / "inputs/simulated_floods.gpkg")).getFeatures()
    ]
    rows = [
        "Crues de l'été",
        "",
        f"Lat{delimiter}Long",
        *(f"{point.y()}{delimiter}{point.x()}".replace(".", ",") for point in points),
    ]
    (tmp_path / "crues.csv").write_text("\n".join(rows), encoding=encoding)
    processing.run(
        "spate:map",
        build_map_parameters(demo_run, tmp_path / "run", INVENTORY=str(tmp_path / "crues.csv")),
    )
    assert read_summary(tmp_path / "run")["records"] == {"used": 400}


def test_format_1_run_opens_and_path_traversal_is_rejected(processing, project, tmp_path):
    run_directory = shutil.copytree(FORMAT_1_DIRECTORY / "map", tmp_path / "map")
    parameters = {"RUN": str(run_directory), "OUTPUT": str(tmp_path / "map.pdf")}
    processing.run("spate:print", parameters)
    assert project.mapLayersByName("Flood susceptibility")[0].isValid()
    text = (run_directory / "summary.json").read_text(encoding="utf-8")
    (run_directory / "summary.json").write_text(
        text.replace('"classes.tif', '"../classes.tif'), "utf-8"
    )
    with pytest.raises(QgsProcessingException, match="no readable summary"):
        processing.run("spate:print", parameters)


def test_processing_model_chains_raster_output(processing, demo_run, tmp_path):
    source = QgsProcessingModelChildParameterSource
    model = QgsProcessingModelAlgorithm()
    steps = {
        "spate:terrain": {
            "DEM": source.fromStaticValue(str(demo_run / "inputs/dem.tif")),
            "ONLY": source.fromStaticValue("slope"),
        },
        "native:rasterlayerstatistics": {"INPUT": source.fromChildOutput("spate:terrain", "SLOPE")},
    }
    for name, inputs in steps.items():
        child = QgsProcessingModelChildAlgorithm(name)
        child.setChildId(name)
        for key, value in inputs.items():
            child.addParameterSources(key, [value])
        model.addChildAlgorithm(child)
    results = processing.run(model, {})["CHILD_RESULTS"]
    assert 5 < results["native:rasterlayerstatistics"]["MEAN"] < 25


def test_qgis_process_runs_algorithm(profile, demo_run, tmp_path):
    arguments = [f"DEM={demo_run / 'inputs/dem.tif'}", "ONLY=twi", f"OUTPUT={tmp_path / 'run'}"]
    process = subprocess.run(
        ["qgis_process", "--json", "run", "spate:terrain", "--", *arguments],
        capture_output=True,
        check=True,
    )
    assert json.loads(process.stdout)["results"]["TWI"] == str(tmp_path / "run/twi.tif")


def test_catchment_loads_style_per_measure(processing, project, demo_run, tmp_path):
    rain = np.random.default_rng(0).exponential(5, 2000) * (np.arange(2000) % 60 < 8)
    times = np.datetime64("2020-01-01T00:00") + np.arange(2000) * np.timedelta64(1, "h")
    (tmp_path / "rain.csv").write_text(
        "time,rain\n"
        + "".join(f"{time},{depth}\n" for time, depth in zip(times, rain, strict=True))
    )
    parameters = {
        "DEM": str(demo_run / "inputs/dem.tif"),
        "RAIN": str(tmp_path / "rain.csv"),
        "COUNT": 5,
        "LEAD": "0, 2",
    }
    processing.runAndLoadResults("spate:catchment", parameters | {"OUTPUT": str(tmp_path / "run")})
    group = project.layerTreeRoot().findGroup(read_summary(tmp_path / "run")["title"])
    gauges, reaches, _, importance = (node.layer() for node in group.findLayers())
    assert [layer.featureCount() for layer in (gauges, reaches, importance)] == [
        len(read_summary(tmp_path / "run")["gauge_plan"]),
        4,
        5,
    ]
    assert importance.labelsEnabled() and importance.renderer().classAttribute() == "group_lead_0"
    assert {"spfi_lead_0", "spfi_lead_2"} < list_style_fields(importance)

    x, y = read_summary(tmp_path / "run")["outlet"]
    processing.run(
        "spate:basins",
        {"DEM": parameters["DEM"], "OUTLET": f"{x},{y} [EPSG:4326]", "OUTPUT": str(tmp_path / "b")},
    )
    assert read_summary(tmp_path / "b")["area_km2"] == pytest.approx(
        read_summary(tmp_path / "run")["area_km2"]
    )


def test_sensitivity_of_parameter_table(processing, tmp_path):
    samples = np.random.default_rng(0).uniform(size=(200, 2))
    np.savetxt(
        tmp_path / "runs.csv",
        np.c_[samples, samples[:, 0]],
        delimiter=",",
        header="a,b,y",
        comments="",
    )
    parameters = {"RUNS": str(tmp_path / "runs.csv"), "TARGET": "y", "NO_CHECKS": True}
    processing.run("spate:sensitivity", parameters | {"OUTPUT": str(tmp_path / "run")})
    assert read_summary(tmp_path / "run")["can_be_fixed"] == ["b"]


def test_stations_load_with_skill_and_driver_styles(processing, project, tmp_path):
    air, days = (
        np.random.default_rng(0).normal(10, 3, 500),
        np.datetime64("2020-01-01") + np.arange(500) * np.timedelta64(1, "D"),
    )
    rows = "".join(
        f"{day},{site},{value},{value / 2}\n"
        for site in "AB"
        for day, value in zip(days, air, strict=True)
    )
    (tmp_path / "series.csv").write_text("date,site,air,water\n" + rows)
    (tmp_path / "sites.csv").write_text("site,lon,lat\nA,8,47\nB,9,48\n")
    files = {
        "SERIES": str(tmp_path / "series.csv"),
        "STATIC": str(tmp_path / "sites.csv"),
        "OUTPUT": str(tmp_path / "run"),
    }
    options = {"STATION": "site", "TARGET": "water", "TEST_FROM": "2021-03-01", "NETWORKS": 1}
    processing.runAndLoadResults("spate:temperature", files | options)
    layer = find_layer(project, "stations.gpkg")
    assert layer.featureCount() == 2 and {"rmse", "top_driver"} < list_style_fields(layer)


def test_print_exports_map_and_atlas(processing, project, demo_run, tmp_path):
    parameters = {
        "RUN": str(demo_run),
        "TITLE": "Vale [% 1 + 1 %]",
        "OUTPUT": str(tmp_path / "map.pdf"),
    }
    processing.run("spate:print", parameters)
    [layout] = project.layoutManager().layouts()
    text = " ".join(item.currentText() for item in layout.items() if hasattr(item, "currentText"))
    run_summary = read_summary(demo_run)
    for expected in ("1 + 1", "EPSG:32616", "dem.tif", run_summary["intended_use"]):
        assert expected in text
    assert all(sentence in text for sentence in run_summary["headline"])
    with pytest.raises(QgsProcessingException, match="no zones"):
        processing.run("spate:print", parameters | {"ATLAS": True})

    apply_parameters = {
        "MODEL": str(demo_run),
        "DEM": str(demo_run / "inputs/dem.tif"),
        "ZONES": add_zone_layer(project),
    }
    processing.run("spate:apply", apply_parameters | {"OUTPUT": str(tmp_path / "zoned")})
    processing.run(
        "spate:print",
        {"RUN": str(tmp_path / "zoned"), "ATLAS": True, "OUTPUT": str(tmp_path / "atlas.pdf")},
    )
    assert [
        (tmp_path / name).read_bytes().count(b"/Type /Page\n") for name in ("map.pdf", "atlas.pdf")
    ] == [1, 2]
    [atlas] = [layout for layout in project.layoutManager().layouts() if layout.atlas().enabled()]
    assert "no_records.gpkg" in [
        Path(layer.source()).name for layer in atlas.referenceMap().layers()
    ]


def test_print_shows_hatching_in_map_and_legend(processing, project, terrain_outputs, tmp_path):
    parameters = {"RUN": terrain_outputs["OUTPUT"], "OUTPUT": str(tmp_path / "map.pdf")}
    processing.run("spate:print", parameters)
    [layout] = project.layoutManager().layouts()
    items = {type(item): item for item in layout.items()}
    hatching = find_layer(project, "no_records.gpkg")
    assert items[QgsLayoutItemMap].layers()[0] == hatching
    assert items[QgsLayoutItemLegend].model().rootGroup().findLayer(hatching) is not None


@pytest.mark.parametrize("repeat_count", [1, 3])
def test_headline_fits_below_legend(processing, project, demo_run, tmp_path, repeat_count):
    run_directory, summary = shutil.copytree(demo_run, tmp_path / "run"), read_summary(demo_run)
    summary["headline"] *= repeat_count
    (run_directory / "summary.json").write_text(json.dumps(summary))
    processing.run("spate:print", {"RUN": str(run_directory), "OUTPUT": str(tmp_path / "map.pdf")})
    [layout] = project.layoutManager().layouts()
    [legend] = [item for item in layout.items() if isinstance(item, QgsLayoutItemLegend)]
    labels = [item for item in layout.items() if hasattr(item, "currentText")]
    [headline] = [label for label in labels if summary["headline"][0] in label.text()]
    rect = headline.sceneBoundingRect()
    assert legend.sceneBoundingRect().bottom() < rect.top()
    assert list(filter(headline.collidesWithItem, labels)) == [headline]

    def has_text(top, height):
        region = QRectF(rect.left(), top, rect.width(), height)
        image = QgsLayoutExporter(layout).renderRegionToImage(region, dpi=100)
        return (
            len({image.pixel(x, y) for x in range(image.width()) for y in range(image.height())})
            > 1
        )

    for label in labels:
        label.setVisibility(label is headline)
    headline.attemptSetSceneRect(rect.adjusted(0, 0, 0, 15))  # reveals any text that overflows
    assert has_text(rect.center().y(), rect.height() / 2) and not has_text(rect.bottom(), 15)
