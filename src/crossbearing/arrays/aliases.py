"""Directions that an array cannot tell apart, and the way from search coordinates to degrees."""

import math
from typing import NamedTuple

import numpy as np

from crossbearing.compiled.jit import PerBlock, kernel
from crossbearing.compiled.scratch import Scratch, reals
from crossbearing.dtypes import Floats, Integers
from crossbearing.manifold.region import LINE, SPHERE

Triple = tuple[float, float, float]

PHASE_TOLERANCE = 2e-3  # turns; positions typed with a few digits keep their symmetries
_EDGE_DEG = 1e-5  # rounding at a sector's edge
_ON_THE_SPHERE = 1e-6  # rounding in a squared length
_OFF_THE_PLANE = 1e-14  # a squared height; at zero, an elevation would have no error bar
_DISTINCT = 2e-3  # radians between two images worth listing
_MOST_SHIFTS = 1_000_000  # to try; an array wider than that is taken to have no grating lobes


class Symmetry(NamedTuple):
    """Everything here is about unit vectors: (cos φ, sin φ, 0) when only one angle is searched."""

    kind: int
    normal: Triple  # of the mirror plane, pointing to its front; zero without one
    shifts: Floats  # (lobes, 3): adding one to a direction changes no phase difference
    period: float  # as in Region
    azimuth_deg: tuple[float, float]  # the sector; equal ends fix the angle
    elevation_deg: tuple[float, float]


def grating_shifts(positions: Floats, axes: Floats) -> Floats:
    """Vectors in the span of `axes`, zero first, that every baseline sees as whole turns."""
    baselines = (positions[1:] - positions[0]) @ axes.T
    chosen, rest = [], baselines
    for _ in axes:  # short baselines that span the space leave the fewest cases to try
        across = np.linalg.norm(rest, axis=1)
        usable = across >= min(PHASE_TOLERANCE, across.max())
        pick = np.argmin(
            np.where(usable, np.sum(baselines**2, 1), np.inf) / np.maximum(across, 1e-30)
        )
        chosen.append(baselines[pick])
        rest = rest - np.outer(rest @ rest[pick], rest[pick]) / across[pick] ** 2
    reach = np.floor(2 * np.linalg.norm(chosen, axis=1) + PHASE_TOLERANCE)
    if np.prod(2 * reach + 1) > _MOST_SHIFTS:
        reach[:] = 0
    turns = np.indices((2 * reach + 1).astype(int)).reshape(len(axes), -1).T - reach
    shifts = np.linalg.solve(np.array(chosen), turns.T).T
    shifts = shifts[np.linalg.norm(shifts, axis=1) <= 2 + PHASE_TOLERANCE]
    for baseline in baselines:
        phases = shifts @ baseline
        shifts = shifts[abs(phases - phases.round()) <= PHASE_TOLERANCE]
    return np.ascontiguousarray(shifts[np.argsort(np.linalg.norm(shifts, axis=1))] @ axes)


@kernel
def to_degrees(symmetry: Symmetry, towards: Triple) -> tuple[float, float]:
    """Azimuth and elevation of a unit vector."""
    x, y, z = towards
    azimuth, elevation = math.degrees(math.atan2(y, x)), symmetry.elevation_deg[0]
    if symmetry.kind == SPHERE:
        elevation = math.degrees(math.atan2(z, math.hypot(x, y)))
    elif symmetry.azimuth_deg[0] == symmetry.azimuth_deg[1]:
        azimuth, elevation = symmetry.azimuth_deg[0], azimuth
    return (azimuth + 360.0 if azimuth <= -180.0 else azimuth), elevation


@kernel
def alias(symmetry: Symmetry, towards: Triple, index: int) -> tuple[bool, Triple]:
    """Image number `index`, below twice the number of shifts, and whether it is in the sector."""
    n, shift = symmetry.normal, symmetry.shifts[index // 2]
    height = towards[0] * n[0] + towards[1] * n[1] + towards[2] * n[2]
    x = towards[0] - height * n[0] + shift[0]
    y = towards[1] - height * n[1] + shift[1]
    z = towards[2] - height * n[2] + shift[2]
    missing = 1.0 - (x * x + y * y + z * z)
    flat = n[0] != 0.0 or n[1] != 0.0 or n[2] != 0.0
    if missing < -_ON_THE_SPHERE or (missing > _ON_THE_SPHERE and not flat):
        return False, towards
    height = math.sqrt(max(missing, _OFF_THE_PLANE)) * (1 - 2 * (index % 2))
    image = x + height * n[0], y + height * n[1], z + height * n[2]
    azimuth, elevation = to_degrees(symmetry, image)
    first, last = symmetry.azimuth_deg
    lowest, highest = symmetry.elevation_deg
    inside = (azimuth - first + _EDGE_DEG) % 360.0 <= last - first + 2 * _EDGE_DEG
    return inside and lowest - _EDGE_DEG <= elevation <= highest + _EDGE_DEG, image


@kernel
def preferred(symmetry: Symmetry, source: Floats) -> Triple:
    """The unit vector to report for a source in search coordinates, which are changed to match.

    Of all its images in the sector, that is the one in front of the array and nearest its normal.
    """
    n = symmetry.normal
    towards = source[0], source[1], source[2] if symmetry.kind == SPHERE else 0.0
    if symmetry.kind == LINE:  # the line's axis is a quarter turn on from its normal
        u = source[0]
        if symmetry.period > 0.0:
            u -= symmetry.period * math.floor(u / symmetry.period + 0.5)
        height = math.sqrt(1.0 - u * u if u * u < 1.0 else 0.0)
        towards = height * n[0] - u * n[1], height * n[1] + u * n[0], 0.0
    best, nearest = towards, -2.0
    for index in range(2 * len(symmetry.shifts)):
        exists, image = alias(symmetry, towards, index)
        height = image[0] * n[0] + image[1] * n[1] + image[2] * n[2]
        # Of two equally near, take the one at the larger angle.
        height += _ON_THE_SPHERE * (image[1] + image[2])
        if exists and height > nearest:
            best, nearest = image, height
    if symmetry.kind == LINE:
        source[0] = best[1] * n[0] - best[0] * n[1]
    else:
        source[0], source[1], source[2] = (
            best[0],
            best[1],
            best[2] if symmetry.kind == SPHERE else 1.0,
        )
    return best


def preferred_images(symmetry: Symmetry, sources: Floats) -> Floats:
    """The first three coordinates of `sources`, as `preferred` leaves them."""
    images = sources[..., :3].copy()
    _prefer(images.size // 3, symmetry, images.reshape(-1, 3))
    return images


@PerBlock
def _prefer(source: int, _: Scratch, symmetry: Symmetry, sources: Floats) -> None:
    preferred(symmetry, sources[source])


def others(symmetry: Symmetry, azimuth_deg: Floats, elevation_deg: Floats) -> Floats:
    """Azimuths and elevations ``(2, ..., aliases)``, NaN-padded, that fit identically."""
    azimuth, elevation = np.radians([azimuth_deg.ravel(), elevation_deg.ravel()])
    if symmetry.kind != SPHERE:
        fixed_azimuth = symmetry.azimuth_deg[0] == symmetry.azimuth_deg[1]
        azimuth, elevation = elevation if fixed_azimuth else azimuth, 0 * elevation
    level = np.cos(elevation)
    vectors = np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)], -1)
    counts = np.empty(len(vectors), np.int64)
    _list_images(len(vectors), symmetry, vectors, np.empty((2, len(vectors), 0)), counts)
    table = np.full((2, len(vectors), counts.max(initial=0)), np.nan)
    _list_images(len(vectors), symmetry, vectors, table, counts)
    table = np.take_along_axis(table, np.lexsort(table[::-1])[None], -1)
    return table.reshape(2, *azimuth_deg.shape, table.shape[-1])


@PerBlock
def _list_images(
    source: int,
    scratch: Scratch,
    symmetry: Symmetry,
    vectors: Floats,
    table: Floats,
    counts: Integers,
) -> None:
    """Count a vector's distinct images, and write as many as the table has room for."""
    seen, scratch = reals(scratch, (1 + 2 * len(symmetry.shifts), 3))
    towards = vectors[source, 0], vectors[source, 1], vectors[source, 2]
    seen[0, 0], seen[0, 1], seen[0, 2] = towards
    count = 0
    for index in range(2 * len(symmetry.shifts)):
        new, (x, y, z) = alias(symmetry, towards, index)
        for k in range(count + 1 if new else 0):
            apart = (x - seen[k, 0]) ** 2 + (y - seen[k, 1]) ** 2 + (z - seen[k, 2]) ** 2
            new &= apart > _DISTINCT**2
        if new:
            if count < table.shape[2]:
                table[0, source, count], table[1, source, count] = to_degrees(symmetry, (x, y, z))
            count += 1
            seen[count, 0], seen[count, 1], seen[count, 2] = x, y, z
    counts[source] = count
