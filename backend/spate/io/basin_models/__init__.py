"""Basin model files: basins.gpkg, calibrated.gpkg, HEC-HMS .basin, and reservoir tables."""
