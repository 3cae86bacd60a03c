"""Place one source anywhere on the grid while the others are held."""

import math

from crossbearing.arrays.grid import Grid
from crossbearing.compiled.intrinsics import lane, lane_index, splat, trailing_zeros, where
from crossbearing.compiled.jit import inline, kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray, Lanes
from crossbearing.compiled.scratch import Scratch, reals
from crossbearing.dtypes import Floats
from crossbearing.likelihoods.protocol import Model, scan
from crossbearing.manifold.region import Region, squared_distance, vector

COST, POINT, SET = range(3)  # the columns of a table of valleys


@inline
def copy_lane(source: LaneArray, origin: int, target: LaneArray, destination: int) -> None:
    """Copy one lane of one source's coordinates."""
    for c in range(len(source)):
        target[c] = where(lane_index() == destination, lane(source[c], origin), target[c])


@kernel
def copy_lanes(source: LaneArray, target: LaneArray) -> None:
    """Copy all lanes of some sources over the first of `target`."""
    for k in range(len(source)):
        for c in range(source.shape[1]):
            target[k, c] = source[k, c]


@kernel
def leave_one_out(parent: LaneArray, first: int, held: LaneArray) -> None:
    """Lane i of `held` is `parent` with its source first + i swapped into the last place."""
    last = len(parent) - 1
    for c in range(parent.shape[1]):
        held[last, c] = parent[last, c]
        for k in range(last):
            leaving = lane_index() == k - first
            held[k, c] = where(leaving, parent[last, c], parent[k, c])
            held[last, c] = where(leaving, parent[k, c], held[last, c])


@kernel
def rank_valleys(
    grid: Grid, costs: Floats, above: float, below: float, label: int, valleys: Floats
) -> None:
    """Merge the local minima between two costs into `valleys`, which keeps the lowest in order."""
    last, points = len(valleys) - 1, len(grid.neighbours)
    for first in range(0, points, 64):
        dips, ceiling = 0, min(valleys[last, COST], below)
        for i in range(min(64, points - first)):  # without branches, which would be unpredictable
            cost, around = costs[first + i], grid.neighbours[first + i]
            lowest = (cost <= costs[around[0]]) & (cost <= costs[around[1]])
            dips |= (lowest & (cost > above) & (cost < ceiling)) << i
        while dips != 0:
            _rank_valley(grid, costs, first + trailing_zeros(dips), label, valleys)
            dips &= dips - 1


@inline
def _rank_valley(grid: Grid, costs: Floats, point: int, label: int, valleys: Floats) -> None:
    cost, row = costs[point], len(valleys) - 1
    lowest = cost < valleys[row, COST]
    for j in range(2, grid.neighbours.shape[1]):
        lowest &= cost <= costs[grid.neighbours[point, j]]
    for other in range(row):
        lowest &= abs(cost - valleys[other, COST]) > 1e-9  # not the same sources in another order
    if lowest:
        while row > 0 and cost < valleys[row - 1, COST]:
            for column in range(3):
                valleys[row, column] = valleys[row - 1, column]
            row -= 1
        valleys[row, COST], valleys[row, POINT], valleys[row, SET] = cost, point, label


@kernel
def add_source(
    model: Model,
    region: Region,
    grid: Grid,
    held: LaneArray,
    sets: int,
    vacated: LaneArray,
    extended: LaneArray,
    each: bool,
    above: float,
    below: Lanes,
    scratch: Scratch,
) -> tuple[int, float]:
    """Fill `extended` with the eight best ways to add a source to the first `sets` lanes of `held`.

    With `each`, lane i is the best way for lane i. `vacated` holds a source, or none, whose valley
    is passed over. Only ways count whose cost on the grid is between `above` and their set's lane
    of `below`. Returns how many were found, and the cost of the eighth.
    """
    costs, scratch = reals(scratch, (sets, grid.towards.shape[1]))
    valleys, scratch = reals(scratch, (WIDTH + sets, 3))
    scan(model, grid, held, costs, scratch)
    for row in range(len(valleys)):
        valleys[row, COST], valleys[row, POINT], valleys[row, SET] = math.inf, 0, 0
    for i in range(sets):
        rank_valleys(
            grid, costs[i], above, lane(below, i), i, valleys[i : i + 1] if each else valleys
        )

    found, eighth = 0, math.inf
    for row in range(len(valleys)):
        point, i = int(valleys[row, POINT]), int(valleys[row, SET])
        if found == WIDTH or (valleys[row, COST] == math.inf and found > 0):
            break
        x, y, z = grid.towards[0, point], grid.towards[1, point], grid.towards[2, point]
        if len(vacated) > 0 and valleys[row, COST] < math.inf:
            distance = squared_distance(region, (splat(x), splat(y), splat(z)), vector(vacated[0]))
            for c in range(3, len(grid.towards)):
                gap = (grid.towards[c, point] - vacated[0, c]) * (
                    region.beam / region.extra[c - 3, 2]
                )
                distance += gap * gap
            if lane(distance, i) < grid.step**2:
                continue
        onward = lane_index() >= found  # lanes left over repeat the last way
        for c in range(extended.shape[1]):
            for k in range(len(held)):
                extended[k, c] = where(onward, lane(held[k, c], i), extended[k, c])
            extended[len(held), c] = where(onward, grid.towards[c, point], extended[len(held), c])
        found += 1
        eighth = valleys[row, COST] if found == WIDTH else eighth
    return found, eighth
