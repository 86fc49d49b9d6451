"""Loading of a run's layers into a project, as a named group."""

from __future__ import annotations

import os
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingLayerPostProcessorInterface,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)

from ..i18n import tr
from .naming import make_unique_name
from .saved_run import LayerEntry, SavedRun
from .styles import apply_style

# QGIS owns the C++ objects, but their Python wrappers must not be garbage-collected.
_post_processors: list[_StylePostProcessor] = []


def load_layers_on_completion(run: SavedRun, context: Any) -> None:
    project, entries = context.project(), run.summary["layers"]
    group_name = make_unique_name(run.summary["title"], project.layerTreeRoot().findGroup)
    for index, entry in enumerate(entries):
        details = QgsProcessingContext.LayerDetails(entry["title"], project)
        details.forceName, details.groupName = True, group_name
        details.layerSortKey = len(entries) - index
        _post_processors.append(_StylePostProcessor(entry))
        details.setPostProcessor(_post_processors[-1])
        context.addLayerToLoadOnCompletion(run.get_layer_uri(entry), details)


class RunLayers:
    """The layers of `run` in `project`, which defaults to the current project."""

    def __init__(self, run: SavedRun, project: QgsProject | None = None) -> None:
        self._run, self._project = run, project or QgsProject.instance()

    def load_layer(self, entry: LayerEntry) -> Any:
        """Return the project's layer for `entry`, with the user's styling, or else add it."""
        layer = self._get_layers_by_uri().get(self._run.get_layer_uri(entry))
        return self._add_layer(entry) if layer is None else layer

    def show_layers(self, canvas: Any) -> None:
        """Load every layer, expand the group, and zoom `canvas` to the bottom layer."""
        layers = [self.load_layer(entry) for entry in self._run.summary["layers"]]
        self.set_visible(True)
        if layers:
            if not canvas.mapSettings().destinationCrs().isValid():
                self._project.setCrs(layers[-1].crs())
            extent = canvas.mapSettings().layerExtentToOutputExtent(layers[-1], layers[-1].extent())
            canvas.setExtent(extent.scaled(1.05))
            canvas.refresh()

    def set_visible(self, is_visible: bool) -> None:
        for group in self._find_groups():
            group.setItemVisibilityChecked(is_visible)
            group.setExpanded(is_visible)

    def _get_layers_by_uri(self) -> dict[str, Any]:
        layers = self._project.mapLayers().values()
        return {os.path.normpath(layer.source()): layer for layer in layers}

    def _find_groups(self) -> list[Any]:
        """Return the groups that contain only layers of this run."""
        uris = {self._run.get_layer_uri(entry) for entry in self._run.summary["layers"]}
        layer_ids = {layer.id() for uri, layer in self._get_layers_by_uri().items() if uri in uris}
        return [
            group
            for group in self._project.layerTreeRoot().findGroups(True)
            if group.findLayerIds() and layer_ids.issuperset(group.findLayerIds())
        ]

    def _add_layer(self, entry: LayerEntry) -> Any:
        uri, root = self._run.get_layer_uri(entry), self._project.layerTreeRoot()
        layer = (QgsRasterLayer if uri.endswith(".tif") else QgsVectorLayer)(uri, entry["title"])
        if not layer.isValid():
            message = tr("{} cannot be opened. Copy the run folder again.")
            raise QgsProcessingException(message.format(uri))
        group_name = make_unique_name(self._run.summary["title"], root.findGroup)
        [*_, group] = self._find_groups() or [root.insertGroup(0, group_name)]
        group.addLayer(self._project.addMapLayer(layer, False))
        _configure_layer(layer, entry, self._project)
        return layer


class _StylePostProcessor(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, entry: LayerEntry) -> None:
        super().__init__()
        self._entry = entry

    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        _configure_layer(layer, self._entry, context.project())


def _configure_layer(layer: Any, entry: LayerEntry, project: QgsProject) -> None:
    apply_style(layer, entry)
    if node := project.layerTreeRoot().findLayer(layer):
        node.setItemVisibilityChecked(entry["visible"])
        node.setExpanded(entry["visible"] and not entry["relief"])
    layer.triggerRepaint()
