"""Installation of the backend in a virtual environment, without admin rights.

A new environment is built next to the active one, and replaces it only after `spate doctor` passes.
"""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingException

from ..i18n import tr
from ..resources import BUNDLE_DIRECTORY
from . import environment
from .discovery import COMPATIBILITY_SCRIPT, find_base_pythons, find_qgis_python
from .environment import PYTHON_VERSION
from .network import build_network_variables
from .process import ChildProcess, build_python_command

_SITE_PACKAGES_SCRIPT = "import sysconfig; print(sysconfig.get_path('purelib'))"
_PIP_OPTIONS = "--only-binary", ":all:", "--no-input", "--disable-pip-version-check"
# A URL, since uv would split a path at its spaces.
_CONSTRAINT_OPTIONS = "--constraint", (BUNDLE_DIRECTORY / "constraints.txt").as_uri()
_PROGRESS_PER_LINE = 0.01  # the fraction of a stage's remaining progress that an output line adds
_MAX_LOG_LINES = 8


class Installer:
    """With a `wheel_directory`, it installs from that directory and never uses the network."""

    def __init__(self, feedback: Any, wheel_directory: str = "") -> None:
        self._feedback, self._wheel_directory = feedback, wheel_directory
        self._stage_end_percent = 0

    def install_backend(self) -> Path:
        """Return the new environment's interpreter."""
        directory = environment.create_environment_directory()
        python = environment.get_python_path(directory)
        try:
            self._start_stage(tr("Creating a private Python environment"), 2, 4)
            self._create_environment(directory)
            self._start_stage(tr("Downloading and installing the libraries"), 10, 85)
            self._install_packages(python, "--requirement", BUNDLE_DIRECTORY / "requirements.txt")
            self._start_stage(tr("Checking the backend"), 85, 100)
            output = self._run_command(build_python_command(python, "-c", _SITE_PACKAGES_SCRIPT))
            shutil.copytree(BUNDLE_DIRECTORY / "packages", output.strip(), dirs_exist_ok=True)
            self._run_command(build_python_command(python, "-m", "spate", "doctor"))
        except BaseException:
            shutil.rmtree(directory, ignore_errors=True)
            raise
        environment.activate_environment(directory)
        return python

    def ensure_torch(self, python: Path) -> None:
        """The default wheels are CPU builds, except on Linux, where uv locates a CPU build."""
        if self._try_command(build_python_command(python, "-c", "import torch")):
            return
        self._start_stage(tr("Installing PyTorch (first use only)"), 0, 0)
        if sys.platform == "linux" and not self._wheel_directory:
            options = ["--torch-backend", "cpu", "--python", str(python), *_CONSTRAINT_OPTIONS]
            if self._try_command([self._install_uv(python), "pip", "install", *options, "torch"]):
                return
            self._start_stage(
                tr("No CPU build is reachable. Installing PyTorch's default build (3 GB)"), 0, 0
            )
        self._install_packages(python, "torch")

    def _create_environment(self, directory: Path) -> None:
        for python in find_base_pythons():
            check_command = build_python_command(python, "-c", COMPATIBILITY_SCRIPT)
            create_command = build_python_command(python, "-m", "venv", "--clear", directory)
            if self._try_command(check_command) and self._try_command(create_command):
                return
        if self._wheel_directory:
            message = tr("Python {} was not found, and cannot be downloaded offline. Install it.")
            raise QgsProcessingException(message.format(PYTHON_VERSION))
        self._start_stage(tr("Downloading a standalone Python"), 4, 10)
        uv = self._install_uv(find_qgis_python(), os.environ)  # it may need QGIS's variables
        shutil.rmtree(directory)  # uv does not clear the files of a failed attempt
        self._run_command(
            [uv, "venv", "--managed-python", "--python", PYTHON_VERSION, "--seed", directory],
            {"UV_PYTHON_INSTALL_DIR": str(environment.get_standalone_python_directory())},
        )

    def _install_uv(self, python: Path, extra_variables: Mapping[str, str] | None = None) -> Path:
        directory = environment.get_uv_directory()
        options = [*_PIP_OPTIONS, "--upgrade", "--target", str(directory)]
        self._run_command([python, "-m", "pip", "install", *options, "uv"], extra_variables)
        return next(path for path in directory.glob("*/uv*") if path.name in ("uv", "uv.exe"))

    def _install_packages(self, python: Path, *requirements: str | Path) -> None:
        options = [*_PIP_OPTIONS, *_CONSTRAINT_OPTIONS]
        if self._wheel_directory:
            options += ["--no-index", "--find-links", self._wheel_directory]
        self._run_command(
            build_python_command(python, "-m", "pip", "install", *options, *requirements)
        )

    def _try_command(self, command: Sequence[str | Path]) -> bool:
        """Return whether `command` succeeds. Cancellation still raises."""
        try:
            self._run_command(command)
        except QgsProcessingException:
            if self._feedback.isCanceled():
                raise
            return False
        return True

    def _run_command(
        self, command: Sequence[str | Path], extra_variables: Mapping[str, str] | None = None
    ) -> str:
        variables = {**(extra_variables or {}), **build_network_variables()}
        process, lines = ChildProcess(command, self._feedback, variables), []
        for line in process:
            lines.append(line)
            self._feedback.pushConsoleInfo(line.rstrip())
            self._advance_progress()
        if self._feedback.isCanceled():
            raise QgsProcessingException(
                tr("The set-up was cancelled. Any existing backend is unchanged.")
            )
        if process.exit_status:
            raise QgsProcessingException(
                tr(
                    "The backend could not be set up. Check the network and the proxy in QGIS's "
                    "options, or give a folder of wheels.\n{}"
                ).format("".join(lines[-_MAX_LOG_LINES:]))
            )
        return "".join(lines)

    def _start_stage(self, name: str, start_percent: int, end_percent: int) -> None:
        self._stage_end_percent = end_percent
        self._feedback.setProgressText(name)
        self._feedback.setProgress(start_percent)

    def _advance_progress(self) -> None:
        """Approach the end of the stage asymptotically, since its line count is unknown."""
        percent = self._feedback.progress()
        increment = _PROGRESS_PER_LINE * (self._stage_end_percent - percent)
        self._feedback.setProgress(percent + increment)
