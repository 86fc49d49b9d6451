"""The input field for the user's factors. Each row has a layer, a kind, and a column or band."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.gui import QgsMapLayerComboBox
from qgis.PyQt.QtCore import QObject, pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QFileDialog, QSizePolicy, QWidget

from ..i18n import tr
from .widgets import create_button, create_column, create_icon_button, create_row


class FactorsField(QObject):
    """Its value has the layer id, the kind and the layer option of each row."""

    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[_FactorRow] = []
        self._table = create_column()
        self.add_button = create_button(tr("Add a layer"), self._add_row)
        browse_button = create_button(tr("Add files…"), self._browse_files)
        self.widget = create_column(self._table, create_row(self.add_button, browse_button))

    def get_value(self) -> list[list[str]]:
        return [
            [layer.id(), row.kind_combo.currentData(), row.option_combo.currentData() or ""]
            for row in self.rows
            if (layer := row.layer_combo.currentLayer()) is not None
        ]

    def set_value(self, value: list[list[str]] | None) -> None:
        for row in list(self.rows):
            self._remove_row(row)
        for cells in value or ():
            self._add_row(*cells)

    def get_parameters(self) -> dict[str, list[str]]:
        parameters: dict[str, list[str]] = {"FACTOR": [], "CATEGORICAL": [], "LAYER_OPTIONS": []}
        for layer_id, kind, layer_option in self.get_value():
            parameters["CATEGORICAL" if kind == "classes" else "FACTOR"].append(layer_id)
            if layer_option:
                parameters["LAYER_OPTIONS"] += [layer_id, layer_option]
            if kind == "quantity":
                parameters["LAYER_OPTIONS"] += [layer_id, "kind=quantity"]
        return parameters

    def _add_row(self, layer_id: str = "", kind: str = "", layer_option: str = "") -> None:
        row = _FactorRow(QgsProject.instance().mapLayer(layer_id), kind, layer_option)
        row.layout().addWidget(
            create_icon_button("/symbologyRemove.svg", tr("Remove"), lambda: self._remove_row(row))
        )
        for combo in (row.layer_combo, row.kind_combo, row.option_combo):
            combo.currentIndexChanged.connect(self.changed)
        self.rows.append(row)
        self._table.layout().addWidget(row)
        self.changed.emit()

    def _remove_row(self, row: _FactorRow) -> None:
        self.rows.remove(row)
        row.hide()
        row.deleteLater()
        self.changed.emit()

    def _browse_files(self) -> None:
        for path in QFileDialog.getOpenFileNames(self.widget, tr("Rasters or polygons"))[0]:
            raster, project = QgsRasterLayer(path, Path(path).stem), QgsProject.instance()
            layer = raster if raster.isValid() else QgsVectorLayer(path, Path(path).stem)
            project.addMapLayer(layer, False)
            project.layerTreeRoot().addLayer(layer).setItemVisibilityChecked(False)
            self._add_row(layer.id())


class _FactorRow(QWidget):
    def __init__(self, layer: Any, kind: str, layer_option: str) -> None:
        super().__init__()
        self.layer_combo = QgsMapLayerComboBox()
        self.kind_combo, self.option_combo = QComboBox(), QComboBox()
        self.layer_combo.setFilters(
            Qgis.LayerFilters(Qgis.LayerFilter.RasterLayer | Qgis.LayerFilter.PolygonLayer)
        )
        self.layer_combo.setAllowEmptyLayer(True)
        self.layer_combo.setLayer(layer)
        self.layer_combo.layerChanged.connect(self._populate_options)
        kinds = {"": tr("Automatic"), "quantity": tr("Continuous"), "classes": tr("Categorical")}
        for value, title in kinds.items():
            self.kind_combo.addItem(title, value)
        self.kind_combo.setCurrentIndex(self.kind_combo.findData(kind))
        for combo in (self.layer_combo, self.option_combo):
            combo.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        create_row(self.layer_combo, self.option_combo, self.kind_combo, container=self)
        self._populate_options()
        self.option_combo.setCurrentIndex(max(self.option_combo.findData(layer_option), 0))

    def _populate_options(self, *_: Any) -> None:
        layer, combo = self.layer_combo.currentLayer(), self.option_combo
        combo.clear()
        if isinstance(layer, QgsVectorLayer):
            combo.addItem(tr("Its only column"), "")
            for name in layer.fields().names():
                combo.addItem(name, f"field={name}")
        elif layer is not None and layer.bandCount() > 1:
            combo.addItem(tr("Every band"), "")
            for band in range(1, layer.bandCount() + 1):
                combo.addItem(layer.bandName(band), f"band={band}")
        combo.setVisible(combo.count() > 1)
