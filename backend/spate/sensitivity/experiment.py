"""A Monte Carlo experiment: a model with its forcing, its parameter ranges and an objective."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.sensitivity.lumped import LANE_COUNT
from spate.sensitivity.objectives import Objective
from spate.sensitivity.sobol import Ranges

type Simulator = Callable[[Array], Array]  # up to LANE_COUNT parameter sets -> flow by step and run

_MAX_TASK_COUNT = 200


@dataclass(frozen=True)
class Experiment:
    model_title: str
    ranges: Ranges
    simulator: Simulator
    objective: Objective
    observed: pd.Series  # NaN at the time steps that are not scored
    flow_unit: str

    def evaluate_objective(self, parameter_sets: Array) -> Array:
        batches = np.split(parameter_sets, range(LANE_COUNT, len(parameter_sets), LANE_COUNT))
        return np.concatenate(
            [self.objective(self.simulator(batch))[: len(batch)] for batch in batches]
        )

    def simulate_flow(self, parameters: Array) -> pd.Series:
        return pd.Series(self.simulator(parameters[None])[:, 0], self.observed.index)


def split_tasks(design: Array) -> list[Array]:
    """The parameter sets of `design`, in order, divided among parallel tasks."""
    parameter_sets = design.reshape(-1, design.shape[-1])
    task_count = min(_MAX_TASK_COUNT, math.ceil(len(parameter_sets) / LANE_COUNT))
    return np.array_split(parameter_sets, task_count)
