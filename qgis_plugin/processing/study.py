"""Conversion of an algorithm's parameter values to a study file."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from qgis.core import NULL, QgsCoordinateTransform, QgsRasterLayer

from ..backend.workflows import Option, Workflow
from .parameters import ParameterValues
from .sources import SourceResolver, format_crs

_SCALAR_TYPE_NAMES = {"boolean": "Boolean", "integer": "Int", "number": "Double"}


class Study:
    """Construct it on the main thread. `write_files` is then safe on any thread."""

    def __init__(self, workflow: Workflow, values: ParameterValues, output_directory: Path) -> None:
        self._values, self.sources = values, SourceResolver(values, output_directory)
        self._settings: dict[str, Any] = {"command": workflow.command}
        for option in workflow.options:
            if values.raw.get(option.parameter_name) not in (None, NULL, "", []):
                self._settings[option.name] = self._read_setting(option)
        self.sources.validate_layer_options()

    def write_files(self, directory: Path, feedback: Any) -> Path:
        """Export the layers and return the study file: the user's, or a new one in `directory`."""
        self.sources.write_exports(feedback)
        if self._settings["command"] == "run":
            return Path(self._settings["study"])
        lines = [  # JSON's strings, numbers and arrays are also valid TOML
            f"{name} = {json.dumps(value, ensure_ascii=False)}\n"
            for name, value in self._settings.items()
            if value not in ("", None)
        ]
        study_path = directory / "study.toml"
        study_path.write_text("".join(lines), encoding="utf-8")
        return study_path

    def _read_setting(self, option: Option) -> Any:
        name, read_as = option.parameter_name, self._values.read_as
        if option.is_inventory:
            return self.sources.resolve_inventories(name)
        if option.is_layer and option.multiple:
            return self.sources.resolve_layer_list(name)
        if option.is_layer:
            return self.sources.resolve_layer(name, option.kind)
        if option.kind in ("file", "folder"):
            return self.sources.resolve_file(name)
        if option.kind == "crs":
            return format_crs(read_as("Crs", name))
        if option.kind == "point":
            point = self._read_point(name)
            return [[point.x(), point.y()]] if option.multiple else [point.x(), point.y()]
        if option.multiple:
            items = read_as("String", name).replace(";", ",").split(",")
            return [item.strip() for item in items if item.strip()]
        return read_as(_SCALAR_TYPE_NAMES.get(option.kind, "String"), name)

    def _read_point(self, name: str) -> Any:
        crs, project = self._read_dem_crs(), self._values.context.project()
        if project and str(self._values.raw[name]).endswith("[]"):
            # QGIS does not transform a point from a project whose CRS has no authority code.
            transform = QgsCoordinateTransform(project.crs(), crs, project)
            return transform.transform(self._values.read_as("Point", name))
        return self._values.read_as("Point", name, crs)

    def _read_dem_crs(self) -> Any:
        """Return the CRS in which the backend expects a point."""
        raw_values, read_as = self._values.raw, self._values.read_as
        if raw_values.get("DEM_CRS"):
            return read_as("Crs", "DEM_CRS")
        if raw_values.get("DEM"):
            return read_as("RasterLayer", "DEM").crs()
        return QgsRasterLayer(str(Path(read_as("File", "MODEL"), "classes.tif"))).crs()
