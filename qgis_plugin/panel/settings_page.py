"""The settings page: the backend's status and installation, and the directory for runs."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import QgsProject, QgsSettings
from qgis.gui import QgsFileWidget
from qgis.PyQt.QtCore import QStandardPaths, pyqtSignal
from qgis.PyQt.QtWidgets import QFileDialog, QMessageBox, QWidget

from .. import settings_keys
from ..backend import environment
from ..i18n import tr
from ..processing.install_algorithm import CHECK, INSTALL, REMOVE
from .task_monitor import TaskMonitor
from .tasks import create_algorithm_task
from .widgets import create_button, create_column, create_label, create_row, create_scroll_area


class SettingsPage(QWidget):
    backend_changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self._status_label, self.report_label = create_label(), create_label()
        self.monitor, modes = TaskMonitor(), QgsFileWidget.StorageMode
        self._python_widget = _create_path_widget(settings_keys.PYTHON, modes.GetFile)
        # A virtual environment's interpreter is a symbolic link to its base interpreter.
        self._python_widget.setOptions(QFileDialog.Option.DontResolveSymlinks)
        self._python_widget.fileChanged.connect(self._update_status)
        self._wheels_widget = _create_path_widget(settings_keys.WHEEL_DIRECTORY, modes.GetDirectory)
        self.install_button = create_button(
            "", lambda: self._install_backend(self.monitor, lambda: None)
        )
        self.check_button = create_button(tr("Check"), self._check_backend)
        self._remove_button = create_button(tr("Remove"), self._remove_backend)
        button_row = create_row(self.install_button, self.check_button, self._remove_button)
        self.monitor.busy_changed.connect(button_row.setDisabled)
        self._is_installing = False
        scroll_area = create_scroll_area(
            create_label(tr("The backend"), bold=True),
            self._status_label,
            button_row,
            self.monitor,
            self.report_label,
            create_label(tr("Folder of wheels, to set up with no internet")),
            self._wheels_widget,
            create_label(tr("Use this Python instead. It needs spate-gis, and is never changed.")),
            self._python_widget,
            create_label(tr("Runs"), bold=True),
            create_label(
                tr(
                    "Unless you choose a folder, they go in “Spate runs” beside the project, or "
                    "in your documents while it is unsaved."
                )
            ),
            _create_path_widget(settings_keys.RUNS_DIRECTORY, modes.GetDirectory),
        )
        create_column(scroll_area, container=self)
        self._update_status()

    def ensure_backend(self, monitor: TaskMonitor, on_ready: Callable[[], None]) -> None:
        """Call `on_ready` now or, if the user confirms, after an installation in `monitor`."""
        if environment.is_backend_ready():
            on_ready()
        elif self._request_confirmation(
            tr(
                "Spate first needs to download and set up its backend, which takes a few "
                "minutes. Do that now?"
            )
        ):
            self._install_backend(monitor, on_ready)

    def _install_backend(self, monitor: TaskMonitor, on_ready: Callable[[], None]) -> None:
        if self._is_installing:
            message = tr("The backend is being set up on another page.")
            monitor.messages.add_message("warning", message)
            return

        def finish_installation(outputs: dict[str, Any]) -> None:
            self._python_widget.setFilePath("")
            self._update_status()
            on_ready()

        parameters = {"ACTION": INSTALL, "WHEELS": self._wheels_widget.filePath()}
        task = create_algorithm_task("install", parameters)
        task.ended.connect(lambda: setattr(self, "_is_installing", False))
        self._is_installing = True
        monitor.start_task(task, finish_installation)

    def _check_backend(self) -> None:
        task = create_algorithm_task("install", {"ACTION": CHECK})
        self.monitor.start_task(
            task, lambda outputs: self.report_label.setText(outputs["FINDINGS"])
        )

    def _remove_backend(self) -> None:
        if self._request_confirmation(tr("Remove the backend? Your runs are kept.")):
            task = create_algorithm_task("install", {"ACTION": REMOVE})
            self.monitor.start_task(task, self._update_status)

    def _request_confirmation(self, question: str) -> bool:
        return QMessageBox.question(self, "Spate", question) == QMessageBox.StandardButton.Yes

    def _update_status(self, *_: Any) -> None:
        managed_python = environment.find_managed_python()
        if user_python := environment.get_user_python():
            status = tr("Spate uses your own Python: {}").format(user_python)
        elif managed_python:
            status = tr("It is set up, in {}").format(environment.get_install_directory())
        else:
            status = tr(
                "It is not set up for this version of Spate. That needs no admin rights, and "
                "changes nothing in QGIS."
            )
        self._status_label.setText(status)
        self.report_label.clear()
        self.install_button.setText(tr("Repair") if managed_python else tr("Set up"))
        self.check_button.setEnabled(bool(managed_python or user_python))
        self._remove_button.setEnabled(bool(environment.list_environment_directories()))
        self.backend_changed.emit()


def get_runs_directory() -> Path:
    if directory := QgsSettings().value(settings_keys.RUNS_DIRECTORY, ""):
        return Path(directory)
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    return Path(QgsProject.instance().homePath() or documents, "Spate runs")


def _create_path_widget(settings_key: str, storage_mode: Any) -> QgsFileWidget:
    widget = QgsFileWidget()
    widget.setStorageMode(storage_mode)
    widget.setFilePath(QgsSettings().value(settings_key, ""))
    widget.fileChanged.connect(lambda path: QgsSettings().setValue(settings_key, path))
    return widget
