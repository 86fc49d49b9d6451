"""Euclidean distance transform, in ground metres (Felzenszwalb and Huttenlocher 2012)."""

import numpy as np

from spate.compute import Array, kernel, map_row_ranges
from spate.terrain.cells import Cells, Spacing


def find_nearest_cells(mask: Array, spacing: Spacing) -> Array:
    """The flat index of the cell of `mask` nearest to each cell. `mask` must not be empty."""
    southing = np.cumsum(spacing.dy)
    nearest = _find_nearest_in_column(mask, southing)
    map_row_ranges(_find_nearest_in_grid, mask.shape, nearest, spacing.dx, southing)
    return nearest


def compute_distances(cells: Cells, targets: Cells, spacing: Spacing) -> Array:
    middle_rows = (cells.rows + targets.rows) >> 1
    dx = ((cells.columns - targets.columns) * spacing.dx[middle_rows]).astype(np.float32)
    dy = ((cells.rows - targets.rows) * spacing.dy[middle_rows]).astype(np.float32)
    return np.sqrt(dx * dx + dy * dy)


@kernel
def _find_nearest_in_column(mask: Array, southing: Array) -> Array:
    """The row of the nearest cell of `mask` in the same column, or -1."""
    height, width = mask.shape
    nearest = np.empty((height, width), np.int32)
    last = np.full(width, -1, np.int32)
    for row in range(height):
        for column in range(width):
            last[column] = row if mask[row, column] else last[column]
            nearest[row, column] = last[column]
    for row in range(height - 2, -1, -1):
        for column in range(width):
            above, below = nearest[row, column], nearest[row + 1, column]
            if below > row and (above < 0 or southing[below] + southing[above] < 2 * southing[row]):
                nearest[row, column] = below
    return nearest


@kernel
def _find_nearest_in_grid(
    start_row: int, end_row: int, nearest: Array, dx: Array, southing: Array
) -> None:
    """For each row, the lower envelope of each column's parabola of squared distances."""
    width = nearest.shape[1]
    columns, cells = np.empty(width, np.int64), np.empty(width, np.int64)
    levels, starts = np.empty(width), np.empty(width)
    for row in range(start_row, end_row):
        top = -1
        for column in range(width):
            if nearest[row, column] < 0:
                continue
            level = ((southing[nearest[row, column]] - southing[row]) / dx[row]) ** 2 + column**2
            while top >= 0 and level - levels[top] <= 2 * starts[top] * (column - columns[top]):
                top -= 1
            start = (level - levels[top]) / (2 * (column - columns[top])) if top >= 0 else -np.inf
            top += 1
            columns[top], levels[top], starts[top] = column, level, start
            cells[top] = nearest[row, column] * width + column
        for column in range(width - 1, -1, -1):
            while starts[top] > column:
                top -= 1
            nearest[row, column] = cells[top]
