"""Linear algebra on small matrices, for kernels."""

import math
from typing import Any

from numpy.typing import NDArray

from crossbearing.compiled.intrinsics import (
    abs2,
    absolute,
    any_lane,
    cartesian,
    conj,
    splat,
    sqrt,
    where,
)
from crossbearing.compiled.jit import inline, kernel
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.compiled.scratch import Scratch, complexes
from crossbearing.dtypes import Complexes, Floats

TINY = 1e-150
_MOST_SWEEPS = 20
_UNCOUPLED = 1e-9  # squared coherence below which Jacobi leaves a pair alone


@inline
def squared(value: complex) -> float:
    """|value|², of a plain number."""
    return value.real * value.real + value.imag * value.imag


@kernel
def sort_falling(values: Floats) -> None:
    for k in range(len(values)):
        for j in range(k, 0, -1):
            values[j - 1], values[j] = max(values[j - 1], values[j]), min(values[j - 1], values[j])


@inline
def times_j(value: Lanes) -> Lanes:
    return cartesian(-value.imag, value.real)


@inline
def inner(left: LaneArray, right: LaneArray) -> Lanes:
    """leftᴴ right. Here and below, separate sums let the latencies of the additions overlap."""
    real = imag = splat(0j)
    for m in range(len(left)):
        real += left[m].real * right[m]
        imag += left[m].imag * right[m]
    return real - times_j(imag)


@inline
def two_products(
    matrix: Complexes, first: int, second: int, vector: LaneArray
) -> tuple[Lanes, Lanes]:
    """Two entries of matrix · vector."""
    first_real = first_imag = second_real = second_imag = splat(0j)
    for n in range(len(vector)):
        first_real += matrix[first, n].real * vector[n]
        first_imag += matrix[first, n].imag * vector[n]
        second_real += matrix[second, n].real * vector[n]
        second_imag += matrix[second, n].imag * vector[n]
    return first_real + times_j(first_imag), second_real + times_j(second_imag)


@inline
def energy(vector: LaneArray) -> Lanes:
    """‖vector‖²."""
    total = splat(0.0)
    for m in range(len(vector)):
        total += abs2(vector[m])
    return total


@inline
def subtract(vector: LaneArray, factor: Lanes, other: LaneArray) -> None:
    """vector -= factor · other."""
    opposite = -factor
    for m in range(len(vector)):
        vector[m] += opposite * other[m]


@kernel
def multiply(matrix: Complexes, vectors: LaneArray, products: LaneArray) -> None:
    """products[k] = matrix · vectors[k]."""
    for upper in range((len(matrix) + 1) // 2):
        lower = len(matrix) - 1 - upper
        for k in range(len(vectors)):
            products[k, upper], products[k, lower] = two_products(matrix, upper, lower, vectors[k])


@kernel
def combine(vectors: LaneArray, coefficients: LaneArray, sums: LaneArray) -> None:
    """sums[k] = Σᵢ coefficients[k, i] · vectors[i]."""
    for k in range(len(sums)):
        for m in range(sums.shape[1]):
            total = splat(0j)
            for i in range(len(vectors)):
                total += coefficients[k, i] * vectors[i, m]
            sums[k, m] = total


@kernel
def diagonalise(matrix: LaneArray, values: LaneArray, vectors: LaneArray) -> None:
    """Eigenvalues, unordered, and eigenvectors (rows) of a Hermitian `matrix`, which is spoilt.

    Jacobi's method has no branch that depends on one lane, and finds small eigenvalues to high
    relative accuracy beside large ones.
    """
    size = len(matrix)
    for p in range(size):
        values[p] = matrix[p, p].real
        for q in range(size):
            vectors[p, q] = splat(1.0 + 0j if p == q else 0j)
    for _ in range(_MOST_SWEEPS):
        rotated = False
        for p in range(size):
            for q in range(p + 1, size):
                coupling = abs2(matrix[p, q])
                if not any_lane(coupling > _UNCOUPLED * absolute(values[p] * values[q])):
                    continue
                rotated = True
                gap = 0.5 * (values[q] - values[p])
                spread = sqrt(gap * gap + coupling) + TINY
                reach = spread + absolute(gap)
                scale = 1.0 / sqrt(2.0 * spread * reach)
                signed = where(gap < 0.0, -scale, scale)
                cosine = where(coupling > 0.0, reach * scale, 1.0)
                sine = signed * matrix[p, q]
                shift = 2.0 * spread * scale * signed * coupling
                values[p] -= shift
                values[q] += shift
                for r in range(size):
                    first, second = vectors[p, r], vectors[q, r]
                    vectors[p, r] = cosine * first - conj(sine) * second
                    vectors[q, r] = cosine * second + sine * first
                    if r != p and r != q:
                        first, second = matrix[r, p], matrix[r, q]
                        matrix[r, p] = cosine * first - conj(sine) * second
                        matrix[r, q] = cosine * second + sine * first
                        matrix[p, r], matrix[q, r] = conj(matrix[r, p]), conj(matrix[r, q])
                matrix[p, q] = matrix[q, p] = splat(0j)
        if not rotated:
            break


@kernel
def cholesky(matrix: NDArray[Any], floor: float) -> None:
    """Replace the lower triangle of a plain Hermitian matrix by L, where L Lᴴ is the matrix.

    No pivot falls below `floor` times its diagonal entry, so a singular matrix has a factor too.
    """
    for j in range(len(matrix)):
        least = floor * matrix[j, j].real + TINY
        scale = 0.0
        for i in range(j, len(matrix)):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k].conjugate()
            if i == j:
                matrix[j, j] = math.sqrt(total.real if total.real > least else least)
                scale = 1.0 / matrix[j, j].real
            else:
                matrix[i, j] = total * scale


@kernel
def invert_triangle(factor: NDArray[Any], inverse: NDArray[Any], adjoint: NDArray[Any]) -> None:
    """L⁻¹ and its conjugate transpose, for a `factor` from `cholesky`."""
    for j in range(len(factor)):
        for i in range(len(factor)):
            total = (i == j) + 0j
            for k in range(j, i):
                total -= factor[i, k] * adjoint[j, k].conjugate()
            inverse[i, j] = total * (1.0 / factor[i, i].real)
            adjoint[j, i] = inverse[i, j].conjugate()


@kernel
def congruence(left: NDArray[Any], matrix: NDArray[Any], scratch: Scratch) -> None:
    """Replace a plain Hermitian `matrix` by left · matrix · leftᴴ."""
    half, scratch = complexes(scratch, matrix.shape)
    for source, target in (matrix, half), (half, matrix):  # each time, target = left · sourceᴴ
        for i in range(len(left)):
            for j in range(len(left)):
                total = 0j
                for k in range(len(left)):
                    total += left[i, k] * source[j, k].conjugate()
                target[i, j] = total


@kernel
def solve(factor: NDArray[Any], vector: NDArray[Any]) -> None:
    """Replace `vector` by (L Lᴴ)⁻¹ vector, for a `factor` from `cholesky`."""
    size = len(vector)
    for i in range(size):
        for k in range(i):
            vector[i] -= factor[i, k] * vector[k]
        vector[i] *= 1.0 / factor[i, i].real
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            vector[i] -= factor[k, i].conjugate() * vector[k]
        vector[i] *= 1.0 / factor[i, i].real
