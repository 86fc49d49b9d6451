"""Spate's menu, toolbar button and panel."""

from __future__ import annotations

import html
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsApplication, QgsSettings
from qgis.PyQt.QtCore import QCoreApplication, Qt
from qgis.PyQt.QtWidgets import QMenu

from . import settings_keys
from .backend.workflows import load_workflows
from .i18n import load_translator, tr
from .panel.dock import Dock
from .panel.widgets import create_button, open_path
from .processing.provider import Provider
from .resources import load_icon

_COMMANDS_BEFORE_SEPARATOR = ("terrain", "importance", "design", "predict")


class Plugin:
    def __init__(self, iface: Any) -> None:
        self._iface, self._translator = iface, load_translator()
        self._provider: Any = None
        self.dock: Any = None
        self._dialog: Any = None
        self._last_run_directory = ""
        QCoreApplication.installTranslator(self._translator)

    def initProcessing(self) -> None:
        if self._provider is None:
            self._provider = Provider()
            QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        self.initProcessing()
        self._provider.run_finished.connect(self._show_completion_message)
        self.dock = Dock(self._iface.mapCanvas())
        self._iface.addTabifiedDockWidget(
            Qt.DockWidgetArea.RightDockWidgetArea, self.dock, [], True
        )
        self.dock.setHidden(QgsSettings().value(settings_keys.PANEL_CLOSED, False, bool))
        window = self._iface.mainWindow()
        menu = self._menu = QMenu("S&pate", window)
        self._toggle_action = menu.addAction(load_icon(), tr("Spate panel"))
        self.dock.setToggleVisibilityAction(self._toggle_action)
        self._iface.addToolBarIcon(self._toggle_action)
        menu.addSeparator()
        for command in (*load_workflows(), "print", "install"):
            algorithm = self._provider.algorithm(command)
            action = menu.addAction(algorithm.icon(), f"{algorithm.displayName()}…")
            action.triggered.connect(partial(self._open_dialog, command))
            if command in _COMMANDS_BEFORE_SEPARATOR:
                menu.addSeparator()
        window.menuBar().insertMenu(self._iface.firstRightStandardMenu().menuAction(), menu)

    def unload(self) -> None:
        if self.dock is not None:
            QgsSettings().setValue(settings_keys.PANEL_CLOSED, self.dock.isHidden())
            self.dock.release_resources()
            self._iface.removeToolBarIcon(self._toggle_action)
            self._iface.removeDockWidget(self.dock)
            for widget in (self._menu, self.dock):
                widget.setParent(None)
                widget.deleteLater()
        if self._provider is not None:
            QgsApplication.processingRegistry().removeProvider(self._provider)
        QCoreApplication.removeTranslator(self._translator)
        self._provider = self.dock = None

    def _open_dialog(self, command: str, *_: Any) -> None:
        from processing import createAlgorithmDialog  # QGIS's own Processing plugin

        def show_dialog() -> None:
            parameters = {"RUN": self._last_run_directory}
            self._dialog = createAlgorithmDialog(f"spate:{command}", parameters)
            self._dialog.show()

        if command in ("install", "print"):
            show_dialog()
        else:
            self.dock.ensure_backend(show_dialog)

    def _show_completion_message(self, title: str, run_directory: str) -> None:
        self._last_run_directory, message_bar = run_directory, self._iface.messageBar()
        message = message_bar.createMessage("Spate", html.escape(tr("{}: done.").format(title)))
        open_report = partial(open_path, Path(run_directory, "report.html"))
        message.layout().addWidget(create_button(tr("Open the report"), open_report))
        message_bar.pushWidget(message, Qgis.MessageLevel.Success, 0)
