"""Running a command into a run directory, or only checking its inputs."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from spate.io.runs.run_directory import StagingDirectory, stage_run
from spate.io.runs.summary import write_summary
from spate.progress import Listener, Progress
from spate.report.page import write_report
from spate.settings.base import Settings
from spate.settings.study import serialize_study
from spate.workflows.protocol import Context, Result
from spate.workflows.registry import execute_command, import_command, require_package
lazy from spate.cluster import connect_cluster


@dataclass(frozen=True)
class Run:
    folder: Path
    summary: dict[str, Any]  # the content of summary.json

    @property
    def report(self) -> Path:
        return self.folder / "report.html"


def run(
    settings: Settings,
    out: str | Path,
    listener: Listener | None = None,
    scheduler: str | None = None,
) -> Run:
    """Run a command into the new or empty directory `out`; `listener` receives its events.

    `scheduler` is the address of a Dask cluster. It is not a setting, so that another person's
    study file cannot send data to a remote host.
    """
    settings.require_files()
    return run_prepared(lambda context: settings, out, listener, scheduler)


def check(settings: Settings, listener: Listener | None = None) -> dict[str, str]:
    """A description of each input, by setting. It raises the `InputError` that `run` would."""
    settings.require_files()
    progress, notes = Progress(listener), {}

    def add_note(setting: str, message: str) -> None:
        notes[setting] = message
        progress.send({"event": "note", "setting": setting, "message": message})

    with tempfile.TemporaryDirectory() as root:
        context = Context(StagingDirectory(Path(root)), progress, add_note=add_note)
        context.output_directory.mkdir()
        progress.send({"event": "start", "draft": root})
        progress.start_stage("Checking the inputs", 1)
        import_command(settings).load_inputs(settings, context)
    return notes


def run_prepared(
    prepare: Callable[[Context], Settings],
    out: str | Path,
    listener: Listener | None,
    scheduler: str | None = None,
) -> Run:
    """Like `run`, for settings whose inputs `prepare` writes into the run directory."""
    out, progress = Path(out).expanduser().resolve(), Progress(listener)
    with stage_run(out) as staging, ExitStack() as stack:
        progress.send({"event": "start", "draft": str(staging.root)})
        progress.start_stage("Starting", 0.01)
        context = Context(staging, progress)
        settings = prepare(context)
        if scheduler:
            require_package("distributed", "A cluster")
            map_tasks = stack.enter_context(connect_cluster(scheduler, staging.root))
            context = replace(context, map_tasks=map_tasks)
        with threadpool_limits(1, "blas"):  # the tasks already occupy every core
            result = execute_command(settings, context)
        summary = _record_result(result, result.settings or settings, context)
    return Run(out, summary)


def _record_result(result: Result, settings: Settings, context: Context) -> dict[str, Any]:
    directory, progress = context.output_directory, context.progress
    progress.start_stage("Writing the report", 1)
    study = serialize_study(settings, directory)
    (directory / "study.toml").write_text(study, encoding="utf-8")
    pictures = write_report(directory, result.summary, result.sections, study, progress)
    return write_summary(directory, result.summary, settings, progress.warnings, pictures)
