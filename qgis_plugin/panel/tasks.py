"""Cancellable background tasks in QGIS's task manager."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import Any

from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProject,
    QgsTask,
)
from qgis.PyQt.QtCore import pyqtSignal

# QGIS owns the C++ objects, but their Python wrappers must not be garbage-collected.
_active_tasks: set[BackgroundTask] = set()


class _StageFeedback(QgsProcessingFeedback):
    stage_changed = pyqtSignal(str)

    def setProgressText(self, stage: str) -> None:
        self.stage_changed.emit(stage)


class BackgroundTask(QgsTask):
    """Calls `function(feedback)`, emits `ended` and, unless cancelled, `succeeded` or `failed`."""

    ended = pyqtSignal()
    succeeded = pyqtSignal(object)  # the function's return value
    failed = pyqtSignal(str)  # the error message

    def __init__(self, title: str, function: Callable[[Any], Any], hidden: bool = False) -> None:
        flags = QgsTask.Flag.CanCancel | QgsTask.Flag.Silent
        hidden_flags = QgsTask.Flag.Hidden | QgsTask.Flag.CancelWithoutPrompt
        super().__init__(title, flags | hidden_flags if hidden else flags)
        self._function, self._result, self._error_message = function, None, ""
        self.feedback = _StageFeedback()
        self.feedback.progressChanged.connect(self.setProgress)

    def run(self) -> bool:
        try:
            self._result = self._function(self.feedback)
        except QgsProcessingException as error:
            self._error_message = str(error)
        except Exception:  # an uncaught exception on this thread would abort QGIS
            self._error_message = traceback.format_exc()
        return not self._error_message

    def cancel(self) -> None:
        self.feedback.cancel()
        super().cancel()

    def finished(self, is_successful: bool) -> None:
        _active_tasks.discard(self)
        self.ended.emit()
        if self.feedback.isCanceled():
            return
        if is_successful:
            self.succeeded.emit(self._result)
        else:
            self.failed.emit(self._error_message)


def submit_task(task: BackgroundTask) -> None:
    _active_tasks.add(task)
    QgsApplication.taskManager().addTask(task)


def cancel_all_tasks() -> None:
    for task in list(_active_tasks):
        task.cancel()
        task.waitForFinished()
        task.blockSignals(True)


def create_algorithm_task(command: str, parameters: dict[str, Any]) -> BackgroundTask:
    algorithm, context = create_algorithm(command), create_context()
    task = BackgroundTask(
        algorithm.displayName(),
        lambda feedback: algorithm.runPrepared(parameters, context, feedback),
    )
    algorithm.prepare(parameters, context, task.feedback)
    task.ended.connect(lambda: algorithm.postProcess(context, task.feedback))
    return task


def create_algorithm(command: str) -> Any:
    return QgsApplication.processingRegistry().createAlgorithmById(f"spate:{command}")


def create_context() -> QgsProcessingContext:
    context = QgsProcessingContext()
    context.setProject(QgsProject.instance())
    return context
