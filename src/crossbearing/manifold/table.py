"""Any response, as a cubic B-spline through samples so dense that it is as good as exact.

Its axes are the region's own: u on a LINE, φ on a CIRCLE, and azimuth and elevation on a SPHERE.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crossbearing.compiled.elementary import arctan2, nearest
from crossbearing.compiled.intrinsics import lane, lane_index, load, splat, sqrt, where
from crossbearing.compiled.jit import implements, inline, kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray
from crossbearing.dtypes import Complexes, Floats
from crossbearing.errors import InputError
from crossbearing.limits import MAX_TABLE_ENTRIES
from crossbearing.manifold import response
from crossbearing.manifold.region import LINE, SPHERE, Region

_MARGIN = 8  # samples past each end, over which the ends' influence falls to 3e-5
_OFF_THE_POLE = 1e-6  # the least cosine of elevation


class Table(NamedTuple):
    kind: int
    coefficients: Complexes  # (elevations or 1, first axis, sensors in whole vectors)
    origin: tuple[float, float]  # of the first sample, along each axis
    step: float
    middle: float  # of the first axis, which wraps to within half a `period` of this
    period: float
    on_grid: Complexes  # (sensors, points of the search's grid)

    def at(self, sources: Floats) -> Complexes:
        from scipy.ndimage import map_coordinates

        x, y, z = np.moveaxis(sources[..., :3], -1, 0)
        first = (x if self.kind == LINE else np.arctan2(y, x)) - self.middle
        first = self.middle + first - self.period * np.round(first / self.period)
        second = np.arctan2(z, np.hypot(x, y)) * (self.kind == SPHERE)
        places = (np.array([second - self.origin[1], first - self.origin[0]]) / self.step).reshape(
            2, -1
        )
        planes = np.moveaxis(self.coefficients, -1, 0)[: len(self.on_grid)]
        values = [map_coordinates(each, places, mode="nearest", prefilter=False) for each in planes]
        return np.stack(values, -1).reshape(*x.shape, -1)


def tabulate(
    respond: Callable[[Floats], Complexes],
    sensors: int,
    region: Region,
    towards: Floats,
    step: float,
) -> Table:
    """The table of a function of the region's coordinates, with its values on the grid."""
    from scipy.ndimage import spline_filter1d

    def samples(low: float, high: float) -> Floats:
        return low + step * np.arange(-_MARGIN, (high - low) / step + _MARGIN + 1)

    middle, half, period = (
        float(np.angle(region.middle)),
        abs(float(np.angle(region.edge))),
        math.tau,
    )
    if region.kind == LINE:
        middle, half = (region.high + region.low) / 2, (region.high - region.low) / 2
        period = region.period or 1e9
    first = samples(middle - half, middle + half)
    second = (
        samples(*np.arcsin([region.low, region.high])) if region.kind == SPHERE else np.zeros(1)
    )
    if (entries := sensors * max(first.size * second.size, towards.shape[1])) > MAX_TABLE_ENTRIES:
        raise InputError(
            f"this response needs a table of {entries:,} entries, past the limit of "
            f"{MAX_TABLE_ENTRIES:,}; fix the elevation, or narrow the search with a range of angles"
        )
    heading = (first + 0j if region.kind == LINE else np.exp(1j * first)) * np.cos(second)[:, None]
    height = np.sin(second)[:, None] if region.kind == SPHERE else 1.0
    values = respond(np.stack(np.broadcast_arrays(heading.real, heading.imag, height), -1))
    for axis in range(2 - region.angles, 2):
        values = spline_filter1d(values, axis=axis, output=complex)
    padded = np.pad(values, ((0, 0), (0, 0), (0, -sensors % WIDTH)))
    origin, empty = (float(first[0]), float(second[0])), np.empty((sensors, 0), complex)
    table = Table(region.kind, np.ascontiguousarray(padded), origin, step, middle, period, empty)
    return table._replace(on_grid=np.ascontiguousarray(table.at(towards.T).T))


@inline
def _basis(
    place: float, length: int, derivative: bool
) -> tuple[int, tuple[float, float, float, float]]:
    """The first of the four B-splines that reach a `place`, and their values or slopes there."""
    cell = int(min(place, length - 3.0)) if place > 1.0 else 1
    t = place - cell
    s = 1.0 - t
    if derivative:
        return cell - 1, (-0.5 * s * s, t * (1.5 * t - 2.0), s * (2.0 - 1.5 * s), 0.5 * t * t)
    near, far = 2 / 3 - t * t * (1.0 - 0.5 * t), 2 / 3 - s * s * (1.0 - 0.5 * s)
    return cell - 1, (s * s * s * (1 / 6), near, far, t * t * t * (1 / 6))


@kernel
def _interpolate(
    table: Table, weights: Floats, source: LaneArray, axis: int, values: LaneArray
) -> None:
    """The response, or its derivative along tangent `axis` if that is 0 or 1.

    Each lane reads its own part of the table, eight sensors at a time.
    """
    x, y, coefficients = source[0], source[1], table.coefficients
    first = x if table.kind == LINE else arctan2(y, x)
    first -= table.period * nearest((first - table.middle) * (1.0 / table.period))
    scale, second = splat(1.0 / table.step if axis >= 0 else 1.0), splat(0.0)
    if table.kind == SPHERE:
        level = sqrt(x * x + y * y) + _OFF_THE_POLE
        second, scale = arctan2(source[2], level), scale / level if axis == 0 else scale
    first, second = (first - table.origin[0]) / table.step, (second - table.origin[1]) / table.step
    for i in range(WIDTH):
        column, across = _basis(lane(first, i), coefficients.shape[1], axis == 0)
        row, upward, rows = 0, (1.0, 0.0, 0.0, 0.0), 1
        if table.kind == SPHERE:
            (row, upward), rows = _basis(lane(second, i), len(coefficients), axis == 1), 4
        own = lane_index() == i
        for start in range(0, len(values), WIDTH):
            total = splat(0j)
            for r in range(rows):
                for c in range(4):
                    total += upward[r] * across[c] * load(coefficients[row + r, column + c], start)
            for m in range(start, min(start + WIDTH, len(values))):
                values[m] = where(own, lane(total, m - start), values[m])
    for m in range(len(values)):
        values[m] *= weights[m] * scale


@implements(response.steer, Table)
def _steer(table: Table, weights: Floats, source: LaneArray, steering: LaneArray) -> None:
    _interpolate(table, weights, source, -1, steering)


@implements(response.steer_on_grid, Table)
def _steer_on_grid(
    table: Table, weights: Floats, towards: Floats, first: int, steering: LaneArray
) -> None:
    for m in range(len(steering)):
        steering[m] = weights[m] * load(table.on_grid[m], first)


@implements(response.differentiate, Table)
def _differentiate(
    table: Table,
    kind: int,
    weights: Floats,
    source: LaneArray,
    steering: LaneArray,
    first: LaneArray,
    second: LaneArray,
) -> None:
    for p in range(len(first)):
        _interpolate(table, weights, source, p, first[p])
    for row in range(len(second)):
        for m in range(len(steering)):
            second[row, m] = splat(0j)
