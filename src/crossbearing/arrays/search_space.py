"""From an array and a sector to the coordinates in which its directions are searched."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays import grid as grids
from crossbearing.arrays.aliases import PHASE_TOLERANCE, Symmetry, grating_shifts
from crossbearing.arrays.coarray import NONE_SHARED, CoArray, redundant_coarray
from crossbearing.arrays.geometry import Array, unit_vector
from crossbearing.arrays.interpolation import mismatch
from crossbearing.dtypes import Floats
from crossbearing.errors import InputError
from crossbearing.manifold.plane_wave import PlaneWave
from crossbearing.manifold.region import CIRCLE, LINE, SPHERE, Region
from crossbearing.manifold.response import Response
from crossbearing.manifold.table import Table

Span = tuple[float, float]
Sector = float | tuple[float, float] | None

_EXACT = 1e-9  # wavelengths: rounding
_FLAT = 0.02  # wavelengths rms: a mirror image then differs by 0.25 rad, as a poor array does
_WIDEST_BEAM = 0.5  # radians; a longer step would leave a small array's tangent plane
_ALL_AZIMUTHS, _ALL_ELEVATIONS = (-180.0, 180.0), (-90.0, 90.0)


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """An array and a sector as the kernels see them; `manifold.region` explains the coordinates."""

    response: Response
    region: Region
    symmetry: Symmetry
    grid: grids.Grid
    positions: Floats  # (sensors, 3): x, y and z from the centre, in wavelengths
    hidden_aliases: bool = False  # whether the response may repeat where `symmetry` does not say so

    @property
    def sensors(self) -> int:
        return len(self.positions)

    @property
    def is_plane(self) -> bool:
        """Whether sources are far, and sensors isotropic."""
        return isinstance(self.response, PlaneWave)

    @functools.cached_property
    def coarray(self) -> CoArray:
        return redundant_coarray(self.response.positions) if self.is_plane else NONE_SHARED

    @property
    def varies_in_range(self) -> bool:
        return bool(np.ptp(self.region.extra[:, :2], axis=1).any())

    @functools.cached_property
    def cells(self) -> float:
        """The length or area of the region, in steps that turn the phases by a radian."""
        towards, neighbours, _ = self.grid
        axes, sides = [[0, 1], [4, 7]][: self.region.angles] + [[-2, -1]] * self.varies_in_range, []
        for pair in neighbours.T[np.array(axes)]:
            if self.is_plane:
                turns = np.cov(self.response.positions.T, bias=True) * (2 * np.pi) ** 2
                steps = towards.T[pair] - towards.T[: len(neighbours)]
                lengths = np.sqrt(abs(np.sum(steps @ turns * steps, axis=-1)))
            else:
                responses = self.response.at(towards.T[: len(neighbours)])
                lengths = np.sqrt(mismatch(responses[pair], responses)) * (
                    pair != np.arange(len(neighbours))
                )
            sides.append(
                np.where(lengths.min(axis=0) > 0, lengths.min(axis=0), lengths.max(axis=0))
            )
        return float(np.prod(sides, axis=0).sum())

    @functools.cached_property
    def reach(self) -> tuple[float, float, float]:
        """A step that turns the phases as far as those of any direction are from the grid's."""
        if isinstance(self.response, Table):
            return 0.0, 0.0, 0.0
        positions = self.response.positions * [1, 1, self.region.kind == SPHERE]
        values, axes = np.linalg.eigh(np.cov(positions.T, bias=True))
        x, y, z = (
            axes[:, -1] * grids.REACH[self.region.angles - 1] / (2 * np.pi * values[-1] ** 0.5)
        )
        return float(x), float(y), float(z)

    @functools.cached_property
    def uniform_line(self) -> tuple[NDArray[np.intp], float] | None:
        """The sensors by rising position and their spacing, if they form a uniform line."""
        if not self.is_plane:
            return None
        offsets, _, constant = self.response.positions.T
        order = np.argsort(offsets, kind="stable")
        spacing = float(np.ptp(offsets)) / (self.sensors - 1)
        error = offsets[order] - offsets.min() - spacing * np.arange(self.sensors)
        if self.region.kind != LINE or max(abs(error).max(), np.ptp(constant)) > PHASE_TOLERANCE:
            return None
        return order, spacing


def span_of(name: str, sector: Any) -> Span | None:
    """`azimuth_deg` or `elevation_deg` as users give it, as a checked (lowest, highest)."""
    if sector is None:
        return None
    try:
        low, high = np.broadcast_to(np.asarray(sector, float), 2).tolist()
    except (TypeError, ValueError):
        low = high = np.nan
    if not np.isfinite([low, high]).all():
        raise InputError(f"{name} must be a number or a pair (lowest, highest), not {sector!r}")
    if name == "elevation_deg":
        if not -90 <= low <= high <= 90:
            raise InputError(f"elevation_deg must rise, within -90 to 90, but is {sector!r}")
        return low, high
    if high < low and not 0 < low - high < 360:
        raise InputError(f"azimuth_deg must run counter-clockwise, but is {sector!r}")
    width = high - low + 360 * (high < low)
    start = low if -180 < low <= 180 else 180 - (180 - low) % 360
    return _ALL_AZIMUTHS if width >= 360 else (start, start + width)


@functools.lru_cache(maxsize=32)
def search_space(
    array: Array, azimuth: Span | None, elevation: Span | None, narrowband: bool = True
) -> SearchSpace:
    """The space of plane waves at an array's positions in wavelengths, for spans from `span_of`.

    For a wideband signal, measure the array at the top of the band and clear `narrowband`, since
    no grating lobe holds at every frequency.
    """
    world = array.positions - array.positions.mean(axis=0)
    azimuth, elevation = _complete(world, azimuth, elevation)
    positions, arc = _on_search_set(world, azimuth, elevation)
    size = 2 if azimuth[0] == azimuth[1] or elevation[0] == elevation[1] else 3
    axes, rank, strict_rank = _principal_axes(positions[:, :size])
    if rank == 0:
        raise InputError(
            "this array sees no phase difference along the angle to search; free the other angle"
        )
    kind = SPHERE if size == 3 else CIRCLE if strict_rank == 2 else LINE
    normal = _facing_front(axes[size - 1]) if rank < size else np.zeros(3)
    if rank == 1 and size == 2:
        axes[0] = -normal[1], normal[0], 0
    if kind == CIRCLE and rank == 1 and arc == _ALL_AZIMUTHS:  # the back is the front's image
        front = float(np.degrees(np.arctan2(normal[1], normal[0])))
        arc = front - 90, front + 90
    shifts = grating_shifts(positions, axes[:rank]) if narrowband else np.zeros((1, 3))
    offsets = axes[:rank] @ positions.T
    steps = [grids.spacing(along, size - 1) for along in offsets]

    low, high = np.sin(np.radians(elevation))
    period, bounded = 0.0, arc != _ALL_AZIMUTHS or (kind == SPHERE and elevation != _ALL_ELEVATIONS)
    if kind == LINE:
        low, high, period = _stretch_of_line(offsets[0], normal, arc, shifts)
        positions = np.stack([offsets[0], 0 * offsets[0], positions[:, 2]], -1)
        grid, bounded = grids.line_grid(low, high, steps[0], period > 0), period == 0
    elif kind == CIRCLE:
        grid = grids.circle_grid(*arc, min(steps))
    elif rank == 2 and not bounded:
        grid = grids.disc_grid(np.array([*axes[:2], normal]), (steps[0], steps[1]))
    else:
        grid = grids.sphere_grid(azimuth, elevation, min(steps))

    beam = min(float(1 / (2 * np.pi * offsets[0].std())), _WIDEST_BEAM)
    middle, edge = np.exp(0.5j * np.radians([arc[1] + arc[0], arc[1] - arc[0]])).tolist()
    evenly_spaced = bool(np.all(abs(np.diff(positions, 2, axis=0)) < _EXACT / len(positions) ** 2))
    return SearchSpace(
        PlaneWave(np.ascontiguousarray(positions), evenly_spaced),
        Region(
            kind,
            size - 1,
            beam,
            bounded,
            float(low),
            float(high),
            period,
            middle,
            edge,
            np.empty((0, 3)),
        ),
        Symmetry(kind, tuple(normal.tolist()), shifts, period, azimuth, elevation),
        grid,
        world,
    )


def _principal_axes(positions: Floats) -> tuple[Floats, int, int]:
    """Unit vectors by falling extent, padded to 3 by 3, and along how many the sensors spread.

    The first count leaves out a spread that errors of measurement or of the channels could hide.
    The second leaves out only one that rounding could cause.
    """
    axes = np.linalg.eigh(positions.T @ positions)[1].T[::-1]
    offsets = positions @ axes.T
    extent, spread = abs(offsets).max(axis=0), offsets.std(axis=0)
    strictly = extent > max(min(PHASE_TOLERANCE, extent[0] / 100), _EXACT)
    clearly = strictly & (spread > min(_FLAT, spread[0] / 20))
    return np.pad(axes, (0, 3 - len(axes))), int(clearly.sum()), int(strictly.sum())


def _complete(positions: Floats, azimuth: Span | None, elevation: Span | None) -> tuple[Span, Span]:
    """Fill in what the user left open with all that the geometry can tell apart."""
    fixed = [span is not None and span[0] == span[1] for span in (azimuth, elevation)]
    if all(fixed):
        raise InputError("azimuth_deg and elevation_deg are both fixed; give a range for one")
    axes, rank, _ = _principal_axes(positions)
    if rank < 2 and not any(fixed):
        if abs(axes[0, 2]) > np.sqrt(0.5) and azimuth is None:
            azimuth = (0.0, 0.0)
        elif elevation is None:
            elevation = (0.0, 0.0)
        else:
            raise InputError(
                "a line tells only one angle; fix azimuth_deg or elevation_deg at a number"
            )
    return azimuth or _ALL_AZIMUTHS, elevation or _ALL_ELEVATIONS


def _on_search_set(positions: Floats, azimuth: Span, elevation: Span) -> tuple[Floats, Span]:
    """Positions that give the phases from SPHERE or CIRCLE coordinates, and the arc to search."""
    if azimuth[0] == azimuth[1]:
        return positions @ np.array([unit_vector(azimuth[0]), [0, 0, 1], [0, 0, 0]]).T, elevation
    if elevation[0] == elevation[1]:
        level, _, height = unit_vector(0, elevation[0])
        return positions * [level, level, height], azimuth
    return positions, azimuth


def _facing_front(normal: Floats) -> Floats:
    """The normal or its opposite: up for an array that lies flat, else towards +x, else +y."""
    leading = normal[2] if abs(normal[2]) > np.sqrt(0.5) else normal[int(abs(normal[0]) < 1e-6)]
    return np.where(abs(normal) < 1e-14, 0, normal * np.sign(leading))


def _stretch_of_line(
    offsets: Floats, normal: Floats, arc: Span, shifts: Floats
) -> tuple[float, float, float]:
    """The lowest and highest u on the arc, cut to one period if it wraps, and that period or 0."""
    first, last = np.array(arc) - np.degrees(np.arctan2(normal[1], normal[0]))
    ends = [angle for angle in range(-450, 811, 180) if first < angle < last]
    reached = np.sin(np.radians([first, last, *ends]))
    low, high = reached.min(), reached.max()
    period = float(np.linalg.norm(shifts[1])) if len(shifts) > 1 else np.inf
    if period > high - low + _EXACT:
        return low, high, 0.0
    turns = (offsets - offsets[0]) * period
    if abs(turns - turns.round()).max() > _EXACT:
        return low, high, 0.0
    low = max(low, min(-period / 2, high - period))
    return low, low + period, period
