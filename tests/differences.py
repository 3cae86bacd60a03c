"""Derivatives of any likelihood from its cost alone."""

from crossbearing.compiled.intrinsics import splat
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.compiled.scratch import Scratch, real_lanes
from crossbearing.likelihoods.protocol import Model, cost_of
from crossbearing.manifold.region import Region, freedom, move, natural_step

_STEP = 1e-4  # of a parameter's natural step


@kernel
def derivatives_by_differences(
    model: Model,
    region: Region,
    candidates: LaneArray,
    gradient: LaneArray,
    curvature: LaneArray,
    scratch: Scratch,
) -> Lanes:
    """`protocol.derivatives` by central differences, which may look just past the region's edge."""
    count, each = len(gradient), freedom(region)
    step, scratch = real_lanes(scratch, count)
    ahead, scratch = real_lanes(scratch, count)
    moved, scratch = real_lanes(scratch, candidates.shape)
    cost = cost_of(model, candidates, scratch)
    for p in range(count):
        step[p] = splat(0.0)
    for p in range(count):
        first = _STEP * natural_step(region, p % each)
        for q in range(p, -2, -1):  # along p, then along p and each earlier q, then back along p
            second = _STEP * natural_step(region, q % each)
            step[p] = splat(first if q >= 0 else -first)
            if 0 <= q < p:
                step[q] = splat(second)
            move(region, candidates, step, moved, False)
            change = cost_of(model, moved, scratch) - cost
            if q == p:
                ahead[p] = change
            elif q >= 0:
                curvature[p, q] = (change - ahead[p] - ahead[q]) / (first * second)
                step[q] = splat(0.0)
            else:
                gradient[p] = (ahead[p] - change) / (2 * first)
                curvature[p, p] = (ahead[p] + change) / (first * first)
        step[p] = splat(0.0)
    return cost
