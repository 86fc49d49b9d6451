"""A sub-basin model, its rain and any observed flow, read into an experiment."""

import geopandas as gpd
import numpy as np
import pandas as pd

from spate.compute import Array
from spate.errors import Warn
from spate.hydrology.runoff import accumulate_event_rain
from spate.hydrology.simulation import Forcing, simulate
from spate.io.tables.columns import find_column
from spate.io.tables.series import read_series
from spate.sensitivity import catchment
from spate.sensitivity.experiment import Experiment
from spate.sensitivity.objectives import Objective, PeakFlow
from spate.settings import SensitivitySettings
from spate.settings.catchments import RainSettings
from spate.settings.source import Source
from spate.workflows.catchments.steps.model_inputs import get_outlines
from spate.workflows.catchments.steps.observations import align_to_rain
from spate.workflows.catchments.steps.simulation_inputs import load_simulation_inputs
from spate.workflows.protocol import Context
from spate.workflows.sensitivity.steps.experiment_inputs import create_efficiency, load_ranges


def load_catchment_experiment(
    settings: SensitivitySettings, context: Context
) -> tuple[Experiment, gpd.GeoSeries | None]:
    """The experiment, and the outlines of the sub-basins if the model has them."""
    assert settings.basins and settings.rain
    rain_settings = RainSettings.parse({"rain": settings.rain, "gauges": settings.gauges})
    inputs = load_simulation_inputs(settings.basins, rain_settings, context)
    model, rain = inputs.basin_model, inputs.forcing.rain
    baseline_flow = simulate(model, inputs.forcing, extend=not settings.observed).outlet
    if not baseline_flow.max() > 0:
        raise settings.rain.make_error("this rain produces no runoff.", "Give a record of a flood.")
    default_ranges = catchment.make_default_ranges(list(rain))
    context.add_note("basins", f"{len(default_ranges)} parameters.")

    objective: Objective
    if settings.forcing and settings.observed:
        observed = _read_observed_flow(
            settings.forcing, settings.observed, rain, context.progress.warn
        ).where(baseline_flow.notna())
        remedy = "Give observations that overlap more of the rain record."
        objective = create_efficiency(settings, observed, remedy, context)
    else:
        rain = rain.reindex(baseline_flow.index, fill_value=0)
        event_rain = accumulate_event_rain(
            np.nan_to_num(rain.max(axis=1)), model.step, model.dry_spell
        )
        steps = catchment.find_largest_flood(
            baseline_flow.to_numpy(), event_rain, model.response_steps
        )
        rain = rain.iloc[0 if model.has_base_flow else steps.start : steps.stop]
        observed, objective = pd.Series(np.nan, rain.index), PeakFlow()
    depths, pet = Forcing(rain).build_arrays(model)

    def simulate_outlet(curve_numbers: Array, lags: Array, routing: float) -> Array:
        scaled = model.scale_parameters(curve_numbers, lags, routing)
        return scaled.compute_outflows(depths, pet)[model.network.outlet_name][1:]

    limits = dict.fromkeys(default_ranges, catchment.MULTIPLIER_LIMITS)
    experiment = Experiment(
        model_title=f"the {'' if model.calibration else 'un'}calibrated catchment model",
        ranges=load_ranges(settings, default_ranges, limits, context),
        simulator=catchment.make_simulator(simulate_outlet),
        objective=objective,
        observed=observed,
        flow_unit="m³/s",
    )
    return experiment, get_outlines(inputs.model_file)


def _read_observed_flow(source: Source, column: str, rain: pd.DataFrame, warn: Warn) -> pd.Series:
    """At the times of `rain`."""
    series = read_series(source, warn)
    name = find_column(source, series, column, setting="observed")
    return align_to_rain(source, series[[name]], rain)[name]
