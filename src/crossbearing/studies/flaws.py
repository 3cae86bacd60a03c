"""Arrays as they are really built: a stated geometry with random errors, drawn for each trial."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crossbearing.arrays.geometry import Array, unit_vector
from crossbearing.dtypes import Complexes, Floats


def complex_gaussian(rng: np.random.Generator, shape: tuple[int, ...]) -> Complexes:
    """Circular complex Gaussian values of unit power."""
    return rng.normal(0, math.sqrt(0.5), (*shape, 2)).view(np.complex128)[..., 0]


class BuiltArrays(NamedTuple):
    """One array for each trial, along the leading axes."""

    stated: Array
    shifts: Floats | None  # (..., sensors, 3), in wavelengths
    leaks: Complexes | None  # (..., sensors, sensors)
    gains: Complexes  # (..., sensors, 1)
    noise_amplitudes: Floats  # (..., sensors, 1)

    def response(
        self, azimuth_deg: ArrayLike, elevation_deg: ArrayLike, ranges: Floats | None = None
    ) -> Complexes:
        """As `Array.steering`, with the errors."""
        response = self.stated.steering(azimuth_deg, elevation_deg, range=ranges)
        if self.shifts is not None:
            turns = self.shifts @ unit_vector(azimuth_deg, elevation_deg).mT
            response = response * np.exp(2j * np.pi * turns)
        if self.leaks is not None:
            response = response + self.leaks @ response
        return self.gains * response


class Flaws(NamedTuple):
    """Standard deviations; `simulate` explains each."""

    array_error: float
    phase_deg: float
    gain_db: float
    coupling: float
    position: float
    noise_db: float

    def draw(self, array: Array, batch: tuple[int, ...], rng: np.random.Generator) -> BuiltArrays:
        """For an `array` in wavelengths."""
        sensors = array.sensors
        phase, gain, noise = rng.standard_normal((3, *batch, sensors, 1))
        shifts = self.position * rng.standard_normal((*batch, sensors, 3))
        leaks = None
        if self.array_error or self.coupling:
            anywhere, mutual = complex_gaussian(rng, (2, *batch, sensors, sensors))
            distances = np.linalg.norm(array.positions[:, None] - array.positions, axis=-1)
            nearest = distances[distances > 0].min(initial=distances.max() or 1)
            mutual = np.triu(mutual * (nearest / np.maximum(distances, nearest)) ** 2, 1)
            leaks = self.array_error / math.sqrt(sensors) * anywhere
            leaks += self.coupling * (mutual + mutual.mT)
        return BuiltArrays(
            array,
            shifts if self.position else None,
            leaks,
            10 ** (self.gain_db * gain / 20) * np.exp(1j * math.radians(self.phase_deg) * phase),
            10 ** (self.noise_db * noise / 20),
        )
