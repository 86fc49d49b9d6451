"""The input form of one command, with the diagnostics of `spate check` under each field."""

from __future__ import annotations

from functools import partial
from typing import Any

from qgis.core import Qgis
from qgis.gui import QgsCollapsibleGroupBoxBasic
from qgis.PyQt.QtCore import QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QWidget

from ..backend.environment import is_backend_ready
from ..i18n import tr
from ..processing.diagnostics import Diagnostic
from .factors import FactorsField
from .fields import ColumnField, DateField, FieldContext, ParameterField, populate_column_fields
from .inventories import InventoriesField
from .questions import Mode
from .tasks import BackgroundTask, create_algorithm, submit_task
from .widgets import MessageList, create_column, create_label, create_padded_column

_PARAMETERS_WITHOUT_FIELD = ("CATEGORICAL", "SCHEDULER", "LOAD", "OUTPUT")
_DEBOUNCE_MILLISECONDS = 700  # from the last change to the check


class InputForm(QWidget):
    changed = pyqtSignal()

    def __init__(self, modes: list[Mode], context: FieldContext) -> None:
        """All `modes` must have the same command."""
        super().__init__()
        self._mode, self._context = modes[0], context
        self._algorithm = create_algorithm(self._mode.command)
        self._options = {
            option.parameter_name: option for option in self._algorithm.workflow.options
        }
        self._check_timer = QTimer(self)
        self._check_timer.setSingleShot(True)
        self._check_timer.timeout.connect(self._start_check)
        self._check_feedback: Any = None
        self.fields: dict[str, Any] = {}
        self.messages = {"": MessageList()}  # by field name; "" is for the whole form
        self._rows: dict[str, QWidget] = {}
        self._title_labels: dict[str, Any] = {}
        self._primary_names = {name for mode in modes for name in mode.primary}
        for parameter in self._algorithm.parameterDefinitions():
            if parameter.name() not in (*_PARAMETERS_WITHOUT_FIELD, *self._mode.fixed_values):
                self._add_field(parameter.clone())
        self._connect_column_fields()
        self._primary_group, self._status_label = create_column(), create_label()
        self._advanced_group = QgsCollapsibleGroupBoxBasic(tr("Advanced"))
        create_padded_column(container=self._advanced_group)
        sections = self._primary_group, self._advanced_group, self.messages[""], self._status_label
        create_column(*sections, container=self)
        self._default_values = self.get_values()

    def set_mode(self, mode: Mode) -> None:
        self._mode = mode
        self._advanced_group.setCollapsed(False)  # a collapsed group does not hide added rows
        for name in mode.primary:
            self._primary_group.layout().addWidget(self._rows[name])
        for name, row in self._rows.items():
            if name not in mode.primary:
                group = self._primary_group if name in self._primary_names else self._advanced_group
                group.layout().addWidget(row)
            row.setHidden(not self._is_field_active(name))
            style = "font-weight: bold" if name in mode.required else ""
            self._title_labels[name].setStyleSheet(style)
        self._advanced_group.setCollapsed(True)
        self.schedule_check()

    def get_values(self) -> dict[str, Any]:
        return {name: field.get_value() for name, field in self.fields.items()}

    def set_values(self, values: dict[str, Any]) -> None:
        for name, value in {**self._default_values, **values}.items():
            if name in self.fields:
                self.fields[name].set_value(value)

    def get_parameters(self) -> dict[str, Any]:
        parameters = {
            name: value for name, value in self.get_values().items() if self._is_field_active(name)
        }
        if "FACTOR" in parameters:
            user_options = parameters["LAYER_OPTIONS"] or []
            parameters |= self.fields["FACTOR"].get_parameters()
            parameters["LAYER_OPTIONS"] = [*user_options, *parameters["LAYER_OPTIONS"]]
        return parameters | self._mode.fixed_values

    def find_missing_fields(self) -> list[str]:
        return [name for name in self._mode.required if not self.fields[name].get_value()]

    def mark_missing_fields(self) -> None:
        text = tr("This field is required.")
        self._show_diagnostics(
            [Diagnostic("error", text, name) for name in self.find_missing_fields()]
        )

    def schedule_check(self, *_: Any) -> None:
        if self._check_feedback is not None:
            self._check_feedback.cancel()
        self._show_diagnostics([])
        self._check_timer.start(_DEBOUNCE_MILLISECONDS)
        self.changed.emit()

    def _is_field_active(self, name: str) -> bool:
        if name in self._primary_names:
            return name in self._mode.primary
        return name in self.fields and name not in self._mode.hidden

    def _add_field(self, parameter: Any) -> None:
        name, title = parameter.name(), parameter.description()
        option = self._options.get(name)
        if parameter.defaultValue() is None:  # an optional layer widget has no initial selection
            parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Optional)
        field: Any
        if name == "FACTOR":
            field, title = FactorsField(), tr("Your own factors, such as rain or land use")
        elif option and option.is_inventory:
            field = InventoriesField(self._context)
        elif option and option.column_of:
            field = ColumnField()
        elif option and option.kind == "date":
            field = DateField()
        else:
            field = ParameterField(parameter, self._context)
        self.fields[name], self.messages[name] = field, MessageList()
        title_label = self._title_labels[name] = create_label(title)
        row = self._rows[name] = create_column(title_label, field.widget, self.messages[name])
        row.layout().setSpacing(2)
        row.setToolTip(parameter.help())
        title_label.setHidden(parameter.type() == "boolean")
        field.changed.connect(self.schedule_check)

    def _connect_column_fields(self) -> None:
        """Repopulate each column field when its layer or table changes."""
        fields_by_table: dict[str, list[ColumnField]] = {}
        for name, field in self.fields.items():
            if isinstance(field, ColumnField):
                fields_by_table.setdefault(self._options[name].column_of.upper(), []).append(field)
        for name, column_fields in fields_by_table.items():
            table_field = self.fields[name]
            table_field.changed.connect(partial(populate_column_fields, table_field, column_fields))

    def _start_check(self) -> None:
        if self.find_missing_fields() or not is_backend_ready():
            return
        context = self._context.processing_context
        run_check = self._algorithm.prepare_check(self.get_parameters(), context)
        task = BackgroundTask(tr("Checking the inputs"), run_check, hidden=True)
        task.succeeded.connect(self._show_diagnostics)
        task.failed.connect(lambda text: self._show_diagnostics([Diagnostic("error", text)]))
        self._check_feedback = task.feedback
        self._status_label.setText(tr("Checking the inputs…"))
        submit_task(task)

    def _show_diagnostics(self, diagnostics: list[Diagnostic]) -> None:
        self._status_label.clear()
        for message_list in self.messages.values():
            message_list.clear_messages()
        for diagnostic in diagnostics:
            name = self._get_field_name(diagnostic.parameter_name)
            self.messages[name].add_message(diagnostic.level, diagnostic.text)
            if diagnostic.level == "error":
                self._reveal_field(name)
                for parameter_name in diagnostic.referenced_parameters:
                    self._reveal_field(self._get_field_name(parameter_name), previous_name=name)

    def _get_field_name(self, parameter_name: str) -> str:
        """Return the name of the field that edits the parameter, or "" if this mode has none."""
        name = "FACTOR" if parameter_name == "CATEGORICAL" else parameter_name
        return name if self._is_field_active(name) else ""

    def _reveal_field(self, name: str, previous_name: str = "") -> None:
        """Move a field out of Advanced, to after the field `previous_name` or else to the end."""
        if name and self._advanced_group.isAncestorOf(self._rows[name]):
            layout = self._primary_group.layout()
            index = layout.indexOf(self._rows[previous_name]) + 1 if previous_name else -1
            layout.insertWidget(index, self._rows[name])
            self._rows[name].show()
