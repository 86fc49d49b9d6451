"""Two ways to show a run's events: for a person, and for a program such as the QGIS plugin."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
lazy from rich.console import Console
lazy from rich.progress import Progress, TimeElapsedColumn

from spate.progress import Event, Listener

_RESULT_FORMATTERS: dict[str, Callable[[Event], list[str]]] = {
    "result": lambda event: [
        *event["summary"]["headline"],
        f"Report: {Path(event['folder'], 'report.html')}",
    ],
    "checked": lambda event: [
        *(f"{name}: {note}" for name, note in event["notes"].items()),
        "The inputs are valid.",
    ],
    "columns": lambda event: event["names"],
}


@contextmanager
def open_json_listener() -> Iterator[Listener]:
    """One ASCII line of JSON on standard output for each event."""

    def handle_event(event: Event) -> None:
        click.echo(json.dumps(event))
        if event["event"] == "error":
            click.echo(f"Error: {event['message']}", err=True)

    yield handle_event


@contextmanager
def open_terminal_listener() -> Iterator[Listener]:
    """A progress bar while it runs, then the outcome: one error, or the warnings and the result."""
    console = Console(stderr=True)
    columns = *Progress.get_default_columns()[:3], TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Starting", total=1)
        warnings: list[str] = []

        def handle_event(event: Event) -> None:
            if event["event"] == "progress":
                bar.update(task, description=event["stage"], completed=event["done"])
            elif event["event"] == "error":
                bar.stop()
                click.echo(f"Error: {event['message']}", err=True)
            elif event["event"] == "warning":
                warnings.append(event["message"])
            elif event["event"] in _RESULT_FORMATTERS:
                bar.stop()
                for warning in warnings:
                    click.echo(f"Warning: {warning}", err=True)
                click.echo("\n".join(_RESULT_FORMATTERS[event["event"]](event)))

        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
        yield handle_event
