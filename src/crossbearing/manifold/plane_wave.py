"""Far sources at isotropic sensors: a sensor at p sees the phase exp(+j 2π p·u), equation (3)."""

import math
from typing import NamedTuple

import numpy as np

from crossbearing.compiled.elementary import cis
from crossbearing.compiled.intrinsics import load
from crossbearing.compiled.jit import implements, inline
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.compiled.linalg import times_j
from crossbearing.dtypes import Complexes, Floats
from crossbearing.manifold import response
from crossbearing.manifold.region import Vector, acceleration, tangent, vector
from crossbearing.manifold.response import pair


class PlaneWave(NamedTuple):
    """Sensor positions in the coordinates of a `Region`, in wavelengths."""

    positions: Floats  # (sensors, 3)
    evenly_spaced: bool = False

    def at(self, sources: Floats) -> Complexes:
        return np.exp(2j * np.pi * (sources[..., :3] @ self.positions.T))


@inline
def project(positions: Floats, sensor: int, u: Vector) -> Lanes:
    """p·u."""
    return positions[sensor, 0] * u[0] + positions[sensor, 1] * u[1] + positions[sensor, 2] * u[2]


@implements(response.steer, PlaneWave)
def _steer(wave: PlaneWave, weights: Floats, source: LaneArray, steering: LaneArray) -> None:
    _plane_wave(wave, weights, vector(source), steering)


@implements(response.steer_on_grid, PlaneWave)
def _steer_on_grid(
    wave: PlaneWave, weights: Floats, towards: Floats, first: int, steering: LaneArray
) -> None:
    _plane_wave(
        wave,
        weights,
        (load(towards[0], first), load(towards[1], first), load(towards[2], first)),
        steering,
    )


@inline
def _plane_wave(wave: PlaneWave, weights: Floats, towards: Vector, steering: LaneArray) -> None:
    if wave.evenly_spaced:
        first = project(wave.positions, 0, towards)
        phasor, ratio = cis(first), cis(project(wave.positions, 1, towards) - first)
        for m in range(len(steering)):
            steering[m] = weights[m] * phasor
            phasor *= ratio
    else:
        for m in range(len(steering)):
            steering[m] = weights[m] * cis(project(wave.positions, m, towards))


@implements(response.differentiate, PlaneWave)
def _differentiate(
    wave: PlaneWave,
    kind: int,
    weights: Floats,
    source: LaneArray,
    steering: LaneArray,
    first: LaneArray,
    second: LaneArray,
) -> None:
    """With φ = 2π p·u, the derivatives of a = exp(jφ) are j φₚ a and j (φₚq a + φₚ ∂q a)."""
    inward = acceleration(kind, vector(source))
    for p in range(len(first)):
        along = tangent(kind, vector(source), p)
        for m in range(len(steering)):
            rate = math.tau * project(wave.positions, m, along)
            first[p, m] = rate * times_j(steering[m])
            if len(second) > 0:
                turning = math.tau * project(wave.positions, m, inward)
                second[pair(p, p), m] = times_j(rate * first[p, m] + turning * steering[m])
                if p > 0:
                    second[pair(p, 0), m] = rate * times_j(first[0, m])


@implements(response.delay, PlaneWave)
def _delay(wave: PlaneWave, source: LaneArray, turns: LaneArray) -> None:
    for m in range(len(turns)):
        turns[m] = project(wave.positions, m, vector(source))


@implements(response.differentiate_delay, PlaneWave)
def _differentiate_delay(
    wave: PlaneWave, kind: int, source: LaneArray, first: LaneArray, second: LaneArray
) -> None:
    inward = acceleration(kind, vector(source))
    for p in range(len(first)):
        along = tangent(kind, vector(source), p)
        for m in range(first.shape[1]):
            first[p, m] = project(wave.positions, m, along)
            for q in range(p + 1 if len(second) > 0 else 0):
                second[pair(p, q), m] = (1.0 * (p == q)) * project(wave.positions, m, inward)
