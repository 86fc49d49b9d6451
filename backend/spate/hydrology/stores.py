"""GR4H's production and routing stores (Perrin et al. 2003; Mathevet 2005), in mm and hours.

The rates are per hour, and are integrated over steps of at most an hour, so that one set of
parameters serves any time step.
"""

from math import ceil, sqrt, tanh

import numpy as np

from spate.compute import Array, kernel

_PERCOLATION_SCALE = 21 / 4  # of the production store's capacity
_ROUTED_FRACTION = 0.9  # the rest of the runoff bypasses the routing store


@kernel
def run_production_store(
    rain: Array, pet: Array, capacity: float, level: float, step: float
) -> tuple[Array, Array]:
    """The runoff and the level in each step. A level is a fraction of `capacity`."""
    runoff, levels = np.empty(rain.size), np.empty(rain.size)
    for t in range(rain.size):
        net_rain = rain[t] - pet[t]
        ratio = tanh(abs(net_rain) / capacity)
        if net_rain > 0:
            filled = (level + ratio) / (1 + level * ratio)
            direct = max(net_rain - (filled - level) * capacity, 0.0)
        else:
            filled, direct = level * (1 - ratio) / (1 + (1 - level) * ratio), 0.0
        level = filled / sqrt(sqrt(1 + step * (filled / _PERCOLATION_SCALE) ** 4))
        runoff[t], levels[t] = direct + (filled - level) * capacity, level
    return runoff, levels


@kernel
def run_routing_store(
    inflow: Array, capacity: float, exchange: float, level: float, step: float
) -> tuple[Array, Array]:
    """The outflow and the level in each step. `exchange` is the gain per hour of a full store."""
    outflow, levels = np.zeros(inflow.size), np.empty(inflow.size)
    substep_count = ceil(step - 1e-9) if step > 1 else 1
    substep = step / substep_count
    for t in range(inflow.size):
        depth = inflow[t] / substep_count
        for _ in range(substep_count):
            gain = exchange * substep * level**3 * sqrt(level)
            filled = max(level + (_ROUTED_FRACTION * depth + gain) / capacity, 0.0)
            level = filled / sqrt(sqrt(1 + substep * filled**4))
            bypass = max((1 - _ROUTED_FRACTION) * depth + gain, 0.0)
            outflow[t] += (filled - level) * capacity + bypass
        levels[t] = level
    return outflow, levels


def estimate_routing_level(hourly_outflow: float, capacity: float) -> float:
    """The level at which the routing store releases `hourly_outflow` mm an hour."""
    return (4 * hourly_outflow / capacity) ** 0.2
