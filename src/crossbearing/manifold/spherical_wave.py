"""Near sources at isotropic sensors: the wave's phase and amplitude follow the distance.

A source at the range 1/ρ from the centre, in the direction u, is s/ρ from the sensor at p, where

    s² = 1 - 2ρ p·u + ρ² p·p.

Its response there is exp(j 2π d) / s, with the lead d = (1 - s) / ρ = (2 p·u - ρ p·p) / (1 + s).
The last form holds at ρ = 0 too, which is a plane wave.
"""

import math
from typing import NamedTuple

import numpy as np

from crossbearing.compiled.elementary import cis
from crossbearing.compiled.intrinsics import cartesian, load, maximum, splat, sqrt
from crossbearing.compiled.jit import implements, inline
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.dtypes import Complexes, Floats
from crossbearing.manifold import response
from crossbearing.manifold.plane_wave import project
from crossbearing.manifold.region import Vector, tangent, vector

NEARNESS = 3  # the coordinate that holds ρ, in the inverse of the array's unit
_TOUCHING = 1e-6  # s² of a source at a sensor


class SphericalWave(NamedTuple):
    positions: Floats  # as for a `PlaneWave`
    squares: Floats  # p·p, in wavelengths
    wavelength: float  # in the array's unit

    def at(self, sources: Floats) -> Complexes:
        along, rho = sources[..., :3] @ self.positions.T, self.wavelength * sources[..., 3:4]
        s = np.sqrt(np.maximum(1 - 2 * rho * along + rho**2 * self.squares, _TOUCHING))
        return np.exp(2j * np.pi * (2 * along - rho * self.squares) / (1 + s)) / s


@inline
def _path(wave: SphericalWave, m: int, towards: Vector, rho: Lanes) -> tuple[Lanes, Lanes]:
    """d and s."""
    twice = 2.0 * project(wave.positions, m, towards) - rho * wave.squares[m]
    s = sqrt(maximum(1.0 - rho * twice, _TOUCHING))
    return twice / (1.0 + s), s


@inline
def _spherical_wave(
    wave: SphericalWave, weights: Floats, towards: Vector, nearness: Lanes, steering: LaneArray
) -> None:
    for m in range(len(steering)):
        lead, s = _path(wave, m, towards, wave.wavelength * nearness)
        steering[m] = (weights[m] / s) * cis(lead)


@implements(response.steer, SphericalWave)
def _steer(wave: SphericalWave, weights: Floats, source: LaneArray, steering: LaneArray) -> None:
    _spherical_wave(wave, weights, vector(source), source[NEARNESS], steering)


@implements(response.steer_on_grid, SphericalWave)
def _steer_on_grid(
    wave: SphericalWave, weights: Floats, towards: Floats, first: int, steering: LaneArray
) -> None:
    direction = load(towards[0], first), load(towards[1], first), load(towards[2], first)
    _spherical_wave(wave, weights, direction, load(towards[NEARNESS], first), steering)


@implements(response.differentiate, SphericalWave)
def _differentiate(
    wave: SphericalWave,
    kind: int,
    weights: Floats,
    source: LaneArray,
    steering: LaneArray,
    first: LaneArray,
    second: LaneArray,
) -> None:
    """Each derivative is (j 2π ∂d - ∂s / s) a."""
    towards, rho, angles = vector(source), wave.wavelength * source[NEARNESS], len(first) - 1
    tangents = tangent(kind, towards, 0), tangent(kind, towards, angles - 1)
    for m in range(len(steering)):
        lead, s = _path(wave, m, towards, rho)
        inverse = 1.0 / s
        turning = cartesian(rho * inverse * inverse, math.tau * inverse) * steering[m]
        for p in range(angles):
            first[p, m] = project(wave.positions, m, tangents[p]) * turning
        growth = (rho * wave.squares[m] - project(wave.positions, m, towards)) * inverse
        delay = (wave.squares[m] + lead * growth) / (1.0 + s)
        first[angles, m] = (
            -wave.wavelength * cartesian(growth * inverse, math.tau * delay) * steering[m]
        )
        for row in range(len(second)):
            second[row, m] = splat(0j)
