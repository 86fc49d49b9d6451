"""The values that the INVENTORY parameter accepts."""

import json
import subprocess
import tomllib
from pathlib import Path

import pytest
from qgis.core import (
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelParameter,
    QgsProcessingParameterFeatureSource,
    QgsProperty,
    QgsVectorLayer,
)

from plugin.helpers import add_demo_layers


@pytest.fixture
def floods(project, demo_run):
    """The demo's 400 floods, 60 of which are selected."""
    *_, layer = add_demo_layers(project, demo_run)
    layer.selectByIds(list(range(1, 61)))
    return layer


@pytest.fixture
def table_path(tmp_path):
    """Two floods, in a layout that QGIS cannot open."""
    path = tmp_path / "reports.dat"
    path.write_text("Reports\n\nlon;lat\n-84,25;36,6\n-84,2;36,55\n", "utf-16")
    return str(path)


@pytest.fixture
def read_sources(processing, demo_run, tmp_path):
    """Return a function that validates INVENTORY, and returns the sources in the study file."""
    from spate_qgis.panel.tasks import create_algorithm, create_context
    from spate_qgis.processing.parameters import ParameterValues
    from spate_qgis.processing.study import Study

    def read_sources(inventory, **overrides):
        algorithm, context = create_algorithm("map"), create_context()
        parameters = {"DEM": str(demo_run / "inputs/dem.tif"), "OUTPUT": str(tmp_path / "run")}
        parameters |= {"INVENTORY": inventory, **overrides}
        assert algorithm.checkParameterValues(parameters, context) == (True, "")
        values = ParameterValues(algorithm, parameters, context)
        study = Study(algorithm.workflow, values, tmp_path / "run")
        study_path = study.write_files(tmp_path, QgsProcessingFeedback())
        return tomllib.loads(study_path.read_text("utf-8"))["inventory"]

    return read_sources


def count_features(sources):
    return [QgsVectorLayer(source).featureCount() for source in sources]


def test_files_are_passed_singly_or_in_list(
    processing, read_sources, floods, table_path, demo_run, tmp_path
):
    path, raster_path = floods.source(), str(demo_run / "inputs/simulated_land_cover.tif")
    workbook_path = str(tmp_path / "floods.xlsx")
    processing.run("native:savefeatures", {"INPUT": floods, "OUTPUT": workbook_path})
    paths = [path, f"{path}|layername=simulated_floods", raster_path, table_path, workbook_path]
    values = [*paths, floods, floods.id(), QgsProperty.fromExpression(f"'{table_path}'")]
    expected_sources = [*paths, path, path, table_path]
    assert [read_sources(value) for value in values] == [[source] for source in expected_sources]
    assert read_sources(values[:-1]) == expected_sources[:-1]


def test_feature_sources_keep_selection_and_filter(read_sources, floods):
    selection = QgsProcessingFeatureSourceDefinition(floods.id(), selectedFeaturesOnly=True)
    filtered = QgsProcessingFeatureSourceDefinition(floods.id(), filterExpression="fid > 370")
    assert count_features(read_sources(selection)) == [60]
    assert count_features(read_sources([selection, filtered, floods])) == [60, 30, 400]


def test_selection_applies_to_layers_that_have_one(read_sources, floods, project):
    other = project.addMapLayer(QgsVectorLayer(floods.source(), "other"))
    assert count_features(read_sources([floods, other], INVENTORY_SELECTED=True)) == [60, 400]
    assert count_features(read_sources(other, INVENTORY_SELECTED=True)) == [0]


def test_missing_inventory_in_list_is_rejected(processing, floods, demo_run, tmp_path):
    parameters = {"DEM": str(demo_run / "inputs/dem.tif"), "OUTPUT": str(tmp_path / "run")}
    with pytest.raises(QgsProcessingException, match="INVENTORY"):
        processing.run("spate:map", parameters | {"INVENTORY": [floods, "absent.gpkg"]})


def test_stored_model_passes_feature_source(processing, floods, demo_run, tmp_path):
    source, model = QgsProcessingModelChildParameterSource, QgsProcessingModelAlgorithm("floods")
    model.addModelParameter(
        QgsProcessingParameterFeatureSource("FLOODS"), QgsProcessingModelParameter("FLOODS")
    )
    child = QgsProcessingModelChildAlgorithm("spate:map")
    child.setChildId("map")
    child.addParameterSources("DEM", [source.fromStaticValue(str(demo_run / "inputs/dem.tif"))])
    child.addParameterSources("ONLY", [source.fromStaticValue("hand, slope")])
    child.addParameterSources("INVENTORY", [source.fromModelParameter("FLOODS")])
    model.addChildAlgorithm(child)
    stored_model = QgsProcessingModelAlgorithm()
    assert stored_model.loadVariant(model.toVariant())
    selection = QgsProcessingFeatureSourceDefinition(floods.id(), selectedFeaturesOnly=True)
    outputs = processing.run(stored_model, {"FLOODS": selection})["CHILD_RESULTS"]["map"]
    summary = json.loads(Path(outputs["OUTPUT"], "summary.json").read_bytes())
    assert summary["records"] == {"used": 60}


@pytest.mark.parametrize(("inventory_count", "expected_records"), [(0, 0), (1, 400), (2, 402)])
def test_qgis_process_takes_any_number_of_inventories(
    profile, demo_run, table_path, tmp_path, inventory_count, expected_records
):
    paths = [demo_run / "inputs/simulated_floods.gpkg", table_path][:inventory_count]
    arguments = [f"DEM={demo_run / 'inputs/dem.tif'}", f"OUTPUT={tmp_path / 'run'}"]
    arguments += ["ONLY=hand,slope", *(f"INVENTORY={path}" for path in paths)]
    process = subprocess.run(
        ["qgis_process", "--json", "run", "spate:map", "--", *arguments],
        capture_output=True,
        check=True,
    )
    summary = json.loads((tmp_path / "run/summary.json").read_bytes())
    assert sum(summary["records"].values()) == expected_records
    assert json.loads(process.stdout)["results"]["AUC_SPATIAL"] == summary["auc_spatial"]
