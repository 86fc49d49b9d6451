"""How much an inventory says about each cell, on a continuous scale from 0 to 2.

At `SURVEYED`, floods were looked for, so their absence is evidence. At `NEAR_RECORDS`, records of
similar streams are close by, but a flood may have gone unreported. At 0 there are no such records.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull, KDTree

from spate.compute import Array

NEAR_RECORDS, SURVEYED = 1, 2

_MAX_GRID_SIDE = 1500
_MAX_MARGIN = 1000  # metres around dense records
_MARGIN_FRACTION = 0.06  # of the records' extent
_HULL_MARGIN_FRACTION = 0.25  # of the square root of the hull's area
_MAX_SPACING_SAMPLES = 5000

STREAM_SIZES = np.linspace(0, 7, 71)  # base-10 logarithms of upstream areas in km²
_SIZE_BANDWIDTH = 0.25
_MIN_SIZE_SHARE = 0.05  # of the records, for a size of stream to count as fully covered


@dataclass(frozen=True)
class EvidenceMap:
    """What a model keeps of its inventory's coverage, so that it can be applied to any grid."""

    coverage: Array  # on a grid of blocks, in hundredths
    transform: tuple[float, ...]  # of that grid
    crs: str
    size_coverage: Array  # for each of `STREAM_SIZES`

    def compute_evidence(self, coverage: Array, stream_sizes: Array) -> Array:
        """The evidence at cells. A survey covers every size of stream within it."""
        by_size = np.interp(stream_sizes, STREAM_SIZES, self.size_coverage)
        return coverage * np.maximum(by_size, coverage - NEAR_RECORDS)


@dataclass(frozen=True)
class BlockGrid:
    """A coarse grid over the DEM. Each block is a square of `stride` by `stride` cells."""

    dem_shape: tuple[int, int]
    stride: int
    block_metres: Array  # height and width

    @classmethod
    def from_dem(cls, shape: tuple[int, int], cell_metres: Array) -> Self:
        stride = -(-max(shape) // _MAX_GRID_SIDE)
        return cls(shape, stride, stride * cell_metres)

    @property
    def shape(self) -> tuple[int, int]:
        return -(-self.dem_shape[0] // self.stride), -(-self.dem_shape[1] // self.stride)

    def locate_blocks(self, cells: Array) -> tuple[Array, Array]:
        rows, columns = np.divmod(cells, self.dem_shape[1])
        return rows // self.stride, columns // self.stride

    def mark_blocks(self, cells: Array) -> Array:
        mask = np.zeros(self.shape, bool)
        mask[self.locate_blocks(cells)] = True
        return mask

    def reduce_mask(self, mask: Array) -> Array:
        """The blocks that have any cell of `mask`."""
        for axis, size in enumerate(self.dem_shape):
            mask = np.logical_or.reduceat(mask, np.arange(0, size, self.stride), axis)
        return mask

    def expand_blocks(self, blocks: Array) -> Array:
        """The value of each cell of the DEM."""
        cells = blocks.repeat(self.stride, axis=0).repeat(self.stride, axis=1)
        return cells[: self.dem_shape[0], : self.dem_shape[1]]


def compute_report_coverage(grid: BlockGrid, floods: Array) -> Array:
    """For floods that were reported, with no survey. `floods` is a mask of blocks.

    Sparse reports from all over the DEM show that all of it was watched, so they reach further.
    """
    span = _compute_extent(grid, floods) / np.hypot(*(grid.block_metres * grid.shape))
    sparse_radius = _compute_spacing(grid, floods) * (1 + 2 * span**2)
    radius = max(_compute_margin(grid, floods), sparse_radius)
    return _taper_mask(grid, floods, radius).clip(max=NEAR_RECORDS)


def compute_survey_coverage(grid: BlockGrid, surveyed: Array) -> Array:
    """For an area in which every flood was mapped."""
    return _taper_mask(grid, surveyed, _compute_margin(grid, surveyed))


def compute_point_survey_coverage(grid: BlockGrid, floods: Array, dry: Array) -> Array:
    """For points that are labelled as flooded or dry.

    They cover their convex hull. Ground counts as surveyed only where it is near a dry point and
    among the floods, because dry points are often scattered well beyond the flood that was mapped.
    """
    records = floods | dry
    radius = min(_compute_spacing(grid, dry), _MAX_MARGIN)
    surveyed = _taper_mask(grid, records, radius).clip(max=1) * _cover_hull(grid, floods)
    return np.maximum(_cover_hull(grid, records), SURVEYED * surveyed)


def compute_size_coverage(stream_sizes: Array) -> Array:
    """For each of `STREAM_SIZES`, from 0 to 1: how well records on `stream_sizes` represent it."""
    similarity = np.exp(-(((STREAM_SIZES[:, None] - stream_sizes) / _SIZE_BANDWIDTH) ** 2) / 2)
    return (similarity.mean(axis=1) / _MIN_SIZE_SHARE).clip(max=1)


def _taper_mask(grid: BlockGrid, mask: Array, radius: float) -> Array:
    """2 within `mask`, 1 at the distance `radius` from it, and 0 from twice that."""
    distance = ndimage.distance_transform_edt(~mask, sampling=grid.block_metres)
    return (2 - distance / max(radius, 3 * grid.block_metres.max())).clip(0)


def _compute_margin(grid: BlockGrid, mask: Array) -> float:
    """A margin that is wide for its records would let a model learn where the records are."""
    return min(_MAX_MARGIN, _MARGIN_FRACTION * _compute_extent(grid, mask))


def _compute_extent(grid: BlockGrid, mask: Array) -> float:
    """The diagonal of the bounding box, in metres."""
    return float(np.hypot(*np.ptp(np.argwhere(mask), axis=0) * grid.block_metres))


def _compute_spacing(grid: BlockGrid, mask: Array) -> float:
    """The radius of discs that would nearly cover an area sampled at random by these points."""
    positions = np.argwhere(mask) * grid.block_metres
    if len(positions) < 2:
        return 0
    queries = positions[:: -(-len(positions) // _MAX_SPACING_SAMPLES)]
    return 2 * float(np.quantile(KDTree(positions).query(queries, [2])[0], 0.75))


def _cover_hull(grid: BlockGrid, mask: Array) -> Array:
    """1 within the convex hull of `mask`, and falling to 0 outside it."""
    corners = np.argwhere(mask)[:, None] + np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) / 2
    hull = ConvexHull(corners.reshape(-1, 2))
    rows, columns = np.ogrid[: grid.shape[0], : grid.shape[1]]
    inside = np.ones(grid.shape, bool)
    for row_weight, column_weight, offset in hull.equations:
        inside &= row_weight * rows + offset <= -column_weight * columns
    radius = _HULL_MARGIN_FRACTION * np.sqrt(hull.volume * grid.block_metres.prod())
    return _taper_mask(grid, inside, radius / 2).clip(max=1)
