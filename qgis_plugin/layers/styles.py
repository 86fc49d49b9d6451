"""Renderers and labels for a layer, from its entry in a run's summary."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsColorRampShader,
    QgsFillSymbol,
    QgsGraduatedSymbolRenderer,
    QgsLinePatternFillSymbolLayer,
    QgsPalettedRasterRenderer,
    QgsPalLayerSettings,
    QgsRasterLayer,
    QgsRasterShader,
    QgsRendererCategory,
    QgsRendererRange,
    QgsSimpleLineSymbolLayer,
    QgsSingleBandPseudoColorRenderer,
    QgsSingleSymbolRenderer,
    QgsSymbol,
    QgsTextBufferSettings,
    QgsTextFormat,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt.QtGui import QColor, QPainter

from .saved_run import LayerEntry

_HILLSHADE_RAMP = [(1, "#555555"), (195, "#ffffff")]
_HATCH_SPACING_MM, _HATCH_WIDTH_MM = 2.6, 0.25
_OUTLINE_WIDTH_MM = 0.3


def apply_style(layer: Any, entry: LayerEntry) -> None:
    if isinstance(layer, QgsRasterLayer):
        layer.setRenderer(_create_raster_renderer(layer, entry))
        modes = QPainter.CompositionMode
        overlays_hillshade = entry["visible"] and not entry["relief"]
        layer.setBlendMode(
            modes.CompositionMode_Multiply
            if overlays_hillshade
            else modes.CompositionMode_SourceOver
        )
        return
    if entry["label"]:
        layer.setLabeling(_create_labeling(entry["label"]))
        layer.setLabelsEnabled(True)
    style_manager = layer.styleManager()
    default_style = style_manager.currentStyle()
    for style in entry["styles"] or ():  # they appear under Styles in the layer's menu
        layer.setRenderer(_create_vector_renderer(layer, style, f"{style['title']}: "))
        style_manager.addStyleFromLayer(style["title"])
    if entry["styles"]:
        style_manager.setCurrentStyle(entry["styles"][0]["title"])
        style_manager.removeStyle(default_style)
    else:
        layer.setRenderer(_create_vector_renderer(layer, entry))


def apply_class_breaks(layer: QgsRasterLayer, breaks: list[float], legend: list[Any]) -> None:
    items = [
        (upper_bound, colour, label)
        for upper_bound, (_, label, colour) in zip([*breaks, 1], legend)
    ]
    method = Qgis.ShaderInterpolationMethod.Discrete
    layer.setRenderer(_create_pseudocolour_renderer(layer, items, method))


def _create_labeling(field: str) -> QgsVectorLayerSimpleLabeling:
    buffer, text_format, settings = QgsTextBufferSettings(), QgsTextFormat(), QgsPalLayerSettings()
    buffer.setEnabled(True)
    text_format.setBuffer(buffer)
    settings.setFormat(text_format)
    settings.fieldName, settings.dist = field, 2
    settings.centroidInside = True
    return QgsVectorLayerSimpleLabeling(settings)


def _create_raster_renderer(layer: QgsRasterLayer, entry: LayerEntry) -> Any:
    if entry["legend"]:
        classes = [
            QgsPalettedRasterRenderer.Class(value, QColor(colour), label)
            for value, label, colour in entry["legend"]
        ]
        return QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes)
    stops = _HILLSHADE_RAMP if entry["relief"] else entry["ramp"]
    items = [(value, colour, f"{value:.3g}") for value, colour in stops]
    return _create_pseudocolour_renderer(layer, items, Qgis.ShaderInterpolationMethod.Linear)


def _create_pseudocolour_renderer(
    layer: QgsRasterLayer, items: list[tuple[float, str, str]], method: Any
) -> Any:
    minimum, maximum = items[0][0], items[-1][0]
    ramp = QgsColorRampShader(minimum, maximum, None, method)
    ramp.setColorRampItemList(
        [
            QgsColorRampShader.ColorRampItem(value, QColor(colour), label)
            for value, colour, label in items
        ]
    )
    shader = QgsRasterShader(minimum, maximum)
    shader.setRasterShaderFunction(ramp)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1)
    renderer.setClassificationMin(minimum)
    renderer.setClassificationMax(maximum)
    renderer.setShader(shader)
    return renderer


def _create_hatch_symbol(colour: str) -> QgsFillSymbol:
    """Thin diagonal lines and a thin outline, so that the layers below stay readable."""
    pattern = QgsLinePatternFillSymbolLayer()
    pattern.setLineAngle(45)
    pattern.setDistance(_HATCH_SPACING_MM)
    pattern.subSymbol().setWidth(_HATCH_WIDTH_MM)
    pattern.setColor(QColor(colour))
    return QgsFillSymbol([pattern, QgsSimpleLineSymbolLayer(QColor(colour), _OUTLINE_WIDTH_MM)])


def _create_vector_renderer(layer: Any, entry: LayerEntry, label_prefix: str = "") -> Any:
    def create_symbol(colour: str) -> QgsSymbol:
        symbol = QgsSymbol.defaultSymbol(layer.geometryType())
        symbol.setColor(QColor(colour))
        if layer.geometryType() == Qgis.GeometryType.Point:
            symbol.setSize(6 if entry["field"] else 3 if entry["label"] else 1.3)
        elif layer.geometryType() == Qgis.GeometryType.Line:
            symbol.setWidth(0.6)
        elif entry["field"] == "class":  # outlines would hide small polygons
            symbol.symbolLayer(0).setStrokeColor(QColor("transparent"))
        return symbol

    if entry.get("hatched"):  # older runs lack the key
        return QgsSingleSymbolRenderer(_create_hatch_symbol(entry["colour"]))
    if entry["legend"]:
        categories = [
            QgsRendererCategory(value, create_symbol(colour), label)
            for value, label, colour in entry["legend"]
        ]
        return QgsCategorizedSymbolRenderer(entry["field"], categories)
    if entry["ramp"]:
        lower_bounds = [
            min(layer.minimumValue(layer.fields().indexOf(entry["field"])) or 0, 0),
            *(value for value, _ in entry["ramp"]),
        ]
        ranges = [
            QgsRendererRange(
                lower, upper, create_symbol(colour), f"{label_prefix}{lower:.3g} to {upper:g}"
            )
            for lower, (upper, colour) in zip(lower_bounds, entry["ramp"])
        ]
        return QgsGraduatedSymbolRenderer(entry["field"], ranges)
    return QgsSingleSymbolRenderer(create_symbol(entry["colour"]))
