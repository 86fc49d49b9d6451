"""The DEM of any command that takes one."""

from dataclasses import dataclass

from spate.compute import Array
from spate.errors import Warn
from spate.io.grid import Grid
from spate.io.rasters.dem import read_dem
from spate.settings.maps import DemSettings
from spate.terrain.cells import Spacing


@dataclass(frozen=True)
class Dem:
    grid: Grid
    heights: Array  # metres, north up, NaN outside the study area
    spacing: Spacing


def load_dem(settings: DemSettings, warn: Warn) -> Dem:
    grid, heights = read_dem(settings.dem.with_crs(settings.dem_crs), settings.z_unit, warn)
    return Dem(grid, heights, Spacing(*grid.cell_spacing))
