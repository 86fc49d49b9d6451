"""The study file: a command and its settings, as TOML."""

import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomli_w

from spate.settings import WORKFLOWS
from spate.settings.base import Settings
from spate.settings.source import Source

FORMAT = 1


def read_study(path: str | Path) -> Settings:
    """Relative paths in a study are resolved against the study's directory."""
    study = Source(Path(path), setting="study")
    try:
        values = tomllib.loads(study.path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise study.make_error(
            f"not a readable study file ({error}).", "Give the study.toml of a run."
        ) from None
    if (version := values.pop("format", FORMAT)) != FORMAT:
        raise study.make_error(f"this study has format {version}.", "Update Spate to open it.")
    command = str(values.pop("command", None))
    if command not in WORKFLOWS:
        raise study.make_error(
            f"its command is {command}.", f"Set command to one of {', '.join(WORKFLOWS)}."
        )
    return WORKFLOWS[command].parse(values, study.path.parent)


def serialize_study(settings: Settings, directory: Path) -> str:
    """Inputs within `directory` get relative paths, so that the directory can be moved."""

    def convert_value(value: Any) -> Any:
        if isinstance(value, tuple):
            return [convert_value(item) for item in value]
        if isinstance(value, Source) and value.path.is_relative_to(directory):
            value = replace(value, path=value.path.relative_to(directory))
        return str(value) if isinstance(value, Source) else value

    values = {name: convert_value(value) for name, value in settings if value is not None}
    return tomli_w.dumps({"format": FORMAT, "command": settings.command, **values})
