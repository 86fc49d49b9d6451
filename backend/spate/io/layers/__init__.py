"""Thematic inputs that may be raster or vector, read onto the DEM's grid."""
