"""`spate calibrate`: fit a basin model to gauged flow, and test it on later floods."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spate.compute import map_parallel
from spate.errors import InputWarning, cite_flag
from spate.hydrology.basin_model import BasinModel, compute_mean_capacity_scale
from spate.hydrology.calibration import DEFAULT_DAILY_PET, RUN_COUNT, CalibrationProblem
from spate.hydrology.floods import count_steps_before, split_between_floods
from spate.hydrology.simulation import compute_gap_mask, simulate
from spate.hydrology.skill import MIN_STEP_COUNT, compare_floods, compute_skill
from spate.io.basin_models.calibrated import FILE_NAME
from spate.io.basin_models.reader import write_calibrated_model
from spate.io.tables.writer import write_csv
from spate.report.catchments import calibration as report
from spate.report.catchments.contribution import build_contribution_headline
from spate.settings import CalibrateSettings
from spate.settings.catchments import SimulationOptions
from spate.workflows.catchments.steps.map_features import load_model_features
from spate.workflows.catchments.steps.model_inputs import (
    describe_model,
    load_model,
    require_capacity,
)
from spate.workflows.catchments.steps.observations import Observations, read_observations
from spate.workflows.catchments.steps.simulation import write_simulation
from spate.workflows.catchments.steps.simulation_inputs import (
    SimulationInputs,
    build_simulation_inputs,
    read_pet,
    read_rain,
)
from spate.workflows.catchments.steps.summaries import (
    CalibrationSummary,
    GaugeSkill,
    Skill,
    tabulate_contribution,
)
from spate.workflows.protocol import Context, Result

_FITTED_FRACTION = 2 / 3  # of the floods, without a `test_from`
_MIN_PEAK_RADIUS = 12  # hours from a gauged peak within which the simulated one is sought


@dataclass(frozen=True)
class CalibrationInputs:
    simulation: SimulationInputs
    observations: Observations
    fitted_flows: pd.DataFrame  # by element, up to the test period


def load_inputs(settings: CalibrateSettings, context: Context) -> CalibrationInputs:
    warn = context.progress.warn
    model_file = replace(load_model(settings.basins, settings.reservoirs, warn), calibration=None)
    describe_model(model_file, context)
    options = SimulationOptions(gauges=settings.gauges, basin_wide_rain=settings.basin_wide_rain)
    rain = read_rain(settings.rain, warn)
    inputs = build_simulation_inputs(model_file, rain, settings.rain, options, context)
    model, rain = inputs.basin_model, inputs.forcing.rain
    require_capacity(settings.rain, model, len(rain), len(rain), RUN_COUNT)
    if settings.pet:
        pet = read_pet(settings.pet, rain.index, context)
        inputs = replace(inputs, forcing=replace(inputs.forcing, pet=pet))
    else:
        cause = f"No potential evaporation was given, so {DEFAULT_DAILY_PET:g} mm a day is assumed."
        warn(InputWarning(cause, t"Give {cite_flag('pet')} if you have it.", setting="pet"))
    if missing_count := rain.isna().any(axis=1).sum():
        cause = (
            f"the rain is missing in {missing_count:,} of its steps. The flow that depends on "
            "them is blank, and is neither fitted nor tested."
        )
        warn(settings.rain.make_warning(cause))
    observations = read_observations(settings.observed, model.network, rain, warn)
    areas = model.network.upstream_areas
    gauges = (f"{name} ({areas[e]:,.4g} km²)" for name, e in observations.elements.items())
    context.add_note("observed", f"Gauges: {', '.join(gauges)}.")
    return CalibrationInputs(
        inputs, observations, _select_fitted_flows(settings, inputs, observations, context)
    )


def run(
    settings: CalibrateSettings, inputs: CalibrationInputs, context: Context
) -> Result[CalibrationSummary]:
    directory, progress = context.output_directory, context.progress
    model_file, forcing = inputs.simulation.model_file, inputs.simulation.forcing

    def map_tasks[T, R](function: Callable[[T], R], tasks: Iterable[T]) -> Iterable[R]:
        return progress.track_estimated(map_parallel(function, tasks), 100)

    progress.start_stage("Calibrating", 0.75)
    problem = CalibrationProblem(inputs.simulation.basin_model, forcing, inputs.fitted_flows)
    calibration = problem.fit(settings.seed, map_tasks)

    progress.start_stage("Testing", 0.9)
    model = replace(problem.model, calibration=calibration)
    simulation = simulate(model, forcing, extend=False)
    observed, elements = inputs.observations.flows, inputs.observations.elements
    simulated = simulation.tabulate_flows({g: simulation.outflows[elements[g]] for g in observed})
    split = len(inputs.fitted_flows)
    radius = max(round(_MIN_PEAK_RADIUS / model.step), model.response_steps // 2, 1)
    periods = {"calibration": slice(split), "test": slice(split, None)}

    def score_period(gauge: str, rows: slice) -> Skill | None:
        scores = compute_skill(simulated[gauge][rows], observed[gauge][rows], radius)
        return Skill(**scores) if scores else None

    gauges = {
        gauge: GaugeSkill(
            element=elements[gauge],
            area_km2=model.network.upstream_areas[elements[gauge]],
            calibration=score_period(gauge, periods["calibration"]),
            test=score_period(gauge, periods["test"]),
        )
        for gauge in observed
    }
    main = observed.columns[0]
    test_skill = gauges[main].test
    calibration = calibration.update(test_nse=test_skill.nse if test_skill else None)
    test_from = observed.index[split] if split < len(observed) else None
    skill = pd.DataFrame(
        {"gauge": gauge, "period": period, **dict(scores)}
        for gauge, result in gauges.items()
        for period in periods
        if (scores := getattr(result, period))
    ).reindex(columns=["gauge", "period", *report.SKILL_TITLES])
    floods = compare_floods(simulated[main], observed[main], radius)
    floods.insert(0, "period", np.where(floods.index.isin(observed.index[:split]), *periods))

    write_calibrated_model(directory / FILE_NAME, model_file, calibration)
    write_csv(directory / "skill.csv", skill)
    write_csv(directory / "floods.csv", floods.reset_index())
    paired = observed.add_suffix(" observed").join(simulated.add_suffix(" simulated"))
    write_csv(directory / "gauges.csv", paired.reset_index())
    simulation = replace(simulation, model=replace(model, calibration=calibration))
    flows = write_simulation(simulation, load_model_features(model_file, None, context), context)
    parameters = _list_parameters(simulation.model)
    fields = dict(flows.summary) | {
        "title": "Calibration",
        "headline": [
            *report.build_calibration_headline(skill, main, test_from),
            f"Give {FILE_NAME} as the model of a simulation or of design storms.",
            *build_contribution_headline(tabulate_contribution(flows.summary)),
        ],
        "model": FILE_NAME,
        "test_from": test_from,
        "parameters": parameters,
        "gauges": gauges,
    }
    section = report.build_calibration_section(
        observed, simulated, test_from, skill, floods, parameters
    )
    return Result(CalibrationSummary.model_validate(fields), [section, *flows.sections])


def _select_fitted_flows(
    settings: CalibrateSettings,
    inputs: SimulationInputs,
    observations: Observations,
    context: Context,
) -> pd.DataFrame:
    flows, source = observations.flows, settings.observed
    if settings.test_from:
        source = replace(source, setting="test_from")
        split = count_steps_before(flows.index, settings.test_from)
        if flows[split:].count().max() < MIN_STEP_COUNT:
            raise source.make_error(
                f"it has fewer than {MIN_STEP_COUNT} values with rain from {settings.test_from}.",
                t"Give an earlier {cite_flag('test_from')}.",
            )
    else:
        main_flow = flows.dropna(axis=1, how="all").iloc[:, 0].to_numpy()
        [split] = split_between_floods(main_flow, np.array([_FITTED_FRACTION])).tolist() or [None]
    gap_mask = compute_gap_mask(inputs.basin_model, inputs.forcing, len(flows))
    flows = flows.mask(pd.Series(gap_mask, flows.index), axis=0)[:split]
    is_usable = (flows.count() >= MIN_STEP_COUNT) & (flows.max() > flows.min())
    cause = f"{MIN_STEP_COUNT} varying values with known rain before the test period"
    if not is_usable.any():
        raise source.make_error(
            f"no gauge has {cause}.",
            t"Give a longer record, or a later {cite_flag('test_from')}.",
        )
    for gauge in flows.columns[~is_usable]:
        context.progress.warn(source.make_warning(f"'{gauge}' is not fitted: it lacks {cause}."))
    return flows.loc[:, is_usable].rename(columns=observations.elements)


def _list_parameters(model: BasinModel) -> dict[str, float]:
    assert model.calibration
    fitted = model.calibration
    return {
        "production_capacity_mm": fitted.capacity_factor * compute_mean_capacity_scale(model),
        "routing_capacity_mm": fitted.routing_capacity,
        "exchange_mm_per_hour": fitted.exchange,
        "lag_factor": fitted.lag_factor,
        "travel_time_factor": fitted.travel_time_factor,
        "initial_production_level": fitted.start_levels.production,
    }
