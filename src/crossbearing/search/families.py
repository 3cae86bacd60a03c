"""Sampling families: the densities that the cross-entropy loop draws from and adapts."""

import math
from typing import NamedTuple

from crossbearing.compiled.intrinsics import any_lane, lane_sum, maximum, minimum, splat, where
from crossbearing.compiled.jit import implements, kernel
from crossbearing.compiled.lanes import LaneArray
from crossbearing.compiled.random import Stream, normal_pair, uniform
from crossbearing.dtypes import Floats
from crossbearing.manifold.region import LINE, Region, confine
from crossbearing.search.cross_entropy import Family, draw, update


class Truncated(NamedTuple):
    """Tables I and II: a truncated Gaussian (15)-(16) for each sin θ, then any BPSK symbols."""

    mean: Floats  # (sources, 1)
    variance: Floats
    probability: Floats  # (sources, symbols) that a symbol is +1
    low: float
    high: float


class Wrapped(NamedTuple):
    """A Gaussian in each coordinate, carried onto the region: it wraps wherever directions do."""

    mean: Floats  # (sources, coordinates)
    variance: Floats
    region: Region


@implements(draw, Truncated)
def _draw_truncated(family: Truncated, stream: Stream, samples: LaneArray) -> None:
    vectors, sources, _ = samples.shape
    for k in range(sources):
        mean, deviation = family.mean[k, 0], math.sqrt(family.variance[k, 0])
        for v in range(0, vectors, 2):
            first = second = splat(math.inf)
            while True:  # acceptance-rejection, for two vectors at a time
                redo_first = ~((first >= family.low) & (first <= family.high))
                redo_second = ~((second >= family.low) & (second <= family.high))
                if not any_lane(redo_first | redo_second):
                    break
                fresh = deviation * normal_pair(stream)
                first = where(redo_first, mean + fresh.real, first)
                second = where(redo_second, mean + fresh.imag, second)
            samples[min(v + 1, vectors - 1), k, 0] = second
            samples[v, k, 0] = first
    for v in range(vectors):
        for k in range(sources):  # sorted angles, or the elite would mix up the sources' labels
            for j in range(k, 0, -1):
                left, right = samples[v, j - 1, 0], samples[v, j, 0]
                samples[v, j - 1, 0], samples[v, j, 0] = minimum(left, right), maximum(left, right)
            for n in range(family.probability.shape[1]):
                samples[v, k, 1 + n] = where(uniform(stream) < family.probability[k, n], 1.0, -1.0)


@implements(update, Truncated)
def _update_truncated(
    family: Truncated, samples: LaneArray, costs: LaneArray, level: float, smoothing: float
) -> None:
    elite = _update_gaussians(family, samples, costs, level, smoothing)
    for k in range(len(family.mean)):
        family.mean[k, 0] = min(max(family.mean[k, 0], family.low), family.high)  # against rounding
        for n in range(family.probability.shape[1]):  # (17)
            share = 0.5 + 0.5 * _elite_sum(samples, k, 1 + n, costs, level) / elite
            family.probability[k, n] += smoothing * (share - family.probability[k, n])


@implements(draw, Wrapped)
def _draw_wrapped(family: Wrapped, stream: Stream, samples: LaneArray) -> None:
    vectors, sources, coordinates = samples.shape
    for k in range(sources):
        for c in range(coordinates):
            deviation = math.sqrt(family.variance[k, c])
            for v in range(0, vectors, 2):
                fresh = deviation * normal_pair(stream) if deviation > 0.0 else splat(0j)
                samples[min(v + 1, vectors - 1), k, c] = family.mean[k, c] + fresh.imag
                samples[v, k, c] = family.mean[k, c] + fresh.real
        for v in range(vectors):
            confine(family.region, samples[v, k], True)


@implements(update, Wrapped)
def _update_wrapped(
    family: Wrapped, samples: LaneArray, costs: LaneArray, level: float, smoothing: float
) -> None:
    _update_gaussians(family, samples, costs, level, smoothing)


@kernel
def spread_around(family: Wrapped, source: int, width: float) -> None:
    """Give one source a deviation of `width` natural steps in all that is searched."""
    region = family.region
    moving = 1 if region.kind == LINE else region.angles + 1
    for c in range(family.mean.shape[1]):
        step = region.extra[c - 3, 2] if c >= 3 else region.beam if c < moving else 0.0
        family.variance[source, c] = (width * step) ** 2


@kernel
def _elite_sum(samples: LaneArray, k: int, c: int, costs: LaneArray, level: float) -> float:
    total = splat(0.0)
    for v in range(len(samples)):
        total += where(costs[v] <= level, samples[v, k, c], 0.0)
    return lane_sum(total)


@kernel
def _update_gaussians(
    family: Family, samples: LaneArray, costs: LaneArray, level: float, smoothing: float
) -> float:
    """Equations (18) and (19). Returns the size of the elite."""
    members = splat(0.0)
    for v in range(len(samples)):
        members += where(costs[v] <= level, 1.0, 0.0)
    elite = lane_sum(members)
    for k in range(len(family.mean) if elite > 1 else 0):
        for c in range(family.mean.shape[1]):
            if family.variance[k, c] == 0.0:
                continue
            average = _elite_sum(samples, k, c, costs, level) / elite
            family.mean[k, c] += smoothing * (average - family.mean[k, c])  # (18)
            squares = splat(0.0)
            for v in range(len(samples)):
                deviation = where(costs[v] <= level, samples[v, k, c] - family.mean[k, c], 0.0)
                squares += deviation * deviation
            scatter = lane_sum(squares) / (elite - 1)
            family.variance[k, c] += smoothing * (scatter - family.variance[k, c])  # (19)
    return max(elite, 1.0)
