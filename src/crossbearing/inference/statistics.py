"""From snapshots or a user's covariance to the statistics that the estimators work on."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.compiled.intrinsics import conj, lane_sum, load, splat
from crossbearing.compiled.jit import Output, PerBlock, kernel
from crossbearing.compiled.lanes import WIDTH
from crossbearing.compiled.linalg import cholesky
from crossbearing.compiled.scratch import Scratch, complex_lanes, complexes
from crossbearing.dtypes import Complexes, Floats

_TILE = 32  # vectors of snapshots at a time, so that they stay in cache
_SLACK = 1e-4  # of the mean power an entry: lets a covariance pass that was saved with five digits
_ROUNDED = 0.01  # of the largest eigenvalue: the most that rounding is taken to move another by
_BURIED = 10.0  # times the rounding error: the noise that is added to hide it


class Statistics(NamedTuple):
    covariance: Complexes  # (blocks, sensors, sensors), of unit mean power; zero for a bad block
    scale: Floats  # (blocks,) the mean power; zero for a bad block
    mean: Complexes  # (blocks, sensors), on the covariance's scale; zero if it is unknown

    @property
    def power(self) -> Floats:
        """The `scale`, with NaN for a bad block."""
        return np.where(self.scale > 0, self.scale, np.nan)

    def take(self, blocks: Any) -> "Statistics":
        return Statistics(self.covariance[blocks], self.scale[blocks], self.mean[blocks])


@PerBlock
def _sample_covariance(
    block: int,
    scratch: Scratch,
    data: NDArray[Any],
    covariances: Output[Complexes],
    scale: Output[Floats],
    means: Output[Complexes],
) -> None:
    """R = Y Yᴴ / N and the mean, summed in double precision."""
    _, sensors, snapshots = data.shape
    covariance = covariances[block]
    tile, scratch = complex_lanes(scratch, (sensors, min(_TILE, (snapshots + WIDTH - 1) // WIDTH)))
    tail, scratch = complexes(scratch, WIDTH)
    for m in range(sensors):
        means[block, m] = 0.0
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
            total = splat(0j)
            for v in range(whole + (spare > 0)):
                total += tile[m, v]
            means[block, m] += complex(lane_sum(total.real), lane_sum(total.imag))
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
    scale[block] = _normalise(covariance) / snapshots
    for m in range(sensors):
        means[block, m] *= 1.0 / (snapshots * math.sqrt(scale[block]))


@PerBlock
def _given_covariance(
    block: int,
    scratch: Scratch,
    given: NDArray[Any],
    covariances: Output[Complexes],
    scale: Output[Floats],
    means: Output[Complexes],
) -> None:
    covariance, sensors = covariances[block], given.shape[1]
    factor, scratch = complexes(scratch, (sensors, sensors))
    skew = 0.0
    for m in range(sensors):
        for n in range(m + 1):
            entry, mirrored = given[block, m, n], given[block, n, m].conjugate()
            covariance[m, n] = 0.5 * entry + 0.5 * mirrored
            skew += abs(entry.real - mirrored.real) + abs(entry.imag - mirrored.imag)
    power = _normalise(covariance)
    for m in range(sensors):
        for n in range(m + 1):
            factor[m, n] = covariance[m, n] + _SLACK * sensors * (m == n)
    cholesky(factor, 0.0)
    usable = skew < _SLACK * power * sensors**2
    for m in range(sensors):
        means[block, m] = 0.0
        usable &= factor[m, m].real > 1e-10
    scale[block] = power if usable else 0.0
    for m in range(0 if usable else sensors):
        for n in range(sensors):
            covariance[m, n] = 0.0


@kernel
def _normalise(covariance: Complexes) -> float:
    """Complete a lower triangle at unit mean power. Returns the power that it had, or clears it."""
    sensors, power = len(covariance), 0.0
    for m in range(sensors):
        power += covariance[m, m].real / sensors
    usable = 1e-290 < power < math.inf
    for m in range(sensors):
        covariance[m, m] = covariance[m, m].real
        for n in range(m + 1):
            covariance[m, n] = covariance[m, n] * (1.0 / power) if usable else 0j
            covariance[n, m] = covariance[m, n].conjugate()
    return power if usable else 0.0


def as_complex(values: Any) -> Any:
    """In a layout that the kernels take. An array on a GPU already has one."""
    if not isinstance(values, np.ndarray):
        return values
    single = values.dtype == np.complex64
    return np.ascontiguousarray(values, np.complex64 if single else np.complex128)


def of_snapshots(data: NDArray[Any]) -> Statistics:
    """For ``(blocks, sensors, snapshots)``."""
    return _gather(_sample_covariance, data)


def of_covariance(covariance: NDArray[Any]) -> Statistics:
    """For ``(blocks, sensors, sensors)``. A block that is no covariance matrix is a bad block."""
    found = _gather(_given_covariance, covariance)
    for block in np.flatnonzero(found.scale == 0) if isinstance(covariance, np.ndarray) else ():
        # Rounding makes the zero eigenvalues of a covariance slightly negative. White noise that
        # buries them moves no direction.
        given = covariance[block : block + 1]
        low, *_, high = np.linalg.eigvalsh(np.nan_to_num(given[0], posinf=0, neginf=0))
        if -_ROUNDED * high < low < 0:
            loaded = _gather(_given_covariance, given - _BURIED * low * np.eye(given.shape[1]))
            found.covariance[block], found.scale[block] = loaded.covariance[0], loaded.scale[0]
    return found


def _gather(blockwise: PerBlock, values: NDArray[Any]) -> Statistics:
    blocks, sensors, _ = values.shape
    found = Statistics(
        np.empty((blocks, sensors, sensors), np.complex128),
        np.empty(blocks),
        np.empty((blocks, sensors), np.complex128),
    )
    blockwise(blocks, as_complex(values), *found)
    return found


def calibrated(statistics: Statistics, gains: Complexes) -> Statistics:
    """With channel m divided by gains[m]."""
    found = of_covariance(statistics.covariance / np.outer(gains, gains.conj()))
    size = np.sqrt(np.where(found.scale > 0, found.scale, 1))[:, None]
    return Statistics(
        found.covariance, found.scale * statistics.scale, statistics.mean / gains / size
    )
