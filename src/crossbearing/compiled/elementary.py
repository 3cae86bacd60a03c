"""Elementary functions on `Lanes`, without branches, good to a few units in the last place."""

import math

from crossbearing.compiled.intrinsics import (
    absolute,
    cartesian,
    from_bits,
    maximum,
    minimum,
    splat,
    sqrt,
    to_bits,
    where,
)
from crossbearing.compiled.jit import inline, kernel
from crossbearing.compiled.lanes import Lanes

_ROUNDER = 1.5 * 2.0**52  # adding this leaves the nearest integer in the lowest bits
_LN2 = math.log(2)
_LN2_HIGH = math.floor(_LN2 * 2**32) / 2**32  # short enough that its multiples are exact
_LN2_LOW = 1.9082149292705877e-10  # ln 2 less that
_BITS_OF_ONE = 0x3FF0000000000000
_BITS_OF_ROOT_HALF = 0x3FE6A09E667F3BCD

# Taylor coefficients, highest power first
_SINE = tuple((-1) ** k * math.tau ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(8))[
    ::-1
]
_COSINE = tuple((-1) ** k * math.tau ** (2 * k) / math.factorial(2 * k) for k in range(8))[::-1]
_EXPONENTIAL = tuple(1 / math.factorial(k) for k in range(14))[::-1]
_ARTANH = tuple(2 / (2 * k + 1) for k in range(10))[::-1]


@inline
def _polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    """For an even number of coefficients, as two chains in x² so that their latencies overlap."""
    odd, even = splat(coefficients[0]), splat(coefficients[1])
    for i in range(2, len(coefficients), 2):
        odd, even = odd * (x * x) + coefficients[i], even * (x * x) + coefficients[i + 1]
    return odd * x + even


@inline
def nearest(x: Lanes) -> Lanes:
    """The nearest whole number, for |x| below 2⁵¹."""
    return (x + _ROUNDER) - _ROUNDER


@inline
def cis(turns: Lanes) -> Lanes:
    """exp(j 2π turns)."""
    shifted = 4.0 * turns + _ROUNDER
    rest = turns - 0.25 * (shifted - _ROUNDER)
    cosine = to_bits(_polynomial(_COSINE, rest * rest))
    sine = to_bits(rest * _polynomial(_SINE, rest * rest))
    # Times j to the number of quarter turns: swap the parts if that is odd, and set their signs.
    quarters = to_bits(shifted)
    swap = (cosine ^ sine) & (0 - (quarters & 1))
    real = cosine ^ swap ^ ((quarters + 1) >> 1 << 63)
    return cartesian(from_bits(real), from_bits(sine ^ swap ^ (quarters >> 1 << 63)))


@inline
def log(x: Lanes) -> Lanes:
    """Natural logarithm of a positive, finite, normal number."""
    biased = (to_bits(x) + (_BITS_OF_ONE - _BITS_OF_ROOT_HALF)) >> 52
    mantissa = from_bits(to_bits(x) - ((biased - 1023) << 52))  # from √½ to √2
    exponent = from_bits(to_bits(_ROUNDER) + biased) - (_ROUNDER + 1023)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return exponent * _LN2 + ratio * _polynomial(_ARTANH, ratio * ratio)


@inline
def exp(x: Lanes) -> Lanes:
    """eˣ; zero below -700, and held at its value there above 700."""
    bounded = minimum(maximum(x, -700.0), 700.0)
    shifted = bounded * (1 / _LN2) + _ROUNDER
    doublings = shifted - _ROUNDER
    rest = bounded - doublings * _LN2_HIGH - doublings * _LN2_LOW
    scale = from_bits((to_bits(shifted) + 1023) << 52)
    return where(x < -700.0, 0.0, scale * _polynomial(_EXPONENTIAL, rest))


@inline
def random_fraction(bits: Lanes) -> Lanes:
    """A number in [0, 1) from the upper 52 of 64 bits."""
    return from_bits(bits >> 12 | _BITS_OF_ONE) - 1.0


@kernel
def arctan2(y: Lanes, x: Lanes) -> Lanes:
    """In radians. Three halvings of the angle leave one that a short series gives to 1e-14."""
    t = y / (sqrt(x * x + y * y) + absolute(x) + 1e-300)
    for _ in range(2):
        t = t / (1.0 + sqrt(1.0 + t * t))
    series = splat(0.0)
    for k in range(19, 0, -2):
        series = 1.0 / k - t * t * series
    angle = 8.0 * t * series
    return where(x < 0.0, where(y < 0.0, -math.pi, math.pi) - angle, angle)
