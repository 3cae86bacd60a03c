"""The cross-entropy loop of Section III, for any likelihood and any sampling family."""

import math
from typing import Any, NamedTuple

from crossbearing.compiled.intrinsics import (
    lane_index,
    lane_max,
    lane_min,
    lane_sum,
    maximum,
    minimum,
    splat,
    where,
)
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray
from crossbearing.compiled.random import Stream
from crossbearing.compiled.scratch import Scratch, reals
from crossbearing.compiled.stopping import WINDOW, settled
from crossbearing.dtypes import Floats
from crossbearing.likelihoods.protocol import Model, cost_of

Family = Any  # a NamedTuple with `mean` and `variance`, (sources, coordinates), and these two:


def draw(family: Family, stream: Stream, samples: LaneArray) -> None:
    """Fill `samples`, ``(vectors, sources, coordinates)``."""
    raise NotImplementedError


def update(
    family: Family, samples: LaneArray, costs: LaneArray, level: float, smoothing: float
) -> None:
    """Move the family towards the elite: the samples whose cost is at most `level`."""
    raise NotImplementedError


class CrossEntropy(NamedTuple):
    """Settings of the search. The defaults are the paper's.

    Attributes
    ----------
    samples : int
        U, the candidates drawn in each iteration.
    quantile : float
        ρ, the share of them that forms the elite. The paper gives no value.
    smoothing : float
        α in (17)-(19).
    tolerance : float
        η: stop when five successive elite scores lie within it, for signals of unit power.
    max_iterations : int
        Past this the search is reported as not converged.
    """

    samples: int = 500
    quantile: float = 0.1
    smoothing: float = 0.6
    tolerance: float = 1e-8
    max_iterations: int = 200


@kernel
def cross_entropy(
    model: Model,
    family: Family,
    settings: CrossEntropy,
    stream: Stream,
    samples: LaneArray,
    costs: LaneArray,
    history: Floats,
    scratch: Scratch,
) -> tuple[int, bool]:
    """Run steps 2-6 of Tables I and II. Returns the iterations made and whether they converged.

    The last samples and their costs are left in place. `history` has a row an iteration, or none:
    the elite score γ, then each source's mean and then its variance in the first coordinate.
    """
    recent, scratch = reals(scratch, WINDOW)
    elite = max(2, math.ceil(settings.quantile * settings.samples - 1e-9))
    sources = len(family.mean)
    for iteration in range(settings.max_iterations):
        draw(family, stream, samples)
        for v in range(len(samples)):
            wanted = lane_index() < settings.samples - v * WIDTH
            costs[v] = where(
                wanted, minimum(cost_of(model, samples[v], scratch), math.inf), math.inf
            )
        level = order_statistic(costs, elite)
        update(family, samples, costs, level, settings.smoothing)
        if iteration < len(history):
            history[iteration, 0] = level
            for k in range(sources):
                history[iteration, 1 + k] = family.mean[k, 0]
                history[iteration, 1 + sources + k] = family.variance[k, 0]
        if settled(recent, iteration, level, settings.tolerance):
            return iteration + 1, True
    return settings.max_iterations, False


@kernel
def order_statistic(costs: LaneArray, rank: int) -> float:
    """The lowest cost that `rank` of the finite costs do not exceed, or the highest there is.

    Counting vectorises and sorting does not, so this narrows a bracket of costs by counting.
    """
    pivot, low, high = 1e300, -math.inf, math.inf
    while low < high:
        count, under, over = splat(0.0), splat(-math.inf), splat(math.inf)
        for v in range(len(costs)):
            within = costs[v] <= pivot
            count += where(within, 1.0, 0.0)
            under = maximum(where(within, costs[v], -math.inf), under)
            over = minimum(where(within, math.inf, costs[v]), over)
        if lane_sum(count) == rank:
            return lane_max(under)
        if lane_sum(count) > rank or high == math.inf:
            high = lane_max(under)
        else:
            low = lane_min(over)
        if low == -math.inf:
            for v in range(len(costs)):
                over = minimum(costs[v], over)
            low = lane_min(over)
        pivot = low + 0.25 * (high - low)
    return high
