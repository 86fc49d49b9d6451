"""A basin model, and the rain over each of its sub-basins."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd

from spate.elements import Element, LagReach, Reach, Subbasin
from spate.errors import Warn, cite_flag
from spate.hydrology.basin_model import BasinModel
from spate.hydrology.rain import compute_areal_rain, compute_record_depth
from spate.hydrology.simulation import Forcing, compute_gap_mask
from spate.io.basin_models.reader import ModelFile
from spate.io.tables.columns import find_column
from spate.io.tables.series import (
    format_time_step,
    get_time_step,
    read_series,
    require_non_negative,
)
from spate.io.vectors.reader import read_named_features
from spate.settings.catchments import RainSettings, SimulationOptions
from spate.settings.source import Source
from spate.workflows.catchments.steps.model_inputs import (
    check_stability,
    describe_model,
    get_outlines,
    load_model,
    require_capacity,
)
from spate.workflows.protocol import Context

_MAX_DAILY_PET = 15  # mm
_MAX_GAUGE_DISTANCE_KM = 50
_ONE_HOUR_DELAY = {"k": 1, "x": 0.5, "subreaches": 0}  # the reach parameters of `--routing paper`


@dataclass(frozen=True)
class SimulationInputs:
    model_file: ModelFile
    basin_model: BasinModel
    forcing: Forcing


def load_simulation_inputs(
    model: Source, settings: RainSettings, context: Context, reservoirs: Source | None = None
) -> SimulationInputs:
    warn = context.progress.warn
    model_file = load_model(model, reservoirs, warn)
    describe_model(model_file, context)
    rain = read_rain(settings.rain, warn)
    inputs = build_simulation_inputs(model_file, rain, settings.rain, settings, context)
    check_stability(model, inputs.basin_model, warn)
    return inputs


def read_rain(source: Source, warn: Warn) -> pd.DataFrame:
    """Depths in mm. Those that exceed the world records are NaN."""
    rain = read_series(source, warn)
    if source.field:
        rain = rain[[find_column(source, rain, source.field)]]
    require_non_negative(source, rain)
    implausible_mask = rain > compute_record_depth(_get_step_hours(rain))
    for name in rain.columns[implausible_mask.any()]:
        depths = rain[name][implausible_mask[name]]
        warn(
            source.make_warning(
                f"'{name}' has {len(depths)} depths above the world records, up to "
                f"{depths.max():g} mm at {depths.idxmax()}. They are treated as missing."
            )
        )
    return rain.mask(implausible_mask)


def read_pet(source: Source, times: pd.DatetimeIndex, context: Context) -> pd.Series:
    """In mm for each step of `times`, whatever its own step. Several columns are averaged."""
    table = read_series(source, context.progress.warn)
    if source.field:
        table = table[[find_column(source, table, source.field)]]
    require_non_negative(source, table)
    step, rain_step = get_time_step(table), times[1] - times[0]
    daily_rate = table.mean(axis=1) * (pd.Timedelta("1D") / step)
    if daily_rate.mean() > _MAX_DAILY_PET:
        raise source.make_error(
            f"it amounts to {daily_rate.mean():.3g} mm a day, more than can evaporate.",
            f"Give mm in each step of {format_time_step(step)}.",
        )
    daily_rate = daily_rate.rolling(max(step, rain_step)).mean()
    pet = daily_rate.reindex(times, method="nearest", tolerance=step)
    if not pet.count():
        raise source.make_error(
            f"it has no value between {times[0]} and {times[-1]}.", "Give the rain's period."
        )
    if (missing_count := pet.isna().sum()) > 0:
        cause = f"it is missing in {missing_count:,} steps, which take the month's mean."
        context.progress.warn(source.make_warning(cause))
    context.add_note("pet", f"{pet.mean():.3g} mm a day on average.")
    return pet * (rain_step / pd.Timedelta("1D"))


def build_simulation_inputs(
    model_file: ModelFile,
    rain: pd.DataFrame,
    source: Source,
    settings: SimulationOptions,
    context: Context,
) -> SimulationInputs:
    """`rain` is the content of `source`."""
    model = build_basin_model(model_file, _get_step_hours(rain), settings)
    if (fitted := model.calibration) and rain.index[0].tz_localize(None) != fitted.start_time:
        model = model.set_antecedent_moisture("normal")
    require_capacity(source, model, len(rain), int((rain > 0).any(axis=1).sum()))
    _check_time_step(source, model, context.progress.warn)
    names = [subbasin.name for subbasin in model.subbasins]
    rain = _distribute_rain(rain, source, names, get_outlines(model_file), settings, context)
    areas = np.array([subbasin.area for subbasin in model.subbasins])
    depth = rain.sum() @ areas / areas.sum()
    context.add_note("rain", f"{format_period(rain)}, with {depth:,.0f} mm.")
    return SimulationInputs(model_file, model, Forcing(rain))


def build_basin_model(
    model_file: ModelFile, step: float, settings: SimulationOptions
) -> BasinModel:
    elements = model_file.elements
    if settings.routing == "paper":
        elements = [e.update(**_ONE_HOUR_DELAY) if isinstance(e, Reach) else e for e in elements]
    dry_spell = np.inf if settings.no_reset else settings.dry_spell
    return BasinModel(elements, step, dry_spell, model_file.calibration)


def check_rain_gaps(source: Source, inputs: SimulationInputs, warn: Warn) -> None:
    rain = inputs.forcing.rain
    gap_mask = compute_gap_mask(inputs.basin_model, inputs.forcing, len(rain))
    if gap_mask.all():
        raise source.make_error(
            "its gaps leave no time at which the flow is known.", "Fill them, or add gauges."
        )
    if gap_mask.any():
        warn(
            source.make_warning(
                f"the rain is missing in {rain.isna().any(axis=1).sum():,} of its steps. The "
                "flow is blank from each gap until the losses are known again and its runoff has "
                f"passed: {gap_mask.sum():,} steps in all. They may hide a higher peak."
            )
        )


def format_period(series: pd.DataFrame) -> str:
    start, end, step = series.index[0], series.index[-1], format_time_step(get_time_step(series))
    return f"{len(series):,} steps of {step} from {start:%Y-%m-%d} to {end:%Y-%m-%d}"


def _check_time_step(source: Source, model: BasinModel, warn: Warn) -> None:
    def get_delay(element: Element) -> float:
        if isinstance(element, Subbasin):
            return element.lag + (element.clark_storage or 0)
        return element.k if isinstance(element, Reach | LagReach) else 0

    if model.step > 2 * (lag := model.network.compute_longest_path(get_delay)):
        warn(
            source.make_warning(
                f"its step of {model.step:g} h is long against the catchment's lag of {lag:.2g} h, "
                "so the flows are means over a step and understate the peaks.",
                "Use rain at a shorter step for flood peaks.",
            )
        )


def _distribute_rain(
    rain: pd.DataFrame,
    source: Source,
    names: list[str],
    outlines: gpd.GeoSeries | None,
    settings: SimulationOptions,
    context: Context,
) -> pd.DataFrame:
    """A column for each of the sub-basins `names`."""
    if rain.shape[1] == 1:
        return pd.DataFrame(dict.fromkeys(names, rain.iloc[:, 0]))
    if set(names) <= set(rain) and not settings.gauges:
        return rain[names]
    if settings.gauges and outlines is not None:
        per_subbasin, warn = not settings.basin_wide_rain, context.progress.warn
        weighted = _weight_gauges(rain, settings.gauges, outlines, per_subbasin, warn)
        context.add_note("gauges", f"{rain.shape[1]} of them match a column of rain.")
        return weighted
    cause = f"it has {rain.shape[1]} columns of rain"
    field_option = source.cite_option(f"field={rain.columns[0]}")
    remedy = t"Name the columns after the sub-basins, or select one, as in {field_option}."
    if outlines is None:
        cause += ", and a .basin file has no outlines for Thiessen weights"
    else:
        remedy += t" If they are gauges, give their positions with {cite_flag('gauges')}."
    raise source.make_error(f"{cause}.", remedy)


def _get_step_hours(series: pd.DataFrame) -> float:
    return get_time_step(series) / pd.Timedelta("1h")


def _weight_gauges(
    rain: pd.DataFrame, source: Source, outlines: gpd.GeoSeries, per_subbasin: bool, warn: Warn
) -> pd.DataFrame:
    utm_crs = outlines.estimate_utm_crs()
    gauges = read_named_features(source, list(rain)).to_crs(utm_crs).centroid
    if missing := [name for name in rain if name not in gauges.index]:
        raise source.make_error(
            f"it has no position for the rain column {', '.join(missing[:8])}.",
            "Add a point with that name.",
        )
    gauges, outlines = gauges[list(rain)], outlines.to_crs(utm_crs)
    if not (gauges.distance(outlines.union_all()) < 1000 * _MAX_GAUGE_DISTANCE_KM).any():
        warn(
            source.make_warning(
                f"no gauge is within {_MAX_GAUGE_DISTANCE_KM} km of the catchment.",
                "Check their positions.",
            )
        )
    return compute_areal_rain(rain, gauges.get_coordinates().to_numpy(), outlines, per_subbasin)
