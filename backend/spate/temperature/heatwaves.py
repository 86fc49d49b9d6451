"""Heatwaves: runs of days above a seasonal threshold."""

import numpy as np
import pandas as pd
from scipy import ndimage

from spate.compute import Array
from spate.temperature.dataset import smooth_annual_cycle

_MIN_DURATION_DAYS = 5


def compute_seasonal_threshold(day_of_year: Array, values: Array) -> Array:
    """For each of 366 days, the 90th percentile within five days of it, smoothed over a month."""
    samples = (values[(day_of_year - day + 5) % 366 <= 10] for day in range(1, 367))
    percentiles = [np.quantile(sample, 0.9) if sample.size else np.nan for sample in samples]
    return smooth_annual_cycle(pd.Series(percentiles)).to_numpy()


def detect_heatwave_days(values: Array, threshold: Array) -> Array:
    """Whether each of consecutive days is in a run of five or more above `threshold`."""
    return ndimage.binary_opening(values > threshold, np.ones(_MIN_DURATION_DAYS))
