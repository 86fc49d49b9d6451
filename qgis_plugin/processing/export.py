"""Export of a vector layer to a file that the backend can read."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsFeatureRequest,
    QgsProcessingException,
    QgsVectorFileWriter,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)

from ..i18n import tr


def sanitize_name(name: str) -> str:
    """Make a layer name valid as a file name and as the NAME of a source."""
    return re.sub(r"^\W|[^\w .-]", "_", name) or "layer"


class LayerExport:
    """A snapshot of a layer, which any thread can write."""

    def __init__(
        self, layer: QgsVectorLayer, request: QgsFeatureRequest | None, directory: Path, index: int
    ) -> None:
        self._source = QgsVectorLayerFeatureSource(layer)
        self._request = request or QgsFeatureRequest()
        self._schema = layer.fields(), layer.wkbType(), layer.crs()
        self._is_spatial = layer.isSpatial()
        extension = "gpkg" if self._is_spatial else "csv"
        self.path = directory / f"{index + 1}-{sanitize_name(layer.name())}.{extension}"

    def write_file(self, transform_context: Any, feedback: Any) -> None:
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName, options.fileEncoding = "GPKG" if self._is_spatial else "CSV", "UTF-8"
        if self._is_spatial:
            options.layerOptions = ["FID=spate_fid"]  # the layer's own fid may have duplicates
        writer = QgsVectorFileWriter.create(
            str(self.path), *self._schema, transform_context, options
        )
        for feature in self._source.getFeatures(self._request):
            if feedback.isCanceled():
                return
            if not writer.addFeature(feature):
                raise QgsProcessingException(
                    tr("{} cannot be written: {}").format(self.path, writer.errorMessage())
                )
