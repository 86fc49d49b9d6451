"""SCS curve-number losses, and recession base flow. Depths are in mm, and times in hours."""

import numpy as np

from spate.compute import Array, kernel
from spate.elements import Antecedent, Recession, Subbasin

_MAX_TRACE = 2.5  # mm in a day or longer: about what evaporates, so it leaves the soil no wetter


def compute_retention(curve_number: float) -> float:
    return 25400 / curve_number - 254


def adjust_for_antecedent_moisture(subbasin: Subbasin, antecedent: Antecedent) -> Subbasin:
    """Conditions I and III, whose retention is 1/0.42 and 1/2.3 that of condition II."""
    factor = {"dry": 1 / 0.42, "normal": 1, "wet": 1 / 2.3}[antecedent]
    return subbasin.update(
        curve_number=25400 / (254 + factor * compute_retention(subbasin.curve_number)),
        abstraction=subbasin.abstraction and subbasin.abstraction * factor,
    )


def accumulate_event_rain(rain: Array, step: float, dry_spell: float) -> Array:
    """The rain of the current event before each step; NaN from a gap until the next dry spell.

    A dry spell is `dry_spell` hours with no more than a trace, which then starts the next event.
    """
    window = int(np.clip(np.ceil(dry_spell / step - 1e-9), 1, rain.size + 1))
    return _accumulate_since_dry_spell(rain, window, _MAX_TRACE * min(dry_spell / 24, 1))


@kernel
def _accumulate_since_dry_spell(rain: Array, window: int, max_trace: float) -> Array:
    event_rain = np.zeros(rain.size)
    window_rain, last_gap = 0.0, -window - 1
    for step in range(1, rain.size):
        if np.isnan(rain[step - 1]):
            last_gap = step - 1
        else:
            window_rain += rain[step - 1]
        if step > window and not np.isnan(rain[step - 1 - window]):
            window_rain -= rain[step - 1 - window]
        if window_rain < max_trace and step >= window and last_gap < step - window:
            event_rain[step] = window_rain if window_rain > 1e-9 else 0.0
        else:
            event_rain[step] = event_rain[step - 1] + rain[step - 1]
    return event_rain


def compute_rainfall_excess(
    rain: Array, event_rain: Array, curve_number: float, abstraction: float | None = None
) -> Array:
    """Runoff depth in each step. The initial `abstraction` defaults to 0.2 of the retention."""
    retention = compute_retention(curve_number)
    abstraction = retention / 5 if abstraction is None else abstraction
    return _apply_scs_losses(rain, event_rain, float(retention), float(abstraction))


@kernel
def _apply_scs_losses(
    rain: Array, event_rain: Array, retention: float, abstraction: float
) -> Array:
    excess = np.zeros(rain.size)
    for step in range(rain.size):
        before = event_rain[step] - abstraction
        after = before + rain[step]
        if rain[step] > 0 and after > 0:
            excess[step] = after**2 / (after + retention)
            if before > 0:
                excess[step] -= before**2 / (before + retention)
    return excess


def add_base_flow(direct_flow: Array, recession: Recession, step: float) -> Array:
    """HEC-HMS's recession method. Flows are in m³/s."""
    return _add_recession(
        direct_flow,
        float(recession.initial_flow),
        float(recession.daily_factor ** (step / 24)),
        float(recession.threshold_ratio),
        float(recession.threshold_flow),
    )


@kernel
def _add_recession(
    direct_flow: Array, initial_flow: float, factor: float, ratio: float, threshold_flow: float
) -> Array:
    """Past the threshold the total recedes, and base flow is what the direct runoff leaves."""
    flow = np.empty(direct_flow.size)
    base_flow, peak, previous, is_receding = initial_flow, 0.0, 0.0, False
    for step in range(flow.size):
        total = direct_flow[step] + base_flow
        threshold = max(ratio * peak, threshold_flow)
        if is_receding and total <= previous:
            total = max(total, previous * factor)
        elif is_receding:
            peak, is_receding = total, False
        elif total < threshold <= previous:
            elapsed = (threshold - total) / (previous - total)  # of the step, since the crossing
            total, is_receding = max(total, threshold * factor**elapsed), True
        else:
            peak = max(peak, total)
        flow[step] = previous = total
        base_flow = (total - direct_flow[step]) * factor
    return flow
