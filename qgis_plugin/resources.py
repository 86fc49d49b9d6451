"""The data files that tools/package.py puts in the plugin's directory."""

from configparser import ConfigParser
from pathlib import Path

from qgis.PyQt.QtGui import QIcon

_PLUGIN_DIRECTORY = Path(__file__).parent
RESOURCE_DIRECTORY = _PLUGIN_DIRECTORY / "resources"
BUNDLE_DIRECTORY = _PLUGIN_DIRECTORY / "bundle"  # the backend's source and its requirements


def read_plugin_version() -> str:
    metadata = ConfigParser()
    metadata.read(_PLUGIN_DIRECTORY / "metadata.txt", encoding="utf-8")
    return metadata["general"]["version"]


def load_icon(name: str = "icon") -> QIcon:
    return QIcon(str(RESOURCE_DIRECTORY / f"{name}.svg"))
