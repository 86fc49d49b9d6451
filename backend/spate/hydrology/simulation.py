"""The response of a basin model to a rain record, with its gaps and its mass balance."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import ndimage

from spate.compute import Array, map_parallel
from spate.elements import Reservoir, Subbasin
from spate.hydrology.basin_model import BasinModel
from spate.hydrology.network import OUTLET, Flows
from spate.hydrology.runoff import accumulate_event_rain

_NEGLIGIBLE_FLOW = 1e-4  # of the peak, below which a hydrograph has ended
_GAP_TOLERANCE = 0.05  # the fraction by which rain in a gap may change a flow that counts as known


@dataclass(frozen=True)
class Forcing:
    """Depths in mm per step, on a regular time index."""

    rain: pd.DataFrame  # a column for each sub-basin; NaN where it is missing
    pet: pd.Series | None = None  # where it is NaN or absent, the calibration's monthly means apply

    def build_arrays(self, model: BasinModel, padding: int = 0) -> tuple[dict[str, Array], Array]:
        """Rain and PET from the initial step to `padding` dry steps after the record."""
        rain = {
            name: np.r_[0, np.nan_to_num(depths), np.zeros(padding)]
            for name, depths in self.rain.items()
        }
        pet = np.zeros(len(self.rain))
        if model.calibration:
            pet = np.take(model.calibration.monthly_pet, self.rain.index.month - 1) * model.step
        if self.pet is not None:
            user_pet = self.pet.reindex(self.rain.index).to_numpy()
            pet = np.where(np.isnan(user_pet), pet, user_pet)
        return rain, np.r_[0, pet, np.full(padding, pet[-1])]


@dataclass(frozen=True)
class MassBalance:
    """Depths over the whole catchment. Base flow counts against the losses."""

    rain_mm: float
    losses_mm: float
    outflow_mm: float
    storage_mm: float  # runoff that reaches the outlet after the last step
    error_percent: float | None  # of the runoff; None where `storage_mm` is the remainder


@dataclass(frozen=True)
class RoutedFlows:
    """The arrays have an initial step, and then one for each of `times`."""

    model: BasinModel
    times: pd.DatetimeIndex  # those of the rain, and then until the hydrograph has ended
    local_flows: Flows  # of each sub-basin
    outflows: Flows  # of each element
    gap_mask: Array  # the `times` whose flow missing rain could affect

    @cached_property
    def outlet(self) -> pd.Series:
        return self.tabulate_flows({OUTLET: self.outflows[self.model.network.outlet_name]})[OUTLET]

    @property
    def total_flows(self) -> Flows:
        """The discharge at each sub-basin's outlet, upstream sub-basins included."""
        return {name: self.outflows[self.model.network.sites[name]] for name in self.local_flows}

    def tabulate_flows(self, flows: Mapping[str, Array], rows: slice = slice(None)) -> pd.DataFrame:
        """By time, with NaN where the flow is unknown."""
        values = np.array([flow[1:][rows] for flow in flows.values()])
        values[values < 1e-9] = 0
        values[:, self.gap_mask[rows]] = np.nan
        return pd.DataFrame(values.T, self.times[rows], list(flows), copy=False)


@dataclass(frozen=True)
class Simulation(RoutedFlows):
    forcing: Forcing
    balance: MassBalance


def route_local_flows(model: BasinModel, local_flows: pd.DataFrame) -> RoutedFlows:
    """From a table of each sub-basin's own runoff, such as an earlier simulation's."""
    flows = {
        basin.name: np.pad(np.nan_to_num(local_flows[basin.name]), (1, 0), "edge")
        for basin in model.subbasins
    }
    gap_mask = local_flows.isna().any(axis=1).to_numpy()
    return RoutedFlows(model, local_flows.index, flows, model.network.route_flows(flows), gap_mask)


def simulate(model: BasinModel, forcing: Forcing, extend: bool = True) -> Simulation:
    """With `extend`, it continues past the rain record until the last flood has passed."""
    rain, pet = forcing.build_arrays(model, model.max_response_steps + model.drain_steps)

    def compute_flow_and_depth(basin: Subbasin) -> tuple[Array, float]:
        runoff = model.compute_runoff(basin, rain[basin.name], pet)
        return runoff.flow, runoff.excess.sum()

    flows, excess_depths = zip(*map_parallel(compute_flow_and_depth, model.subbasins), strict=True)
    local_flows = {basin.name: flow for basin, flow in zip(model.subbasins, flows, strict=True)}
    outflows = model.network.route_flows(local_flows)
    outlet = outflows[model.network.outlet_name]
    step_count = _count_flood_steps(model, forcing.rain, outlet) if extend else len(forcing.rain)

    def truncate_flows(flows: Flows) -> Flows:
        return {name: flow[: step_count + 1] for name, flow in flows.items()}

    index = forcing.rain.index
    return Simulation(
        model,
        pd.date_range(index[0], periods=step_count, freq=index[1] - index[0], name="time"),
        truncate_flows(local_flows),
        truncate_flows(outflows),
        compute_gap_mask(model, forcing, step_count),
        forcing,
        _compute_mass_balance(model, rain, excess_depths, local_flows, outlet, step_count + 1),
    )


def compute_gap_mask(model: BasinModel, forcing: Forcing, step_count: int) -> Array:
    """The steps whose flow is unknown, as it stems from missing rain or from unknown losses."""
    rain = forcing.rain
    unknown_mask = np.zeros(step_count, bool)
    unknown_mask[: len(rain)] = rain.isna().any(axis=1)
    if not unknown_mask.any():
        return unknown_mask
    if not model.calibration:
        for depths in rain.to_numpy().T:
            event_rain = accumulate_event_rain(depths, model.step, model.dry_spell)
            unknown_mask[: len(rain)] |= np.isnan(event_rain) & (depths > 0)
    width = max(model.response_steps, 1)
    gap_mask = ndimage.maximum_filter1d(
        unknown_mask, width, mode="constant", origin=(width - 1) // 2
    )
    if not model.drain_steps:
        return gap_mask
    # Stores and reservoirs remember a gap for longer: until rain in it no longer shows.
    wet_forcing = Forcing(rain.fillna(rain[rain > 0].mean().fillna(0)), forcing.pet)
    dry, wet = (
        model.compute_outflows(*variant.build_arrays(model, step_count - len(rain)))[
            model.network.outlet_name
        ][1:]
        for variant in (forcing, wet_forcing)
    )
    return gap_mask | (wet - dry > _GAP_TOLERANCE * dry + _NEGLIGIBLE_FLOW * dry.max())


def _count_flood_steps(model: BasinModel, rain: pd.DataFrame, outlet: Array) -> int:
    """The steps of the rain, or until the flow is negligible or only base flow is left."""
    flowing_steps = np.flatnonzero(outlet[1:] > _NEGLIGIBLE_FLOW * outlet.max())
    end = flowing_steps.max(initial=-2) + 2
    if model.has_base_flow:
        last_wet_step = np.flatnonzero((rain > 0).any(axis=1)).max(initial=0)
        end = min(end, last_wet_step + model.response_steps + model.drain_steps + 1)
    return int(np.clip(end, len(rain), outlet.size - 1))


def _compute_mass_balance(
    model: BasinModel,
    rain: Mapping[str, Array],
    excess_depths: tuple[float, ...],
    local_flows: Flows,
    outlet: Array,
    end: int,
) -> MassBalance:
    """`end` is the index in the flows at which the output ends."""

    def convert_to_depth(flow: Array) -> float:
        return float(flow.sum() * 3.6 * model.step / model.area)

    areas = [basin.area for basin in model.subbasins]
    rain_mm = float(np.average([rain[b.name].sum() for b in model.subbasins], weights=areas))
    runoff_mm = float(np.average(excess_depths, weights=areas))
    outflow_mm, storage_mm = convert_to_depth(outlet[1:end]), convert_to_depth(outlet[end:])
    if model.has_base_flow:
        runoff_mm = sum(convert_to_depth(flow[1:end]) for flow in local_flows.values())
    if model.has_base_flow or any(isinstance(element, Reservoir) for element in model.elements):
        return MassBalance(rain_mm, rain_mm - runoff_mm, outflow_mm, runoff_mm - outflow_mm, None)
    error = 100 * (outflow_mm + storage_mm - runoff_mm) / runoff_mm if runoff_mm else 0.0
    return MassBalance(rain_mm, rain_mm - runoff_mm, outflow_mm, storage_mm, error)
