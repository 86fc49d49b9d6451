"""Design storms on a basin model: their inputs, their peaks and their hydrographs."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import pandas as pd

from spate.errors import InputError, InputWarning, cite_flag
from spate.hydrology.basin_model import BasinModel
from spate.hydrology.contribution import compute_contribution
from spate.hydrology.design_storms import DesignStorm, choose_time_step, compute_areal_reduction
from spate.hydrology.network import OUTLET, Network
from spate.hydrology.rain import compute_record_depth
from spate.hydrology.simulation import Forcing, Simulation, simulate
from spate.io.basin_models.reader import ModelFile
from spate.io.basin_models.storm_depths import read_storm_depths
from spate.io.tables.writer import write_csv
from spate.report.catchments import storms as report
from spate.settings.catchments import StormOptions
from spate.settings.source import Source
from spate.workflows.catchments.steps.contribution import write_contribution
from spate.workflows.catchments.steps.model_inputs import check_stability, require_capacity
from spate.workflows.catchments.steps.simulation import summarize_flows, write_largest_flood
from spate.workflows.catchments.steps.summaries import StormSummary, merge_results
from spate.workflows.catchments.steps.what_if import WhatIfInputs, load_what_if, run_what_if
from spate.workflows.protocol import Context, Result

_START_TIME = pd.Timestamp("2000-01-01")  # arbitrary; the outputs count hours from it
_MAX_POINT_AREA = 25  # km², up to which a point depth stands for the mean


@dataclass(frozen=True)
class StormInputs:
    model: BasinModel
    storms: list[DesignStorm]
    what_if: WhatIfInputs


def load_storm_inputs(
    settings: StormOptions, model_file: ModelFile, source: Source, context: Context
) -> StormInputs:
    """`source` is the file that `model_file` came from."""
    network = Network(model_file.elements, 1)
    storms = _list_storms(settings, network.upstream_areas[network.outlet_name], context)
    probe = BasinModel(model_file.elements, 1, calibration=model_file.calibration)
    step = settings.step / 60 if settings.step else choose_time_step(probe.network, storms)

    def build_model(file: ModelFile) -> BasinModel:
        model = BasinModel(file.elements, step, np.inf, file.calibration)
        return model.set_antecedent_moisture(settings.antecedent)

    model, step_count = build_model(model_file), ceil(max(s.duration for s in storms) / step)
    require_capacity(source, model, step_count, step_count, len(storms))
    check_stability(source, model, context.progress.warn)
    return StormInputs(model, storms, load_what_if(settings, model_file, build_model, context))


def run_storms(
    settings: StormOptions, inputs: StormInputs, context: Context
) -> Result[StormSummary]:
    directory, progress = context.output_directory, context.progress

    def simulate_storm(model: BasinModel, storm: DesignStorm) -> Simulation:
        return simulate(model, _build_forcing(model, storm, settings.pattern))

    progress.start_stage("Simulating the storms", 0.6)
    tables = []
    for storm in progress.track(inputs.storms, len(inputs.storms)):
        table = _tabulate_peaks(simulate_storm(inputs.model, storm), storm)
        if scenario := inputs.what_if.scenario:
            table["scenario_peak_m3s"] = _tabulate_flows(simulate_storm(scenario, storm)).max()
        tables.append(table.reset_index())
    peaks = pd.concat(tables, keys=range(len(tables)))
    groups = peaks.groupby(["name", "return_period_years"], dropna=False)["peak_m3s"]
    peaks["critical"] = groups.rank("first", ascending=False) == 1
    write_csv(directory / "peaks.csv", peaks)

    progress.start_stage("Writing the hydrographs", 0.9)
    outlet_peaks = peaks[peaks["name"] == OUTLET].droplevel(1)
    critical = outlet_peaks[outlet_peaks["critical"]]
    _check_duration_range(outlet_peaks, settings, context)
    hydrographs = {
        inputs.storms[index].label: _tabulate_flows(
            simulate_storm(inputs.model, inputs.storms[index])
        )
        for index in critical.index
    }
    table = pd.concat(hydrographs, names=["storm"]).reset_index(allow_duplicates=True)
    write_csv(directory / "hydrographs.csv", table)

    design = critical.loc[critical["peak_m3s"].idxmax()]
    simulation = simulate_storm(inputs.model, inputs.storms[design.name])
    rain = simulation.forcing.rain.iloc[:, 0].rename("rain_mm")
    write_csv(directory / "hyetograph.csv", _index_by_hours(rain).reset_index())
    local_flows = _index_by_hours(simulation.tabulate_flows(simulation.local_flows))
    local_flows.index = local_flows.index.map("{:.3g} h".format)
    write_largest_flood(directory, simulation.outlet.set_axis(local_flows.index), local_flows)
    sentence = report.describe_storm(
        design, _list_conditions(settings), len(outlet_peaks) > len(critical)
    )
    section = report.build_storm_section(peaks, design, _index_by_hours(rain), hydrographs)
    contribution = compute_contribution(simulation).table
    return merge_results(
        StormSummary,
        Result(summarize_flows(simulation, sentence, progress.warn), [section]),
        write_contribution(contribution, inputs.what_if.features, directory),
        *run_what_if(settings, inputs.what_if, simulation, context),
        title="Design storms",
        storms=critical.to_dict("records"),
    )


def _list_storms(settings: StormOptions, area: float, context: Context) -> list[DesignStorm]:
    if source := settings.depths:
        depths = _select_depths(source, settings)
        if area > _MAX_POINT_AREA and not settings.areal_reduction:
            context.progress.warn(
                source.make_warning(
                    f"its depths are applied in full to all {area:,.0f} km².",
                    t"If they are depths at a point, use {cite_flag('areal_reduction')}.",
                )
            )
    else:
        depths = pd.DataFrame({0: {settings.duration: settings.depth}})
    setting, storms = "depths" if source else "depth", []
    for return_period, column in depths.items():
        curve = column.dropna()
        for duration in [settings.duration] if settings.duration else curve.index:
            storm = DesignStorm(duration, curve, return_period=return_period or None)
            if storm.depth > compute_record_depth(duration):
                raise InputError(
                    f"{storm.depth:g} mm in {duration:g} h is above the world records.",
                    "Give the depth in mm and the duration in hours.",
                    setting=setting,
                )
            reduction = compute_areal_reduction(area, duration) if settings.areal_reduction else 1
            storms.append(replace(storm, factor=settings.climate_factor * reduction))
    largest = max(storm.depth for storm in storms)
    context.add_note(setting, f"{len(storms)} to simulate, with up to {largest:.4g} mm.")
    return storms


def _list_conditions(settings: StormOptions) -> str:
    conditions = [f"{settings.pattern} pattern", f"{settings.antecedent} soil moisture"]
    conditions += ["after areal reduction"] * settings.areal_reduction
    conditions += [f"climate factor {settings.climate_factor:g}"] * (settings.climate_factor != 1)
    return ", ".join(conditions)


def _select_depths(source: Source, settings: StormOptions) -> pd.DataFrame:
    depths = read_storm_depths(source)
    if years := settings.return_period:
        if years not in depths:
            raise replace(source, setting="return_period").make_error(
                f"it has no return period of {years:g} years.",
                f"Use one of {', '.join(f'{period:g}' for period in depths)}.",
            )
        depths = depths[[years]]
    for _, column in depths.items():
        shortest, longest = column.first_valid_index(), column.last_valid_index()
        if settings.duration and not 0.99 * shortest <= settings.duration <= 1.01 * longest:
            raise replace(source, setting="duration").make_error(
                f"it has no depth for {settings.duration:g} h.",
                f"Give a duration from {shortest:.3g} to {longest:.3g} h.",
            )
    return depths


def _build_forcing(model: BasinModel, storm: DesignStorm, pattern: str) -> Forcing:
    """The first row is the storm's start, and nothing evaporates."""
    depths = np.r_[0, storm.build_hyetograph(pattern, model.step)]
    step = pd.Timedelta(hours=model.step).round("ms")
    rain = pd.Series(depths, pd.date_range(_START_TIME, periods=depths.size, freq=step))
    names = [basin.name for basin in model.subbasins]
    return Forcing(pd.DataFrame(dict.fromkeys(names, rain)), 0 * rain)


def _index_by_hours[T: (pd.DataFrame, pd.Series)](series: T) -> T:
    return series.set_axis(((series.index - _START_TIME) / pd.Timedelta("1h")).rename("hours"))


def _tabulate_flows(simulation: Simulation) -> pd.DataFrame:
    """The outflow of every element, after that of the outlet."""
    outlet = simulation.outflows[simulation.model.network.outlet_name]
    names = [element.name for element in simulation.model.elements if element.name != OUTLET]
    flows = {name: simulation.outflows.get(name, 0 * outlet) for name in names}
    return _index_by_hours(simulation.tabulate_flows({OUTLET: outlet} | flows))


def _tabulate_peaks(simulation: Simulation, storm: DesignStorm) -> pd.DataFrame:
    flows, network = _tabulate_flows(simulation), simulation.model.network
    columns = {
        "peak_m3s": flows.max(),
        "volume_m3": flows.sum() * 3600 * network.step,
        "time_to_peak_hours": flows.idxmax(),
        "area_km2": network.upstream_areas | {OUTLET: simulation.model.area},
        "storm": storm.label,
        "return_period_years": storm.return_period or np.nan,
        "duration_hours": storm.duration,
        "depth_mm": storm.depth,
    }
    return pd.DataFrame(columns, flows.columns.rename("name"))


def _check_duration_range(peaks: pd.DataFrame, settings: StormOptions, context: Context) -> None:
    """With nested blocks the longest storm holds all the others, so it is always critical."""
    durations, design = peaks["duration_hours"], peaks.loc[peaks["peak_m3s"].idxmax()]
    is_at_limit = design["duration_hours"] in (durations.min(), durations.max())
    if is_at_limit and durations.nunique() > 1 and settings.pattern != "alternating-block":
        context.progress.warn(
            InputWarning(
                f"The highest peak is at {design['duration_hours']:.3g} h, an end of the table's "
                "durations, so the critical duration may lie beyond it.",
                "Add durations to the table.",
                setting="depths",
            )
        )
