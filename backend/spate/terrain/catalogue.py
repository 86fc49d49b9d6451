"""Every factor that comes from the DEM: its name, its meaning and how it is made."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from spate.compute import Array, map_row_ranges
from spate.terrain.cells import CellFunction, Cells, Factor, Spacing, SpillFunction, create_lookup
from spate.terrain.drainage import Channels, Drainage, NearestDrainage
from spate.terrain.flood_index import MIN_STREAM_AREA, FloodIndex
from spate.terrain.neighbourhood import Neighbourhood
from spate.terrain.surface import Surface

STREAM_AREAS = (0.01, 0.1, 1, 10, 100, 1000)  # km²
SCALES = (10, 30, 100, 300, 1000, 3000)  # m
DENSITY_SCALE = 500  # m
MIN_SLOPE_TANGENT = 0.001  # keeps the wetness index finite on level ground

HEIGHT, SLOPE, SHAPE, ASPECT = "Elevation", "Steepness", "Shape of the ground", "Aspect"
WATER, CATCHMENT = "Size of the catchment", "Relief of the catchment"
ABOVE, NEAR, LOW = "Height above streams", "Closeness to streams", "Height above the surroundings"


@dataclass(frozen=True)
class FactorDefinition:
    name: str
    title: str
    unit: str
    theme: str
    build: Callable[[], CellFunction]
    is_resolvable: Callable[[], bool] = lambda: True  # whether this DEM can resolve it

    def create_factor(self) -> Factor:
        return Factor(self.name, self.title, self.unit, self.theme, self.build())


class FactorCatalogue:
    """Does only the work that the factors made from it need. They do not keep it alive."""

    def __init__(
        self,
        heights: Array,
        spacing: Spacing,
        spill: SpillFunction,
        rivers: Channels | None = None,
        stream_area: float | None = None,
    ) -> None:
        self.surface = Surface(heights, spacing)
        self._drainage = Drainage(heights, spacing, spill)
        self.dem_mask = self._drainage.valid_mask
        self._spacing, self._spill, self._rivers = spacing, spill, rivers
        self._cell_area = spacing.size**2 / 1e6
        dem_area = np.count_nonzero(self.dem_mask) * self._cell_area
        self.stream_area = stream_area or float(
            f"{min(max(1, 25 * self._cell_area), dem_area / 100):.2g}"
        )
        self._nearest_drainages: dict[float | None, NearestDrainage] = {}
        self._neighbourhood: Neighbourhood | None = None

    def list_basic_factors(self) -> list[FactorDefinition]:
        """The paper's terrain and river factors, with upstream area and HAND."""
        surface = self.surface

        def define_curvature(row: int) -> Callable[[], CellFunction]:
            return lambda: lambda cells: cells.memoize(surface.compute_curvatures)[row]

        return [
            FactorDefinition("elevation", "Elevation", "m", HEIGHT, lambda: surface.get_elevation),
            FactorDefinition("slope", "Slope", "°", SLOPE, lambda: surface.compute_slope),
            FactorDefinition("aspect", "Aspect", "°", ASPECT, lambda: surface.compute_aspect),
            FactorDefinition("curvature", "Curvature", "1/m", SHAPE, define_curvature(0)),
            FactorDefinition("plan_curvature", "Plan curvature", "1/m", SHAPE, define_curvature(1)),
            FactorDefinition(
                "profile_curvature", "Profile curvature", "1/m", SHAPE, define_curvature(2)
            ),
            FactorDefinition("tri", "Ruggedness (TRI)", "m", SLOPE, lambda: surface.compute_tri),
            FactorDefinition(
                "convergence", "Convergence index", "", SHAPE, lambda: surface.compute_convergence
            ),
            FactorDefinition(
                "upstream_area", "Upstream area", "km²", WATER, lambda: create_lookup(self._area)
            ),
            FactorDefinition(
                "twi",
                "Wetness (TWI)",
                "",
                WATER,
                lambda: partial(_compute_twi, surface, self._area),
            ),
            FactorDefinition(
                "spi",
                "Stream power (SPI)",
                "m",
                WATER,
                lambda: partial(_compute_spi, surface, self._area),
            ),
            FactorDefinition(
                "hand", "Height above drainage (HAND)", "m", ABOVE, partial(self._build_hand, None)
            ),
            FactorDefinition(
                "river_distance",
                "Distance to rivers",
                "m",
                NEAR,
                partial(self._build_distance, None),
            ),
            FactorDefinition(
                "stream_density", "Stream density", "km/km²", NEAR, self._build_density
            ),
        ]

    def list_context_factors(self) -> Iterator[FactorDefinition]:
        """The same ground seen at several scales, and the catchment above it."""
        surface = self.surface
        yield FactorDefinition(
            "eastness",
            "Facing east",
            "",
            ASPECT,
            lambda: partial(_compute_aspect_component, surface, 0),
        )
        yield FactorDefinition(
            "northness",
            "Facing north",
            "",
            ASPECT,
            lambda: partial(_compute_aspect_component, surface, 1),
        )
        for name, unit, upstream in (
            ("slope", "°", lambda: self._upstream_slope),
            ("relief", "m", lambda: self._upstream_relief),
        ):
            title = f"Mean {name} of the"
            yield FactorDefinition(
                f"upstream_{name}", f"{title} catchment", unit, CATCHMENT, upstream
            )
            at_stream = partial(self._build_stream_value, upstream)
            yield FactorDefinition(
                f"stream_{name}", f"{title} stream's catchment", unit, CATCHMENT, at_stream
            )
        yield FactorDefinition(
            "flood_index",
            "Geomorphic flood index",
            "",
            ABOVE,
            lambda: self._flood_index.compute_index,
        )
        for area in STREAM_AREAS:
            is_resolvable = partial(self._resolves_stream_area, area)
            name, streams = f"{area:g}km2", f"streams of {area:g} km²"
            yield FactorDefinition(
                f"hand_{name}",
                f"Height above {streams}",
                "m",
                ABOVE,
                partial(self._build_hand, area),
                is_resolvable,
            )
            yield FactorDefinition(
                f"distance_{name}",
                f"Distance to {streams}",
                "m",
                NEAR,
                partial(self._build_distance, area),
                is_resolvable,
            )
        for scale in SCALES:
            for name, title, unit, theme, build in (
                ("above_mean", "Height above the mean", "m", LOW, self._build_above_mean),
                (
                    "above_lowest",
                    "Height above the lowest ground",
                    "m",
                    LOW,
                    self._build_above_lowest,
                ),
                ("mean_slope", "Mean slope", "°", SLOPE, self._build_mean_slope),
                (
                    "largest_area",
                    "Largest catchment nearby",
                    "log km²",
                    WATER,
                    self._build_largest_area,
                ),
            ):
                yield FactorDefinition(
                    f"{name}_{scale}m",
                    f"{title}, {scale} m scale",
                    unit,
                    theme,
                    partial(build, scale),
                    partial(self._resolves_scale, scale),
                )

    def define_stream_size(self) -> FactorDefinition:
        """The size of the stream that determines each cell's flood index. No learner reads it."""
        return FactorDefinition(
            "stream_size",
            "Stream size",
            "log km²",
            WATER,
            lambda: self._flood_index.compute_stream_size,
        )

    def define_upstream_mean(self, factor: Factor) -> FactorDefinition:
        """The mean of one of the user's factors over each cell's catchment."""

        def build_upstream_mean() -> CellFunction:
            return create_lookup(
                self._spill(
                    self._drainage.compute_upstream_mean(self._evaluate_grid(factor.evaluate))
                )
            )

        def is_autocorrelated() -> bool:
            """The upstream mean of pure noise would only be a poor measure of upstream area."""
            valid = self.dem_mask
            cells = np.linspace(0, valid.size - 2, 20_000).astype(int)
            cells = cells[valid.take(cells) & valid.take(cells + 1)]
            pairs = pd.DataFrame(
                {k: factor.evaluate(Cells(cells + k, valid.shape[1])) for k in (0, 1)}
            )
            return bool(pairs.corr().loc[0, 1] > 0.3)

        title = f"{factor.title}, mean upstream"
        return FactorDefinition(
            f"upstream_{factor.name}",
            title,
            factor.unit,
            factor.theme,
            build_upstream_mean,
            is_autocorrelated,
        )

    def list_display_layers(self) -> list[FactorDefinition]:
        """Layers to look at, which no model reads."""
        return [
            FactorDefinition(
                "streams",
                "Streams",
                "",
                NEAR,
                lambda: create_lookup(self._spill(self._channels.mask)),
            ),
            FactorDefinition(
                "hillshade", "Hillshade", "", ASPECT, lambda: self.surface.compute_hillshade
            ),
        ]

    def _resolves_stream_area(self, area: float) -> bool:
        repeats_basic = self._rivers is None and area == self.stream_area
        return 10 * self._cell_area <= area <= self._drainage.max_area / 2 and not repeats_basic

    def _resolves_scale(self, scale: float) -> bool:
        extent = self._spacing.size * max(self.surface.heights.shape)
        return 0.6 * self._spacing.size <= scale <= extent / 4

    @property
    def _area(self) -> ArrayLike:
        return self._drainage.spilled_area

    @cached_property
    def _minus_log_area(self) -> ArrayLike:
        log = np.log10(self._drainage.area)
        return self._spill(np.negative(log, out=log))

    @cached_property
    def _channels(self) -> Channels:
        return self._rivers or self._drainage.extract_streams(self.stream_area)

    @cached_property
    def _flood_index(self) -> FloodIndex:
        areas = [a for a in STREAM_AREAS if a >= MIN_STREAM_AREA and self._resolves_stream_area(a)]
        networks = [(a or MIN_STREAM_AREA, self._get_nearest_drainage(a)) for a in (None, *areas)]
        return FloodIndex(networks, self._area)

    @cached_property
    def _slope(self) -> ArrayLike:
        return self._evaluate_grid(self.surface.compute_slope)

    @cached_property
    def _upstream_slope(self) -> CellFunction:
        return create_lookup(self._spill(self._drainage.compute_upstream_mean(self._slope)))

    @cached_property
    def _upstream_relief(self) -> CellFunction:
        z = self.surface.heights
        return create_lookup(self._spill(self._drainage.compute_upstream_mean(z) - z))

    def _evaluate_grid(self, values: CellFunction) -> ArrayLike:
        out = np.full(self.surface.heights.shape, np.nan, np.float32)

        def fill_rows(first: int, end: int) -> None:
            cells = Cells.from_rows(self.dem_mask, np.arange(first, end))
            out.ravel()[cells.index] = values(cells)

        map_row_ranges(fill_rows, out.shape)
        return self._spill(out)

    def _get_nearest_drainage(self, area: float | None) -> NearestDrainage:
        if area not in self._nearest_drainages:
            channels = self._drainage.compute_stream_mask(area) if area else self._channels.mask
            self._nearest_drainages[area] = self._drainage.find_nearest_drainage(channels)
        return self._nearest_drainages[area]

    def _build_hand(self, area: float | None) -> CellFunction:
        compute_hand = self._get_nearest_drainage(area).compute_hand
        return lambda cells: cells.memoize(compute_hand)

    def _build_distance(self, area: float | None) -> CellFunction:
        return self._get_nearest_drainage(area).compute_distance

    def _build_stream_value(self, build: Callable[[], CellFunction]) -> CellFunction:
        values, drain = build(), self._get_nearest_drainage(None).get_drainage_cells
        return lambda cells: values(cells.memoize(drain))

    def _get_neighbourhood(self, scale: float) -> Neighbourhood:
        if self._neighbourhood is None or self._neighbourhood.scale != scale:
            self._neighbourhood = Neighbourhood(scale, self.dem_mask, self._spacing, self._spill)
        return self._neighbourhood

    def _build_density(self) -> CellFunction:
        neighbourhood = self._get_neighbourhood(max(DENSITY_SCALE, 2 * self._spacing.size))
        return neighbourhood.compute_density(
            self._channels.segment_cells, self._channels.segment_lengths / 1000
        )

    def _build_above_mean(self, scale: float) -> CellFunction:
        return partial(
            _compute_relative_height,
            self.surface,
            self._get_neighbourhood(scale).compute_mean(self.surface.heights),
        )

    def _build_above_lowest(self, scale: float) -> CellFunction:
        return partial(
            _compute_relative_height,
            self.surface,
            self._get_neighbourhood(scale).compute_minimum(self.surface.heights),
        )

    def _build_mean_slope(self, scale: float) -> CellFunction:
        return self._get_neighbourhood(scale).compute_mean(self._slope)

    def _build_largest_area(self, scale: float) -> CellFunction:
        minimum = self._get_neighbourhood(scale).compute_minimum(self._minus_log_area)
        return lambda cells: -minimum(cells)


def _compute_specific_area(surface: Surface, area: ArrayLike, cells: Cells) -> Array:
    """Square metres upstream for each metre of contour."""
    per_width = (1e6 / np.sqrt(surface.spacing.dx * surface.spacing.dy)).astype(np.float32)
    return create_lookup(area)(cells) * per_width[cells.rows]


def _compute_twi(surface: Surface, area: ArrayLike, cells: Cells) -> Array:
    tangent = np.maximum(cells.memoize(surface.compute_slope_tangent), MIN_SLOPE_TANGENT)
    return np.log(_compute_specific_area(surface, area, cells) / tangent)


def _compute_spi(surface: Surface, area: ArrayLike, cells: Cells) -> Array:
    return _compute_specific_area(surface, area, cells) * cells.memoize(
        surface.compute_slope_tangent
    )


def _compute_aspect_component(surface: Surface, axis: int, cells: Cells) -> Array:
    return -cells.memoize(surface.compute_gradient)[axis] / (
        cells.memoize(surface.compute_slope_tangent) + MIN_SLOPE_TANGENT
    )


def _compute_relative_height(surface: Surface, level: CellFunction, cells: Cells) -> Array:
    return cells.memoize(surface.get_elevation) - level(cells)
