"""The leading eigenpairs of one Hermitian matrix. Here the lanes hold eight entries of a vector."""

import math

from crossbearing.compiled.elementary import cis
from crossbearing.compiled.intrinsics import conj, lane, lane_index, lane_sum, splat, where
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray
from crossbearing.compiled.linalg import energy, inner, subtract
from crossbearing.compiled.scratch import Scratch, complex_lanes, reals
from crossbearing.dtypes import Complexes, Floats

_ROUNDING = 2.0**-52
_GOLDEN = (math.sqrt(5) - 1) / 2  # a chirp at this rate is orthogonal to no likely eigenvector
_MOST_SHIFTS = 50  # each gains three times the digits of the last, so only NaN needs this limit


@kernel
def leading_eigenpairs(
    matrix: Complexes, values: Floats, vectors: Complexes, scratch: Scratch
) -> None:
    """Fill `values` in falling order, and the rows of `vectors` with the first eigenvectors.

    Lanczos's method takes as many steps as there are `values`. With as many as the matrix has
    rows, all are exact. With fewer, those that stand apart from the rest are.
    """
    size, steps = len(matrix), len(values)
    packs = (size + WIDTH - 1) // WIDTH
    basis, scratch = complex_lanes(scratch, (steps + 1, packs))
    tridiagonal, scratch = reals(scratch, (2, steps))
    diagonal, beside = tridiagonal[0], tridiagonal[1]
    _lanczos(matrix, basis, diagonal, beside, scratch)
    _implicit_ql(diagonal, beside, basis)
    for k in range(steps):
        largest = 0
        for i in range(steps):
            largest = i if diagonal[i] > diagonal[largest] else largest
        values[k], diagonal[largest] = diagonal[largest], -math.inf
        for m in range(size if k < len(vectors) else 0):
            vectors[k, m] = lane(basis[largest, m >> 3], m & 7)


@kernel
def _lanczos(
    matrix: Complexes, basis: LaneArray, diagonal: Floats, beside: Floats, scratch: Scratch
) -> None:
    """An orthonormal `basis` in which the matrix is real and tridiagonal."""
    size, packs = len(matrix), basis.shape[1]
    columns, _ = complex_lanes(scratch, (size, packs))
    planes, _ = reals(scratch, (size, packs, 2, WIDTH))  # the same memory, number by number
    trace = 0.0
    for n in range(size):
        trace += matrix[n, n].real
        columns[n, packs - 1] = splat(0j)
        for m in range(size):
            planes[n, m >> 3, 0, m & 7] = matrix[n, m].real
            planes[n, m >> 3, 1, m & 7] = matrix[n, m].imag

    step, fresh = 0, True
    while step < len(diagonal):
        vector = basis[step]
        for p in range(packs if fresh else 0):
            index = lane_index() + WIDTH * p
            vector[p] = where(index < size, cis(_GOLDEN * (step + 1) * index * index), 0j)
        for _pass in range(2):  # the second removes what rounding left
            for i in range(step - 1, -1, -1):
                overlap = inner(basis[i], vector)
                subtract(vector, complex(lane_sum(overlap.real), lane_sum(overlap.imag)), basis[i])
        length = math.sqrt(lane_sum(energy(vector)))
        if not fresh and length <= _ROUNDING * trace:  # the basis spans an invariant subspace
            fresh = True
            continue
        beside[max(step - 1, 0)] = 0.0 if fresh else length
        for p in range(packs):
            vector[p] *= 1.0 / length
        for p in range(packs):
            total = splat(0j)
            for n in range(size):
                total += conj(columns[n, p]) * lane(vector[n >> 3], n & 7)
            basis[step + 1, p] = total
        diagonal[step] = lane_sum(inner(vector, basis[step + 1]).real)
        step, fresh = step + 1, False
    beside[-1] = 0.0


@kernel
def _implicit_ql(diagonal: Floats, beside: Floats, basis: LaneArray) -> None:
    """Diagonalise by plane rotations with Wilkinson's shift, and turn the `basis` with them."""
    last = len(diagonal) - 1
    for first in range(last):
        for _ in range(_MOST_SHIFTS):
            end = first
            while end < last and abs(beside[end]) > _ROUNDING * (
                abs(diagonal[end]) + abs(diagonal[end + 1])
            ):
                end += 1
            if end == first:
                break
            half = (diagonal[first + 1] - diagonal[first]) / (2.0 * beside[first])
            root = math.copysign(math.sqrt(half * half + 1.0), half)
            pivot = diagonal[end] - diagonal[first] + beside[first] / (half + root)
            sine, cosine, moved = 1.0, 1.0, 0.0
            for i in range(end - 1, first - 1, -1):
                bulge, kept = sine * beside[i], cosine * beside[i]
                radius = math.sqrt(bulge * bulge + pivot * pivot + 1e-300)
                beside[i + 1] = radius
                sine, cosine = bulge / radius, pivot / radius
                lower = diagonal[i + 1] - moved
                mixed = (diagonal[i] - lower) * sine + 2.0 * cosine * kept
                moved = sine * mixed
                diagonal[i + 1], pivot = lower + moved, cosine * mixed - kept
                for p in range(basis.shape[1]):
                    one, other = basis[i, p], basis[i + 1, p]
                    basis[i, p] = cosine * one - sine * other
                    basis[i + 1, p] = sine * one + cosine * other
            diagonal[first] -= moved
            beside[first], beside[end] = pivot, 0.0
