"""The sub-basins' properties, and how they correlate with importance."""

import geopandas as gpd
import pandas as pd
from matplotlib.figure import Figure

from spate.report.catchments.maps import SUBBASIN_COLOUR, build_subbasin_map
from spate.report.drawing import create_panels
from spate.report.page import Picture, Section, Table

_PROPERTY_TITLES = {
    "area_km2": "Area (km²)",
    "slope_percent": "Mean slope (%)",
    "mean_elevation_m": "Mean elevation (m)",
    "min_elevation_m": "Lowest elevation (m)",
    "flow_path_km": "Longest flow path (km)",
    "outlet_distance_km": "Distance to outlet (km)",
    "curve_number": "Curve number",
    "lag_hours": "Lag (h)",
    "concentration_hours": "Concentration time (h)",
}
_MAX_PANELS = 12


def build_basins_section(subbasins: gpd.GeoDataFrame, reaches: gpd.GeoDataFrame) -> Section:
    picture = build_subbasin_map(
        "Sub-basins and reaches",
        subbasins.geometry,
        pd.Series("subbasin", subbasins.index),
        [("subbasin", "Sub-basin", SUBBASIN_COLOUR)],
        reaches,
    )
    titles = _PROPERTY_TITLES | {"downstream_id": "Drains to"}
    table = subbasins.drop(columns=["geometry", "derived_lag_hours"]).rename(columns=titles)
    formats = dict.fromkeys(_PROPERTY_TITLES.values(), ",.1f")
    return Section("The sub-basins", [picture, Table("Their properties", table, formats)])


def build_correlation_section(properties: pd.DataFrame, mean_rank: pd.Series) -> Section | None:
    """None if no column of `properties` has more than two distinct values."""
    table = properties.drop(columns="derived_lag_hours", errors="ignore")
    table = table.reindex(mean_rank.index).dropna(how="all")
    table = table.loc[:, table.nunique() > 2].iloc[:, :_MAX_PANELS]
    if table.empty:
        return None

    def draw_scatter_plots() -> Figure:
        figure, panels = create_panels(table.shape[1], 3, 2.2)
        for axes, (name, values) in zip(panels, table.items(), strict=True):
            axes.scatter(values, mean_rank[values.index], s=18)
            axes.invert_yaxis()
            correlation = -values.corr(mean_rank, "spearman")
            axes.set(
                xlabel=_PROPERTY_TITLES.get(name, name),
                ylabel="Mean rank",
                title=f"Spearman {correlation:+.2f}",
            )
        return figure

    caption = "A positive correlation means that larger values go with more importance."
    return Section("Importance and sub-basin properties", [Picture(caption, draw_scatter_plots)])
