"""Directions close enough together that no peak of a likelihood falls between them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.geometry import unit_vector
from crossbearing.compiled.intrinsics import load
from crossbearing.compiled.jit import inline
from crossbearing.compiled.lanes import WIDTH, LaneArray
from crossbearing.dtypes import Floats, Truths
from crossbearing.errors import InputError
from crossbearing.limits import MAX_GRID_POINTS

_STEPS = 0.4, 0.5  # between points, in radians of phase (root mean square), for one angle and two
REACH = _STEPS[0] / 2, _STEPS[1] / 2**0.5  # the farthest that a direction is from every point


class Grid(NamedTuple):
    towards: Floats  # (coordinates, points), the last point repeated to fill whole vectors
    neighbours: NDArray[np.int32]  # (points, neighbours); a point stands in for one that it lacks
    step: float


@inline
def load_points(grid: Grid, first: int, source: LaneArray) -> None:
    """Make the lanes of `source` the eight points from index `first`."""
    for c in range(len(grid.towards)):
        source[c] = load(grid.towards[c], first)


def spacing(offsets: Floats, angles: int) -> float:
    """The step for sensors at these `offsets` in wavelengths along one axis.

    A peak midway between two points loses about 4% of its power with one angle, and 12% with two.
    """
    share, widest = _STEPS[angles - 1], 0.1 if angles == 1 else 0.15
    return 1 / max(2 * np.pi * offsets.std() / share, 3 * np.ptp(offsets), 1 / widest)


def line_grid(low: float, high: float, step: float, wraps: bool) -> Grid:
    u = _spread(low, high, step, wraps)
    return _grid(np.stack([u, 0 * u, 0 * u + 1], -1)[None], step, wraps)


def circle_grid(low_deg: float, high_deg: float, step: float) -> Grid:
    wraps = high_deg - low_deg >= 360
    towards = unit_vector(_spread(low_deg, high_deg, np.degrees(step), wraps))
    towards[:, 2] = 1
    return _grid(towards[None], step, wraps)


def sphere_grid(
    azimuth_deg: tuple[float, float], elevation_deg: tuple[float, float], step: float
) -> Grid:
    wraps = azimuth_deg[1] - azimuth_deg[0] >= 360
    azimuth = _spread(*azimuth_deg, np.degrees(step), wraps)
    elevation = _spread(*elevation_deg, np.degrees(step), False)
    elevation = elevation.clip(-90 + np.degrees(step) / 3, 90 - np.degrees(step) / 3)
    _refuse_beyond_limit(azimuth.size * elevation.size)
    towards = unit_vector(azimuth, elevation.clip(*elevation_deg)[:, None])
    return _grid(towards, step, wraps)


def disc_grid(axes: Floats, steps: tuple[float, float]) -> Grid:
    """One side of a flat array, evenly in the direction cosines along its first two `axes`."""
    first, second = (_spread(-1, 1, step, False) for step in steps)
    _refuse_beyond_limit(first.size * second.size)
    plane = np.stack(np.meshgrid(first, second), -1)
    radius = np.linalg.norm(plane, axis=-1, keepdims=True)
    # Points just outside are drawn in, but not onto the rim, where every likelihood is level.
    kept = np.linalg.norm(np.maximum(abs(plane) - 0.7 * np.array(steps), 0), axis=-1) <= 1
    plane /= np.maximum(radius / (1 - min(steps) / 8), 1)
    height = np.sqrt(1 - np.sum(plane**2, axis=-1, keepdims=True))
    return _grid(np.concatenate([plane, height], -1) @ axes, max(steps), False, kept)


def in_layers(grid: Grid, values: Floats) -> Grid:
    """The grid once for each of the `values` of a further coordinate."""
    points, layers = len(grid.neighbours), np.arange(len(values))[:, None, None]
    _refuse_beyond_limit(points * len(values))
    towards = np.vstack([np.tile(grid.towards[:, :points], len(values)), values.repeat(points)])
    across = np.arange(points)[:, None] + points * (layers + np.array([-1, 1])).clip(
        0, len(values) - 1
    )
    neighbours = np.concatenate([grid.neighbours + points * layers, across], -1)
    padded = np.pad(towards, ((0, 0), (0, -towards.shape[1] % WIDTH)), mode="edge")
    return Grid(padded, neighbours.reshape(towards.shape[1], -1).astype(np.int32), grid.step)


def _refuse_beyond_limit(points: float) -> None:
    if points > MAX_GRID_POINTS:
        raise InputError(
            f"the array is so many wavelengths wide that a search needs {points:,.0f} directions, "
            f"past the limit of {MAX_GRID_POINTS:,}; check its unit, the frequency and the speed, "
            "or narrow the search with an azimuth or elevation range"
        )


def _spread(low: float, high: float, step: float, wraps: bool) -> Floats:
    _refuse_beyond_limit((high - low) / step)
    gaps = max(int(np.ceil((high - low) / step)), WIDTH)
    if wraps:
        return low + (np.arange(gaps) + 0.5) * (high - low) / gaps
    points = np.linspace(low, high, gaps + 1)
    points[[0, -1]] += np.array([1, -1]) * (high - low) / gaps / 8
    return points


def _grid(towards: Floats, step: float, wraps: bool, kept: Truths | None = None) -> Grid:
    """From vectors ``(rows, columns, 3)``. `wraps` joins the last column to the first."""
    rows, columns, _ = towards.shape
    kept = np.ones((rows, columns), bool) if kept is None else kept
    index = np.where(kept, kept.cumsum().reshape(kept.shape) - 1, -1).astype(np.int32)
    framed = np.pad(index, 1, constant_values=-1)
    if wraps:
        framed[:, 0], framed[:, -1] = framed[:, -2], framed[:, 1]
    around = [
        (r, c) for r in ((1,) if rows == 1 else (1, 0, 2)) for c in (0, 2, 1) if (r, c) != (1, 1)
    ]
    neighbours = np.stack([framed[r : r + rows, c : c + columns][kept] for r, c in around], -1)
    neighbours = np.where(neighbours < 0, index[kept][:, None], neighbours)
    padded = np.pad(towards[kept], ((0, -len(neighbours) % WIDTH), (0, 0)), mode="edge")
    return Grid(np.ascontiguousarray(padded.T), np.ascontiguousarray(neighbours), float(step))
