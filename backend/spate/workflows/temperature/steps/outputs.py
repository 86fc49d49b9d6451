"""predictions.csv, and the layer of stations."""

from pathlib import Path

import geopandas as gpd
import pandas as pd

from spate.io.runs.summary import Layer
from spate.io.tables.writer import write_csv
from spate.io.vectors.geopackage import write_layer
from spate.report import colours

_STYLE_TITLES = {
    "rmse": "RMSE",
    "nse": "NSE",
    "top_driver": "Top driver",
    "heatwave_observed": "Heatwave days, observed",
    "heatwave_warmed": "Heatwave days, warmed",
}


def write_predictions(directory: Path, predictions: pd.DataFrame, with_station: bool) -> None:
    columns = ["date", "observed", "predicted", *(["station"] if with_station else [])]
    write_csv(directory / "predictions.csv", predictions[columns])


def write_station_layer(
    directory: Path, locations: gpd.GeoSeries, station_table: pd.DataFrame
) -> Layer:
    layer = Layer(path="stations.gpkg", title="Stations", visible=True, label="station")
    frame = gpd.GeoDataFrame(
        station_table.rename_axis("station"),
        geometry=locations[station_table.index].to_numpy(),
        crs=locations.crs,
    )
    write_layer(frame, directory / layer.path, index=True)
    styles = [
        _apply_style(layer.update(title=title, field=field), station_table[field])
        for field, title in _STYLE_TITLES.items()
    ]
    return styles[0].update(title=layer.title, styles=styles)


def _apply_style(layer: Layer, values: pd.Series) -> Layer:
    if pd.api.types.is_numeric_dtype(values):
        return layer.update(ramp=colours.make_equal_interval_ramp(values.fillna(0)))
    legend = colours.make_categorical_legend(dict(enumerate(values.unique())))
    return layer.update(legend=[(name, name, colour) for name, colour in legend.values()])
