"""Products derived from classes.tif: class polygons, and exposure by zone."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from rasterio.features import rasterize, shapes

from spate.compute import Array, split_tiles
from spate.io.grid import Grid
from spate.io.layers.assets import Asset, read_asset, read_zones
from spate.io.rasters.dem import read_classes
from spate.io.runs.summary import Layer, list_legend_entries
from spate.io.tables.writer import write_workbook
from spate.io.vectors.geopackage import write_layer
from spate.report import colours
from spate.report.maps.exposure import build_exposure_section
from spate.report.page import Section
from spate.settings.maps import ClassificationSettings
from spate.settings.source import Source
from spate.susceptibility.classes import CLASS_NAMES
from spate.susceptibility.exposure import (
    Observations,
    sum_over_zones,
    summarize_zones,
    tabulate_exposure,
)
from spate.workflows.maps.steps.study_area import StudyArea
from spate.workflows.protocol import Context

_POLYGON_BATCH_SIZE = 100_000
_POLYGON_LAYER = Layer(
    path="classes.gpkg",
    title="Class polygons",
    legend=list_legend_entries(colours.CLASSES),
    field="class",
)
_ZONE_LAYER = Layer(
    path="exposure.gpkg",
    title="Zones: % of area in the high classes",
    ramp=colours.PERCENT,
    field="area_high_percent",
)


@dataclass(frozen=True)
class ExposureInputs:
    polygons: bool
    zones: gpd.GeoSeries | None
    assets: list[Asset]


@dataclass
class ExposureOutputs:
    layers: list[Layer] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    totals: list[dict[str, str | float]] | None = None  # the rows of the sheet Totals


def load_exposure_inputs(
    settings: ClassificationSettings, grid: Grid, context: Context
) -> ExposureInputs:
    zones = read_zones(settings.zones, grid) if settings.zones else None
    assets = [read_asset(source, grid) for source in settings.asset]
    names = ["area", *(asset.name.casefold() for asset in assets)]
    for source, asset in zip(settings.asset, assets, strict=True):
        if names.count(asset.name.casefold()) > 1:
            raise source.make_error(
                f"the name '{asset.name}' is already in use.",
                "Give it another name (NAME=FILE, or the layer's name in QGIS).",
            )
    if zones is not None:
        context.add_note("zones", f"{len(zones):,} zones.")
    return ExposureInputs(settings.polygons, zones, assets)


def write_exposure(inputs: ExposureInputs, area: StudyArea, context: Context) -> ExposureOutputs:
    outputs, directory, zones = ExposureOutputs(), context.output_directory, inputs.zones
    has_table = bool(inputs.assets) or zones is not None
    if not (inputs.polygons or has_table):
        return outputs
    context.progress.start_stage("Adding up classes, zones and assets", 0.92)
    classes = read_classes(Source(directory / "classes.tif"))[1]
    if has_table:
        exposure = _compute_exposure(inputs, classes, area)
        totals = sum_over_zones(exposure)
        write_workbook(directory / "exposure.xlsx", {"By zone": exposure, "Totals": totals})
        outputs.totals = totals.to_dict("records")
        outputs.sections.append(build_exposure_section(exposure, totals))
    if zones is not None:
        columns = {"zone": zones.index.to_numpy()} | summarize_zones(exposure, len(zones))
        frame = gpd.GeoDataFrame(columns, geometry=zones.to_numpy(), crs=zones.crs)
        write_layer(frame, directory / _ZONE_LAYER.path, "zones")
        outputs.layers.append(_ZONE_LAYER)
    if inputs.polygons:
        _write_polygons(directory / _POLYGON_LAYER.path, classes, area.grid)
        outputs.layers.append(_POLYGON_LAYER)
    return outputs


def _compute_exposure(inputs: ExposureInputs, classes: Array, area: StudyArea) -> pd.DataFrame:
    """Where zones overlap, the first one counts. The index after the last zone is the remainder."""
    grid = area.grid
    zones = gpd.GeoSeries() if inputs.zones is None else inputs.zones
    zone_grid = np.full(grid.shape, len(zones), np.int32)
    if len(zones):
        indexed = list(zip(zones, range(len(zones)), strict=True))
        rasterize(indexed[::-1], out=zone_grid, transform=grid.transform)

    def observe_area() -> Iterator[Observations]:
        for rows in split_tiles(*grid.shape):
            cell_areas = area.dem_mask[rows] * area.spacing.area[rows, None]
            yield zone_grid[rows].ravel(), classes[rows].ravel(), cell_areas.ravel()

    def observe_asset(asset: Asset) -> Iterator[Observations]:
        for x, y, amounts in asset.amounts:
            cells = grid.locate_cells(x, y)
            zone_indices = np.where(cells < 0, len(zones), zone_grid.take(cells))
            if len(zones) and not asset.gridded:  # features are tested against the exact outlines
                zone_indices[:] = len(zones)
                tree = shapely.STRtree(shapely.points(x, y))
                zone, point = tree.query(zones.to_numpy(), "intersects")
                np.minimum.at(zone_indices, point, zone)
            yield zone_indices, np.where(cells < 0, 0, classes.take(cells)), amounts

    assets = {(asset.name, asset.unit): observe_asset(asset) for asset in inputs.assets}
    zone_names = [*zones.index, "Outside the zones" if len(zones) else "Whole area"]
    return tabulate_exposure({("area", "km²"): observe_area()} | assets, zone_names)


def _write_polygons(path: Path, classes: Array, grid: Grid) -> None:
    polygons = shapes(classes, classes > 0, transform=grid.transform)
    for batch in batched(polygons, _POLYGON_BATCH_SIZE, strict=False):
        codes = np.array([code for _, code in batch], int)
        outlines = [shapely.geometry.shape(outline) for outline, _ in batch]
        columns = {"class": codes, "name": np.take(CLASS_NAMES, codes - 1)}
        frame = gpd.GeoDataFrame(columns, geometry=outlines, crs=grid.crs)
        write_layer(frame, path, "classes", append=path.exists())
