"""Vector files: reading, rasterisation, and GeoPackage output."""
