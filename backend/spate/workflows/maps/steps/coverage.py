"""Where an inventory can teach and test a model, and how that is stored and drawn."""

from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely
from affine import Affine
from pyproj import CRS, Transformer
from rasterio.features import shapes, sieve
from scipy import ndimage

from spate.compute import Array
from spate.io.grid import Grid
from spate.io.layers.inventory import Inventory
from spate.io.vectors.geopackage import write_layer
from spate.susceptibility.evidence import (
    NEAR_RECORDS,
    BlockGrid,
    EvidenceMap,
    compute_point_survey_coverage,
    compute_report_coverage,
    compute_size_coverage,
    compute_survey_coverage,
)
from spate.susceptibility.model import EVIDENCE
from spate.terrain.cells import Cells, Factor
from spate.terrain.neighbourhood import interpolate_bilinear
from spate.workflows.maps.steps.study_area import StudyArea

_HUNDREDTHS = 100
_MIN_OUTLINE_PIXELS = 30


@dataclass(frozen=True)
class Coverage:
    blocks: Array  # the evidence on the study area's block grid, before stream sizes are considered
    survey_mask: Array | None  # the cells in which every flood was recorded
    report_mask: Array | None  # other cells near the floods that lie outside any survey

    @property
    def test_mask(self) -> Array:
        masks = [mask for mask in (self.survey_mask, self.report_mask) if mask is not None]
        return np.logical_or.reduce(masks)


def compute_coverage(inventory: Inventory, stated_mask: Array | None, area: StudyArea) -> Coverage:
    """`stated_mask` is the surveyed area, where the user has given one."""
    grid, survey_mask = _create_block_grid(area), stated_mask
    blocks, floods = np.zeros(grid.shape), grid.mark_blocks(inventory.flood_cells)
    if inventory.dry_area_cells.size:
        survey_mask = np.zeros(area.grid.shape, bool)
        survey_mask.ravel()[np.r_[inventory.mapped_flood_cells, inventory.dry_area_cells]] = True
    if survey_mask is not None:
        blocks = compute_survey_coverage(grid, grid.reduce_mask(survey_mask))
    if inventory.dry_point_cells.size and stated_mask is None:
        point_floods = grid.mark_blocks(inventory.point_cells)
        by_points = compute_point_survey_coverage(
            grid,
            point_floods if point_floods.any() else floods,
            grid.mark_blocks(inventory.dry_point_cells),
        )
        hull_mask = grid.expand_blocks(by_points >= NEAR_RECORDS) & area.valid_mask
        survey_mask = hull_mask if survey_mask is None else survey_mask | hull_mask
        blocks = np.maximum(blocks, by_points)
    report_mask = None
    if (reported := floods & (blocks < NEAR_RECORDS)).any():
        by_reports = compute_report_coverage(grid, reported)
        is_near = (by_reports >= NEAR_RECORDS) & (blocks < NEAR_RECORDS)
        report_mask = grid.expand_blocks(is_near) & area.valid_mask
        blocks = np.maximum(blocks, by_reports)
    return Coverage(blocks, survey_mask, report_mask)


def create_evidence_map(coverage: Coverage, stream_sizes: Array, area: StudyArea) -> EvidenceMap:
    """`stream_sizes` are those of the records."""
    transform = area.grid.transform @ Affine.scale(_create_block_grid(area).stride)
    return EvidenceMap(
        np.rint(coverage.blocks * _HUNDREDTHS).astype(np.uint8),
        tuple(transform)[:6],
        area.grid.crs.to_wkt(),
        compute_size_coverage(stream_sizes),
    )


def create_evidence_factor(evidence: EvidenceMap, stream_size: Factor, area: StudyArea) -> Factor:
    """The evidence on the grid of `area`, which need not be the one that it was computed on."""
    grid, crs = _create_block_grid(area), CRS(evidence.crs)
    rows, columns = (np.indices(grid.shape) + 0.5) * grid.stride
    x, y = area.grid.transform @ (columns, rows)
    if crs != area.grid.crs:
        is_convertible = crs.geodetic_crs and area.grid.crs.geodetic_crs
        to_stored = is_convertible and Transformer.from_crs(area.grid.crs, crs, always_xy=True)
        x, y = to_stored.transform(x, y) if to_stored else (x * np.nan, y * np.nan)
    with np.errstate(invalid="ignore"):
        pixels = np.nan_to_num(~Affine(*evidence.transform) @ (x, y), nan=-1)[::-1].clip(-1, 1e6)
    blocks = ndimage.map_coordinates(evidence.coverage, np.floor(pixels), order=0)
    blocks = blocks / np.float32(_HUNDREDTHS)

    def compute_evidence(cells: Cells) -> Array:
        coverage = interpolate_bilinear(blocks, grid.stride, cells.rows, cells.columns)
        return evidence.compute_evidence(coverage, stream_size.evaluate(cells))

    return Factor(EVIDENCE, "Evidence", "", "Evidence", compute_evidence)


def write_outline(path: Path, preview_mask: Array, grid: Grid) -> bool:
    """Write the true pixels of a preview as one generalised polygon; False if there are none."""
    mask = preview_mask.astype(np.uint8)
    if mask.size > _MIN_OUTLINE_PIXELS:
        mask = sieve(mask, _MIN_OUTLINE_PIXELS)
    transform = grid.transform @ Affine.scale(-(-max(grid.shape) // max(mask.shape)))
    polygons = [shapely.geometry.shape(p) for p, _ in shapes(mask, mask > 0, transform=transform)]
    if polygons:
        write_layer(gpd.GeoSeries([shapely.MultiPolygon(polygons)], crs=grid.crs), path)
    return bool(polygons)


def _create_block_grid(area: StudyArea) -> BlockGrid:
    cell_metres = np.median([area.spacing.dy, area.spacing.dx], axis=1)
    return BlockGrid.from_dem(area.grid.shape, cell_metres)
