"""The section on the run of a built-in model with the highest objective."""

import pandas as pd
from matplotlib.figure import Figure

from spate.compute import Array
from spate.report.drawing import create_panels, format_date_axis
from spate.report.page import Picture, Section, Table
from spate.sensitivity.experiment import Experiment

_PLOTTED_STEP_COUNT = 1095  # before the last observation


def build_best_run_section(experiment: Experiment, parameters: Array, score: float) -> Section:
    flow = experiment.simulate_flow(parameters)
    table = pd.DataFrame({"Value": parameters}, list(experiment.ranges))
    return Section(
        "The best run",
        [
            Picture(
                f"The run with the highest {experiment.objective.name}, {score:.3g}.",
                lambda: _draw_hydrograph(flow, experiment.observed, experiment.flow_unit),
            ),
            Table("Its parameters", table, ".4g", collapsed=True),
        ],
    )


def _draw_hydrograph(flow: pd.Series, observed: pd.Series, unit: str) -> Figure:
    figure, [axes] = create_panels(1, 1, 2.8)
    first_step = 0
    if observed.count():
        first_step = max(flow.index.get_loc(observed.last_valid_index()) - _PLOTTED_STEP_COUNT, 0)
        axes.plot(observed.iloc[first_step:], color="black", lw=0.7, label="Observed")
    axes.plot(flow.iloc[first_step:], lw=0.9, label="Simulated")
    axes.set_ylabel(f"Flow ({unit})")
    axes.legend()
    format_date_axis(axes)
    return figure
