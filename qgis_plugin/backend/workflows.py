"""The backend's commands and options, which tools/package.py exports from its settings models."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from ..i18n import tr
from ..resources import RESOURCE_DIRECTORY


@dataclass(frozen=True)
class Option:
    name: str
    title: str
    help: str
    kind: str  # a JSON type, or raster, vector, layer, file, folder, crs, point or date
    multiple: bool
    required: bool
    default: Any
    choices: list[str] | None
    advanced: bool
    column_of: str | None  # the option whose layer or table has the column that this one names

    @property
    def parameter_name(self) -> str:
        return self.name.upper()

    @property
    def is_layer(self) -> bool:
        return self.kind in ("raster", "vector", "layer")

    @property
    def is_inventory(self) -> bool:
        return self.name == "inventory"


@dataclass(frozen=True)
class Workflow:
    command: str
    title: str
    help: str
    options: list[Option]
    raster_outputs: list[str]  # file stems
    numeric_outputs: list[str]  # keys of summary.json
    needs_torch: bool
    supports_cluster: bool


def load_workflows() -> dict[str, Workflow]:
    """Return the workflows by command, with their titles and help translated."""

    def decode_object(fields: dict[str, Any]) -> Workflow | Option:
        fields |= {key: tr(fields[key]) for key in ("title", "help")}
        return Workflow(**fields) if "command" in fields else Option(**fields)

    content = (RESOURCE_DIRECTORY / "workflows.json").read_bytes()
    workflows = json.loads(content, object_hook=decode_object)
    return {workflow.command: workflow for workflow in workflows}


def needs_torch(study: dict[str, Any]) -> bool:
    """Return whether the study's command, or the command that a demo runs, requires PyTorch."""
    command = study.get("question" if study.get("command") == "demo" else "command")
    return any(
        workflow.needs_torch and workflow.command == command
        for workflow in load_workflows().values()
    )
