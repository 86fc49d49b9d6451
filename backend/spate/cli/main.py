"""The `spate` command. Its flags follow from the settings models."""

import errno
import gc
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import spate
from spate.cli.doctor import check_installation
from spate.cli.listeners import open_json_listener, open_terminal_listener
from spate.errors import Diagnostic
from spate.progress import Listener
from spate.settings import WORKFLOWS
from spate.settings.base import Option, Settings
from spate.settings.source import Source
lazy from spate.io.tables.reader import read_table

_METAVARS = {"raster": "FILE", "vector": "FILE", "layer": "FILE", "folder": "DIR", "point": "X,Y"}
_METAVARS |= {"file": "FILE", "crs": "CRS", "string": "NAME", "number": "NUMBER", "integer": "N"}
_METAVARS |= {"date": "YYYY-MM-DD"}
_OUT = click.Option(["--out"], required=True, metavar="DIR", help="A new or empty folder.")
_JSON = click.Option(["--json"], is_flag=True, help="Report as JSON lines, for programs.")
_SCHEDULER = click.Option(
    ["--scheduler"], metavar="ADDRESS", help="A Dask cluster that shares the disk of --out."
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="spate-gis")
def main() -> None:
    """Validated flash-flood susceptibility maps from a DEM and a flood inventory."""


@main.command("run", params=[_OUT, _JSON, _SCHEDULER])
@click.argument("study")
def run_study(study: str, out: str, json: bool, scheduler: str | None) -> None:
    """Run a study file, such as the study.toml of an earlier run."""
    _run_command(lambda: spate.read_study(study), out, json, scheduler)


@main.command("check", params=[_JSON])
@click.argument("study")
def check_study(study: str, json: bool) -> None:
    """Read the inputs of a study file, and say what is in them, without running it."""
    with _report_errors(json) as listener:
        listener({"event": "checked", "notes": spate.check(spate.read_study(study), listener)})


@main.command("columns", params=[_JSON])
@click.argument("table")
def list_columns(table: str, json: bool) -> None:
    """List the columns that Spate finds in a table."""
    with _report_errors(json) as listener:
        listener({"event": "columns", "names": list(read_table(Source.parse(table)))})


@main.command("doctor")
def run_doctor() -> None:
    """Show what is installed, and what is wrong."""
    results = list(check_installation())
    click.echo("\n".join(result.message for result in results))
    sys.exit(0 if all(result.passed for result in results) else 1)


@contextmanager
def _report_errors(json: bool) -> Iterator[Listener]:
    """Yield a listener, and send it any input or system error as an `error` event."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # unwinding removes the staging area
    gc.set_threshold(100_000)  # the imports create a million objects, and no garbage
    with open_json_listener() if json else open_terminal_listener() as listener:
        try:
            yield listener
        except (spate.InputError, OSError, MemoryError) as error:
            listener({"event": "error", **_convert_error(error).to_dict()})
            sys.exit(2 if isinstance(error, spate.InputError) else 1)
    gc.freeze()  # skips the garbage collection at exit


def _convert_error(error: Exception) -> Diagnostic:
    if isinstance(error, Diagnostic):
        return error
    if isinstance(error, MemoryError):
        return Diagnostic("The machine ran out of memory.")
    if getattr(error, "errno", None) == errno.ENOSPC:
        return Diagnostic("The disk is full.", "Free some space, or choose another disk.")
    return Diagnostic(str(error))


def _run_command(
    load_settings: Callable[[], Settings], out: str, json: bool, scheduler: str | None
) -> None:
    with _report_errors(json) as listener:
        settings = load_settings()
        run = spate.run(settings, Path(out), listener, scheduler)
        listener({"event": "result", "folder": str(run.folder), "summary": run.summary})


def _create_option(option: Option) -> click.Option:
    """Values stay text; the settings model converts and checks them."""
    notes = ["Repeat for more."] if option.multiple else []
    if option.default not in (None, []) and option.kind != "boolean":
        notes.append(f"Default: {option.default}.")
    return click.Option(
        [option.flag],
        is_flag=option.kind == "boolean" or None,
        multiple=option.multiple,
        required=option.required,
        metavar="|".join(option.choices) if option.choices else _METAVARS.get(option.kind),
        help=" ".join([f"{option.title}.", option.help, *notes]),
    )


def _create_command(model: type[Settings]) -> click.Command:
    def run_flags(out: str, json: bool, scheduler: str | None = None, **flags: Any) -> None:
        values = {name: value for name, value in flags.items() if value not in (None, ())}
        _run_command(lambda: model.parse(values), out, json, scheduler)

    flags: list[click.Parameter] = [*map(_create_option, model.list_options()), _OUT, _JSON]
    flags += [_SCHEDULER] if model.supports_cluster else []
    return click.Command(model.command, callback=run_flags, params=flags, help=model.__doc__)


for _model in WORKFLOWS.values():
    main.add_command(_create_command(_model))
