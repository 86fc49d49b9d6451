"""Build the plugin's zip in dist/, or in the directory given as an argument."""

import inspect
import json
import sys
import tomllib
from configparser import ConfigParser
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from spate.settings import WORKFLOWS
from spate.settings.base import Option

ROOT = Path(__file__).parents[1]
_PLUGIN_DIRECTORY = Path("spate_qgis")
_BUNDLE_DIRECTORY = _PLUGIN_DIRECTORY / "bundle"
_STUDY_OPTION = Option(
    name="study",
    title="Study",
    help="The study.toml of an earlier run.",
    kind="file",
    multiple=False,
    required=True,
    default=None,
    choices=None,
    advanced=False,
    column_of=None,
)
_RUN_WORKFLOW = {
    "command": "run",
    "title": "Run a study again",
    "help": "Repeat a run exactly, into a new folder.",
    "options": [asdict(_STUDY_OPTION)],
    "raster_outputs": [],
    "numeric_outputs": [],
    "needs_torch": False,
    "supports_cluster": True,
}


def describe_workflows() -> list[dict[str, Any]]:
    """Return the fields of the plugin's `Workflow`s, since it cannot import the settings models."""
    workflows: list[dict[str, Any]] = [
        {
            "command": model.command,
            "title": model.title,
            "help": inspect.getdoc(model),
            "options": [asdict(option) for option in model.list_options()],
            "raster_outputs": model.raster_outputs,
            "numeric_outputs": model.numeric_outputs,
            "needs_torch": model.needs_torch,
            "supports_cluster": model.supports_cluster,
        }
        for model in WORKFLOWS.values()
    ]
    return [*workflows, _RUN_WORKFLOW]


def add_plugin(archive: ZipFile) -> None:
    for path in sorted((ROOT / "qgis_plugin").rglob("*.py")):
        archive.write(path, _PLUGIN_DIRECTORY / path.relative_to(ROOT / "qgis_plugin"))
    for path in (ROOT / "metadata.txt", ROOT / "LICENSE", *sorted(ROOT.glob("resources/*"))):
        archive.write(path, _PLUGIN_DIRECTORY / path.relative_to(ROOT))
    workflows = json.dumps(describe_workflows(), indent=1)
    archive.writestr(f"{_PLUGIN_DIRECTORY}/resources/workflows.json", workflows)


def add_backend_bundle(archive: ZipFile, version: str) -> None:
    """Add the backend in its site-packages layout, with its requirements and constraints."""
    packages_directory = _BUNDLE_DIRECTORY / "packages"
    for path in sorted((ROOT / "backend").rglob("*.*")):
        if "__pycache__" not in path.parts:
            archive.write(path, packages_directory / path.relative_to(ROOT / "backend"))
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    metadata_lines = [
        "Metadata-Version: 2.1",
        "Name: spate-gis",
        f"Version: {version}",
        *(f"Requires-Dist: {requirement}" for requirement in requirements),
    ]
    metadata_path = packages_directory / f"spate_gis-{version}.dist-info/METADATA"
    archive.writestr(metadata_path.as_posix(), "\n".join(metadata_lines))
    archive.writestr((_BUNDLE_DIRECTORY / "requirements.txt").as_posix(), "\n".join(requirements))
    archive.write(ROOT / "constraints.txt", _BUNDLE_DIRECTORY / "constraints.txt")


def build_zip(output_directory: Path) -> Path:
    metadata = ConfigParser()
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    version = metadata["general"]["version"]
    output_directory.mkdir(exist_ok=True)
    zip_path = output_directory / f"spate-{version}.zip"
    with ZipFile(zip_path, "w", ZIP_DEFLATED) as archive:
        add_plugin(archive)
        add_backend_bundle(archive, version)
    return zip_path


if __name__ == "__main__":
    print(build_zip(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "dist"))
