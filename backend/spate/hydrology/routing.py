"""Muskingum, lag and level-pool routing. Times are in hours, and flows in m³/s."""

from math import ceil

import numpy as np

from spate.compute import Array, kernel
from spate.elements import Element, LagReach, Reach, Reservoir

_MAX_SUBSTEPS = 300
_MAX_DRAIN_TIME = 30 * 24


def route_element(element: Element, inflow: Array, step: float) -> Array:
    """As in HEC-HMS, a negative flow from an unstable reach is passed on as zero."""
    match element:
        case Reservoir():
            return _route_reservoir(element, inflow, inflow, step)
        case Reach() if is_unstable(element, step):
            return np.maximum(_route_linear(element, inflow, step), 0)
    return _route_linear(element, inflow, step)


def route_component(element: Element, component: Array, inflow: Array, step: float) -> Array:
    """The part of the outflow that entered as `component` of `inflow`. The parts are additive."""
    match element:
        case Reservoir():
            return _route_reservoir(element, component, inflow, step)
        case Reach() if is_unstable(element, step):
            is_positive = _route_linear(element, inflow, step) > 0
            return _route_linear(element, component, step) * is_positive
    return _route_linear(element, component, step)


def is_unstable(reach: Reach, step: float) -> bool:
    """Whether its given sub-reaches make a Muskingum coefficient negative."""
    if not (reach.subreaches and reach.k):
        return False
    half_courant = step * reach.subreaches / (2 * reach.k)
    return not reach.x - 1e-9 <= half_courant <= 1 - reach.x + 1e-9


def discretize_reach(reach: Reach, step: float) -> tuple[int, float]:
    """The sub-reaches and x. Unless they are given, they keep the outflow non-negative.

    The attenuation is that of a sub-reach for each hour of travel, at any step up to an hour.
    """
    if reach.subreaches:
        return reach.subreaches, reach.x
    k = max(reach.k, 1e-9)
    subreaches, x = max(1, round(k / step)), reach.x
    if step < 1:
        relative_variance = (1 - 2 * x) / max(1, round(k))
        subreaches = max(1, ceil(1 / (relative_variance + step / k) - 1e-9))
        x = (1 - relative_variance * subreaches) / 2
    half_courant = step * subreaches / (2 * k)
    return subreaches, min(x, half_courant, 1 - half_courant)


def estimate_drain_time(reservoir: Reservoir) -> float:
    """The time in which it nearly empties from its design level, up to 30 days."""
    row_count = len(reservoir.storage) - reservoir.is_throttled
    storage, outflow = np.array([reservoir.storage, reservoir.outflow])[:, :row_count]
    is_draining = outflow[1:] > 0
    seconds = np.diff(storage)[is_draining] / (outflow[1:] + outflow[:-1])[is_draining] * 2
    return min((seconds.sum() + 3 * seconds[:1].sum()) / 3600, _MAX_DRAIN_TIME)


def _route_linear(element: Element, inflow: Array, step: float) -> Array:
    match element:
        case Reach():
            subreaches, x = discretize_reach(element, step)
            return route_muskingum(inflow, float(element.k), float(x), subreaches, float(step))
        case LagReach():
            indices = np.arange(inflow.size)
            return np.interp(indices - element.k / step, indices, inflow)
    return inflow


@kernel
def route_muskingum(inflow: Array, k: float, x: float, subreaches: int, step: float) -> Array:
    """The initial outflow equals the initial inflow, as in HEC-HMS."""
    k /= subreaches
    denominator = 2 * k * (1 - x) + step
    c0 = (step - 2 * k * x) / denominator
    c1 = (step + 2 * k * x) / denominator
    c2 = 1 - 2 * step / denominator
    flow = inflow.copy()
    for _ in range(subreaches):
        previous_inflow = flow[0]
        for t in range(1, flow.size):
            outflow = c0 * flow[t] + c1 * previous_inflow + c2 * flow[t - 1]
            previous_inflow = flow[t]
            flow[t] = outflow if abs(outflow) > 1e-30 else 0.0  # subnormal floats are slow
    return flow


def _route_reservoir(reservoir: Reservoir, component: Array, inflow: Array, step: float) -> Array:
    """A step longer than twice the shortest time constant would oscillate, so it is divided."""
    storage, outflow = np.array([reservoir.storage, reservoir.outflow], float)
    if reservoir.is_throttled:
        return _route_throttled(component, inflow, storage[-2] / (3600 * step), outflow[-2])
    max_rate = (np.diff(outflow) / np.diff(storage)).max()
    substep_count = int(np.clip(np.ceil(1800 * step * max_rate - 1e-6), 1, _MAX_SUBSTEPS))
    initial_storage = reservoir.initial_storage
    if initial_storage is None:  # the least storage that passes the first inflow
        row = int(np.searchsorted(outflow, inflow[0]))
        rows = slice(max(row - 1, 0), row + 1)
        initial_storage = float(np.interp(inflow[0], outflow[rows], storage[rows]))
    seconds = 3600 * step / substep_count
    initial_indication = 2 * initial_storage / seconds + np.interp(
        initial_storage, storage, outflow
    )
    indications = 2 * storage / seconds + outflow
    share = component[0] / inflow[0] if inflow[0] > 0 else float(component is inflow)
    return _route_level_pool(
        component, inflow, indications, outflow, initial_indication, share, substep_count
    )


@kernel
def _route_throttled(component: Array, inflow: Array, capacity: float, release: float) -> Array:
    """Storage, and `capacity`, are in m³/s over one step. The pool is fully mixed."""
    component_outflow = np.zeros(inflow.size)
    stored = capacity if inflow[0] > release else 0.0
    stored_component = stored * component[0] / inflow[0] if stored > 0 else 0.0
    for t in range(inflow.size):
        stored += inflow[t]
        stored_component += component[t]
        if stored > 0:
            outflow = max(min(stored, release), stored - capacity)
            component_outflow[t] = stored_component * outflow / stored
            stored -= outflow
            stored_component -= component_outflow[t]
    return component_outflow


@kernel
def _route_level_pool(
    component: Array,
    inflow: Array,
    indications: Array,
    outflows: Array,
    indication: float,
    share: float,
    substep_count: int,
) -> Array:
    """Modified Puls, on the storage indication 2S/dt + O. The pool is fully mixed.

    `indication` and `share`, the component's fraction of the pool, are the initial values.
    """
    outflow = float(np.interp(indication, indications, outflows))
    component_outflow, row = np.empty(inflow.size), 0
    component_outflow[0] = share * outflow
    for t in range(1, inflow.size):
        for substep in range(substep_count):
            weight = (2 * substep + 1) / substep_count
            carried = max(indication - 2 * outflow, 0.0)
            indication = carried + weight * inflow[t] + (2 - weight) * inflow[t - 1]
            if indication < 1e-30:
                indication = outflow = 0.0
                continue
            added = weight * component[t] + (2 - weight) * component[t - 1]
            share = (share * carried + added) / indication
            while row < outflows.size - 2 and indication > indications[row + 1]:
                row += 1
            while row > 0 and indication < indications[row]:
                row -= 1
            slope = (outflows[row + 1] - outflows[row]) / (indications[row + 1] - indications[row])
            outflow = max(outflows[row] + slope * (indication - indications[row]), 0.0)
        component_outflow[t] = share * outflow
    return component_outflow
