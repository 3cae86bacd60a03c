"""The global search. Each round makes eight starts and finishes them by Newton's method.

1. The first starts add one source at a time, each by a scan of the grid.
2. Relocation: each source of the best optimum, and of its close rivals, is moved to the best other
   places that a scan finds with the rest held. Where sidelobes are so high that the grid cannot
   rank them, all are tried that could hide a better optimum between its points.
3. Restarts: the cross-entropy loop samples around the best optimum or over the whole region, and
   its elite are the starts. `Effort` says how many; they stop once they keep finding the same.

The constants trade time against the misses that benchmarks/misses.py counts.
"""

import math
from typing import NamedTuple

from crossbearing.arrays.aliases import Triple
from crossbearing.arrays.grid import Grid
from crossbearing.compiled.intrinsics import any_lane, lane, lane_index, maximum, splat, where
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray, Lanes
from crossbearing.compiled.random import Stream, restart
from crossbearing.compiled.scratch import Scratch, integers, real_lanes, reals
from crossbearing.dtypes import Floats
from crossbearing.likelihoods.protocol import Model, cost_of, unexplained
from crossbearing.manifold.region import Region, get, put
from crossbearing.search.alternating_projection import (
    add_source,
    copy_lane,
    copy_lanes,
    leave_one_out,
)
from crossbearing.search.cross_entropy import CrossEntropy, cross_entropy, order_statistic
from crossbearing.search.families import Wrapped, spread_around
from crossbearing.search.newton import SAME_COST, refine
from crossbearing.search.pool import admit, first_unexplored, new_pool

_BREADTH = 2  # partial solutions kept while the first starts are built
PRUNING, _RESTART_PRUNING = 8.0, 50.0  # see `refine`
_RIVALS, _RIVAL_NATS = 2, 8.0  # runners-up worth relocating, and how far behind they may be
_CLEAR_NATS = 15.0  # a lead over the runner-up, past which few restarts are made
_DOUBT = 3.0  # standard deviations of `unexplained`
_NEARBY = 1.5  # natural steps
_FURTHER = 3  # rounds of sidelobes beside held sources, where a scan is only approximate
_MOST_ROUNDS = 1000  # a safeguard
NO_REACH = 0.0, 0.0, 0.0
_SHORT_RUN = CrossEntropy(samples=32, quantile=0.25, tolerance=0.0, max_iterations=2)


class Effort(NamedTuple):
    """How long restarts go on without finding anything better."""

    restarts: int = 0
    restarts_in_doubt: int = 4  # when the best optimum leaves something unexplained
    confirmations: int = 12  # stop sooner, once this many independent starts have ended there
    restarts_when_clear: int = 0  # when there is no doubt, and no rival comes near
    pruning: float = PRUNING  # for relocated sources
    reach: Triple = (
        NO_REACH  # `SearchSpace.reach`, to try every valley that the grid cannot rule out
    )
    relocates: bool = True  # without that, the search ends with its first starts
    worthless: float = math.inf  # a cost so high that a start which ends above it is given up
    doubtful: float = math.inf  # a cost so high that it leaves something unexplained


@kernel
def effort_for(
    cells: float, sensors: int, uniform_line: bool, snapshots: float, sources: int
) -> Effort:
    """More restarts the more sets of directions there are for each sensor left to contradict them.

    A uniform line has low sidelobes, so relocation alone is dependable there, unless there are
    many sources and still fewer snapshots.
    """
    choices = sources * math.log(1 + cells) - math.lgamma(sources + 1.0)
    crowding = min(choices / max(sensors - sources, 1), 3.0)
    restarts = max(int(math.exp(2 * crowding)) - 6, 0)
    if uniform_line:
        planned = when_clear = restarts if sources > max(snapshots, 3.0) else 0
        confirmations, pruning = 12, 2.5 if sources <= min(snapshots, 3.0) else PRUNING
    else:
        telling = snapshots > 2 and sensors - sources > 1  # a wrong fit would raise doubt
        planned, when_clear = restarts, min(restarts, 3) if telling else restarts
        confirmations, pruning = 20 + restarts // 2, PRUNING
    return Effort(
        planned,
        max(restarts, 4),
        confirmations,
        when_clear,
        pruning,
        NO_REACH,
        True,
        math.inf,
        math.inf,
    )


@kernel
def maximise(
    model: Model,
    region: Region,
    grid: Grid,
    effort: Effort,
    seed: int,
    known: int,
    optima: LaneArray,
    scratch: Scratch,
) -> int:
    """Put the most likely sources in lane 0 of `optima`, and the runners-up in the other lanes.

    The first `known` sources of lane 0 are where the search starts. Returns the steps taken,
    negated if Newton's method did not finish the best.
    """
    sources, coordinates = optima.shape
    lanes, scratch = real_lanes(scratch, (3, sources, coordinates))
    starts, held, parent = lanes[0], lanes[1], lanes[2]
    others, nothing = held[: sources - 1], held[:0]
    pool, scratch = new_pool(scratch, sources, coordinates)
    stream, scratch = integers(scratch, 1)
    restart(stream, seed)

    sets, found, eighth, any_cost = 1, 1, math.inf, splat(math.inf)
    copy_lanes(optima[:known], starts)
    for k in range(known, sources):
        copy_lanes(starts[:k], held)
        sets = min(found, _BREADTH)
        found, eighth = add_source(
            model,
            region,
            grid,
            held[:k],
            sets,
            nothing,
            starts,
            False,
            -math.inf,
            any_cost,
            scratch,
        )
    get(starts, 0, pool.points[0])
    eighth = eighth if sources == 1 else math.inf  # relocation sees to the others

    sidelobes = abs(effort.reach[0]) + abs(effort.reach[1]) + abs(effort.reach[2]) > 0.0
    stalled = False
    steps = restarts = idle = rivals = confirmations = further = 0
    relocated, pruning, independent, judged, in_doubt = sources, PRUNING, False, False, False
    for _ in range(_MOST_ROUNDS):
        incumbent = pool.costs[0]
        costs, taken = refine(
            model, region, starts, min(incumbent, effort.worthless), pruning, 0.0, scratch
        )
        steps += abs(taken)
        repeats = admit(pool, region, starts, costs)
        stalled = taken < 0 if pool.costs[0] < incumbent else stalled
        put(pool.points[0], optima)
        if not effort.relocates:
            break
        if pool.costs[0] < incumbent - SAME_COST:
            idle, rivals, confirmations, relocated, judged = 0, 0, 0, sources, False
        elif independent:
            confirmations += repeats
        independent = False

        if sidelobes and eighth < math.inf and (sources == 1 or further < _FURTHER):
            beside = pool.costs[0] + _rise(
                model, effort.reach, optima if sources == 1 else held, scratch
            )
            if any_lane((beside > eighth) & (lane_index() < sets)):
                _, eighth = add_source(
                    model,
                    region,
                    grid,
                    others,
                    sets,
                    nothing,
                    starts,
                    False,
                    eighth,
                    beside,
                    scratch,
                )
                pruning, further = _RESTART_PRUNING, further + 1
                continue
        if sources == 1:  # the scan has seen every valley
            break
        eighth, further = math.inf, 0

        if relocated >= sources:
            place = first_unexplored(pool)
            if place != 0 and not judged:
                judged, in_doubt = True, lane(unexplained(model, optima, scratch), 0) > _DOUBT
                in_doubt |= pool.costs[0] > effort.doubtful
            close = in_doubt or pool.costs[place] < pool.costs[0] + _RIVAL_NATS
            if place == 0 or (place > 0 and rivals < _RIVALS and close):
                rivals += place > 0
                pool.explored[place], relocated = 1, 0
                put(pool.points[place], parent)

        patience = effort.restarts_in_doubt if in_doubt else effort.restarts
        if not in_doubt and pool.costs[1] > pool.costs[0] + _CLEAR_NATS:
            patience = effort.restarts_when_clear
        if relocated < sources:
            leave_one_out(parent, relocated, held)
            sets = min(WIDTH, sources - relocated)
            _, eighth = add_source(
                model,
                region,
                grid,
                others,
                sets,
                held[sources - 1 :],
                starts,
                False,
                -math.inf,
                any_cost,
                scratch,
            )
            relocated, pruning = relocated + WIDTH, max(effort.pruning, PRUNING * in_doubt)
        elif idle < patience and confirmations < effort.confirmations:
            independent, pruning = restarts % 4 > 0, _RESTART_PRUNING
            width = 1.0 / region.beam if independent else _NEARBY
            steps += _sample_starts(model, region, pool.points[0], width, stream, starts, scratch)
            for _ in range(sources if independent else 0):  # move each to its best place in turn
                copy_lanes(starts[1:], held)
                add_source(
                    model,
                    region,
                    grid,
                    others,
                    WIDTH,
                    nothing,
                    starts,
                    True,
                    -math.inf,
                    any_cost,
                    scratch,
                )
            idle, restarts = idle + 1, restarts + 1
        else:
            break
    for place in range(1, WIDTH):
        for k in range(sources if pool.costs[place] < math.inf else 0):
            for c in range(coordinates):
                optima[k, c] = where(lane_index() == place, pool.points[place, k, c], optima[k, c])
    return -steps if stalled else steps


@kernel
def _rise(model: Model, reach: Triple, optima: LaneArray, scratch: Scratch) -> Lanes:
    """How much more than the best place of the last source the nearest grid point can cost.

    All peaks have the shape of the beam, so that is the rise at the `reach` from where it is.
    """
    moved, scratch = real_lanes(scratch, optima.shape)
    copy_lanes(optima, moved)
    highest = splat(-math.inf)
    for sign in -1.0, 1.0:
        for c in range(3):
            moved[-1, c] = optima[-1, c] + sign * reach[c]
        costs = cost_of(model, moved, scratch)
        highest = maximum(where(costs < math.inf, costs, -math.inf), highest)
    return highest - cost_of(model, optima, scratch)


@kernel
def _sample_starts(
    model: Model,
    region: Region,
    centre: Floats,
    width: float,
    stream: Stream,
    starts: LaneArray,
    scratch: Scratch,
) -> int:
    """The elite of a short cross-entropy run that begins `width` natural steps around `centre`."""
    sources, coordinates = centre.shape
    moments, scratch = reals(scratch, (2, sources, coordinates))
    samples, scratch = real_lanes(scratch, (_SHORT_RUN.samples // WIDTH, sources, coordinates))
    costs, scratch = real_lanes(scratch, len(samples))
    family = Wrapped(moments[0], moments[1], region)
    for k in range(sources):
        for c in range(coordinates):
            family.mean[k, c] = centre[k, c]
        spread_around(family, k, width)
    rounds, _ = cross_entropy(
        model, family, _SHORT_RUN, stream, samples, costs, centre[:0], scratch
    )
    level, filled = order_statistic(costs, WIDTH), 0
    for i in range(_SHORT_RUN.samples):
        if filled < WIDTH and lane(costs[i // WIDTH], i % WIDTH) <= level:
            for k in range(sources):
                copy_lane(samples[i // WIDTH, k], i % WIDTH, starts[k], filled)
            filled += 1
    return rounds
