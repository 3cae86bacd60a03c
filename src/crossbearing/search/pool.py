"""The best distinct optima that a search has found so far."""

import math
from typing import NamedTuple

from crossbearing.compiled.intrinsics import (
    lane,
    lane_min,
    lane_sum,
    maximum,
    minimum,
    splat,
    where,
)
from crossbearing.compiled.jit import inline, kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray, Lanes
from crossbearing.compiled.scratch import Scratch, integers, reals
from crossbearing.dtypes import Floats, Integers
from crossbearing.manifold.region import Region, Vector, get, squared_distance, vector
from crossbearing.search.newton import SAME_COST

_SIZE = WIDTH
_COINCIDE = 0.3  # beams


class Pool(NamedTuple):
    """By rising cost. Empty places have infinite cost, and count as explored."""

    points: Floats  # (places, sources, coordinates)
    costs: Floats
    explored: Integers  # whether its sources have been relocated


@inline
def new_pool(scratch: Scratch, sources: int, coordinates: int) -> tuple[Pool, Scratch]:
    points, scratch = reals(scratch, (_SIZE, sources, coordinates))
    costs, scratch = reals(scratch, _SIZE)
    explored, scratch = integers(scratch, _SIZE)
    for place in range(_SIZE):
        costs[place], explored[place] = math.inf, 1
    return Pool(points, costs, explored), scratch


@kernel
def admit(pool: Pool, region: Region, candidates: LaneArray, costs: Lanes) -> int:
    """Add eight optima, and count those that are the best one again.

    Two are the same if they have the same cost, or all their sources nearly coincide.
    """
    _insert(pool, candidates, where(costs == lane_min(costs), costs, math.inf))
    best, gap = pool.points[0], splat(0.0)
    for k in range(len(best)):
        to_best = from_best = splat(math.inf)
        for j in range(len(best)):
            to_best = minimum(
                squared_distance(region, vector(candidates[k]), _at(best[j])), to_best
            )
            from_best = minimum(
                squared_distance(region, vector(candidates[j]), _at(best[k])), from_best
            )
        gap = maximum(maximum(to_best, from_best), gap)
    again = (gap < (_COINCIDE * region.beam) ** 2) | (costs < pool.costs[0] + SAME_COST)
    _insert(pool, candidates, where(again, math.inf, costs))
    return int(lane_sum(where(again, 1.0, 0.0)))


@inline
def _at(source: Floats) -> Vector:
    return splat(source[0]), splat(source[1]), splat(source[2])


@kernel
def _insert(pool: Pool, candidates: LaneArray, costs: Lanes) -> None:
    for i in range(WIDTH):
        cost, place = lane(costs, i), 0
        if not cost < pool.costs[_SIZE - 1]:
            continue
        while place < _SIZE and pool.costs[place] < cost - SAME_COST:
            place += 1
        if place == _SIZE or not cost < pool.costs[place]:
            continue
        if pool.costs[place] > cost + SAME_COST:
            for row in range(_SIZE - 1, place, -1):
                pool.costs[row], pool.explored[row] = pool.costs[row - 1], pool.explored[row - 1]
                for k in range(len(candidates)):
                    for c in range(candidates.shape[1]):
                        pool.points[row, k, c] = pool.points[row - 1, k, c]
            pool.explored[place] = 0
        pool.costs[place] = cost
        get(candidates, i, pool.points[place])


@inline
def first_unexplored(pool: Pool) -> int:
    """Its place, or -1."""
    for place in range(_SIZE):
        if not pool.explored[place]:
            return place
    return -1
