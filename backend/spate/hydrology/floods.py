"""The floods of a hydrograph, and splits of a record into periods that each hold some."""

from datetime import date

import numpy as np
import pandas as pd
from scipy import signal

from spate.compute import Array

_MIN_PROMINENCE = 0.1  # of the range of the flow


def find_floods(flow: Array) -> Array:
    """The index of each peak that rises a tenth of the range above its surroundings."""
    if not (flow_range := np.nanmax(flow) - np.nanmin(flow)) > 0:
        return np.zeros(0, int)
    valid_steps = np.flatnonzero(~np.isnan(flow))
    padded = np.r_[flow[valid_steps], np.nanmin(flow)]  # a record may end on a rising limb
    return valid_steps[signal.find_peaks(padded, prominence=_MIN_PROMINENCE * flow_range)[0]]


def split_between_floods(flow: Array, fractions: Array) -> Array:
    """The troughs that come nearest to having these `fractions` of the floods before them.

    A flood counts by its height. Each period between the distinct indices holds at least one.
    """
    peaks = find_floods(flow)
    if peaks.size < 2:
        return np.zeros(0, int)
    heights = flow[peaks] - np.nanmin(flow)
    cumulative = heights.cumsum()[:-1] / heights.sum()
    preceding = np.unique(np.abs(cumulative[:, None] - fractions).argmin(axis=0))
    return np.array([_find_trough(flow, *peaks[index : index + 2]) for index in preceding])


def count_steps_before(times: pd.DatetimeIndex, day: date) -> int:
    return int(times.searchsorted(pd.Timestamp(day, tz=times.tz)))


def _find_trough(flow: Array, start: int, stop: int) -> int:
    """The middle one of the lowest steps, which are many where the stream runs dry."""
    lowest = np.flatnonzero(flow[start:stop] == np.nanmin(flow[start:stop]))
    return int(start + lowest[lowest.size // 2])
