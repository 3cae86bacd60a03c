"""The separate optima of a one-source likelihood, as a spectral method wants them."""

import math

from crossbearing.arrays.grid import Grid
from crossbearing.compiled.intrinsics import lane, lane_index, splat, where
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.lanes import WIDTH
from crossbearing.compiled.scratch import Scratch, real_lanes, reals
from crossbearing.dtypes import Floats
from crossbearing.likelihoods.protocol import Model, scan
from crossbearing.manifold.region import Region, get, squared_distance, vector
from crossbearing.search.alternating_projection import COST, POINT, rank_valleys
from crossbearing.search.newton import refine


@kernel
def highest_peaks(model: Model, region: Region, grid: Grid, peaks: Floats, scratch: Scratch) -> int:
    """Fill the rows of `peaks`, ``(count, 3)``, as far as there are any. Returns the steps."""
    vectors = (2 * len(peaks) + WIDTH - 1) // WIDTH
    costs, scratch = reals(scratch, (1, grid.towards.shape[1]))
    valleys, scratch = reals(scratch, (vectors * WIDTH, 3))
    starts, scratch = real_lanes(scratch, (vectors, 1, 3))
    scan(model, grid, starts[0, :0], costs, scratch)
    for row in range(len(valleys)):
        valleys[row, COST], valleys[row, POINT] = math.inf, 0
    rank_valleys(grid, costs[0], -math.inf, math.inf, 0, valleys)
    steps = 0
    for v in range(vectors):
        for i in range(WIDTH):
            row = v * WIDTH + i if valleys[v * WIDTH + i, COST] < math.inf else 0
            for c in range(3):
                value = grid.towards[c, int(valleys[row, POINT])]
                starts[v, 0, c] = where(lane_index() >= i, value, starts[v, 0, c])
        found, taken = refine(model, region, starts[v], math.inf, math.inf, 0.0, scratch)
        steps += abs(taken)
        for i in range(WIDTH):
            if valleys[v * WIDTH + i, COST] < math.inf:
                valleys[v * WIDTH + i, COST] = lane(found, i)
    for k in range(len(peaks)):
        best = 0
        for row in range(len(valleys)):
            best = row if valleys[row, COST] < valleys[best, COST] else best
        if valleys[best, COST] == math.inf:
            break
        get(starts[best // WIDTH], best % WIDTH, peaks[k : k + 1])
        chosen = splat(peaks[k, 0]), splat(peaks[k, 1]), splat(peaks[k, 2])
        for row in range(len(valleys)):  # two starts may have climbed the same peak
            distance = squared_distance(region, chosen, vector(starts[row // WIDTH, 0]))
            if lane(distance, row % WIDTH) < (0.1 * grid.step) ** 2:
                valleys[row, COST] = math.inf
    return steps
