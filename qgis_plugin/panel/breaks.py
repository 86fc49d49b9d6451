"""The class breaks editor, which previews the map and the class statistics without refitting."""

from __future__ import annotations

import csv
from bisect import bisect_left, bisect_right
from functools import partial
from pathlib import Path

from qgis.core import QgsProject
from qgis.gui import QgsCollapsibleGroupBoxBasic
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QPixmap
from qgis.PyQt.QtWidgets import QDoubleSpinBox, QGridLayout, QLabel, QWidget

from ..i18n import tr
from ..layers.loading import RunLayers
from ..layers.saved_run import SavedRun
from ..layers.styles import apply_class_breaks, apply_style
from .widgets import create_button, create_label, create_padded_column, create_row

_COLUMN_FORMATS = {"area_share": "{:.1%}", "floods": "{:,.0f}", "held_out_flood_share": "{:.1%}"}
_MIN_CLASS_WIDTH = 1e-5


class ClassBreaksEditor(QgsCollapsibleGroupBoxBasic):
    modified_changed = pyqtSignal(bool)  # whether the displayed breaks differ from the run's
    save_requested = pyqtSignal(list)

    def __init__(self, run: SavedRun, score_table_path: Path) -> None:
        super().__init__(tr("Class breaks"))
        self._run, self._legend = run, run.find_entry("classes.tif")["legend"]
        with score_table_path.open() as file:
            self._cumulative_rows = [
                {name: float(value) for name, value in row.items() if value}
                for row in csv.DictReader(file)
            ]
        # The flood columns are blank in a run that had no inventory.
        self._columns = [name for name in _COLUMN_FORMATS if name in self._cumulative_rows[-1]]
        self._scores = [row["score"] for row in self._cumulative_rows]
        self._breaks = list(run.summary["breaks"])
        self.spin_boxes = [self._create_spin_box(index) for index in range(len(self._breaks))]
        self.statistic_labels = [{name: QLabel() for name in self._columns} for _ in self._legend]
        self.save_button = create_button(
            tr("Keep as a new run"), lambda: self.save_requested.emit(self._breaks)
        )
        button_row = create_row(create_button(tr("Reset"), self._reset_breaks), self.save_button)
        button_row.setEnabled(False)
        self.modified_changed.connect(button_row.setEnabled)
        create_padded_column(self._create_table(), button_row, container=self)
        self._update_table()

    def get_class_name(self, score: float) -> str:
        _, name, _ = self._legend[bisect_left(self._breaks, score)]
        return name

    def _create_table(self) -> QWidget:
        table, grid, align_right = QWidget(), QGridLayout(), Qt.AlignmentFlag.AlignRight
        grid.setContentsMargins(0, 0, 0, 0)
        table.setLayout(grid)
        titles = {
            "area_share": tr("Area"),
            "floods": tr("Floods"),
            "held_out_flood_share": tr("Held out"),
        }
        headers = [tr("Score up to"), *(titles[name] for name in self._columns)]
        for column_index, header in enumerate(headers, start=2):
            header_label = QLabel(header)
            header_label.setWordWrap(True)  # otherwise the table is wider than a narrow dock
            header_label.setAlignment(align_right | Qt.AlignmentFlag.AlignBottom)
            grid.addWidget(header_label, 0, column_index)
        for class_index, (_, name, colour) in enumerate(self._legend):
            row_index, name_label = len(self._legend) - class_index, create_label(name)
            name_label.setWordWrap(False)
            name_label.setMinimumWidth(0)
            grid.addWidget(self._create_swatch(colour), row_index, 0)
            grid.addWidget(name_label, row_index, 1)
            if class_index < len(self.spin_boxes):
                grid.addWidget(self.spin_boxes[class_index], row_index, 2)
            for column_index, label in enumerate(self.statistic_labels[class_index].values(), 3):
                grid.addWidget(label, row_index, column_index, align_right)
        return table

    def _create_swatch(self, colour: str) -> QLabel:
        swatch, size = QLabel(), self.fontMetrics().ascent()
        pixmap = QPixmap(size, size)
        pixmap.fill(QColor(colour))
        swatch.setPixmap(pixmap)
        swatch.setFixedWidth(size)
        return swatch

    def _create_spin_box(self, index: int) -> QDoubleSpinBox:
        spin_box = QDoubleSpinBox()
        spin_box.setDecimals(5)
        spin_box.setRange(_MIN_CLASS_WIDTH, 1 - _MIN_CLASS_WIDTH)
        spin_box.setSingleStep(0.01)
        spin_box.setKeyboardTracking(False)
        spin_box.valueChanged.connect(partial(self._set_break, index))
        return spin_box

    def _set_break(self, index: int, value: float) -> None:
        """Clamp `value` between the adjacent breaks."""
        lower, upper = [0, *self._breaks][index], [*self._breaks, 1][index + 1]
        self._breaks[index] = min(max(value, lower + _MIN_CLASS_WIDTH), upper - _MIN_CLASS_WIDTH)
        self._update_table()
        self._update_map(is_modified=True)

    def _reset_breaks(self) -> None:
        if self._breaks != self._run.summary["breaks"]:
            self._breaks = list(self._run.summary["breaks"])
            self._update_table()
            self._update_map(is_modified=False)

    def _update_table(self) -> None:
        for spin_box, upper_bound in zip(self.spin_boxes, self._breaks):
            spin_box.blockSignals(True)
            spin_box.setValue(upper_bound)
            spin_box.blockSignals(False)
        for labels, statistics in zip(self.statistic_labels, self._compute_statistics()):
            for name, label in labels.items():
                label.setText(_COLUMN_FORMATS[name].format(statistics[name]))

    def _compute_statistics(self) -> list[dict[str, float]]:
        """At the run's own breaks use its summary, whose held-out shares are cross-fitted."""
        rows = [
            self._cumulative_rows[bisect_right(self._scores, upper_bound * (1 + 1e-8)) - 1]
            for upper_bound in [*self._breaks, 1]
        ]
        classes = [
            {name: row[name] - previous_row.get(name, 0) for name in self._columns}
            for previous_row, row in zip([{}, *rows], rows)
        ]
        if self._breaks == self._run.summary["breaks"]:
            for statistics, stored_statistics in zip(classes, self._run.summary["classes"]):
                statistics.update(stored_statistics)
        return classes

    def _update_map(self, is_modified: bool) -> None:
        """Preview modified breaks on the score layer, and hide the class layer meanwhile."""
        load_layer = RunLayers(self._run).load_layer
        score_entry = self._run.find_entry("susceptibility.tif")
        score_layer = load_layer(score_entry)
        class_layer = load_layer(self._run.find_entry("classes.tif"))
        apply_style(score_layer, score_entry | {"visible": is_modified})
        if is_modified:
            apply_class_breaks(score_layer, self._breaks, self._legend)
        score_layer.triggerRepaint()
        for layer, is_visible in ((score_layer, is_modified), (class_layer, not is_modified)):
            if (node := QgsProject.instance().layerTreeRoot().findLayer(layer)) is not None:
                node.setItemVisibilityChecked(is_visible)
                node.setExpanded(is_visible)
        self.modified_changed.emit(is_modified)
