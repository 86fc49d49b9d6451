"""Mapping a function over tiles or samples on a Dask cluster with shared storage."""

import io
import pickle  # nosec B403
import pkgutil
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import uuid4

import cloudpickle
import numpy as np
from distributed import Client, Future, KilledWorker
from numba.extending import is_jitted

from spate.compute import Mapper, map_parallel
from spate.errors import InputError, cite_flag

WORKER_TIMEOUT_SECONDS = 30  # without any worker
CONNECT_TIMEOUT_SECONDS = 5
_MAX_BATCH_SIZE = 8
_MIN_SHARED_BYTES = 1 << 15  # a smaller array is sent with the task


@contextmanager
def connect_cluster(address: str, shared_directory: Path) -> Iterator[Mapper]:
    """Yield a mapper that runs on the workers. All must see `shared_directory` at that path."""
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{address}: no Dask scheduler answers there ({error}).",
            t"Check the address, or omit {cite_flag('scheduler')} to run on this machine.",
            setting="scheduler",
        ) from None
    with client:
        _require_workers(client, address, shared_directory)
        yield partial(_map_tasks, client, shared_directory)


def _require_workers(client: Client, address: str, shared_directory: Path) -> None:
    def inspect_environment() -> tuple[str, bool]:  # pickled by value, so it runs without Spate
        return version("spate-gis"), shared_directory.is_dir()

    try:
        client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)
    except TimeoutError:
        raise InputError(
            f"{address}: the scheduler has no workers.", "Start at least one.", setting="scheduler"
        ) from None
    for worker, environment in client.run(inspect_environment, on_error="return").items():
        if environment != inspect_environment():
            raise InputError(
                f"{worker}: each worker needs spate-gis {version('spate-gis')}, and "
                f"{shared_directory.parent} under that same path.",
                t"Install that version, and put {cite_flag('out')} on storage that all of them "
                t"share.",
                setting="scheduler",
            )


def _map_tasks(
    client: Client, shared_directory: Path, function: Callable[[Any], Any], items: Sequence[Any]
) -> Iterator[Any]:
    """Like `map_parallel`. A task is stateless, so Dask can repeat it when a worker is lost."""
    payload, buffer_paths = _serialize_function(function, shared_directory)
    thread_count = 2 * max(sum(client.nthreads().values()), 1)
    batch_size = min(_MAX_BATCH_SIZE, -(-len(items) // thread_count))

    def submit_batch(start: int) -> list[Any]:
        task = partial(_run_batch, payload, buffer_paths, items[start : start + batch_size])
        return _fetch_result(client, client.submit(task, pure=False))

    starts = range(0, len(items), batch_size)
    return chain.from_iterable(map_parallel(submit_batch, starts, thread_count))


def _fetch_result(client: Client, future: Future) -> Any:
    """Wait for as long as the cluster has a worker.

    `Future.result(timeout=)` cannot be polled: its timeout cancels a transfer in progress, which
    all pending futures share. So it blocks in another thread, at most until the client closes.
    """
    pool = ThreadPoolExecutor(1)
    fetch = pool.submit(future.result)
    pool.shutdown(wait=False)
    deadline = time.monotonic() + WORKER_TIMEOUT_SECONDS
    while not wait([fetch], timeout=1).done:
        if client.nthreads():
            deadline = time.monotonic() + WORKER_TIMEOUT_SECONDS
        elif time.monotonic() > deadline:
            raise OSError("The cluster has lost all its workers. Start them, and run again.")
    try:
        return fetch.result()
    except (KilledWorker, CancelledError) as error:
        raise OSError(f"The cluster could not finish a task. {error}") from None


class _KernelPickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if is_jitted(value):  # by name, so that a worker uses its cache of compiled kernels
            return pkgutil.resolve_name, (f"{value.__module__}:{value.py_func.__name__}",)
        return super().reducer_override(value)


def _serialize_function(
    function: Callable[[Any], Any], shared_directory: Path
) -> tuple[bytes, list[Path]]:
    """The pickle of `function`, and the files to which its large arrays were written."""
    buffer_paths: list[Path] = []

    def write_large_buffer(buffer: pickle.PickleBuffer) -> bool:
        """Return whether the buffer stays in-band."""
        if buffer.raw().nbytes < _MIN_SHARED_BYTES:
            return True
        buffer_paths.append(shared_directory / uuid4().hex)
        buffer_paths[-1].write_bytes(buffer.raw())
        return False

    payload = io.BytesIO()
    _KernelPickler(payload, 5, write_large_buffer).dump(function)
    return payload.getvalue(), buffer_paths


def _run_batch(payload: bytes, buffer_paths: list[Path], items: Sequence[Any]) -> list[Any]:
    buffers = [np.memmap(path, mode="c") for path in buffer_paths]
    function = pickle.loads(payload, buffers=buffers)  # nosec B301  # as trusted as the task itself
    return list(map(function, items))
