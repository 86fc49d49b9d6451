"""Local terrain derivatives, from each cell's 3x3 window."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spate.compute import Array, inline, kernel
from spate.terrain.cells import Cells, Spacing

FLAT = -1.0
COMPASS = dict(enumerate(["flat", "N", "NE", "E", "SE", "S", "SW", "W", "NW"]))
type _Window = tuple[float, float, float, float, float, float, float, float, float]


@dataclass(frozen=True, eq=False)
class Surface:
    heights: Array
    spacing: Spacing

    def get_elevation(self, cells: Cells) -> Array:
        return self.heights.take(cells.index)

    def compute_gradient(self, cells: Cells) -> Array:
        """Rise per metre to the east and to the north (Horn 1981, as in gdaldem)."""
        return _compute_gradients(*self._get_kernel_arguments(cells))

    def compute_slope_tangent(self, cells: Cells) -> Array:
        """The tangent of the slope."""
        east, north = cells.memoize(self.compute_gradient)
        return np.sqrt(east * east + north * north)

    def compute_slope(self, cells: Cells) -> Array:
        return np.arctan(cells.memoize(self.compute_slope_tangent)) * np.float32(180 / np.pi)

    def compute_aspect(self, cells: Cells) -> Array:
        """The downslope direction, in degrees clockwise from grid north; FLAT where level."""
        east, north = cells.memoize(self.compute_gradient)
        degrees = np.arctan2(east, north) * np.float32(180 / np.pi) + 180
        degrees[degrees >= 360] = 0
        degrees[(east == 0) & (north == 0)] = FLAT
        return degrees

    def compute_aspect_sector(self, cells: Cells) -> Array:
        """Aspect as a key of COMPASS."""
        aspect = cells.memoize(self.compute_aspect)
        sector = ((aspect + 22.5) / 45).astype(np.int32) & 7
        return np.where(aspect == FLAT, 0, sector + 1)

    def compute_curvatures(self, cells: Cells) -> Array:
        """General, plan and profile curvature in 1/m, positive where the surface is convex.

        After Zevenbergen and Thorne (1987): plan and profile are minus the second derivatives
        along the contour and down the slope, and general curvature is their sum.
        """
        return _compute_curvatures(*self._get_kernel_arguments(cells))

    def compute_tri(self, cells: Cells) -> Array:
        """The root of summed squared differences to the 8 neighbours (Riley et al. 1999)."""
        return _compute_tri(self.heights, cells.rows, cells.columns)

    def compute_convergence(self, cells: Cells) -> Array:
        """+100 where all eight neighbours face the cell, -100 where all face away."""
        angles = np.arcsin(_compute_aspect_cosines(*self._get_kernel_arguments(cells)).clip(-1, 1))
        return sum(angles[1:], angles[0]) * np.float32(25 / np.pi)

    def compute_hillshade(self, cells: Cells) -> Array:
        """Brightness from 1 to 255 under a sun in the north-west, 45 degrees up."""
        east, north = cells.memoize(self.compute_gradient) * self._exaggeration
        illumination = (0.5**0.5 + (east - north) / 2) / np.sqrt(1 + east * east + north * north)
        return 1.5 + 254 * illumination.clip(0, 1)

    @cached_property
    def _exaggeration(self) -> np.float32:
        """Vertical exaggeration of up to 5, so that low relief is visible."""
        index = np.linspace(0, self.heights.size - 1, 50_000).astype(int)
        cells = Cells(index[~np.isnan(self.heights.take(index))], self.heights.shape[1])
        steep_tangent = np.quantile(np.r_[0, self.compute_slope_tangent(cells)], 0.9)
        return np.float32(0.4 / np.clip(steep_tangent, 0.08, 0.4))

    def _get_kernel_arguments(self, cells: Cells) -> tuple[Array, Array, Array, Array, Array]:
        return self.heights, self.spacing.dx, self.spacing.dy, cells.rows, cells.columns


@inline
def _read_window(z: Array, row: int, column: int) -> _Window:
    """The 3x3 heights in row-major order, minus the height of the centre."""
    if 0 < row < z.shape[0] - 1 and 0 < column < z.shape[1] - 1:
        one = np.uint64(1)  # unsigned indices skip Numba's wraparound check
        r, c = np.uint64(row), np.uint64(column)
        centre = z[r, c]
        nw, n, ne = z[r - one, c - one], z[r - one, c], z[r - one, c + one]
        w, e = z[r, c - one], z[r, c + one]
        sw, s, se = z[r + one, c - one], z[r + one, c], z[r + one, c + one]
        if not np.isnan(((nw + n) + (ne + w)) + ((e + sw) + (s + se))):
            return (
                nw - centre, n - centre, ne - centre,
                w - centre, centre - centre, e - centre,
                sw - centre, s - centre, se - centre,
            )  # fmt: skip
    return _read_edge_window(z, row, column)


@kernel
def _read_edge_window(z: Array, row: int, column: int) -> _Window:
    """A window whose missing heights are extrapolated linearly from the valid ones."""
    w = np.full((3, 3), np.nan, np.float32)
    for r in range(max(row - 1, 0), min(row + 2, z.shape[0])):
        for c in range(max(column - 1, 0), min(column + 2, z.shape[1])):
            w[r - row + 1, c - column + 1] = z[r, c] - z[row, column]
    for r, c in ((0, 1), (2, 1), (1, 0), (1, 2)):
        if np.isnan(w[r, c]):
            w[r, c] = 0 if np.isnan(w[2 - r, 2 - c]) else -w[2 - r, 2 - c]
    for r, c in ((0, 0), (0, 2), (2, 0), (2, 2)):
        if np.isnan(w[r, c]):
            w[r, c] = w[r, 1] + w[1, c]
    return w[0, 0], w[0, 1], w[0, 2], w[1, 0], w[1, 1], w[1, 2], w[2, 0], w[2, 1], w[2, 2]


@inline
def _compute_horn_gradient(
    z: Array, dx: float, dy: float, row: int, column: int
) -> tuple[float, float]:
    nw, n, ne, w, _, e, sw, s, se = _read_window(z, row, column)
    east = ((ne + se) + (e + e)) - ((nw + sw) + (w + w))
    north = ((nw + ne) + (n + n)) - ((sw + se) + (s + s))
    return east / (8 * dx), north / (8 * dy)


@kernel
def _compute_gradients(z: Array, dx: Array, dy: Array, rows: Array, columns: Array) -> Array:
    out = np.empty((2, rows.size), np.float32)
    for i, row in enumerate(rows):
        out[0, i], out[1, i] = _compute_horn_gradient(z, dx[row], dy[row], row, columns[i])
    return out


@kernel
def _compute_curvatures(z: Array, dx: Array, dy: Array, rows: Array, columns: Array) -> Array:
    out = np.empty((3, rows.size), np.float32)
    for i, row in enumerate(rows):
        nw, n, ne, w, _, e, sw, s, se = _read_window(z, row, columns[i])
        x, y = 1 / dx[row], 1 / dy[row]
        p, q = (e - w) * x, (n - s) * y
        xx, yy, xy = (e + w) * x * x, (n + s) * y * y, (ne + sw - nw - se) * x * y / 4
        squared = p * p + q * q
        # A level cell has no downslope direction, so plan and profile each take half.
        downslope = (
            (xx * p * p + 2 * xy * p * q + yy * q * q) / squared if squared else (xx + yy) / 2
        )
        out[0, i], out[1, i], out[2, i] = -(xx + yy), downslope - (xx + yy), -downslope
    return out


@kernel
def _compute_tri(z: Array, rows: Array, columns: Array) -> Array:
    out = np.empty(rows.size, np.float32)
    for i, row in enumerate(rows):
        total = np.float32(0)
        for difference in _read_window(z, row, columns[i]):
            total += difference * difference
        out[i] = np.sqrt(total)
    return out


@kernel
def _compute_aspect_cosines(z: Array, dx: Array, dy: Array, rows: Array, columns: Array) -> Array:
    """For each neighbour, the cosine between its aspect and the direction to the centre."""
    out = np.zeros((8, rows.size), np.float32)
    east, north = np.zeros((3, 3)), np.zeros((3, 3))  # unit gradients, by row and by column % 3
    for i, row in enumerate(rows):
        column = columns[i]
        is_consecutive = i > 0 and rows[i - 1] == row and columns[i - 1] == column - 1
        for c in range(column + 1 if is_consecutive else column - 1, column + 2):
            for r in range(row - 1, row + 2):
                p = q = 0.0
                if 0 <= r < z.shape[0] and 0 <= c < z.shape[1] and not np.isnan(z[r, c]):
                    p, q = _compute_horn_gradient(z, dx[r], dy[r], r, c)
                scale = 1 / np.sqrt(p * p + q * q) if p or q else 0.0
                east[r - row + 1, c % 3], north[r - row + 1, c % 3] = p * scale, q * scale
        left, middle, right = (column - 1) % 3, column % 3, (column + 1) % 3
        diagonal = 1 / np.sqrt(dx[row] ** 2 + dy[row] ** 2)
        x, y = dx[row] * diagonal, dy[row] * diagonal
        out[0, i], out[1, i] = east[1, right], -east[1, left]
        out[2, i], out[3, i] = north[0, middle], -north[2, middle]
        out[4, i] = x * east[0, right] + y * north[0, right]
        out[5, i] = x * east[2, right] - y * north[2, right]
        out[6, i] = y * north[0, left] - x * east[0, left]
        out[7, i] = -x * east[2, left] - y * north[2, left]
    return out
