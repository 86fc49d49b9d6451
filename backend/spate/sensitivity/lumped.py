"""HBV and HyMod, daily, from empty stores. Depths are in mm.

A kernel runs LANE_COUNT parameter sets at once, so that each statement is a SIMD instruction. It
fills `flow`, by day and lane, and returns the sum of evaporation and final storage for each lane.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spate.compute import Array, inline, kernel
from spate.sensitivity.sobol import Ranges

LANE_COUNT = 32


@inline
def _compute_power(base: float, exponent: float) -> float:
    """base ** exponent to nine digits, for `base` from 0 to 1. Unlike `pow`, it vectorises."""
    bits = np.float64(max(base, 1e-300)).view(np.int64)
    exponent_bits = (bits - 0x3FE6A09E667F3BCD) & -(1 << 52)  # leaves a mantissa within √2 of 1
    mantissa = np.int64(bits - exponent_bits).view(np.float64)
    binary_exponent = (
        np.int64((exponent_bits >> 52) + 0x4338000000000000).view(np.float64) - 1.5 * 2**52
    )
    t = (mantissa - 1) / (mantissa + 1)
    u = t * t
    log_mantissa = (
        2 * t * (1 + u * (1 / 3 + u * (1 / 5 + u * (1 / 7 + u * (1 / 9 + u * (1 / 11))))))
    )
    y = max(exponent * (binary_exponent + log_mantissa * 1.4426950408889634), -200.0)
    y = -200.0 if base <= 0 and exponent > 0 else y
    rounded = y + 1.5 * 2**52
    r = (y - (rounded - 1.5 * 2**52)) * 0.6931471805599453
    high_order_terms = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320))))
    scale = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
    return (1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * high_order_terms)))) * scale


@kernel
def _simulate_hymod(
    parameters: Array, rain: Array, pet: Array, temperature: Array, flow: Array
) -> Array:
    # Rows of one array, so that the compiler can prove that they do not alias.
    state = np.zeros((12, LANE_COUNT))
    state[:5] = parameters
    capacity, beta, alfa, rs, rf = state[0], state[1], state[2], state[3], state[4]
    soil, slow, quick1, quick2 = state[5], state[6], state[7], state[8]
    quick3, total_evaporation, outflow = state[9], state[10], state[11]
    for day in range(rain.size):
        p, e = rain[day], pet[day]
        for i in range(LANE_COUNT):
            max_storage = max(capacity[i], 1e-9)
            saturation = soil[i] / max_storage
            wetted_soil = (
                min(soil[i] + p * _compute_power(1 - saturation, beta[i]), max_storage)
                if p
                else soil[i]
            )
            runoff, evaporation = soil[i] + p - wetted_soil, min(wetted_soil, e * saturation)
            soil[i] = wetted_soil - evaporation
            total_evaporation[i] += evaporation
            outflow[i] = rf[i] * quick3[i] + rs[i] * slow[i]
            quick3[i] += rf[i] * (quick2[i] - quick3[i])
            quick2[i] += rf[i] * (quick1[i] - quick2[i])
            quick1[i] += alfa[i] * runoff - rf[i] * quick1[i]
            slow[i] += (1 - alfa[i]) * runoff - rs[i] * slow[i]
        for i in range(LANE_COUNT):
            flow[day, i] = outflow[i]
    return state[5:11].sum(axis=0)


@kernel
def _simulate_hbv(
    parameters: Array, rain: Array, pet: Array, temperature: Array, flow: Array
) -> Array:
    state = np.zeros((20, LANE_COUNT))
    state[:13] = parameters
    ts, cfmax, cfr, cwh = state[0], state[1], state[2], state[3]
    beta, lp, fc = state[4], state[5], state[6]
    perc, k0, k1, k2, uzl = state[7], state[8], state[9], state[10], state[11]
    ice, liquid, soil, upper = state[13], state[14], state[15], state[16]
    lower, total_evaporation, outflow = state[17], state[18], state[19]
    routing_weights = _compute_triangular_weights(state[12])
    routing_store = np.zeros((len(routing_weights) + 1, LANE_COUNT))
    for day in range(rain.size):
        p, e, t = rain[day], pet[day], temperature[day]
        for i in range(LANE_COUNT):
            snow = p if t < ts[i] else 0.0
            melt = min(cfmax[i] * max(t - ts[i], 0.0), ice[i])
            refreezing = min(cfr[i] * cfmax[i] * max(ts[i] - t, 0.0), liquid[i])
            ice[i] += snow - melt + refreezing
            water = liquid[i] + p - snow + melt - refreezing
            inflow = max(water - cwh[i] * ice[i], 0.0)
            liquid[i] = water - inflow

            wetted_soil = min(
                soil[i] + inflow * (1 - _compute_power(soil[i] / fc[i], beta[i])), fc[i]
            )
            recharge = soil[i] + inflow - wetted_soil
            evaporation = min(wetted_soil, e * min(wetted_soil / (lp[i] * fc[i]), 1.0))
            soil[i] = wetted_soil - evaporation
            total_evaporation[i] += evaporation

            quick_flow = min(k1[i] * upper[i] + k0[i] * max(upper[i] - uzl[i], 0.0), upper[i])
            percolation = min(perc[i], upper[i] - quick_flow)
            outflow[i] = quick_flow + k2[i] * lower[i]
            upper[i] += recharge - quick_flow - percolation
            lower[i] += percolation - k2[i] * lower[i]
        for lag in range(len(routing_weights)):
            for i in range(LANE_COUNT):
                routing_store[lag, i] = (
                    routing_store[lag + 1, i] + routing_weights[lag, i] * outflow[i]
                )
        for i in range(LANE_COUNT):
            flow[day, i] = routing_store[0, i]
    return state[13:19].sum(axis=0) + routing_store[1:].sum(axis=0)


@kernel
def _compute_triangular_weights(lengths: Array) -> Array:
    """HBV's routing function, by lag and lane, for base `lengths` (MAXBAS) in days."""
    weights = np.zeros((int(lengths.max()), LANE_COUNT))
    for i in range(LANE_COUNT):
        length = int(lengths[i])
        for lag in range(length):
            weights[lag, i] = min(lag + 1, length - lag)
    return weights / weights.sum(axis=0)


@dataclass(frozen=True)
class LumpedModel:
    title: str
    kernel: Callable[..., Array]
    ranges: Ranges  # after Kollat et al. (2012)
    limits: Ranges  # within which the equations are valid; 0 to infinity unless listed

    def simulate(
        self, parameter_sets: Array, rain: Array, pet: Array, temperature: Array
    ) -> tuple[Array, Array]:
        """For up to LANE_COUNT parameter sets: flow by day and lane, and evaporation + storage."""
        flow = np.empty((rain.size, LANE_COUNT))
        padded = np.resize(parameter_sets, (LANE_COUNT, parameter_sets.shape[1]))
        parameters = np.ascontiguousarray(padded.T, float)
        return flow, self.kernel(parameters, rain, pet, temperature, flow)

    def make_simulator(
        self, rain: Array, pet: Array, temperature: Array
    ) -> Callable[[Array], Array]:
        """A function from parameter sets to flow, under this forcing."""
        pet = pet.clip(0)  # PET formulas give slightly negative values on cold days
        return lambda parameter_sets: self.simulate(parameter_sets, rain, pet, temperature)[0]


_UNIT_INTERVAL = (0, 1)
LUMPED_MODELS = {
    "hymod": LumpedModel(
        "HyMod",
        _simulate_hymod,
        {"Sm": (0, 400), "beta": (0, 2), "alfa": (0, 1), "Rs": (0, 0.1), "Rf": (0.1, 1)},
        dict.fromkeys(["alfa", "Rs", "Rf"], _UNIT_INTERVAL),
    ),
    "hbv": LumpedModel(
        "HBV",
        _simulate_hbv,
        {"TS": (-3, 3), "CFMAX": (0, 20), "CFR": (0, 1), "CWH": (0, 0.8), "BETA": (0, 7)}
        | {"LP": (0.3, 1), "FC": (1, 2000), "PERC": (0, 100), "K0": (0.05, 2), "K1": (0.01, 1)}
        | {"K2": (0.05, 0.1), "UZL": (0, 100), "MAXBAS": (1, 6)},
        {
            "TS": (-50, 50),
            "LP": (0.001, 1),
            "FC": (0.001, np.inf),
            "K2": _UNIT_INTERVAL,
            "MAXBAS": (1, 100),
        },
    ),
}
