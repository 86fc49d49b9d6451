"""A basin model from a .basin file, or from the editable attributes of basins.gpkg."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pyogrio

from spate.elements import Calibration, Element, Reach, Reservoir, Subbasin
from spate.io.basin_models import calibrated
from spate.io.basin_models.hms import read_hms_basin
from spate.io.basin_models.validation import translate_validation_error, validate_topology
from spate.io.tables.columns import find_column
from spate.io.vectors.geopackage import write_layer
from spate.io.vectors.reader import read_layer
from spate.settings.source import Source

_SUBBASIN_COLUMNS = ["id", "downstream_id", "area_km2", "curve_number", "lag_hours"]
_REACH_COLUMNS = ["id", "k_hours", "x"]


def find_layer(source: Source, name: str) -> Source | None:
    """The layer `name` of a GeoPackage; None if `source` has no such layer."""
    if source.path.suffix.lower() != ".gpkg":
        return None
    try:
        layer_names = pyogrio.list_layers(source.path)[:, 0]
    except pyogrio.errors.DataSourceError:
        return None
    return replace(source, layername=name, field=None) if name in layer_names else None


@dataclass(frozen=True)
class ModelFile:
    """The frames are indexed by sub-basin id. A .basin file has none."""

    elements: list[Element]
    subbasins: gpd.GeoDataFrame | None = None
    reaches: gpd.GeoDataFrame | None = None
    outlets: gpd.GeoDataFrame | None = None
    calibration: Calibration | None = None


def locate_model(source: Source) -> Source:
    """A run directory stands for the model in it."""
    candidates = (source.join_path(name) for name in (calibrated.FILE_NAME, "basins.gpkg"))
    return next((file for file in candidates if os.path.isfile(file.path)), source)  # noqa: PTH113


def is_basin_model(source: Source) -> bool:
    source = locate_model(source)
    if source.path.suffix.lower() == ".basin" or find_layer(source, calibrated.TABLE_NAME):
        return True
    if not find_layer(source, "subbasins"):
        return False
    return set(_SUBBASIN_COLUMNS) <= set(pyogrio.read_info(source.path, "subbasins")["fields"])


def read_basin_model(source: Source, tables: Mapping[str, Reservoir] | None = None) -> ModelFile:
    """`tables`, by name, are for the reservoirs of a .basin file."""
    source = locate_model(source)
    if source.path.suffix.lower() == ".basin":
        return ModelFile(read_hms_basin(source, tables))
    calibration: Calibration | None = None
    elements: list[Element] = []
    if find_layer(source, calibrated.TABLE_NAME):
        calibration, elements = calibrated.read_calibration(source)
    if elements:
        validate_topology(source, elements)
        return ModelFile(elements, calibration=calibration)
    if not (subbasin_layer := find_layer(source, "subbasins")):
        raise source.make_error(
            "it is not a GeoPackage with a layer 'subbasins'.",
            "Give the basins.gpkg of a sub-basin run, a calibrated.gpkg, or a HEC-HMS .basin file.",
        )
    subbasins = _read_indexed_layer(subbasin_layer, _SUBBASIN_COLUMNS)
    reach_layer, outlet_layer = find_layer(source, "reaches"), find_layer(source, "outlets")
    reaches = _read_indexed_layer(reach_layer, _REACH_COLUMNS) if reach_layer else None
    outlets = _read_indexed_layer(outlet_layer, ["id"]) if outlet_layer else None
    elements = build_elements(source, subbasins, pd.DataFrame() if reaches is None else reaches)
    return ModelFile(elements, subbasins, reaches, outlets, calibration)


def write_calibrated_model(path: Path, model: ModelFile, calibration: Calibration) -> None:
    for name in ("subbasins", "reaches", "outlets"):
        if (frame := getattr(model, name)) is not None:
            write_layer(frame, path, name)
    elements = model.elements if model.subbasins is None else []
    calibrated.write_calibration(path, calibration, elements)


def build_elements(
    source: Source, subbasins: gpd.GeoDataFrame, reaches: pd.DataFrame
) -> list[Element]:
    """Each sub-basin, a junction at its outlet, and its reach. Both frames are indexed by id."""
    elements: list[Element] = []
    for name, row in subbasins.iterrows():
        downstream_id = None if pd.isna(row["downstream_id"]) else str(row["downstream_id"]) or None
        if downstream_id and name not in reaches.index:
            raise source.make_error(
                f"the layer 'reaches' has no feature with the id {name}.", "Add that reach."
            )
        position = row.geometry.centroid.coords[0] if row.geometry else None
        junction, reach = f"{name} outlet", f"{name} reach"
        with translate_validation_error(source, name):
            elements += [
                Subbasin(
                    name=name,
                    downstream=junction,
                    position=position,
                    area=row["area_km2"],
                    curve_number=row["curve_number"],
                    lag=row["lag_hours"],
                ),
                Element(name=junction, downstream=downstream_id and reach, position=position),
            ]
            if downstream_id:
                k, x = reaches.loc[name, ["k_hours", "x"]]
                downstream = f"{downstream_id} outlet"
                elements.append(
                    Reach(name=reach, downstream=downstream, position=position, k=k, x=x)
                )
    validate_topology(source, elements)
    return elements


def _read_indexed_layer(source: Source, required_columns: list[str]) -> gpd.GeoDataFrame:
    frame = read_layer(source)
    frame = frame.rename(
        columns={find_column(source, frame, name): name for name in required_columns}
    )
    frame.index = frame.pop("id").astype(str)
    if frame.index.has_duplicates:
        raise source.make_error(
            f"the id {frame.index[frame.index.duplicated()][0]} is repeated in the layer "
            f"'{source.layername}'.",
            "Make each id unique.",
        )
    return frame
