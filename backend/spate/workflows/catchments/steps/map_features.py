"""The geometries to map results on, and their flood susceptibility."""

from dataclasses import dataclass

import geopandas as gpd
import pandas as pd

from spate.errors import InputError, cite_flag
from spate.hydrology.priorities import compute_class_percent
from spate.io.basin_models.reader import ModelFile
from spate.io.rasters.dem import read_classes
from spate.io.runs.summary import Breaks, Record, read_summary
from spate.io.vectors.rasterization import rasterize_mask
from spate.settings.source import Source
from spate.workflows.protocol import Context

_HIGH_CLASS_CODES = (4, 5)  # High and Very high, in classes.tif


class _MapRun(Record):
    breaks: Breaks | None = None  # only a run that wrote classes.tif has them


@dataclass(frozen=True)
class MapFeatures:
    sites: gpd.GeoDataFrame  # sub-basins or gauges, by name
    reaches: gpd.GeoDataFrame | None
    outlets: gpd.GeoSeries | None  # the sites' points on the stream, as far as they are known
    high_percent: pd.Series | None  # of each site's area, in the high susceptibility classes


def load_model_features(
    model: ModelFile, map_run: Source | None, context: Context
) -> MapFeatures | None:
    if model.subbasins is None:
        require_no_map(map_run)
        return None
    return MapFeatures(
        model.subbasins,
        model.reaches,
        None if model.outlets is None else model.outlets.geometry,
        load_high_percent(map_run, model.subbasins.geometry, context),
    )


def require_no_map(map_run: Source | None) -> None:
    if map_run:
        raise InputError(
            "Priorities need the sub-basins' outlines.",
            t"Give a layer of them as {cite_flag('basins')}, or leave out {cite_flag('map')}.",
            setting="basins",
        )


def load_high_percent(
    map_run: Source | None, outlines: gpd.GeoSeries, context: Context
) -> pd.Series | None:
    if not map_run:
        return None
    if read_summary(map_run, _MapRun).breaks is None:
        raise map_run.make_error(
            "this run has no susceptibility map.", "Give a run of spate map or spate apply."
        )
    grid, classes = read_classes(map_run.join_path("classes.tif"))
    outlines = outlines.to_crs(grid.crs)
    masks = (rasterize_mask(outlines.loc[[name]], grid) for name in outlines.index)
    high_percent = pd.Series(
        [compute_class_percent(classes[mask], _HIGH_CLASS_CODES) for mask in masks], outlines.index
    )
    if not high_percent.count():
        raise map_run.make_error(
            "its map does not overlap the sub-basins.", "Give a map of the same area."
        )
    context.add_note("map", f"It overlaps {high_percent.count()} of {len(outlines)} sub-basins.")
    return high_percent
