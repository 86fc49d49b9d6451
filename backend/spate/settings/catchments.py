"""The settings of the sub-basin workflows."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from spate.elements import MAX_SUBBASINS
from spate.errors import InputError, cite_flag
from spate.settings.base import (
    File,
    Layer,
    Point,
    RunDirectory,
    SeededSettings,
    Settings,
    Vector,
    define_option,
)
from spate.settings.maps import DemSettings

StepCount = Annotated[int, Field(ge=0)]
_RAIN_HELP = (
    "A table of mm in each step, stamped at its end: one column, one for each gauge, or one for "
    "each sub-basin."
)
_MODEL_HELP = "The basins.gpkg of a sub-basin run, a calibrated.gpkg, or a HEC-HMS .basin file."


class BasinsSettings(DemSettings):
    """Split the catchment above an outlet into sub-basins, ready to simulate.

    Their curve numbers, lags and routing are attributes that you can edit.
    """

    command = "basins"
    title = "Sub-basins"

    outlet: Point | None = define_option(
        "Outlet",
        "X,Y in the DEM's CRS, snapped to the stream. Unless given, the largest catchment.",
        None,
    )
    count: int | None = define_option(
        "Number of sub-basins", "Unless they are set another way, 15.", None, ge=1, le=MAX_SUBBASINS
    )
    curve_number: float | None = define_option(
        "Curve number", "One value for all. Unless set in any way, 75.", None, gt=0, le=100
    )
    land_cover: Layer | None = define_option(
        "Land cover", "Classes from which to look up curve numbers.", None
    )
    land_cover_codes: Literal["worldcover", "corine", "nlcd"] = define_option(
        "Codes of the land cover", "Which built-in table of curve numbers to use.", "worldcover"
    )
    threshold: float | None = define_option(
        "Split by area (km²)",
        "Split wherever two streams of this upstream area meet.",
        None,
        gt=0,
        advanced=True,
    )
    split_at: Vector | None = define_option(
        "Split at gauges", "Points, each snapped to the stream.", None, advanced=True
    )
    subbasins: Vector | None = define_option(
        "Your own sub-basins", "Polygons, side by side or nested.", None, advanced=True
    )
    curve_number_map: Layer | None = define_option(
        "Curve number map", "A raster or polygons.", None, advanced=True
    )
    curve_number_table: File | None = define_option(
        "Your own curve number table",
        "Columns code, A, B, C and D, like curve_numbers.csv.",
        None,
        advanced=True,
    )
    soil: Layer | None = define_option(
        "Hydrologic soil groups", "A to D, or 1 to 4.", None, advanced=True
    )
    soil_group: Literal["A", "B", "C", "D"] = define_option(
        "Soil group", "Used where no soil layer is given.", "C", advanced=True
    )
    celerity: float = define_option(
        "Flood wave speed (m/s)", "Sets each reach's travel time.", 1.5, ge=0.05, advanced=True
    )
    hms_units: Literal["metric", "english"] = define_option(
        "Units for HEC-HMS", "Of model.basin.", "metric", advanced=True
    )

    @model_validator(mode="after")
    def _require_exclusive_options(self) -> Self:
        self.require_at_most_one("count", "threshold", "split_at", "subbasins")
        self.require_at_most_one("outlet", "subbasins")
        self.require_at_most_one("curve_number", "curve_number_map", "land_cover")
        return self


class RainOptions(Settings):
    gauges: Vector | None = define_option(
        "Rain gauges", "Points named as the rain's columns are.", None
    )
    basin_wide_rain: bool = define_option(
        "One rain series for all",
        "The gauges' mean over the whole catchment, as in the paper, and not over each sub-basin.",
        False,
        advanced=True,
    )
    rain_per_subbasin: bool = define_option(
        "Insist on rain for each sub-basin",
        "Thiessen weights for each. They are the default, so this need not be set.",
        False,
        advanced=True,
    )

    @model_validator(mode="after")
    def _require_one_weighting(self) -> Self:
        self.require_at_most_one("basin_wide_rain", "rain_per_subbasin")
        return self


class SimulationOptions(RainOptions):
    dry_spell: float = define_option(
        "Dry spell (hours)",
        "The time without rain after which losses are reset.",
        24,
        gt=0,
        advanced=True,
    )
    no_reset: bool = define_option(
        "One long storm", "Never reset the losses, as in HEC-HMS.", False, advanced=True
    )
    routing: Literal["model", "paper"] = define_option(
        "Routing",
        "The model's own, or the paper's delay of one hour in every reach.",
        "model",
        advanced=True,
    )


class RainSettings(SimulationOptions):
    rain: File = define_option("Rain", _RAIN_HELP)


class PriorityOptions(Settings):
    map: RunDirectory | None = define_option(
        "Susceptibility run", "A map's folder, to set priorities by both.", None
    )


class WhatIfOptions(PriorityOptions):
    retention_volume: float | None = define_option(
        "Retention basin (m³)",
        "Rank the sites for a basin of this volume, by the fall in the outlet's peak.",
        None,
        ge=1,
        le=1e12,
    )
    retention_count: int = define_option(
        "Retention basins", "How many of that volume to site together.", 1, ge=1, le=10
    )
    retention_release: float | None = define_option(
        "Retention release (m³/s)",
        "What each basin lets through. Unless given, the best for its site.",
        None,
        gt=0,
        advanced=True,
    )
    reservoirs: File | None = define_option(
        "Reservoirs",
        "A table of site, volume_m3 and release_m3s, or of site, storage_m3 and outflow_m3s.",
        None,
        advanced=True,
    )
    scenario: File | None = define_option(
        "Scenario model",
        "The same sub-basins with another land cover or other edits, to compare.",
        None,
        advanced=True,
    )
    land_cover_change: Vector | None = define_option(
        "Land-cover change",
        "Polygons with a field curve_number, to compare as a scenario.",
        None,
        advanced=True,
    )
    antecedent: Literal["dry", "normal", "wet"] = define_option(
        "Antecedent moisture", "How wet the soil is before the rain.", "normal", advanced=True
    )

    @model_validator(mode="after")
    def _require_retention_volume(self) -> Self:
        self.require_at_most_one("scenario", "land_cover_change")
        if not self.retention_volume and (self.retention_release or self.retention_count > 1):
            raise InputError(
                "A retention basin needs a volume.",
                t"Give {cite_flag('retention_volume')}.",
                setting="retention_volume",
            )
        return self


class SimulateSettings(WhatIfOptions, RainSettings):
    """Turn rain into the flow of each sub-basin and of the outlet, and share out the peaks.

    It uses curve-number losses, or the soil stores of a calibrated model.
    """

    command = "simulate"
    title = "Simulate flows"

    basins: File = define_option("Model", _MODEL_HELP)
    pet: File | None = define_option(
        "Potential evaporation",
        "In mm a step, for a calibrated model. Unless given, its monthly means.",
        None,
        advanced=True,
    )


class StormOptions(WhatIfOptions):
    depth: float | None = define_option(
        "Storm depth (mm)", "The mean over the catchment.", None, gt=0
    )
    duration: float | None = define_option(
        "Storm duration (hours)",
        "With a table of depths, unless given, every duration is tried to find the critical one.",
        None,
        ge=1 / 60,
        le=720,
    )
    depths: File | None = define_option(
        "Table of depths", "In mm, by duration (rows) and return period (columns).", None
    )
    return_period: float | None = define_option(
        "Return period (years)", "One of the table's. Unless given, all.", None, gt=0, advanced=True
    )
    pattern: Literal["uniform", "alternating-block", "nrcs-1", "nrcs-1a", "nrcs-2", "nrcs-3"] = (
        define_option("Storm pattern", "How the depth is spread over time.", "uniform")
    )
    areal_reduction: bool = define_option(
        "Areal reduction",
        "The depths are at a point; reduce them for the catchment's area.",
        False,
        advanced=True,
    )
    climate_factor: float = define_option(
        "Climate factor", "Multiplies every depth.", 1, ge=0.1, le=3, advanced=True
    )
    step: float | None = define_option(
        "Time step (minutes)",
        "Of a design storm. Unless given, it suits the lags and reaches.",
        None,
        ge=0.1,
        le=1440,
        advanced=True,
    )

    def require_storm(self) -> None:
        self.require_at_most_one("depth", "depths")
        self.require_at_most_one("depth", "return_period")
        if not (self.depths or (self.depth and self.duration)):
            raise InputError(
                "The design storm is incomplete.",
                t"Give {cite_flag('depth')} and {cite_flag('duration')}, or a table of "
                t"{cite_flag('depths')}.",
                setting="duration" if self.depth else "depth",
            )


class StormSettings(StormOptions):
    """Find the peaks and hydrographs of design storms, and the sub-basins that make them.

    Give a depth and a duration, or a table of depths by duration and return period.
    """

    command = "storm"
    title = "Design storms"
    numeric_outputs = ("peak_m3s",)

    basins: File = define_option("Model", _MODEL_HELP)

    @model_validator(mode="after")
    def _require_storm(self) -> Self:
        self.require_storm()
        return self


class CalibrateSettings(SeededSettings, RainOptions):
    """Fit a sub-basin model to gauged flow, with soil stores and base flow, and test it.

    The other sub-basin commands take the calibrated.gpkg that it writes.
    """

    command = "calibrate"
    title = "Calibrate a sub-basin model"

    basins: File = define_option("Model", _MODEL_HELP)
    rain: File = define_option("Rain", _RAIN_HELP)
    observed: File = define_option(
        "Observed flow", "In m³/s: a column for each gauge, named for its element or outlet."
    )
    pet: File | None = define_option(
        "Potential evaporation", "In mm a step. Unless given, 2 mm a day on average.", None
    )
    test_from: date | None = define_option(
        "Test from",
        "The first day, as YYYY-MM-DD, that is not fitted. Unless given, the last third of the "
        "floods is held out.",
        None,
    )
    reservoirs: File | None = define_option(
        "Reservoirs", "A table of those that exist, as in a simulation.", None, advanced=True
    )


class RankingSettings(SeededSettings, PriorityOptions):
    lead: tuple[StepCount, ...] = define_option(
        "Lead time (steps)", "How far ahead the outlet is predicted.", (0,), min_length=1
    )
    sites: int = define_option(
        "Gauges to place",
        "The most sites to propose, for the longest lead, or for a useful one if that is 0.",
        3,
        ge=1,
    )
    test_from: date | None = define_option(
        "Test from",
        "The first day, as YYYY-MM-DD, of the test period. Unless given, every flood is held out "
        "in turn.",
        None,
        advanced=True,
    )


class ImportanceSettings(RankingSettings):
    """Rank sub-basins or gauges by seven measures of importance to the flow at the outlet."""

    command = "importance"
    title = "Sub-basin importance"

    discharge: File = define_option(
        "Discharge", "A table with times, and a column of flow for each site."
    )
    target: str = define_option(
        "Outlet column",
        "The flow to explain. In a simulation it is called outlet.",
        column_of="discharge",
    )
    basins: Vector | None = define_option(
        "Sub-basins or gauges", "A model, or polygons or points named as the columns are.", None
    )
    exclude: tuple[str, ...] = define_option(
        "Columns to leave out", "A column that is not a flow.", (), advanced=True
    )


class CatchmentSettings(RankingSettings, StormOptions, SimulationOptions, BasinsSettings):
    """From a DEM, and rain or a design storm, to a map of the sub-basins that make the floods.

    It splits the catchment, simulates its flows and ranks the sub-basins. With a rain record it
    proposes gauge sites too.
    """

    command = "catchment"
    title = "Rank sub-basins from a DEM and rain"

    rain: File | None = define_option("Rain", _RAIN_HELP, None)

    @model_validator(mode="after")
    def _require_rain_or_storm(self) -> Self:
        for name in ("depth", "duration", "depths"):
            self.require_at_most_one("rain", name)
        if self.depth or self.duration or self.depths:
            self.require_storm()
        elif not self.rain:
            raise InputError(
                "There is no rain.",
                t"Give a record as {cite_flag('rain')}, or a design storm's {cite_flag('depth')} "
                t"and {cite_flag('duration')}.",
                setting="rain",
            )
        return self
