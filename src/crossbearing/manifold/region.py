"""The set that a search moves in. Kernels, eight candidates at a time.

A candidate is an array ``(sources, coordinates)``. A source's first three coordinates are a
vector, so that no search meets a pole or a seam, and a sensor's phase is its position times that:

====== ==================== =====================================================
LINE   (u, 0, 1)            u is the cosine of the angle to the line: sin θ in (3)
CIRCLE (cos φ, sin φ, 1)    φ is the one angle that is searched
SPHERE (x, y, z)            the unit vector towards the source
====== ==================== =====================================================

Any further coordinates are a signal model's own, such as an angular spread.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crossbearing.compiled.elementary import nearest
from crossbearing.compiled.intrinsics import lane, maximum, minimum, splat, sqrt, where
from crossbearing.compiled.jit import inline, kernel
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.dtypes import Floats

LINE, CIRCLE, SPHERE = range(3)

Vector = tuple[Lanes, Lanes, Lanes]

_OFF_THE_POLE = 1e-100  # gives the pole an azimuth
_FAR = 1e6  # in place of no bound


class Region(NamedTuple):
    """Where a source may be."""

    kind: int
    angles: int  # how many are searched
    beam: float  # the distance over which the phases change by one radian, root mean square
    bounded: bool
    low: float  # of u on a LINE and of z on a SPHERE
    high: float
    period: float  # of u where a LINE wraps round, otherwise 0
    middle: complex  # exp(j φ) at the middle of the arc of φ, or of azimuth
    edge: complex  # exp(j half of that arc)
    extra: Floats  # (further coordinates, 3): lowest, highest, and their `beam`


def unit_vector(azimuth_deg: ArrayLike, elevation_deg: ArrayLike = 0.0) -> Floats:
    """Unit vectors towards the given directions, shaped ``(..., 3)``."""
    azimuth, elevation = np.broadcast_arrays(np.radians(azimuth_deg), np.radians(elevation_deg))
    level = np.cos(elevation)
    return np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)], -1)


def whole_sphere(angles: int, beam: float = 1.0) -> Region:
    """Every direction, with only the azimuth as a parameter, or with the elevation too."""
    return Region(SPHERE, angles, beam, False, -1.0, 1.0, 0.0, 1 + 0j, -1 + 0j, np.empty((0, 3)))


@inline
def vector(source: LaneArray) -> Vector:
    return source[0], source[1], source[2]


@kernel
def put(point: Floats, candidates: LaneArray) -> None:
    """Put one candidate in every lane."""
    for k in range(len(point)):
        for c in range(point.shape[1]):
            candidates[k, c] = splat(point[k, c])


@kernel
def get(candidates: LaneArray, index: int, point: Floats) -> None:
    """Take the candidate in one lane."""
    for k in range(len(point)):
        for c in range(point.shape[1]):
            point[k, c] = lane(candidates[k, c], index)


@inline
def tangent(kind: int, at: Vector, axis: int) -> Vector:
    """The unit vector of rising u, φ or azimuth (axis 0), or of rising elevation (axis 1)."""
    zero = splat(0.0)
    if kind == LINE:
        return splat(1.0), zero, zero
    if kind == CIRCLE:
        return -at[1], at[0], zero
    x, y, z = at[0] + _OFF_THE_POLE, at[1], at[2]
    level = sqrt(x * x + y * y)
    cosine, sine = x / level, y / level
    return (-sine, cosine, zero) if axis == 0 else (-z * cosine, -z * sine, level)


@inline
def acceleration(kind: int, at: Vector) -> Vector:
    """The second derivative of a source's vector along any `tangent`."""
    zero = splat(0.0)
    if kind == LINE:
        return zero, zero, zero
    return -at[0], -at[1], -at[2] if kind == SPHERE else zero


@inline
def freedom(region: Region) -> int:
    """The number of parameters of one source: its angles, then its further coordinates."""
    return region.angles + len(region.extra)


@inline
def natural_step(region: Region, parameter: int) -> float:
    """How far one of a source's parameters can move before the likelihood looks different."""
    return region.beam if parameter < region.angles else region.extra[parameter - region.angles, 2]


@kernel
def confine(region: Region, source: LaneArray, inside: bool) -> None:
    """Put one source back on its circle or sphere and, if `inside`, within the region's bounds."""
    low, high = (region.low, region.high) if inside and region.period == 0.0 else (-_FAR, _FAR)
    for c in range(len(region.extra) if inside else 0):
        source[3 + c] = minimum(maximum(source[3 + c], region.extra[c, 0]), region.extra[c, 1])
    if region.kind == LINE:
        source[0] = minimum(maximum(source[0], low), high)
        return
    x, y = source[0] + _OFF_THE_POLE, source[1]
    length = sqrt(x * x + y * y)
    heading = (x + 1j * y) / length
    if inside and region.bounded:
        offset = heading * region.middle.conjugate()
        edge = where(offset.imag < 0.0, region.edge.conjugate(), region.edge) * region.middle
        heading = where(offset.real < region.edge.real, edge, heading)
    if region.kind == SPHERE:
        scale = 1.0 / sqrt(length * length + source[2] * source[2])
        z = source[2] * scale
        source[2] = minimum(maximum(z, low), high)
        heading *= where(source[2] == z, length * scale, sqrt(1.0 - source[2] * source[2]))
    source[0], source[1] = heading.real, heading.imag


@kernel
def move(
    region: Region, candidates: LaneArray, step: LaneArray, moved: LaneArray, inside: bool
) -> None:
    """Take a `step`, one entry a parameter, source after source; `inside` is as for `confine`."""
    for k in range(len(candidates)):
        first = k * freedom(region)
        x, y, z = at = vector(candidates[k])
        for axis in range(region.angles):
            along, distance = tangent(region.kind, at, axis), step[first + axis]
            x, y, z = x + distance * along[0], y + distance * along[1], z + distance * along[2]
        moved[k, 0], moved[k, 1], moved[k, 2] = x, y, z
        for c in range(len(region.extra)):
            moved[k, 3 + c] = candidates[k, 3 + c] + step[first + region.angles + c]
        confine(region, moved[k], inside)


@inline
def displacement(region: Region, start: LaneArray, end: LaneArray, parameter: int) -> Lanes:
    """How far one parameter of a source has moved, to first order."""
    if parameter >= region.angles:
        return end[3 + parameter - region.angles] - start[3 + parameter - region.angles]
    x, y, z = tangent(region.kind, vector(start), parameter)
    return x * (end[0] - start[0]) + y * (end[1] - start[1]) + z * (end[2] - start[2])


@inline
def squared_distance(region: Region, first: Vector, second: Vector) -> Lanes:
    """Between two directions, the short way round on a line that wraps."""
    x, y, z = first[0] - second[0], first[1] - second[1], first[2] - second[2]
    if region.period > 0.0:
        x -= region.period * nearest(x / region.period)
    return x * x + y * y + z * z
