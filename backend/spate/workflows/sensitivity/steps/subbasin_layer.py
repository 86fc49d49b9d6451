"""sensitivity.gpkg: the total indices of each sub-basin's parameters."""

from pathlib import Path

import geopandas as gpd

from spate.io.runs.summary import Layer
from spate.io.vectors.geopackage import write_layer
from spate.report import colours
from spate.sensitivity.analysis import Analysis
from spate.sensitivity.catchment import tabulate_subbasin_indices

_STYLE_TITLES = {"both": "Curve number and lag", "curve_number": "Curve number", "lag": "Lag"}


def write_subbasin_layer(directory: Path, outlines: gpd.GeoSeries, analysis: Analysis) -> Layer:
    layer = Layer(
        path="sensitivity.gpkg", title="Sensitivity to each sub-basin", visible=True, label="name"
    )
    table = tabulate_subbasin_indices(analysis.total_indices["importance"], list(outlines.index))
    frame = gpd.GeoDataFrame(table, geometry=outlines.to_numpy(), crs=outlines.crs)
    write_layer(frame, directory / layer.path)
    styles = [
        layer.update(title=title, field=field, ramp=colours.make_equal_interval_ramp(table[field]))
        for field, title in _STYLE_TITLES.items()
    ]
    return styles[0].update(title=layer.title, styles=styles)
