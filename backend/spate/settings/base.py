"""The base of the settings models, and the option metadata behind flags and dialogs."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
)

from spate.errors import InputError, cite_flag
from spate.settings.source import Source


def _parse_source(value: Any, info: ValidationInfo) -> Source:
    return Source.parse(str(value), info.context or Path(), info.field_name)


def _split_pair(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value


def wrap_single_value(value: Any) -> Any:
    """Lets a setting that takes several files take one by itself."""
    if value is None:
        return ()
    return [value] if isinstance(value, str | os.PathLike | Source) else value


def _declare_kind(kind: str) -> WithJsonSchema:
    return WithJsonSchema({"type": kind})


_Source = Annotated[Source, PlainValidator(_parse_source), PlainSerializer(str)]
Raster = Annotated[_Source, _declare_kind("raster")]
Vector = Annotated[_Source, _declare_kind("vector")]
Layer = Annotated[_Source, _declare_kind("layer")]
File = Annotated[_Source, _declare_kind("file")]
RunDirectory = Annotated[_Source, _declare_kind("folder")]
Crs = Annotated[str, _declare_kind("crs")]
Point = Annotated[tuple[float, float], BeforeValidator(_split_pair), _declare_kind("point")]


def define_option(
    title: str,
    help: str,
    default: Any = ...,
    *,
    advanced: bool = False,
    column_of: str | None = None,
    **constraints: Any,
) -> Any:
    extra: dict[str, Any] = {"advanced": advanced, "column_of": column_of}
    return Field(default, title=title, description=help, json_schema_extra=extra, **constraints)


@dataclass(frozen=True)
class Option:
    name: str
    title: str
    help: str
    kind: str  # a JSON type, or raster, vector, layer, file, folder, crs, point or date
    multiple: bool
    required: bool
    default: Any
    choices: list[str] | None
    advanced: bool
    column_of: str | None  # the option whose layer or table has the column that this one names

    @property
    def flag(self) -> str:
        return cite_flag(self.name).text


class Settings(BaseModel):
    """The options of one command. A subclass's docstring is the command's help."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    command: ClassVar[str]
    title: ClassVar[str]
    raster_outputs: ClassVar[tuple[str, ...]] = ()  # that a Processing model can chain
    numeric_outputs: ClassVar[tuple[str, ...]] = ()
    needs_torch: ClassVar[bool] = False
    supports_cluster: ClassVar[bool] = False

    @classmethod
    def parse(cls, values: dict[str, Any], base_directory: Path = Path()) -> Self:
        """Validate `values`, with paths relative to `base_directory`; raise `InputError`."""
        try:
            return cls.model_validate(values, context=base_directory)
        except ValidationError as error:
            details = error.errors()[0]
            if isinstance(cause := details.get("ctx", {}).get("error"), InputError):
                raise cause from None
            name = str(next(iter(details["loc"]), ""))
            value = "" if details["type"] == "missing" else f" = {details['input']!r}"
            raise InputError(f"Setting {name}{value}: {details['msg']}.", setting=name) from None

    @classmethod
    def list_options(cls) -> list[Option]:
        """The required options first, then their columns; the advanced ones last."""
        schema = cls.model_json_schema()
        options = []
        for name, field in schema["properties"].items():
            value = field.get("anyOf", [field])[0]
            item = value.get("items", value)
            options.append(
                Option(
                    name=name,
                    title=field["title"],
                    help=field["description"],
                    kind=item.get("format", item["type"]),
                    multiple=item is not value,
                    required=name in schema.get("required", ()),
                    default=field.get("default"),
                    choices=item.get("enum"),
                    advanced=field["advanced"],
                    column_of=field["column_of"],
                )
            )
        required = {option.name for option in options if option.required}
        return sorted(
            options,
            key=lambda option: (
                not option.required,
                option.advanced,
                option.column_of not in required,
            ),
        )

    def require_at_most_one(self, *names: str) -> None:
        match [name for name in names if getattr(self, name)]:
            case [first, second, *_]:
                raise InputError(
                    t"{cite_flag(first)} and {cite_flag(second)} are mutually exclusive.",
                    "Give only one of them.",
                    setting=first,
                )

    def require_files(self) -> None:
        for source in self.list_sources():
            if not os.path.exists(source.path):  # noqa: PTH110, as it never raises
                raise source.make_error("there is no such file.", "Check the path.")

    def map_sources(self, function: Callable[[Source], Source]) -> Self:
        """A copy in which `function` has replaced every source."""

        def convert_value(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(convert_value, value))
            return function(value) if isinstance(value, Source) else value

        return self.model_copy(update={name: convert_value(value) for name, value in self})

    def list_sources(self) -> Iterator[Source]:
        for _, value in self:
            for item in value if isinstance(value, tuple) else [value]:
                if isinstance(item, Source):
                    yield item


class SeededSettings(Settings):
    seed: int = define_option(
        "Random seed", "The same seed gives the same result.", 0, ge=0, lt=2**31, advanced=True
    )
