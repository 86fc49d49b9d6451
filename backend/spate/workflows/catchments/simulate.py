"""`spate simulate`: from rain to the flow of each sub-basin and of the outlet."""

from dataclasses import replace

from spate.hydrology.simulation import simulate
from spate.settings import SimulateSettings
from spate.workflows.catchments.steps.simulation import (
    RecordInputs,
    load_record_inputs,
    write_hms_model,
    write_simulation,
)
from spate.workflows.catchments.steps.simulation_inputs import (
    check_rain_gaps,
    load_simulation_inputs,
    read_pet,
)
from spate.workflows.catchments.steps.summaries import SimulationSummary, merge_results
from spate.workflows.catchments.steps.what_if import run_what_if
from spate.workflows.protocol import Context, Result


def load_inputs(settings: SimulateSettings, context: Context) -> RecordInputs:
    warn = context.progress.warn
    inputs = load_simulation_inputs(settings.basins, settings, context, settings.reservoirs)
    if settings.pet and inputs.basin_model.calibration:
        pet = read_pet(settings.pet, inputs.forcing.rain.index, context)
        inputs = replace(inputs, forcing=replace(inputs.forcing, pet=pet))
    elif settings.pet:
        warn(settings.pet.make_warning("it is not used, as only a calibrated model evaporates."))
    check_rain_gaps(settings.rain, inputs, warn)
    return load_record_inputs(inputs, settings, settings, context)


def run(
    settings: SimulateSettings, inputs: RecordInputs, context: Context
) -> Result[SimulationSummary]:
    context.progress.start_stage("Simulating", 0.4)
    simulation = simulate(inputs.simulation.basin_model, inputs.simulation.forcing)
    context.progress.start_stage("Writing the flows", 0.9)
    write_hms_model(simulation.model, context.output_directory)
    flows = write_simulation(simulation, inputs.what_if.features, context)
    what_if = run_what_if(settings, inputs.what_if, simulation, context)
    return merge_results(SimulationSummary, flows, *what_if, title=flows.summary.title)
