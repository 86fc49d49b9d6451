"""Lists of grid cells, and factors as functions of them.

A tile of the map, the training points and a thumbnail are all lists of cells, so they get the same
values and the full stack of factors is never in memory.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spate.compute import Array


@dataclass(frozen=True)
class Spacing:
    """The ground size of the cells in each row, in metres."""

    dx: Array
    dy: Array

    @property
    def area(self) -> Array:
        """Square kilometres in one cell of each row."""
        return self.dx * self.dy / 1e6

    @property
    def size(self) -> float:
        """The side of a typical cell."""
        return float(np.sqrt(np.median(self.dx * self.dy)))


class Cells:
    """Cells by flat index, with a cache of the intermediate results that factors share."""

    def __init__(self, index: Array, width: int) -> None:
        self.index, self.width = index.astype(np.int64, copy=False), width
        self._cache: dict[Any, Any] = {}

    @classmethod
    def from_rows(cls, mask: Array, rows: Array) -> Self:
        """The cells of `mask` in these rows, in that order."""
        width = mask.shape[1]
        return cls((rows[:, None] * width + np.arange(width))[mask[rows]], width)

    @property
    def rows(self) -> Array:
        return self.memoize(_compute_position)[0]

    @property
    def columns(self) -> Array:
        return self.memoize(_compute_position)[1]

    def memoize[T](self, function: Callable[[Cells], T]) -> T:
        if function not in self._cache:
            self._cache[function] = function(self)
        return self._cache[function]


def _compute_position(cells: Cells) -> tuple[Array, Array]:
    rows = cells.index // cells.width
    return rows, cells.index - rows * cells.width


type SpillFunction = Callable[[Array], ArrayLike]  # may move a whole grid to disk
type CellFunction = Callable[[Cells], Array]


@dataclass(frozen=True)
class Factor:
    name: str
    title: str
    unit: str
    theme: str  # shared by closely related factors
    evaluate: CellFunction
    classes: Mapping[int, str] | None = None  # the name of each code, for a categorical factor


def create_lookup(grid: ArrayLike) -> CellFunction:
    return lambda cells: np.asarray(grid).take(cells.index)
