"""Atomic creation of a run directory: it is built in a hidden directory, and then renamed."""

import hashlib
import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import psutil

from spate.compute import Array
from spate.errors import InputError
from spate.settings.source import Source

MAX_RESIDENT_BYTES = 4 << 20  # a larger array is spilled to disk
_STAGING_PREFIX = f".spate-partial-{hashlib.sha256(platform.node().encode()).hexdigest()[:6]}-"


@dataclass(frozen=True)
class SpilledArray:
    """An array on disk. It is memory-mapped for one access at a time, so it is never resident."""

    path: Path
    dtype: np.dtype
    shape: tuple[int, ...]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(np.memmap(self.path, self.dtype, "c", shape=self.shape))


@dataclass(frozen=True)
class StagingDirectory:
    """`output_directory` becomes the run directory; the rest of `root` is scratch space."""

    root: Path

    @property
    def output_directory(self) -> Path:
        return self.root / "run"

    def spill_to_disk(self, array: Array) -> Array | SpilledArray:
        if array.nbytes <= MAX_RESIDENT_BYTES:
            return array
        path = self.root / uuid4().hex
        path.write_bytes(np.ascontiguousarray(array).data)
        return SpilledArray(path, array.dtype, array.shape)

    def require_disk_space(self, source: Source, byte_count: float) -> None:
        """`source` is the input whose size determines `byte_count`."""
        if byte_count > (free_bytes := shutil.disk_usage(self.root).free):
            raise source.make_error(
                f"this run needs about {byte_count / 1e9:.3g} GB of disk, and {self.root.parent} "
                f"has {free_bytes / 1e9:.3g} GB free.",
                "Free some space, or choose a folder on another disk.",
            )


@contextmanager
def stage_run(out: Path) -> Iterator[StagingDirectory]:
    """Yield a staging directory on the disk of `out`, and on success rename its output to `out`."""
    _require_unused(out)
    try:
        parent = next(parent for parent in out.parents if parent.exists())
        _remove_orphans(parent)
        root = tempfile.mkdtemp(prefix=f"{_STAGING_PREFIX}{os.getpid()}.", dir=parent)
    except OSError as error:
        raise _make_output_error(
            f"cannot write there ({error.strerror}).", "Choose another folder.", path=out
        ) from None
    staging = StagingDirectory(Path(root))
    try:
        staging.output_directory.mkdir()
        yield staging
        _commit_run(staging, out)
    finally:
        shutil.rmtree(root, ignore_errors=True)


_make_output_error = partial(InputError, setting="out")


def _commit_run(staging: StagingDirectory, out: Path) -> None:
    """If another process has filled `out` meanwhile, the run is kept under another name."""
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        if out.exists():
            out.rmdir()
        staging.output_directory.rename(out)
    except OSError as error:
        fallback = staging.root.with_name(f"{out.name}-{uuid4().hex[:6]}")
        shutil.move(staging.output_directory, fallback)
        raise _make_output_error(
            f"the finished run could not be moved there ({error.strerror}).",
            f"It is in {fallback}.",
            path=out,
        ) from None


def _remove_orphans(parent: Path) -> None:
    """Remove the staging directories of this machine's killed processes."""
    for directory in parent.glob(f"{_STAGING_PREFIX}*"):
        process_id = directory.name.removeprefix(_STAGING_PREFIX).partition(".")[0]
        if process_id.isdecimal() and not psutil.pid_exists(int(process_id)):
            shutil.rmtree(directory, ignore_errors=True)


def _require_unused(out: Path) -> None:
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise _make_output_error(
            "it already exists, and Spate replaces nothing.",
            "Name a new or empty folder.",
            path=out,
        )
    if out == Path.cwd() or os.path.ismount(out):
        raise _make_output_error(
            "a run cannot replace the working directory or a mount point.",
            "Name a new folder inside it.",
            path=out,
        )
