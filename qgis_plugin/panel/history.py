"""The list of a page's runs, and the results of the selected one."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingException, QgsProject
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QFileDialog, QSizePolicy, QWidget

from ..i18n import tr
from ..layers.loading import RunLayers
from ..layers.saved_run import read_run
from .results import ResultsView
from .widgets import (
    create_column,
    create_icon_button,
    create_label,
    create_padded_column,
    create_row,
    create_scroll_area,
    open_path,
    remove_children,
)


class RunHistory(QWidget):
    run_requested = pyqtSignal(str, dict)  # a command and its parameters
    restore_requested = pyqtSignal(dict)  # the inputs of the selected run

    def __init__(self, canvas: Any) -> None:
        super().__init__()
        self._canvas, self._run_combo, self._content = canvas, QComboBox(), create_column()
        self.results: ResultsView | None = None
        self._inputs_by_run: dict[Path, dict[str, Any]] = {}
        self._run_combo.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._run_combo.activated.connect(
            lambda _: self._show_run(self._selected_directory, load_layers=True)
        )
        self.restore_button = create_icon_button(
            "/mActionUndo.svg",
            tr("Put this run's settings back into the inputs"),
            lambda: self.restore_requested.emit(self._inputs_by_run[self._selected_directory]),
        )
        self._files_button = create_icon_button(
            "/mIconFolder.svg",
            tr("Show the run's files"),
            lambda: open_path(self._selected_directory),
        )
        browse_button = create_icon_button(
            "/mActionFileOpen.svg", tr("Open another run…"), self._browse_runs
        )
        toolbar = create_padded_column(
            create_row(self._run_combo, self.restore_button, self._files_button, browse_button)
        )
        create_column(toolbar, create_scroll_area(self._content), container=self)
        self.set_state([])

    def add_run(self, directory: Path, inputs: dict[str, Any]) -> None:
        """A run that is already listed moves to the top, and keeps its inputs."""
        self._inputs_by_run[directory] = self._inputs_by_run.pop(directory, inputs)
        self._populate_combo()
        self._show_run(directory, load_layers=True)

    def get_state(self) -> list[Any]:
        return [
            [QgsProject.instance().writePath(directory.as_posix()), inputs]
            for directory, inputs in self._inputs_by_run.items()
        ]

    def set_state(self, state: list[Any]) -> None:
        self._inputs_by_run = {
            Path(QgsProject.instance().readPath(directory)): inputs or {}
            for directory, inputs in state
        }
        self._populate_combo()
        self._show_run(self._selected_directory if state else None, load_layers=False)

    def deactivate_inspector(self) -> None:
        if self.results is not None and self.results.inspector is not None:
            self.results.inspector.deactivate_tool()

    @property
    def _selected_directory(self) -> Path:
        return Path(self._run_combo.currentData())

    def _populate_combo(self) -> None:
        self._run_combo.clear()
        for directory in reversed(self._inputs_by_run):
            self._run_combo.addItem(directory.name, str(directory))

    def _browse_runs(self) -> None:
        if directory := QFileDialog.getExistingDirectory(self, tr("The folder of a run")):
            self.add_run(Path(directory), {})

    def _show_run(self, directory: Path | None, load_layers: bool) -> None:
        self.deactivate_inspector()
        if self.results is not None and load_layers:
            RunLayers(self.results.run).set_visible(False)
        remove_children(self._content)
        self.results = None
        self._files_button.setEnabled(directory is not None)
        self.restore_button.setEnabled(bool(directory and self._inputs_by_run[directory]))
        message = tr("There is no run yet. Fill in the inputs, or try the demo.")
        if directory is not None:
            try:
                run = read_run(directory)
                if load_layers:
                    RunLayers(run).show_layers(self._canvas)
                self.results = ResultsView(run, self._canvas)
                self.results.run_requested.connect(self.run_requested)
            except QgsProcessingException as error:
                message = str(error)
            except (OSError, ValueError, LookupError, TypeError):
                message = tr("{}: this run is damaged. Copy its folder again.").format(directory)
        widget = create_label(message) if self.results is None else self.results
        self._content.layout().addWidget(widget)
