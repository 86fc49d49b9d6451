"""The layers of importance.gpkg, in which every sub-basin command maps its results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from spate.compute import Array
from spate.io.runs.summary import Layer
from spate.io.vectors.geopackage import write_layer
from spate.report.catchments.maps import Markers, build_subbasin_map, make_round_ramp
from spate.report.page import Picture
from spate.workflows.catchments.steps.basin_layers import REACH_LAYER
from spate.workflows.catchments.steps.map_features import MapFeatures

type Legend = Sequence[tuple[str, str, str]]  # value, label and colour
type Style = tuple[str, Legend | None]  # a title, and the legend of a column of categories

_FILE_NAME = "importance.gpkg"


@dataclass(frozen=True)
class SiteLayers:
    features: MapFeatures
    output_directory: Path

    @cached_property
    def sites(self) -> gpd.GeoDataFrame:
        """The largest polygon is first, so that it is drawn below the others."""
        geometries = self.features.sites.geometry
        order = np.argsort(-shapely.area(geometries.to_numpy()), kind="stable")
        geometries = geometries.iloc[order].rename_axis(None).make_valid(method="structure")
        return gpd.GeoDataFrame(
            {"name": geometries.index},
            geometries.index,
            geometry=_subtract_nested_polygons(geometries.to_numpy()),
            crs=geometries.crs,
        )

    def write_sites(
        self, layername: str, title: str, table: pd.DataFrame, styles: Mapping[str, Style]
    ) -> Layer:
        """`table` is indexed by site. `styles` are by column, and the first is the default."""
        write_layer(self.sites.join(table), self._path, layername, index=False)
        layer = Layer(path=_FILE_NAME, title=title, visible=True, layername=layername, label="name")
        variants = [
            layer.update(
                title=style_title,
                field=field,
                legend=legend,
                ramp=None if legend else make_round_ramp(table[field]),
            )
            for field, (style_title, legend) in styles.items()
        ]
        return variants[0].update(title=title, styles=variants if len(variants) > 1 else None)

    def write_reaches(self) -> list[Layer]:
        if (reaches := self.features.reaches) is None or reaches.empty:
            return []
        write_layer(reaches, self._path, "reaches")
        return [REACH_LAYER.update(path=_FILE_NAME)]

    def locate_markers(self, table: pd.DataFrame, label: str, colour: str) -> Markers | None:
        """The rows of `table`, which has a column `order`, whose point on the stream is known."""
        if (outlets := self.features.outlets) is None:
            return None
        rows = table.join(outlets.rename("geometry"), how="inner").rename_axis("name")
        points = gpd.GeoDataFrame(rows.reset_index(), crs=outlets.crs)
        return Markers(points, label, colour) if len(points) else None

    def write_markers(self, markers: Markers | None, layername: str, title: str) -> list[Layer]:
        if not markers:
            return []
        write_layer(markers.points, self._path, layername)
        layer = Layer(path=_FILE_NAME, title=title, visible=True, layername=layername)
        return [layer.update(label="order", colour=markers.colour)]

    def draw_map(
        self, title: str, values: pd.Series, legend: Legend | None, markers: Markers | None = None
    ) -> Picture:
        """Without `legend`, `values` are numbers, in the classes that a GIS shows."""
        values = values.reindex(self.sites.index)
        if legend is None:
            tops, fills = zip(*make_round_ramp(values), strict=True)
            labels = [f"Up to {top:g}" for top in tops]
            legend = list(zip(labels, labels, fills, strict=True))
            values = pd.cut(values, [-np.inf, *tops[:-1], np.inf], labels=labels).astype(str)
        return build_subbasin_map(
            title, self.sites.geometry, values, legend, self.features.reaches, markers
        )

    @property
    def _path(self) -> Path:
        return self.output_directory / _FILE_NAME


def _subtract_nested_polygons(geometries: Array) -> list[shapely.Geometry]:
    """Each geometry minus those nested in it, so that its fill and label do not cover them."""
    areas, interior_points = shapely.area(geometries), shapely.point_on_surface(geometries)
    remainders = []
    for geometry, area in zip(geometries, areas, strict=True):
        nested = geometries[shapely.contains(geometry, interior_points) & (areas < area)]
        remainders.append(geometry - shapely.union_all(nested) if nested.size else geometry)
    return remainders
