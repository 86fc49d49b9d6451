"""The input field for the flood inventories: one layer picker, and more on request."""

from __future__ import annotations

from typing import Any

from qgis.core import Qgis, QgsProcessingParameterMapLayer
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..i18n import tr
from ..processing.parameters import wrap_single_value
from .fields import FieldContext, ParameterField
from .widgets import create_column, create_icon_button, create_label, create_row


class InventoriesField(QObject):
    """Its value lists the layer id or the path of each row that has one."""

    changed = pyqtSignal()

    def __init__(self, context: FieldContext) -> None:
        super().__init__()
        self._context = context
        self.rows: list[ParameterField] = []
        self.add_button = create_icon_button(
            "/symbologyAdd.svg", tr("Add another inventory"), self._add_row
        )
        hint = tr(
            "Past floods fit the map to this area, and test it. Without any, the map rests on "
            "the terrain alone and is untested."
        )
        self._table = create_column(create_row(self._create_picker().widget, self.add_button))
        self.widget = create_column(self._table, create_label(hint))
        self.widget.layout().setSpacing(2)

    def get_value(self) -> list[str]:
        return [value for row in self.rows if (value := row.get_value())]

    def set_value(self, value: Any) -> None:
        """A project of version 0.1 stores a single source instead of a list."""
        first_source, *other_sources = wrap_single_value(value) or [None]
        for row in self.rows[1:]:
            self._remove_row(row)
        self.rows[0].set_value(first_source)
        for source in other_sources:
            self._add_row().set_value(source)

    def _create_picker(self) -> ParameterField:
        types = [Qgis.ProcessingSourceType.Vector, Qgis.ProcessingSourceType.Raster]
        parameter = QgsProcessingParameterMapLayer("INVENTORY", optional=True, types=types)
        row = ParameterField(parameter, self._context)
        row.changed.connect(self.changed)
        self.rows.append(row)
        return row

    def _add_row(self) -> ParameterField:
        row = self._create_picker()
        remove_button = create_icon_button(
            "/symbologyRemove.svg", tr("Remove"), lambda: self._remove_row(row)
        )
        self._table.layout().addWidget(create_row(row.widget, remove_button))
        return row

    def _remove_row(self, row: ParameterField) -> None:
        self.rows.remove(row)
        row.widget.parentWidget().hide()
        row.widget.parentWidget().deleteLater()
        self.changed.emit()
