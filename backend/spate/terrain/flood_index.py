"""A multi-scale geomorphic flood index, after Samela et al. (2017).

Flood depth grows as a power of the upstream area, so a cell is exposed to a stream when its height
above that stream is small compared with that power. Each network of streams gives one ratio, and
the largest counts: a river can flood the mouth of a brook.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spate.compute import Array
from spate.terrain.cells import Cells, create_lookup
from spate.terrain.drainage import NearestDrainage

MIN_STREAM_AREA = 1  # km²; a smaller stream counts as this size
_AREA_EXPONENT = 0.4
_HEIGHT_OFFSET = 5  # metres, of the order of a global DEM's vertical error


@dataclass(frozen=True, eq=False)
class FloodIndex:
    # By their threshold in km². A flow path that leaves the DEM is taken to join such a stream.
    networks: Sequence[tuple[float, NearestDrainage]]
    upstream_area: ArrayLike

    def compute_index(self, cells: Cells) -> Array:
        """The maximum over the networks of ln(A^0.4 / (HAND + 5)), with A in km²."""
        return cells.memoize(self._compute_maximum)[0]

    def compute_stream_size(self, cells: Cells) -> Array:
        """The base-10 logarithm of A, for the stream that gives the maximum."""
        return cells.memoize(self._compute_maximum)[1] * np.float32(1 / np.log(10))

    def _compute_maximum(self, cells: Cells) -> tuple[Array, Array]:
        maximum, log_area_at_maximum = np.full((2, cells.index.size), -np.inf, np.float32)
        for threshold, network in self.networks:
            area = create_lookup(self.upstream_area)(cells.memoize(network.get_drainage_cells))
            log_area = np.log(np.fmax(area, np.float32(threshold)))
            hand = cells.memoize(network.compute_hand)
            index = _AREA_EXPONENT * log_area - np.log(hand + _HEIGHT_OFFSET)
            log_area_at_maximum = np.where(index > maximum, log_area, log_area_at_maximum)
            maximum = np.fmax(maximum, index)
        return maximum, log_area_at_maximum
