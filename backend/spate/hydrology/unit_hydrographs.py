"""Unit hydrographs: ordinates that sum to 1, from the end of the step of the excess. In hours."""

import numpy as np
from scipy import signal

from spate.compute import Array, kernel
from spate.elements import Subbasin

# The NRCS dimensionless unit hydrograph (National Engineering Handbook, part 630, table 16-1).
_TIME_RATIOS = np.r_[np.arange(20) / 10, np.arange(20, 41, 2) / 10, 4.5, 5]
_DISCHARGE_RATIOS = (
    np.r_[
        [0, 30, 100, 190, 310, 470, 660, 820, 930, 990, 1000, 990, 930, 860, 780, 680, 560],
        [460, 390, 330, 280, 207, 147, 107, 77, 55, 40, 29, 21, 15, 11, 5, 0],
    ]
    / 1000
)
MAX_STEP_TO_LAG_RATIO = 0.29
_CLARK_VOLUME = 0.995  # the fraction at which HEC-HMS truncates the recession


def compute_unit_hydrograph(subbasin: Subbasin, step: float) -> Array:
    if subbasin.clark_storage is None:
        return _compute_scs_ordinates(subbasin.lag, step)
    return _compute_clark_ordinates(subbasin.lag, subbasin.clark_storage, step)


def estimate_base_time(subbasin: Subbasin) -> float:
    """An upper bound on the duration of the unit hydrograph, less a few time steps."""
    if subbasin.clark_storage is None:
        return 5 * subbasin.lag
    return subbasin.lag + 6 * subbasin.clark_storage


@kernel
def convolve_excess(excess: Array, ordinates: Array) -> Array:
    """A convolution of the length of `excess`, which skips its many zeros."""
    runoff = np.zeros(excess.size)
    for step in range(excess.size):
        depth = excess[step]
        if depth != 0:
            for offset in range(min(ordinates.size, excess.size - step)):
                runoff[step + offset] += depth * ordinates[offset]
    return runoff


def _compute_scs_ordinates(lag: float, step: float) -> Array:
    max_step = max(MAX_STEP_TO_LAG_RATIO * lag, 1e-9)
    substep_count = int(np.clip(np.ceil(step / max_step - 1e-9), 1, 10_000))
    substep = step / substep_count
    time_to_peak = substep / 2 + lag
    times = np.arange(1, substep_count * int(np.ceil(5 * time_to_peak / step)) + 1) * substep
    ordinates = np.interp(times / time_to_peak, _TIME_RATIOS, _DISCHARGE_RATIOS)
    ordinates = ordinates.reshape(-1, substep_count).sum(axis=1)
    return np.trim_zeros(ordinates / ordinates.sum(), "b")


def _compute_clark_ordinates(concentration_time: float, storage: float, step: float) -> Array:
    """HEC-HMS's time-area curve through a linear reservoir, of at least half a step."""
    storage = max(storage, step / 2)
    times = np.arange(int((concentration_time + 6 * storage) / step) + 4) * step
    ratios = np.minimum(times / max(concentration_time, 1e-9), 1)
    area = np.where(ratios <= 0.5, 2**0.5 * ratios**1.5, 1 - 2**0.5 * (1 - ratios) ** 1.5)
    weight = step / (storage + step / 2)
    ordinates = signal.lfilter([weight / 2, weight / 2], [1, weight - 1], np.diff(area))
    ordinates = ordinates[: np.searchsorted(ordinates.cumsum(), _CLARK_VOLUME) + 1]
    return ordinates / ordinates.sum()
