"""Fitting the stores, lags and travel times of a basin model to gauged flow."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import optimize
from scipy.stats import qmc

from spate.compute import Array, Mapper
from spate.elements import Antecedent, Calibration, StoreLevels
from spate.hydrology.basin_model import BasinModel, compute_mean_capacity_scale
from spate.hydrology.simulation import Forcing
from spate.hydrology.stores import estimate_routing_level

DEFAULT_DAILY_PET = 2.0  # mm
RUN_COUNT = 500  # simulations in a typical calibration
_SAMPLE_COUNT, _START_COUNT, _MAX_ITERATIONS = 128, 3, 40
_ANTECEDENT_QUANTILES: dict[Antecedent, float] = {"dry": 0.1, "normal": 0.5, "wet": 0.9}
_MIN_SEASONAL_HOURS = 300 * 24  # of a record from which a seasonal cycle of PET can be fitted
_PRIOR_WEIGHT = 0.1  # a parameter at the end of its range costs 0.01 of NSE


@dataclass(frozen=True)
class _Range:
    """A parameter is `transform` of a number between `low` and `high`, most likely the middle."""

    low: float
    high: float
    transform: Callable[[float], float] = float


_RANGES = {
    "capacity": _Range(np.log(25), np.log(3600), np.exp),  # mm, the catchment's mean
    "routing_capacity": _Range(np.log(10), np.log(2500), np.exp),
    "exchange": _Range(-3, 3, lambda value: np.sinh(value) / 2),
    "lag_factor": _Range(np.log(0.05), np.log(20), np.exp),
    "travel_time_factor": _Range(np.log(0.2), np.log(5), np.exp),
    "production_level": _Range(0, 1),
    "pet_amplitude": _Range(-1, 1),  # negative in the southern hemisphere
}


@dataclass(frozen=True)
class CalibrationProblem:
    model: BasinModel
    forcing: Forcing  # of the whole record
    observed: pd.DataFrame  # by element, from the start of the record; NaN where it is not fitted

    def fit(self, seed: int, map_tasks: Mapper = map) -> Calibration:
        """Least squares from the best points of a Sobol' sample."""
        sample = qmc.Sobol(len(_RANGES), rng=seed).random(_SAMPLE_COUNT)
        costs = list(map_tasks(lambda point: np.sum(self._compute_residuals(point) ** 2), sample))

        def refine_point(start: Array) -> optimize.OptimizeResult:
            return optimize.least_squares(
                self._compute_residuals,
                start,
                bounds=(0, 1),
                diff_step=1e-4,
                ftol=1e-4,
                max_nfev=_MAX_ITERATIONS,
            )

        results = map_tasks(refine_point, sample[np.argsort(costs)[:_START_COUNT]])
        calibration = self._build_calibration(min(results, key=lambda result: result.cost).x)
        return calibration.update(antecedent_levels=self._compute_level_quantiles(calibration))

    def _compute_residuals(self, point: Array) -> Array:
        """Their squares sum to a weighted mean of 1 - NSE, and a weak prior.

        The prior holds a parameter that the record does not determine at the middle of its range.
        """
        calibration = self._build_calibration(point)
        model = replace(self.model, calibration=calibration)
        rain, pet = self._arrays
        if self.forcing.pet is None:
            pet = np.take(calibration.monthly_pet, self._months) * model.step
        outflows = model.compute_outflows(rain, pet)
        residuals = [
            (outflows[name][steps] - values) * scale for name, steps, values, scale in self._targets
        ]
        return np.concatenate([*residuals, _PRIOR_WEIGHT * 2 * (point - 0.5)])

    def _build_calibration(self, point: Array) -> Calibration:
        values = {
            name: bounds.transform(bounds.low + fraction * (bounds.high - bounds.low))
            for (name, bounds), fraction in zip(_RANGES.items(), point, strict=True)
        }
        levels = StoreLevels(
            production=values["production_level"],
            routing=estimate_routing_level(self._initial_outflow, values["routing_capacity"]),
        )
        return Calibration(
            capacity_factor=values["capacity"] / compute_mean_capacity_scale(self.model),
            routing_capacity=values["routing_capacity"],
            exchange=values["exchange"],
            lag_factor=values["lag_factor"],
            travel_time_factor=values["travel_time_factor"],
            monthly_pet=self._given_monthly_pet or self._model_monthly_pet(values["pet_amplitude"]),
            start_time=self.forcing.rain.index[0].tz_localize(None),
            start_levels=levels,
            antecedent_levels=dict.fromkeys(_ANTECEDENT_QUANTILES, levels),
        )

    def _model_monthly_pet(self, amplitude: float) -> tuple[float, ...]:
        if len(self.observed) * self.model.step < _MIN_SEASONAL_HOURS:
            amplitude = 0
        season = np.cos(2 * np.pi * (np.arange(12) - 5.6) / 12)  # it peaks in early July
        return tuple(DEFAULT_DAILY_PET / 24 * (1 + amplitude * season))

    def _compute_level_quantiles(self, calibration: Calibration) -> dict[Antecedent, StoreLevels]:
        model = replace(self.model, calibration=calibration)
        rain, pet = self.forcing.build_arrays(model)
        levels = np.zeros((2, pet.size))
        for basin in model.subbasins:
            runoff = model.compute_runoff(basin, rain[basin.name], pet)
            levels += np.array(runoff.levels) * basin.area / model.area
        production, routing = levels
        return {
            name: StoreLevels(
                production=min(np.quantile(production, fraction), 1),
                routing=np.quantile(routing, fraction),
            )
            for name, fraction in _ANTECEDENT_QUANTILES.items()
        }

    @cached_property
    def _arrays(self) -> tuple[dict[str, Array], Array]:
        forcing = replace(self.forcing, rain=self.forcing.rain[: len(self.observed)])
        calibration = self._build_calibration(np.full(len(_RANGES), 0.5))
        return forcing.build_arrays(replace(self.model, calibration=calibration))

    @cached_property
    def _months(self) -> Array:
        months = self.observed.index.month.to_numpy() - 1
        return np.r_[months[0], months]

    @cached_property
    def _given_monthly_pet(self) -> tuple[float, ...] | None:
        """A month that the record lacks is interpolated round the year."""
        if (pet := self.forcing.pet) is None:
            return None
        means = pet.groupby(pet.index.month).mean().dropna() / self.model.step
        return tuple(np.interp(np.arange(1, 13), means.index, means, period=12))

    @cached_property
    def _targets(self) -> list[tuple[str, Array, Array, float]]:
        """For each gauge: its element, steps, values and scale. It counts by its area."""
        areas = pd.Series(self.model.network.upstream_areas)[self.observed.columns]
        targets = []
        for name, flow in self.observed.items():
            steps = np.flatnonzero(flow.notna())
            values = flow.to_numpy()[steps]
            scale = np.sqrt(areas[name] / areas.sum() / (values.var() * values.size))
            targets.append((name, steps + 1, values, scale))
        return targets

    @cached_property
    def _initial_outflow(self) -> float:
        """In mm an hour: the first flow at the gauges, or a low flow if they start later."""
        flows = self.observed.iloc[0].fillna(self.observed.quantile(0.25))
        areas = self.model.network.upstream_areas
        return 3.6 * flows.sum() / sum(areas[name] for name in flows.index)
