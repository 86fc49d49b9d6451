"""A model on disk: `model/model.json` and `model/arrays.npz`. Neither can contain code."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from spate.compute import Array
from spate.errors import InputError
from spate.settings.source import Source

FORMAT = 1
_CORRUPTION_ERRORS = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    RuntimeError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
)


class ModelHeader(BaseModel):
    format: int = FORMAT
    kind: str  # the command that fits it


def write_model(run_directory: Path, header: ModelHeader, arrays: dict[str, Array]) -> None:
    directory = run_directory / "model"
    directory.mkdir()
    (directory / "model.json").write_text(header.model_dump_json(indent=2), encoding="utf-8")
    np.savez_compressed(directory / "arrays.npz", allow_pickle=False, **arrays)


@contextmanager
def open_model[H: ModelHeader](
    run: Source, schema: type[H]
) -> Iterator[tuple[H, dict[str, Array]]]:
    """Yield the header and the arrays. An error within the block is reported as a damaged model."""
    directory, kind = run.path / "model", schema.model_fields["kind"].default
    kind_error = run.make_error(f"it holds no {kind} model.", f"Give the folder of a {kind} run.")
    if not (directory / "model.json").exists():
        raise kind_error
    try:
        header = json.loads((directory / "model.json").read_bytes())
        if header["format"] not in range(1, schema.model_fields["format"].default + 1):
            raise run.make_error(
                f"its model has format {header['format']}.", "Update Spate to open it."
            )
        if header["kind"] != kind:
            raise kind_error
        with (directory / "arrays.npz").open("rb") as file:
            yield schema.model_validate(header), dict(np.load(file, allow_pickle=False))
    except InputError:
        raise
    except _CORRUPTION_ERRORS as error:
        reason = str(error).partition("\n")[0]
        raise run.make_error(
            f"its model is damaged ({reason}).", "Copy the folder again."
        ) from None
