"""Numba compilation, and parallel mapping over threads and tiles."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

import joblib
import numba
from numpy.typing import NDArray

Array = NDArray[Any]
type Mapper = Callable[..., Iterable[Any]]  # `map`, `map_parallel`, or a cluster's

THREAD_COUNT = joblib.cpu_count()
TILE_CELLS = 1 << 17


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile with Numba, once per installation, and release the GIL so that threads overlap."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inline[F: Callable[..., Any]](function: F) -> F:
    """Compile a function into the kernels that call it."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def map_parallel[T, R](
    function: Callable[[T], R], items: Iterable[T], thread_count: int | None = None
) -> Iterator[R]:
    """An ordered map on `thread_count` threads, by default THREAD_COUNT.

    Only a few results per thread are buffered, so memory is bounded however long `items` is.
    """
    thread_count = thread_count or THREAD_COUNT
    with ThreadPoolExecutor(thread_count) as pool:
        yield from pool.map(function, items, buffersize=thread_count + 3 * THREAD_COUNT)


def split_tiles(height: int, width: int) -> list[slice]:
    """Split a grid into tiles of whole rows, which are contiguous in memory and on disk."""
    step = max(1, TILE_CELLS // width)
    return [slice(row, min(row + step, height)) for row in range(0, height, step)]


def map_row_ranges[R](
    function: Callable[..., R], shape: tuple[int, ...], *arguments: Any
) -> list[R]:
    """Call `function(start_row, end_row, *arguments)` for each tile, in parallel."""
    return list(
        map_parallel(lambda rows: function(rows.start, rows.stop, *arguments), split_tiles(*shape))
    )
