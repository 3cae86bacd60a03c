"""All the roots of a polynomial, by Aberth's method, eight at a time."""

from crossbearing.compiled.elementary import cis
from crossbearing.compiled.intrinsics import (
    abs2,
    any_lane,
    conj,
    lane,
    lane_index,
    splat,
    sqrt,
    where,
)
from crossbearing.compiled.jit import inline, kernel
from crossbearing.compiled.lanes import WIDTH, Lanes
from crossbearing.compiled.linalg import TINY
from crossbearing.compiled.scratch import Scratch, complex_lanes, reals
from crossbearing.dtypes import Complexes

_MOST_SWEEPS = 200  # a safeguard; the method converges cubically


@inline
def _reciprocal(z: Lanes) -> Lanes:
    """1 / z, and 0 at 0."""
    return conj(z) * (1.0 / (abs2(z) + TINY))


@kernel
def find_roots(taps: Complexes, roots: Complexes, scratch: Scratch) -> None:
    """The zeros of Σᵢ taps[i] zⁱ, each until the polynomial there is lost in rounding error."""
    degree = len(roots)
    guesses, scratch = complex_lanes(scratch, (degree + WIDTH - 1) // WIDTH)
    sizes, scratch = reals(scratch, degree + 1)
    for i in range(degree + 1):
        sizes[i] = abs(taps[i].real) + abs(taps[i].imag)
    for v in range(len(guesses)):  # near the unit circle, in turn inside and outside
        index = lane_index() + v * WIDTH
        guesses[v] = (1.0 + cis(0.5 * index).real / (1.0 + 0.5 * degree)) * cis(
            (index + 0.3) / degree
        )
    for i in range(degree):
        roots[i] = lane(guesses[i // WIDTH], i % WIDTH)
    for _ in range(_MOST_SWEEPS):
        moving = False
        for v in range(len(guesses)):
            z = guesses[v]
            # Outside the circle, evaluate the reversed polynomial at 1/z, which cannot overflow.
            outer = abs2(z) > 1.0
            w = where(outer, _reciprocal(z), z)
            value = slope = splat(0j)
            bound, radius = splat(0.0), sqrt(abs2(w))
            for i in range(degree + 1):
                slope = slope * w + value
                value = value * w + where(outer, taps[i], taps[degree - i])
                bound = bound * radius + where(outer, sizes[i], sizes[degree - i])
            rough = (abs2(value) > 1e-30 * bound * bound) & (lane_index() < degree - v * WIDTH)
            if not any_lane(rough):
                continue
            moving = True
            pull = slope * _reciprocal(value)
            pull = where(outer, w * (degree - w * pull), pull)  # p'(z) / p(z)
            for i in range(degree):
                pull -= _reciprocal(z - roots[i])
            guesses[v] = where(rough, z - _reciprocal(pull), z)
            for i in range(min(WIDTH, degree - v * WIDTH)):
                roots[v * WIDTH + i] = lane(guesses[v], i)
        if not moving:
            break
