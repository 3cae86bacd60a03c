"""IQML, equations (12)-(13): hold (Bᴴ B)⁻¹, minimise the quadratic form in b, and repeat."""

import math

import numpy as np
from numpy.typing import NDArray

from crossbearing.classical.roots import find_roots
from crossbearing.compiled.intrinsics import lane_sum, load, splat
from crossbearing.compiled.jit import PerBlock, kernel
from crossbearing.compiled.lanes import WIDTH
from crossbearing.compiled.linalg import cholesky, inner, solve
from crossbearing.compiled.scratch import Scratch, complex_lanes, complexes, reals
from crossbearing.compiled.stopping import WINDOW, settled
from crossbearing.dtypes import Complexes, Floats, Integers
from crossbearing.likelihoods.polynomial import factor_band, square_root

_ROUNDING = 1e-14  # relative error of a sum in double precision


@PerBlock
def iqml(
    block: int,
    scratch: Scratch,
    covariances: Complexes,
    order: NDArray[np.intp],
    snapshots: float,
    tolerance: float,
    max_iterations: int,
    turns: Floats,
    progress: Integers,
) -> None:
    """Each source's phase step from sensor to sensor, and the iterations, negated at the limit."""
    sensors, degree = covariances.shape[1], turns.shape[1]
    root, scratch = complexes(scratch, (sensors, -(-sensors // WIDTH) * WIDTH))
    form, scratch = complexes(scratch, (degree + 1, degree + 1))
    taps, scratch = complexes(scratch, degree + 1)
    zeros, scratch = complexes(scratch, degree)
    recent, scratch = reals(scratch, WINDOW)
    if not square_root(covariances[block], order, snapshots, root) > 0.0:
        return
    for i in range(degree + 1):
        taps[i] = i == 0  # (13), and a first weighting by the identity
    progress[block] = -max_iterations
    for iteration in range(max_iterations):
        _quadratic_form(root, taps, form, scratch)
        for i in range(1, degree + 1):
            taps[i] = -form[i, 0]
        cholesky(form[1:, 1:], 1e-14)
        solve(form[1:, 1:], taps[1:])
        cost, length = form[0, 0].real, 1.0
        for i in range(1, degree + 1):
            cost += (form[i, 0].conjugate() * taps[i]).real
            length += taps[i].real ** 2 + taps[i].imag ** 2
        # On a long line the cost is a small difference of large terms, too rough to settle to η.
        rounding = _ROUNDING * form[0, 0].real * length
        if settled(recent, iteration, cost, max(tolerance, rounding)):
            progress[block] = iteration + 1
            break
    find_roots(taps, zeros, scratch)
    for k in range(degree):
        turns[block, k] = math.atan2(zeros[k].imag, zeros[k].real) / math.tau


@kernel
def _quadratic_form(root: Complexes, taps: Complexes, form: Complexes, scratch: Scratch) -> None:
    """The lower triangle of Q in (12), with the columns of F in place of the snapshots.

    Q[p, q] is the inner product of L⁻¹ F[p:] and L⁻¹ F[q:]. The lanes hold eight columns.
    """
    degree = len(taps) - 1
    rows = len(root) - degree
    repeated, scratch = complex_lanes(scratch, degree + 1)
    band, scratch = complex_lanes(scratch, (rows, degree + 1))
    white, scratch = complex_lanes(scratch, (degree + 1, rows))
    for p in range(degree + 1):
        repeated[p] = splat(taps[p])
        for q in range(p + 1):
            form[p, q] = 0.0
    factor_band(repeated, band)
    for first in range(0, root.shape[1], WIDTH):
        for p in range(degree + 1):
            for j in range(rows):
                entry = load(root[j + p], first)
                for s in range(1, min(degree, j) + 1):
                    entry += band[j, s] * white[p, j - s]
                white[p, j] = entry * band[j, 0].real
            for q in range(p + 1):
                product = inner(white[p], white[q])
                form[p, q] += complex(lane_sum(product.real), lane_sum(product.imag))
