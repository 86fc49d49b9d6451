"""A semi-distributed model, from the rain on each sub-basin to the flow at every element."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Self

import numpy as np

from spate.compute import Array
from spate.elements import (
    Antecedent,
    Calibration,
    Element,
    LagReach,
    Reach,
    Reservoir,
    StoreLevels,
    Subbasin,
)
from spate.hydrology import runoff, stores
from spate.hydrology.network import Flows, Network
from spate.hydrology.routing import discretize_reach, estimate_drain_time
from spate.hydrology.unit_hydrographs import (
    compute_unit_hydrograph,
    convolve_excess,
    estimate_base_time,
)

_MIN_RETENTION = 2.5  # mm, so that a curve number of 100 leaves a production store
_STORE_DRAIN_TIME = 72  # hours of a calibrated model's recession that belong to a flood


@dataclass(frozen=True)
class Runoff:
    """A sub-basin's response, for each step."""

    excess: Array  # mm
    flow: Array  # m³/s, with base flow
    levels: tuple[Array, Array] | None = None  # of the production and routing stores


@dataclass(frozen=True)
class BasinModel:
    """Every series starts with a dry step, which holds the initial conditions, and has no NaN."""

    elements: Sequence[Element]
    step: float  # hours
    dry_spell: float = 24  # hours without rain after which the losses are reset
    calibration: Calibration | None = None
    initial_levels: StoreLevels | None = None  # if None, those of the calibration's start

    @cached_property
    def network(self) -> Network:
        """With the calibrated lags and travel times, if there are any."""
        if not (calibration := self.calibration):
            return Network(self.elements, self.step)
        elements = [
            _scale_times(element, calibration.lag_factor, calibration.travel_time_factor)
            for element in self.elements
        ]
        return Network(
            [e.update(subreaches=0) if isinstance(e, Reach) else e for e in elements], self.step
        )

    @property
    def subbasins(self) -> list[Subbasin]:
        return self.network.subbasins

    @property
    def area(self) -> float:
        return sum(basin.area for basin in self.subbasins)

    @property
    def has_base_flow(self) -> bool:
        return bool(self.calibration) or any(basin.base_flow for basin in self.subbasins)

    @cached_property
    def response_steps(self) -> int:
        """The steps in which 99.9% of a pulse of runoff passes the outlet, without reservoirs."""
        pulse = np.r_[0, 1.0, np.zeros(self.max_response_steps)]
        elements = [
            Element(name=e.name, downstream=e.downstream) if isinstance(e, Reservoir) else e
            for e in self.network.elements
        ]
        outflows = Network(elements, self.step).route_flows(
            {basin.name: basin.area * self._transform(basin, pulse) for basin in self.subbasins}
        )
        flow = outflows[self.network.outlet_name]
        return int(np.searchsorted(flow.cumsum(), 0.999 * flow.sum()))

    @cached_property
    def max_response_steps(self) -> int:
        """An upper bound on `response_steps` that needs no simulation."""

        def estimate_duration(element: Element) -> float:
            if isinstance(element, Subbasin):
                return estimate_base_time(element) + 4 * self.step
            return 12 * element.k + self.step if isinstance(element, Reach | LagReach) else 0

        return int(self.network.compute_longest_path(estimate_duration) / self.step) + 50

    @cached_property
    def drain_steps(self) -> int:
        """The further steps in which reservoirs and routing stores release a flood."""
        hours = self.network.compute_longest_path(
            lambda element: estimate_drain_time(element) if isinstance(element, Reservoir) else 0
        )
        return ceil((hours + _STORE_DRAIN_TIME * bool(self.calibration)) / self.step)

    def count_operations(self, wet_step_count: int, step_count: int) -> float:
        """The multiplications of a simulation, roughly."""
        ordinate_count = sum(estimate_base_time(basin) for basin in self.subbasins) / self.step
        reaches = [element for element in self.network.elements if isinstance(element, Reach)]
        subreach_count = sum(discretize_reach(reach, self.step)[0] for reach in reaches)
        convolved_count = step_count if self.calibration else wet_step_count
        return convolved_count * ordinate_count + 10 * step_count * subreach_count

    def scale_parameters(
        self, curve_number_factors: Array, lag_factors: Array, travel_time_factor: float
    ) -> Self:
        """A copy with scaled parameters. Each array has a factor for each sub-basin."""
        factors = zip(curve_number_factors, lag_factors, strict=True)
        elements = []
        for element in self.elements:
            lag_factor = 1.0
            if isinstance(element, Subbasin):
                factor, lag_factor = next(factors)
                element = element.update(curve_number=min(element.curve_number * factor, 100))
            elements.append(_scale_times(element, lag_factor, travel_time_factor))
        return replace(self, elements=elements)

    def set_antecedent_moisture(self, antecedent: Antecedent) -> Self:
        """A copy that starts from dry, normal or wet soil."""
        if self.calibration:
            return replace(self, initial_levels=self.calibration.antecedent_levels[antecedent])
        elements = [
            runoff.adjust_for_antecedent_moisture(e, antecedent) if isinstance(e, Subbasin) else e
            for e in self.elements
        ]
        return replace(self, elements=elements)

    def compute_outflows(self, rain: Mapping[str, Array], pet: Array) -> Flows:
        """`rain`, by sub-basin, and `pet` are in mm per step. Only a calibration uses `pet`."""
        return self.network.route_flows(
            {b.name: self.compute_runoff(b, rain[b.name], pet).flow for b in self.subbasins}
        )

    def compute_runoff(self, basin: Subbasin, rain: Array, pet: Array) -> Runoff:
        to_discharge, impervious = basin.area / 3.6 / self.step, basin.impervious / 100
        if not (calibration := self.calibration):
            event_rain = runoff.accumulate_event_rain(rain, self.step, self.dry_spell)
            excess = runoff.compute_rainfall_excess(
                rain, event_rain, basin.curve_number, basin.abstraction
            )
            excess += impervious * (rain - excess)
            flow = self._transform(basin, excess) * to_discharge
            if basin.base_flow:
                flow = runoff.add_base_flow(flow, basin.base_flow, self.step)
            return Runoff(excess, flow)
        initial, step = self.initial_levels or calibration.start_levels, float(self.step)
        capacity = calibration.capacity_factor * _compute_capacity_scale(basin)
        excess, production_levels = stores.run_production_store(
            rain, pet, capacity, initial.production, step
        )
        excess += impervious * (rain - excess)
        depths, routing_levels = stores.run_routing_store(
            self._transform(basin, excess),
            calibration.routing_capacity,
            calibration.exchange,
            initial.routing,
            step,
        )
        return Runoff(excess, depths * to_discharge, (production_levels, routing_levels))

    def _transform(self, basin: Subbasin, excess: Array) -> Array:
        return convolve_excess(excess, compute_unit_hydrograph(basin, self.step))


def compute_mean_capacity_scale(model: BasinModel) -> float:
    return (
        sum(basin.area * _compute_capacity_scale(basin) for basin in model.subbasins) / model.area
    )


def _compute_capacity_scale(basin: Subbasin) -> float:
    """The depth in mm to which its production store's capacity is proportional."""
    return max(runoff.compute_retention(basin.curve_number), _MIN_RETENTION)


def _scale_times(element: Element, lag_factor: float, travel_time_factor: float) -> Element:
    match element:
        case Subbasin():
            clark_storage = element.clark_storage and element.clark_storage * lag_factor
            return element.update(lag=element.lag * lag_factor, clark_storage=clark_storage)
        case Reach() | LagReach():
            return element.update(k=element.k * travel_time_factor)
    return element
