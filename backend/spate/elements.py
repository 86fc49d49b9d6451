"""The elements of a basin model, as its files describe them and the simulation uses them."""

from datetime import datetime
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

MAX_SUBBASINS = 500
_CONTROL_TIME_CONSTANT = 150  # seconds, for a throttle and a spillway in a HEC-HMS table

type Hours = Annotated[float, Field(ge=0, le=1000)]
type Positive = Annotated[float, Field(gt=0)]
type NonNegative = Annotated[float, Field(ge=0)]
type Fraction = Annotated[float, Field(ge=0, le=1)]
type Antecedent = Literal["dry", "normal", "wet"]


class Parameters(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")

    def update(self, **changes: object) -> Self:
        """A copy with `changes`, which are not validated."""
        return self.model_copy(update=changes)


class Element(Parameters):
    """The base of every element. An instance of this class itself is a junction."""

    name: str
    downstream: str | None = None
    position: tuple[float, float] | None = None


class Recession(Parameters):
    """Base flow. It takes over where a falling hydrograph reaches the larger threshold."""

    initial_flow: NonNegative  # m³/s
    daily_factor: Fraction
    threshold_ratio: Fraction = 0  # of the peak
    threshold_flow: NonNegative = 0  # m³/s


class Subbasin(Element):
    """With `clark_storage` its unit hydrograph is Clark's, and otherwise the SCS's."""

    area: Positive  # km²
    curve_number: Annotated[float, Field(gt=0, le=100)]
    lag: Hours  # for Clark's unit hydrograph, the time of concentration
    impervious: Annotated[float, Field(ge=0, le=100)] = 0  # percent
    abstraction: NonNegative | None = None  # initial abstraction, in mm
    clark_storage: Hours | None = None
    base_flow: Recession | None = None


class Reach(Element):
    """A channel with Muskingum routing."""

    k: Hours  # travel time
    x: Annotated[float, Field(ge=0, le=0.5)]  # weighting factor
    subreaches: Annotated[int, Field(ge=0, le=1000)] = 0  # if 0, derived from the time step


class LagReach(Element):
    """A channel that delays its inflow without attenuation."""

    k: Hours


class Reservoir(Element):
    """A level pool, whose outflow is interpolated from its storage."""

    storage: tuple[NonNegative, ...]  # m³
    outflow: tuple[NonNegative, ...]  # m³/s
    initial_storage: NonNegative | None = None  # if None, the first outflow equals the inflow
    is_throttled: bool = False  # whether it is `from_volume`, and the table only approximates it

    @classmethod
    def from_volume(cls, name: str, volume: float, release: float) -> Self:
        """A dry basin that passes up to `release`, stores the rest, and spills once it is full."""
        throttle_storage = min(release * _CONTROL_TIME_CONSTANT, volume / 10)
        return cls(
            name=name,
            storage=(0, throttle_storage, volume, 2 * volume),
            outflow=(0, release, release, release + volume / _CONTROL_TIME_CONSTANT),
            is_throttled=True,
        )

    @model_validator(mode="after")
    def _require_monotonic_table(self) -> Self:
        if not (
            len(self.storage) == len(self.outflow) >= 2
            and all(low < high for low, high in pairwise(self.storage))
            and all(low <= high for low, high in pairwise(self.outflow))
            and self.outflow[0] == 0 < self.outflow[-1]
        ):
            raise ValueError(
                "Give two or more rows, in which storage increases, and outflow starts at 0 and "
                "rises without falling"
            )
        return self


class StoreLevels(Parameters):
    """The contents of GR4H's two stores, as fractions of their capacities."""

    production: Fraction
    routing: NonNegative


class Calibration(Parameters):
    """The fitted parameters that all sub-basins share. They replace losses and base flow."""

    capacity_factor: Positive  # the production store's capacity over the curve number's retention
    routing_capacity: Positive  # mm
    exchange: float  # mm per hour gained from groundwater when the routing store is full
    lag_factor: Annotated[float, Field(gt=0, le=1000)]
    travel_time_factor: Annotated[float, Field(gt=0, le=1000)]
    monthly_pet: Annotated[tuple[NonNegative, ...], Field(min_length=12, max_length=12)]  # mm/h
    start_time: datetime  # of the rain record that it was fitted to
    start_levels: StoreLevels
    antecedent_levels: Annotated[dict[Antecedent, StoreLevels], Field(min_length=3)]
    test_nse: float | None = None  # at the gauge of largest area
