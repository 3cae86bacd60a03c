"""Geometry, steering, calibration and ambiguities. Knows nothing of data."""
