"""The area of applicability (Meyer and Pebesma 2021).

A cell is inside it when it is no further from the nearest training sample, in standardised and
importance-weighted features, than held-out samples were from theirs. There the validation holds.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from spate.compute import Array, inline, kernel
from spate.learning.folds import Split

_BATCH_SIZE = 64


@dataclass(frozen=True)
class Applicability:
    training: Array
    scale: Array  # importance over standard deviation; zero for a feature that does not count
    di_threshold: float

    @classmethod
    def fit(cls, x: Array, importance: Array, splits: list[Split]) -> Applicability:
        """Features that together make up under 1% of the squared distance are left out."""
        order = np.argsort(importance)
        weights = importance.copy()
        weights[order[np.cumsum(importance[order] ** 2) < 0.01 * np.sum(importance**2)]] = 0
        deviations = x.std(axis=0, dtype=float)
        scale = np.divide(weights, deviations, out=np.zeros(deviations.size), where=deviations > 0)
        z = x * scale
        distances = np.concatenate([KDTree(z[train]).query(z[test])[0] for train, test in splits])
        low, high = np.quantile(distances, [0.25, 0.75])
        return cls(x, scale, float(min(high + 1.5 * (high - low), distances.max())))

    @property
    def used_columns(self) -> Array:
        return np.flatnonzero(self.scale)

    def contains(self, x: Array) -> Array:
        rows = np.ascontiguousarray(self._scale_rows(x))
        return _find_neighbours(rows, *self._batches, np.float32(self.di_threshold**2 * 1.000001))

    def _scale_rows(self, x: Array) -> Array:
        return x[:, self.used_columns] * self.scale[self.used_columns].astype(np.float32)

    @cached_property
    def _batches(self) -> tuple[Array, Array, Array]:
        """The training samples in batches of neighbours, and the corners of each batch's box."""
        parts = _split_batches(self._scale_rows(self.training))
        batches = np.array(
            [np.resize(part, (_BATCH_SIZE, part.shape[1])).T for part in parts], order="C"
        )
        return batches, batches.min(axis=2).T.copy(), batches.max(axis=2).T.copy()


def _split_batches(samples: Array) -> Iterator[Array]:
    """Cut across the feature of most spread, until each part fits a batch."""
    if len(samples) <= _BATCH_SIZE or not samples.size:
        yield samples
        return
    ordered = samples[samples[:, samples.std(axis=0).argmax()].argsort()]
    for part in np.split(ordered, [-(-len(samples) // (2 * _BATCH_SIZE)) * _BATCH_SIZE]):
        yield from _split_batches(part)


@inline
def _has_neighbour(
    batch: Array, row: Array, max_squared_distance: np.float32, squares: Array
) -> bool:
    squares[:] = 0
    for feature in range(row.size):
        value, others = row[feature], batch[feature]
        for k in range(squares.size):
            squares[k] += (others[k] - value) * (others[k] - value)
    matches = 0
    for k in range(squares.size):
        matches += squares[k] <= max_squared_distance
    return matches > 0


@kernel
def _find_neighbours(
    rows: Array, batches: Array, lows: Array, highs: Array, max_squared_distance: np.float32
) -> Array:
    """The batch that served the last row is tried first, and then those whose box is in reach."""
    has_neighbour = np.zeros(len(rows), np.bool_)
    squares, box_distances = np.empty(_BATCH_SIZE, np.float32), np.empty(len(batches), np.float32)
    last_batch = 0
    for i, row in enumerate(rows):
        has_neighbour[i] = _has_neighbour(batches[last_batch], row, max_squared_distance, squares)
        if has_neighbour[i]:
            continue
        box_distances[:] = 0
        for feature in range(row.size):
            value, low, high = row[feature], lows[feature], highs[feature]
            for k in range(box_distances.size):
                gap = min(max(value, low[k]), high[k]) - value
                box_distances[k] += gap * gap
        start = int(box_distances.argmin())
        for step in range(box_distances.size):
            batch = start + step - (box_distances.size if start + step >= box_distances.size else 0)
            if box_distances[batch] <= max_squared_distance and _has_neighbour(
                batches[batch], row, max_squared_distance, squares
            ):
                has_neighbour[i], last_batch = True, batch
                break
    return has_neighbour
