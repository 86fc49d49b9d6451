"""Fill each depression to the level at which it spills.

The result is that of a priority flood, but only basins are sorted, not cells: every cell descends
to a pit, and the pits are joined across their lowest passes (Cordonnier et al. 2019).

These functions take a surface padded with at least one cell of -inf, which marks the outside.
"""

import numpy as np

from spate.compute import Array, kernel, map_row_ranges

_CACHE_SIZE = 1 << 13


def fill_depressions(surface: Array) -> Array:
    """The lowest surface at or above this one on which every cell can reach the outside."""
    basin = np.zeros(surface.shape, np.int32)
    map_row_ranges(_point_to_lowest_neighbours, surface.shape, surface, basin)
    basin_count = _label_basins(basin.ravel())
    passes = map_row_ranges(_find_passes, surface.shape, surface, basin)
    pairs, heights = (np.concatenate(arrays) for arrays in zip(*passes, strict=True))
    del passes
    level = _compute_spill_levels(basin_count, pairs, heights, np.argsort(heights))
    filled = basin.view(np.float32)
    map_row_ranges(_raise_to_levels, surface.shape, surface, basin, level, filled)
    return filled


@kernel
def _point_to_lowest_neighbours(
    start_row: int, end_row: int, surface: Array, target: Array
) -> None:
    """Point each cell at its lowest neighbour; ties go to the lower index, so no cycle forms."""
    height, width = surface.shape
    for row in range(max(start_row, 1), min(end_row, height - 1)):
        for column in range(width - 2):
            lowest, best = np.float32(np.inf), 0
            for row_offset in range(3):
                for column_offset in range(3):
                    z = surface[row - 1 + row_offset, column + column_offset]
                    best = (
                        (row - 1 + row_offset) * width + column + column_offset
                        if z < lowest
                        else best
                    )
                    lowest = min(z, lowest)
            target[row, column + 1] = 0 if lowest == -np.inf else best


@kernel
def _label_basins(target: Array) -> int:
    """Replace each pointer by ~label of the pit that it leads to. The outside has label 0."""
    basin_count = 0
    for start in range(target.size):
        cell = start
        while target[cell] >= 0 and target[cell] != cell:
            cell = target[cell]
        if target[cell] == cell:
            target[cell] = ~basin_count
            basin_count += 1
        label, cell = target[cell], start
        while target[cell] >= 0:
            next_cell = target[cell]
            target[cell] = label
            cell = next_cell
    return basin_count


@kernel
def _find_passes(start_row: int, end_row: int, surface: Array, basin: Array) -> tuple[Array, Array]:
    """Pairs of adjacent basins and the height of their pass. A cache merges most duplicates."""
    height, width = surface.shape
    z, label = surface.ravel(), basin.ravel()
    pairs = np.empty(4 * (end_row - start_row) * width, np.int64)
    heights = np.empty(pairs.size, np.float32)
    cache = np.full(_CACHE_SIZE, -1, np.int32)
    pass_count = 0
    for cell in range(start_row * width, min(end_row * width, (height - 1) * width - 1)):
        for neighbour in (cell + 1, cell + width - 1, cell + width, cell + width + 1):
            if label[cell] == label[neighbour]:
                continue
            a, b = np.int64(~label[cell]), np.int64(~label[neighbour])
            pair, pass_height = min(a, b) << 32 | max(a, b), max(z[cell], z[neighbour])
            slot = (min(a, b) * 31 + max(a, b)) & (_CACHE_SIZE - 1)
            if cache[slot] >= 0 and pairs[cache[slot]] == pair:
                heights[cache[slot]] = min(heights[cache[slot]], pass_height)
            else:
                pairs[pass_count], heights[pass_count], cache[slot] = pair, pass_height, pass_count
                pass_count += 1
    return pairs[:pass_count].copy(), heights[:pass_count].copy()


@kernel
def _compute_spill_levels(basin_count: int, pairs: Array, heights: Array, order: Array) -> Array:
    """Union-find over ascending passes: a set's level is that of its first pass to the outside."""
    parent = np.arange(basin_count, dtype=np.int32)
    level = np.full(basin_count, np.nan, np.float32)
    level[0] = -np.inf
    for index in order:
        a, b = _find_root(parent, pairs[index] >> 32), _find_root(parent, pairs[index] & 0xFFFFFFFF)
        if np.isnan(level[a]) and np.isnan(level[b]):
            parent[max(a, b)] = min(a, b)
        elif np.isnan(level[a]):
            level[a] = heights[index]
        elif np.isnan(level[b]):
            level[b] = heights[index]
    for basin in range(basin_count):
        level[basin] = level[_find_root(parent, basin)]
    return level


@kernel
def _find_root(parent: Array, basin: int) -> int:
    while parent[basin] != basin:
        parent[basin] = parent[parent[basin]]
        basin = parent[basin]
    return basin


@kernel
def _raise_to_levels(
    start_row: int, end_row: int, surface: Array, basin: Array, level: Array, out: Array
) -> None:
    for row in range(start_row, end_row):
        for column in range(surface.shape[1]):
            out[row, column] = max(surface[row, column], level[~basin[row, column]])
