"""The module of each command. It is imported on demand, as its libraries take seconds to load."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any, cast

from spate.errors import InputError
from spate.settings.base import Settings
from spate.workflows.protocol import Command, Context, Result

_MODULES = {"demo": "demo.command"} | {
    command: f"{package}.{command}"
    for package, commands in {
        "maps": ("map", "apply", "explain", "terrain"),
        "catchments": ("catchment", "basins", "simulate", "storm", "calibrate", "importance"),
        "sensitivity": ("sensitivity", "design"),
        "temperature": ("temperature", "predict"),
    }.items()
    for command in commands
}


def import_command(settings: Settings) -> Command[Any, Any]:
    return cast(Command, import_module(f"spate.workflows.{_MODULES[settings.command]}"))


def execute_command(settings: Settings, context: Context) -> Result:
    if settings.needs_torch:
        require_package("torch", f"spate {settings.command}")
    context.progress.start_stage("Reading the inputs", 0.03)
    command = import_command(settings)
    return command.run(settings, command.load_inputs(settings, context), context)


def require_package(package: str, purpose: str) -> None:
    if not find_spec(package):
        raise InputError(
            f"{purpose} needs the package {package}, which is not installed.",
            f"Run: {sys.executable} -m pip install {package}",
        )
