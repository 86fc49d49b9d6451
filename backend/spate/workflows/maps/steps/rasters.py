"""Computing rasters tile by tile, in parallel, directly into their files."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from spate.compute import Array, split_tiles
from spate.io.rasters.geotiff import Band, GeoTiffWriter
from spate.report.drawing import MapPreviews
from spate.terrain.cells import Cells
from spate.workflows.maps.steps.study_area import StudyArea
from spate.workflows.protocol import Context

# Pixels along the longer side.
_MAX_PREVIEW_SIZE, _MAX_THUMBNAIL_SIZE = 1000, 240

type TileFunction = Callable[[Cells], Mapping[str, Array]]


@dataclass(frozen=True)
class WrittenRasters:
    previews: MapPreviews
    areas: dict[str, Array]  # km² by cell value, for each band that has a legend


def write_rasters(
    area: StudyArea,
    mask: Array,
    bands: Mapping[str, Band],
    compute: TileFunction,
    context: Context,
) -> WrittenRasters:
    """Write `<name>.tif` for each band from `compute`, which receives the cells of `mask`."""
    grid = area.grid
    stride = -(-max(grid.shape) // _MAX_PREVIEW_SIZE)

    def compute_tile(tile: slice) -> tuple[Array, dict[str, Array], dict[str, Array]]:
        rows = np.arange(tile.start, tile.stop)
        rows = grid.height - 1 - rows if grid.south_up else rows
        cells, tile_mask = Cells.from_rows(mask, rows), mask[rows]
        values = compute(cells) if cells.index.size else dict.fromkeys(bands, cells.index)
        blocks, tile_areas = {}, {}
        for name, band in bands.items():
            blocks[name] = np.full(tile_mask.shape, band.nodata, band.dtype)
            blocks[name][tile_mask] = values[name]
            if band.legend and band.dtype == "uint8":
                cell_areas = area.spacing.area[cells.rows]
                tile_areas[name] = np.bincount(blocks[name][tile_mask], cell_areas, 256)
        return rows, blocks, tile_areas

    preview_shape = -(-grid.height // stride), -(-grid.width // stride)
    previews = {name: np.empty(preview_shape, np.float32) for name in bands}
    areas: dict[str, Array] = {}
    tiles = split_tiles(*grid.shape)
    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(
                GeoTiffWriter(context.output_directory / f"{name}.tif", grid, band)
            )
            for name, band in bands.items()
        }
        results = context.map_tasks(compute_tile, tiles)
        for rows, blocks, tile_areas in context.progress.track(results, len(tiles)):
            in_preview = rows % stride == 0
            for name, block in blocks.items():
                writers[name].append(block)
                pixels = block[in_preview, ::stride]
                previews[name][rows[in_preview] // stride] = np.where(
                    pixels == bands[name].nodata, np.nan, pixels
                )
            for name, tile_area in tile_areas.items():
                areas[name] = areas.get(name, 0) + tile_area
    return WrittenRasters(MapPreviews(previews, grid.shape, area.spacing), areas)


def compute_thumbnails(area: StudyArea, compute: TileFunction) -> dict[str, Array]:
    """Small images of values that are not written to files."""
    stride = -(-max(area.grid.shape) // _MAX_THUMBNAIL_SIZE)
    mask = area.valid_mask[::stride, ::stride]
    rows, columns = np.nonzero(mask)
    cells = area.get_cells(stride * (rows * area.grid.width + columns))
    thumbnails = {}
    for name, values in compute(cells).items():
        thumbnails[name] = np.full(mask.shape, np.nan, np.float32)
        thumbnails[name][mask] = values
    return thumbnails
