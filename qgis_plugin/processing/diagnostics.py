"""The backend's notes, warnings and errors, in terms of Processing parameters instead of flags."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..backend.protocol import Event
from ..backend.workflows import Workflow
from ..i18n import tr


@dataclass(frozen=True)
class Diagnostic:
    level: str  # note, warning or error
    text: str
    parameter_name: str = ""  # empty if the diagnostic applies to the whole study
    referenced_parameters: tuple[str, ...] = ()  # those that `text` cites


def create_diagnostic(workflow: Workflow, event: Event) -> Diagnostic:
    """The text is displayed under an input field, so it names a file without its directory."""
    text = event["message"]
    if event.get("path"):
        text = f"{Path(event['path']).name}: {event['cause']} {event['remedy']}".rstrip()
    return Diagnostic(
        level=event["event"],
        text=_replace_references(workflow, event, text),
        parameter_name=(event.get("setting") or "").upper(),
        referenced_parameters=tuple(
            "LAYER_OPTIONS" if reference["layer_option"] else (reference["setting"] or "").upper()
            for reference in event.get("references", ())
        ),
    )


def format_message(workflow: Workflow, event: Event) -> str:
    return _replace_references(workflow, event, event["message"])


def _replace_references(workflow: Workflow, event: Event, text: str) -> str:
    """Replace the longest reference first, since "--dem" is a prefix of "--dem-crs"."""
    titles = {option.name: option.title for option in workflow.options}
    references = event.get("references", ())
    for reference in sorted(references, key=lambda reference: -len(reference["text"])):
        if layer_option := reference["layer_option"]:
            replacement = tr("“{}” under “Layer options”").format(layer_option)
            text = text.replace(reference["text"], replacement)
        elif title := titles.get(reference["setting"]):
            text = text.replace(reference["text"], f"“{title}”")
    return text
