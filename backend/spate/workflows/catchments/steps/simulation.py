"""The output files of a simulation."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from spate.compute import split_tiles
from spate.elements import Reservoir
from spate.errors import InputWarning, Warn
from spate.hydrology.basin_model import BasinModel
from spate.hydrology.contribution import compute_contribution
from spate.hydrology.network import OUTLET, Flows
from spate.hydrology.simulation import Simulation
from spate.io.basin_models.hms import write_hms_basin
from spate.io.basin_models.hydrographs import write_hydrographs
from spate.io.basin_models.reader import ModelFile
from spate.io.tables.series import format_time_step
from spate.io.tables.writer import write_csv
from spate.report.catchments.simulation import (
    build_simulation_section,
    describe_calibration,
    format_rounded,
)
from spate.settings.catchments import SimulationOptions, WhatIfOptions
from spate.workflows.catchments.steps.contribution import write_contribution, write_peak_shares
from spate.workflows.catchments.steps.map_features import MapFeatures
from spate.workflows.catchments.steps.simulation_inputs import SimulationInputs, build_basin_model
from spate.workflows.catchments.steps.summaries import (
    Balance,
    FlowSummary,
    SimulationSummary,
    merge_results,
)
from spate.workflows.catchments.steps.what_if import WhatIfInputs, load_what_if
from spate.workflows.protocol import Context, Result

DISCHARGE_FILE, TOTAL_FLOW_FILE = "discharge.csv", "total_flow.csv"
_STEPS_BEFORE_PEAK, _STEPS_AFTER_PEAK = 24, 48


@dataclass(frozen=True)
class RecordInputs:
    """What a simulation of a rain record needs, with its what-if questions."""

    simulation: SimulationInputs
    what_if: WhatIfInputs


def load_record_inputs(
    inputs: SimulationInputs, options: SimulationOptions, what_if: WhatIfOptions, context: Context
) -> RecordInputs:
    def build_model(model_file: ModelFile) -> BasinModel:
        model = build_basin_model(model_file, inputs.basin_model.step, options)
        if what_if.antecedent == "normal":
            return replace(model, initial_levels=inputs.basin_model.initial_levels)
        return model.set_antecedent_moisture(what_if.antecedent)

    return RecordInputs(
        replace(inputs, basin_model=build_model(inputs.model_file)),
        load_what_if(what_if, inputs.model_file, build_model, context),
    )


def write_simulation(
    simulation: Simulation, features: MapFeatures | None, context: Context
) -> Result[SimulationSummary]:
    directory, outlet = context.output_directory, simulation.outlet
    discharge = simulation.local_flows | {
        OUTLET: simulation.outflows[simulation.model.network.outlet_name]
    }
    _write_flows(directory / DISCHARGE_FILE, simulation, discharge)
    _write_flows(directory / TOTAL_FLOW_FILE, simulation, simulation.total_flows)
    rows = select_largest_flood(outlet)
    write_largest_flood(
        directory, outlet.iloc[rows], simulation.tabulate_flows(simulation.local_flows, rows)
    )
    contribution = compute_contribution(simulation)
    write_peak_shares(contribution, directory)
    falls = contribution.table["peak_fall_percent"].sort_values(ascending=False)
    write_csv(directory / "peak_fall.csv", falls.reset_index())

    balance = simulation.balance
    sentence = (
        f"Of {balance.rain_mm:,.0f} mm of rain, {balance.rain_mm - balance.losses_mm:,.0f} mm ran "
        f"off. The simulated peak at the outlet is {format_rounded(outlet.max(), 4)} m³/s, at "
        f"{outlet.idxmax():%Y-%m-%d %H:%M}."
    )
    if not outlet.max() > 0:
        sentence = f"None of the {balance.rain_mm:,.0f} mm of rain ran off."
    elif simulation.gap_mask.any():
        sentence += f" The flow is unknown in {simulation.gap_mask.sum():,} steps."
    flows = Result(summarize_flows(simulation, sentence, context.progress.warn), [])
    section = Result(flows.summary.update(headline=[]), [build_simulation_section(simulation)])
    return merge_results(
        SimulationSummary,
        flows,
        write_contribution(contribution.table, features, directory),
        section,
        title="Simulated flows",
        peak_fall_percent=falls.to_dict(),
    )


def summarize_flows(simulation: Simulation, sentence: str, warn: Warn) -> FlowSummary:
    """The headline is `sentence`, and whether the model is calibrated."""
    _check_reservoir_tables(simulation, warn)
    balance = simulation.balance
    return FlowSummary(
        title="Flows",
        headline=[sentence, describe_calibration(simulation.model.calibration)],
        calibrated=bool(simulation.model.calibration),
        time_step=format_time_step(simulation.times[1] - simulation.times[0]),
        peak_m3s=simulation.outlet.max(),
        balance=Balance(
            rain_mm=balance.rain_mm,
            losses_mm=balance.losses_mm,
            outflow_mm=balance.outflow_mm,
            still_on_its_way_mm=balance.storage_mm,
            error_percent=balance.error_percent,
        ),
    )


def write_hms_model(model: BasinModel, directory: Path, unit_system: str = "metric") -> None:
    """The model as it was simulated. HEC-HMS has no equivalent of a calibrated one."""
    if not model.calibration:
        write_hms_basin(directory / "model.basin", list(model.elements), unit_system)


def select_largest_flood(outlet: pd.Series) -> slice:
    peak = int(outlet.argmax())
    return slice(max(peak - _STEPS_BEFORE_PEAK, 0), peak + _STEPS_AFTER_PEAK + 1)


def write_largest_flood(directory: Path, outlet: pd.Series, flows: pd.DataFrame) -> None:
    """The hydrographs that the QGIS panel plots."""
    flood, path = pd.concat([outlet, flows], axis=1), directory / "largest_flood.json"
    flood.to_json(path, orient="split", date_format="iso", date_unit="s")


def _write_flows(path: Path, simulation: Simulation, flows: Flows) -> None:
    row_ranges = split_tiles(len(simulation.times), len(flows))
    blocks = (simulation.tabulate_flows(flows, rows).to_numpy() for rows in row_ranges)
    write_hydrographs(path, simulation.times, list(flows), blocks)


def _check_reservoir_tables(simulation: Simulation, warn: Warn) -> None:
    for reservoir in simulation.model.elements:
        if not (isinstance(reservoir, Reservoir) and reservoir.name in simulation.outflows):
            continue
        peak = simulation.outflows[reservoir.name].max()
        if reservoir.is_throttled and peak > 1.01 * reservoir.outflow[-2]:
            cause = f"{reservoir.name} fills and spills: its outflow reaches {peak:,.4g} m³/s."
            warn(InputWarning(cause, setting="reservoirs"))
        elif peak > reservoir.outflow[-1]:
            cause = (
                f"The outflow of {reservoir.name} reaches {peak:,.4g} m³/s, past the end of its "
                "table, whose last segment was extrapolated."
            )
            warn(InputWarning(cause, "Extend the table.", setting="reservoirs"))
