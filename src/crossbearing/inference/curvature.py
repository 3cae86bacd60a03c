"""A near source, which plane waves can only imitate as several coherent ones.

Where the default has found such echoes, it also fits a spherical wave for each eigenvector. If that
has as much evidence, the echoes are a `poor-fit`.
"""

import functools
import math

import numpy as np

from crossbearing.arrays.search_space import SearchSpace
from crossbearing.compiled.eigen import leading_eigenpairs
from crossbearing.compiled.elementary import exp
from crossbearing.compiled.intrinsics import lane, lane_index, lane_min, splat
from crossbearing.compiled.jit import Output, PerBlock, kernel
from crossbearing.compiled.lanes import LaneArray
from crossbearing.compiled.scratch import Scratch, complexes, real_lanes, reals
from crossbearing.dtypes import Complexes, Floats
from crossbearing.inference import status
from crossbearing.inference.fit import Fit, Record, Records
from crossbearing.inference.priors import Priors
from crossbearing.inference.statistics import Statistics
from crossbearing.likelihoods.point_sources import PointSources
from crossbearing.likelihoods.projection import observe_white
from crossbearing.likelihoods.protocol import cost_of
from crossbearing.manifold.region import Region, confine, squared_distance, vector
from crossbearing.manifold.spherical_wave import NEARNESS, SphericalWave
from crossbearing.search.newton import refine

_ADJACENT = 2.5  # beams: the plane waves that make up a chirp are a resolution cell, 1.8, apart
_FAINT = 0.25  # of the strongest power: what one radian of curvature leaves of a plane wave


@kernel
def may_be_curved(region: Region, optima: LaneArray, sources: Records, summary: Record) -> bool:
    """Whether there are echoes, and two sources adjoin or one is faint."""
    suspect = False
    for k in range(len(optima) if 0 < summary.rank < len(optima) else 0):
        for j in range(len(optima)):
            gap = lane(squared_distance(region, vector(optima[k]), vector(optima[j])), 0)
            suspect |= j != k and gap < (_ADJACENT * region.beam) ** 2
            suspect |= sources[k].power < _FAINT * sources[j].power
    return suspect


def doubt_curved_waves(
    space: SearchSpace, priors: Priors, statistics: Statistics, fit: Fit
) -> None:
    noise = fit.extras.get("sensor_noise", np.empty((0, 0)))
    arguments = statistics.covariance, noise, fit.points, fit.sources, fit.blocks
    _doubt(len(fit.blocks), *_near(space), priors.needed[1, 1], *arguments)


@functools.lru_cache(maxsize=32)
def _near(space: SearchSpace) -> tuple[SphericalWave, Region]:
    """Sources from the array's own radius outwards."""
    squares = np.vecdot(space.positions, space.positions)
    extra = np.array([[0, squares.max() ** -0.5, 2 / (np.pi * squares.max())]])
    return SphericalWave(space.response.positions, squares, 1.0), space.region._replace(extra=extra)


@PerBlock
def _doubt(
    row: int,
    scratch: Scratch,
    wave: SphericalWave,
    region: Region,
    needed: float,
    covariances: Complexes,
    sensor_noise: Floats,
    points: Floats,
    all_sources: Output[Records],
    summaries: Output[Records],
) -> None:
    """Each echo must gain the nats that are `needed`, and each range one."""
    summary, sources, size = summaries[row], all_sources[row], covariances.shape[1]
    count, rank = summary.count, summary.rank
    echoes, scratch = real_lanes(scratch, (count, 4))
    for k in range(count):
        for c in range(4):
            echoes[k, c] = splat(points[row, k, c] if c < NEARNESS else 0.0)
    if not may_be_curved(region, echoes, sources, summary):
        return

    # Both fits are judged by what they leave of the signal's eigenvectors, as in (M7).
    matrix, scratch = complexes(scratch, (size, size))
    vectors, scratch = complexes(scratch, (rank, size))
    rows, scratch = reals(scratch, (3, size))
    live, values, powers = rows[0], rows[1, : min(size, 2 * rank + 32)], rows[2]
    for m in range(size):
        live[m] = not (len(sensor_noise) > 0 and sensor_noise[row, m] == math.inf)
        for n in range(m + 1):
            matrix[m, n] = live[m] * live[n] * covariances[row, m, n]
            matrix[n, m] = matrix[m, n].conjugate()
    leading_eigenpairs(matrix, values, vectors, scratch)
    for m in range(size):
        for n in range(size):
            matrix[m, n] = 0.0
            for k in range(rank):
                matrix[m, n] += vectors[k, m] * vectors[k, n].conjugate()
    dimensions = rank * (size - rank)
    model = PointSources(
        observe_white(wave, matrix, live, dimensions / size, scratch), False, rows[:0]
    )
    plane = lane(cost_of(model, echoes, scratch), 0)

    # The start merges the nearest echoes, and has curvatures from slight to the greatest.
    for k in range(count):
        powers[k] = sources[k].power
    for last in range(count - 1, rank - 1, -1):
        first, second, least = 0, 1, math.inf
        for k in range(last + 1):
            for j in range(k):
                gap = lane(squared_distance(region, vector(echoes[k]), vector(echoes[j])), 0)
                if gap < least:
                    first, second, least = j, k, gap
        share = powers[second] / (powers[first] + powers[second] + 1e-300)
        for c in range(NEARNESS):
            echoes[first, c] += share * (echoes[second, c] - echoes[first, c])
            echoes[second, c] = echoes[last, c]
        powers[first], powers[second] = powers[first] + powers[second], powers[last]
    slightest = 0.2 * region.extra[0, 2]
    for k in range(rank):
        echoes[k, NEARNESS] = slightest * exp(
            lane_index() * (math.log(region.extra[0, 1] / slightest) / 8)
        )
        confine(region, echoes[k], True)
    allowed = plane + (count - rank) * needed - rank
    # A wave that is curved too much for these starts breaks into a crowd of echoes that merge.
    crowd = summary.status == status.UNRESOLVED and count > rank + 2
    if (
        crowd
        or lane_min(refine(model, region, echoes[:rank], math.inf, 8.0, 0.0, scratch)[0]) < allowed
    ):
        summary.status = max(summary.status, status.POOR_FIT)
        for k in range(count):
            sources[k].status = max(sources[k].status, status.POOR_FIT)
