"""Incoherently scattered sources: each is a cloud of independent rays round its centre.

The snapshots are Gaussian with covariance σ² K, where K = I + Σₖ ρₖ E[a aᴴ] and the mean is over
source k's ray directions. It is taken by quadrature, with no small-angle approximation. With σ² at
its most likely value, the cost for a sample covariance R is

    N (M log(tr(K⁻¹ R) / M) + log det K).
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.region import (
    LINE,
    SPHERE,
    Manifold,
    Region,
    Vector,
    freedom,
    phase,
    steer,
    tangent,
)
from crossbearing.compiled.elementary import cis, exp, log
from crossbearing.compiled.intrinsics import abs2, conj, lane_max, maximum, splat, sqrt
from crossbearing.compiled.jit import implements, inline, kernel
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.compiled.scratch import Scratch, complex_lanes, real_lanes
from crossbearing.errors import InputError
from crossbearing.likelihoods import protocol

Floats = NDArray[np.float64]

# A source's further coordinates: log ρ, and log(1 + (spread / beam)²). The likelihood is level in
# the spread itself at 0, but not in its square.
STRENGTH, WIDENING = 3, 4

SHAPES = ("gaussian", "uniform")
WIDEST_DEG = 45.0
MAX_SPREAD_SENSORS = 128
STRONGEST = 1e8  # ρ; beyond it rounding error in K would rival the noise

_NARROWEST = 1e-10  # (spread / beam)²
_OFF_THE_END = 1e-10  # cos² θ
_GAUSSIAN_REACH = 6.0  # standard deviations


class Rays(NamedTuple):
    """Quadrature rules for a shape of unit variance, by rising size."""

    deviates: Floats
    shares: Floats
    first: NDArray[np.int64]  # where each rule starts, and where the last one ends
    reach: Floats  # the widest spread, in radians, that each rule is good for


class Scattered(NamedTuple):
    """One block. Sensor m's data and steering are both multiplied by weights[m]."""

    manifold: Manifold
    weights: Floats
    kind: int
    beam: float
    rays: Rays
    root: NDArray[np.complex128]  # rows f, with R = Σ f fᴴ
    sensors: float  # those of nonzero weight
    snapshots: float


class Blocks(NamedTuple):
    """A batch of `Scattered`, with a row a block in `weights` and `roots`."""

    manifold: Manifold
    rays: Rays
    weights: Floats
    roots: NDArray[np.complex128]
    snapshots: float


@inline
def block_of(blocks: Blocks, region: Region, block: int) -> Scattered:
    manifold, rays, weights, roots, snapshots = blocks
    sensors = 0.0
    for m in range(weights.shape[1]):
        sensors += weights[block, m] > 0.0
    return Scattered(
        manifold, weights[block], region.kind, region.beam, rays, roots[block], sensors, snapshots
    )


def with_spread(region: Region) -> Region:
    """`region` with the two further coordinates."""
    strongest, widest = math.log(STRONGEST), widening(math.radians(WIDEST_DEG), region.beam)
    return region._replace(extra=np.array([[-strongest, strongest, 1.0], [0.0, widest, 1.0]]))


def shape_named(shape: object) -> str:
    name = shape.strip().lower() if isinstance(shape, str) else None
    if name not in SHAPES:
        raise InputError(f"spread must be {' or '.join(SHAPES)}, not {shape!r}")
    return str(name)


def rays_for(shape: str, manifold: Manifold) -> Rays:
    if not 3 <= len(manifold.positions) <= MAX_SPREAD_SENSORS:
        raise InputError(
            f"spread takes 3 to {MAX_SPREAD_SENSORS} sensors, not {len(manifold.positions)}; "
            "leave it out, or choose other channels"
        )
    width = 2 * np.hypot(*manifold.positions.T[:2]).max()
    return _rules(shape, math.ceil(math.tau * width))


@functools.lru_cache(maxsize=16)
def _rules(shape: str, rate: int) -> Rays:
    """For phase differences that change by up to `rate` radians in a radian of azimuth."""
    deviates, shares, reach = [], [], [1e-3 / rate]
    while True:
        # The highest harmonic of azimuth that matters lies a little past the rate.
        bandwidth = reach[-1] * (rate + 3 * rate ** (1 / 3) + 3)
        if shape == "uniform":
            count = math.ceil(0.9 * bandwidth + 3.5 * bandwidth ** (1 / 3) + 2)
            nodes, weights = np.polynomial.legendre.leggauss(count)
            nodes = nodes * math.sqrt(3)
        elif bandwidth < 2:
            nodes, weights = np.polynomial.hermite_e.hermegauss(math.ceil(5 * bandwidth**0.7 + 3))
        else:  # evenly spaced rays need fewer than Hermite's
            step = math.tau / (bandwidth + _GAUSSIAN_REACH)
            half = math.ceil(_GAUSSIAN_REACH / step)
            nodes = step * np.arange(-half, half + 1)
            weights = np.exp(-0.5 * nodes**2)
        deviates.append(nodes)
        shares.append(weights / weights.sum())
        if reach[-1] >= math.radians(WIDEST_DEG):
            first = np.cumsum([0, *map(len, deviates)])
            return Rays(np.concatenate(deviates), np.concatenate(shares), first, np.array(reach))
        reach.append(max(1.5 * reach[-1], 0.1 / rate))


def widening(spread: Floats | float, beam: float) -> Floats:
    """The coordinate WIDENING of a spread in radians."""
    return np.log1p(np.square(spread / beam))


@inline
def _spread(model: Scattered, source: LaneArray) -> tuple[Lanes, int, int]:
    """In radians, with the range of the rule that suits it."""
    spread = model.beam * sqrt(maximum(exp(source[WIDENING]) - 1.0, _NARROWEST))
    rule, widest = 0, lane_max(spread)
    while rule < len(model.rays.reach) - 1 and model.rays.reach[rule] < widest:
        rule += 1
    return spread, model.rays.first[rule], model.rays.first[rule + 1]


@inline
def _heading(model: Scattered, source: LaneArray) -> Lanes:
    """x + j y of the centre, which a ray turns. A line sees only x, but its rays need y."""
    x, y = source[0], source[1]
    return x + 1j * (sqrt(maximum(1.0 - x * x, _OFF_THE_END)) if model.kind == LINE else y)


@kernel
def _ray(model: Scattered, source: LaneArray, angle: Lanes, steering: LaneArray) -> Vector:
    """The direction `angle` radians round from a source's centre, and its `steering` vector."""
    heading = _heading(model, source) * cis(angle * (1 / math.tau))
    towards = heading.real, heading.imag, source[2]
    steer(model.manifold, model.weights, towards, steering)
    return towards


@kernel
def _whiten(factor: LaneArray, vector: LaneArray) -> None:
    """Replace `vector` by L⁻¹ vector."""
    for m in range(len(vector)):
        total = vector[m]
        for n in range(m):
            total -= factor[m, n] * vector[n]
        vector[m] = total * factor[m, m].real


@kernel
def factorise(
    model: Scattered, candidates: LaneArray, factor: LaneArray, white: LaneArray
) -> tuple[Lanes, Lanes]:
    """The cost and σ². Fills the lower triangle of `factor` with L, where K = L Lᴴ, but with the
    diagonal inverted; and the rows of `white` with L⁻¹ f.
    """
    size, steering = len(factor), white[0]
    for m in range(size):
        for n in range(m + 1):
            factor[m, n] = splat(1.0 + 0j if m == n else 0j)
    for k in range(len(candidates)):
        spread, first, last = _spread(model, candidates[k])
        strength = exp(candidates[k, STRENGTH])
        for i in range(first, last):
            _ray(model, candidates[k], spread * model.rays.deviates[i], steering)
            for m in range(size):
                scaled = strength * model.rays.shares[i] * steering[m]
                for n in range(m + 1):
                    factor[m, n] += scaled * conj(steering[n])

    determinant, power = splat(0.0), splat(0.0)
    for m in range(size):
        pivot = factor[m, m].real
        for n in range(m):
            total = factor[m, n]
            for i in range(n):
                total -= factor[m, i] * conj(factor[n, i])
            factor[m, n] = total * factor[n, n].real
            pivot -= abs2(factor[m, n])
        pivot = maximum(pivot, 0.5)  # it is at least 1, but for rounding
        determinant += log(pivot)
        factor[m, m] = (1.0 + 0j) * (1.0 / sqrt(pivot))
    for i in range(size):
        for m in range(size):
            white[i, m] = splat(model.root[i, m])
        _whiten(factor, white[i])
        for m in range(size):
            power += abs2(white[i, m])
    noise = power * (1.0 / model.sensors)
    return model.snapshots * (model.sensors * log(noise) + determinant), noise


@implements(protocol.score, Scattered)
def _score(model: Scattered, candidates: LaneArray, scratch: Scratch) -> Lanes:
    square, scratch = complex_lanes(scratch, (2, len(model.root), len(model.root)))
    return factorise(model, candidates, square[0], square[1])[0]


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

    With Eₚ = L⁻¹ ∂ₚK L⁻ᴴ, the gradient is N tr(Eₚ (I - L⁻¹ R L⁻ᴴ / σ²)) and the information is
    N (tr(Eₚ Eq) - tr Eₚ tr Eq / M).
    """
    size, count = len(model.root), len(gradient)
    square, scratch = complex_lanes(scratch, (3, size, size))
    changes, scratch = complex_lanes(scratch, (count, size, size))
    traces, scratch = real_lanes(scratch, count)
    factor, white, seen = square[0], square[1], square[2]
    cost, noise = factorise(model, candidates, factor, white)
    for m in range(size):
        for n in range(m + 1):
            total = splat(0j)
            for i in range(size):
                total += white[i, m] * conj(white[i, n])
            seen[m, n] = total
            for p in range(count):
                changes[p, m, n] = splat(0j)
    for k in range(len(candidates)):
        _differentiate(
            model, region, candidates[k], factor, changes[k * freedom(region) :], scratch
        )
    for p in range(count):
        traces[p] = splat(0.0)
        for m in range(size):
            traces[p] += changes[p, m, m].real
        gradient[p] = model.snapshots * (traces[p] - _trace_of_product(changes[p], seen) / noise)
        for q in range(p + 1):
            shared = traces[p] * traces[q] * (1.0 / model.sensors)
            curvature[p, q] = model.snapshots * (_trace_of_product(changes[p], changes[q]) - shared)
    return cost


@kernel
def _differentiate(
    model: Scattered,
    region: Region,
    source: LaneArray,
    factor: LaneArray,
    changes: LaneArray,
    scratch: Scratch,
) -> None:
    """Add the lower triangles of one source's Eₚ to the first few `changes`."""
    size, angles = len(factor), region.angles
    vectors, scratch = complex_lanes(scratch, (3, size))
    steering, turning, rising = vectors[0], vectors[1], vectors[2]
    spread, first, last = _spread(model, source)
    strength, heading = exp(source[STRENGTH]), _heading(model, source)
    # How far a ray turns, in radians, for a step of the centre and for one of WIDENING.
    per_step = -1.0 / heading.imag if model.kind == LINE else 1.0 / sqrt(abs2(heading) + 1e-30)
    per_widening = 0.5 * (spread + model.beam**2 / spread)
    for i in range(first, last):
        deviate, share = model.rays.deviates[i], strength * model.rays.shares[i]
        towards = _ray(model, source, spread * deviate, steering)
        around, upward = (-towards[1], towards[0], splat(0.0)), tangent(SPHERE, towards, 1)
        for m in range(size):
            quadrature = (1j * math.tau) * steering[m]
            turning[m] = phase(model.manifold, m, around) * quadrature
            rising[m] = phase(model.manifold, m, upward) * quadrature
        for v in range(1 + angles):
            _whiten(factor, vectors[v])
        for m in range(size):
            a, da, up = share * steering[m], share * turning[m], share * rising[m]
            for n in range(m + 1):
                turned = da * conj(steering[n]) + a * conj(turning[n])
                changes[0, m, n] += per_step * turned
                if angles == 2:
                    changes[1, m, n] += up * conj(steering[n]) + a * conj(rising[n])
                changes[angles, m, n] += a * conj(steering[n])
                changes[angles + 1, m, n] += per_widening * deviate * turned


@kernel
def _trace_of_product(left: LaneArray, right: LaneArray) -> Lanes:
    """Of two Hermitian matrices, from their lower triangles."""
    total = splat(0.0)
    for m in range(len(left)):
        total += 0.5 * left[m, m].real * right[m, m].real
        for n in range(m):
            total += (left[m, n] * conj(right[m, n])).real
    return 2.0 * total
