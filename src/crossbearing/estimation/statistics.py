"""From snapshots or a user's covariance to the statistics that the estimators work on."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.compiled.intrinsics import conj, lane_sum, load, splat
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.lanes import WIDTH
from crossbearing.compiled.scratch import Scratch, complex_lanes, complexes

Complexes = NDArray[np.complex128]

_TILE = 32  # vectors of snapshots at a time, so that they stay in cache
_NOT_HERMITIAN = 1e-3
_NEGATIVE = 1e-4  # of the trace; lets a covariance pass that was saved with five digits


class Statistics(NamedTuple):
    covariance: Complexes  # (blocks, sensors, sensors), of unit mean power; zero for a bad block
    scale: NDArray[np.float64]  # (blocks,) the mean power; zero for a bad block

    def take(self, blocks: Any) -> "Statistics":
        return Statistics(self.covariance[blocks], self.scale[blocks])


@PerBlock
def _sample_covariance(
    block: int,
    scratch: Scratch,
    data: NDArray[Any],
    covariances: Complexes,
    scale: NDArray[np.float64],
) -> None:
    """R = Y Yᴴ / N, summed in double precision."""
    _, sensors, snapshots = data.shape
    covariance = covariances[block]
    tile, scratch = complex_lanes(scratch, (sensors, min(_TILE, (snapshots + WIDTH - 1) // WIDTH)))
    tail, scratch = complexes(scratch, WIDTH)
    for m in range(sensors):
        for n in range(m + 1):
            covariance[m, n] = 0.0
    for first in range(0, snapshots, _TILE * WIDTH):
        whole, spare = divmod(min(snapshots - first, _TILE * WIDTH), WIDTH)
        for m in range(sensors):
            for v in range(whole):
                tile[m, v] = load(data[block, m], first + v * WIDTH)
            if spare > 0:
                for i in range(WIDTH):
                    tail[i] = data[block, m, snapshots - spare + i] if i < spare else 0j
                tile[m, whole] = load(tail, 0)
        for m in range(sensors):
            for left in range(m // 2 + 1):  # two columns at a time, so that latencies overlap
                right = m - left
                one = other = splat(0j)
                for v in range(whole + (spare > 0)):
                    one += tile[m, v] * conj(tile[left, v])
                    other += tile[m, v] * conj(tile[right, v])
                covariance[m, left] += complex(lane_sum(one.real), lane_sum(one.imag))
                if right != left:
                    covariance[m, right] += complex(lane_sum(other.real), lane_sum(other.imag))
    power = 0.0
    for m in range(sensors):
        power += covariance[m, m].real / sensors
    usable = 1e-290 < power < math.inf
    scale[block] = power / snapshots if usable else 0.0
    for m in range(sensors):
        covariance[m, m] = covariance[m, m].real
        for n in range(m + 1):
            covariance[m, n] = covariance[m, n] * (1.0 / power) if usable else 0j
            covariance[n, m] = covariance[m, n].conjugate()


def of_snapshots(data: NDArray[Any]) -> Statistics:
    """For ``(blocks, sensors, snapshots)``."""
    blocks, sensors, _ = data.shape
    data = np.ascontiguousarray(data, np.complex64 if data.dtype == np.complex64 else np.complex128)
    found = Statistics(np.empty((blocks, sensors, sensors), np.complex128), np.empty(blocks))
    _sample_covariance(blocks, data, *found)
    return found


def of_covariance(covariance: NDArray[Any]) -> Statistics:
    """For ``(blocks, sensors, sensors)``. A block that is no covariance matrix is a bad block."""
    covariance = covariance.astype(np.complex128, order="C")
    covariance[~np.isfinite(covariance).all(axis=(1, 2))] = 0
    found = _normalised(covariance)
    mirrored = found.covariance.mT.conj()
    bad = abs(found.covariance - mirrored).max(axis=(1, 2)) > _NOT_HERMITIAN
    covariance = (found.covariance + mirrored) / 2
    bad |= np.linalg.eigvalsh(covariance)[:, 0] < -_NEGATIVE * covariance.shape[-1]
    covariance[bad], found.scale[bad] = 0, 0
    return Statistics(np.ascontiguousarray(covariance), found.scale)


def calibrated(statistics: Statistics, gains: Complexes) -> Statistics:
    """With channel m divided by gains[m]."""
    found = _normalised(statistics.covariance / np.outer(gains, gains.conj()))
    return Statistics(found.covariance, found.scale * statistics.scale)


def _normalised(covariance: Complexes) -> Statistics:
    power = np.maximum(np.einsum("bmm->b", covariance).real / covariance.shape[-1], 0)
    return Statistics(covariance / np.where(power > 0, power, np.inf)[:, None, None], power)
