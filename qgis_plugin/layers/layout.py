"""The A4 print layout of a run's map. Sizes are in millimetres."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsLayoutItemLabel,
    QgsLayoutItemLegend,
    QgsLayoutItemMap,
    QgsLayoutItemPicture,
    QgsLayoutItemScaleBar,
    QgsLayoutUtils,
    QgsLegendRenderer,
    QgsMapLayerLegendUtils,
    QgsPrintLayout,
    QgsProject,
    QgsRasterLayer,
    QgsTextFormat,
    QgsTextRenderer,
)
from qgis.PyQt.QtCore import QRectF

from ..i18n import tr
from .naming import make_unique_name
from .saved_run import find_run

_TITLE_RECT = QRectF(10, 10, 277, 12)
_MAP_RECT = QRectF(10, 24, 182, 162)
_LEGEND_RECT = QRectF(196, 24, 91, 50)
_HEADLINE_RECT = QRectF(198, 24, 89, 162)  # less the height of the legend, which is above it
_FOOTER_RECT = QRectF(10, 189, 277, 16)
_SCALE_BAR_RECT = QRectF(12, 174, 55, 10)
_NORTH_ARROW_RECT = QRectF(181, 27, 8, 11)
_LEGEND_GAP = 3
_MAX_HEADLINE_POINTS, _HEADLINE_POINTS_STEP = 9, 0.25


def build_layout(
    project: QgsProject,
    title: str,
    summary: dict[str, Any],
    map_layers: list[Any],
    legend_layers: list[Any],
    zone_layer: Any,
) -> QgsPrintLayout:
    """Add a layout to `project`. With a `zone_layer`, it is an atlas with one page per zone."""
    layout, manager = QgsPrintLayout(project), project.layoutManager()
    layout.initializeDefaults()
    layout.setName(make_unique_name(title, manager.layoutByName))
    map_item = _add_map(layout, map_layers)
    title_suffix, paragraphs = "", summary["headline"]
    if zone_layer is not None:
        _enable_atlas(layout, map_item, zone_layer)
        title_suffix = ": [% @atlas_pagename %]"
        paragraphs = [tr("For all the zones together:"), *paragraphs]
    _add_label(layout, title, 18, _TITLE_RECT, title_suffix)
    legend = _add_legend(layout, map_item, legend_layers)
    _add_headline(layout, "\n\n".join(paragraphs), legend)
    _add_label(layout, _format_footer(summary, map_item.crs()), 7, _FOOTER_RECT)
    _add_scale_bar(layout, map_item)
    _add_north_arrow(layout, map_item)
    manager.addLayout(layout)
    return layout


def _add_item(layout: QgsPrintLayout, item: Any, rect: QRectF) -> Any:
    layout.addLayoutItem(item)
    item.attemptSetSceneRect(rect)
    return item


def _add_map(layout: QgsPrintLayout, layers: list[Any]) -> QgsLayoutItemMap:
    crs, extent = layers[-1].crs(), layers[-1].extent()
    if crs.isGeographic():  # it would distort the map, and the scale would differ between the axes
        utm_crs = _get_utm_crs(extent.center())
        extent = QgsCoordinateTransform(crs, utm_crs, layout.project()).transformBoundingBox(extent)
        crs = utm_crs
    map_item = _add_item(layout, QgsLayoutItemMap(layout), _MAP_RECT)
    map_item.setCrs(crs)
    map_item.setLayers(layers)
    map_item.setKeepLayerSet(True)
    map_item.zoomToExtent(extent.scaled(1.05))
    map_item.setFrameEnabled(True)
    return map_item


def _get_utm_crs(point: Any) -> QgsCoordinateReferenceSystem:
    zone = int((point.x() + 180) // 6) % 60 + 1
    return QgsCoordinateReferenceSystem(f"EPSG:{(32600 if point.y() > 0 else 32700) + zone}")


def _enable_atlas(layout: QgsPrintLayout, map_item: QgsLayoutItemMap, zone_layer: Any) -> None:
    layout.atlas().setCoverageLayer(zone_layer)
    layout.atlas().setPageNameExpression('"zone"')
    layout.atlas().setEnabled(True)
    map_item.setAtlasDriven(True)
    map_item.atlasClippingSettings().setEnabled(True)


def _add_label(
    layout: QgsPrintLayout, text: str, point_size: float, rect: QRectF, expression: str = ""
) -> None:
    """`text` is escaped, so that QGIS evaluates only the `expression` that follows it."""
    label = QgsLayoutItemLabel(layout)
    label.setText(text.replace("[%", "[\u200b%") + expression)
    label.setTextFormat(_create_text_format(point_size))
    _add_item(layout, label, rect)


def _add_headline(layout: QgsPrintLayout, text: str, legend: QgsLayoutItemLegend) -> None:
    """Use the largest font in which all of `text` fits below `legend`."""
    rect = _HEADLINE_RECT.adjusted(0, legend.rect().height() + _LEGEND_GAP, 0, 0)
    point_size: float = _MAX_HEADLINE_POINTS
    while (
        point_size > 1 and _measure_height(layout, text, point_size, rect.width()) > rect.height()
    ):
        point_size -= _HEADLINE_POINTS_STEP
    _add_label(layout, text, point_size, rect)


def _measure_height(layout: QgsPrintLayout, text: str, point_size: float, width: float) -> float:
    """Return the height of `text` when it is wrapped to `width`."""
    context = QgsLayoutUtils.createRenderContextForLayout(layout, None)
    context.setFlag(Qgis.RenderContextFlag.ApplyScalingWorkaroundForTextRendering)
    text_format, pixels_per_mm = _create_text_format(point_size), context.scaleFactor()
    lines = [
        line
        for paragraph in text.split("\n")
        for line in QgsTextRenderer.wrappedText(
            context, paragraph, width * pixels_per_mm, text_format
        )
        or [""]
    ]
    mode = Qgis.TextLayoutMode.Rectangle
    return QgsTextRenderer.textHeight(context, text_format, lines, mode) / pixels_per_mm


def _add_legend(
    layout: QgsPrintLayout, map_item: QgsLayoutItemMap, layers: list[Any]
) -> QgsLayoutItemLegend:
    legend = _add_item(layout, QgsLayoutItemLegend(layout), _LEGEND_RECT)
    legend.setLinkedMap(map_item)
    legend.setAutoUpdateModel(False)
    legend.model().rootGroup().clear()
    for component in (Qgis.LegendComponent.Subgroup, Qgis.LegendComponent.SymbolLabel):
        legend.rstyle(component).setTextFormat(_create_text_format(9))
    for layer in layers:
        node = legend.model().rootGroup().addLayer(layer)
        if isinstance(layer, QgsRasterLayer):  # omit its first node, which is the band's name
            node_count = len(legend.model().layerLegendNodes(node))
            QgsMapLayerLegendUtils.setLegendNodeOrder(node, list(range(1, node_count)))
            QgsLegendRenderer.setNodeLegendStyle(node, Qgis.LegendComponent.Subgroup)
            legend.model().refreshLayerLegend(node)
    size = QgsLegendRenderer(legend.model(), legend.legendSettings()).minimumSize()
    legend.attemptSetSceneRect(QRectF(_LEGEND_RECT.topLeft(), size))
    return legend


def _add_scale_bar(layout: QgsPrintLayout, map_item: QgsLayoutItemMap) -> None:
    scale_bar = QgsLayoutItemScaleBar(layout)
    scale_bar.setLinkedMap(map_item)
    scale_bar.setStyle("Line Ticks Up")
    scale_bar.setUnits(Qgis.DistanceUnit.Kilometers)
    scale_bar.setUnitLabel("km")
    scale_bar.setNumberOfSegmentsLeft(0)
    scale_bar.setSegmentSizeMode(Qgis.ScaleBarSegmentSizeMode.FitWidth)
    scale_bar.setMinimumBarWidth(25)
    scale_bar.setMaximumBarWidth(50)
    scale_bar.setHeight(1.5)
    scale_bar.setTextFormat(_create_text_format(8))
    scale_bar.setBackgroundEnabled(True)
    _add_item(layout, scale_bar, _SCALE_BAR_RECT).resizeToMinimumWidth()


def _add_north_arrow(layout: QgsPrintLayout, map_item: QgsLayoutItemMap) -> None:
    arrow = QgsLayoutItemPicture(layout)
    arrow.setPicturePath(":/images/north_arrows/layout_default_north_arrow.svg")
    arrow.setLinkedMap(map_item)
    _add_item(layout, arrow, _NORTH_ARROW_RECT)


def _format_footer(summary: dict[str, Any], crs: QgsCoordinateReferenceSystem) -> str:
    attribution = tr("CRS: {}. Data: {}. Made with Spate {}.").format(
        crs.authid() or crs.description() or tr("as the DEM"),
        ", ".join(sorted(set(_list_input_names(summary)))),
        summary["versions"]["spate-gis"],
    )
    return "\n".join(filter(None, [summary.get("intended_use"), attribution]))


def _list_input_names(summary: dict[str, Any], expand_runs: bool = True) -> Iterator[str]:
    """Yield the inputs' file names. An input that is a run is replaced by that run's inputs."""
    for path in summary["inputs"]:
        if (name := PureWindowsPath(path).name) != "summary.json":
            yield name
        elif expand_runs and (run := find_run(Path(path).parent)):
            yield from _list_input_names(run.summary, expand_runs=False)


def _create_text_format(point_size: float) -> QgsTextFormat:
    text_format = QgsTextFormat()
    text_format.setSize(point_size)
    return text_format
