"""Spate for QGIS. It starts the backend and displays its results, so it has no dependencies."""

from typing import Any


def classFactory(iface: Any) -> Any:
    from .plugin import Plugin

    return Plugin(iface)
