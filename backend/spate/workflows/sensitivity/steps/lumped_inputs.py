"""The forcing and the observed flow of HBV or HyMod, read into an experiment."""

import numpy as np
import pandas as pd

from spate.errors import cite_flag
from spate.io.tables.columns import find_column
from spate.io.tables.series import (
    format_time_step,
    get_time_step,
    read_series,
    require_non_negative,
)
from spate.sensitivity.experiment import Experiment
from spate.sensitivity.lumped import LUMPED_MODELS
from spate.settings import SensitivitySettings
from spate.settings.source import Source
from spate.workflows.protocol import Context
from spate.workflows.sensitivity.steps.experiment_inputs import create_efficiency, load_ranges

_MM_PER_DAY = 86.4  # of 1 m³/s from 1 km²
_MAX_RUNOFF_RATIO = 2  # of mean flow to mean precipitation; more implies a wrong unit


def load_lumped_experiment(settings: SensitivitySettings, context: Context) -> Experiment:
    assert settings.forcing and settings.model
    source, model = settings.forcing, LUMPED_MODELS[settings.model]
    series = read_series(source, context.progress.warn)
    if (step := get_time_step(series)) != pd.Timedelta("1D"):
        raise source.make_error(
            f"its time step is {format_time_step(step)}, but {model.title} is daily.",
            "Give daily values.",
        )
    temperature_setting = "air_temperature" if settings.air_temperature else "pet"  # HyMod has none
    rain, pet, temperature, observed = (
        find_column(source, series, getattr(settings, setting), setting=setting)
        for setting in ("precipitation", "pet", temperature_setting, "observed")
    )
    series = _trim_to_forcing(source, series, list(dict.fromkeys([rain, pet, temperature])))
    require_non_negative(source, series[[rain, observed]])
    flow = series[observed] * (_MM_PER_DAY / settings.area_km2 if settings.area_km2 else 1)
    if flow.mean() > _MAX_RUNOFF_RATIO * series[rain].mean():
        raise source.make_error(
            f"'{observed}' averages {flow.mean():.3g} mm a day, from {series[rain].mean():.3g} of "
            "precipitation.",
            t"If it is in m³/s, give the catchment's {cite_flag('area_km2')}.",
        )
    flow.iloc[: settings.warm_up] = np.nan
    forcing = (np.array(series[column], float) for column in (rain, pet, temperature))
    remedy = t"Give a longer record, or a shorter {cite_flag('warm_up')}."
    return Experiment(
        model_title=model.title,
        ranges=load_ranges(settings, model.ranges, model.limits, context),
        simulator=model.make_simulator(*forcing),
        objective=create_efficiency(settings, flow, remedy, context),
        observed=flow,
        flow_unit="mm a day",
    )


def _trim_to_forcing(source: Source, series: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """From the first to the last day that has all of `columns`. A gap in between is an error."""
    complete_dates = series[columns].dropna().index
    if complete_dates.size:
        series = series[complete_dates.min() : complete_dates.max()]
    if (gap_mask := series[columns].isna()).any(axis=None):
        date = gap_mask.any(axis=1).idxmax()
        raise source.make_error(
            f"'{gap_mask.loc[date].idxmax()}' has a gap on {date:%Y-%m-%d}.",
            "Fill it, as the model needs a value for every day.",
        )
    return series
