"""The Processing algorithm for a backend workflow, which defines its name, help and parameters."""

from __future__ import annotations

import html
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingException,
    QgsProcessingOutputHtml,
    QgsProcessingOutputMultipleLayers,
    QgsProcessingOutputNumber,
    QgsProcessingOutputRasterLayer,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFolderDestination,
    QgsSettings,
)
from qgis.PyQt.QtGui import QIcon

from .. import settings_keys
from ..backend import protocol
from ..backend.environment import get_user_python, require_backend_python
from ..backend.installer import Installer
from ..backend.workflows import Workflow, needs_torch
from ..i18n import tr
from ..layers.loading import load_layers_on_completion
from ..layers.naming import make_unique_name
from ..layers.saved_run import SavedRun, is_run_directory
from ..resources import load_icon
from .diagnostics import Diagnostic, create_diagnostic, format_message
from .parameters import ParameterValues, create_parameters
from .study import Study


class WorkflowAlgorithm(QgsProcessingAlgorithm):
    def __init__(self, workflow: Workflow, on_finished: Callable[[str, str], None]) -> None:
        """`on_finished` receives the title and the directory of a run whose layers are loaded."""
        super().__init__()
        self.workflow, self._on_finished = workflow, on_finished
        self._run: SavedRun | None = None
        self._preparation_error: Exception | None = None

    def createInstance(self) -> WorkflowAlgorithm:
        return WorkflowAlgorithm(self.workflow, self._on_finished)

    def name(self) -> str:
        return self.workflow.command

    def displayName(self) -> str:
        return self.workflow.title

    def icon(self) -> QIcon:
        return load_icon(self.name())

    def shortHelpString(self) -> str:
        paragraphs = [
            html.escape(" ".join(text.split())) for text in self.workflow.help.split("\n\n")
        ]
        paragraphs += [
            f"<b>{html.escape(option.title)}.</b> {html.escape(option.help)}"
            for option in self.workflow.options
            if not option.advanced
        ]
        return "\n".join(paragraphs)

    def initAlgorithm(self, configuration: Any = None) -> None:
        for parameter in create_parameters(self.workflow):
            self.addParameter(parameter)
        self.addParameter(QgsProcessingParameterBoolean("LOAD", tr("Load the results"), True))
        self.addParameter(QgsProcessingParameterFolderDestination("OUTPUT", tr("Run folder")))
        self.addOutput(QgsProcessingOutputHtml("REPORT", tr("Report")))
        self.addOutput(QgsProcessingOutputMultipleLayers("LAYERS", tr("All layers")))
        for name in self.workflow.raster_outputs:
            self.addOutput(QgsProcessingOutputRasterLayer(name.upper(), f"{name}.tif"))
        for name in self.workflow.numeric_outputs:
            self.addOutput(QgsProcessingOutputNumber(name.upper(), name))

    def prepareAlgorithm(self, parameters: dict[str, Any], context: Any, feedback: Any) -> bool:
        """Read the project's layers here, since that is safe only on the main thread."""
        values = ParameterValues(self, parameters, context)
        requested_directory = Path(values.read_as("String", "OUTPUT")).absolute()
        self._output_directory = _choose_output_directory(requested_directory, self.name())
        self._should_load_layers = values.read_as("Boolean", "LOAD")
        try:
            self._python = require_backend_python()
            self._study = Study(self.workflow, values, self._output_directory)
        except QgsProcessingException as error:
            self._preparation_error = error  # if raised here, a calling script loses its message
        return True

    def processAlgorithm(
        self, parameters: dict[str, Any], context: Any, feedback: Any
    ) -> dict[str, Any]:
        if self._preparation_error:
            raise self._preparation_error
        try:
            self._run = self._run_study(parameters.get("SCHEDULER"), feedback)
        finally:
            if self._run is None:
                self._study.sources.remove_exports()
        if self._run is None:
            return {}
        for sentence in self._run.summary["headline"]:
            feedback.pushInfo(sentence)
        return self._collect_outputs(self._run)

    def postProcessAlgorithm(self, context: Any, feedback: Any) -> dict[str, Any]:
        if self._run is not None and self._should_load_layers and context.project() is not None:
            load_layers_on_completion(self._run, context)
            self._on_finished(self._run.summary["title"], str(self._run.directory))
        return {}

    def prepare_check(
        self, parameters: dict[str, Any], context: Any
    ) -> Callable[[Any], list[Diagnostic]]:
        """Return a function of a feedback that runs `spate check`, on any thread."""
        python, temporary_directory = require_backend_python(), tempfile.TemporaryDirectory()
        directory = Path(temporary_directory.name)
        values = ParameterValues(self, parameters, context)
        try:
            study = Study(self.workflow, values, directory / "run")
        except QgsProcessingException as error:
            diagnostics = [Diagnostic("error", str(error))]
            return lambda _: diagnostics

        def run_check(feedback: Any) -> list[Diagnostic]:
            with temporary_directory:
                study_path = study.write_files(directory, feedback)
                events = protocol.check_study(python, study_path, feedback)
            return [create_diagnostic(self.workflow, event) for event in events]

        return run_check

    def _run_study(self, scheduler: str | None, feedback: Any) -> SavedRun | None:
        """Return None if `feedback` is cancelled."""
        with tempfile.TemporaryDirectory() as temporary_directory:
            study_path = self._study.write_files(Path(temporary_directory), feedback)
            self._ensure_torch(study_path, feedback)
            arguments: list[str | Path] = [study_path, "--out", self._output_directory]
            if scheduler:
                arguments.append(f"--scheduler={scheduler}")
            summary = protocol.run_study(
                self._python, arguments, feedback, partial(format_message, self.workflow)
            )
        return None if summary is None else SavedRun(self._output_directory, summary)

    def _ensure_torch(self, study_path: Path, feedback: Any) -> None:
        if get_user_python():  # the user's own environment is never modified
            return
        if needs_torch(protocol.read_study(self._python, study_path, feedback)):
            wheel_directory = QgsSettings().value(settings_keys.WHEEL_DIRECTORY, "")
            Installer(feedback, wheel_directory).ensure_torch(self._python)

    def _collect_outputs(self, run: SavedRun) -> dict[str, Any]:
        return {
            "OUTPUT": str(run.directory),
            "REPORT": str(run.directory / "report.html"),
            "LAYERS": [str(run.directory / entry["path"]) for entry in run.summary["layers"]],
            **{
                name.upper(): run.get_layer_uri(entry)
                for name in self.workflow.raster_outputs
                if (entry := run.find_entry(f"{name}.tif"))
            },
            **{name.upper(): run.summary.get(name) for name in self.workflow.numeric_outputs},
        }


def _choose_output_directory(requested_directory: Path, command: str) -> Path:
    """Use a sibling of an existing run, or a subdirectory of any other non-empty directory."""
    if not requested_directory.is_dir() or not any(requested_directory.iterdir()):
        return requested_directory
    is_rerun = is_run_directory(requested_directory)
    base_path = requested_directory if is_rerun else requested_directory / command
    name = make_unique_name(base_path.name, lambda name: base_path.with_name(name).exists(), "-")
    return base_path.with_name(name)
