"""D8 flow: a direction for each cell and a topological order of the cells."""

import heapq
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from spate.compute import Array, kernel, map_parallel, map_row_ranges
from spate.terrain.cells import Spacing
from spate.terrain.depressions import fill_depressions

# Directions 0 to 7 run clockwise from east.
ROW_OFFSETS = (0, 1, 1, 1, 0, -1, -1, -1)
COLUMN_OFFSETS = (1, 1, 0, -1, -1, -1, 0, 1)
OUTLET, OUTSIDE, _FLAT, _VISITED = 8, 9, 10, 11
_VOID = np.finfo(np.float32).min
_PARTITION_COUNT = 13


@dataclass(frozen=True)
class FlowNetwork:
    direction: Array
    order: Array  # flat indices, each cell before the one that it drains to

    def accumulate(self, amounts: Array) -> Array:
        """Add to each cell, in place, the amounts of all cells upstream of it."""
        offsets = _compute_offsets(self.direction)
        _accumulate_downstream(amounts.ravel(), self.direction.ravel(), self.order, offsets)
        return amounts

    def get_downstream_cells(self, cells: Array) -> Array:
        """The cells that these drain to; an outlet drains to itself."""
        return cells + np.r_[_compute_offsets(self.direction), 0, 0][self.direction.take(cells)]

    def compute_step_lengths(self, cells: Array, spacing: Spacing) -> Array:
        """Metres to the next cell; an outlet counts as a step to the east."""
        code, rows = self.direction.take(cells) % 8, cells // self.direction.shape[1]
        return np.hypot(
            np.take(COLUMN_OFFSETS, code) * spacing.dx[rows],
            np.take(ROW_OFFSETS, code) * spacing.dy[rows],
        )

    def find_first_downstream(self, mask: Array) -> Array:
        """The flat index of the first cell of `mask` on each cell's flow path, or of its outlet."""
        direction = self.direction
        targets = _find_first_downstream(
            mask.ravel(), direction.ravel(), self.order, _compute_offsets(direction)
        )
        return targets.reshape(direction.shape)


def route_flow(elevation: Array, spacing: Spacing) -> FlowNetwork:
    """Steepest descent over the filled DEM. Flow crosses voids, and exits at the DEM's boundary."""
    surface = _pad_surface(elevation)
    filled = fill_depressions(surface)
    direction = np.full(surface.shape, OUTSIDE, np.uint8)
    map_row_ranges(
        _assign_steepest_descent, elevation.shape, filled, spacing.dx, spacing.dy, direction
    )
    _resolve_flats(direction.ravel(), filled.ravel(), surface.ravel(), _compute_offsets(direction))
    del surface, filled
    direction = direction[1:-1, 1:-1].copy()
    order = _sort_topologically(direction.ravel(), _compute_offsets(direction))
    return FlowNetwork(direction, order)


def _compute_offsets(grid: Array) -> Array:
    """What each direction adds to a flat index."""
    return np.array(ROW_OFFSETS) * grid.shape[1] + np.array(COLUMN_OFFSETS)


def _pad_surface(elevation: Array) -> Array:
    """Mark the outside with -inf, and make voids depressions, so that flow crosses them."""
    surface = np.pad(elevation, 1, constant_values=np.nan)
    missing = np.isnan(surface)
    surface[missing] = -np.inf
    if missing[1:-1, 1:-1].any():
        labels = ndimage.label(missing, np.ones((3, 3)))[0]
        surface[labels > 1] = _VOID
    return surface


def _resolve_flats(direction: Array, filled: Array, surface: Array, offsets: Array) -> None:
    """Flats of different elevations are independent, so threads take partitions by elevation."""
    flat_cells = np.flatnonzero(direction == _FLAT)
    edge_distance = np.zeros(direction.size, np.uint8)
    partition = np.abs(filled.take(flat_cells)).clip(max=1e6).astype(np.int32) % _PARTITION_COUNT

    def resolve_partition(index: int) -> None:
        cells = flat_cells[partition == index]
        _compute_edge_distance(cells, direction, filled, offsets, edge_distance)
        _drain_flats(cells, direction, filled, surface, edge_distance, offsets)

    list(map_parallel(resolve_partition, range(_PARTITION_COUNT)))


@kernel
def _assign_steepest_descent(
    start_row: int, end_row: int, filled: Array, dx: Array, dy: Array, out: Array
) -> None:
    for row in range(start_row, end_row):
        east, south = np.float32(1 / dx[row]), np.float32(1 / dy[row])
        diagonal = np.float32(1 / np.hypot(dx[row], dy[row]))
        above, centre, below, result = filled[row], filled[row + 1], filled[row + 2], out[row + 1]
        for column in range(filled.shape[1] - 2):
            z = centre[column + 1]
            slopes = (
                (z - centre[column + 2]) * east,
                (z - below[column + 2]) * diagonal,
                (z - below[column + 1]) * south,
                (z - below[column]) * diagonal,
                (z - centre[column]) * east,
                (z - above[column]) * diagonal,
                (z - above[column + 1]) * south,
                (z - above[column + 2]) * diagonal,
            )
            steepest, best, is_boundary = np.float32(0), _FLAT, False
            for code in range(8):
                is_boundary |= slopes[code] == np.inf
                if steepest < slopes[code] < np.inf:
                    steepest, best = slopes[code], code
            result[column + 1] = (
                OUTSIDE if z == -np.inf else min(best, OUTLET) if is_boundary else best
            )


@kernel
def _compute_edge_distance(
    flat_cells: Array, direction: Array, filled: Array, offsets: Array, distance: Array
) -> None:
    """The distance in cells from each flat cell to higher terrain, at most 255."""
    distance[flat_cells] = 255
    for sweep in (flat_cells[::1], flat_cells[::-1]):
        for cell in sweep:
            for offset in offsets:
                if direction[cell + offset] == _FLAT or filled[cell + offset] > filled[cell]:
                    distance[cell] = min(distance[cell], distance[cell + offset] + 1)


@kernel
def _drain_flats(
    flat_cells: Array,
    direction: Array,
    filled: Array,
    surface: Array,
    edge_distance: Array,
    offsets: Array,
) -> None:
    """Assign directions within each flat by a priority-first search from its exits.

    The lowest unfilled elevation has priority, so a river follows its valley through a filled
    depression. Ties go to the cell farthest from the edge, so flow converges in one channel.
    """
    queue = [(np.float32(0), 0, 0)][:0]  # empty lists whose type Numba can infer
    stack, exits = [0][:0], [0][:0]
    for start in flat_cells:
        if direction[start] != _FLAT:
            continue
        direction[start] = _VISITED
        stack.append(start)
        while stack:
            cell = stack.pop()
            for offset in offsets:
                neighbour = cell + offset
                if direction[neighbour] == _FLAT:
                    direction[neighbour] = _VISITED
                    stack.append(neighbour)
                elif direction[neighbour] <= OUTLET and filled[neighbour] == filled[cell]:
                    exits.append(neighbour)
        push_count = 0
        while exits or queue:
            cell = exits.pop() if exits else heapq.heappop(queue)[2]
            for code in (0, 2, 4, 6, 1, 3, 5, 7):
                neighbour = cell + offsets[code]
                if direction[neighbour] == _VISITED and filled[neighbour] == filled[cell]:
                    direction[neighbour] = (code + 4) % 8
                    push_count += 1
                    priority = (255 - int(edge_distance[neighbour])) << 32 | push_count
                    heapq.heappush(queue, (surface[neighbour], priority, neighbour))


@kernel
def _sort_topologically(direction: Array, offsets: Array) -> Array:
    inflow_count = np.zeros(direction.size, np.uint8)
    for cell in range(direction.size):
        if direction[cell] < OUTLET:
            inflow_count[cell + offsets[direction[cell]]] += 1
    order = np.empty(direction.size, np.int32)
    count = 0
    for start in range(direction.size):
        cell = start
        while cell <= start and inflow_count[cell] == 0 and direction[cell] != OUTSIDE:
            order[count] = cell
            count += 1
            if direction[cell] == OUTLET:
                break
            cell += offsets[direction[cell]]
            inflow_count[cell] -= 1
    return order[:count]


@kernel
def _accumulate_downstream(amounts: Array, direction: Array, order: Array, offsets: Array) -> None:
    for cell in order:
        if direction[cell] < OUTLET:
            amounts[cell + offsets[direction[cell]]] += amounts[cell]


@kernel
def _find_first_downstream(mask: Array, direction: Array, order: Array, offsets: Array) -> Array:
    targets = np.zeros(direction.size, np.int32)
    for cell in order[::-1]:
        is_target = mask[cell] or direction[cell] == OUTLET
        targets[cell] = cell if is_target else targets[cell + offsets[direction[cell]]]
    return targets
