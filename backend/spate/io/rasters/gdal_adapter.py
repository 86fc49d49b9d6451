"""GDAL's own errors, which rasterio raises but exports only from a private module."""

from rasterio._err import CPLE_BaseError

GDALError: type[Exception] = CPLE_BaseError
