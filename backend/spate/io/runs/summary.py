"""summary.json: the typed results of a run, and their provenance."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from spate.settings.base import Settings
from spate.settings.source import Source

FORMAT = 1
FILE_NAME = "summary.json"
_PACKAGES = ("spate-gis", "numpy", "numba", "scipy", "scikit-learn", "rasterio", "geopandas")

OMIT_IF_NONE: Any = Field(default=None, exclude_if=lambda value: value is None)
type Breaks = Annotated[list[FiniteFloat], Field(min_length=4, max_length=4)]


class Record(BaseModel):
    """The base of everything in summary.json. NaN is written as null."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="null", defer_build=True)

    def update(self, **changes: Any) -> Self:
        """A validated copy with `changes`."""
        return self.model_validate(dict(self) | changes)


class Layer(Record):
    """A file for a GIS to load, and its style."""

    path: str
    title: str
    visible: bool = False
    legend: Sequence[tuple[int | str, str, str]] | None = None  # value, label and colour
    ramp: Sequence[tuple[float, str]] | None = None  # value and colour
    field: str | None = None  # the column of a vector layer that `legend` or `ramp` applies to
    layername: str | None = None
    label: str | None = None  # the column to label features with
    styles: list[Layer] | None = None  # alternative styles that the user can switch to
    colour: str | None = None  # of a vector layer with one symbol
    hatched: bool = False  # whether that symbol is a hatching, through which the map shows
    relief: bool = False  # whether it is a hillshade, which shades the layers above it


def list_legend_entries(legend: Mapping[int, tuple[str, str]]) -> list[tuple[int, str, str]]:
    return [(value, label, colour) for value, (label, colour) in legend.items()]


class PictureFile(Record):
    path: str
    caption: str
    key: bool  # whether the panel shows it beside the headline


class Summary(Record):
    """What every command reports. A subclass adds the figures of one command."""

    title: str
    headline: list[str]  # a few plain sentences
    layers: list[Layer] = Field(default_factory=list)  # from the top down


class Provenance(Record):
    """What the runner adds to every summary."""

    format: int = FORMAT
    command: str
    warnings: list[str]
    pictures: list[PictureFile]
    versions: dict[str, str]
    inputs: dict[str, str]  # the SHA-256 of each file


def write_summary(
    directory: Path,
    summary: Summary,
    settings: Settings,
    warnings: list[str],
    pictures: list[PictureFile],
) -> dict[str, Any]:
    """Write summary.json, and return its content."""
    provenance = Provenance(
        command=settings.command,
        warnings=warnings,
        pictures=pictures,
        versions={package: version(package) for package in _PACKAGES},
        inputs={
            str(path.relative_to(directory) if path.is_relative_to(directory) else path): digest
            for path, digest in _hash_inputs(settings).items()
        },
    )
    content = {"format": FORMAT, "command": settings.command}
    for record in (summary, provenance):
        content |= json.loads(record.model_dump_json())
    text = json.dumps(content, indent=2, ensure_ascii=False)
    (directory / FILE_NAME).write_text(text, encoding="utf-8")
    return content


def read_summary[R: Record](run: Source, schema: type[R]) -> R:
    """The keys that `schema` declares, from the summary of the run directory `run`."""
    try:
        content = json.loads((run.path / FILE_NAME).read_bytes())
        if content["format"] <= FORMAT:
            return schema.model_validate(content)
    except OSError, ValueError, LookupError, TypeError:
        raise run.make_error(
            f"it has no readable {FILE_NAME}.", "Give the folder of a run."
        ) from None
    raise run.make_error(f"this run has format {content['format']}.", "Update Spate to open it.")


def _hash_inputs(settings: Settings) -> dict[Path, str]:
    """A run directory is represented by its summary, and a shapefile by its three files."""
    run_settings = {option.name for option in settings.list_options() if option.kind == "folder"}
    paths: set[Path] = set()
    for source in settings.list_sources():
        path = source.path
        if source.setting in run_settings:
            paths.add(path / FILE_NAME)
        elif path.is_dir():
            paths.update(path.iterdir())
        elif path.suffix.lower() == ".shp":
            paths.update([path, path.with_suffix(".dbf"), path.with_suffix(".prj")])
        else:
            paths.add(path)
    return {path: _compute_sha256(path) for path in sorted(paths) if path.is_file()}


def _compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
