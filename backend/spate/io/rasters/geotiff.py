"""Writing results as tiled, compressed GeoTIFFs with overviews, a few rows at a time."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from xml.etree import ElementTree

import numpy as np
import rasterio
from rasterio.enums import Resampling
from rasterio.errors import RasterioIOError
from rasterio.windows import Window

from spate.compute import Array
from spate.io.grid import Grid
from spate.io.rasters.gdal_adapter import GDALError

_BLOCK_SIZE = 256
type Legend = Mapping[int, tuple[str, str]]  # the label and the #rrggbb colour of each value


@dataclass(frozen=True)
class Band:
    title: str
    dtype: str = "float32"
    nodata: float = np.nan
    unit: str = ""
    legend: Legend = field(default_factory=dict)


class GeoTiffWriter:
    """Buffers whole rows, in the file's order, and writes one row of blocks at a time."""

    def __init__(self, path: Path, grid: Grid, band: Band) -> None:
        self._path, self._band = path, band
        self._buffer = np.empty((min(_BLOCK_SIZE, grid.height), grid.width), band.dtype)
        self._buffered_rows = self._written_rows = 0
        self._dataset = rasterio.open(
            path,
            "w",
            driver="GTiff",
            height=grid.height,
            width=grid.width,
            count=1,
            dtype=band.dtype,
            nodata=band.nodata,
            crs=grid.crs,
            transform=grid.file_transform,
            tiled=True,
            blockxsize=_BLOCK_SIZE,
            blockysize=_BLOCK_SIZE,
            compress="deflate",
            zlevel=1,
            predictor=3 if band.dtype == "float32" else 1,
            bigtiff="if_safer",
            num_threads="all_cpus",
        )
        self._dataset.descriptions, self._dataset.units = (band.title,), (band.unit,)
        if band.legend and band.dtype == "uint8":
            colours = {value: _parse_colour(colour) for value, (_, colour) in band.legend.items()}
            self._dataset.write_colormap(1, colours)
        tags = {f"CLASS_{value}": label for value, (label, _) in band.legend.items()}
        self._dataset.update_tags(1, **tags)

    def append(self, rows: Array) -> None:
        while len(rows):
            chunk, rows = np.split(rows, [len(self._buffer) - self._buffered_rows])
            self._buffer[self._buffered_rows : self._buffered_rows + len(chunk)] = chunk
            self._buffered_rows += len(chunk)
            end_row = self._written_rows + self._buffered_rows
            if self._buffered_rows == len(self._buffer) or end_row == self._dataset.height:
                window = Window(0, self._written_rows, self._dataset.width, self._buffered_rows)
                self._dataset.write(self._buffer[None, : self._buffered_rows], window=window)
                self._written_rows, self._buffered_rows = end_row, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: Any) -> None:
        if error_type is not None:
            self._dataset.close()
            return
        with self._dataset as dataset, rasterio.Env(ZLEVEL_OVERVIEW=1, GDAL_NUM_THREADS="ALL_CPUS"):
            levels = [2**k for k in range(1, 20) if k == 1 or max(dataset.shape) >> k >= 128]
            with suppress(GDALError):  # the check below reports it
                dataset.build_overviews(levels, Resampling.nearest)
        if not _is_complete(self._path, len(levels)):
            raise OSError(
                f"{self._path.name} could not be written completely. The disk may be full."
            )
        if self._band.legend:
            _write_class_names(self._path, self._band.legend)


def _is_complete(path: Path, overview_count: int) -> bool:
    """Check every block, since GDAL's compression threads do not propagate a write error."""
    size = path.stat().st_size
    try:
        for level in ({}, *({"overview_level": k} for k in range(overview_count))):
            with rasterio.open(path, **level) as dataset:
                for (row, column), _ in dataset.block_windows(1):
                    offset, length = (
                        int(dataset.get_tag_item(f"BLOCK_{key}_{column}_{row}", "TIFF", 1) or 0)
                        for key in ("OFFSET", "SIZE")
                    )
                    if not (length and offset + length <= size):
                        return False
    except RasterioIOError:
        return False
    return True


def _parse_colour(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))


def _write_class_names(path: Path, legend: Legend) -> None:
    """GDAL's sidecar of category names and attribute table, from which a GIS builds its legend."""
    add_element = ElementTree.SubElement
    root = ElementTree.Element("PAMDataset")
    band = add_element(root, "PAMRasterBand", band="1")
    names = add_element(band, "CategoryNames")
    for value in range(min(max(legend) + 1, 256)):
        add_element(names, "Category").text = legend[value][0] if value in legend else ""
    table = add_element(band, "GDALRasterAttributeTable", tableType="thematic")
    columns = [("Value", 0, 5), ("Class", 2, 2), ("Red", 0, 6), ("Green", 0, 7), ("Blue", 0, 8)]
    for index, column in enumerate(columns):  # GDAL's codes for a field's type and its use
        definition = add_element(table, "FieldDefn", index=str(index))
        for tag, text in zip(("Name", "Type", "Usage"), column, strict=True):
            add_element(definition, tag).text = str(text)
    for index, (value, (label, colour)) in enumerate(legend.items()):
        row = add_element(table, "Row", index=str(index))
        for cell in (value, label, *_parse_colour(colour)):
            add_element(row, "F").text = str(cell)
    ElementTree.ElementTree(root).write(f"{path}.aux.xml", encoding="utf-8")
