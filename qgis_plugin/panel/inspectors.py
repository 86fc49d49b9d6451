"""Map tools that explain the score at a clicked point, or describe a clicked sub-basin."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateTransform,
    QgsGeometry,
    QgsProcessing,
    QgsProject,
    QgsRectangle,
    QgsReferencedPointXY,
)
from qgis.gui import QgsMapToolEmitPoint, QgsRubberBand
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QPushButton, QWidget

from ..i18n import tr
from ..layers.loading import RunLayers
from ..layers.saved_run import LayerEntry, SavedRun, read_run
from .charts import BarChart, Hydrograph
from .task_monitor import TaskMonitor
from .tasks import create_algorithm_task
from .widgets import create_column, create_label, create_row, remove_children

_MAX_CONTRIBUTIONS = 8
_SEARCH_BOX_PIXELS = 12  # the side of the square around a click in which to find a feature


class MapInspector(QWidget):
    """A toggle button for a map tool. The result of each click is displayed below it."""

    def __init__(self, title: str, canvas: Any, run: SavedRun) -> None:
        super().__init__()
        self._canvas, self._run = canvas, run
        self._rubber_band: Any = None
        self._monitor, self._content = TaskMonitor(), create_column()
        self.button = QPushButton(title)
        self.button.setCheckable(True)
        self.button.clicked.connect(self._toggle_tool)
        self._tool = QgsMapToolEmitPoint(canvas)
        self._tool.setButton(self.button)
        self._tool.canvasClicked.connect(self._handle_click)
        create_column(self.button, self._monitor, self._content, container=self)

    def deactivate_tool(self) -> None:
        self._monitor.cancel_task()
        self._canvas.unsetMapTool(self._tool)
        self._clear_highlight()

    def _toggle_tool(self, is_checked: bool) -> None:
        if is_checked:
            self._canvas.setMapTool(self._tool)
            self._set_content(create_label(tr("Click the map.")))
        else:
            self.deactivate_tool()

    def _handle_click(self, point: Any, _: Any) -> None:
        self._clear_highlight()
        self._set_content()
        crs = self._canvas.mapSettings().destinationCrs()
        self._inspect_point(QgsReferencedPointXY(point, crs))

    def _inspect_point(self, point: QgsReferencedPointXY) -> None:
        raise NotImplementedError

    def _set_content(self, *children: QWidget) -> None:
        remove_children(self._content)
        for child in children:
            self._content.layout().addWidget(child)

    def _highlight_geometry(self, geometry: QgsGeometry, crs: Any) -> None:
        self._rubber_band = QgsRubberBand(self._canvas, geometry.type())
        self._rubber_band.setStrokeColor(QColor("#e6007e"))
        self._rubber_band.setFillColor(QColor("transparent"))
        self._rubber_band.setWidth(3)
        self._rubber_band.setIconSize(16)
        self._rubber_band.setToGeometry(geometry, crs)

    def _clear_highlight(self) -> None:
        if self._rubber_band is not None:
            self._canvas.scene().removeItem(self._rubber_band)
        self._rubber_band = None


class ScoreInspector(MapInspector):
    def __init__(
        self, canvas: Any, model_run: SavedRun, get_class_name: Callable[[float], str]
    ) -> None:
        super().__init__(tr("Explain this place"), canvas, model_run)
        self._get_class_name = get_class_name

    def _inspect_point(self, point: QgsReferencedPointXY) -> None:
        self._highlight_geometry(QgsGeometry.fromPointXY(point), point.crs())
        parameters = {
            "MODEL": str(self._run.directory),
            "PLACE": point,
            "LOAD": False,
            "OUTPUT": QgsProcessing.TEMPORARY_OUTPUT,
        }
        task = create_algorithm_task("explain", parameters)
        self._monitor.start_task(task, self._show_explanation)

    def _show_explanation(self, outputs: dict[str, Any]) -> None:
        [explanation] = read_run(Path(outputs["OUTPUT"])).summary["places"]
        score = explanation["score"]
        heading = tr("It scores {:.3g}: {}.").format(score, self._get_class_name(score))
        bars = [
            (f"{factor['title']}: {factor['value']}", factor["contribution"])
            for factor in explanation["contributions"][:_MAX_CONTRIBUTIONS]
        ]
        self._set_content(
            create_label(heading, bold=True),
            *(
                create_label(tr("Evidence: {}.").format(label))
                for code, label, _ in self._run.find_entry("evidence.tif").get("legend", ())
                if code == explanation["evidence"]
            ),
            BarChart(bars),
            create_label(tr("Blue raises the score and orange lowers it.")),
        )


def list_subbasin_entries(run: SavedRun) -> list[LayerEntry]:
    """Return the run's layers that rank sub-basins. They have the same features."""
    entries = (run.find_entry("importance.gpkg", name) for name in ("contribution", "importance"))
    return [entry for entry in entries if entry]


class SubbasinInspector(MapInspector):
    def __init__(self, canvas: Any, run: SavedRun, entries: list[LayerEntry]) -> None:
        super().__init__(tr("Inspect a sub-basin"), canvas, run)
        self._entries = entries

    def _inspect_point(self, point: QgsReferencedPointXY) -> None:
        layer = RunLayers(self._run).load_layer(self._entries[0])
        if (feature := self._find_nearest_feature(layer, point)) is None:
            self._set_content(create_label(tr("There is no sub-basin or gauge here.")))
            return
        self._highlight_geometry(feature.geometry(), layer.crs())
        flood = json.loads((self._run.directory / "largest_flood.json").read_bytes())
        flows_by_name = dict(zip(flood["columns"], map(list, zip(*flood["data"]))))
        names = flood["columns"][0], feature["name"]  # the first column is the outlet
        heading = tr("{} in the outlet's largest flood").format(feature["name"])
        self._set_content(
            create_label(heading, bold=True),
            Hydrograph(flood["index"], {name: flows_by_name[name] for name in names}),
            *self._create_rank_rows(feature["name"]),
        )

    def _create_rank_rows(self, name: str) -> list[QWidget]:
        """Return a row for each field that a layer has a style for."""
        styles: dict[str, Any] = {}
        for entry in self._entries:
            layer = RunLayers(self._run).load_layer(entry)
            feature = next(feature for feature in layer.getFeatures() if feature["name"] == name)
            for style in entry["styles"]:
                styles.setdefault(style["field"], (layer, feature, style))
        return [_create_rank_row(*arguments) for arguments in styles.values()]

    def _find_nearest_feature(self, layer: Any, point: QgsReferencedPointXY) -> Any:
        size = _SEARCH_BOX_PIXELS * self._canvas.mapUnitsPerPixel()
        transform = QgsCoordinateTransform(point.crs(), layer.crs(), QgsProject.instance())
        box = transform.transformBoundingBox(QgsRectangle.fromCenterAndSize(point, size, size))
        centre = QgsGeometry.fromPointXY(box.center())
        return min(
            (feature for feature in layer.getFeatures(box) if feature.geometry().intersects(box)),
            key=lambda feature: feature.geometry().distance(centre),
            default=None,
        )


def _create_rank_row(layer: Any, feature: Any, style: LayerEntry) -> QWidget:
    """Display the feature's rank by the style's field, or its value if that is not a number."""
    value = feature[style["field"]]
    text = next((label for key, label, _ in style["legend"] or () if key == value), value)
    if isinstance(value, float):
        column = (other_feature[style["field"]] for other_feature in layer.getFeatures())
        numbers = [number for number in column if isinstance(number, float)]
        rank = 1 + sum(number > value for number in numbers)
        ranked_text = tr("rank {} of {}").format(rank, len(numbers)) + f" ({value:.3g})"
        text = ranked_text if value else "0"  # many features tie at zero
    row = create_row(create_label(style["title"]), create_label(text or "–"))
    row.layout().setStretch(0, 4)
    row.layout().setStretch(1, 3)
    return row
