"""`spate catchment`: sub-basins, a simulation or design storms, and importance, in one run."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spate.errors import InputError, cite_flag
from spate.hydrology.contribution import compute_contribution
from spate.hydrology.simulation import Simulation, simulate
from spate.settings import CatchmentSettings
from spate.workflows.catchments.steps.basin_layers import (
    BasinLayers,
    load_basin_layers,
    write_basin_layers,
)
from spate.workflows.catchments.steps.delineation import get_split_setting
from spate.workflows.catchments.steps.model_inputs import add_reservoirs
from spate.workflows.catchments.steps.ranking import TITLE, run_ranking, write_rankings
from spate.workflows.catchments.steps.ranking_inputs import (
    FlowRecord,
    RankingInputs,
    build_ranking_inputs,
)
from spate.workflows.catchments.steps.simulation import load_record_inputs, write_simulation
from spate.workflows.catchments.steps.simulation_inputs import (
    build_simulation_inputs,
    check_rain_gaps,
    read_rain,
)
from spate.workflows.catchments.steps.storms import StormInputs, load_storm_inputs, run_storms
from spate.workflows.catchments.steps.summaries import (
    CatchmentStormSummary,
    CatchmentSummary,
    merge_results,
    tabulate_contribution,
)
from spate.workflows.catchments.steps.what_if import WhatIfInputs, run_what_if
from spate.workflows.protocol import Context, Result

_CSV_SIGNIFICANT_DIGITS = 9


@dataclass(frozen=True)
class SimulatedRecord:
    simulation: Simulation
    what_if: WhatIfInputs
    ranking: RankingInputs


@dataclass(frozen=True)
class CatchmentInputs:
    layers: BasinLayers
    floods: SimulatedRecord | StormInputs


def load_inputs(settings: CatchmentSettings, context: Context) -> CatchmentInputs:
    """It simulates too, since a rain record is valid only if it produces a flood."""
    source, warn = settings.rain, context.progress.warn
    rain = read_rain(source, warn) if source else None  # before the delineation, which is slower
    layers = load_basin_layers(settings, context.create_child(0.15))
    if len(layers.subbasins) < 2:
        setting = get_split_setting(settings)
        raise InputError(
            "There is only one sub-basin, and a ranking needs at least 2.",
            t"Change {cite_flag(setting)} to give more.",
            setting=setting,
        )
    model = add_reservoirs(layers.model, settings.reservoirs)
    if not source:
        return CatchmentInputs(layers, load_storm_inputs(settings, model, settings.dem, context))
    simulation_inputs = build_simulation_inputs(model, rain, source, settings, context)
    check_rain_gaps(source, simulation_inputs, warn)
    inputs = load_record_inputs(simulation_inputs, settings, settings, context)

    context.progress.start_stage("Simulating", 0.2)
    simulation = simulate(inputs.simulation.basin_model, inputs.simulation.forcing)
    record = FlowRecord(
        _round_to_csv_precision(simulation.tabulate_flows(simulation.local_flows)),
        _round_to_csv_precision(simulation.outlet),
        _round_to_csv_precision(simulation.tabulate_flows(simulation.total_flows)),
        compute_contribution(simulation).table,
    )
    remedy = "Give a longer record, or fill its gaps."
    ranking = build_ranking_inputs(record, settings, source, remedy)
    return CatchmentInputs(layers, SimulatedRecord(simulation, inputs.what_if, ranking))


def run(settings: CatchmentSettings, inputs: CatchmentInputs, context: Context) -> Result:
    directory, floods = context.output_directory, inputs.floods
    context.progress.start_stage("Writing the sub-basins", 0.25)
    basins = write_basin_layers(inputs.layers, settings.hms_units, directory)
    opening = Result(basins.summary.update(layers=[]), [])
    appendix = Result(opening.summary.update(headline=[]), basins.sections)
    if isinstance(floods, StormInputs):
        storms = run_storms(settings, floods, context.create_child(0.95))
        write_rankings(directory, [], tabulate_contribution(storms.summary))
        return merge_results(CatchmentStormSummary, opening, storms, appendix, title=TITLE)
    simulation, features = floods.simulation, floods.what_if.features
    return merge_results(
        CatchmentSummary,
        opening,
        write_simulation(simulation, features, context),
        *run_what_if(settings, floods.what_if, simulation, context),
        run_ranking(settings, floods.ranking, features, context.create_child(0.95)),
        appendix,
        title=TITLE,
    )


def _round_to_csv_precision[T: (pd.DataFrame, pd.Series)](flows: T) -> T:
    """So that the ranking equals that of `spate importance` on this run's discharge.csv."""
    exponent = np.floor(np.log10(flows.abs().mask(flows == 0, 1)))
    scale = 10 ** (_CSV_SIGNIFICANT_DIGITS - 1 - exponent)
    return (flows * scale).round() / scale
