"""The widget that displays a task's stage, progress and error, with a Cancel button."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QProgressBar, QWidget

from ..i18n import tr
from .tasks import BackgroundTask, submit_task
from .widgets import MessageList, create_button, create_column, create_label, create_row


class TaskMonitor(QWidget):
    busy_changed = pyqtSignal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.stage_label, self.messages = create_label(), MessageList()
        self.cancel_button = create_button(tr("Cancel"), self.cancel_task)
        self._progress_bar = QProgressBar()
        self._progress_panel = create_column(
            self.stage_label, create_row(self._progress_bar, self.cancel_button)
        )
        self._progress_panel.hide()
        self._feedback: Any = None
        create_column(self._progress_panel, self.messages, container=self)

    def start_task(self, task: BackgroundTask, on_success: Callable[[Any], None]) -> None:
        """Cancel this monitor's previous task, if it is still running, and start `task`."""
        self.cancel_task()
        feedback = self._feedback = task.feedback
        self.messages.clear_messages()
        self.stage_label.setText(tr("Starting"))
        self._progress_bar.setValue(0)
        feedback.stage_changed.connect(self.stage_label.setText)
        feedback.progressChanged.connect(self._set_progress)
        task.ended.connect(lambda: self._set_busy(False) if feedback is self._feedback else None)
        task.failed.connect(partial(self.messages.add_message, "error"))
        task.succeeded.connect(on_success)
        self._set_busy(True)
        submit_task(task)

    def cancel_task(self) -> None:
        if self._feedback is not None:
            self._feedback.cancel()

    def _set_progress(self, percent: float) -> None:
        self._progress_bar.setValue(int(percent))

    def _set_busy(self, is_busy: bool) -> None:
        self._progress_panel.setVisible(is_busy)
        self.busy_changed.emit(is_busy)
