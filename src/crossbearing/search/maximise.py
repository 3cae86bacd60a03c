"""The global search: informed starts, Newton's method, relocation, and cross-entropy restarts."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.grid import Grid
from crossbearing.arrays.region import Region, get, put
from crossbearing.compiled.intrinsics import lane, lane_index, where
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray, Lanes
from crossbearing.compiled.random import Stream, restart
from crossbearing.compiled.scratch import Scratch, integers, real_lanes, reals
from crossbearing.likelihoods.protocol import Model, unexplained
from crossbearing.search.cross_entropy import CrossEntropy, cross_entropy, order_statistic
from crossbearing.search.families import Wrapped, spread_around
from crossbearing.search.newton import SAME_COST, refine
from crossbearing.search.relocation import add_source, copy_lane

Floats = NDArray[np.float64]

_POOL = 8


class Effort(NamedTuple):
    breadth: int = 2
    hope: float = 3.0
    window: float = 6.0
    doubt: float = 3.0
    patience: int = 0
    doubtful_patience: int = 4
    samples: int = 32
    rounds: int = 2
    width: float = 1.5
    most: int = 30
    rivals: int = 2


class Pool(NamedTuple):
    """The best distinct optima found so far, by rising cost."""

    points: Floats
    costs: Floats
    explored: NDArray[np.int64]


@kernel
def maximise(
    model: Model,
    region: Region,
    grid: Grid,
    effort: Effort,
    seed: int,
    best: Floats,
    scratch: Scratch,
) -> int:
    """Put the most likely sources in `best`, (sources, coordinates). Returns the steps taken."""
    sources, coordinates = best.shape
    lanes, scratch = real_lanes(scratch, (3, sources, coordinates))
    starts, held, parent = lanes[0], lanes[1], lanes[2]
    points, scratch = reals(scratch, (_POOL, sources, coordinates))
    costs, scratch = reals(scratch, _POOL)
    explored, scratch = integers(scratch, _POOL)
    stream, scratch = integers(scratch, 1)
    restart(stream, seed)
    pool = Pool(points, costs, explored)
    for i in range(_POOL):
        costs[i], explored[i] = math.inf, 1

    sets = 1
    for k in range(sources):
        _copy(starts[:k], held)
        sets = add_source(
            model,
            region,
            grid,
            held[:k],
            min(sets, effort.breadth),
            held[:0],
            starts,
            False,
            scratch,
        )
    get(starts, 0, points[0])

    steps, idle, rivals, judged, in_doubt, restarts, dropped = 0, 0, 0, math.inf, False, 0, sources
    for _ in range(effort.most * ((sources + WIDTH - 1) // WIDTH)):
        record = costs[0]
        found, taken = refine(
            model, region, starts, record, effort.hope * (10 if in_doubt else 1), scratch
        )
        steps += taken
        _admit(pool, starts, found)
        if sources == 1:
            break
        if costs[0] < record - SAME_COST:
            idle, rivals, dropped = 0, 0, sources
        if dropped >= sources:
            if explored[0] and costs[0] < judged - SAME_COST:
                put(points[0], held)
                judged, in_doubt = (
                    costs[0],
                    lane(unexplained(model, held, scratch), 0) > effort.doubt,
                )
            i = 0
            while i < _POOL - 1 and explored[i]:
                i += 1
            if not explored[i] and (
                i == 0
                or (rivals < effort.rivals and (in_doubt or costs[i] < costs[0] + effort.window))
            ):
                rivals += i > 0
                explored[i], dropped = 1, 0
                put(points[i], parent)
        if dropped < sources:
            _leave_one_out(parent, dropped, held)
            sets = min(WIDTH, sources - dropped)
            add_source(
                model,
                region,
                grid,
                held[: sources - 1],
                sets,
                held[sources - 1 :],
                starts,
                False,
                scratch,
            )
            dropped += WIDTH
        elif idle < (effort.doubtful_patience if in_doubt else effort.patience):
            steps += _resample(model, region, effort, points[0], restarts, stream, starts, scratch)
            for _ in range(sources if restarts % 2 else 0):
                _copy(starts[1:], held)
                add_source(
                    model, region, grid, held[: sources - 1], WIDTH, held[:0], starts, True, scratch
                )
            idle, restarts = idle + 1, restarts + 1
        else:
            break
    for k in range(sources):
        for c in range(coordinates):
            best[k, c] = points[0, k, c]
    return steps


@kernel
def _resample(
    model: Model,
    region: Region,
    effort: Effort,
    centre: Floats,
    turn: int,
    stream: Stream,
    starts: LaneArray,
    scratch: Scratch,
) -> int:
    sources, coordinates = centre.shape
    moments, scratch = reals(scratch, (2, sources, coordinates))
    samples, scratch = real_lanes(scratch, (effort.samples // WIDTH, sources, coordinates))
    costs, scratch = real_lanes(scratch, len(samples))
    family = Wrapped(moments[0], moments[1], region)
    for k in range(sources):
        for c in range(coordinates):
            family.mean[k, c] = centre[k, c]
        spread_around(family, k, 1.0 / region.beam if turn % 2 else effort.width)
    settings = CrossEntropy(effort.samples, 0.25, 0.6, 0.0, effort.rounds)
    rounds, _ = cross_entropy(model, family, settings, stream, samples, costs, centre[:0], scratch)
    level, filled = order_statistic(costs, WIDTH), 0
    for i in range(effort.samples):
        if filled < WIDTH and lane(costs[i // WIDTH], i % WIDTH) <= level:
            for k in range(sources):
                copy_lane(samples[i // WIDTH, k], i % WIDTH, starts[k], filled)
            filled += 1
    return rounds


@kernel
def _leave_one_out(parent: LaneArray, first: int, held: LaneArray) -> None:
    """Lane i of `held` is `parent` with its source first + i swapped into the last place."""
    last = len(parent) - 1
    for c in range(parent.shape[1]):
        held[last, c] = parent[last, c]
        for k in range(last):
            leaving = lane_index() == k - first
            held[k, c] = where(leaving, parent[last, c], parent[k, c])
            held[last, c] = where(leaving, parent[k, c], held[last, c])


@kernel
def _admit(pool: Pool, candidates: LaneArray, costs: Lanes) -> None:
    for i in range(WIDTH):
        cost, place = lane(costs, i), 0
        while place < _POOL and pool.costs[place] < cost - SAME_COST:
            place += 1
        if place == _POOL or not cost < pool.costs[place]:
            continue
        if pool.costs[place] > cost + SAME_COST:
            for row in range(_POOL - 1, place, -1):
                pool.costs[row], pool.explored[row] = pool.costs[row - 1], pool.explored[row - 1]
                for k in range(len(candidates)):
                    for c in range(candidates.shape[1]):
                        pool.points[row, k, c] = pool.points[row - 1, k, c]
            pool.explored[place] = 0
        pool.costs[place] = cost
        get(candidates, i, pool.points[place])


@kernel
def _copy(source: LaneArray, target: LaneArray) -> None:
    for k in range(len(source)):
        for c in range(source.shape[1]):
            target[k, c] = source[k, c]
