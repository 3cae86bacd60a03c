"""Multistart search: choose among starts, or sample round one, and finish the best eight.

It serves likelihoods whose sources have more than a direction, so that no grid can cover them.
"""

import math
from typing import NamedTuple

import numpy as np

from crossbearing.compiled.intrinsics import lane, lane_index, lane_min, load, minimum, where
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray
from crossbearing.compiled.random import restart
from crossbearing.compiled.scratch import Scratch, integers, real_lanes, reals
from crossbearing.dtypes import Floats, Integers
from crossbearing.likelihoods.protocol import Model, cost_of
from crossbearing.manifold.region import Region, confine
from crossbearing.search.cross_entropy import CrossEntropy, cross_entropy
from crossbearing.search.families import Wrapped, spread_around
from crossbearing.search.newton import SAME_COST, refine

_SAMPLING = CrossEntropy(samples=48, quantile=0.25, smoothing=0.6, tolerance=0.0, max_iterations=2)
_PRUNING = 20.0  # see `refine`; these starts are far from their valleys' floors


class Incumbent(NamedTuple):
    """The best candidate so far in each block of a batch."""

    points: Floats  # (blocks, sources, coordinates)
    costs: Floats
    steps: Integers


class Attempt(NamedTuple):
    rows: Integers  # the blocks that take part
    starts: Floats  # (rows, sources, coordinates, starts), in whole vectors
    width: float  # natural steps; above 0, the cross-entropy loop samples round the first start
    sampling: CrossEntropy
    seed: int


def new_incumbent(blocks: int, sources: int, region: Region) -> Incumbent:
    points = np.zeros((blocks, sources, 3 + len(region.extra)))
    return Incumbent(points, np.full(blocks, np.inf), np.zeros(blocks, np.int64))


def attempt(rows: Integers, starts: Floats, width: float = 0.0, seed: int = 0) -> Attempt:
    """For `starts` shaped ``(rows, starts, sources, coordinates)``."""
    count = starts.shape[1]
    whole = starts.transpose(0, 2, 3, 1)[..., np.arange(count + -count % WIDTH) % count]
    return Attempt(rows, np.ascontiguousarray(whole), width, _SAMPLING, seed % 2**63)


@kernel
def improve(
    model: Model, region: Region, plan: Attempt, index: int, incumbent: Incumbent, scratch: Scratch
) -> bool:
    """Make the attempt for block ``plan.rows[index]``, and say whether it beat the incumbent."""
    block, starts = plan.rows[index], plan.starts[index]
    sources, coordinates, count = starts.shape
    vectors = (plan.sampling.samples if plan.width > 0.0 else count) // WIDTH
    samples, scratch = real_lanes(scratch, (vectors, sources, coordinates))
    costs, scratch = real_lanes(scratch, vectors)
    chosen, scratch = real_lanes(scratch, (sources, coordinates))
    moments, scratch = reals(scratch, (2, sources, coordinates))
    stream, scratch = integers(scratch, 1)
    rounds = 0
    if plan.width > 0.0:
        family = Wrapped(moments[0], moments[1], region)
        for k in range(sources):
            spread_around(family, k, plan.width)
            for c in range(coordinates):
                family.mean[k, c] = starts[k, c, 0]
        restart(stream, plan.seed)
        rounds, _ = cross_entropy(
            model, family, plan.sampling, stream, samples, costs, moments[0, :0], scratch
        )
    else:
        for v in range(vectors):
            for k in range(sources):
                for c in range(coordinates):
                    samples[v, k, c] = load(starts[k, c], v * WIDTH)
                confine(region, samples[v, k], True)
            ranked = cost_of(model, samples[v], scratch) if vectors > 1 else lane_index()
            costs[v] = minimum(ranked, math.inf)

    _choose(samples, costs, chosen)
    found, steps = refine(model, region, chosen, incumbent.costs[block], _PRUNING, 0.0, scratch)
    incumbent.steps[block] += rounds + abs(steps)
    lowest = lane_min(found)
    if not lowest < incumbent.costs[block] - SAME_COST:
        return False
    incumbent.costs[block] = lowest
    winner = int(lane_min(where(found == lowest, lane_index(), math.inf)))
    for k in range(sources):
        for c in range(coordinates):
            incumbent.points[block, k, c] = lane(chosen[k, c], winner)
    return True


@kernel
def _choose(samples: LaneArray, costs: LaneArray, chosen: LaneArray) -> None:
    """The samples with the eight lowest costs that differ. `costs` is spoilt."""
    for place in range(WIDTH):
        best, lowest = 0, math.inf
        for i in range(len(costs) * WIDTH):
            cost = lane(costs[i // WIDTH], i % WIDTH)
            if cost < lowest:
                best, lowest = i, cost
        for v in range(len(costs)):
            costs[v] = where(costs[v] == lowest, math.inf, costs[v])
        for k in range(len(chosen)):
            for c in range(chosen.shape[1]):
                value = lane(samples[best // WIDTH, k, c], best % WIDTH)
                chosen[k, c] = where(lane_index() >= place, value, chosen[k, c])
