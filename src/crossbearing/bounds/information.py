"""Fisher information of the directions, and its inverse. Kernels."""

import math

from crossbearing.compiled.intrinsics import lane, maximum
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.compiled.linalg import cholesky, inner, solve
from crossbearing.compiled.scratch import Scratch, complex_lanes, real_lanes, reals
from crossbearing.dtypes import Floats
from crossbearing.likelihoods.projection import (
    Observation,
    Subspace,
    project_derivatives,
    source_matrix,
)
from crossbearing.manifold.region import Region, freedom

_KNOWN = 1e100  # the information about a coordinate whose bounds meet
_SINGULAR = 1e-13  # of a parameter's own information: what rounding could leave of none


@kernel
def invert_diagonal(
    region: Region, information: Floats, variances: Floats, scratch: Scratch
) -> None:
    """The diagonal of the inverse of a lower triangle, which is spoilt; infinite where singular."""
    count = len(information)
    column, scratch = reals(scratch, count)
    for p in range(count):
        further = p % freedom(region) - region.angles
        if further >= 0 and region.extra[further, 0] == region.extra[further, 1]:
            information[p, p] = _KNOWN
        variances[p] = information[p, p]
    cholesky(information, _SINGULAR)
    for p in range(count):
        for q in range(count):
            column[q] = p == q
        solve(information, column)
        known = 0.0 < column[p] * variances[p] < 1e-2 / _SINGULAR and variances[p] > 1e-100
        variances[p] = column[p] if known else math.inf


@kernel
def direction_variances(
    seen: Observation,
    region: Region,
    candidates: LaneArray,
    span: Subspace,
    noise: Lanes,
    error: float,
    stochastic: bool,
    variances: Floats,
    scratch: Scratch,
) -> None:
    """The bound on each angle of lane 0, along its tangent.

    The information is 2N/σ² Re(Dᴴ P⊥ D ⊙ Fᵀ) (Stoica and Nehorai). F is the sources' covariance P
    for deterministic signals and P Aᴴ R⁻¹ A P for Gaussian ones: T diag(f) Tᴴ, with f = λ - σ² or
    (λ - σ²)² / λ. Each f is the inverse of an eigenvector's variance, to which the array adds
    `error`.
    """
    sources, sensors = span.steering.shape
    each = freedom(region)
    count = sources * each
    factors, scratch = real_lanes(scratch, sources)
    second, scratch = complex_lanes(scratch, (sources, 0, sensors))
    outside, scratch = complex_lanes(scratch, (count, sensors))
    square, scratch = complex_lanes(scratch, (2, count, sources))
    information, scratch = reals(scratch, (count, count))
    inside, F = square[0], square[1, :sources]
    for i in range(sources):
        signal = maximum(span.values[i] - noise, 0.0)
        factors[i] = 2.0 * seen.snapshots * signal / noise
        if stochastic:
            factors[i] *= signal / (signal + noise)
        factors[i] /= 1.0 + 0.5 * factors[i] * error
    source_matrix(span, factors, F)
    project_derivatives(seen, region, candidates, span, outside, inside, second, scratch)
    for p in range(count):
        for q in range(p + 1):
            entry = inner(outside[p], outside[q]) * F[p // each, q // each]
            information[p, q] = lane(entry.real, 0)
    invert_diagonal(region, information, variances, scratch)
