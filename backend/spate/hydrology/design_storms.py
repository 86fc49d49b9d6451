"""Design storms: depths by duration, and their patterns in time. Units are mm, hours and km²."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from spate.compute import Array
from spate.elements import Reach
from spate.hydrology.network import Network
from spate.hydrology.routing import is_unstable
from spate.hydrology.unit_hydrographs import MAX_STEP_TO_LAG_RATIO

_DEPTH_EXPONENT = 0.4  # of the duration, below the shortest one whose depth is given
_STEP_MINUTES = np.array([1, 2, 3, 5, 10, 15, 20, 30, 60])
_PREFERRED_STEP = 5 / 60
# The NRCS 24-hour distributions, as thousandths of the depth (Soil Conservation Service 1973).
_NRCS_HOURS = np.r_[
    [0, 2, 4, 6, 7, 8, 8.5, 9, 9.5, 9.75, 10, 10.5],
    [11, 11.5, 11.75, 12, 12.5, 13, 13.5, 14, 16, 20, 24],
]
_NRCS_DEPTHS = {
    "nrcs-1": (0, 35, 76, 125, 156, 194, 219, 254, 303, 362, 515, 583,
               624, 654, 669, 682, 706, 727, 748, 767, 830, 926, 1000),
    "nrcs-1a": (0, 50, 116, 206, 268, 425, 480, 520, 550, 564, 577, 601,
                624, 645, 655, 664, 683, 701, 719, 736, 800, 906, 1000),
    "nrcs-2": (0, 22, 48, 80, 98, 120, 133, 147, 163, 172, 181, 204,
               235, 283, 357, 663, 735, 772, 799, 820, 880, 952, 1000),
    "nrcs-3": (0, 20, 43, 72, 89, 115, 130, 148, 167, 178, 189, 216,
               250, 298, 339, 500, 702, 751, 785, 811, 886, 957, 1000),
}  # fmt: skip


@dataclass(frozen=True)
class DesignStorm:
    duration: float
    point_depths: pd.Series  # by duration, for the storm's return period
    factor: float = 1  # for climate and area
    return_period: float | None = None  # years

    @property
    def depth(self) -> float:
        """The mean over the catchment."""
        return self.factor * float(self._interpolate_depths(np.array(self.duration)))

    @property
    def label(self) -> str:
        size = f"{self.return_period:g}-year" if self.return_period else f"{self.depth:.4g} mm"
        return f"{size}, {self.duration:.4g} h"

    def build_hyetograph(self, pattern: str, step: float) -> Array:
        """The depth in each step. They sum to `depth`."""
        step_count = max(ceil(self.duration / step - 1e-6), 1)
        times = np.minimum(np.arange(step_count + 1) * step, self.duration)
        if pattern == "uniform":
            depths = np.diff(times)
        elif pattern == "alternating-block":
            depths = _alternate_blocks(np.diff(self._interpolate_depths(times[1:]), prepend=0))
        else:
            depths = np.diff(_interpolate_nrcs(pattern, times))
        return depths * self.depth / depths.sum()

    def _interpolate_depths(self, durations: Array) -> Array:
        log_durations = np.log(self.point_depths.index.to_numpy(float))
        log_depths = np.interp(np.log(durations), log_durations, np.log(self.point_depths))
        return np.exp(
            log_depths + _DEPTH_EXPONENT * np.minimum(np.log(durations) - log_durations[0], 0)
        )


def compute_areal_reduction(area: float, duration: float) -> float:
    """Mean over point depth, by Leclerc and Schaake's (1972) fit to the curves of TP-29."""
    limit = np.exp(-1.1 * duration**0.25)
    return float(1 - limit + limit * np.exp(-0.01 * area / 2.589988))


def choose_time_step(network: Network, storms: Sequence[DesignStorm]) -> float:
    """At most five minutes, unless the given sub-reaches are stable only at a longer step."""
    steps = _STEP_MINUTES / 60
    min_lag = min(basin.lag for basin in network.subbasins)
    limit = min(MAX_STEP_TO_LAG_RATIO * min_lag, min(storm.duration for storm in storms) / 5)
    steps = steps[steps <= max(limit, steps[0]) + 1e-9]
    reaches = [element for element in network.elements if isinstance(element, Reach)]

    def compute_cost(step: float) -> tuple[int, float]:
        unstable_count = sum(is_unstable(reach, step) for reach in reaches)
        return unstable_count, abs(np.log(step / _PREFERRED_STEP))

    return float(min(steps, key=compute_cost))


def _alternate_blocks(depths: Array) -> Array:
    """The largest is in the middle, and the others follow to its right and left in turn."""
    ranked = np.sort(depths)[::-1]
    return np.r_[ranked[::2][::-1], ranked[1::2]]


def _interpolate_nrcs(pattern: str, times: Array) -> Array:
    """A storm shorter than a day takes the wettest window; a longer one is stretched."""
    depths, window = _NRCS_DEPTHS[pattern], min(times[-1], 24)
    starts = np.clip(np.r_[_NRCS_HOURS, _NRCS_HOURS - window], 0, 24 - window)
    before, after = np.interp([starts, starts + window], _NRCS_HOURS, depths)
    start = starts[np.argmax(after - before)]
    return np.interp(start + times * window / times[-1], _NRCS_HOURS, depths)
