"""Objective functions: one number for each run, from an array of flow by time step and run."""

from typing import Literal

import numpy as np

from spate.compute import Array, kernel

type Objective = Efficiency | PeakFlow

MIN_OBSERVATION_COUNT = 30
_MIN_VARIANCE = 1e-300


class PeakFlow:
    name = "peak flow"

    def __call__(self, flow: Array) -> Array:
        return flow.max(axis=0)


class Efficiency:
    """KGE (Gupta et al. 2009) or NSE, over the time steps at which `observed` is not NaN."""

    def __init__(self, metric: Literal["kge", "nse"], observed: Array) -> None:
        self.name = metric.upper()
        self._steps = np.flatnonzero(~np.isnan(observed))
        values = observed[self._steps]
        self._mean, self._variance = values.mean(), values.var()
        self._anomalies = values - self._mean

    def __call__(self, flow: Array) -> Array:
        mean, mean_square, covariance = _compute_moments(flow, self._steps, self._anomalies)
        variance = np.maximum(mean_square - mean**2, _MIN_VARIANCE)
        if self.name == "NSE":
            return (2 * covariance - variance - (mean - self._mean) ** 2) / self._variance
        correlation = (covariance / np.sqrt(variance * self._variance)).clip(-1, 1)
        components = (
            correlation * (variance > _MIN_VARIANCE),
            np.sqrt(variance / self._variance),
            mean / self._mean,
        )
        return 1 - np.sqrt(sum((component - 1) ** 2 for component in components))


@kernel
def _compute_moments(flow: Array, steps: Array, anomalies: Array) -> Array:
    """The mean, the mean square and the covariance with `anomalies` of each run, in one pass."""
    sums = np.zeros((3, flow.shape[1]))
    for index, step in enumerate(steps):
        anomaly = anomalies[index]
        for run in range(flow.shape[1]):
            value = flow[step, run]
            sums[0, run] += value
            sums[1, run] += value * value
            sums[2, run] += value * anomaly
    return sums / steps.size
