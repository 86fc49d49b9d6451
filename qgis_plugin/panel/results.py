"""A run's headline, warnings and key figures, with the tools to inspect and print its map."""

from __future__ import annotations

from functools import partial
from typing import Any

from qgis.core import QgsProcessingException, QgsProcessingFeedback
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QWidget

from ..i18n import tr
from ..layers.naming import make_unique_name
from ..layers.saved_run import SavedRun
from .breaks import ClassBreaksEditor
from .charts import ImageView
from .inspectors import MapInspector, ScoreInspector, SubbasinInspector, list_subbasin_entries
from .tasks import create_algorithm, create_context
from .widgets import MessageList, create_button, create_column, create_label, create_row, open_path


class ResultsView(QWidget):
    run_requested = pyqtSignal(str, dict)  # a command and its parameters

    def __init__(self, run: SavedRun, canvas: Any) -> None:
        super().__init__()
        self.run, self._messages, summary = run, MessageList(), run.summary
        self.report_button = create_button(
            tr("Open the report"), partial(open_path, run.directory / "report.html")
        )
        self.print_button = create_button(tr("Print the map"), self._print_map)
        atlas_button = create_button(tr("Print by zone"), lambda: self._print_map(is_atlas=True))
        button_row = create_row(self.report_button, self.print_button, atlas_button)
        self.print_button.setVisible(any(entry["visible"] for entry in summary["layers"]))
        atlas_button.setVisible(bool(run.find_entry("exposure.gpkg")))
        children = [button_row, create_label("\n\n".join(summary["headline"])), self._messages]
        for warning in summary["warnings"]:
            self._messages.add_message("warning", warning)

        self.inspector: MapInspector | None = None
        self.breaks_editor: ClassBreaksEditor | None = None
        if model_run := run.find_model_run():
            editor = self.breaks_editor = ClassBreaksEditor(run, model_run.directory / "scores.csv")
            editor.save_requested.connect(lambda breaks: self._save_breaks(model_run, breaks))
            for button in (self.print_button, atlas_button):
                editor.modified_changed.connect(button.setDisabled)
                button.setToolTip(tr("Changed class breaks must be kept or reset first."))
            self.inspector = ScoreInspector(canvas, model_run, editor.get_class_name)
            children += [self.inspector, editor]
        elif entries := list_subbasin_entries(run):
            self.inspector = SubbasinInspector(canvas, run, entries)
            children.append(self.inspector)
        for picture in summary["pictures"]:
            if picture["key"]:
                image = ImageView(run.directory / picture["path"])
                children += [image, create_label(picture["caption"])]
        create_column(*children, container=self)

    def _save_breaks(self, model_run: SavedRun, breaks: list[float]) -> None:
        parameters = {"MODEL": str(model_run.directory), "BREAKS": ",".join(map(str, breaks))}
        self.run_requested.emit("apply", parameters)

    def _print_map(self, is_atlas: bool = False) -> None:
        directory = self.run.directory
        stem = make_unique_name(
            "atlas" if is_atlas else "map", lambda stem: (directory / f"{stem}.pdf").exists()
        )
        pdf_path = directory / f"{stem}.pdf"
        parameters = {"RUN": str(directory), "ATLAS": is_atlas, "OUTPUT": str(pdf_path)}
        algorithm = create_algorithm("print")
        try:
            algorithm.run(parameters, create_context(), QgsProcessingFeedback(), {}, False)
        except QgsProcessingException as error:
            self._messages.add_message("error", str(error))
        else:
            open_path(pdf_path)
