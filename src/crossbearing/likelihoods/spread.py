"""Incoherently scattered sources: each is a cloud of independent rays round its centre.

The snapshots are Gaussian with covariance σ² K, where K = I + Σₖ ρₖ E[a aᴴ] and the mean is over
source k's ray directions. It is taken by quadrature, with no small-angle approximation, and once
for each baseline. With σ² at its most likely value, the cost for a sample covariance R is

    N (M log(tr(K⁻¹ R) / M) + log det K).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.baselines import Baselines
from crossbearing.arrays.region import LINE, SPHERE, Manifold, Region, freedom, phase, tangent
from crossbearing.compiled.elementary import cis, exp, log
from crossbearing.compiled.intrinsics import abs2, conj, lane_max, maximum, splat, sqrt
from crossbearing.compiled.jit import implements, kernel
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.compiled.linalg import energy, inner, subtract, times_j
from crossbearing.compiled.scratch import Scratch, complex_lanes, real_lanes
from crossbearing.likelihoods import protocol
from crossbearing.likelihoods.rays import WIDEST_DEG, Rays

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]

# A source's further coordinates: log ρ, and log(1 + (spread / beam)²). The likelihood is level in
# the spread itself at 0, but not in its square.
STRENGTH, WIDENING = 3, 4

STRONGEST = 1e8  # ρ; beyond it rounding error in K would rival the noise

_NARROWEST = 1e-10  # (spread / beam)²
_OFF_THE_END = 1e-10  # cos² θ


class Blocks(NamedTuple):
    """A batch. Sensor m's data and steering are both multiplied by its weight."""

    manifold: Manifold
    baselines: Baselines
    region: Region  # `with_spread`
    rays: Rays
    snapshots: float
    weights: Floats  # (blocks, sensors)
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


@kernel
def _correlate(blocks: Blocks, source: LaneArray, sums: LaneArray, scratch: Scratch) -> None:
    """sums[p, b]: the derivative of ρ E[aₘ aₙ*] on baseline b in the source's parameter p.

    That in STRENGTH is also the correlation itself.
    """
    manifold, region, rays = blocks.manifold, blocks.region, blocks.rays
    ends = blocks.baselines.ends
    steering, scratch = complex_lanes(scratch, len(manifold.positions))
    rates, scratch = real_lanes(scratch, (2, len(steering)))
    spread = region.beam * sqrt(maximum(exp(source[WIDENING]) - 1.0, _NARROWEST))
    rule = 0
    while rule < len(rays.reach) - 1 and rays.reach[rule] < lane_max(spread):
        rule += 1
    # A ray turns the centre's x + j y. A line sees only x, but its rays need y.
    x, line = source[0], region.kind == LINE
    centre = x + 1j * (sqrt(maximum(1.0 - x * x, _OFF_THE_END)) if line else source[1])
    # How far a ray turns, in radians, for a step of the centre and for one of WIDENING.
    per_step = -1.0 / centre.imag if line else 1.0 / sqrt(abs2(centre) + 1e-30)
    per_widening = 0.5 * (spread + region.beam**2 / spread)

    for p in range(len(sums)):
        for b in range(len(ends)):
            sums[p, b] = splat(0j)
    strength = exp(source[STRENGTH])
    for i in range(rays.first[rule], rays.first[rule + 1]):
        heading = centre * cis(spread * (rays.deviates[i] / math.tau))
        towards = heading.real, heading.imag, source[2]
        around, upward = (-heading.imag, heading.real, splat(0.0)), tangent(SPHERE, towards, 1)
        for m in range(len(steering)):
            steering[m] = cis(phase(manifold, m, towards))
            rates[0, m] = math.tau * phase(manifold, m, around)
            rates[1, m] = math.tau * phase(manifold, m, upward)
        share, outward = strength * rays.shares[i], per_widening * rays.deviates[i]
        for b in range(len(ends)):
            m, n = ends[b, 0], ends[b, 1]
            term = share * steering[m] * conj(steering[n])
            turning = (rates[0, m] - rates[0, n]) * times_j(term)
            sums[0, b] += per_step * turning
            if region.angles == 2:
                sums[1, b] += (rates[1, m] - rates[1, n]) * times_j(term)
            sums[region.angles, b] += term
            sums[region.angles + 1, b] += outward * turning


@kernel
def _spell_out(model: Scattered, correlations: LaneArray, matrix: LaneArray) -> None:
    """The weighted Hermitian matrix that has these values on the baselines."""
    weights, of_pair = model.blocks.weights[model.block], model.blocks.baselines.of_pair
    for m in range(len(matrix)):
        for n in range(m + 1):
            matrix[m, n] = weights[m] * weights[n] * correlations[of_pair[m, n]]
            matrix[n, m] = conj(matrix[m, n])


@kernel
def _invert_factor(signal: LaneArray, whitener: LaneArray) -> Lanes:
    """Set the lower triangle of W = L⁻¹, where L Lᴴ = I + `signal`, and return log det L Lᴴ.

    `signal` is spoilt.
    """
    factor, determinant = signal, splat(0.0)
    for m in range(len(factor)):
        for n in range(m):
            above = inner(factor[n, :n], factor[m, :n])
            factor[m, n] = (factor[m, n] - above) * whitener[n, n].real
        # It is at least 1, but for rounding.
        pivot = maximum(1.0 + factor[m, m].real - energy(factor[m, :m]), 0.5)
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
    size, each = blocks.weights.shape[1], freedom(blocks.region)
    sums, scratch = complex_lanes(scratch, (len(candidates) * each, len(blocks.baselines.ends)))
    kept, scratch = complex_lanes(scratch, (2, size, size))
    matrix, spare = complex_lanes(scratch, (size, size))
    total, spare = complex_lanes(spare, sums.shape[1])
    for k in range(len(candidates)):
        _correlate(blocks, candidates[k], sums[k * each : (k + 1) * each], spare)
    for b in range(len(total)):
        total[b] = splat(0j)
        for p in range(blocks.region.angles, len(sums), each):
            total[b] += sums[p, b]
    _spell_out(model, total, matrix)
    determinant, sensors = _invert_factor(matrix, kept[0]), 0.0
    for m in range(size):
        sensors += blocks.weights[block, m] > 0.0
        for n in range(size):
            matrix[m, n] = splat(blocks.covariances[block, m, n])
    noise = _whiten(kept[0], matrix, kept[1]) * (1.0 / sensors)
    cost = blocks.snapshots * (sensors * log(noise) + determinant)
    return Whitened(cost, noise, sensors, sums, kept[0], kept[1]), scratch


@implements(protocol.score, Scattered)
def _score(model: Scattered, candidates: LaneArray, scratch: Scratch) -> Lanes:
    return whitened(model, candidates, scratch)[0].cost


@implements(protocol.slope, Scattered)
def _slope(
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


@kernel
def _trace_of_product(left: LaneArray, right: LaneArray) -> Lanes:
    """Of two Hermitian matrices, from their lower triangles."""
    total = splat(0.0)
    for m in range(len(left)):
        total += left[m, m].real * right[m, m].real + 2.0 * inner(left[m, :m], right[m]).real
    return total
