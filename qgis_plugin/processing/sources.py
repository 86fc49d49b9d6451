"""Conversion of layers and files to the backend's source syntax, `[NAME=]PATH[|option=value]...`.

A vector layer that differs from its file is exported, so the backend reads what QGIS displays.
"""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from qgis.core import (
    Qgis,
    QgsFeatureRequest,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsVectorLayer,
)

from ..i18n import tr
from .export import LayerExport, sanitize_name
from .parameters import ParameterValues, is_table_file

_LAYER_TYPE_NAMES = {"raster": "RasterLayer", "vector": "VectorLayer", "layer": "Layer"}


class SourceResolver:
    """Exports go next to `output_directory`, so that the study can be run again."""

    def __init__(self, values: ParameterValues, output_directory: Path) -> None:
        self._values = values
        self._export_directory = output_directory.with_name(
            f"{output_directory.name}-inputs-{uuid4().hex[:6]}"
        )
        self._exports: list[LayerExport] = []
        cells = [str(cell).strip() for cell in values.read_as("Matrix", "LAYER_OPTIONS") if cell]
        self._layer_options = list(zip(cells[::2], cells[1::2]))
        self._source_names: set[str] = set()

    def resolve_file(self, parameter_name: str) -> str:
        path = Path(self._values.read_as("File", parameter_name))
        return self._format_source(path, [path.name])

    def resolve_layer_list(self, parameter_name: str) -> list[str]:
        layers = self._values.read_as("LayerList", parameter_name)
        return [f"{sanitize_name(layer.name())}={self._format_layer(layer)}" for layer in layers]

    def resolve_layer(self, parameter_name: str, kind: str) -> str:
        return self._resolve_source(self._values, parameter_name, kind)

    def resolve_inventories(self, parameter_name: str) -> list[str]:
        """If only some of the layers have a selection, the others are used whole."""
        items = self._values.split_list(parameter_name)
        selected_flags = [False] * len(items)
        if self._values.read_as("Boolean", f"{parameter_name}_SELECTED"):
            flags = [_has_selection(item.read_as("Layer", parameter_name)) for item in items]
            selected_flags = flags if any(flags) else [True] * len(items)
        return [
            self._resolve_source(item, parameter_name, "layer", selected_only)
            for item, selected_only in zip(items, selected_flags)
        ]

    def validate_layer_options(self) -> None:
        """Require each row of LAYER_OPTIONS to name a source that has been resolved."""
        for name, _ in self._layer_options:
            if name not in self._source_names:
                message = tr("Layer options: '{}' is not the name of an input layer or file.")
                raise QgsProcessingException(message.format(name))

    def write_exports(self, feedback: Any) -> None:
        for export in self._exports:
            self._export_directory.mkdir(parents=True, exist_ok=True)
            export.write_file(self._values.context.transformContext(), feedback)

    def remove_exports(self) -> None:
        if self._exports:
            shutil.rmtree(self._export_directory, ignore_errors=True)

    def _resolve_source(
        self, values: ParameterValues, parameter_name: str, kind: str, selected_only: bool = False
    ) -> str:
        read_as, context = values.read_as, values.context
        value, request = values.raw[parameter_name], None
        if kind != "raster" and is_table_file(value):
            return self._format_source(Path(value), [Path(value).name, Path(value).stem])
        if isinstance(value, QgsProcessingFeatureSourceDefinition):
            identifier = value.source.valueAsString(context.expressionContext())[0]
            layer = QgsProcessingUtils.mapLayerFromString(identifier, context)
            selected_only = value.selectedFeaturesOnly
            if value.filterExpression or value.featureLimit >= 0:
                features = read_as("Source", parameter_name).getFeatures()
                request = QgsFeatureRequest().setFilterFids([feature.id() for feature in features])
        else:
            layer = read_as(_LAYER_TYPE_NAMES[kind], parameter_name)
        if layer is None:
            raise QgsProcessingException(tr("{}: QGIS cannot open it as a layer.").format(value))
        if selected_only and request is None and isinstance(layer, QgsVectorLayer):
            request = QgsFeatureRequest().setFilterFids(layer.selectedFeatureIds())
        return self._format_layer(layer, request)

    def _format_layer(self, layer: Any, request: QgsFeatureRequest | None = None) -> str:
        uri_parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
        path = Path(uri_parts.get("path") or "")
        is_file = (
            layer.providerType() in ("gdal", "ogr")
            and uri_parts.get("path")
            and not uri_parts.get("vsiPrefix")
            and path.exists()
        )
        options = [f"layername={uri_parts['layerName']}"] if uri_parts.get("layerName") else []
        if isinstance(layer, QgsVectorLayer):
            if not is_file or request or _differs_from_file(layer, uri_parts):
                export = LayerExport(layer, request, self._export_directory, len(self._exports))
                self._exports.append(export)
                path, options = export.path, []
        elif not is_file:
            raise QgsProcessingException(
                tr("{} is not a file on disk. Save it as a GeoTIFF first.").format(layer.name())
            )
        if layer.crs().isValid() and layer.crs() != layer.dataProvider().crs():
            options.append(f"crs={format_crs(layer.crs())}")
        return self._format_source(path, [layer.name(), layer.id()], options)

    def _format_source(self, path: Path, names: list[str], options: Sequence[str] = ()) -> str:
        """Append `options`, and those that LAYER_OPTIONS lists under any of `names`."""
        self._source_names.update(names)
        user_options = [option for name, option in self._layer_options if name in names]
        return "|".join([str(path.absolute()), *options, *user_options])


def format_crs(crs: Any) -> str:
    is_epsg = crs.authid().startswith("EPSG:")
    return crs.authid() if is_epsg else crs.toWkt(Qgis.CrsWktVariant.Preferred)


def _has_selection(layer: Any) -> bool:
    return isinstance(layer, QgsVectorLayer) and layer.selectedFeatureCount() > 0


def _differs_from_file(layer: QgsVectorLayer, uri_parts: dict[str, Any]) -> bool:
    has_extra_fields = layer.fields().count() != layer.dataProvider().fields().count()
    has_uri_options = any(uri_parts.get(key) for key in ("layerId", "geometryType", "openOptions"))
    return bool(layer.subsetString() or layer.isModified() or has_extra_fields or has_uri_options)
