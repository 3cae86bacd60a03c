"""The distinct separations of an array's sensors. A regular array has far fewer than pairs."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_DECIMALS = 12  # of a wavelength
_PAIRS_EACH = 2  # a term for a baseline costs about as much as this many for pairs


class Baselines(NamedTuple):
    ends: NDArray[np.int64]  # (baselines, 2): one pair of sensors m ≥ n for each
    of_pair: NDArray[np.int64]  # (sensors, sensors): in the lower triangle, each pair's baseline


def baselines(positions: NDArray[np.float64]) -> Baselines:
    """For ``(sensors, 3)`` positions in wavelengths."""
    return _baselines(positions.tobytes())


@functools.lru_cache(maxsize=16)
def _baselines(stored: bytes) -> Baselines:
    positions = np.frombuffer(stored).reshape(-1, 3)
    m, n = np.tril_indices(len(positions))
    separations = np.round(positions[m] - positions[n], _DECIMALS)
    order = np.lexsort(separations.T)  # several times faster than np.unique along an axis
    new = np.diff(separations[order], axis=0, prepend=np.inf).any(axis=1)
    m, n = m[order], n[order]
    of_pair = np.zeros((len(positions), len(positions)), np.int64)
    of_pair[m, n] = np.cumsum(new) - 1
    return Baselines(np.column_stack([m[new], n[new]]), of_pair)


NONE_SHARED = Baselines(np.empty((0, 2), np.int64), np.empty((0, 0), np.int64))


def shared_baselines(positions: NDArray[np.float64]) -> Baselines:
    """The `baselines`, if so many pairs share each that a sum over them is the cheaper one."""
    found = baselines(positions)
    return found if _PAIRS_EACH * len(found.ends) < found.of_pair.size / 2 else NONE_SHARED
