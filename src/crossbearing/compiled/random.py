"""Counter-based random numbers: each depends on the seed and its position in the stream alone."""

from typing import TypeAlias

import numpy as np

from crossbearing.compiled.elementary import cis, log, random_fraction
from crossbearing.compiled.intrinsics import counters, lane, sqrt
from crossbearing.compiled.jit import inline
from crossbearing.compiled.lanes import WIDTH, Lanes
from crossbearing.dtypes import Integers

Stream: TypeAlias = Integers  # one element: the position

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


@inline
def _mix(position: Lanes) -> Lanes:
    """The SplitMix64 generator of Steele, Lea and Flood, at any position."""
    state = position * _GOLDEN
    state = (state ^ state >> 30) * _FIRST
    state = (state ^ state >> 27) * _SECOND
    return state ^ state >> 31


@inline
def restart(stream: Stream, seed: int) -> None:
    stream[0] = lane(_mix(counters(seed) + 1), 0) >> np.uint64(2)


@inline
def uniform(stream: Stream) -> Lanes:
    """Eight draws from [0, 1)."""
    stream[0] += WIDTH
    return random_fraction(_mix(counters(stream[0])))


@inline
def normal_pair(stream: Stream) -> Lanes:
    """Sixteen standard normal draws, as real and imaginary parts (Box and Muller)."""
    return sqrt(-2.0 * log(1.0 - uniform(stream))) * cis(uniform(stream))
