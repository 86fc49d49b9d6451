"""`spate demo`: any of the four questions, on a real DEM and simulated records."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spate.io.runs.summary import Layer
from spate.settings import WORKFLOWS, DemoSettings
from spate.settings.base import Settings
from spate.workflows.demo.steps import simulated_inputs
from spate.workflows.protocol import Context, Result
from spate.workflows.registry import execute_command


@dataclass(frozen=True)
class Demo:
    write_inputs: Callable[[Path], dict[str, Any]]
    title: str
    notice: str
    layers: tuple[Layer, ...] = ()


_DEM_CREDIT = "The DEM is real (the Jacksboro Fault, Tennessee, from Matplotlib's sample data), but"
_FLOOD_LAYER = Layer(
    path="inputs/simulated_floods.gpkg", title="Simulated floods", visible=True, colour="#d55e00"
)
_DEMOS = {
    "map": Demo(
        simulated_inputs.write_map_inputs,
        "flood susceptibility from simulated floods",
        f"{_DEM_CREDIT} the floods, rain, land cover and noise are simulated.",
        (_FLOOD_LAYER,),
    ),
    "catchment": Demo(
        simulated_inputs.write_catchment_inputs,
        "sub-basin importance under simulated rain",
        f"{_DEM_CREDIT} the rain and its gauges are simulated.",
    ),
    "sensitivity": Demo(
        simulated_inputs.write_sensitivity_inputs,
        "sensitivity of HyMod on a simulated river",
        "The weather and the flow are simulated.",
    ),
    "temperature": Demo(
        simulated_inputs.write_temperature_inputs,
        "what drives a simulated river's temperature",
        "All is simulated: the water follows the air of the last week, cools with high flow, and "
        "does not depend on the wind.",
    ),
}


def load_inputs(settings: DemoSettings, context: Context) -> Settings:
    """Write the simulated inputs, and return the settings of the command to demonstrate."""
    directory = context.output_directory / "inputs"
    directory.mkdir()
    values = _DEMOS[settings.question].write_inputs(directory)
    context.add_note("question", _DEMOS[settings.question].notice)
    return WORKFLOWS[settings.question].parse(values, directory)


def run(settings: DemoSettings, study: Settings, context: Context) -> Result:
    demo, result = _DEMOS[settings.question], execute_command(study, context)
    summary = result.summary.update(
        title=f"Demo: {demo.title}",
        headline=[f"This is a demonstration. {demo.notice}", *result.summary.headline],
        layers=[*demo.layers, *result.summary.layers],
    )
    return Result(summary, result.sections, study)
