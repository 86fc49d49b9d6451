"""The input fields. Each has a `widget`, a `changed` signal, `get_value` and `set_value`."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingUtils, QgsProject, QgsVectorLayer
from qgis.gui import (
    QgsDateEdit,
    QgsGui,
    QgsProcessingContextGenerator,
    QgsProcessingGui,
    QgsProcessingParameterWidgetContext,
)
from qgis.PyQt.QtCore import QDate, QObject, pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QToolButton

from ..backend.environment import is_backend_ready, require_backend_python
from ..backend.protocol import read_column_names
from ..i18n import tr
from ..processing.parameters import is_table_file, wrap_single_value
from .tasks import BackgroundTask, create_context, submit_task

_DATE_FORMAT = "yyyy-MM-dd"


class FieldContext(QgsProcessingContextGenerator):
    """Gives Processing's widgets access to the project's layers and the map canvas."""

    def __init__(self, canvas: Any) -> None:
        super().__init__()
        self.processing_context = create_context()
        self.widget_context = QgsProcessingParameterWidgetContext()
        self.widget_context.setProject(QgsProject.instance())
        self.widget_context.setMapCanvas(canvas)

    def processingContext(self) -> Any:
        return self.processing_context


class ParameterField:
    """The widget that a Processing dialog uses for `parameter`."""

    def __init__(self, parameter: Any, context: FieldContext) -> None:
        self._parameter, self._context = parameter, context  # the wrapper owns neither
        self._wrapper = QgsGui.processingGuiRegistry().createParameterWidgetWrapper(
            parameter, QgsProcessingGui.WidgetType.Standard
        )
        self._wrapper.setWidgetContext(context.widget_context)
        self._wrapper.registerProcessingContextGenerator(context)
        self.widget = self._wrapper.createWrappedWidget(context.processing_context)
        self.changed = self._wrapper.widgetValueHasChanged
        if parameter.type() == "source":  # hide the "iterate over this layer" button
            buttons = self.widget.findChildren(QToolButton)
            next(button for button in buttons if button.isCheckable()).hide()

    def get_value(self) -> Any:
        return self._wrapper.parameterValue()

    def set_value(self, value: Any) -> None:
        self._wrapper.setParameterValue(value, self._context.processing_context)
        if not value and self.widget.inherits("QgsProcessingMapLayerComboBox"):
            self.widget.findChild(QComboBox).setCurrentIndex(0)  # QGIS does not clear a path


class ColumnField(QObject):
    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.widget = QComboBox()
        self.widget.setEditable(True)
        self.widget.currentTextChanged.connect(self.changed)

    def get_value(self) -> str:
        return self.widget.currentText()

    def set_value(self, value: str | None) -> None:
        self.widget.setCurrentText(value or "")

    def set_choices(self, column_names: list[str]) -> None:
        value = self.get_value()
        self.widget.blockSignals(True)
        self.widget.clear()
        self.widget.addItems(["", *column_names])
        self.set_value(value)
        self.widget.blockSignals(False)


class DateField(QObject):
    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.widget = QgsDateEdit()
        self.widget.setDisplayFormat(_DATE_FORMAT)
        self.widget.setNullRepresentation("")
        self.widget.clear()
        self.widget.dateValueChanged.connect(self.changed)

    def get_value(self) -> str:
        return self.widget.date().toString(_DATE_FORMAT)

    def set_value(self, value: str | None) -> None:
        self.widget.setDate(QDate.fromString(value or "", _DATE_FORMAT))


def populate_column_fields(table_field: Any, column_fields: list[ColumnField], *_: Any) -> None:
    """Offer the columns of every source in `table_field`.

    The backend reads a table file's columns, since QGIS misses the header in some layouts.
    """
    value = table_field.get_value()
    sources = wrap_single_value(value)
    table_paths = list(filter(is_table_file, sources)) if is_backend_ready() else []
    layer_columns = [
        name for source in sources if source not in table_paths for name in _list_fields(source)
    ]

    def set_choices(table_columns: list[str]) -> None:
        if table_field.get_value() == value:  # otherwise the names are stale
            for field in column_fields:
                field.set_choices(list(dict.fromkeys([*layer_columns, *table_columns])))

    set_choices([])
    if table_paths:
        python = require_backend_python()

        def read_columns(feedback: Any) -> list[str]:
            return [
                name for path in table_paths for name in read_column_names(python, path, feedback)
            ]

        task = BackgroundTask(tr("Reading the columns"), read_columns, hidden=True)
        task.succeeded.connect(set_choices)
        submit_task(task)


def _list_fields(source: str) -> list[str]:
    context = create_context()  # it owns the layer if that is not in the project
    layer = QgsProcessingUtils.mapLayerFromString(source, context)
    return layer.fields().names() if isinstance(layer, QgsVectorLayer) else []
