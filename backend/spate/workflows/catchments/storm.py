"""`spate storm`: the peaks and hydrographs of design storms."""

from spate.settings import StormSettings
from spate.workflows.catchments.steps.model_inputs import describe_model, load_model
from spate.workflows.catchments.steps.simulation import write_hms_model
from spate.workflows.catchments.steps.storms import StormInputs, load_storm_inputs, run_storms
from spate.workflows.catchments.steps.summaries import StormSummary
from spate.workflows.protocol import Context, Result


def load_inputs(settings: StormSettings, context: Context) -> StormInputs:
    model = load_model(settings.basins, settings.reservoirs, context.progress.warn)
    describe_model(model, context)
    return load_storm_inputs(settings, model, settings.basins, context)


def run(settings: StormSettings, inputs: StormInputs, context: Context) -> Result[StormSummary]:
    write_hms_model(inputs.model, context.output_directory)
    return run_storms(settings, inputs, context)
