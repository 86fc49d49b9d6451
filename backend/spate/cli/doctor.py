"""Diagnostics of the installation."""

import platform
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module, metadata
from importlib.util import find_spec
from typing import NamedTuple

lazy import numba
lazy import pyproj
lazy import rasterio

lazy from spate.compute import THREAD_COUNT

_MODULES = ("spate.workflows.maps.map", "spate.workflows.sensitivity.sensitivity", "shap")


class CheckResult(NamedTuple):
    passed: bool
    message: str


def check_installation() -> Iterator[CheckResult]:
    versions = f"Spate {metadata.version('spate-gis')}, Python {platform.python_version()}"
    yield CheckResult(True, f"{versions}, {platform.platform()}")
    yield CheckResult(True, f"Interpreter: {sys.executable}")
    for requirement in metadata.requires("spate-gis") or ():
        if "extra" not in requirement:
            name = re.split(r"[^\w-]", requirement)[0]
            yield _run_check(name, partial(metadata.version, name))
    yield _run_check("Libraries", _import_libraries)
    yield _run_check("Compiler", _compile_kernel)
    yield _run_check("Coordinate systems", _load_crs_database)
    yield _run_check("PyTorch", _get_torch_version)


def _run_check(name: str, check: Callable[[], str]) -> CheckResult:
    try:
        return CheckResult(True, f"{name}: {check()}")
    except Exception as error:  # a broken installation can raise anything
        return CheckResult(False, f"{name}: FAILED ({error}). Repair or reinstall the backend.")


def _import_libraries() -> str:
    for name in _MODULES:
        import_module(name)
    return "all load"


def _compile_kernel() -> str:
    numba.njit(lambda: 1)()
    return f"works; {THREAD_COUNT} cores"


def _load_crs_database() -> str:
    rasterio.CRS.from_epsg(32633)
    pyproj.CRS.from_epsg(32633)
    return f"found, with GDAL {rasterio.__gdal_version__} and PROJ {pyproj.proj_version_str}"


def _get_torch_version() -> str:
    if find_spec("torch"):
        return metadata.version("torch")
    return "not installed; only river temperature needs it"
