"""The series and the attributes of the stations, as both commands read them."""

from collections.abc import Collection
from dataclasses import dataclass

import geopandas as gpd
import pandas as pd

from spate.io.tables.stations import read_station_attributes, read_stations
from spate.settings.temperature import StationSettings
from spate.workflows.protocol import Context


@dataclass(frozen=True)
class Stations:
    series: dict[str, pd.DataFrame]  # daily, by station
    summed_columns: list[str]
    attributes: pd.DataFrame  # with a row for each station
    locations: gpd.GeoSeries | None

    def concatenate_series(self) -> pd.DataFrame:
        """The rows of all stations, in order of date."""
        return pd.concat(self.series.values()).sort_index(kind="stable")


def load_stations(
    settings: StationSettings,
    summed_columns: Collection[str],
    context: Context,
    summed_setting: str | None = None,
) -> Stations:
    warn = context.progress.warn
    series, summed_columns = read_stations(
        settings.series, settings.station, summed_columns, warn, summed_setting
    )
    if settings.station:
        context.add_note("station", f"Number of stations: {len(series):,}.")
    attributes, locations = pd.DataFrame(index=list(series)), None
    if settings.static:
        attributes, locations = read_station_attributes(settings.static, list(series), warn)
        context.add_note("static", f"Numeric attributes: {', '.join(attributes) or 'none'}.")
    return Stations(series, summed_columns, attributes, locations)
