"""How each combination of the sources' symbols accounts for one snapshot. See `constellation`.

Eight different candidates go through the snapshots side by side. Where all eight are the same, each
lane takes every eighth snapshot instead.
"""

from typing import NamedTuple

from crossbearing.compiled.elementary import cis, exp, log
from crossbearing.compiled.intrinsics import (
    any_lane,
    conj,
    lane,
    lane_index,
    lane_sum,
    load,
    minimum,
    splat,
    where,
)
from crossbearing.compiled.jit import inline, kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray, Lanes
from crossbearing.compiled.linalg import energy, inner
from crossbearing.compiled.scratch import Scratch, complex_lanes, real_lanes
from crossbearing.dtypes import Complexes, Floats, Integers
from crossbearing.likelihoods.whitener import Whiteners, mix
from crossbearing.manifold.response import (
    Response,
    steer,
)

# A source's further coordinates: the logarithm of its gain's size, the gain's phase in turns and,
# where it is estimated, f in turns a snapshot.
AMPLITUDE, PHASE, OFFSET = 3, 4, 5

_NEGLIGIBLE = 20.0  # nats behind a snapshot's likeliest combination


class Blocks(NamedTuple):
    """A batch. Gains refer to the origin of the response's positions, and to t = 0."""

    response: Response
    points: Complexes
    combinations: Complexes  # (C, sources); the last source's symbol changes fastest
    start: float  # t at the first snapshot
    length: int  # the snapshots that are used
    whiteners: Whiteners
    gains: Complexes  # (blocks, sources): multiply those in the coordinates
    data: Complexes  # (blocks, sensors, snapshots), whitened, and padded to whole vectors
    noise: Floats

    def samples(self, rows: Integers | slice) -> Complexes:
        """The part of the data that is used."""
        return self.data[rows, :, : self.length]


class Symbols(NamedTuple):
    """The likelihood of one block."""

    blocks: Blocks
    block: int


class Mixture(NamedTuple):
    """Eight candidates' responses, and how they account for one snapshot."""

    stride: int  # snapshots taken at a time
    steering: LaneArray  # the gain times a, weighted but not mixed
    responses: LaneArray  # b
    gram: LaneArray  # bₖᴴ bⱼ
    snapshot: LaneArray  # y
    matched: LaneArray  # bₖᴴ y
    carriers: LaneArray  # exp(j 2π f t)
    coupling: LaneArray  # one row of the Gram matrix, with the carriers
    distances: LaneArray  # ‖y - μ‖² for each combination
    odds: LaneArray  # of each combination against the likeliest, which itself has 0


@kernel
def new_mixture(model: Symbols, candidates: LaneArray, scratch: Scratch) -> tuple[Mixture, Scratch]:
    (blocks, block), sources, stride = model, len(candidates), WIDTH
    vectors, scratch = complex_lanes(scratch, (2 * sources + 1, blocks.data.shape[1]))
    square, scratch = complex_lanes(scratch, (sources + 3, sources))
    terms, scratch = real_lanes(scratch, (2, len(blocks.combinations)))
    steering, responses = vectors[1 : sources + 1], vectors[sources + 1 :]
    gram, carriers = square[3:], square[1]
    for k in range(sources):
        for c in range(candidates.shape[1]):
            if any_lane(~(candidates[k, c] == lane(candidates[k, c], 0))):
                stride = 1
        steer(blocks.response, blocks.whiteners.weights[block], candidates[k], steering[k])
        gain = blocks.gains[block, k] * exp(candidates[k, AMPLITUDE]) * cis(candidates[k, PHASE])
        for m in range(responses.shape[1]):
            responses[k, m] = steering[k, m] = gain * steering[k, m]
        mix(blocks.whiteners.mixing[block], 0, responses[k : k + 1], scratch)
        for j in range(k + 1):
            gram[k, j] = inner(responses[k], responses[j])
        carriers[k] = splat(1.0 + 0j)
    work = vectors[0], square[0], carriers, square[2], terms[0], terms[1]
    return Mixture(stride, steering, responses, gram, *work), scratch


@inline
def over_snapshots(mixture: Mixture, sums: Lanes) -> Lanes:
    """Each candidate's total, from each lane's."""
    return sums if mixture.stride == 1 else splat(lane_sum(sums))


@kernel
def _measure(blocks: Blocks, mixture: Mixture) -> None:
    """Set the distances. They grow as a tree, one source a level, so each takes three products."""
    points, combinations = blocks.points, blocks.combinations
    _, _, responses, gram, snapshot, matched, carriers, coupling, distances, _ = mixture
    distances[0] = energy(snapshot)
    branches, stride = 1, len(combinations)
    for k in range(len(responses)):
        matched[k] = inner(responses[k], snapshot)
        for j in range(k):
            coupling[j] = conj(carriers[k]) * gram[k, j] * carriers[j]
        stride //= len(points)
        for branch in range(branches):
            first = branch * stride * len(points)
            rest, so_far = conj(carriers[k]) * matched[k], distances[first]
            for j in range(k):
                rest -= coupling[j] * combinations[first, j]
            for q in range(len(points)):
                s = points[q]
                own = so_far + (s.real * s.real + s.imag * s.imag) * gram[k, k].real
                distances[first + q * stride] = own - (2.0 * s.conjugate() * rest).real
        branches *= len(points)


class Weighed(NamedTuple):
    """About a snapshot. Past the end of the block, its cost and chance are 0."""

    time: Lanes
    cost: Lanes
    likeliest: Lanes  # the combination
    chance: Lanes  # its probability


@kernel
def weigh(model: Symbols, candidates: LaneArray, n: int, mixture: Mixture) -> Weighed:
    """Fill in the mixture for snapshot n, or for the eight from there."""
    (blocks, block), distances, odds = model, mixture.distances, mixture.odds
    data, index = blocks.data[block], splat(float(n)) if mixture.stride == 1 else lane_index() + n
    for m in range(len(data)):
        mixture.snapshot[m] = splat(data[m, n]) if mixture.stride == 1 else load(data[m], n)
    for k in range(len(candidates) if candidates.shape[1] > OFFSET else 0):
        mixture.carriers[k] = cis(candidates[k, OFFSET] * (blocks.start + index))
    _measure(blocks, mixture)

    nearest, likeliest = distances[0], splat(0.0)
    for c in range(len(distances)):
        likeliest = where(distances[c] < nearest, float(c), likeliest)
        nearest = minimum(distances[c], nearest)
    total, precision, within = splat(1.0), 1.0 / blocks.noise[block], index < blocks.length
    for c in range(len(distances)):
        behind = (distances[c] - nearest) * precision
        rival = within & (behind < _NEGLIGIBLE) & ~(likeliest == c)
        odds[c] = where(rival, exp(-behind), 0.0) if any_lane(rival) else splat(0.0)
        total += odds[c]
    cost = where(within, nearest * precision - log(total * (1.0 / len(distances))), 0.0)
    return Weighed(blocks.start + index, cost, likeliest, where(within, 1.0 / total, 0.0))
