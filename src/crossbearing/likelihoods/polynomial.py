"""Equation (9) on a uniform line, through the polynomial b(z) of (10) and the matrix B of (11).

With R = F Fᴴ and the banded Bᴴ B = L Lᴴ, the cost tr(P_B R) is ‖L⁻¹ Bᴴ F‖²: a sum of squares that
needs D exponentials, and stays finite when two roots meet. `taps` are the coefficients of b(z) by
rising power, the conjugates of the paper's b₀ ... b_D.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.compiled.elementary import cis
from crossbearing.compiled.intrinsics import abs2, cartesian, conj, maximum, splat, sqrt
from crossbearing.compiled.jit import implements, kernel
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.compiled.linalg import cholesky
from crossbearing.compiled.scratch import Scratch, complex_lanes
from crossbearing.dtypes import Complexes
from crossbearing.likelihoods import protocol


class Polynomial(NamedTuple):
    """Table II. A candidate's first coordinate is sin θ, and its cost is N tr(P_B R)."""

    root: Complexes  # F, from `square_root`
    spacing: float  # wavelengths


@kernel
def square_root(
    covariance: Complexes, order: NDArray[np.intp], snapshots: float, root: Complexes
) -> float:
    """Fill the lower triangle of `root` so that F Fᴴ is N R in the unit returned, ‖R‖ / M.

    That unit is the power of a lone strong source, so that a tolerance on the cost means what it
    does in the paper, whatever the scale of the data. The sensors are taken in `order`.
    """
    sensors, squares = len(covariance), 0.0
    for m in range(sensors):
        for n in range(sensors):
            squares += covariance[m, n].real ** 2 + covariance[m, n].imag ** 2
    unit = math.sqrt(squares) / sensors
    for m in range(sensors):
        for n in range(root.shape[1]):
            entry = covariance[order[m], order[n]] + 1e-13 * (m == n) if n <= m else 0j
            root[m, n] = entry * (snapshots / unit)
    cholesky(root, 1e-14)
    return unit


@kernel
def factor_band(taps: LaneArray, band: LaneArray) -> None:
    """The Cholesky factor of the Toeplitz Bᴴ B, with its rows scaled for forward substitution.

    band[j, 0] is 1 / L[j, j], and band[j, s] is -L[j, j - s].
    """
    degree, last = len(taps) - 1, len(band) - 1
    for s in range(degree + 1):  # the last row holds the diagonals of Bᴴ B until it is needed
        total = splat(0j)
        for i in range(degree + 1 - s):
            total += taps[i] * conj(taps[i + s])
        band[last, s] = total
    for j in range(last + 1):
        reach, pivot = min(degree, j), band[last, 0].real
        floor = 1e-15 * pivot
        for s in range(reach, 0, -1):
            total = -band[last, s]
            for t in range(s + 1, reach + 1):
                total += band[j, t] * conj(band[j - s, t - s])
            band[j, s] = total * band[j - s, 0].real
            pivot -= abs2(band[j, s])
        band[j, 0] = cartesian(1.0 / sqrt(maximum(pivot, floor)), 0.0)


@implements(protocol.cost_of, Polynomial)
def _cost(model: Polynomial, candidates: LaneArray, scratch: Scratch) -> Lanes:
    root, degree = model.root, len(candidates)
    sensors = len(root)
    taps, scratch = complex_lanes(scratch, degree + 1)
    band, scratch = complex_lanes(scratch, (sensors - degree, degree + 1))
    white, scratch = complex_lanes(scratch, (sensors - degree, sensors))
    taps[0] = splat(1.0 + 0j)
    for k in range(degree):  # (10), one root at a time
        zero = cis(model.spacing * candidates[k, 0])
        taps[k + 1] = taps[k]
        for i in range(k, 0, -1):
            taps[i] = taps[i - 1] - zero * taps[i]
        taps[0] *= -zero
    factor_band(taps, band)

    # Row j of L⁻¹ Bᴴ F. F is triangular, so that row ends at column j + D.
    total = splat(0.0)
    for j in range(sensors - degree):
        row, scale = white[j], band[j, 0].real
        for i in range(degree):
            s = degree - i
            tap, back = taps[i], band[j, s] if s <= j else splat(0j)
            earlier, known = white[max(j - s, 0)], j + i + 1 if s <= j else 0
            for n in range(j + degree + 1):
                entry = (row[n] if i > 0 else splat(root[j + degree, n])) + tap * root[j + i, n]
                if n < known:
                    entry += back * earlier[n]
                if s == 1:
                    entry *= scale
                    total += abs2(entry)
                row[n] = entry
    return total
