"""A run's results in QGIS: loading, styles and the print layout."""
