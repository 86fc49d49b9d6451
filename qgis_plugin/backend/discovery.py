"""Discovery of the Python interpreters that are installed on this machine."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from .environment import PYTHON_VERSION

# Exits with status 0 on an interpreter for which every pinned library has a wheel.
COMPATIBILITY_SCRIPT = f"""
import ctypes, ensurepip, sqlite3, ssl, sys, sysconfig
sys.exit(
    sysconfig.get_python_version() != "{PYTHON_VERSION}"
    or bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
    or sysconfig.get_platform() in ("win32", "win-arm64")
)
"""
# The PATH of a macOS application includes neither Homebrew's nor python.org's directory.
_MACOS_DIRECTORIES = (
    "/opt/homebrew/bin",
    f"/Library/Frameworks/Python.framework/Versions/{PYTHON_VERSION}/bin",
)
_WINDOWS_PATTERNS = (
    f"Python/pythoncore-{PYTHON_VERSION}*/python.exe",  # Python's install manager
    f"Programs/Python/Python{PYTHON_VERSION.replace('.', '')}*/python.exe",
)


def find_base_pythons() -> list[Path]:
    """Return the candidates for the environment's base interpreter, in order of preference."""
    if sys.platform == "win32":
        application_data = Path(os.environ["LOCALAPPDATA"])
        return [
            path for pattern in _WINDOWS_PATTERNS for path in sorted(application_data.glob(pattern))
        ]
    directories = [*os.get_exec_path(), *(_MACOS_DIRECTORIES if sys.platform == "darwin" else ())]
    paths = (Path(directory, f"python{PYTHON_VERSION}") for directory in directories)
    # An interpreter in a macOS application bundle refuses to load third-party compiled wheels.
    return [path for path in paths if os.access(path, os.X_OK) and ".app/" not in str(path)]


def find_qgis_python() -> Path:
    """Return QGIS's own interpreter. `sys.executable` may be the QGIS executable instead."""
    if sys.platform == "win32":
        return Path(sys.base_prefix, "python.exe")
    executable_directory = Path(sys.executable).parent
    candidates = [
        Path(sys.base_prefix, "bin/python3"),
        executable_directory / "bin/python3",
        *sorted(executable_directory.glob("python*")),
    ]
    return next(filter(Path.is_file, candidates), candidates[0])
