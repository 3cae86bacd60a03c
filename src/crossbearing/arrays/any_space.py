"""The search space of any array: of plane waves, of near sources, or of a tabulated response."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from crossbearing.arrays import grid as grids
from crossbearing.arrays.aliases import Symmetry, others
from crossbearing.arrays.geometry import Array
from crossbearing.arrays.interpolation import mismatch
from crossbearing.arrays.search_space import SearchSpace, Span, search_space
from crossbearing.dtypes import Complexes, Floats
from crossbearing.errors import InputError
from crossbearing.manifold.region import CIRCLE, LINE, SPHERE, Region, unit_vector, whole_sphere
from crossbearing.manifold.table import tabulate

SAME_RESPONSE = 1e-4  # a `mismatch` of 1%, which is less than any real array's errors
_PHASE_STEP = 0.25  # radians between a table's samples, at which a cubic spline errs by 1e-5
_WIDEST_STEP = 0.04  # radians, so that a pattern's own shape is followed too
_PROBES = 400  # directions at which a response's rate of change and its symmetries are measured
_NEARLY_ALIASED = 0.2  # the `mismatch` that the nearest grid point can have with an exact alias


def ranges_of(given: Any) -> Span | None:
    """`range` as users give it, as a checked (nearest, farthest)."""
    if given is None:
        return None
    try:
        near, far = np.broadcast_to(np.asarray(given, float), 2).tolist()
    except (TypeError, ValueError):
        near = far = np.nan
    if not 0 < near <= far or near == np.inf:
        raise InputError(
            f"`range=` must be a number above zero, or a rising pair of them, not {given!r}"
        )
    return near, far


@functools.lru_cache(maxsize=32)
def space_of(
    array: Array,
    azimuth: Span | None,
    elevation: Span | None,
    ranges: Span | None,
    wavelength: float,
) -> SearchSpace:
    """For an array in wavelengths. The `ranges` are in the unit that the `wavelength` is in."""
    if ranges is not None:
        return _near(array, azimuth, elevation, ranges, wavelength)
    if array.is_isotropic:
        return search_space(array, azimuth, elevation)
    if array.table is not None:
        return _without_symmetry(array, *_within_table(array, azimuth, elevation))
    if np.ptp(array.positions, axis=0).any():
        plane = search_space(array, azimuth, elevation)
        if _keeps_symmetry(array, plane.symmetry):
            return _tabulated(array, plane.region, plane.symmetry)
        azimuth, elevation = plane.symmetry.azimuth_deg, plane.symmetry.elevation_deg
    return _without_symmetry(array, azimuth or (-180.0, 180.0), elevation or (0.0, 0.0))


def _near(
    array: Array, azimuth: Span | None, elevation: Span | None, ranges: Span, wavelength: float
) -> SearchSpace:
    """A curved wave has no grating lobes, but still a flat array's mirror image."""
    array.spherical_wave(array.positions, wavelength)  # refuses an array that has none
    plane = search_space(array, azimuth, elevation, False)
    wave = array.spherical_wave(plane.response.positions, wavelength)
    # The phase at a sensor changes with the nearness by at most π p·p.
    natural = 1 / (np.pi * wavelength * np.sqrt(wave.squares.var() + wave.squares.mean() ** 2 / 8))
    low, high = 1 / ranges[1], 1 / ranges[0]
    layers = np.ceil((high - low) / (2 * grids.REACH[1] * natural)) + (high > low)
    grid = grids.in_layers(
        plane.grid,
        low + (high - low) * (np.arange(min(max(layers, 1), 1e7)) + 0.5) / max(layers, 1),
    )
    region = plane.region._replace(extra=np.array([[low, high, natural]]))
    return replace(plane, response=wave, region=region, grid=grid)


def _within_table(array: Array, azimuth: Span | None, elevation: Span | None) -> tuple[Span, Span]:
    assert array.table is not None
    azimuth = array.table.azimuth_span if azimuth in (None, (-180.0, 180.0)) else azimuth
    assert azimuth is not None
    elevation = elevation or array.table.elevation_span
    array.table.refuse_outside(np.linspace(*azimuth, 361)[:, None], elevation)
    return azimuth, elevation


def _probes(azimuth: Span, elevation: Span) -> tuple[Floats, Floats]:
    shares = np.random.default_rng(0).random((2, _PROBES))
    return np.interp(shares[0], (0, 1), azimuth), np.interp(shares[1], (0, 1), elevation)


def _keeps_symmetry(array: Array, symmetry: Symmetry) -> bool:
    """Whether the directions that the positions cannot tell apart have one response."""
    angles = _probes(symmetry.azimuth_deg, symmetry.elevation_deg)
    own, images = array.respond(unit_vector(*angles)), others(symmetry, *angles)
    apart = mismatch(own[:, None], array.respond(unit_vector(*np.nan_to_num(images))))
    return bool(np.all(apart[np.isfinite(images[0])] < SAME_RESPONSE))


def _without_symmetry(array: Array, azimuth: Span, elevation: Span) -> SearchSpace:
    fixed = [span[0] == span[1] for span in (azimuth, elevation)]
    if all(fixed):
        raise InputError("azimuth_deg and elevation_deg are both fixed; give a range for one")
    kind, arc = CIRCLE if any(fixed) else SPHERE, elevation if fixed[0] else azimuth
    middle, edge = np.exp(0.5j * np.radians([arc[1] + arc[0], arc[1] - arc[0]])).tolist()
    low, high = np.sin(np.radians(elevation)).tolist()
    bounded = arc[1] - arc[0] < 360 or (kind == SPHERE and high - low < 2)
    region = whole_sphere(2 - any(fixed))._replace(
        kind=kind, bounded=bounded, low=low, high=high, middle=middle, edge=edge
    )
    return _tabulated(
        array, region, Symmetry(kind, (0.0, 0.0, 0.0), np.zeros((1, 3)), 0.0, azimuth, elevation)
    )


def _tabulated(array: Array, region: Region, symmetry: Symmetry) -> SearchSpace:
    """The beam and the grid follow from how fast the response changes."""
    centre = array.positions.mean(axis=0)

    def respond(points: Floats) -> Complexes:
        towards = directions(symmetry, points)
        return array.respond(towards) * np.exp(-2j * np.pi * (towards @ centre))[..., None]

    probe, step = _grid(region, symmetry, _WIDEST_STEP * region.angles**2), 1e-5
    points = probe.towards.T[:: 1 + len(probe.neighbours) // _PROBES]
    level = respond(points)
    energy, turning, fastest = np.vecdot(level, level).real, 0.0, 0.0
    for axis in np.eye(3)[: 1 if region.kind == LINE else region.angles + 1]:
        change = (respond(points + step * axis) - level) / step
        outside = np.vecdot(change, change).real * mismatch(change, level)
        turning, fastest = turning + outside, max(fastest, abs(change).max())
    rate = np.sqrt(turning / (energy + 0.01 * energy.mean()))  # no null sets the pace
    if not rate.max() > 1e-3:
        raise InputError("this array's response is the same in all the directions to search")
    scale = np.sqrt(energy.mean() / array.sensors)
    region = region._replace(beam=float(min(1 / np.sqrt(np.mean(rate**2) / region.angles), 0.5)))
    grid = _grid(
        region, symmetry, grids.spacing(np.array([-1, 1]) * rate.max() / (2 * np.pi), region.angles)
    )
    step = min(_PHASE_STEP * scale / fastest, _WIDEST_STEP * region.angles)
    table = tabulate(
        lambda points: respond(points) / scale, array.sensors, region, grid.towards, step
    )

    some = slice(None, None, 1 + len(grid.neighbours) // _PROBES)
    unit, points = table.on_grid / (np.linalg.norm(table.on_grid, axis=0) + 1e-300), grid.towards.T
    gaps = np.linalg.norm(points[some, None] - points, axis=-1)
    far = (gaps > 2 * region.beam) & (abs(gaps - region.period) > 2 * region.beam)
    aliased = np.any(far & (abs(unit[:, some].T.conj() @ unit) ** 2 > 1 - _NEARLY_ALIASED))
    hidden = bool(aliased) and not any(symmetry.normal) and len(symmetry.shifts) == 1
    return SearchSpace(table, region, symmetry, grid, array.positions - centre, hidden)


def _grid(region: Region, symmetry: Symmetry, step: float) -> grids.Grid:
    if region.kind == LINE:
        return grids.line_grid(region.low, region.high, step, region.period > 0)
    if region.kind == CIRCLE:
        middle, half = np.angle([region.middle, region.edge], deg=True)
        return grids.circle_grid(middle - abs(half), middle + abs(half) + 1e-9, step)
    if any(symmetry.normal) and not region.bounded:  # one side of a flat array will do
        axes = np.linalg.svd(np.array([symmetry.normal]))[2][1:]
        return grids.disc_grid(np.array([*axes, symmetry.normal]), (step, step))
    return grids.sphere_grid(symmetry.azimuth_deg, symmetry.elevation_deg, step)


def directions(symmetry: Symmetry, points: Floats) -> Floats:
    """The unit vectors that points of the search stand for."""
    if symmetry.kind == SPHERE:
        return points / np.linalg.norm(points, axis=-1, keepdims=True)
    heading = points[..., 0] + 1j * points[..., 1]
    if symmetry.kind == LINE:  # past its ends, the vector grows as the phases go on
        u = points[..., 0]
        heading = complex(*symmetry.normal[:2]) * (np.sqrt(np.maximum(1 - u * u, 0)) + 1j * u)
    else:
        heading = heading / abs(heading)
    (azimuth, last), (elevation, _) = symmetry.azimuth_deg, symmetry.elevation_deg
    if azimuth == last:
        return heading.real[..., None] * unit_vector(azimuth) + heading.imag[..., None] * [0, 0, 1]
    level, _, height = unit_vector(0, elevation)
    return np.stack(np.broadcast_arrays(level * heading.real, level * heading.imag, height), -1)
