"""Test data, and functions that operate the panel's widgets."""

import time
from pathlib import Path

from qgis.core import QgsFeature, QgsGeometry, QgsRasterLayer, QgsRectangle, QgsVectorLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QComboBox

FORMAT_1_DIRECTORY = Path(__file__).parents[1] / "format-1"
TIMEOUT_SECONDS = 240


def wait_until(condition):
    """Process events until `condition` returns a true value, and return that value."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Timed out after {TIMEOUT_SECONDS} s."
        QTest.qWait(10)
        time.sleep(0.01)  # releases the GIL for the task threads
    return value


def list_child_pids():
    paths = Path("/proc/self/task").glob("*/children")
    return [int(pid) for path in paths for pid in path.read_text().split()]


def click_button(button):
    assert button.isVisible() and button.isEnabled()
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)


def open_page(dock, name):
    dock.tabs.setCurrentWidget(dock.pages[name])
    return dock.pages[name]


def select_item(field, prefix):
    widget, flag = field.widget, Qt.MatchFlag.MatchStartsWith
    combo = widget if isinstance(widget, QComboBox) else widget.findChild(QComboBox)
    wait_until(lambda: combo.findText(prefix, flag) >= 0)
    combo.setCurrentIndex(combo.findText(prefix, flag))
    combo.activated.emit(combo.currentIndex())


def wait_for_messages(form):
    """Return the form's messages as {level: {field name: text}}, once it has any."""
    wait_until(lambda: any(message_list.items for message_list in form.messages.values()))
    messages = {"note": {}, "warning": {}, "error": {}}
    for name, message_list in form.messages.items():
        for level, text in message_list.items:
            messages[level][name] = text
    return messages


def add_demo_layers(project, demo_run):
    names = "dem", "simulated_rain", "simulated_land_cover"
    rasters = [QgsRasterLayer(str(demo_run / f"inputs/{name}.tif"), name) for name in names]
    floods = QgsVectorLayer(str(demo_run / "inputs/simulated_floods.gpkg"), "floods")
    return project.addMapLayers([*rasters, floods])


def add_zone_layer(project, west_longitude=-84.5):
    """Add two polygons, which cover the demo's DEM at the default longitude."""
    uri = "Polygon?crs=EPSG:4326&field=name:string&field=soil:string"
    layer = QgsVectorLayer(uri, "zones", "memory")
    for index, attributes in enumerate([["West", "clay"], ["East", "sand"]]):
        feature, west = QgsFeature(layer.fields()), west_longitude + 0.25 * index
        feature.setGeometry(QgsGeometry.fromRect(QgsRectangle(west, 36, west + 0.25, 37)))
        feature.setAttributes(attributes)
        layer.dataProvider().addFeature(feature)
    return project.addMapLayer(layer)
