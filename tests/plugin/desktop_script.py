"""Runs in QGIS Desktop: operates Spate's menu, and writes its observations as JSON."""

import json
import os
import sys
import traceback
from pathlib import Path

import qgis.utils
from qgis.core import QgsProject, QgsSettings
from qgis.PyQt.QtCore import QObject, QTimer, QUrl, pyqtSlot
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QDockWidget, QPushButton

iface, observations = qgis.utils.iface, {}


class UrlHandler(QObject):
    @pyqtSlot(QUrl)
    def open_url(self, url):
        observations["opened_path"] = url.toLocalFile()


def find_plugin_widgets():
    QTest.qWait(100)
    actions = iface.mainWindow().menuBar().actions()
    menus = [action.menu() for action in actions if action.text() == "S&pate"]
    return menus + iface.mainWindow().findChildren(QDockWidget, "SpatePanel")


def run_demo_from_menu():
    menu, dock = find_plugin_widgets()
    observations["is_panel_visible"] = dock.isVisible()
    next(action for action in menu.actions() if action.text() == "Demo…").trigger()
    windows = QApplication.topLevelWidgets()
    [dialog] = [window for window in windows if window.isVisible() and hasattr(window, "runButton")]
    dialog.runButton().click()
    observations["event_loop_count"] = 0
    while not dialog.runButton().isEnabled():
        QTest.qWait(20)
        observations["event_loop_count"] += 1
    groups = QgsProject.instance().layerTreeRoot().findGroups()
    observations["group_names"] = [group.name() for group in groups]


def open_report():
    handler = UrlHandler()
    QDesktopServices.setUrlHandler("file", handler, "open_url")
    buttons = iface.messageBar().findChildren(QPushButton)
    next(button for button in buttons if button.text() == "Open the report").click()


def reload_plugin_during_run():
    qgis.utils.plugins["spate_qgis"].dock.pages["map"].demo_button.click()
    QTest.qWait(500)
    qgis.utils.unloadPlugin("spate_qgis")
    observations["widget_count_after_unload"] = len(find_plugin_widgets())
    paths = Path("/proc/self/task").glob("*/children")
    observations["child_pids"] = "".join(path.read_text() for path in paths)
    qgis.utils.loadPlugin("spate_qgis")
    qgis.utils.startPlugin("spate_qgis")
    observations["widget_count_after_reload"] = len(find_plugin_widgets())


def record_exception(*details):
    observations["error"] = "".join(traceback.format_exception(*details))


def main():
    sys.excepthook = record_exception
    QgsSettings().setValue("spate/runs", os.environ["TMPDIR"])
    try:
        run_demo_from_menu()
        open_report()
        reload_plugin_during_run()
    except Exception as error:
        record_exception(error)
    Path(os.environ["OBSERVATIONS_PATH"]).write_text(json.dumps(observations))
    os._exit(0)


QTimer.singleShot(500, main)
