"""Calls to the backend, which responds with one JSON event per line (see docs/formats.md)."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingException

from ..i18n import tr
from .process import ChildProcess, build_python_command

Event = dict[str, Any]

_FINAL_EVENTS = ("result", "checked", "columns", "error")
_DIAGNOSTIC_EVENTS = ("note", "warning", "error")
_MAX_LOG_LINES = 15
_TOML_TO_JSON = """
import json, pathlib, sys, tomllib
print(json.dumps(tomllib.loads(pathlib.Path(sys.argv[1]).read_text("utf-8-sig")), default=str))
"""


def run_study(
    python: Path, arguments: list[str | Path], feedback: Any, format_message: Callable[[Event], str]
) -> dict[str, Any] | None:
    """Return the run's summary, or None if `feedback` is cancelled."""
    stage, summary, error_message = None, None, None
    for event in _stream_events(python, ["run", *arguments], feedback):
        if event["event"] == "progress":
            if event["stage"] != stage:
                stage = event["stage"]
                feedback.setProgressText(stage)
            feedback.setProgress(100 * event["done"])
        elif event["event"] == "warning":
            feedback.pushWarning(format_message(event))
        elif event["event"] == "error":
            error_message = format_message(event)
        elif event["event"] == "result":
            summary = event["summary"]
    if error_message is not None:
        raise QgsProcessingException(error_message)
    return summary


def check_study(python: Path, study_path: Path, feedback: Any) -> list[Event]:
    """Return the note, warning and error events of `spate check`."""
    events = _stream_events(python, ["check", study_path], feedback)
    return [event for event in events if event["event"] in _DIAGNOSTIC_EVENTS]


def read_study(python: Path, study_path: Path, feedback: Any) -> dict[str, Any]:
    """Parse a study file with the backend's interpreter, since QGIS's may lack tomllib.

    An unreadable file gives an empty dictionary; `run_study` reports the error.
    """
    command = build_python_command(python, "-c", _TOML_TO_JSON, study_path)
    return _parse_object("".join(ChildProcess(command, feedback)))


def read_column_names(python: Path, table_path: str, feedback: Any) -> list[str]:
    events = _stream_events(python, ["columns", table_path], feedback)
    return [name for event in events for name in event.get("names", ())]


def run_doctor(python: Path, feedback: Any) -> str:
    """Return the report of `spate doctor`, or raise it if a check fails."""
    process = ChildProcess(build_python_command(python, "-m", "spate", "doctor"), feedback)
    report = "".join(process)
    if process.exit_status:
        raise QgsProcessingException(report)
    return report


def parse_event(line: str) -> Event | None:
    """Return None for a library's log output, and for a truncated event."""
    event = _parse_object(line)
    return event if "event" in event else None


def _parse_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _stream_events(python: Path, arguments: list[str | Path], feedback: Any) -> Iterator[Event]:
    """Yield the backend's events until it exits or `feedback` is cancelled."""
    command = build_python_command(python, "-m", "spate", *arguments, "--json")
    log_lines, staging_directory, is_complete = [], "", False
    for line in ChildProcess(command, feedback):
        if (event := parse_event(line)) is None:
            log_lines.append(line)
            continue
        staging_directory = event.get("draft", staging_directory)
        is_complete |= event["event"] in _FINAL_EVENTS
        yield event
    if staging_directory:  # a killed backend cannot remove it
        shutil.rmtree(staging_directory, ignore_errors=True)
    if not is_complete and not feedback.isCanceled():
        cause = "".join(log_lines[-_MAX_LOG_LINES:]) or tr("It may have run out of memory.")
        raise QgsProcessingException(
            tr(
                "Spate's backend ({}) exited without a result. If that happens again, repair it "
                "in the panel's settings. {}"
            ).format(python, cause)
        )
