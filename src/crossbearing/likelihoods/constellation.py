"""Point sources that send independent, equally likely symbols of one constellation.

Source k adds bₖ exp(j 2π fₖ t) sₖ(t) to snapshot t, where bₖ is its gain times its steering vector.
Each snapshot is then a Gaussian mixture over the C combinations of symbols, and at a given noise
power σ² the cost is

    -Σₜ log (1/C) Σₛ exp(-‖y(t) - μ(t, s)‖² / σ²),

which takes time in proportion to the block's length. With one term kept it is equation (7).
"""

import math
from typing import NamedTuple

from crossbearing.compiled.intrinsics import (
    any_lane,
    conj,
    lane,
    lane_index,
    splat,
    where,
)
from crossbearing.compiled.jit import implements, inline, kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray, Lanes
from crossbearing.compiled.linalg import inner, times_j
from crossbearing.compiled.scratch import Scratch, complex_lanes, real_lanes
from crossbearing.dtypes import Floats, Integers
from crossbearing.likelihoods import protocol
from crossbearing.likelihoods.symbols import (
    OFFSET,
    Mixture,
    Symbols,
    Weighed,
    new_mixture,
    over_snapshots,
    weigh,
)
from crossbearing.likelihoods.whitener import mix
from crossbearing.manifold.region import Region, freedom
from crossbearing.manifold.response import differentiate


@implements(protocol.cost_of, Symbols)
def _cost(model: Symbols, candidates: LaneArray, scratch: Scratch) -> Lanes:
    mixture, scratch = new_mixture(model, candidates, scratch)
    cost = splat(0.0)
    for n in range(0, model.blocks.length, mixture.stride):
        cost += weigh(model, candidates, n, mixture).cost
    return over_snapshots(mixture, cost)


class _Pulls(NamedTuple):
    """What the derivatives are made from. x is a symbol times its carrier."""

    changes: LaneArray  # ∂ₚb
    cross: LaneArray  # ∂ₚbᴴ bⱼ
    moments: LaneArray  # Σ tⁱ xₖ* xⱼ over the snapshots so far, for i up to 2
    matched: LaneArray  # ∂ₚbᴴ y
    sent: LaneArray  # x for one combination
    pull: LaneArray  # g for that combination


@inline
def _rate(region: Region, parameter: int, value: Lanes) -> Lanes:
    """`value` times ∂b/b, which is 1 for AMPLITUDE, and j 2π a turn for PHASE and OFFSET."""
    return value if parameter == region.angles else math.tau * times_j(value)


@kernel
def _new_pulls(
    model: Symbols, region: Region, candidates: LaneArray, mixture: Mixture, scratch: Scratch
) -> tuple[_Pulls, Scratch]:
    (sources, sensors), each = mixture.responses.shape, freedom(region)
    changes, scratch = complex_lanes(scratch, (sources * each, sensors))
    cross, scratch = complex_lanes(scratch, (len(changes) + 1, sources))
    moments, scratch = complex_lanes(scratch, (sources, sources, 3))
    matched, scratch = complex_lanes(scratch, len(changes))
    pull, scratch = real_lanes(scratch, len(changes))
    wave, (weights, mixing) = model.blocks.response, model.blocks.whiteners
    for p in range(len(changes)):
        k, own = p // each, p % each
        if own == 0:
            first, steering = changes[p : p + region.angles], mixture.steering[k]
            differentiate(
                wave, region.kind, weights[model.block], candidates[k], steering, first, first[:0]
            )
            mix(mixing[model.block], 0, first, scratch)
        for m in range(sensors if own >= region.angles else 0):
            changes[p, m] = _rate(region, own, mixture.responses[k, m])
        for j in range(sources):
            cross[p, j] = inner(changes[p], mixture.responses[j])
            moments[k, j, 0] = moments[k, j, 1] = moments[k, j, 2] = splat(0j)
    return _Pulls(changes, cross, moments, matched, cross[len(changes)], pull), scratch


@kernel
def _match(region: Region, mixture: Mixture, pulls: _Pulls) -> None:
    for k in range(len(mixture.matched)):
        for own in range(freedom(region)):
            p = k * freedom(region) + own
            if own < region.angles:
                pulls.matched[p] = inner(pulls.changes[p], mixture.snapshot)
            else:
                pulls.matched[p] = conj(_rate(region, own, conj(mixture.matched[k])))


@kernel
def _pull(
    model: Symbols, region: Region, mixture: Mixture, seen: Weighed, c: int, pulls: _Pulls
) -> Lanes:
    """Set g for combination c, or for the likeliest if c is -1. Returns its probability."""
    _, cross, moments, matched, sent, pull = pulls
    combinations, each = model.blocks.combinations, freedom(region)
    drifts, gain = 3 + len(region.extra) > OFFSET, 2.0 / model.blocks.noise[model.block]
    share = seen.chance if c < 0 else seen.chance * mixture.odds[c]
    for k in range(len(sent)):
        symbol = splat(combinations[c, k])
        for i in range(WIDTH if c < 0 else 0):
            symbol = where(lane_index() == i, combinations[int(lane(seen.likeliest, i)), k], symbol)
        sent[k] = mixture.carriers[k] * symbol
        for j in range(k + 1):
            product = share * conj(sent[k]) * sent[j]
            for i in range(3 if drifts else 1):
                moments[k, j, i] += product
                product *= seen.time
    for k in range(len(sent)):
        for p in range(k * each, (k + 1) * each):
            error = -matched[p]
            for j in range(len(sent)):
                error += cross[p, j] * sent[j]
            pull[p] = gain * (conj(sent[k]) * error).real
        if drifts:
            pull[(k + 1) * each - 1] *= seen.time
    return share


@implements(protocol.derivatives, Symbols)
def _derivatives(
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
    count, each = len(gradient), freedom(region)
    mixture, scratch = new_mixture(model, candidates, scratch)
    pulls, scratch = _new_pulls(model, region, candidates, mixture, scratch)
    vectors, scratch = real_lanes(scratch, (2, count))
    pull, usual, shift = pulls.pull, vectors[0], vectors[1]
    for p in range(count):
        gradient[p] = splat(0.0)
        for q in range(p + 1):
            curvature[p, q] = splat(0.0)

    cost = splat(0.0)
    for n in range(0, model.blocks.length, mixture.stride):
        seen = weigh(model, candidates, n, mixture)
        cost += seen.cost
        _match(region, mixture, pulls)
        # The others' g is measured from the likeliest's, so that sure symbols need no covariance.
        doubtful = any_lane((seen.chance > 0.0) & (seen.chance < 1.0))
        for c in range(-1, len(mixture.odds) if doubtful else 0):
            if c >= 0 and not any_lane(mixture.odds[c] > 0.0):
                continue
            share = _pull(model, region, mixture, seen, c, pulls)
            for p in range(count):
                gradient[p] += share * pull[p]
                if c < 0:
                    usual[p], shift[p] = pull[p], splat(0.0)
                    continue
                pull[p] -= usual[p]
                weighted = share * pull[p]
                shift[p] += weighted
                for q in range(p + 1):
                    curvature[p, q] -= weighted * pull[q]
        for p in range(count if doubtful else 0):
            for q in range(p + 1):
                curvature[p, q] += shift[p] * shift[q]

    gain, offset = 2.0 / model.blocks.noise[model.block], region.angles + OFFSET - 3
    for p in range(count):
        gradient[p] = over_snapshots(mixture, gradient[p])
        for q in range(p + 1):
            moment = pulls.moments[
                p // each, q // each, (p % each == offset) + (q % each == offset)
            ]
            known = gain * (inner(pulls.changes[p], pulls.changes[q]) * moment).real
            curvature[p, q] = over_snapshots(mixture, curvature[p, q] + known)
    return over_snapshots(mixture, cost)


@kernel
def detect(
    model: Symbols,
    candidates: LaneArray,
    decisions: Integers,
    usage: Floats,
    scratch: Scratch,
) -> float:
    """For one candidate in every lane: each snapshot's likeliest combination, and the expected
    uses of each combination. Returns the expected ‖y - μ‖² of a snapshot.
    """
    mixture, scratch = new_mixture(model, candidates, scratch)
    uses, scratch = real_lanes(scratch, len(usage))
    for c in range(len(uses)):
        uses[c] = splat(0.0)
    left, length = splat(0.0), model.blocks.length
    for n in range(0, length, mixture.stride):
        _, _, likeliest, chance = weigh(model, candidates, n, mixture)
        for c in range(len(uses)):
            share = chance * where(likeliest == c, 1.0, mixture.odds[c])
            uses[c] += share
            left += share * mixture.distances[c]
        for i in range(min(mixture.stride, length - n)):
            decisions[n + i] = int(lane(likeliest, i))
    for c in range(len(uses)):
        usage[c] = lane(over_snapshots(mixture, uses[c]), 0)
    return lane(over_snapshots(mixture, left), 0) / length
