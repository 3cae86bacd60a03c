"""Point sources with unknown signals in whitened noise, on any geometry.

With N snapshots, M sensors and D sources, and λ and σ² as in `projection`, the costs are

- deterministic signals, equation (9):  N M log tr(P⊥ R)
- Gaussian signals of any covariance:   N (Σᵢ log max(λᵢ, σ²) + (M - D) log σ²)
"""

import math
from typing import NamedTuple

from crossbearing.arrays.coarray import CoArray
from crossbearing.arrays.grid import Grid
from crossbearing.compiled.elementary import log
from crossbearing.compiled.intrinsics import (
    abs2,
    conj,
    lane,
    load,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from crossbearing.compiled.jit import implements, kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray, Lanes
from crossbearing.compiled.linalg import combine, energy, inner, multiply, two_products
from crossbearing.compiled.scratch import Scratch, complex_lanes, complexes, real_lanes, reals
from crossbearing.dtypes import Floats
from crossbearing.likelihoods import protocol
from crossbearing.likelihoods.projection import (
    NOISE_FLOOR,
    Observation,
    decompose,
    new_subspace,
    noise_power,
    project_derivatives,
    residual,
    source_matrix,
    surprise,
)
from crossbearing.likelihoods.whitener import mix
from crossbearing.manifold.region import Region, freedom
from crossbearing.manifold.response import pair, steer_on_grid

_TOO_NEAR = 1e-5  # share of a grid point's steering energy outside the span of the held sources


class PointSources(NamedTuple):
    seen: Observation
    stochastic: bool
    beam: Floats  # (2, grid points): aᴴ R a and ‖a‖², from `beamform`


@kernel
def beamform(
    seen: Observation, grid: Grid, shared: CoArray, beam: Floats, scratch: Scratch
) -> None:
    """aᴴ R a and ‖a‖² at each grid point."""
    if len(shared.ends) > 0 and len(seen.mixing) == 0:
        _beam_by_baselines(seen, grid, shared, beam, scratch)
    else:
        _beam_by_pairs(seen, grid, beam, scratch)


@kernel
def _beam_by_pairs(seen: Observation, grid: Grid, beam: Floats, scratch: Scratch) -> None:
    vectors, scratch = complex_lanes(scratch, (1, len(seen.weights)))
    steering = vectors[0]
    for pack in range(beam.shape[1] // WIDTH):
        steer_on_grid(seen.response, seen.weights, grid.towards, pack * WIDTH, steering)
        mix(seen.mixing, 0, vectors, scratch)
        half = splat(0.0)
        for m in range(len(steering)):
            row = 0.5 * seen.covariance[m, m].real * steering[m]
            for n in range(m):
                row += seen.covariance[m, n] * steering[n]
            half += (conj(steering[m]) * row).real
        store(beam[0], pack * WIDTH, 2.0 * half)
        store(beam[1], pack * WIDTH, energy(steering))


@kernel
def _beam_by_baselines(
    seen: Observation, grid: Grid, shared: CoArray, beam: Floats, scratch: Scratch
) -> None:
    """The weighted entries of R are first summed over the pairs that have one separation."""
    weights, ends = seen.weights, shared.ends
    steering, scratch = complex_lanes(scratch, len(weights))
    sums, scratch = complexes(scratch, len(ends))
    ones, scratch = reals(scratch, len(weights))
    for b in range(len(ends)):
        sums[b] = 0.0
    for m in range(len(weights)):
        ones[m] = 1.0
        for n in range(m + 1):
            share = weights[m] * weights[n] * (0.5 if m == n else 1.0)
            sums[shared.of_pair[m, n]] += share * seen.covariance[m, n]
    for pack in range(beam.shape[1] // WIDTH):
        steer_on_grid(seen.response, ones, grid.towards, pack * WIDTH, steering)
        half = splat(0.0)
        for b in range(len(ends)):
            half += (conj(steering[ends[b, 0]]) * steering[ends[b, 1]] * sums[b]).real
        store(beam[0], pack * WIDTH, 2.0 * half)
        store(beam[1], pack * WIDTH, splat(seen.steering_energy))


@kernel
def cost(seen: Observation, stochastic: bool, values: LaneArray) -> tuple[Lanes, Lanes]:
    """The cost, and the noise power that goes with it."""
    noise = noise_power(seen, values) if stochastic else residual(seen, values) / seen.sensors
    total, product = seen.sensors * log(noise), splat(1.0)
    for i in range(len(values) if stochastic else 0):
        product *= maximum(values[i] / noise, 1.0)
        if i % 16 == 15 or i == len(values) - 1:  # before the product can overflow
            total, product = total + log(product), splat(1.0)
    return seen.snapshots * total, noise


@implements(protocol.cost_of, PointSources)
def _cost(model: PointSources, candidates: LaneArray, scratch: Scratch) -> Lanes:
    span, scratch = new_subspace(scratch, len(candidates), len(model.seen.weights))
    independent = decompose(model.seen, candidates, span, scratch)
    return where(independent, cost(model.seen, model.stochastic, span.values)[0], math.inf)


@implements(protocol.unexplained, PointSources)
def _unexplained(model: PointSources, candidates: LaneArray, scratch: Scratch) -> Lanes:
    span, scratch = new_subspace(scratch, len(candidates), len(model.seen.weights))
    decompose(model.seen, candidates, span, scratch)
    return surprise(model.seen, span)


@implements(protocol.derivatives, PointSources)
def _derivatives(
    model: PointSources,
    region: Region,
    candidates: LaneArray,
    gradient: LaneArray,
    curvature: LaneArray,
    scratch: Scratch,
) -> Lanes:
    """From the perturbation of the span, with wᵢ = -∂cost/∂λᵢ held constant.

    With W = T diag(w) Tᴴ, V = T diag(w λ) Tᴴ, and gₖ column k of P⊥ R A W, the gradient for an
    angle p of source k is -2 Re dₚᴴ gₖ. The Hessian against an angle q of source n is

        2 Re(dₚᴴ P⊥ dq Vₙₖ - dₚᴴ P⊥ R P⊥ dq Wₙₖ + (A⁺ dq)ₖ* dₚᴴ gₙ + (A⁺ dₚ)ₙ* dqᴴ gₖ - ∂²aₖᴴ gₖ).

    Holding w constant makes this Newton's method on the residual, not on its logarithm, which is
    far from quadratic at high SNR.
    """
    seen, sources, count = model.seen, len(candidates), len(gradient)
    sensors, each = len(seen.weights), freedom(region)
    span, scratch = new_subspace(scratch, sources, sensors)
    factors, scratch = real_lanes(scratch, (2, sources))
    second, scratch = complex_lanes(scratch, (sources, pair(each, 0), sensors))
    tall, scratch = complex_lanes(scratch, (3, count, sensors))
    square, scratch = complex_lanes(scratch, (5, count, sources))
    outside, filtered, pull = tall[0], tall[1], tall[2, :sources]
    W, V = square[0, :sources], square[1, :sources]
    inside, amplitude, pulled = square[2], square[3], square[4]

    independent = decompose(seen, candidates, span, scratch)
    total, noise = cost(seen, model.stochastic, span.values)
    for i in range(sources):
        ceiling = maximum(span.values[i], noise) if model.stochastic else splat(math.inf)
        factors[0, i] = 2.0 * seen.snapshots * (1.0 / noise - 1.0 / ceiling)
        factors[1, i] = factors[0, i] * span.values[i]
    for k in range(sources):  # g in terms of P⊥ R Q, for which W is free as yet
        for j in range(sources):
            share = splat(0j)
            for i in range(sources):
                share += factors[0, i] * conj(span.mix[i, k]) * span.rotation[i, j]
            W[k, j] = share
    combine(span.leak, W, pull)
    source_matrix(span, factors[0], W)
    source_matrix(span, factors[1], V)
    project_derivatives(seen, region, candidates, span, outside, inside, second, scratch)
    multiply(seen.covariance, outside, filtered)
    for p in range(count):
        for i in range(sources):
            pulled[p, i] = inner(span.rotation[i], inside[p])
    combine(span.mix, pulled, amplitude)  # A⁺ d
    for p in range(count):
        for n in range(sources):
            pulled[p, n] = inner(outside[p], pull[n])  # dᴴ g
    mix(seen.mixing, 1, pull, scratch)  # to meet the second derivatives, which are not mixed

    for k in range(sources):
        for p in range(k * each, (k + 1) * each):
            gradient[p] = -pulled[p, k].real
            for n in range(k + 1):
                for q in range(n * each, min((n + 1) * each, p + 1)):
                    term = inner(outside[p], outside[q]) * V[k, n]
                    term -= inner(outside[p], filtered[q]) * W[k, n]
                    term += conj(amplitude[q, k]) * pulled[p, n]
                    term += conj(amplitude[p, n]) * pulled[q, k]
                    if n == k:
                        term -= inner(second[k, pair(p - k * each, q - k * each)], pull[k])
                    curvature[p, q] = term.real
    return where(independent, total, math.inf)


@implements(protocol.scan, PointSources)
def _scan(
    model: PointSources, grid: Grid, held: LaneArray, costs: Floats, scratch: Scratch
) -> None:
    """By bordering the held sources' eigenvalues with the new direction's P⊥ a.

    Its power splits into a part that the held signals predict and one of its own (a Schur
    complement). That is exact for (9), and for Gaussian signals whose covariance has full rank.
    """
    seen, sources, sensors = model.seen, len(held), len(model.seen.weights)
    span, scratch = new_subspace(scratch, sources, sensors)
    rotated, scratch = complex_lanes(scratch, (2, sources, sensors))
    probes, scratch = complexes(scratch, (len(costs), sources, 2, sensors))
    steering, scratch = complex_lanes(scratch, sensors)
    tables, scratch = reals(scratch, (2, sources + 1, WIDTH))
    values, inverses = tables[0], tables[1]

    decompose(seen, held, span, scratch)
    combine(span.basis, span.rotation, rotated[0])
    combine(span.leak, span.rotation, rotated[1])
    for side in range(2):  # to meet the grid's steering vectors, which are not mixed
        mix(seen.mixing, 1, rotated[side], scratch)
    noise = noise_power(seen, span.values)
    left, spare = residual(seen, span.values), splat(seen.sensors - sources)
    base = splat(0.0)
    for i in range(sources):
        value = maximum(span.values[i], 0.0)
        store(values[i], 0, value)
        store(inverses[i], 0, where(value > noise, 1.0 / value, 0.0))
        if model.stochastic:
            base += where(value > noise, log(value), 0.0)
            left += where(value > noise, 0.0, value)
            spare += where(value > noise, 0.0, 1.0)
        for h in range(len(costs)):
            for m in range(sensors):
                probes[h, i, 0, m] = lane(conj(rotated[0, i, m]), h)
                probes[h, i, 1, m] = lane(conj(rotated[1, i, m]), h)

    floor = NOISE_FLOOR * seen.power
    for pack in range(costs.shape[1] // WIDTH):
        if sources > 0:
            steer_on_grid(seen.response, seen.weights, grid.towards, pack * WIDTH, steering)
        for h in range(len(costs)):
            power, length = load(model.beam[0], pack * WIDTH), load(model.beam[1], pack * WIDTH)
            predicted = splat(0.0)
            for i in range(sources):
                overlap, leak = two_products(probes[h, i], 0, 1, steering)
                length -= abs2(overlap)
                power -= values[i, h] * abs2(overlap) + 2.0 * (conj(overlap) * leak).real
                predicted += inverses[i, h] * abs2(leak)
            scale = 1.0 / length
            rest = maximum(lane(left, h) - power * scale, floor)
            if model.stochastic:
                own, count = maximum((power - predicted) * scale, 0.0), lane(spare, h)
                noise = minimum(rest * (1.0 / (count - 1.0)), (rest + own) * (1.0 / count))
                total = lane(base, h) + log(maximum(own, noise)) + (count - 1.0) * log(noise)
            else:
                total = seen.sensors * log(rest / seen.sensors)
            apart = length > _TOO_NEAR * seen.steering_energy
            store(costs[h], pack * WIDTH, where(apart, seen.snapshots * total, math.inf))
