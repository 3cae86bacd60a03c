"""The best fit of a given number of sources to a wideband likelihood, and how certain it is."""

from typing import Any, NamedTuple

import numpy as np

from crossbearing.arrays.aliases import Symmetry
from crossbearing.arrays.grid import Grid
from crossbearing.arrays.search_space import SearchSpace
from crossbearing.compiled.intrinsics import lane
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.lanes import WIDTH
from crossbearing.compiled.scratch import Scratch, real_lanes, reals
from crossbearing.dtypes import Floats, Truths
from crossbearing.inference.angles import arrange
from crossbearing.inference.fit import SOURCE, Records
from crossbearing.likelihoods.onsets import Onsets
from crossbearing.likelihoods.protocol import cost_of, derivatives, scan
from crossbearing.likelihoods.subbands import Subbands
from crossbearing.likelihoods.wideband import Evidence, apportion, part
from crossbearing.manifold.region import Region, get, put, tangent, vector
from crossbearing.search.alternating_projection import leave_one_out
from crossbearing.search.maximise import Effort, maximise

Model = Onsets | Subbands  # naming them here ties the compiled cache to their source

BRISK = Effort(pruning=1.5)
THOROUGH = Effort(restarts=2, restarts_when_clear=2)  # from cross-entropy runs
_PARTS = 16  # stretches of the band, whose scatter then gives a standard error to 18%

# Echoes that are alike at all frequencies shift a source in a way that no scatter reveals, and
# the floor and ceiling shift its elevation most. These were set on simulated rooms.
_WIDENING = np.array([2.0, 4.0])  # of the scatter, in the first angle and in elevation
_SHIFT = np.array([0.05, 0.3])  # in direction cosine, were none of the power explained


class Found(NamedTuple):
    """Fitted sources. The first four have a row for each, by rising azimuth."""

    points: Floats
    sources: Records  # with the power as a share, and no errors yet
    gains: Floats  # how much the cost would rise without the source
    variances: Floats  # (sources, angles)
    idle: float  # how much the cost would fall, on average, for one more source placed anywhere
    prospect: float  # and how much if it were placed best, with these held
    steps: int

    def only(self, kept: Truths) -> "Found":
        rows: list[Any] = [values[kept] for values in self[:4]]
        return Found._make([*rows, *self[4:]])


def find(evidence: Evidence, space: SearchSpace, sources: int, effort: Effort, seed: int) -> Found:
    """The `sources` directions that together fit best."""
    angles = space.region.angles
    size = sources * angles
    points, records, totals = np.empty((sources, 3)), np.empty(sources, SOURCE), np.empty(3)
    gradients, curvature = np.empty((min(_PARTS, evidence.parts), size)), np.empty((size, size))
    (gains, shares), hidden = np.empty((2, sources)), np.empty((sources, angles))
    search = space.region, space.grid, space.symmetry, effort, seed
    _find(
        1,
        evidence.model,
        *search,
        points,
        records,
        shares,
        gradients,
        curvature,
        hidden,
        gains,
        totals,
    )
    records["power"] = shares

    shift = _SHIFT[:angles] * (1 - shares.sum())
    scatter = sandwich(gradients, curvature, evidence.nats).reshape(sources, angles)
    variances = _WIDENING[:angles] ** 2 * scatter + shift**2 / np.maximum(1 - hidden**2, 1e-16)
    idle, prospect, steps = totals.tolist()
    return Found(points, records, gains, variances, idle, prospect, abs(int(steps)))


def sandwich(gradients: Floats, curvature: Floats, nats: float) -> Floats:
    """Huber's variances, from the `gradients` of stretches of the band, and never below the bound.

    A room is the same from moment to moment but not from one frequency to another, so this scatter
    includes its echoes.
    """
    values, vectors = np.linalg.eigh(curvature)
    inverse = vectors / np.maximum(abs(values), 1e-12) @ vectors.T
    return np.maximum(((gradients @ inverse) ** 2).sum(0), inverse.diagonal() / nats)


@PerBlock
def _find(
    _: int,
    scratch: Scratch,
    model: Model,
    region: Region,
    grid: Grid,
    symmetry: Symmetry,
    effort: Effort,
    seed: int,
    points: Floats,
    records: Records,
    shares: Floats,
    gradients: Floats,
    curvature: Floats,
    hidden: Floats,
    gains: Floats,
    totals: Floats,
) -> None:
    """`hidden` is each tangent's part along a flat array's normal; `totals` ends `Found`."""
    count, size, normal = len(points), len(curvature), symmetry.normal
    sources, scratch = real_lanes(scratch, points.shape)
    totals[2] = maximise(model, region, grid, effort, seed, 0, sources, scratch)
    get(sources, 0, points)
    arrange(symmetry, points, records)
    held, scratch = real_lanes(scratch, points.shape)
    rates, scratch = real_lanes(scratch, (size + 1, size))
    costs, scratch = reals(scratch, (1, grid.towards.shape[1]))
    put(points, sources)
    apportion(model, sources, shares, scratch)

    cost = 0.0
    for i in range(len(gradients)):
        stretch = part(model, i, len(gradients))
        cost += lane(derivatives(stretch, region, sources, rates[size], rates[:size], scratch), 0)
        for p in range(size):
            gradients[i, p] = lane(rates[size, p], 0)
            for q in range(p + 1):
                curvature[q, p] = lane(rates[p, q], 0) + (curvature[p, q] if i > 0 else 0.0)
                curvature[p, q] = curvature[q, p]

    scan(model, grid, sources, costs, scratch)
    totals[0] = totals[1] = 0.0
    for point in range(len(grid.neighbours)):
        totals[0] += (cost - costs[0, point]) / len(grid.neighbours)
        totals[1] = max(totals[1], cost - costs[0, point])

    for k in range(count):
        for axis in range(region.angles):
            x, y, z = tangent(region.kind, vector(sources[k]), axis)
            along = lane(x * normal[0] + y * normal[1] + z * normal[2], 0)
            hidden[k, axis] = along if region.angles == 2 else 0.0
    for first in range(0, count, WIDTH):  # each lane goes without another source
        leave_one_out(sources, first, held)
        without = cost_of(model, held[: count - 1], scratch)
        for k in range(first, min(first + WIDTH, count)):
            gains[k] = lane(without, k - first) - cost


def gains_towards(model: Model, towards: Floats) -> Floats:
    """How much the cost falls for one source at each of the vectors `towards`, ``(points, 3)``."""
    padded = np.pad(towards, ((0, -len(towards) % WIDTH), (0, 0)))
    grid = Grid(np.ascontiguousarray(padded.T), np.empty((0, 0), np.int32), 0.0)
    costs = np.empty((1, len(padded)))
    _scan_alone(1, model, grid, costs)
    return -costs[0, : len(towards)]


@PerBlock
def _scan_alone(_: int, scratch: Scratch, model: Model, grid: Grid, costs: Floats) -> None:
    nothing, scratch = real_lanes(scratch, (0, 3))
    scan(model, grid, nothing, costs, scratch)
