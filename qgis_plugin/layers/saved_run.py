"""A run directory, as its summary.json describes it (see docs/formats.md)."""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingException

from ..i18n import tr

LayerEntry = dict[str, Any]  # an item of the summary's `layers`

_MAX_FORMAT_VERSION = 1


@dataclass(frozen=True)
class SavedRun:
    directory: Path
    summary: dict[str, Any]

    def find_entry(self, path: str, layer_name: str | None = None) -> LayerEntry:
        """Return the entry for a file and a layer in it, or an empty one if the run has none."""
        entries = (entry for entry in self.summary["layers"] if entry["path"] == path)
        return next((entry for entry in entries if entry["layername"] == layer_name), {})

    def get_layer_uri(self, entry: LayerEntry) -> str:
        suffix = f"|layername={entry['layername']}" if entry["layername"] else ""
        return f"{self.directory / entry['path']}{suffix}"

    def find_model_run(self) -> SavedRun | None:
        """Return the `map` run that has the model and the score table of this run's scores.

        That is this run, or the one that it reclassified if that is still readable.
        """
        run: SavedRun | None = self
        if original_directory := self.summary.get("same_scores_as"):
            run = find_run(Path(os.path.normpath(self.directory / original_directory)))
        return run if run and run.summary["command"] == "map" else None


def read_run(directory: Path) -> SavedRun:
    try:
        summary = _read_summary(directory)
        if summary["format"] <= _MAX_FORMAT_VERSION:
            _validate_summary(summary)
            return SavedRun(directory, summary)
    except (OSError, ValueError, LookupError, TypeError):
        message = tr("{}: it has no readable summary.json. Give the folder of a run.")
        raise QgsProcessingException(message.format(directory)) from None
    message = tr("{}: this run has format {}. Update Spate to open it.")
    raise QgsProcessingException(message.format(directory, summary["format"]))


def find_run(directory: Path) -> SavedRun | None:
    try:
        return read_run(directory)
    except QgsProcessingException:
        return None


def is_run_directory(directory: Path) -> bool:
    """Return whether `directory` has a run of any format version, including a newer one."""
    try:
        return {"format", "command"}.issubset(_read_summary(directory))
    except (OSError, ValueError, TypeError):
        return False


def _read_summary(directory: Path) -> Any:
    return json.loads((directory / "summary.json").read_bytes())


def _validate_summary(summary: dict[str, Any]) -> None:
    """A run is untrusted input, so it may list only layers and images in its own directory."""
    texts = (summary["command"], summary["title"], *summary["headline"], *summary["warnings"])
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("command, title, headline and warnings must be strings")
    for key, extensions in (("layers", "tif|gpkg"), ("pictures", "png")):
        for entry in summary[key]:
            if not re.fullmatch(rf"(\w+/)?[^/\\:|]+\.({extensions})", entry["path"]):
                raise ValueError(f"invalid path in {key}: {entry['path']!r}")
