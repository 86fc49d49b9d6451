"""Flood inventories, as cells of the DEM's grid."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from spate.compute import Array
from spate.errors import InputError, Warn, cite_flag
from spate.io.grid import Grid, make_extent_error
from spate.io.layers.labels import Events, read_events, read_labels
from spate.io.rasters.alignment import align_raster, make_overlap_error
from spate.io.rasters.datasets import is_raster, open_raster, select_single_band
from spate.io.tables.columns import find_column, list_attribute_columns
from spate.io.vectors.rasterization import rasterize_mask, rasterize_values
from spate.io.vectors.reader import read_vector
from spate.settings.maps import MapSettings
from spate.settings.source import Source

USED = "used"
_OFF_DEM, _NO_POSITION = "off the DEM", "no position"

type Masks = Mapping[str, Array]  # of usable cells, by the reason for dropping a record outside


def _create_empty_cells() -> Array:
    return np.array([], np.int32)


@dataclass(frozen=True)
class Inventory:
    """Each array holds sorted flat indices. A cell that any record calls flooded is never dry."""

    flood_cells: Array
    record_counts: dict[str, int]  # by outcome; of the flood cells, for a raster
    is_labelled: bool  # whether it tells floods from dry places, even if it has none of those
    point_cells: Array = field(default_factory=_create_empty_cells)  # floods recorded as points
    flood_shapes: gpd.GeoSeries = field(default_factory=gpd.GeoSeries)  # polygons and lines
    dry_point_cells: Array = field(default_factory=_create_empty_cells)
    dry_area_cells: Array = field(default_factory=_create_empty_cells)
    mapped_flood_cells: Array = field(default_factory=_create_empty_cells)  # beside dry areas
    events: Events | None = None  # of `flood_cells`


def read_inventories(settings: MapSettings, grid: Grid, masks: Masks, warn: Warn) -> Inventory:
    """The first of `masks` is that of the DEM's valid cells."""
    inventories = [_read_inventory(s, settings, grid, masks, warn) for s in settings.inventory]
    if len(inventories) == 1:
        return inventories[0]
    if settings.label_field and not any(inventory.is_labelled for inventory in inventories):
        raise InputError(
            f"No inventory has a column '{settings.label_field}'.",
            "Check its name.",
            setting="label_field",
        )
    return _merge_inventories(inventories)


def _read_inventory(
    source: Source, settings: MapSettings, grid: Grid, masks: Masks, warn: Warn
) -> Inventory:
    """Among several inventories, `inventory_crs` applies only to those that need it."""
    read = _read_raster if is_raster(source) else _read_features
    if len(settings.inventory) > 1:
        try:
            return read(source, settings, grid, masks, warn)
        except InputError as error:
            if not any(reference.setting == "inventory_crs" for reference in error.references):
                raise
    return read(source.with_crs(settings.inventory_crs), settings, grid, masks, warn)


def _merge_inventories(inventories: list[Inventory]) -> Inventory:
    """Events come from the first inventory that has any, as ranks do not compare across files."""

    def merge_cells(name: str) -> Array:
        return _unite_cells(getattr(inventory, name) for inventory in inventories)

    flood_cells, events = merge_cells("flood_cells"), None
    if dated := next((inventory for inventory in inventories if inventory.events), None):
        assert dated.events is not None
        ranks = np.full(flood_cells.size, np.nan)
        ranks[flood_cells.searchsorted(dated.flood_cells)] = dated.events.ranks
        events = replace(dated.events, ranks=ranks)
    return Inventory(
        flood_cells,
        dict(sum((Counter(inventory.record_counts) for inventory in inventories), Counter())),
        all(inventory.is_labelled for inventory in inventories),
        point_cells=merge_cells("point_cells"),
        flood_shapes=gpd.GeoSeries(np.concatenate([i.flood_shapes for i in inventories])),
        dry_point_cells=np.setdiff1d(merge_cells("dry_point_cells"), flood_cells, True),
        dry_area_cells=np.setdiff1d(merge_cells("dry_area_cells"), flood_cells, True),
        mapped_flood_cells=merge_cells("mapped_flood_cells"),
        events=events,
    )


def _unite_cells(parts: Iterable[Array]) -> Array:
    return np.unique(np.concatenate(list(parts)))


def _read_features(
    source: Source, settings: MapSettings, grid: Grid, masks: Masks, warn: Warn
) -> Inventory:
    frame = read_vector(source, grid)
    shapes = frame.geometry

    def resolve_column(setting: str) -> str | None:
        """Among several inventories, a named column need not be in each."""
        name, columns = getattr(settings, setting), list_attribute_columns(frame)
        if name and len(settings.inventory) > 1:
            return next((c for c in columns if c.casefold() == name.casefold()), None)
        return name and find_column(source, frame, name, setting)

    has_position = shapely.get_num_coordinates(shapes.to_numpy()) > 0  # unlike a row of totals
    label_field, labels = resolve_column("label_field") or source.field, np.ones(len(frame))
    stated = read_labels(source, frame[has_position], label_field, settings.presence_only, warn)
    if stated is not None:
        labels[has_position] = stated
    events = read_events(source, frame, resolve_column("event_field"))
    outcomes = np.full(len(frame), "", object)

    def set_outcome(outcome: str, records: Array) -> None:
        outcomes[(outcomes == "") & records] = outcome

    set_outcome(_NO_POSITION, ~has_position)
    set_outcome("no label", np.isnan(labels))
    is_areal = shapely.length(shapes.to_numpy()) > 0
    records, cells = _locate_records(shapes, is_areal, grid)
    usable = cells >= 0
    set_outcome(_OFF_DEM, np.bincount(records, usable, len(frame)) == 0)
    for reason, mask in masks.items():
        usable &= mask.take(cells)
        set_outcome(reason, np.bincount(records, usable, len(frame)) == 0)

    # Of the points in one cell, the earliest flood is kept.
    usable &= (outcomes[records] == "") & ~is_areal[records]
    records, cells = records[usable], cells[usable]
    order = np.lexsort((events.ranks[records] if events else records, -labels[records]))
    cells, first = np.unique(cells[order], return_index=True)
    records = records[order][first]
    is_repeated = ~is_areal & (np.bincount(records, minlength=len(frame)) == 0)
    set_outcome("in the same cell as another", is_repeated)
    set_outcome(USED, outcomes == "")
    counts = {str(name): int(count) for name, count in pd.Series(outcomes).value_counts().items()}
    if counts.keys() <= {_OFF_DEM, _NO_POSITION, next(iter(masks))}:
        raise make_extent_error(source, tuple(frame.total_bounds), grid)

    flood_shapes, dry_shapes = (shapes[is_areal & (labels == label)] for label in (1, 0))
    polygon_cells, dry_cells = (
        _list_usable_cells(rasterize_mask(part, grid), masks) if len(part) else cells[:0]
        for part in (flood_shapes, dry_shapes)
    )
    is_flood = labels[records] == 1
    flood_cells = _unite_cells([cells[is_flood], polygon_cells])
    if events:
        ranks = _rank_polygon_cells(flood_shapes, events.ranks[is_areal & (labels == 1)], grid)
        ranks = np.full(flood_cells.size, np.nan) if ranks is None else ranks.take(flood_cells)
        positions = flood_cells.searchsorted(cells[is_flood])
        ranks[positions] = np.fmin(ranks[positions], events.ranks[records[is_flood]])
        events = replace(events, ranks=ranks)
    return Inventory(
        flood_cells,
        counts,
        stated is not None,
        point_cells=cells[is_flood],
        flood_shapes=flood_shapes,
        dry_point_cells=np.setdiff1d(cells[~is_flood], flood_cells, True),
        dry_area_cells=np.setdiff1d(dry_cells, flood_cells, True),
        mapped_flood_cells=polygon_cells if dry_cells.size else cells[:0],
        events=events,
    )


def _locate_records(shapes: gpd.GeoSeries, is_areal: Array, grid: Grid) -> tuple[Array, Array]:
    """Record indices and cells: each point, and enough of any other shape to tell its outcome."""
    clipped = shapely.intersection(shapes[is_areal].to_numpy(), shapely.box(*grid.bounds))
    markers = np.r_[shapes[~is_areal].to_numpy(), clipped, shapely.point_on_surface(clipped)]
    records = np.r_[np.flatnonzero(~is_areal), np.tile(np.flatnonzero(is_areal), 2)]
    xy, marker = shapely.get_coordinates(markers, return_index=True)
    return records[marker], grid.locate_cells(*xy.T)


def _list_usable_cells(mask: Array, masks: Masks) -> Array:
    for usable in masks.values():
        mask = mask & usable
    return np.flatnonzero(mask).astype(np.int32)


def _rank_polygon_cells(shapes: gpd.GeoSeries, ranks: Array, grid: Grid) -> Array | None:
    """A grid of the earliest event that covered each cell."""
    if shapes.empty:
        return None
    latest_first, out = np.argsort(ranks)[::-1], np.full(grid.shape, np.nan, np.float32)
    return rasterize_values(shapes.iloc[latest_first], ranks[latest_first], grid, out)


def _read_raster(
    source: Source, settings: MapSettings, grid: Grid, masks: Masks, warn: Warn
) -> Inventory:
    """A cell of the DEM is flooded if any part of it is."""

    def recode_values(values: Array) -> Array:
        if not settings.flood_value and not np.isin(values[~np.isnan(values)], [0, 1]).all():
            examples = ", ".join(f"{value:g}" for value in np.unique(values[values == values])[:10])
            raise source.make_error(
                f"a flood raster holds 1 for flooded and 0 for dry, but this has {examples}.",
                t"Say which mean flooded with {cite_flag('flood_value')}.",
            )
        is_flood = np.isin(values, np.array(settings.flood_value or (1,), np.float32))
        return np.select([is_flood, values == 0, ~np.isnan(values)], [1, 0, -1], np.nan)

    with open_raster(source) as dataset:
        band = select_single_band(source, dataset)
    labels = align_raster(source, band, grid, classes=True, recode=recode_values)
    if np.isnan(labels).all():
        raise make_overlap_error(source, grid)
    flood, counts = labels == 1, {}
    for reason, mask in masks.items():
        counts[reason] = int(np.count_nonzero(flood & ~mask))
        flood &= mask
    flood_cells, dry_cells = _list_usable_cells(flood, {}), _list_usable_cells(labels == 0, masks)
    return Inventory(
        flood_cells,
        {USED: flood_cells.size} | {reason: count for reason, count in counts.items() if count},
        is_labelled=bool(dry_cells.size),
        dry_area_cells=dry_cells,
        mapped_flood_cells=flood_cells if dry_cells.size else flood_cells[:0],
    )
