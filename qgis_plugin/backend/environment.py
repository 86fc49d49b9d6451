"""The location of the backend's virtual environment, and the choice of interpreter.

A pointer file names the active environment. The file's own name includes the versions of the
plugin and of Python, so an environment that was installed for any other version is not found.
"""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from qgis.core import QgsApplication, QgsProcessingException, QgsSettings

from .. import settings_keys
from ..i18n import tr
from ..resources import read_plugin_version

PYTHON_VERSION = "3.15"


def get_install_directory() -> Path:
    if sys.platform == "win32":  # short, for the path length limit, and not in the roaming profile
        return Path(os.environ["LOCALAPPDATA"], "Spate")
    return Path(QgsApplication.qgisSettingsDirPath(), "spate")


def get_standalone_python_directory() -> Path:
    return get_install_directory() / f"python-{PYTHON_VERSION}"


def get_uv_directory() -> Path:
    return get_install_directory() / "uv"


def get_python_path(environment_directory: Path) -> Path:
    relative_path = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
    return environment_directory / relative_path


def create_environment_directory() -> Path:
    get_install_directory().mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix="env-", dir=get_install_directory()))


def list_environment_directories() -> list[Path]:
    return list(get_install_directory().glob("env-*"))


def activate_environment(environment_directory: Path) -> None:
    """Replace the pointer file atomically, and remove every other environment."""
    pointer_path, temporary_path = _get_pointer_path(), environment_directory / "pointer"
    temporary_path.write_text(environment_directory.name)
    temporary_path.replace(pointer_path)
    remove_installation([pointer_path, environment_directory, get_standalone_python_directory()])


def remove_installation(excluded_paths: Sequence[Path] = ()) -> None:
    for pattern in ("current-*", "env-*", "python*", "uv"):
        for path in set(get_install_directory().glob(pattern)).difference(excluded_paths):
            if path.is_file():
                path.unlink()
            shutil.rmtree(path, ignore_errors=True)


def find_managed_python() -> Path | None:
    """Return the active environment's interpreter, or None if it is not installed."""
    if not (pointer_path := _get_pointer_path()).exists():
        return None
    python = get_python_path(get_install_directory() / pointer_path.read_text())
    return python if python.is_file() else None


def get_user_python() -> str:
    """Return the interpreter that the user has set to override the managed one, or ""."""
    return os.environ.get("SPATE_PYTHON") or QgsSettings().value(settings_keys.PYTHON, "")


def is_backend_ready() -> bool:
    user_python = get_user_python()
    return Path(user_python).is_file() if user_python else find_managed_python() is not None


def require_backend_python() -> Path:
    if user_python := get_user_python():
        if Path(user_python).is_file():
            return Path(user_python).absolute()
        message = tr("The backend's interpreter {} does not exist. Use Spate > Set up the backend.")
        raise QgsProcessingException(message.format(user_python))
    if python := find_managed_python():
        return python
    raise QgsProcessingException(
        tr(
            "This version of Spate has no backend yet. Use Spate > Set up the backend, or "
            "spate:install."
        )
    )


def _get_pointer_path() -> Path:
    return get_install_directory() / f"current-{read_plugin_version()}-python{PYTHON_VERSION}"
