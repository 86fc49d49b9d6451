"""Errors and warnings about the user's input, as data that an interface can present."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from string.templatelib import Template, convert
from typing import Any

type Text = str | Template  # a t-string, where the text cites a `Reference`


@dataclass(frozen=True)
class Reference:
    """Command-line syntax within a message, which a graphical interface replaces with its own."""

    text: str
    setting: str | None = None
    layer_option: str | None = None

    def __str__(self) -> str:
        return self.text


def cite_flag(setting: str) -> Reference:
    return Reference("--" + setting.replace("_", "-"), setting=setting)


class Diagnostic(Exception):
    """A `cause` and its `remedy`, with the `path` and the `setting` of the input that it concerns.

    `Source.make_error` and `Source.make_warning` supply the last two for an input file.
    """

    def __init__(
        self,
        cause: Text,
        remedy: Text = "",
        *,
        path: Path | None = None,
        setting: str | None = None,
    ) -> None:
        self.cause, self.remedy = _render_text(cause), _render_text(remedy)
        self.path, self.setting = path, setting
        self.references = [
            value
            for text in (cause, remedy)
            if isinstance(text, Template)
            for value in text.values
            if isinstance(value, Reference)
        ]
        super().__init__(self.cause, self.remedy)

    def __str__(self) -> str:
        return " ".join(filter(None, [self._format_prefix(), self.cause, self.remedy]))

    def to_dict(self) -> dict[str, Any]:
        """The keys of an `error` or `warning` event."""
        return {
            "message": str(self),
            "setting": self.setting,
            "path": str(self.path) if self.path else None,
            "cause": self.cause,
            "remedy": self.remedy,
            "references": [asdict(reference) for reference in self.references],
        }

    def _format_prefix(self) -> str:
        return f"{self.path}:" if self.path else ""


class InputError(Diagnostic, ValueError):
    """An input that Spate cannot use."""


class InputWarning(Diagnostic, UserWarning):
    """A defect of an input that does not stop the run. The report lists it."""

    def _format_prefix(self) -> str:
        return f"{self.path.name}:" if self.path else ""


type Warn = Callable[[InputWarning], None]


def _render_text(text: Text) -> str:
    if isinstance(text, str):
        return text
    return "".join(
        part
        if isinstance(part, str)
        else format(convert(part.value, part.conversion), part.format_spec)
        for part in text
    )
