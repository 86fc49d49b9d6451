"""Gaussian-weighted focal statistics, at a scale in metres.

A wide neighbourhood varies slowly, so it is computed on blocks of cells and interpolated. Its
cost does not grow with its width.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from spate.compute import Array, kernel, map_row_ranges
from spate.terrain.cells import CellFunction, Spacing, SpillFunction

_BLOCKS_PER_SCALE = 2


@dataclass(frozen=True)
class Neighbourhood:
    """Gaussian weights over the valid cells, with a standard deviation of `scale` metres."""

    scale: float
    valid_mask: Array
    spacing: Spacing
    spill: SpillFunction

    def compute_mean(self, values: ArrayLike) -> CellFunction:
        """`values` are NaN outside the valid cells."""
        return self._normalize_totals(_sum_blocks(np.asarray(values), self._block_size))

    def compute_density(self, cells: Array, amounts: Array) -> CellFunction:
        """The amounts at `cells` for each square kilometre of valid area."""
        rows, columns = np.divmod(cells, self.valid_mask.shape[1])
        totals = np.zeros(self._counts.shape, np.float32)
        per_area = (amounts / self.spacing.area[rows] * self.valid_mask.take(cells)).astype(
            np.float32
        )
        np.add.at(totals, (rows // self._block_size, columns // self._block_size), per_area)
        return self._normalize_totals(totals)

    def compute_minimum(self, values: ArrayLike) -> CellFunction:
        """The minimum within twice the scale, smoothed to remove the disc's edge artefacts."""
        block_minima = _compute_block_minima(np.asarray(values), self._block_size)
        disc_minima = np.empty_like(block_minima)
        map_row_ranges(
            _compute_disc_minima, block_minima.shape, block_minima, *(2 * self._sigma), disc_minima
        )
        del block_minima
        disc_minima[self._counts == 0] = 0
        disc_minima *= self._counts
        return self._normalize_totals(disc_minima)

    @property
    def _block_size(self) -> int:
        return max(1, round(self.scale / self.spacing.size / _BLOCKS_PER_SCALE))

    @property
    def _sigma(self) -> Array:
        """The scale in blocks, along y and along x."""
        return self.scale / self._block_size / np.median([self.spacing.dy, self.spacing.dx], axis=1)

    @cached_property
    def _counts(self) -> Array:
        return (
            _sum_blocks(self.valid_mask, self._block_size)
            if self._block_size > 1
            else self.valid_mask
        )

    @cached_property
    def _weights(self) -> Array:
        weights = self._smooth_blocks(self._counts)
        return np.maximum(weights, np.float32(1e-12), out=weights)

    def _smooth_blocks(self, blocks: Array) -> Array:
        offsets = [np.arange(-int(3 * s + 0.5), int(3 * s + 0.5) + 1) / s for s in self._sigma]
        y_weights, x_weights = (np.exp(-(offset**2) / 2).astype(np.float32) for offset in offsets)
        smoothed = np.zeros(blocks.shape, np.float32)
        map_row_ranges(_convolve, blocks.shape, blocks, y_weights, x_weights, smoothed)
        return smoothed

    def _normalize_totals(self, totals: Array) -> CellFunction:
        weights, smoothed = self._weights, self._smooth_blocks(totals)
        blocks, block_size = self.spill(np.divide(smoothed, weights, smoothed)), self._block_size
        return lambda cells: interpolate_bilinear(
            np.asarray(blocks), block_size, cells.rows, cells.columns
        )


@kernel
def _sum_blocks(values: Array, block_size: int) -> Array:
    height, width = values.shape
    out = np.zeros((-(-height // block_size), -(-width // block_size)), np.float32)
    column_sums = np.empty(width)
    for i in range(out.shape[0]):
        column_sums[:] = 0
        for row in values[i * block_size : (i + 1) * block_size]:
            for column in range(width):
                column_sums[column] += row[column] if row[column] == row[column] else 0
        for j in range(out.shape[1]):
            total = 0.0
            for column in range(j * block_size, min((j + 1) * block_size, width)):
                total += column_sums[column]
            out[i, j] = total
    return out


@kernel
def _compute_block_minima(values: Array, block_size: int) -> Array:
    height, width = values.shape
    out = np.full((-(-height // block_size), -(-width // block_size)), np.inf, np.float32)
    minima = np.empty(width, np.float32)
    for i in range(out.shape[0]):
        minima[:] = np.inf
        for row in values[i * block_size : (i + 1) * block_size]:
            for column in range(width):
                minima[column] = row[column] if row[column] < minima[column] else minima[column]
        for j in range(out.shape[1]):
            for column in range(j * block_size, min((j + 1) * block_size, width)):
                out[i, j] = min(out[i, j], minima[column])
    return out


@kernel
def _convolve(
    start_row: int, end_row: int, values: Array, y_weights: Array, x_weights: Array, out: Array
) -> None:
    """A separable filter with zeros beyond the edges."""
    height, width = values.shape
    padded = np.zeros(width + x_weights.size, np.float32)
    interior = padded[x_weights.size // 2 :][:width]
    for row in range(start_row, end_row):
        interior[:] = 0
        for k, weight in enumerate(y_weights):
            if 0 <= row + k - y_weights.size // 2 < height:
                _add_scaled(interior, weight, values[row + k - y_weights.size // 2])
        for k, weight in enumerate(x_weights):
            _add_scaled(out[row], weight, padded[k:])


@kernel
def _add_scaled(totals: Array, weight: float, values: Array) -> None:
    for i in range(totals.size):
        totals[i] += weight * values[i]


@kernel
def _compute_disc_minima(
    start_row: int, end_row: int, values: Array, y_radius: float, x_radius: float, out: Array
) -> None:
    height, width = values.shape
    for row in range(start_row, end_row):
        out[row] = np.inf
        for other_row in range(max(row - int(y_radius), 0), min(row + int(y_radius) + 1, height)):
            half_width = min(
                int(x_radius * np.sqrt(1 - ((other_row - row) / y_radius) ** 2)), width - 1
            )
            for shift in range(-half_width, half_width + 1):
                target, source = out[row, max(-shift, 0) :], values[other_row, max(shift, 0) :]
                for column in range(width - abs(shift)):
                    target[column] = min(target[column], source[column])


@kernel
def interpolate_bilinear(blocks: Array, block_size: int, rows: Array, columns: Array) -> Array:
    out = np.empty(rows.size, np.float32)
    last_row, last_column = blocks.shape[0] - 1, blocks.shape[1] - 1
    step = 1 / block_size
    for i in range(rows.size):
        y, x = max((rows[i] + 0.5) * step - 0.5, 0.0), max((columns[i] + 0.5) * step - 0.5, 0.0)
        top, left = np.uint32(y), np.uint32(x)
        bottom, right = np.uint32(min(top + 1, last_row)), np.uint32(min(left + 1, last_column))
        upper = blocks[top, left] + (x - left) * (blocks[top, right] - blocks[top, left])
        lower = blocks[bottom, left] + (x - left) * (blocks[bottom, right] - blocks[bottom, left])
        out[i] = upper + (y - top) * (lower - upper)
    return out
