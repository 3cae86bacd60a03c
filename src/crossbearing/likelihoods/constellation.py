"""Point sources that send independent, equally likely symbols of one constellation.

Source k adds bₖ exp(j 2π fₖ t) sₖ(t) to snapshot t, where bₖ is its gain times its steering vector.
Each snapshot is then a Gaussian mixture over the C combinations of symbols, and at a given noise
power σ² the cost is

    -Σₜ log (1/C) Σₛ exp(-‖y(t) - μ(t, s)‖² / σ²),

which takes time in proportion to the block's length. With one term kept it is equation (7).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.region import Manifold, Region, freedom, phase, steer, tangent, vector
from crossbearing.compiled.elementary import cis, exp, log
from crossbearing.compiled.intrinsics import any_lane, conj, lane, minimum, splat
from crossbearing.compiled.jit import implements, inline, kernel
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.compiled.linalg import inner
from crossbearing.compiled.scratch import Scratch, complex_lanes, real_lanes
from crossbearing.likelihoods import protocol

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]

# A source's further coordinates: the logarithm of its gain's size, the gain's phase in turns and,
# where it is estimated, f in turns a snapshot.
AMPLITUDE, PHASE, OFFSET = 3, 4, 5

_NEGLIGIBLE = 25.0  # nats behind a snapshot's best combination


class Symbols(NamedTuple):
    """One block. Gains refer to the origin of the manifold's positions, and to t = 0."""

    manifold: Manifold
    points: Complexes
    combinations: Complexes  # (C, sources); the last source's symbol changes fastest
    start: float  # t at the first snapshot
    weights: Floats
    gains: Complexes  # (sources,): multiply those in the coordinates
    data: Complexes  # (snapshots, sensors), already weighted
    noise: float


class Blocks(NamedTuple):
    """A batch of `Symbols`, with a row a block from `weights` on."""

    manifold: Manifold
    points: Complexes
    combinations: Complexes
    start: float
    length: int  # the snapshots that are used
    weights: Floats
    gains: Complexes
    data: Complexes
    noise: Floats


@inline
def block_of(blocks: Blocks, block: int) -> Symbols:
    manifold, points, combinations, start, length, weights, gains, data, noise = blocks
    own = weights[block], gains[block], data[block][:length], noise[block]
    return Symbols(manifold, points, combinations, start, own[0], own[1], own[2], own[3])


class Mixture(NamedTuple):
    """Eight candidates' responses, and how they account for one snapshot."""

    responses: LaneArray  # b
    gram: LaneArray  # bₖᴴ bⱼ
    carriers: LaneArray  # exp(j 2π f t)
    coupling: LaneArray  # one row of the Gram matrix, with the carriers
    distances: LaneArray  # ‖y - μ‖² for each combination
    shares: LaneArray  # in proportion to each combination's probability


@inline
def _new_mixture(
    model: Symbols, candidates: LaneArray, scratch: Scratch
) -> tuple[Mixture, Scratch]:
    sources = len(candidates)
    responses, scratch = complex_lanes(scratch, (sources, len(model.weights)))
    square, scratch = complex_lanes(scratch, (sources + 2, sources))
    terms, scratch = real_lanes(scratch, (2, len(model.combinations)))
    mixture = Mixture(responses, square[2:], square[0], square[1], terms[0], terms[1])
    return mixture, scratch


@kernel
def _respond(model: Symbols, candidates: LaneArray, mixture: Mixture) -> None:
    for k in range(len(candidates)):
        response = mixture.responses[k]
        steer(model.manifold, model.weights, vector(candidates[k]), response)
        gain = model.gains[k] * exp(candidates[k, AMPLITUDE]) * cis(candidates[k, PHASE])
        for m in range(len(response)):
            response[m] *= gain
        for j in range(k + 1):
            mixture.gram[k, j] = inner(response, mixture.responses[j])
        mixture.carriers[k] = splat(1.0 + 0j)


@inline
def _match(response: LaneArray, snapshot: Complexes) -> Lanes:
    total = splat(0j)
    for m in range(len(snapshot)):
        total += conj(response[m]) * snapshot[m]
    return total


@kernel
def _weigh(model: Symbols, candidates: LaneArray, n: int, mixture: Mixture) -> tuple[Lanes, Lanes]:
    """Fill in snapshot n. Returns its cost and the sum of the shares.

    The distances grow as a tree, one source a level, so that each takes three products.
    """
    points, combinations = model.points, model.combinations
    responses, gram, carriers, coupling, distances, shares = mixture
    snapshot, energy = model.data[n], 0.0
    for m in range(len(snapshot)):
        energy += snapshot[m].real ** 2 + snapshot[m].imag ** 2
    distances[0] = splat(energy)
    branches, stride = 1, len(combinations)
    for k in range(len(candidates)):
        if candidates.shape[1] > OFFSET:
            carriers[k] = cis(candidates[k, OFFSET] * (model.start + n))
        matched = conj(carriers[k]) * _match(responses[k], snapshot)
        for j in range(k):
            coupling[j] = conj(carriers[k]) * gram[k, j] * carriers[j]
        stride //= len(points)
        for branch in range(branches):
            first = branch * stride * len(points)
            rest, so_far = matched, distances[first]
            for j in range(k):
                rest -= coupling[j] * combinations[first, j]
            for q in range(len(points)):
                s = points[q]
                own = so_far + (s.real * s.real + s.imag * s.imag) * gram[k, k].real
                distances[first + q * stride] = own - (2.0 * s.conjugate() * rest).real
        branches *= len(points)

    nearest, total, precision = distances[0], splat(0.0), 1.0 / model.noise
    for c in range(len(distances)):
        nearest = minimum(distances[c], nearest)
    for c in range(len(distances)):
        behind = (distances[c] - nearest) * precision
        shares[c] = exp(-behind) if any_lane(behind < _NEGLIGIBLE) else splat(0.0)
        total += shares[c]
    return nearest * precision - log(total * (1.0 / len(distances))), total


@implements(protocol.score, Symbols)
def _score(model: Symbols, candidates: LaneArray, scratch: Scratch) -> Lanes:
    mixture, scratch = _new_mixture(model, candidates, scratch)
    _respond(model, candidates, mixture)
    cost = splat(0.0)
    for n in range(len(model.data)):
        cost += _weigh(model, candidates, n, mixture)[0]
    return cost


@implements(protocol.slope, Symbols)
def _slope(
    model: Symbols,
    region: Region,
    candidates: LaneArray,
    gradient: LaneArray,
    curvature: LaneArray,
    scratch: Scratch,
) -> Lanes:
    """By Louis's identity, with means taken over each snapshot's combinations.

    Were the symbols known, the gradient would be gₚ = 2/σ² Re ∂ₚμᴴ (μ - y) and the information
    2/σ² Re ∂ₚμᴴ ∂qμ. The gradient is the mean of g, and the curvature is the mean information less
    the covariance of g, which is what the doubt about the symbols costs.
    """
    sources, count, each = len(candidates), len(gradient), freedom(region)
    mixture, scratch = _new_mixture(model, candidates, scratch)
    changes, scratch = complex_lanes(scratch, (count, len(model.weights)))
    square, scratch = complex_lanes(scratch, (3, count, count))
    rows, scratch = complex_lanes(scratch, (2, count))
    vectors, scratch = real_lanes(scratch, (3, count))
    overlap, cross, moments = square[0], square[1], square[2]
    matched, sent = rows[0], rows[1]
    pull, mean, lever = vectors[0], vectors[1], vectors[2]

    _respond(model, candidates, mixture)
    for p in range(count):
        k, coordinate = p // each, 3 + p % each - region.angles
        along = tangent(region.kind, vector(candidates[k]), p % each)
        for m in range(changes.shape[1]):
            turns = phase(model.manifold, m, along) if coordinate < 3 else splat(1.0)
            rate = splat(1.0 + 0j) if coordinate == AMPLITUDE else turns * (1j * math.tau)
            changes[p, m] = rate * mixture.responses[k, m]
        for j in range(sources):
            cross[p, j] = inner(changes[p], mixture.responses[j])
        for q in range(p + 1):
            overlap[p, q] = inner(changes[p], changes[q])
            curvature[p, q] = splat(0.0)
        gradient[p], lever[p] = splat(0.0), splat(1.0)

    cost, gain = splat(0.0), 2.0 / model.noise
    for n in range(len(model.data)):
        own, total = _weigh(model, candidates, n, mixture)
        cost += own
        for p in range(count):
            matched[p], mean[p] = _match(changes[p], model.data[n]), splat(0.0)
        for k in range(sources):
            if candidates.shape[1] > OFFSET:
                lever[k * each + each - 1] = splat(model.start + n)
            for j in range(k + 1):
                moments[k, j] = splat(0j)
        scale = 1.0 / total
        for c in range(len(mixture.shares)):
            if not any_lane(mixture.shares[c] > 1e-8):
                continue
            share = mixture.shares[c] * scale
            for k in range(sources):
                sent[k] = mixture.carriers[k] * model.combinations[c, k]
                for j in range(k + 1):
                    moments[k, j] += share * conj(sent[k]) * sent[j]
            for k in range(sources):
                for p in range(k * each, k * each + each):
                    error = -matched[p]
                    for j in range(sources):
                        error += cross[p, j] * sent[j]
                    pull[p] = gain * lever[p] * (conj(sent[k]) * error).real
                    weighted = share * pull[p]
                    mean[p] += weighted
                    for q in range(p + 1):
                        curvature[p, q] -= weighted * pull[q]
        for k in range(sources):
            for p in range(k * each, k * each + each):
                gradient[p] += mean[p]
                for j in range(k + 1):
                    for q in range(j * each, min(j * each + each, p + 1)):
                        known = gain * lever[p] * lever[q] * (overlap[p, q] * moments[k, j]).real
                        curvature[p, q] += known + mean[p] * mean[q]
    return cost


@kernel
def detect(
    model: Symbols,
    candidates: LaneArray,
    decisions: NDArray[np.int64],
    usage: Floats,
    scratch: Scratch,
) -> float:
    """For lane 0: each snapshot's likeliest combination, and the expected uses of each combination.

    Returns the expected ‖y - μ‖² of a snapshot.
    """
    mixture, scratch = _new_mixture(model, candidates, scratch)
    _respond(model, candidates, mixture)
    for c in range(len(usage)):
        usage[c] = 0.0
    left = 0.0
    for n in range(len(model.data)):
        scale = 1.0 / lane(_weigh(model, candidates, n, mixture)[1], 0)
        likeliest = 0.0
        for c in range(len(usage)):
            share = lane(mixture.shares[c], 0) * scale
            usage[c] += share
            left += share * lane(mixture.distances[c], 0)
            if share > likeliest:
                likeliest, decisions[n] = share, c
    return left / len(model.data)
