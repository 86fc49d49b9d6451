"""The layers of basins.gpkg: sub-basins, reaches and outlets, with a basin model's parameters."""

from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from rasterio.features import shapes

from spate.compute import Array
from spate.elements import Element
from spate.errors import Warn
from spate.hydrology.parameters import estimate_reach_parameters, estimate_subbasin_parameters
from spate.io.basin_models.hms import write_hms_basin
from spate.io.basin_models.reader import ModelFile, build_elements
from spate.io.grid import Grid
from spate.io.layers.curve_numbers import read_curve_numbers
from spate.io.runs.summary import Layer
from spate.io.tables.writer import write_csv
from spate.io.vectors.geopackage import write_layer
from spate.report.catchments.basins import build_basins_section
from spate.report.catchments.maps import REACH_COLOUR, SUBBASIN_COLOUR
from spate.settings import BasinsSettings
from spate.settings.source import Source
from spate.workflows.catchments.steps.delineation import delineate_subbasins, get_split_setting
from spate.workflows.catchments.steps.summaries import BasinsSummary
from spate.workflows.dem import load_dem
from spate.workflows.protocol import Context, Result

_FILE_NAME = "basins.gpkg"
REACH_LAYER = Layer(
    path=_FILE_NAME, title="Reaches", visible=True, layername="reaches", colour=REACH_COLOUR
)
_OUTLET_LAYER = Layer(
    path=_FILE_NAME, title="Outlets", visible=True, layername="outlets", colour="#222222"
)
_SUBBASIN_LAYER = Layer(
    path=_FILE_NAME,
    title="Sub-basins",
    visible=True,
    layername="subbasins",
    label="id",
    colour=SUBBASIN_COLOUR,
)


@dataclass(frozen=True)
class BasinLayers:
    """Each frame is indexed by sub-basin id, from the catchment's outlet upstream."""

    subbasins: gpd.GeoDataFrame
    reaches: gpd.GeoDataFrame  # from each sub-basin's outlet to the next; none for the first
    outlets: gpd.GeoDataFrame
    elements: list[Element]
    area_km2: float
    outlet_shift: float
    curve_number_table: pd.DataFrame | None

    @property
    def model(self) -> ModelFile:
        return ModelFile(self.elements, self.subbasins, self.reaches, self.outlets)


def load_basin_layers(settings: BasinsSettings, context: Context) -> BasinLayers:
    """The outlet, gauges, polygons and curve numbers can be validated only by delineating."""
    progress = context.progress
    progress.start_stage("Reading the DEM", 0.2)
    dem = load_dem(settings, progress.warn)
    grid = dem.grid
    context.add_note("dem", f"{grid.width:,} × {grid.height:,} cells of {dem.spacing.size:.3g} m.")
    curve_numbers = read_curve_numbers(settings, grid, progress.warn)

    progress.start_stage("Delineating the sub-basins", 0.65)
    delineation = delineate_subbasins(settings, dem)
    partition, labels = delineation.partition, delineation.labels
    ids = pd.Index(delineation.names, name="id")

    progress.start_stage("Estimating the parameters", 1)
    parameters = estimate_subbasin_parameters(partition, labels, curve_numbers.values).set_axis(ids)
    if curve_numbers.source:
        cell_values = np.asarray(curve_numbers.values)[labels >= 0]
        _check_coverage(
            curve_numbers.source, cell_values, parameters["curve_number"], progress.warn
        )
    links = pd.DataFrame({"downstream_id": [None, *ids[partition.downstream_labels[1:]]]}, ids)
    subbasins = gpd.GeoDataFrame(
        links.join(parameters.round(6)), geometry=_polygonize_labels(labels, grid), crs=grid.crs
    )
    reach_parameters = estimate_reach_parameters(partition, settings.celerity)
    reaches = gpd.GeoDataFrame(
        links[1:].join(reach_parameters.set_axis(ids[1:])),
        geometry=[
            shapely.linestrings(*grid.compute_centres(partition.trace_reach(label)))
            for label in reach_parameters.index
        ],
        crs=grid.crs,
    )
    catchment, outlet_nodes = partition.catchment, partition.outlet_nodes
    outlets = gpd.GeoDataFrame(
        {"upstream_area_km2": catchment.upstream_area[outlet_nodes]},
        ids,
        geometry=gpd.points_from_xy(*grid.compute_centres(catchment.cells[outlet_nodes])),
        crs=grid.crs,
    )
    layers = BasinLayers(
        subbasins,
        reaches,
        outlets,
        build_elements(settings.subbasins or settings.split_at or settings.dem, subbasins, reaches),
        float(parameters["area_km2"].sum()),
        delineation.outlet_shift,
        curve_numbers.lookup_table,
    )
    _add_notes(settings, layers, context)
    return layers


def write_basin_layers(
    layers: BasinLayers, hms_units: str, output_directory: Path
) -> Result[BasinsSummary]:
    path, has_reaches = output_directory / _FILE_NAME, not layers.reaches.empty
    write_layer(layers.subbasins, path, "subbasins")
    write_layer(layers.outlets, path, "outlets")
    if has_reaches:
        write_layer(layers.reaches, path, "reaches")
    write_hms_basin(output_directory / "model.basin", layers.elements, hms_units)
    if layers.curve_number_table is not None:
        write_csv(output_directory / "curve_numbers.csv", layers.curve_number_table)
    summary = BasinsSummary(
        title="Sub-basins",
        headline=[_describe_catchment(layers)],
        layers=[_OUTLET_LAYER, *([REACH_LAYER] if has_reaches else []), _SUBBASIN_LAYER],
        area_km2=layers.area_km2,
        subbasins=len(layers.subbasins),
        outlet=layers.outlets.geometry.iloc[0].coords[0],
        outlet_shift_m=layers.outlet_shift,
    )
    return Result(summary, [build_basins_section(layers.subbasins, layers.reaches)])


def _check_coverage(source: Source, cell_values: Array, means: pd.Series, warn: Warn) -> None:
    if means.hasnans:
        raise source.make_error(
            f"no cell of sub-basin {means.isna().idxmax()} has a curve number.",
            "Give layers that cover the catchment.",
        )
    if missing_fraction := np.isnan(cell_values).mean():
        warn(
            source.make_warning(
                f"{missing_fraction:.1%} of the catchment has no curve number, and takes its "
                "sub-basin's mean."
            )
        )


def _polygonize_labels(labels: Array, grid: Grid) -> list[shapely.MultiPolygon]:
    polygons: list[list[shapely.Polygon]] = [[] for _ in range(labels.max() + 1)]
    for outline, label in shapes(labels, labels >= 0, transform=grid.transform):
        polygons[int(label)].append(shapely.geometry.shape(outline))
    return list(map(shapely.MultiPolygon, polygons))


def _describe_catchment(layers: BasinLayers) -> str:
    text = (
        f"The catchment covers {layers.area_km2:,.1f} km², in {len(layers.subbasins)} sub-basins."
    )
    if layers.outlet_shift:
        text += f" The outlet was moved {layers.outlet_shift:,.0f} m to the stream."
    return text


def _add_notes(settings: BasinsSettings, layers: BasinLayers, context: Context) -> None:
    context.add_note("outlet", _describe_catchment(layers))
    area, curve_number = layers.subbasins["area_km2"], layers.subbasins["curve_number"]
    context.add_note(
        get_split_setting(settings),
        f"{len(area)} sub-basins of {area.min():,.1f} to {area.max():,.1f} km².",
    )
    for setting in ("curve_number_map", "land_cover", "soil", "curve_number_table"):
        if getattr(settings, setting):
            context.add_note(
                setting,
                f"The sub-basins' curve numbers are {curve_number.min():.0f} to "
                f"{curve_number.max():.0f}.",
            )
