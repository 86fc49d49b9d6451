"""Raster files: opening, alignment to the DEM's grid, and GeoTIFF output."""
