"""Sensor positions from a table."""

from pathlib import Path

import numpy as np

from crossbearing.arrays.geometry import Array

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}


def read_positions(path: str | Path) -> Array:
    """The array whose positions, in metres, are in the table at `path`."""
    return Array(np.loadtxt(path, delimiter=",", skiprows=1), "m")
