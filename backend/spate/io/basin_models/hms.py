"""HEC-HMS basin files, in either unit system."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from spate.elements import Element, LagReach, Reach, Recession, Reservoir, Subbasin
from spate.errors import cite_flag
from spate.io.basin_models.reservoirs import (
    ACRE_FOOT,
    CUBIC_FOOT,
    UNNAMED_SITE,
    read_reservoirs,
    write_storage_table,
)
from spate.io.basin_models.validation import translate_validation_error, validate_topology
from spate.io.tables.reader import read_text
from spate.settings.source import Source


class _Units(NamedTuple):
    area_km2: float
    depth_mm: float
    flow_m3s: float
    volume_m3: float


class _Block(NamedTuple):
    """The lines from a `kind: name` header to `End:`."""

    kind: str
    name: str
    fields: dict[str, Any]


_UNIT_SYSTEMS = {
    "metric": _Units(1.0, 1.0, 1.0, 1000.0),
    "english": _Units(2.589988110336, 25.4, CUBIC_FOOT, ACRE_FOOT),
}
_UNSUPPORTED_KINDS = ("Diversion", "Source")
# By kind of element, the supported values of each method. None means that the line is absent.
_SUPPORTED_METHODS: dict[str, dict[str, set[str | None]]] = {
    "Subbasin": {
        "LossRate": {"SCS", "None"},
        "Transform": {"SCS", "Clark"},
        "Unitgraph Type": {"STANDARD", None},
        "Clark Method": {"Specified", None},
        "Time Area Method": {"Default", None},
        "Baseflow": {"Recession", "None", None},
        **{method: {"None", None} for method in ("Canopy", "Surface")},
        "Flow Ratio": {"1", "1.0", None},
    },
    "Reach": {
        "Route": {"Muskingum", "Lag", "None"},
        "Channel Loss": {"None", None},
        "Initial Outflow": {None},
    },
    "Reservoir": {"Route": {"Modified Puls"}, "Routing Curve": {"Storage-Outflow"}},
    "Junction": {},
    "Sink": {},
}


def read_hms_basin(source: Source, tables: Mapping[str, Reservoir] | None = None) -> list[Element]:
    """A reservoir's table is in `tables` under its name, or else in a CSV file beside `source`."""
    blocks = _parse_blocks(read_text(source.path))
    header = next((block.fields for block in blocks if block.kind == "Basin"), {})
    unit_system = header.get("Unit System", "").lower().replace("si", "metric")
    if unit_system not in _UNIT_SYSTEMS:
        raise source.make_error(
            "it has no 'Unit System' line of Metric or English.", "Give a HEC-HMS basin file."
        )
    _require_supported_methods(source, blocks)
    elements = [
        _ElementParser(source, block, _UNIT_SYSTEMS[unit_system], tables or {}).parse()
        for block in blocks
        if block.kind in _SUPPORTED_METHODS
    ]
    validate_topology(source, elements)
    return elements


def write_hms_basin(path: Path, elements: list[Element], unit_system: str) -> None:
    """A reach whose `subreaches` is 0 is written with one for each hour of its travel time.

    HEC-HMS keeps tables in a binary file, so each reservoir's goes to a CSV file beside `path`.
    """
    for element in elements:
        if isinstance(element, Reservoir):
            write_storage_table(path.with_name(f"{_make_table_name(element)}.csv"), element)
    header = _Block("Basin", path.stem, {"Version": "4.2.1", "Unit System": unit_system.title()})
    blocks = [_serialize_element(element, _UNIT_SYSTEMS[unit_system]) for element in elements]
    lines = []
    for kind, name, fields in [header, *blocks]:
        body = [f"     {key}: {value}" for key, value in fields.items() if value is not None]
        lines += [f"{kind}: {name}", *body, "End:", ""]
    path.write_text("\n".join(line.replace("\n", " ") for line in lines), encoding="utf-8")


def _parse_blocks(text: str) -> list[_Block]:
    blocks = []
    for block_text in re.split(r"(?m)^[ \t]*End:", text):
        pairs = [line.partition(":") for line in block_text.splitlines() if ":" in line]
        if pairs:
            (kind, name), *fields = ((key.strip(), value.strip()) for key, _, value in pairs)
            blocks.append(_Block(kind, name, dict(fields)))
    return blocks


def _require_supported_methods(source: Source, blocks: list[_Block]) -> None:
    unsupported = [f"{kind} {name}" for kind, name, _ in blocks if kind in _UNSUPPORTED_KINDS]
    unsupported += [
        f"{method}: {fields.get(method)} in {name}"
        for kind, name, fields in blocks
        for method, supported_values in _SUPPORTED_METHODS.get(kind, {}).items()
        if fields.get(method) not in supported_values
    ]
    if unsupported:
        raise source.make_error(
            f"Spate does not model {'; '.join(unsupported[:20])}.",
            "Use only SCS losses, the SCS or Clark unit hydrograph, recession base flow, Muskingum "
            "or lag reaches, storage-outflow reservoirs and junctions.",
        )


def _make_table_name(reservoir: Reservoir) -> str:
    return re.sub(r"[^\w -]", "_", reservoir.name) + " storage-outflow"


@dataclass(frozen=True)
class _ElementParser:
    source: Source
    block: _Block
    units: _Units
    tables: Mapping[str, Reservoir]

    def parse(self) -> Element:
        kind, name, fields = self.block
        base: dict[str, Any] = {"name": name, "downstream": fields.get("Downstream") or None}
        if "Canvas X" in fields:
            base["position"] = self._parse_number("Canvas X"), self._parse_number("Canvas Y")
        with translate_validation_error(self.source, name):
            match kind, fields.get("Route"):
                case "Subbasin", _:
                    return Subbasin(**base, **self._parse_subbasin())
                case "Reservoir", _:
                    return Reservoir(**base, **self._parse_reservoir())
                case "Reach", "Lag":
                    return LagReach(**base, k=self._parse_number("Lag") / 60)
                case "Reach", "Muskingum":
                    steps: Any = self._parse_number("Muskingum Steps", 1)  # a fraction is rejected
                    k, x = self._parse_number("Muskingum K"), self._parse_number("Muskingum x")
                    return Reach(**base, k=k, x=x, subreaches=steps)
            return Element(**base)

    def _parse_number(self, key: str, default: float | None = None) -> float:
        fields = self.block.fields
        try:
            return float(fields[key] if default is None else fields.get(key, default))
        except KeyError, ValueError:
            raise self.source.make_error(
                f"{self.block.name} has no numeric value for '{key}'.", "Set it to a number."
            ) from None

    def _parse_subbasin(self) -> dict[str, Any]:
        fields, number = self.block.fields, self._parse_number
        values: dict[str, Any] = {
            "area": number("Area") * self.units.area_km2,
            "curve_number": number("Curve Number") if fields["LossRate"] == "SCS" else 100,
            "impervious": number("Percent Impervious Area", 0),
        }
        if "Initial Abstraction" in fields:
            values["abstraction"] = number("Initial Abstraction") * self.units.depth_mm
        if fields.get("Baseflow") == "Recession":
            values["base_flow"] = self._parse_recession()
        if fields["Transform"] == "Clark":
            values["clark_storage"] = number("Storage Coefficient")
            return values | {"lag": number("Time of Concentration")}
        return values | {"lag": number("Lag") / 60}

    def _parse_recession(self) -> Recession:
        fields, number, flow_unit = self.block.fields, self._parse_number, self.units.flow_m3s
        if "Initial Flow/Area Ratio" in fields:
            initial_flow = number("Initial Flow/Area Ratio") * number("Area")
        else:
            initial_flow = number("Initial Baseflow")
        default_ratio = 0 if "Threshold Flow" in fields else None
        return Recession(
            initial_flow=initial_flow * flow_unit,
            daily_factor=number("Recession Factor"),
            threshold_ratio=number("Threshold Flow to Peak Ratio", default_ratio),
            threshold_flow=number("Threshold Flow", 0) * flow_unit,
        )

    def _parse_reservoir(self) -> dict[str, Any]:
        fields, table = self.block.fields, self._find_table()
        values = table.model_dump(include={"storage", "outflow", "is_throttled"})
        if "Initial Storage" in fields:
            values["initial_storage"] = self._parse_number("Initial Storage") * self.units.volume_m3
        elif "Initial Outflow" in fields:
            outflow = self._parse_number("Initial Outflow") * self.units.flow_m3s
            values["initial_storage"] = np.interp(outflow, table.outflow, table.storage)
        return values

    def _find_table(self) -> Reservoir:
        name, table_name = self.block.name, self.block.fields.get("Storage-Outflow Table", "")
        if table := self.tables.get(name) or self.tables.get(UNNAMED_SITE):
            return table
        file_name = re.sub(r"[/\\:\0]", "_", table_name) + ".csv"
        file = Source(self.source.path.with_name(file_name), setting=self.source.setting)
        if os.path.isfile(file.path):  # noqa: PTH113, as it never raises
            return next(iter(read_reservoirs(file).values()))
        raise self.source.make_error(
            f"the table '{table_name}' of the reservoir {name} is in HEC-HMS's DSS file, which "
            "Spate cannot read.",
            t"Copy it to {file_name} beside the basin file, with columns such as storage_1000_m3 "
            t"and outflow_m3s, or give it as {cite_flag('reservoirs')}.",
        )


def _serialize_subbasin(basin: Subbasin, units: _Units) -> dict[str, Any]:
    fields = {
        "Area": basin.area / units.area_km2,
        "Canopy": "None",
        "Surface": "None",
        "LossRate": "SCS",
        "Percent Impervious Area": basin.impervious,
        "Curve Number": basin.curve_number,
        "Initial Abstraction": basin.abstraction and basin.abstraction / units.depth_mm,
    }
    if basin.clark_storage is None:
        fields |= {"Transform": "SCS", "Lag": basin.lag * 60, "Unitgraph Type": "STANDARD"}
    else:
        fields |= {
            "Transform": "Clark",
            "Time of Concentration": basin.lag,
            "Storage Coefficient": basin.clark_storage,
            "Time Area Method": "Default",
        }
    if not (recession := basin.base_flow):
        return fields | {"Baseflow": "None"}
    fields |= {
        "Baseflow": "Recession",
        "Recession Factor": recession.daily_factor,
        "Initial Baseflow": recession.initial_flow / units.flow_m3s,
    }
    if recession.threshold_flow:
        return fields | {"Threshold Flow": recession.threshold_flow / units.flow_m3s}
    return fields | {"Threshold Flow to Peak Ratio": recession.threshold_ratio}


def _serialize_element(element: Element, units: _Units) -> _Block:
    x, y = element.position or (None, None)
    fields: dict[str, Any] = {"Canvas X": x, "Canvas Y": y, "Downstream": element.downstream}
    match element:
        case Subbasin():
            kind = "Subbasin"
            fields |= _serialize_subbasin(element, units)
        case Reservoir():
            kind, storage = "Reservoir", element.initial_storage
            fields |= {
                "Route": "Modified Puls",
                "Routing Curve": "Storage-Outflow",
                "Initial Outflow Equals Inflow": "Yes" if storage is None else None,
                "Initial Storage": storage and storage / units.volume_m3,
                "Storage-Outflow Table": _make_table_name(element),
            }
        case LagReach():
            kind = "Reach"
            fields |= {"Route": "Lag", "Lag": element.k * 60, "Channel Loss": "None"}
        case Reach():
            kind = "Reach"
            fields |= {
                "Route": "Muskingum",
                "Muskingum K": element.k,
                "Muskingum x": element.x,
                "Muskingum Steps": element.subreaches or max(1, round(element.k)),
                "Channel Loss": "None",
            }
        case _:
            kind = "Junction" if element.downstream else "Sink"
    return _Block(kind, element.name, fields)
