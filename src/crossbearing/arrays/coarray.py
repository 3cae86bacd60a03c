"""The co-array: an array's distinct baselines. A regular array has far fewer than pairs."""

import functools
from typing import NamedTuple

import numpy as np

from crossbearing.dtypes import Floats, Integers

_DECIMALS = 12  # of a wavelength
_PAIRS_EACH = 2  # a term for a baseline costs about as much as this many for pairs


class CoArray(NamedTuple):
    ends: Integers  # (baselines, 2): one pair of sensors m ≥ n for each
    of_pair: Integers  # (sensors, sensors): in the lower triangle, each pair's baseline


def coarray_of(positions: Floats) -> CoArray:
    """For ``(sensors, 3)`` positions in wavelengths."""
    return _coarray(positions.tobytes())


@functools.lru_cache(maxsize=16)
def _coarray(stored: bytes) -> CoArray:
    positions = np.frombuffer(stored).reshape(-1, 3)
    m, n = np.tril_indices(len(positions))
    separations = np.round(positions[m] - positions[n], _DECIMALS)
    order = np.lexsort(separations.T)  # several times faster than np.unique along an axis
    new = np.diff(separations[order], axis=0, prepend=np.inf).any(axis=1)
    m, n = m[order], n[order]
    of_pair = np.zeros((len(positions), len(positions)), np.int64)
    of_pair[m, n] = np.cumsum(new) - 1
    return CoArray(np.column_stack([m[new], n[new]]), of_pair)


def every_pair(sensors: int) -> CoArray:
    """As if no two pairs of sensors had one separation."""
    ends, of_pair = np.tril_indices(sensors), np.zeros((sensors, sensors), np.int64)
    of_pair[ends] = np.arange(len(ends[0]))
    return CoArray(np.column_stack(ends), of_pair)


NONE_SHARED = CoArray(np.empty((0, 2), np.int64), np.empty((0, 0), np.int64))


def redundant_coarray(positions: Floats) -> CoArray:
    """The co-array, if so many pairs share each that a sum over them is the cheaper one."""
    found = coarray_of(positions)
    return found if _PAIRS_EACH * len(found.ends) < found.of_pair.size / 2 else NONE_SHARED
