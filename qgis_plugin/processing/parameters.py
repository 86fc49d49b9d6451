"""The Processing parameter for each kind of option, and access to the parameters' values."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qgis.core import (
    NULL,
    Qgis,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFile,
    QgsProcessingParameterMapLayer,
    QgsProcessingParameterMatrix,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterPoint,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsProperty,
)

from ..backend.workflows import Option, Workflow
from ..i18n import tr

_SourceType = Qgis.ProcessingSourceType
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".day", ".xlsx", ".xlsm")


@dataclass(frozen=True)
class ParameterValues:
    """The arguments of one call of an algorithm."""

    algorithm: Any
    raw: dict[str, Any]
    context: Any

    def read_as(self, type_name: str, name: str, *arguments: Any) -> Any:
        """Convert the parameter `name` with the algorithm's `parameterAs<type_name>` method."""
        convert = getattr(self.algorithm, f"parameterAs{type_name}")
        return convert(self.raw, name, self.context, *arguments)

    def split_list(self, name: str) -> list[ParameterValues]:
        """Return a copy for each item of the parameter `name`, with that item as its value."""
        value = self.raw[name]
        if isinstance(value, QgsProperty):
            value, _ = value.value(self.context.expressionContext())
        return [replace(self, raw={**self.raw, name: item}) for item in wrap_single_value(value)]


class _InventoriesParameter(QgsProcessingParameterMultipleLayers):
    """Also accepts feature sources, expressions, and tables that only the backend can parse."""

    def clone(self) -> _InventoriesParameter:
        return _InventoriesParameter(self)

    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        is_layer = super().checkValueIsAcceptable
        return all(
            isinstance(item, (QgsProcessingFeatureSourceDefinition, QgsProperty))
            or is_table_file(item)
            or is_layer(item, context)
            for item in wrap_single_value(value)
        )


def wrap_single_value(value: Any) -> list[Any]:
    """Return `value` as a list, without null or empty items."""
    items = value if isinstance(value, (list, tuple)) else [value]
    return [item for item in items if item not in (None, NULL, "")]


def is_table_file(value: Any) -> bool:
    """Return whether to pass `value` unopened, since the backend parses more layouts than QGIS."""
    path = Path(value if isinstance(value, str) else "")
    return path.suffix.lower() in _TABLE_SUFFIXES and path.is_file()


def create_parameters(workflow: Workflow) -> Iterator[QgsProcessingParameterDefinition]:
    for option in workflow.options:
        parameter = _create_parameter(option)
        yield _configure_parameter(parameter, option.help, option.required, option.advanced)
        if option.is_inventory:
            parameter = QgsProcessingParameterBoolean(
                f"{option.parameter_name}_SELECTED", tr("Selected features only"), False
            )
            yield _configure_parameter(parameter, option.title, True, option.advanced)
    if any(option.is_layer or option.kind == "file" for option in workflow.options):
        parameter = QgsProcessingParameterMatrix(
            "LAYER_OPTIONS", tr("Layer options"), 1, False, [tr("Layer or file name"), tr("Option")]
        )
        help_text = tr("For example field=soil_type, band=2, kind=quantity or dates=dayfirst.")
        yield _configure_parameter(parameter, help_text, required=False, advanced=True)
    if workflow.supports_cluster:
        parameter = QgsProcessingParameterString("SCHEDULER", tr("Dask scheduler"))
        help_text = tr("A cluster that shares the run folder's disk.")
        yield _configure_parameter(parameter, help_text, required=False, advanced=True)


def _create_parameter(option: Option) -> QgsProcessingParameterDefinition:
    name, title, kind, default = option.parameter_name, option.title, option.kind, option.default
    if option.is_inventory:
        return _InventoriesParameter(name, title, _SourceType.MapLayer)
    if option.is_layer and option.multiple:
        return QgsProcessingParameterMultipleLayers(name, title, _SourceType.MapLayer)
    if kind == "raster":
        return QgsProcessingParameterRasterLayer(name, title)
    if kind == "vector":
        return QgsProcessingParameterFeatureSource(name, title, [_SourceType.Vector])
    if kind == "layer":
        types = [_SourceType.Vector, _SourceType.Raster]
        return QgsProcessingParameterMapLayer(name, title, types=types)
    if kind == "folder":
        return QgsProcessingParameterFile(name, title, Qgis.ProcessingFileParameterBehavior.Folder)
    if kind == "file":
        return QgsProcessingParameterFile(name, title)
    if kind == "crs":
        return QgsProcessingParameterCrs(name, title)
    if kind == "point":
        return QgsProcessingParameterPoint(name, title)
    if option.multiple:
        return QgsProcessingParameterString(
            name, tr("{}, comma-separated").format(title), ", ".join(map(str, default)) or None
        )
    if option.choices:
        return QgsProcessingParameterEnum(
            name, title, option.choices, False, default, usesStaticStrings=True
        )
    if kind == "boolean":
        return QgsProcessingParameterBoolean(name, title, default)
    if kind in ("string", "date"):  # also a column, since QGIS's field widget crashes on a raster
        return QgsProcessingParameterString(name, title, default)
    number_types = Qgis.ProcessingNumberParameterType
    number_type = number_types.Integer if kind == "integer" else number_types.Double
    return QgsProcessingParameterNumber(name, title, number_type, default, minValue=0)


def _configure_parameter(parameter: Any, help_text: str, required: bool, advanced: bool) -> Any:
    flags = parameter.flags()
    if not required and parameter.defaultValue() is None:
        flags |= Qgis.ProcessingParameterFlag.Optional
    if advanced:
        flags |= Qgis.ProcessingParameterFlag.Advanced
    parameter.setFlags(flags)
    parameter.setHelp(help_text)
    return parameter
