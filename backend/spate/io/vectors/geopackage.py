"""Writing results as vector layers."""

from pathlib import Path
from typing import Any

import geopandas as gpd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError


def write_layer(
    frame: gpd.GeoDataFrame | gpd.GeoSeries, path: Path, layer: str | None = None, **options: Any
) -> None:
    """The feature count is verified, since GDAL does not propagate an error on closing a file."""

    def count_features() -> int:
        return pyogrio.read_info(path, layer)["features"]

    try:
        initial_count = count_features() if options.get("append") else 0
        frame.to_file(path, layer=layer, **options)
        if count_features() == initial_count + len(frame):
            return
    except DataSourceError, DataLayerError:
        pass
    raise OSError(f"{path.name} could not be written completely. The disk may be full.")
