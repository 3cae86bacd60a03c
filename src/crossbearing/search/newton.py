"""The local finish: Newton's method in a trust region, from eight starts at once."""

import math

from crossbearing.compiled.intrinsics import (
    absolute,
    any_lane,
    lane_min,
    maximum,
    minimum,
    splat,
    where,
)
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.compiled.linalg import TINY
from crossbearing.compiled.scratch import Scratch, real_lanes
from crossbearing.likelihoods.protocol import Model, derivatives
from crossbearing.manifold.region import (
    Region,
    displacement,
    freedom,
    move,
    natural_step,
    squared_distance,
    vector,
)

SAME_COST = 0.01  # nats; also how closely a start that is not winning is finished
_FINISHED = 1e-6  # nats still to gain when the winner stops
_FLAT_PRUNING = 8.0  # on flat ground a step promises little of what lies ahead
_MOST_STEPS = 60  # enough to cross 120 beams
_SMALLEST_STEP = 1e-9  # natural steps
_PROBE = 1e-7  # natural steps: a move that shows whether a bound is in the way


@kernel
def refine(
    model: Model,
    region: Region,
    candidates: LaneArray,
    to_beat: float,
    pruning: float,
    margin: float,
    scratch: Scratch,
) -> tuple[Lanes, int]:
    """Move each candidate to the bottom of its valley. Returns their costs and the steps taken.

    A lane is abandoned once `pruning` times the gain that its next step promises would still leave
    it more than `margin` behind the best lane or the cost `to_beat`; sooner, where a short step on
    convex ground makes the promise reliable. If `pruning` is infinite, every lane is finished as a
    winner is. The steps are negated if the best lane is still moving when they run out.
    """
    count = len(candidates) * freedom(region)
    trial, scratch = real_lanes(scratch, candidates.shape)
    vectors, scratch = real_lanes(scratch, (3, count))
    matrices, scratch = real_lanes(scratch, (2, count, count))
    gradient, new_gradient, step = vectors[0], vectors[1], vectors[2]
    curvature, new_curvature = matrices[0], matrices[1]

    cost, radius, length = splat(math.inf), splat(1.0), splat(0.0)
    active = radius > 0.0
    steps = 0
    for steps in range(1, _MOST_STEPS + 1):
        new_cost = derivatives(
            model, region, trial if steps > 1 else candidates, new_gradient, new_curvature, scratch
        )
        better = active & (new_cost < cost)
        cost = where(better, new_cost, cost)
        if steps > 1:
            radius = where(better, minimum(maximum(2.0 * length, radius), 2.0), 0.3 * length)
            for k in range(len(candidates)):
                for c in range(candidates.shape[1]):
                    candidates[k, c] = where(better, trial[k, c], candidates[k, c])
        for p in range(count):
            gradient[p] = where(better, new_gradient[p], gradient[p])
            for q in range(p + 1):
                new_curvature[p, q] = curvature[p, q] = where(
                    better, new_curvature[p, q], curvature[p, q]
                )
        if region.bounded or len(region.extra) > 0:
            _hold_at_bounds(region, candidates, gradient, new_curvature, step, trial)
        promised, length, trusted = _newton_step(region, gradient, new_curvature, radius, step)

        leader = lane_min(cost)
        winning = (cost <= leader + _FINISHED) & (cost < to_beat - SAME_COST) | (
            splat(pruning) == math.inf
        )
        active &= promised > where(winning, _FINISHED, SAME_COST / 4)
        reach = maximum(pruning * promised, minimum(_FLAT_PRUNING * promised, _FLAT_PRUNING))
        reach = where(trusted, minimum((1.0 + 16.0 * length) * promised, reach), reach)
        keeping_up = winning | (cost - reach < min(leader, to_beat) + margin - SAME_COST)
        active &= keeping_up & (length > _SMALLEST_STEP) & (cost < math.inf)
        if not any_lane(active):
            return cost, steps
        for p in range(count):
            step[p] = where(active, step[p], 0.0)
        # Steps that are small and reliable need not be checked, which saves a whole evaluation.
        # But one that brings two sources together may end where no likelihood is defined.
        last = pruning < math.inf and not any_lane(active & ~(trusted & (promised < SAME_COST)))
        for k in range(len(candidates) if last else 0):
            for j in range(k):
                gap = squared_distance(region, vector(candidates[k]), vector(candidates[j]))
                last &= not any_lane(
                    active & (gap < 16.0 * (length * region.beam) * (length * region.beam))
                )
        move(region, candidates, step, candidates if last else trial, True)
        if last:
            return where(active, cost - promised, cost), steps
    return cost, -steps if any_lane(active & (cost == lane_min(cost))) else steps


@kernel
def _hold_at_bounds(
    region: Region,
    candidates: LaneArray,
    gradient: LaneArray,
    curvature: LaneArray,
    step: LaneArray,
    probe: LaneArray,
) -> None:
    """Take out of the Newton system each parameter that cannot move downhill."""
    each = freedom(region)
    for p in range(len(step)):
        step[p] = where(gradient[p] > 0.0, -_PROBE, _PROBE) * natural_step(region, p % each)
    move(region, candidates, step, probe, True)
    for p in range(len(step)):
        moved = displacement(region, candidates[p // each], probe[p // each], p % each)
        curvature[p, p] = where(moved / step[p] < 0.5, 1.0 / TINY, curvature[p, p])


@kernel
def _newton_step(
    region: Region, gradient: LaneArray, curvature: LaneArray, radius: Lanes, step: LaneArray
) -> tuple[Lanes, Lanes, Lanes]:
    """Set a step downhill. Returns the gain promised, its length, and whether it is pure Newton.

    L D Lᵀ replaces `curvature`. A pivot that is negative, or would send its parameter past the
    `radius`, is raised; so a weak source on flat ground does not hold back a strong one.
    """
    count, each = len(step), freedom(region)
    promised, pure = splat(0.0), radius > 0.0
    for p in range(count):
        step[p] = -gradient[p]
    for p in range(count):
        limit = absolute(step[p]) / (radius * natural_step(region, p % each))
        pure &= curvature[p, p] > limit
        inverse = 1.0 / maximum(maximum(absolute(curvature[p, p]), limit), TINY)
        for i in range(count - 1, p, -1):
            factor = curvature[i, p] * inverse
            step[i] -= factor * step[p]
            for j in range(p + 1, i + 1):
                curvature[i, j] -= factor * curvature[j, p]
            curvature[i, p] = factor
        promised += 0.5 * step[p] * step[p] * inverse
        step[p] *= inverse
    length = splat(0.0)
    for p in range(count - 1, -1, -1):
        for i in range(p + 1, count):
            step[p] -= curvature[i, p] * step[i]
        length = maximum(absolute(step[p]) * (1.0 / natural_step(region, p % each)), length)
    shrink = minimum(radius / length, 1.0)
    for p in range(count):
        step[p] *= shrink
    return promised * shrink * (2.0 - shrink), length * shrink, pure & (length < radius)
