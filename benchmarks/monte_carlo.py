"""HyMod and HBV over 19 simulated years, with KGE, beside a scalar parallel Numba loop."""

import numba
import numpy as np
import pandas as pd

from common import time_function
from spate.compute import map_parallel
from spate.sensitivity.experiment import Experiment
from spate.sensitivity.lumped import LUMPED_MODELS
from spate.sensitivity.objectives import Efficiency
from spate.sensitivity.sobol import sample_design

DAY_COUNT, RUN_COUNT = 6_940, 20_000


@numba.njit
def simulate_hymod(parameters, rain, pet, temperature):
    sm, beta, alfa, rs, rf = parameters
    flow, s, slow, a, b, c = np.empty(DAY_COUNT), 0.0, 0.0, 0.0, 0.0, 0.0
    for t in range(DAY_COUNT):
        w = min(s + rain[t] * (1 - s / sm) ** beta, sm)
        runoff, s = s + rain[t] - w, w - min(w, pet[t] * s / sm)
        flow[t] = rf * c + rs * slow
        a, b, c = a + alfa * runoff - rf * a, b + rf * (a - b), c + rf * (b - c)
        slow += (1 - alfa) * runoff - rs * slow
    return flow


@numba.njit
def simulate_hbv(parameters, rain, pet, temperature):
    ts, cfmax, cfr, cwh, beta, lp, fc, perc, k0, k1, k2, uzl, maxbas = parameters
    n = int(maxbas)
    weights = np.minimum(np.arange(1, n + 1), np.arange(n, 0, -1)) / ((n + 1) ** 2 // 4)
    flow, ice, water, s, upper, lower = np.zeros(DAY_COUNT + n), 0.0, 0.0, 0.0, 0.0, 0.0
    for t in range(DAY_COUNT):
        snow = rain[t] * (temperature[t] < ts)
        melt = min(cfmax * max(temperature[t] - ts, 0), ice)
        refreezing = min(cfr * cfmax * max(ts - temperature[t], 0), water)
        ice, water = ice + snow - melt + refreezing, water + rain[t] - snow + melt - refreezing
        inflow = max(water - cwh * ice, 0)
        w = min(s + inflow * (1 - (s / fc) ** beta), fc)
        water, recharge, s = (
            water - inflow,
            s + inflow - w,
            w - min(w, pet[t] * min(w / (lp * fc), 1)),
        )
        q = min(k1 * upper + k0 * max(upper - uzl, 0), upper)
        percolation = min(perc, upper - q)
        for k in range(n):
            flow[t + k] += weights[k] * (q + k2 * lower)
        upper, lower = upper + recharge - q - percolation, lower + percolation - k2 * lower
    return flow[:DAY_COUNT]


@numba.njit(parallel=True)
def compute_kge_scalar(simulate, parameter_sets, forcing, observed):
    scores = np.empty(len(parameter_sets))
    observed_mean, observed_std = observed.mean(), observed.std()
    for run in numba.prange(len(parameter_sets)):
        flow = simulate(parameter_sets[run], forcing[0], forcing[1], forcing[2])
        total, square_sum, product_sum = 0.0, 0.0, 0.0
        for t in range(DAY_COUNT):
            total += flow[t]
            square_sum += flow[t] ** 2
            product_sum += flow[t] * observed[t]
        mean = total / DAY_COUNT
        std = np.sqrt(square_sum / DAY_COUNT - mean * mean)
        r = (product_sum / DAY_COUNT - mean * observed_mean) / (std * observed_std)
        scores[run] = 1 - np.sqrt(
            (r - 1) ** 2 + (std / observed_std - 1) ** 2 + (mean / observed_mean - 1) ** 2
        )
    return scores


def compare_speed(model, simulate_scalar):
    rng, season = np.random.default_rng(0), np.sin(np.arange(DAY_COUNT) * 2 * np.pi / 365.25)
    rain = rng.exponential(5, DAY_COUNT) * (rng.uniform(size=DAY_COUNT) < 0.6)
    forcing = np.array([rain, 1.8 + 1.6 * season, 7 + 9 * season + rng.normal(0, 3, DAY_COUNT)])
    parameter_sets = sample_design(model.ranges, RUN_COUNT, 0, radial=False)[:, 0].copy()
    observed = simulate_scalar(parameter_sets[0], *forcing)
    experiment = Experiment(
        model.title,
        model.ranges,
        model.make_simulator(*forcing),
        Efficiency("kge", observed),
        pd.Series(observed),
        "mm a day",
    )
    tasks = np.split(parameter_sets, 25)
    expected, scalar_seconds = time_function(
        lambda: compute_kge_scalar(simulate_scalar, parameter_sets, forcing, observed), 2
    )
    actual, seconds = time_function(
        lambda: np.concatenate(list(map_parallel(experiment.evaluate_objective, tasks)))
    )
    assert np.allclose(actual, expected, atol=1e-6)
    print(
        f"{model.title}: scalar loop {RUN_COUNT / scalar_seconds:,.0f} runs/s, Spate "
        f"{RUN_COUNT / seconds:,.0f}: {scalar_seconds / seconds:.1f}x"
    )


if __name__ == "__main__":
    compare_speed(LUMPED_MODELS["hymod"], simulate_hymod)
    compare_speed(LUMPED_MODELS["hbv"], simulate_hbv)
