"""Compass bearings, which run clockwise from north, from directions in an array's own frame."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crossbearing.arrays.geometry import unit_vector


class Attitude(NamedTuple):
    """Where the array's +x axis points, and the right-handed turn of the array about it."""

    heading_deg: float
    pitch_deg: float = 0.0
    roll_deg: float = 0.0


def bearing_deg(
    azimuth_deg: ArrayLike, elevation_deg: ArrayLike, attitude: Attitude
) -> NDArray[np.float64]:
    """Bearings in [0, 360), to a millionth of a degree."""
    level_azimuth = np.asarray(azimuth_deg, float)
    if attitude.pitch_deg or attitude.roll_deg:
        x, y, z = np.moveaxis(unit_vector(azimuth_deg, elevation_deg), -1, 0)
        frequency, roll = np.radians([attitude.pitch_deg, attitude.roll_deg])
        left = y * np.cos(roll) - z * np.sin(roll)
        up = y * np.sin(roll) + z * np.cos(roll)
        level_azimuth = np.degrees(np.arctan2(left, x * np.cos(frequency) - up * np.sin(frequency)))
    return np.round((attitude.heading_deg - level_azimuth) % 360, 6) % 360
