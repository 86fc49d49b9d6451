"""A cancellable child process that is isolated from QGIS's environment variables."""

from __future__ import annotations

import os
import queue
import subprocess  # nosec B404
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingException

from ..i18n import tr

_POLL_INTERVAL_SECONDS = 0.1
# Any other variable could direct the child process to QGIS's own Python, GDAL or PROJ.
_INHERITED_VARIABLES = {
    *("HOME", "USER", "LANG", "LC_ALL", "TMPDIR", "TZ", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"),
    *("APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "USERPROFILE", "USERNAME", "TEMP", "TMP"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "PROCESSOR_ARCHITECTURE", "NUMBER_OF_PROCESSORS"),
}


def build_python_command(python: Path, *arguments: str | Path) -> list[str | Path]:
    """Run `python` in isolated mode and in UTF-8 mode."""
    return [python, "-I", "-X", "utf8", *arguments]


def build_environment(executable: Path) -> dict[str, str]:
    variables = {
        name: value for name, value in os.environ.items() if name.upper() in _INHERITED_VARIABLES
    }
    system_path = (
        str(Path(variables.get("SYSTEMROOT", ""), "System32"))
        if sys.platform == "win32"
        else os.defpath
    )
    return {**variables, "PATH": os.pathsep.join([str(executable.parent), system_path])}


class ChildProcess:
    """Iteration starts the process, yields its output lines, and then sets `exit_status`.

    The process is killed when `feedback` is cancelled.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        feedback: Any,
        extra_variables: Mapping[str, str] | None = None,
    ) -> None:
        self._command, self._feedback = list(map(str, command)), feedback
        self._environment = {**build_environment(Path(command[0])), **(extra_variables or {})}
        self.exit_status: int | None = None

    def __iter__(self) -> Iterator[str]:
        try:
            process = subprocess.Popen(  # nosec B603
                self._command,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise QgsProcessingException(
                tr("{} cannot be started: {}").format(self._command[0], error)
            ) from None
        lines: queue.Queue[str | None] = queue.Queue()

        def read_output() -> None:  # on a thread, since a blocking read would delay cancellation
            for line in process.stdout or ():
                lines.put(line)
            lines.put(None)

        threading.Thread(target=read_output, daemon=True).start()
        with process:
            try:
                while True:
                    if self._feedback.isCanceled():
                        process.kill()
                    try:
                        line = lines.get(timeout=_POLL_INTERVAL_SECONDS)
                    except queue.Empty:
                        continue
                    if line is None:
                        break
                    yield line
                self.exit_status = process.wait()
            finally:
                process.kill()
