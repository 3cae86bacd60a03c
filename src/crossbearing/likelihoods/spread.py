"""Independent sources, each of which is a point or a cloud of independent rays round its centre.

The snapshots are Gaussian with covariance σ² K, where K is that of the noise plus Σₖ ρₖ E[a aᴴ].
The mean is over source k's ray directions. It is taken by quadrature, with no small-angle
approximation, and once for each baseline. With σ² at its best, a sample covariance R costs

    N (M log(tr(K⁻¹ R) / M) + log det K).
"""

import math
from typing import NamedTuple

import numpy as np

from crossbearing.arrays.coarray import CoArray
from crossbearing.compiled.elementary import cis, exp, log
from crossbearing.compiled.intrinsics import abs2, conj, lane, lane_max, maximum, splat, sqrt
from crossbearing.compiled.jit import PerBlock, implements, kernel
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.compiled.linalg import energy, inner, subtract, times_j
from crossbearing.compiled.scratch import Scratch, complex_lanes, real_lanes, reals
from crossbearing.dtypes import Complexes, Floats, Integers
from crossbearing.likelihoods import protocol
from crossbearing.likelihoods.rays import WIDEST_DEG, Rays
from crossbearing.manifold.region import (
    CIRCLE,
    LINE,
    Region,
    freedom,
    get,
    move,
    put,
)
from crossbearing.manifold.response import (
    Response,
    delay,
    differentiate,
    differentiate_delay,
    steer,
)

# A source's further coordinates: log ρ, and log(1 + (spread / beam)²). The likelihood is level in
# the spread itself at 0, but not in its square.
STRENGTH, WIDENING = 3, 4

STRONGEST = 1e8  # ρ; beyond it rounding error in K would rival the noise

_NARROWEST = 1e-10  # (spread / beam)²
_OFF_THE_END = 1e-10  # cos² θ


class NoRays(NamedTuple):
    """In place of `Rays`, for point sources. They have a STRENGTH, but no WIDENING."""

    deviate: float = 0.0


class Blocks(NamedTuple):
    """A batch. A sensor that is left out has unit noise, and neither data nor a response."""

    response: Response
    coarray: CoArray
    region: Region  # `with_spread`
    rays: Rays | NoRays
    snapshots: float
    live: Floats  # (blocks, sensors): 1 or 0
    noise: Complexes  # (blocks, sensors, sensors), of unit mean power
    covariances: Complexes  # (blocks, sensors, sensors)


class Scattered(NamedTuple):
    """The likelihood of one block."""

    blocks: Blocks
    block: int


def with_spread(region: Region) -> Region:
    """`region` with the two further coordinates."""
    strongest, widest = math.log(STRONGEST), widening(math.radians(WIDEST_DEG) / region.beam)
    return region._replace(extra=np.array([[-strongest, strongest, 1.0], [0.0, widest, 1.0]]))


def widening(beams: Floats | float) -> Floats:
    """The coordinate WIDENING of a spread of so many `Region.beam`."""
    return np.log1p(np.square(beams))


def beams_of(sources: Floats) -> Floats:
    """The spreads of sources ``(..., coordinates)``, in `Region.beam`."""
    return np.sqrt(np.expm1(sources[..., WIDENING]))


def _correlate(
    rays: Rays | NoRays, blocks: Blocks, source: LaneArray, sums: LaneArray, scratch: Scratch
) -> None:
    """sums[p, b]: the derivative of ρ E[aₘ aₙ*] on baseline b in the source's parameter p.

    That in STRENGTH is also the correlation itself.
    """
    raise NotImplementedError


@implements(_correlate, NoRays)
def _correlate_point(
    rays: NoRays, blocks: Blocks, source: LaneArray, sums: LaneArray, scratch: Scratch
) -> None:
    region, ends, sensors = blocks.region, blocks.coarray.ends, blocks.live.shape[1]
    vectors, scratch = complex_lanes(scratch, (1 + region.angles, sensors))
    ones, scratch = reals(scratch, sensors)
    for m in range(sensors):
        ones[m] = 1.0
    a, first, strength = vectors[0], vectors[1:], exp(source[STRENGTH])
    steer(blocks.response, ones, source, a)
    differentiate(blocks.response, region.kind, ones, source, a, first, first[:0])
    for b in range(len(ends)):
        m, n = ends[b, 0], ends[b, 1]
        sums[region.angles, b] = strength * a[m] * conj(a[n])
        for p in range(region.angles):
            sums[p, b] = strength * (first[p, m] * conj(a[n]) + a[m] * conj(first[p, n]))


@implements(_correlate, Rays)
def _correlate_cloud(
    rays: Rays, blocks: Blocks, source: LaneArray, sums: LaneArray, scratch: Scratch
) -> None:
    response, region = blocks.response, blocks.region
    ends = blocks.coarray.ends
    steering, scratch = complex_lanes(scratch, blocks.live.shape[1])
    ray, scratch = real_lanes(scratch, 3)
    lead, scratch = real_lanes(scratch, len(steering))
    rates, scratch = real_lanes(scratch, (region.angles, len(steering)))
    spread = region.beam * sqrt(maximum(exp(source[WIDENING]) - 1.0, _NARROWEST))
    rule = 0
    while rule < len(rays.reach) - 1 and rays.reach[rule] < lane_max(spread):
        rule += 1
    # A ray turns the centre's x + j y. A line sees only x, but its rays need y.
    x, line = source[0], region.kind == LINE
    centre = x + 1j * (sqrt(maximum(1.0 - x * x, _OFF_THE_END)) if line else source[1])
    # How far a ray moves along its own azimuth for a step of the centre and for one of WIDENING.
    per_step = -1.0 / centre.imag if line else splat(1.0)
    per_widening = 0.5 * sqrt(abs2(centre)) * (spread + region.beam**2 / spread)

    for p in range(len(sums)):
        for b in range(len(ends)):
            sums[p, b] = splat(0j)
    strength = exp(source[STRENGTH])
    for i in range(rays.first[rule], rays.first[rule + 1]):
        heading = centre * cis(spread * (rays.deviates[i] / math.tau))
        ray[0], ray[1], ray[2] = heading.real, heading.imag, source[2]
        delay(response, ray, lead)
        differentiate_delay(response, CIRCLE if line else region.kind, ray, rates, rates[:0])
        for m in range(len(steering)):
            steering[m] = cis(lead[m])
        share, outward = strength * rays.shares[i], per_widening * rays.deviates[i]
        for b in range(len(ends)):
            m, n = ends[b, 0], ends[b, 1]
            term = share * steering[m] * conj(steering[n])
            turned = math.tau * times_j(term)
            turning = (rates[0, m] - rates[0, n]) * turned
            sums[0, b] += per_step * turning
            if region.angles == 2:
                sums[1, b] += (rates[1, m] - rates[1, n]) * turned
            sums[region.angles, b] += term
            sums[region.angles + 1, b] += outward * turning


@kernel
def _spell_out(model: Scattered, correlations: LaneArray, matrix: LaneArray) -> None:
    """The Hermitian matrix that has these values on the baselines."""
    weights, of_pair = model.blocks.live[model.block], model.blocks.coarray.of_pair
    for m in range(len(matrix)):
        for n in range(m + 1):
            matrix[m, n] = weights[m] * weights[n] * correlations[of_pair[m, n]]
            matrix[n, m] = conj(matrix[m, n])


@kernel
def _invert_factor(noise: Complexes, signal: LaneArray, whitener: LaneArray) -> Lanes:
    """Set the lower triangle of W = L⁻¹, where L Lᴴ = `noise` + `signal`, which is spoilt.

    Returns log det L Lᴴ.
    """
    factor, determinant = signal, splat(0.0)
    for m in range(len(factor)):
        for n in range(m):
            above = inner(factor[n, :n], factor[m, :n])
            factor[m, n] = (factor[m, n] + noise[m, n] - above) * whitener[n, n].real
        pivot = maximum(noise[m, m].real + factor[m, m].real - energy(factor[m, :m]), 1 / STRONGEST)
        determinant += log(pivot)
        scale = 1.0 / sqrt(pivot)
        for n in range(m):
            whitener[m, n] = splat(0j)
            subtract(whitener[m, : n + 1], scale * factor[m, n], whitener[n])
        whitener[m, m] = (1.0 + 0j) * scale
    return determinant


@kernel
def _whiten(whitener: LaneArray, matrix: LaneArray, white: LaneArray) -> Lanes:
    """Set the lower triangle of `white` to W `matrix` Wᴴ, and return its trace."""
    trace = splat(0.0)
    for m in range(len(matrix)):
        for n in range(m + 1):
            white[m, n] = inner(matrix[n, : m + 1], whitener[m])
        for n in range(m, -1, -1):
            white[m, n] = inner(whitener[n, : n + 1], white[m])
        trace += white[m, m].real
    return trace


class Whitened(NamedTuple):
    """Eight candidates' model of a block."""

    cost: Lanes
    noise: Lanes  # the most likely σ²
    sensors: float  # those of nonzero weight
    sums: LaneArray  # (parameters, baselines), from `_correlate`
    whitener: LaneArray  # W, where K⁻¹ = Wᴴ W
    seen: LaneArray  # W R Wᴴ


@kernel
def whitened(model: Scattered, candidates: LaneArray, scratch: Scratch) -> tuple[Whitened, Scratch]:
    blocks, block = model
    size, each = blocks.live.shape[1], freedom(blocks.region)
    sums, scratch = complex_lanes(scratch, (len(candidates) * each, len(blocks.coarray.ends)))
    kept, scratch = complex_lanes(scratch, (2, size, size))
    matrix, spare = complex_lanes(scratch, (size, size))
    total, spare = complex_lanes(spare, sums.shape[1])
    for k in range(len(candidates)):
        _correlate(blocks.rays, blocks, candidates[k], sums[k * each : (k + 1) * each], spare)
    for b in range(len(total)):
        total[b] = splat(0j)
        for p in range(blocks.region.angles, len(sums), each):
            total[b] += sums[p, b]
    _spell_out(model, total, matrix)
    determinant, sensors = _invert_factor(blocks.noise[block], matrix, kept[0]), 0.0
    for m in range(size):
        sensors += blocks.live[block, m] > 0.0
        for n in range(size):
            matrix[m, n] = splat(blocks.covariances[block, m, n])
    noise = _whiten(kept[0], matrix, kept[1]) * (1.0 / sensors)
    cost = blocks.snapshots * (sensors * log(noise) + determinant)
    return Whitened(cost, noise, sensors, sums, kept[0], kept[1]), scratch


@implements(protocol.cost_of, Scattered)
def _cost(model: Scattered, candidates: LaneArray, scratch: Scratch) -> Lanes:
    return whitened(model, candidates, scratch)[0].cost


@implements(protocol.derivatives, Scattered)
def _derivatives(
    model: Scattered,
    region: Region,
    candidates: LaneArray,
    gradient: LaneArray,
    curvature: LaneArray,
    scratch: Scratch,
) -> Lanes:
    """With the Fisher information for curvature (Slepian and Bangs), less what σ² takes of it.

    With Eₚ = W ∂ₚK Wᴴ, the gradient is N tr(Eₚ (I - W R Wᴴ / σ²)) and the information is
    N (tr(Eₚ Eq) - tr Eₚ tr Eq / M).
    """
    (cost, noise, sensors, sums, whitener, seen), scratch = whitened(model, candidates, scratch)
    matrix, scratch = complex_lanes(scratch, seen.shape)
    changes, scratch = complex_lanes(scratch, (len(sums), len(seen), len(seen)))
    traces, scratch = real_lanes(scratch, len(sums))
    snapshots = model.blocks.snapshots
    for p in range(len(sums)):
        _spell_out(model, sums[p], matrix)
        traces[p] = _whiten(whitener, matrix, changes[p])
        gradient[p] = snapshots * (traces[p] - _trace_of_product(changes[p], seen) / noise)
        for q in range(p + 1):
            shared = traces[p] * traces[q] * (1.0 / sensors)
            curvature[p, q] = snapshots * (_trace_of_product(changes[p], changes[q]) - shared)
    return cost


def linearised(
    blocks: Blocks, rows: Integers, points: Floats, steps: Floats | None = None
) -> Complexes:
    """∂ₚK, ``(rows, sources, parameters, sensors, sensors)``, at `points` after any `steps`."""
    shape = *points.shape[:2], freedom(blocks.region)
    changes = np.empty((*shape, *blocks.noise.shape[1:]), complex)
    steps = np.empty((0, 0)) if steps is None else np.ascontiguousarray(steps)
    _linearise(len(rows), blocks, rows, steps, points, changes)
    return changes


@PerBlock
def _linearise(
    index: int,
    scratch: Scratch,
    blocks: Blocks,
    rows: Integers,
    steps: Floats,
    points: Floats,
    changes: Complexes,
) -> None:
    sources, scratch = real_lanes(scratch, points[index].shape)
    step, scratch = real_lanes(scratch, (1, steps.shape[1]))
    sums, scratch = complex_lanes(scratch, (changes.shape[2], len(blocks.coarray.ends)))
    matrix, scratch = complex_lanes(scratch, changes.shape[3:])
    put(points[index], sources)
    if len(steps) > 0:
        put(steps[index : index + 1], step)
        move(blocks.region, sources, step[0], sources, True)
        get(sources, 0, points[index])
    for k in range(len(sources)):
        _correlate(blocks.rays, blocks, sources[k], sums, scratch)
        for p in range(len(sums)):
            _spell_out(Scattered(blocks, rows[index]), sums[p], matrix)
            for m in range(len(matrix)):
                for n in range(len(matrix)):
                    changes[index, k, p, m, n] = lane(matrix[m, n], 0)


@kernel
def _trace_of_product(left: LaneArray, right: LaneArray) -> Lanes:
    """Of two Hermitian matrices, from their lower triangles."""
    total = splat(0.0)
    for m in range(len(left)):
        total += left[m, m].real * right[m, m].real + 2.0 * inner(left[m, :m], right[m]).real
    return total
