"""Opening raster datasets, and reading their bands."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioIOError
from rasterio.windows import Window

from spate.compute import Array, kernel
from spate.io.tables.reader import SUFFIXES
from spate.settings.source import Source

_NODATA_CODES = (-999, -9999, -99999, -32767, -32768, 32767, 65535)
_TABLE_SUFFIXES = SUFFIXES - {".txt", ".dat"}  # GDAL would read x, y and a value as a grid


def is_raster(source: Source) -> bool:
    if source.path.suffix.lower() in _TABLE_SUFFIXES:
        return False
    try:
        with _open_dataset(source) as dataset:
            return dataset.count > 0 and dataset.driver != "XYZ"
    except RasterioIOError:
        return source.path.suffix.lower() in {".tif", ".tiff", ".asc", ".vrt", ".img"}


def _open_dataset(source: Source) -> Any:
    options = {"TABLE": source.layername} if source.layername else {}
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        return rasterio.open(source.path, **options)


@contextmanager
def open_raster(source: Source) -> Iterator[Any]:
    """An open dataset. A failure to open or read it becomes an `InputError`."""
    try:
        with (
            rasterio.Env(GDAL_NUM_THREADS="ALL_CPUS", GDAL_CACHEMAX=64 << 20),
            _open_dataset(source) as dataset,
        ):
            if not dataset.count or dataset.transform.is_identity:
                raise source.make_error(
                    "it has no georeferenced band.", "Export the layer as a georeferenced GeoTIFF."
                )
            yield dataset
    except RasterioIOError as error:
        raise source.make_error(
            f"it cannot be read as a raster ({error.__cause__ or error}).",
            "If it is damaged or truncated, copy or export it again.",
        ) from None


def select_bands(source: Source, dataset: Any) -> list[int]:
    """The band that `source.band` names, or else every band except alpha."""
    bands = [band for band in dataset.indexes if dataset.colorinterp[band - 1].name != "alpha"]
    if source.band is None:
        return bands
    matches = [band for band in bands if source.band in (str(band), dataset.descriptions[band - 1])]
    if not matches:
        raise source.make_error(
            f"it has no band '{source.band}'.", f"Give a band from 1 to {dataset.count}."
        )
    return matches[:1]


def select_single_band(source: Source, dataset: Any) -> int:
    bands = select_bands(source, dataset)
    if len(bands) > 1:
        raise source.make_error(
            f"it has {len(bands)} bands.", t"Name one, as in {source.cite_option('band=1')}."
        )
    return bands[0]


def read_band(dataset: Any, band: int, window: Window | None = None) -> tuple[Array, int]:
    """Scaled float32 values with NaN for no-data, and the count of undeclared no-data cells."""
    with np.errstate(over="ignore"):
        values = dataset.read(band, window=window, out_dtype=np.float32)
        declared = dataset.nodatavals[band - 1]
        nodata = np.float32(np.nan if declared is None else declared)
    if MaskFlags.per_dataset in dataset.mask_flag_enums[band - 1]:
        values[dataset.read_masks(band, window=window) == 0] = np.nan
    undeclared_count = _mask_nodata(values.ravel(), nodata)
    scale, offset = dataset.scales[band - 1], dataset.offsets[band - 1]
    if (scale, offset) != (1, 0):
        values *= scale
        values += offset
    return values, undeclared_count


@kernel
def _mask_nodata(values: Array, nodata: np.float32) -> int:
    undeclared_count = 0
    for i in range(values.size):
        value = values[i]
        is_code = abs(value) > 1e30
        for code in _NODATA_CODES:
            is_code |= value == code
        undeclared_count += is_code & (value != nodata)
        values[i] = np.nan if is_code | (value == nodata) else value
    return undeclared_count
