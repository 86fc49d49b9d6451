"""Upstream area, streams, and each cell's position relative to them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from spate.compute import Array, map_row_ranges
from spate.terrain.cells import Cells, Spacing, SpillFunction, create_lookup
from spate.terrain.distance import compute_distances, find_nearest_cells
from spate.terrain.flow import FlowNetwork, route_flow


@dataclass(frozen=True)
class Channels:
    """A network of streams or rivers."""

    mask: Array
    segment_cells: Array  # the cell of each channel segment
    segment_lengths: Array  # and its length in metres


@dataclass(frozen=True)
class Drainage:
    heights: Array
    spacing: Spacing
    spill: SpillFunction

    @cached_property
    def valid_mask(self) -> Array:
        return ~np.isnan(self.heights)

    @cached_property
    def flow(self) -> FlowNetwork:
        return route_flow(self.heights, self.spacing)

    @cached_property
    def spilled_area(self) -> ArrayLike:
        """Square kilometres that drain through each cell, itself included; NaN outside."""
        return self.spill(self._accumulate_area(self.valid_mask))

    @property
    def area(self) -> Array:
        return np.asarray(self.spilled_area)

    @cached_property
    def max_area(self) -> float:
        return float(np.fmax.reduce(self.area, axis=None))

    def compute_upstream_mean(self, values: ArrayLike) -> Array:
        """The mean of `values` over each cell's catchment, ignoring NaN."""
        has_value = self.valid_mask & ~np.isnan(values)
        mean = self._accumulate_by_area(values, has_value)
        is_complete = np.array_equal(has_value, self.valid_mask)
        mean /= self.area if is_complete else self._accumulate_area(has_value)
        return mean

    def compute_stream_mask(self, threshold: float) -> Array:
        """Cells that drain `threshold` km², or half of the largest catchment if that is less."""
        return self.area >= min(threshold, self.max_area / 2)

    def extract_streams(self, threshold: float) -> Channels:
        mask = self.compute_stream_mask(threshold)
        cells = np.flatnonzero(mask)
        return Channels(mask, cells, self.flow.compute_step_lengths(cells, self.spacing))

    def find_nearest_drainage(self, channels: Array) -> NearestDrainage:
        nearest_cells = find_nearest_cells(channels, self.spacing)
        drainage_cells = self.flow.find_first_downstream(channels & self.valid_mask)
        z = self.heights

        def reassign_outlets(start_row: int, end_row: int) -> None:
            # If flow leaves the DEM before a channel, use the nearest channel where that is lower.
            targets, nearest = drainage_cells[start_row:end_row], nearest_cells[start_row:end_row]
            reassign = ~channels.take(targets)
            reassign[reassign] = z.take(nearest[reassign]) < z.take(targets[reassign])
            targets[reassign] = nearest[reassign]

        map_row_ranges(reassign_outlets, z.shape)
        return NearestDrainage(
            z, self.spacing, self.spill(nearest_cells), self.spill(drainage_cells)
        )

    def _accumulate_area(self, has_value: Array) -> Array:
        return self._accumulate_by_area(np.broadcast_to(np.float32(1), has_value.shape), has_value)

    def _accumulate_by_area(self, values: ArrayLike, has_value: Array) -> Array:
        """The sum over each catchment of value times area; NaN outside `has_value`."""
        totals, cell_area = np.zeros(has_value.shape), self.spacing.area[:, None]

        def multiply_by_area(start_row: int, end_row: int) -> None:
            rows = slice(start_row, end_row)
            np.multiply(
                np.asarray(values)[rows], cell_area[rows], totals[rows], where=has_value[rows]
            )

        def narrow_to_float32(start_row: int, end_row: int) -> None:
            rows = slice(start_row, end_row)
            out[rows] = np.where(has_value[rows], totals[rows], np.nan)

        map_row_ranges(multiply_by_area, has_value.shape)
        self.flow.accumulate(totals)
        out = np.empty(has_value.shape, np.float32)
        map_row_ranges(narrow_to_float32, has_value.shape)
        return out


@dataclass(frozen=True, eq=False)
class NearestDrainage:
    """The position of each cell relative to one network of channels."""

    heights: Array
    spacing: Spacing
    nearest_cells: ArrayLike  # the flat index of the nearest channel cell
    drainage_cells: ArrayLike  # the channel cell that the cell drains to

    def compute_distance(self, cells: Cells) -> Array:
        targets = Cells(create_lookup(self.nearest_cells)(cells), cells.width)
        return compute_distances(cells, targets, self.spacing)

    def compute_hand(self, cells: Cells) -> Array:
        """Height above the nearest drainage, along the flow path (Rennó et al. 2008)."""
        z = self.heights
        return np.maximum(
            z.take(cells.index) - z.take(cells.memoize(self.get_drainage_cells).index), 0
        )

    def get_drainage_cells(self, cells: Cells) -> Cells:
        return Cells(create_lookup(self.drainage_cells)(cells), cells.width)
