"""The parameters of a sub-basin model: multipliers of curve numbers, lags and travel times."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.sensitivity.experiment import Simulator
from spate.sensitivity.sobol import Ranges

MULTIPLIER_LIMITS: tuple[float, float] = (0.01, 100)
_SUBBASIN_RANGES = {"curve_number": (0.85, 1.15), "lag": (0.5, 2.0)}
_ROUTING_RANGE = (0.5, 2.0)


def make_default_ranges(subbasin_names: Sequence[str]) -> Ranges:
    return {
        f"{parameter} {name}": bounds
        for parameter, bounds in _SUBBASIN_RANGES.items()
        for name in subbasin_names
    } | {"routing": _ROUTING_RANGE}


def make_simulator(simulate_outlet: Callable[[Array, Array, float], Array]) -> Simulator:
    """`simulate_outlet` takes the multipliers of the curve numbers, of the lags and of routing."""

    def simulate_batch(parameter_sets: Array) -> Array:
        curve_numbers, lags = np.split(parameter_sets[:, :-1], 2, axis=1)
        flows = map(simulate_outlet, curve_numbers, lags, parameter_sets[:, -1], strict=True)
        return np.column_stack(list(flows))

    return simulate_batch


def find_largest_flood(outlet_flow: Array, event_rain: Array, response_steps: int) -> slice:
    """The time steps from the start of the storm that causes the peak to the end of its runoff.

    `event_rain` is the rain before each step since the losses were last reset.
    """
    peak_step, margin = int(np.nanargmax(outlet_flow)), 2 * response_steps
    earlier = event_rain[: max(peak_step - margin, 0) + 1]
    resets = np.flatnonzero((np.diff(earlier, prepend=0) < 0) | (earlier == 0))
    return slice(int(resets.max(initial=0)), peak_step + margin + 1)


def tabulate_subbasin_indices(
    total_indices: pd.Series, subbasin_names: Sequence[str]
) -> pd.DataFrame:
    """For each sub-basin, the indices of its two parameters and their sum, `both`."""
    indices = total_indices.clip(lower=0).fillna(0)
    table = pd.DataFrame(
        {
            parameter: [indices[f"{parameter} {name}"] for name in subbasin_names]
            for parameter in _SUBBASIN_RANGES
        }
    )
    return table.assign(both=table.sum(axis=1), name=subbasin_names)
