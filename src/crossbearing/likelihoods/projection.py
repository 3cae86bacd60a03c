"""A sample covariance R as seen from the span of some steering vectors A.

Both plane-wave likelihoods, their derivatives and their bounds are functions of the eigenvalues
λᵢ of R within that span, and of the power left outside it.
"""

import math
from typing import NamedTuple

from crossbearing.compiled.intrinsics import (
    any_lane,
    conj,
    maximum,
    minimum,
    splat,
    sqrt,
    where,
)
from crossbearing.compiled.jit import inline, kernel
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.compiled.linalg import (
    combine,
    diagonalise,
    energy,
    inner,
    multiply,
    subtract,
)
from crossbearing.compiled.scratch import Scratch, complex_lanes, complexes, real_lanes
from crossbearing.dtypes import Complexes, Floats
from crossbearing.likelihoods.whitener import mix
from crossbearing.manifold.region import Region, freedom
from crossbearing.manifold.response import (
    Response,
    differentiate,
    steer,
)

NOISE_FLOOR = 1e-12  # of the mean power; keeps noise-free data clear of rounding error
_DEPENDENT = 1e-11  # share of a steering vector's energy outside the span of the others


class Observation(NamedTuple):
    """One block, whitened. Steering vectors are multiplied by `weights`, and then by any `mixing`.

    What is known beforehand of the noise power counts as further sensors that hear only that noise.
    """

    response: Response
    covariance: Complexes
    weights: Floats
    mixing: Complexes  # a matrix and its conjugate transpose, or no matrices
    sensors: float  # those of nonzero weight, and the further ones
    power: float  # tr R, and the power of the further sensors
    further_squares: float  # the sum of their squared powers
    steering_energy: float  # Σ weights², which is the mean of ‖a‖² before any mixing
    snapshots: float


class Subspace(NamedTuple):
    """Q, an orthonormal basis of the span, and U, the eigenvectors of Qᴴ R Q. Vectors are rows."""

    steering: LaneArray  # A, before any mixing
    basis: LaneArray  # Q
    leak: LaneArray  # P⊥ R Q
    rotation: LaneArray  # U
    mix: LaneArray  # T, with Q U = A T: row i makes eigenvector i from the steering vectors
    values: LaneArray  # λ


@kernel
def observe(
    response: Response,
    covariance: Complexes,
    weights: Floats,
    mixing: Complexes,
    snapshots: float,
    further: float,
    noise: float,
) -> Observation:
    """With that many `further` sensors, each of which hears the power `noise`."""
    sensors, power, steering_energy = further, further * noise, 0.0
    for m in range(len(weights)):
        sensors += weights[m] > 0.0
        power += covariance[m, m].real
        steering_energy += weights[m] * weights[m]
    squares = further * noise * noise
    return Observation(
        response, covariance, weights, mixing, sensors, power, squares, steering_energy, snapshots
    )


@inline
def observe_white(
    response: Response,
    covariance: Complexes,
    weights: Floats,
    snapshots: float,
    scratch: Scratch,
) -> Observation:
    """For noise of unknown power that the weights alone make white."""
    return observe(
        response, covariance, weights, complexes(scratch, (0, 0, 0))[0], snapshots, 0.0, 0.0
    )


@inline
def new_subspace(scratch: Scratch, sources: int, sensors: int) -> tuple[Subspace, Scratch]:
    tall, scratch = complex_lanes(scratch, (3, sources, sensors))
    square, scratch = complex_lanes(scratch, (2, sources, sources))
    values, scratch = real_lanes(scratch, sources)
    return Subspace(tall[0], tall[1], tall[2], square[0], square[1], values), scratch


@kernel
def decompose(seen: Observation, candidates: LaneArray, span: Subspace, scratch: Scratch) -> Lanes:
    """Fill `span`, and say in which lanes the steering vectors are independent.

    Gram-Schmidt on the vectors themselves stays accurate as two sources merge, where Aᴴ A does not.
    """
    steering, basis, leak = span.steering, span.basis, span.leak
    sources, sensors = steering.shape
    triangle, scratch = complex_lanes(scratch, (sources, sources))
    projected, scratch = complex_lanes(scratch, (sources, sources))
    least = _DEPENDENT * seen.steering_energy
    smallest = splat(seen.steering_energy)
    for k in range(sources):
        steer(seen.response, seen.weights, candidates[k], steering[k])
        for m in range(sensors):
            basis[k, m] = steering[k, m]
    mix(seen.mixing, 0, basis, scratch)
    for k in range(sources):
        for i in range(sources):
            triangle[k, i] = splat(1.0 + 0j if i == k else 0j)
        for i in range(k):
            overlap = inner(basis[i], basis[k])
            subtract(basis[k], overlap, basis[i])
            subtract(triangle[k], overlap, triangle[i])
        remaining = energy(basis[k])
        smallest = minimum(remaining, smallest)
        scale = 1.0 / sqrt(maximum(remaining, least * least))
        for m in range(sensors):
            basis[k, m] *= scale
        for i in range(k + 1):
            triangle[k, i] *= scale
    multiply(seen.covariance, basis, leak)
    for k in range(sources):
        for i in range(sources):
            projected[i, k] = inner(basis[i], leak[k]) if i >= k else conj(projected[k, i])
    for i in range(sources):
        for k in range(sources):
            subtract(leak[k], projected[i, k], basis[i])
    diagonalise(projected, span.values, span.rotation)
    combine(triangle, span.rotation, span.mix)
    return smallest > least


@inline
def residual(seen: Observation, values: LaneArray) -> Lanes:
    """tr(P⊥ R) of (9)."""
    left = splat(seen.power)
    for i in range(len(values)):
        left -= values[i]
    return maximum(left, 0.0) + NOISE_FLOOR * seen.power


@kernel
def noise_power(seen: Observation, values: LaneArray) -> Lanes:
    """The most likely σ² when no source power may be negative: eigenvalues below it are noise."""
    outside = residual(seen, values)
    noise = outside / (seen.sensors - len(values))
    for _ in range(len(values)):
        total, count = outside, splat(seen.sensors - len(values))
        for i in range(len(values)):
            total += where(values[i] < noise, maximum(values[i], 0.0), 0.0)
            count += where(values[i] < noise, 1.0, 0.0)
        if not any_lane(total < noise * count * (1 - 1e-12)):
            break
        noise = total / count
    return noise


@kernel
def source_matrix(span: Subspace, factors: LaneArray, matrix: LaneArray) -> None:
    """The lower triangle of (T diag(factors) Tᴴ)ᵀ. With λ - σ² it is the sources' covariance."""
    for k in range(len(matrix)):
        for n in range(k + 1):
            total = splat(0j)
            for i in range(len(matrix)):
                total += factors[i] * conj(span.mix[i, k]) * span.mix[i, n]
            matrix[k, n] = total


@kernel
def project_derivatives(
    seen: Observation,
    region: Region,
    candidates: LaneArray,
    span: Subspace,
    outside: LaneArray,
    inside: LaneArray,
    second: LaneArray,
    scratch: Scratch,
) -> None:
    """For d, a steering vector's derivative in each parameter: P⊥ d and Qᴴ d.

    Each source's `second` derivatives are not mixed.
    """
    each = freedom(region)
    for k in range(len(candidates)):
        first, steering = outside[k * each : (k + 1) * each], span.steering[k]
        differentiate(
            seen.response, region.kind, seen.weights, candidates[k], steering, first, second[k]
        )
    mix(seen.mixing, 0, outside, scratch)
    for i in range(len(candidates)):
        for p in range(len(outside)):
            inside[p, i] = inner(span.basis[i], outside[p])
            subtract(outside[p], inside[p, i], span.basis[i])


@kernel
def misfit(seen: Observation, span: Subspace) -> Lanes:
    """How far P⊥ R P⊥ is from white: the sum of its eigenvalues' squared relative deviations."""
    total = seen.further_squares
    for m in range(len(seen.covariance)):
        for n in range(len(seen.covariance)):
            total += seen.covariance[m, n].real ** 2 + seen.covariance[m, n].imag ** 2
    left = splat(total * (1 - 1e-13))  # rounding error must not pass for structure
    for i in range(len(span.values)):
        left -= span.values[i] * span.values[i] + 2.0 * energy(span.leak[i])
    spare = seen.sensors - len(span.values)
    noise = residual(seen, span.values) / spare
    return maximum(left / (noise * noise) - spare, 0.0)


@inline
def surprise(seen: Observation, span: Subspace) -> Lanes:
    """`misfit` in standard deviations above what white noise gives (John's sphericity test)."""
    spare = seen.sensors - len(span.values)
    freedom = max(spare * spare - 1.0, 1.0)
    return (misfit(seen, span) * seen.snapshots - freedom) / math.sqrt(2 * freedom)
