"""These tests run in QGIS's own Python, on the packaged zip. See `make test-plugin`."""

import os
import sys
import zipfile
from pathlib import Path

import pytest
from qgis.core import QgsApplication, QgsCoordinateReferenceSystem, QgsProject, QgsSettings
from qgis.gui import QgsMapCanvas
from qgis.PyQt import sip
from qgis.PyQt.QtTest import QTest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
PROFILE_SETTINGS = r"""
[PythonPlugins]
spate_qgis=true
[fonts]
downloadMissingFonts=false
[core]
NewsFeed\httpsfeedqgisorg\disabled=true
"""


@pytest.fixture(scope="session")
def profile(tmp_path_factory):
    """A QGIS profile in which the zip is installed and enabled."""
    root = tmp_path_factory.mktemp("qgis")
    [zip_path] = (Path(__file__).parents[2] / "dist").glob("spate-*.zip")
    with zipfile.ZipFile(zip_path) as archive:
        archive.extractall(root / "profiles/default/python/plugins")
    (root / "profiles/default/QGIS").mkdir()
    (root / "profiles/default/QGIS/QGIS3.ini").write_text(PROFILE_SETTINGS)
    os.environ["QGIS_CUSTOM_CONFIG_PATH"] = str(root)
    return root


@pytest.fixture(scope="session")
def processing(profile):
    application = QgsApplication([], True)
    application.initQgis()
    sys.path.append(str(profile / "profiles/default/python/plugins"))
    import processing
    import spate_qgis
    from processing.core.Processing import Processing

    Processing.initialize()
    plugin = spate_qgis.classFactory(None)
    plugin.initProcessing()
    yield processing
    plugin.unload()


@pytest.fixture
def project(processing):
    yield QgsProject.instance()
    QgsProject.instance().clear()


@pytest.fixture(scope="session")
def demo_run(processing, tmp_path_factory):
    """The run directory of the map demo."""
    output_directory = tmp_path_factory.mktemp("demo") / "crue d'été"
    return Path(processing.run("spate:demo", {"OUTPUT": str(output_directory)})["OUTPUT"])


@pytest.fixture(scope="session")
def terrain_outputs(processing, demo_run, tmp_path_factory):
    """The outputs of `spate:map` for the demo's DEM, with no inventory."""
    output_directory = tmp_path_factory.mktemp("terrain") / "run"
    parameters = {"DEM": str(demo_run / "inputs/dem.tif"), "OUTPUT": str(output_directory)}
    return processing.run("spate:map", parameters)


@pytest.fixture(scope="session")
def canvas(processing):
    canvas = QgsMapCanvas()
    sip.transferto(canvas, None)  # as in QGIS, it must outlive its items
    canvas.resize(600, 600)
    canvas.show()
    return canvas


@pytest.fixture
def dock(canvas, project, tmp_path, monkeypatch):
    from spate_qgis.panel.dock import Dock

    uncaught_exceptions = []
    monkeypatch.setattr(sys, "excepthook", lambda *details: uncaught_exceptions.append(details))
    QgsSettings().setValue("spate/runs", str(tmp_path / "runs"))
    canvas.setDestinationCrs(QgsCoordinateReferenceSystem("EPSG:32616"))
    dock = Dock(canvas)
    dock.resize(420, 800)
    dock.show()
    yield dock
    dock.release_resources()
    dock.deleteLater()
    QTest.qWait(10)
    QgsSettings().remove("spate")
    assert not uncaught_exceptions
