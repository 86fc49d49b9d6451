"""A DEM and the user's layers, as factors on one grid."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spate.compute import Array
from spate.errors import InputError, Warn
from spate.io.grid import Grid
from spate.io.layers.factors import MAX_FACTORS, AlignedLayer, read_factors, read_ndvi
from spate.io.layers.rivers import read_rivers
from spate.settings.maps import StudyAreaSettings
from spate.settings.source import Source
from spate.susceptibility.model import EVIDENCE
from spate.susceptibility.terrain_model import STREAM_FLOOR, TERRAIN_FACTORS, create_stream_floor
from spate.terrain.catalogue import FactorCatalogue, FactorDefinition
from spate.terrain.cells import Cells, Factor, Spacing, create_lookup
from spate.terrain.drainage import Channels
from spate.terrain.surface import COMPASS, Surface
from spate.workflows.dem import load_dem
from spate.workflows.protocol import Context

# Mean bytes of disk per cell.
_BYTES_PER_FACTOR, _BYTES_PER_RASTER = 1.6, 2.5


@dataclass
class StudyArea:
    dem_source: Source
    grid: Grid
    surface: Surface
    dem_mask: Array  # the cells with a height
    valid_mask: Array  # those that also have every one of the user's factors
    user_factors: dict[str, Factor]
    factor_sources: dict[str, Source]
    stream_area: float
    _catalogue: FactorCatalogue | None  # released, with its flow network, by `create_factors`

    @property
    def spacing(self) -> Spacing:
        return self.surface.spacing

    @property
    def catalogue(self) -> FactorCatalogue:
        assert self._catalogue is not None, "create_factors has released the catalogue"
        return self._catalogue

    def get_cells(self, index: Array) -> Cells:
        return Cells(index, self.grid.width)

    def compute_positions(self, index: Array) -> Array:
        """Metres east and south of the grid's top centre."""
        cells, spacing = self.get_cells(index), self.spacing
        east = (cells.columns - self.grid.width / 2) * spacing.dx[cells.rows]
        return np.c_[east, np.cumsum(spacing.dy)[cells.rows]]

    def compute_area_km2(self, mask: Array) -> float:
        return float(mask.sum(axis=1) @ self.spacing.area)

    def list_definitions(self, with_context: bool) -> list[FactorDefinition]:
        definitions = self.catalogue.list_basic_factors()
        if with_context:
            quantities = [f for f in self.user_factors.values() if f.classes is None]
            definitions += self.catalogue.list_context_factors()
            definitions += map(self.catalogue.define_upstream_mean, quantities)
        return definitions

    def select_definitions(
        self, definitions: Sequence[FactorDefinition], names: Collection[str]
    ) -> list[FactorDefinition]:
        """The definitions in `names`, each of which must be among them or be a user's factor."""
        available = [*(definition.name for definition in definitions), *self.user_factors]
        if unknown := [name for name in names if name not in available]:
            raise InputError(
                f"There is no factor '{unknown[0]}'.",
                f"Choose from: {', '.join(available)}.",
                setting="only",
            )
        return [definition for definition in definitions if definition.name in names]

    def create_factors(
        self, definitions: Sequence[FactorDefinition], context: Context, raster_count: int = 4
    ) -> dict[str, Factor]:
        """These factors and the user's, if the disk can hold them and `raster_count` outputs."""
        cell_bytes = _BYTES_PER_FACTOR * len(definitions) + _BYTES_PER_RASTER * raster_count
        context.staging.require_disk_space(self.dem_source, self.valid_mask.size * cell_bytes)
        factors = {
            definition.name: definition.create_factor()
            for definition in context.progress.track(definitions, len(definitions))
        }
        self._catalogue = None
        return factors | self.user_factors

    def create_model_factors(
        self, definitions: Sequence[FactorDefinition], context: Context
    ) -> dict[str, Factor]:
        """Like `create_factors`, with aspect as a category, since 359° is adjacent to 1°.

        It adds the terrain model's derived factor, where its inputs are among `definitions`.
        """
        factors = self.create_factors(definitions, context)
        if aspect := factors.get("aspect"):
            sector = self.surface.compute_aspect_sector
            factors["aspect"] = replace(aspect, unit="", evaluate=sector, classes=COMPASS)
        if factors.keys() >= set(TERRAIN_FACTORS):
            factors[STREAM_FLOOR] = create_stream_floor(factors)
        return factors


def load_study_area(
    settings: StudyAreaSettings, stream_area: float | None, context: Context
) -> StudyArea:
    warn, spill = context.progress.warn, context.staging.spill_to_disk
    dem = load_dem(settings, warn)
    rivers = Channels(*read_rivers(settings.rivers, dem.grid)) if settings.rivers else None
    catalogue = FactorCatalogue(dem.heights, dem.spacing, spill, rivers, stream_area)
    dem_mask = catalogue.dem_mask
    area = StudyArea(
        settings.dem,
        dem.grid,
        catalogue.surface,
        dem_mask,
        dem_mask,
        {},
        {},
        catalogue.stream_area,
        catalogue,
    )
    dem_km2 = area.compute_area_km2(dem_mask)
    context.add_note("dem", f"{dem_km2:,.1f} km² in cells of {dem.spacing.size:.3g} m.")

    reserved = {d.name for d in (*area.list_definitions(True), *catalogue.list_display_layers())}
    reserved |= {EVIDENCE, STREAM_FLOOR, catalogue.define_stream_size().name}
    factors: dict[str, Factor] = {}
    for source, layer in _read_layers(settings, dem.grid, warn):
        name = _make_factor_name(source, layer.name, reserved, factors)
        has_value = ~np.isnan(layer.values)
        area.valid_mask = area.valid_mask & has_value
        if not area.valid_mask.any():
            raise source.make_error(
                "no cell has a value in it, the DEM and the other factors.",
                "Leave it out, or give a layer that covers the study area.",
            )
        if missing_share := np.count_nonzero(dem_mask & ~has_value) / np.count_nonzero(dem_mask):
            share = f"{missing_share:.1%}" if missing_share >= 0.001 else "under 0.1%"
            warn(
                source.make_warning(
                    f"'{name}' has no value on {share} of the DEM, which stays blank."
                )
            )
        area.factor_sources[name] = source
        lookup = create_lookup(spill(layer.values))
        factors[name] = Factor(name, name, "", name, lookup, layer.classes)
    area.user_factors = dict(sorted(factors.items()))
    if factors:
        overlap = area.compute_area_km2(area.valid_mask) / dem_km2
        context.add_note("factor", f"The factors overlap {overlap:.1%} of the DEM.")
    return area


def _make_factor_name(
    source: Source, layer_name: str, reserved: set[str], existing: Collection[str]
) -> str:
    """A name that is safe in a file name, and distinct from those of the terrain factors."""
    name = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", layer_name)
    name += "_own" if {name.casefold(), f"upstream_{name}"} & reserved else ""
    if name.casefold() in map(str.casefold, existing):
        raise source.make_error(
            f"two factors are named '{name}'.",
            "Give one another name (NAME=FILE, or the layer's name in QGIS).",
        )
    if len(existing) == MAX_FACTORS:
        raise source.make_error(f"the limit is {MAX_FACTORS} factors.", "Leave some out.")
    return name


def _read_layers(
    settings: StudyAreaSettings, grid: Grid, warn: Warn
) -> Iterator[tuple[Source, AlignedLayer]]:
    for sources, categorical in ((settings.factor, None), (settings.categorical, True)):
        for source in sources:
            for layer in read_factors(source, grid, categorical, warn):
                yield source, layer
    if settings.red and settings.nir:
        yield settings.nir, read_ndvi(settings.red, settings.nir, grid)
