"""The page for one question: its input forms, its running task and its results."""

from __future__ import annotations

from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from qgis.PyQt.QtWidgets import QComboBox, QTabWidget, QWidget

from ..i18n import tr
from .fields import FieldContext
from .form import InputForm
from .history import RunHistory
from .questions import Mode, Question
from .settings_page import SettingsPage, get_runs_directory
from .task_monitor import TaskMonitor
from .tasks import create_algorithm_task
from .widgets import (
    create_button,
    create_label,
    create_padded_column,
    create_row,
    create_scroll_area,
)

_INPUTS_TAB, _RESULTS_TAB = range(2)


class QuestionPage(QWidget):
    def __init__(
        self, question: Question, context: FieldContext, settings_page: SettingsPage
    ) -> None:
        super().__init__()
        self._modes, self._settings_page = question.modes, settings_page
        self._forms = {
            command: InputForm([mode for mode in self._modes if mode.command == command], context)
            for command in dict.fromkeys(mode.command for mode in self._modes)
        }
        self.mode_combo, self.tabs, self.monitor = QComboBox(), QTabWidget(), TaskMonitor()
        self.mode_combo.addItems([mode.title for mode in self._modes])
        self.mode_combo.currentIndexChanged.connect(self._show_mode)
        self.history = RunHistory(context.widget_context.mapCanvas())
        self.history.run_requested.connect(self._start_run)
        self.history.restore_requested.connect(self._set_inputs)
        self.tabs.addTab(create_scroll_area(self.mode_combo, *self._forms.values()), tr("Inputs"))
        self.tabs.addTab(self.history, tr("Results"))
        self.run_button = create_button(tr("Run"), self._submit_form)
        self.demo_button = create_button(
            tr("Try the demo"), partial(self._start_run, "demo", {"QUESTION": question.name})
        )
        button_row = create_row(self.demo_button, self.run_button)
        self.monitor.busy_changed.connect(button_row.setHidden)
        heading = create_label(question.text, bold=True)
        create_padded_column(heading, self.tabs, self.monitor, button_row, container=self)
        self.mode_combo.setVisible(len(self._modes) > 1)
        settings_page.backend_changed.connect(lambda: self.form.schedule_check())
        for form in self._forms.values():
            form.changed.connect(self.monitor.messages.clear_messages)
        self._show_mode()

    @property
    def form(self) -> InputForm:
        return self._forms[self._mode.command]

    @property
    def _mode(self) -> Mode:
        return self._modes[self.mode_combo.currentIndex()]

    def get_state(self) -> dict[str, Any]:
        return {"inputs": self._get_inputs(), "runs": self.history.get_state()}

    def set_state(self, state: dict[str, Any]) -> None:
        self.monitor.cancel_task()  # otherwise its layers would be added to another project
        self._set_inputs(state.get("inputs") or {})
        self.history.set_state(state.get("runs") or [])

    def _get_inputs(self) -> dict[str, Any]:
        values_by_command = {command: form.get_values() for command, form in self._forms.items()}
        return {"mode": self.mode_combo.currentIndex(), **values_by_command}

    def _set_inputs(self, inputs: dict[str, Any]) -> None:
        self.mode_combo.setCurrentIndex(inputs.get("mode", 0))
        for command, form in self._forms.items():
            form.set_values(inputs.get(command) or {})
        self.tabs.setCurrentIndex(_INPUTS_TAB)

    def _show_mode(self, *_: Any) -> None:
        for form in self._forms.values():
            form.setVisible(form is self.form)
        self.form.set_mode(self._mode)

    def _submit_form(self) -> None:
        if self.form.find_missing_fields():
            self.tabs.setCurrentIndex(_INPUTS_TAB)
            self.form.mark_missing_fields()
        else:
            self._start_run(self._mode.command, self.form.get_parameters(), self._get_inputs())

    def _start_run(
        self, command: str, parameters: dict[str, Any], inputs: dict[str, Any] | None = None
    ) -> None:
        def show_results(outputs: dict[str, Any]) -> None:
            self.history.add_run(Path(outputs["OUTPUT"]), inputs or {})
            self.tabs.setCurrentIndex(_RESULTS_TAB)

        def start_task() -> None:
            output_directory = get_runs_directory() / f"{command} {datetime.now():%Y-%m-%d %H%M%S}"
            output_parameters = {"OUTPUT": str(output_directory), "LOAD": False}
            task = create_algorithm_task(command, parameters | output_parameters)
            self.monitor.start_task(task, show_results)

        self._settings_page.ensure_backend(self.monitor, start_task)
