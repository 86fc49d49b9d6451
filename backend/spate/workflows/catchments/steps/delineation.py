"""The named sub-basins that the settings define: by count, by area, at gauges or by polygons."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from spate.compute import Array
from spate.elements import MAX_SUBBASINS
from spate.errors import InputError, cite_flag
from spate.hydrology.delineation import Catchment, Partition, snap_to_stream
from spate.hydrology.zonal import find_zone_outlets
from spate.io.grid import Grid, format_bounds
from spate.io.tables.columns import get_feature_names
from spate.io.vectors.rasterization import rasterize_values
from spate.io.vectors.reader import read_vector
from spate.settings import BasinsSettings
from spate.settings.source import Source
from spate.terrain.drainage import Drainage
from spate.workflows.dem import Dem

_DEFAULT_COUNT = 15


@dataclass(frozen=True)
class Delineation:
    partition: Partition
    names: list[str]  # by label
    labels: Array  # of each cell of the grid; -1 outside the sub-basins
    outlet_shift: float = 0  # the metres by which snapping moved the outlet


def get_split_setting(settings: BasinsSettings) -> str:
    """The setting that determines the number of sub-basins."""
    names = ("subbasins", "split_at", "threshold")
    return next((name for name in names if getattr(settings, name)), "count")


def delineate_subbasins(settings: BasinsSettings, dem: Dem) -> Delineation:
    drainage = Drainage(dem.heights, dem.spacing, np.asarray)
    if settings.subbasins:
        delineation = _delineate_polygons(settings.subbasins, dem.grid, drainage)
    else:
        delineation = _delineate_from_outlet(settings, dem.grid, drainage)
    if (count := len(delineation.names)) > MAX_SUBBASINS:
        setting = get_split_setting(settings)
        raise InputError(
            t"{cite_flag(setting)} gives {count:,} sub-basins; the limit is {MAX_SUBBASINS}.",
            "Change it to give fewer.",
            setting=setting,
        )
    return delineation


def _delineate_from_outlet(settings: BasinsSettings, grid: Grid, drainage: Drainage) -> Delineation:
    outlet_cell, outlet_shift = int(np.nanargmax(drainage.area)), 0.0
    if settings.outlet:
        if not (snapped := _snap_point(*settings.outlet, grid, drainage)):
            raise InputError(
                _describe_snap_failure("The outlet", *settings.outlet, grid),
                t"Put {cite_flag('outlet')} on a stream, in the DEM's CRS.",
                setting="outlet",
            )
        outlet_cell, outlet_shift = snapped
    catchment = Catchment.delineate_upstream(drainage, outlet_cell)
    gauge_names: dict[int, str] = {}
    if settings.split_at:
        gauge_names = _locate_gauges(settings.split_at, grid, catchment)
        outlet_nodes = np.array([*gauge_names, catchment.outlet_node])
    elif settings.threshold:
        outlet_nodes = catchment.select_outlets_by_area(settings.threshold)
    else:
        outlet_nodes = catchment.select_outlets_by_count(settings.count or _DEFAULT_COUNT)
    partition = catchment.split_at(outlet_nodes)
    digit_count = max(2, len(str(partition.outlet_nodes.size)))
    names = [
        gauge_names.get(node, f"S{number:0{digit_count}}")
        for number, node in enumerate(partition.outlet_nodes, start=1)
    ]
    return Delineation(partition, names, partition.rasterize_labels(), outlet_shift)


def _locate_gauges(source: Source, grid: Grid, catchment: Catchment) -> dict[int, str]:
    """The name of each gauge, by the node that it snaps to."""
    gauges = read_vector(source, grid)
    gauges = gauges[gauges.geometry.count_coordinates() > 0]
    names: dict[int, str] = {}
    remedy = "Move or remove that gauge."
    for name, point in zip(
        get_feature_names(source, gauges, "G"), gauges.representative_point(), strict=True
    ):
        if not (snapped := _snap_point(point.x, point.y, grid, catchment.drainage)):
            cause = _describe_snap_failure(f"gauge {name}", point.x, point.y, grid)
            raise source.make_error(cause, remedy)
        cell, _ = snapped
        [node] = catchment.find_nodes(np.array([cell]))
        if node < 0:
            raise source.make_error(f"gauge {name} is outside the catchment.", remedy)
        if node in names:
            raise source.make_error(f"gauge {name} is in the same cell as {names[node]}.", remedy)
        names[node] = name
    return names


def _snap_point(x: float, y: float, grid: Grid, drainage: Drainage) -> tuple[int, float] | None:
    [cell] = grid.locate_cells(np.array([x]), np.array([y]))
    return snap_to_stream(drainage, cell) if cell >= 0 else None


def _describe_snap_failure(subject: str, x: float, y: float, grid: Grid) -> str:
    return (
        f"{subject} at {x:.7g},{y:.7g} is not near a stream of the DEM, which spans "
        f"{format_bounds(grid.bounds)}."
    )


def _delineate_polygons(source: Source, grid: Grid, drainage: Drainage) -> Delineation:
    """Each polygon drains through its cell of largest upstream area, and excludes nested ones."""
    features = read_vector(source, grid)
    areas = np.nan_to_num(shapely.area(features.geometry.to_numpy()))
    if not areas.any():
        raise source.make_error("it has no polygons.", t"For points, use {cite_flag('split_at')}.")
    features = features.iloc[np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)]]
    feature_zones, names = pd.factorize(get_feature_names(source, features, "S"))
    zones = rasterize_values(
        features.geometry, feature_zones, grid, np.full(grid.shape, -1, np.int32)
    )
    zone_outlets = find_zone_outlets(zones, drainage)
    if len(zone_outlets) < len(names):
        raise source.make_error(
            f"{names.delete(zone_outlets.index)[0]} has no valid DEM cell outside the other "
            "polygons.",
            "Remove that polygon.",
        )
    outlet_cells = zone_outlets.to_numpy()
    main_outlet = outlet_cells[drainage.area.take(outlet_cells).argmax()]
    catchment = Catchment.delineate_upstream(drainage, main_outlet)
    outlet_nodes = catchment.find_nodes(outlet_cells)
    if (outside_mask := outlet_nodes < 0).any():
        raise source.make_error(
            f"some polygons do not drain to the outlet: {', '.join(names[outside_mask][:8])}.",
            "Give the sub-basins of one catchment.",
        )
    partition = catchment.split_at(outlet_nodes)
    zone_by_label = pd.Index(outlet_nodes).get_indexer(partition.outlet_nodes)
    label_by_zone = np.r_[np.argsort(zone_by_label), -1].astype(np.int32)  # zone -1 is label -1
    return Delineation(partition, list(names[zone_by_label]), label_by_zone[zones])
