"""From an inventory to the cells that a map is trained and tested on."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import shapely

from spate.compute import Array
from spate.errors import Warn, cite_flag
from spate.io.grid import Grid, make_extent_error
from spate.io.layers.inventory import USED, Inventory, read_inventories
from spate.io.vectors.rasterization import rasterize_mask, rasterize_values
from spate.io.vectors.reader import read_vector
from spate.learning.folds import SpatialFolds, make_spatial_folds
from spate.settings import MapSettings
from spate.settings.source import Source
from spate.susceptibility.sampling import (
    compute_matching_weights,
    compute_polygon_weights,
    sample_cells,
    thin_points,
)
from spate.terrain.distance import compute_distances, find_nearest_cells
from spate.workflows.maps.steps.coverage import Coverage, compute_coverage
from spate.workflows.maps.steps.study_area import StudyArea

MIN_SAMPLES = 10  # of each class
_MAX_POINTS, _MAX_AREA_CELLS = 10_000, 2_000
_MIN_AREA_CELLS = 200  # beside points
_MIN_BACKGROUND = 1_000
_MAX_CANDIDATES = 200_000
_FOLD_COUNT = 5


@dataclass(frozen=True)
class TrainingCells:
    """A row for each sample, with the floods first."""

    cells: Array
    y: Array
    xy: Array
    is_record: Array  # whether a flood was looked for there, unlike background near a report
    is_training: Array
    is_test: Array
    folds: SpatialFolds
    event_ranks: Array | None  # of the floods
    inventory: Inventory
    coverage: Coverage

    @property
    def other_kind(self) -> str:
        inventory = self.inventory
        has_dry = inventory.dry_point_cells.size or inventory.dry_area_cells.size
        return "dry" if has_dry else "background"


def sample_training_cells(settings: MapSettings, area: StudyArea, warn: Warn) -> TrainingCells:
    rng, source = np.random.default_rng(settings.seed), settings.inventory[0]
    masks = {"on the DEM's no-data": area.dem_mask, "where a factor has no value": area.valid_mask}
    stated_mask = None
    if settings.area:
        stated_mask = masks["outside the surveyed area"] = _read_area(settings.area, area)
    inventory = read_inventories(settings, area.grid, masks, warn)
    counts = inventory.record_counts
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in counts.items() if reason != USED)
    if dropped:
        scope = " in all the inventories" if len(settings.inventory) > 1 else ""
        warn(source.make_warning(f"left out of {sum(counts.values()):,}{scope}: {dropped}."))

    def require_samples(count: int, kind: str) -> None:
        if count < MIN_SAMPLES:
            raise source.make_error(
                f"it gives {floods.size} flood cells"
                + (f" and {count} {kind}" if kind else "")
                + (f" (left out: {dropped})" if dropped else "")
                + f"; a map needs {MIN_SAMPLES} floods and {MIN_SAMPLES} other cells.",
                t"Add records. If all of them are floods, give {cite_flag('presence_only')} and no "
                t"label field. With no inventory, the map rests on the terrain.",
            )

    floods = _sample_floods(settings, inventory, area, rng)
    require_samples(floods.size, "")
    coverage = compute_coverage(inventory, stated_mask, area)
    sampler = _NonFloodSampler(settings, inventory, area, floods, rng)
    surveyed, nearby = sampler.sample_survey(coverage), sampler.sample_near_reports(coverage)
    # The published method learns from background anywhere, and is tested near the records too.
    anywhere, is_published = floods[:0], settings.preset == "published"
    if is_published and coverage.survey_mask is None and not inventory.is_labelled:
        anywhere = sampler.sample_background(area.valid_mask, floods.size)
    require_samples(surveyed.size + nearby.size, "others")

    groups = [floods, surveyed, nearby, anywhere]

    def label_groups(*values: object) -> Array:
        return np.repeat(np.array(values), [group.size for group in groups])

    cells, y = np.concatenate(groups), label_groups(1, 0, 0, 0)
    xy = area.compute_positions(cells)
    is_training = label_groups(True, True, not anywhere.size, True)
    folds = make_spatial_folds(xy, y, _FOLD_COUNT, settings.seed, settings.block_size, is_training)
    if sum(test.size for _, test in folds.splits) < y.size:
        raise source.make_error(
            f"its records lie in too few blocks of {folds.block_size:,.0f} m to be tested on "
            "unseen ground.",
            t"Give a smaller {cite_flag('block_size')}.",
        )
    events = inventory.events
    return TrainingCells(
        cells=cells,
        y=y,
        xy=xy,
        is_record=label_groups(True, True, False, False),
        is_training=is_training,
        is_test=label_groups(True, True, True, False),
        folds=folds,
        event_ranks=events.ranks[inventory.flood_cells.searchsorted(floods)] if events else None,
        inventory=inventory,
        coverage=coverage,
    )


def _read_area(source: Source, area: StudyArea) -> Array:
    shapes = read_vector(source, area.grid).geometry
    if not (shapely.area(shapes.to_numpy()) > 0).any():
        raise source.make_error("the surveyed area must be polygons.", "Give such a layer.")
    if not (mask := area.valid_mask & rasterize_mask(shapes, area.grid)).any():
        raise make_extent_error(source, tuple(shapes.total_bounds), area.grid)
    return mask


def _sample_floods(
    settings: MapSettings, inventory: Inventory, area: StudyArea, rng: np.random.Generator
) -> Array:
    """Every point, and cells of polygons and rasters that do not outnumber many points."""
    points = inventory.point_cells
    areal = sample_cells(np.setdiff1d(inventory.flood_cells, points, True), _MAX_CANDIDATES, rng)
    areal = areal[rng.random(areal.size) < _weigh_cells(areal, inventory.flood_shapes, area.grid)]
    max_count = settings.samples or _MAX_AREA_CELLS
    if points.size:
        max_count = min(max_count, max(points.size, _MIN_AREA_CELLS))
    if settings.thin:  # it comes first, so that the limits apply to what it leaves
        cells = np.r_[points, areal]
        is_kept = thin_points(area.compute_positions(cells), settings.thin, rng)
        points, areal = points[is_kept[: points.size]], areal[is_kept[points.size :]]
    areal = sample_cells(areal, max_count, rng)
    points = sample_cells(points, settings.samples or _MAX_POINTS, rng)
    return sample_cells(
        np.union1d(points, areal), settings.samples or points.size + areal.size, rng
    )


def _weigh_cells(cells: Array, shapes: gpd.GeoSeries, grid: Grid) -> Array:
    """The weight of the narrowest shape on each cell, or 1 for a cell of a raster."""
    if shapes.empty:
        return np.ones(cells.size)
    cell_area = abs(grid.transform.determinant)
    weights = compute_polygon_weights(
        shapely.area(shapes.to_numpy()) / cell_area,
        shapely.length(shapes.to_numpy()) / np.sqrt(cell_area),
    )
    order, out = np.argsort(weights), np.ones(grid.shape, np.float32)
    return rasterize_values(shapes.iloc[order], weights[order], grid, out).take(cells)


@dataclass(frozen=True)
class _NonFloodSampler:
    settings: MapSettings
    inventory: Inventory
    area: StudyArea
    floods: Array
    rng: np.random.Generator

    def sample_survey(self, coverage: Coverage) -> Array:
        """The recorded dry places, or else background from the stated surveyed area."""
        inventory, mask = self.inventory, coverage.survey_mask
        if inventory.dry_point_cells.size and self.settings.bias:
            raise self.settings.bias.make_error(
                "the inventory has its own dry places.", t"Leave out {cite_flag('bias')}."
            )
        if mask is None:
            return self.floods[:0]
        count = self._compute_count(mask)
        if not (
            inventory.is_labelled or inventory.dry_point_cells.size or inventory.dry_area_cells.size
        ):
            return self.sample_background(mask, count)
        max_points = self.settings.samples or _MAX_POINTS
        return np.union1d(
            sample_cells(inventory.dry_point_cells, max_points, self.rng),
            self._sample_pool(inventory.dry_area_cells, count),
        )

    def sample_near_reports(self, coverage: Coverage) -> Array:
        mask = coverage.report_mask
        if mask is None or (self.inventory.is_labelled and coverage.survey_mask is None):
            return self.floods[:0]
        return self.sample_background(mask, self._compute_count(mask))

    def sample_background(self, mask: Array, count: int) -> Array:
        mask = mask.copy()
        mask.ravel()[self.inventory.flood_cells] = False
        return self._sample_pool(np.flatnonzero(mask), count)

    def _compute_count(self, mask: Array) -> int:
        """The share of the non-floods that goes with the floods in `mask`."""
        total = self.floods.size
        if self.settings.preset == "default":
            total = max(total, _MIN_BACKGROUND)
        return max(round(total * mask.take(self.floods).mean()), MIN_SAMPLES)

    def _sample_pool(self, pool: Array, count: int) -> Array:
        if not (self.settings.bias and pool.size):
            return sample_cells(pool, count, self.rng)
        area = self.area
        observed = rasterize_mask(read_vector(self.settings.bias, area.grid).geometry, area.grid)
        nearest = find_nearest_cells(observed, area.spacing)
        pool = sample_cells(pool, _MAX_CANDIDATES, self.rng)
        distances = (
            compute_distances(area.get_cells(c), area.get_cells(nearest.take(c)), area.spacing)
            for c in (pool, self.floods)
        )
        return sample_cells(pool, count, self.rng, compute_matching_weights(*distances))
