"""`spate basins`: from a DEM to sub-basins, reaches and outlets with the parameters of a model."""

from spate.settings import BasinsSettings
from spate.workflows.catchments.steps.basin_layers import (
    BasinLayers,
    load_basin_layers,
    write_basin_layers,
)
from spate.workflows.catchments.steps.summaries import BasinsSummary
from spate.workflows.protocol import Context, Result


def load_inputs(settings: BasinsSettings, context: Context) -> BasinLayers:
    return load_basin_layers(settings, context.create_child(0.85))


def run(settings: BasinsSettings, layers: BasinLayers, context: Context) -> Result[BasinsSummary]:
    context.progress.start_stage("Writing the sub-basins", 0.9)
    return write_basin_layers(layers, settings.hms_units, context.output_directory)
