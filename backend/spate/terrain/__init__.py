"""Flood-conditioning factors. Elevations are float32 metres, north-up; NaN is no-data."""
