"""Beamformers' power against direction, as a backdrop for estimates."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crossbearing.arrays.geometry import Array
from crossbearing.dtypes import Floats

_AT_ONCE = 2**20  # steering values
_LOADING = 1e-4  # of the mean power, so that a singular covariance has an inverse


def bartlett_spectrum(
    covariance: NDArray[Any], array: Array, azimuth_deg: ArrayLike, elevation_deg: ArrayLike
) -> Floats:
    """aᴴ R a / M², for an array in wavelengths and angles that broadcast together."""
    return _quadratic_form(covariance, array, azimuth_deg, elevation_deg) / array.sensors**2


def capon_spectrum(
    covariance: NDArray[Any], array: Array, azimuth_deg: ArrayLike, elevation_deg: ArrayLike
) -> Floats:
    """1 / (aᴴ R⁻¹ a)."""
    loaded = covariance + _LOADING * covariance.diagonal().real.mean() * np.eye(array.sensors)
    return 1 / _quadratic_form(np.linalg.inv(loaded), array, azimuth_deg, elevation_deg)


def _quadratic_form(
    matrix: NDArray[Any], array: Array, azimuth_deg: ArrayLike, elevation_deg: ArrayLike
) -> Floats:
    azimuth, elevation = np.broadcast_arrays(azimuth_deg, elevation_deg)
    angles = np.stack([azimuth.ravel(), elevation.ravel()])
    values = []
    for part in np.array_split(angles, azimuth.size * array.sensors // _AT_ONCE + 1, axis=1):
        steering = array.steering(*part)
        gains = np.vecdot(steering.T, steering.T).real / array.sensors  # 1 if they are isotropic
        values.append(np.vecdot(steering.T, (matrix @ steering).T).real / np.maximum(gains, 1e-300))
    return np.concatenate(values).reshape(azimuth.shape)
