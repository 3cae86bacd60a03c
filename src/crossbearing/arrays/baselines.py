"""The distinct separations of an array's sensors. A regular array has far fewer than pairs."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_DECIMALS = 12  # of a wavelength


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
    _, first, which = np.unique(separations, return_index=True, return_inverse=True, axis=0)
    of_pair = np.zeros((len(positions), len(positions)), np.int64)
    of_pair[m, n] = which.ravel()
    return Baselines(np.column_stack([m[first], n[first]]), of_pair)
