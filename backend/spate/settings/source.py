"""How a setting names a layer: `[NAME=]PATH[|option=value]...`, much as QGIS does."""

import dataclasses
import os
import re
from pathlib import Path
from typing import Any, Self

from spate.errors import InputError, InputWarning, Reference, Text

_NAMED_PATH = re.compile(r"(\w[\w .-]*)=(.+)", re.DOTALL)
_OPTION_NAMES = ("layername", "field", "band", "crs", "dates", "timezone", "kind")
_OPTION_CHOICES = {"dates": ("dayfirst", "monthfirst"), "kind": ("quantity", "classes")}


@dataclasses.dataclass(frozen=True)
class Source:
    path: Path
    name: str | None = None
    layername: str | None = None  # the layer, or a workbook's sheet
    field: str | None = None
    band: str | None = None
    crs: str | None = None
    dates: str | None = None
    timezone: str | None = None
    kind: str | None = None  # of a factor
    setting: str | None = dataclasses.field(default=None, compare=False)  # whose value this is

    @classmethod
    def parse(cls, text: str, base_directory: Path = Path(), setting: str | None = None) -> Self:
        """A relative path is resolved against `base_directory`."""
        location, *pairs = text.split("|")
        exists = os.path.lexists(base_directory / location)
        match = None if exists else _NAMED_PATH.fullmatch(location)
        name, path = (match[1], Path(match[2])) if match else (None, Path(location))
        path = path.expanduser() if path.parts[:1] == ("~",) else base_directory / path
        source = cls(Path(os.path.normpath(path.absolute())), name, setting=setting)
        options: dict[str, Any] = {
            key: value for key, _, value in (pair.partition("=") for pair in pairs)
        }
        for key, value in options.items():
            if key not in _OPTION_NAMES:
                raise source.make_error(
                    f"'{key}' is not a layer option.", f"Use {', '.join(_OPTION_NAMES)}."
                )
            if value not in _OPTION_CHOICES.get(key, [value]):
                raise source.make_error(
                    f"the layer option {key} is '{value}'.",
                    f"Set it to {' or '.join(_OPTION_CHOICES[key])}.",
                )
        return dataclasses.replace(source, **options)

    @property
    def label(self) -> str:
        return self.name or self.layername or self.path.stem

    def with_crs(self, crs: str | None) -> Self:
        return dataclasses.replace(self, crs=crs or self.crs)

    def join_path(self, relative_path: str) -> Source:
        """A file within this directory, attributed to the same setting."""
        return Source(self.path / relative_path, setting=self.setting)

    def make_error(self, cause: Text, remedy: Text = "") -> InputError:
        return InputError(cause, remedy, path=self.path, setting=self.setting)

    def make_warning(self, cause: Text, remedy: Text = "") -> InputWarning:
        return InputWarning(cause, remedy, path=self.path, setting=self.setting)

    def cite_option(self, option: str) -> Reference:
        """This file with a layer option such as `band=1`, for a remedy."""
        return Reference(f"'{self.path.name}|{option}'", layer_option=option)

    def __str__(self) -> str:
        values = {key: getattr(self, key) for key in _OPTION_NAMES}
        options = "".join(f"|{key}={value}" for key, value in values.items() if value)
        return f"{self.name}={self.path}{options}" if self.name else f"{self.path}{options}"
