"""A block's covariance in whitened noise, its eigenvalues, and the rank of its signal. Kernels."""

import math
from typing import NamedTuple

from crossbearing.compiled.eigen import leading_eigenpairs
from crossbearing.compiled.jit import inline, kernel
from crossbearing.compiled.linalg import cholesky, congruence, invert_triangle
from crossbearing.compiled.scratch import Scratch, complexes, reals
from crossbearing.dtypes import Complexes, Floats
from crossbearing.inference.priors import NOISE_KNOWN_TO

LOADING = 1e-10  # of the mean power: white noise that hides rounding errors in noise-free data
KNOWN_NOISE_SAMPLES = NOISE_KNOWN_TO**-2  # a given noise power is worth so many samples of noise
_SPARE_STEPS = 32  # of Lanczos's method, beyond two for each eigenvalue that is wanted


class Whitened(NamedTuple):
    """W R Wᴴ and its leading eigenpairs, where W is `mixing`, if in use, times the `weights`."""

    covariance: Complexes
    weights: Floats  # 0 for a sensor that is left out
    mixing: Complexes  # the matrix, and its conjugate transpose
    values: Floats
    vectors: Complexes  # rows
    noise_powers: Floats  # the diagonal of the noise covariance, which averages 1


@inline
def new_whitened(
    scratch: Scratch, sensors: int, snapshots: float, most: int
) -> tuple[Whitened, Scratch]:
    """With room for a rank of `most`."""
    squares, scratch = complexes(scratch, (3, sensors, sensors))
    steps = min(sensors, 2 * int(snapshots) + 2, 2 * most + _SPARE_STEPS)
    vectors, scratch = complexes(scratch, (min(most, steps), sensors))
    rows, scratch = reals(scratch, (3, sensors))
    return Whitened(squares[0], rows[0], squares[1:], rows[1, :steps], vectors, rows[2]), scratch


@kernel
def whiten(
    sample: Complexes, live: Floats, noise: Complexes, white: Whitened, scratch: Scratch
) -> float:
    """Fill `white`, and return the logarithm of the noise covariance's determinant.

    That covariance is `noise`, which is spoilt. If it has no rows, it is diagonal, and is taken
    from ``white.noise_powers``.
    """
    sensors, weights, determinant = len(live), white.weights, 0.0
    for m in range(len(noise)):
        white.noise_powers[m] = noise[m, m].real
        for n in range(m + 1):
            noise[m, n] = noise[m, n] if live[m] * live[n] > 0.0 else (m == n) + 0j
    cholesky(noise, LOADING)
    for m in range(sensors):
        root = noise[m, m].real if len(noise) > 0 else math.sqrt(white.noise_powers[m])
        weights[m] = live[m] if len(noise) > 0 else live[m] / root
        determinant += 2.0 * live[m] * math.log(root)
    for m in range(sensors):
        for n in range(sensors):
            scale = weights[m] * weights[n]
            white.covariance[m, n] = complex(scale * sample[m, n].real, scale * sample[m, n].imag)
    if len(noise) > 0:
        invert_triangle(noise, white.mixing[0], white.mixing[1])
        congruence(white.mixing[0], white.covariance, scratch)
    trace = 0.0
    for m in range(sensors):
        trace += white.covariance[m, m].real
    for m in range(sensors):
        white.covariance[m, m] += LOADING * live[m] * trace / sensors
    leading_eigenpairs(white.covariance, white.values, white.vectors, scratch)
    return determinant


@kernel
def trailing_sum(white: Whitened, rank: int) -> float:
    """The sum of the eigenvalues beyond the `rank`."""
    total = 0.0
    for m in range(len(white.weights)):
        total += white.covariance[m, m].real
    floor = 0.5 * LOADING * total / len(white.weights)
    for k in range(rank):
        total -= white.values[k]
    return max(total, floor)


@kernel
def demote(white: Whitened, first: int, last: int) -> None:
    """Move the eigenpair at place `first` to place `last`, behind those between them."""
    for k in range(first, last):
        white.values[k], white.values[k + 1] = white.values[k + 1], white.values[k]
        for m in range(len(white.weights)):
            white.vectors[k, m], white.vectors[k + 1, m] = (
                white.vectors[k + 1, m],
                white.vectors[k, m],
            )


@inline
def eigenvalue_threshold(dimensions: int, false_alarm: float) -> float:
    """The gain in likelihood that the largest eigenvalue of white noise stays under, (M3).

    Its edge is at 2M nats. Tracy and Widom's law gives the tail past that as about
    exp(-4/3 t^(3/2)) / 50, which is set to a tenth of the `false_alarm`.
    """
    t = (0.75 * max(-math.log(5.0 * false_alarm), 1.0)) ** (2 / 3)
    return 2.0 * dimensions + 2.0 * t * float(dimensions) ** (1 / 3) + 0.5 * t * t


@kernel
def likeliest_rank(
    white: Whitened,
    sensors: int,
    snapshots: float,
    effective: float,
    known_noise: float,
    false_alarm: float,
    lowest: int,
) -> tuple[int, float]:
    """The rank, from `lowest` up, with the least cost (M3), and that cost.

    With fewer snapshots than sensors the two change places. Eigenvalues that differ by more than
    sampling explains are held against a rank as if there were only `effective` snapshots.
    """
    longer, shorter = max(snapshots, float(sensors)), min(int(snapshots), sensors)
    prior = KNOWN_NOISE_SAMPLES if known_noise > 0.0 else 0.0
    highest = min(shorter - (prior == 0.0), sensors - 1, len(white.vectors))
    rest, signal, logs = trailing_sum(white, 0), 0.0, 0.0
    floor, forgiven = 0.5 * LOADING * rest / len(white.weights), 0.0
    if effective < snapshots and snapshots >= 2 * sensors and len(white.values) >= sensors:
        forgiven = 1.0 - effective / snapshots
        for k in range(sensors):
            logs += math.log(max(white.values[k], floor))
    best, least, value = 0, math.inf, math.inf
    for k in range(highest + 1):
        samples, spare = longer * (shorter - k) + prior, sensors - k
        level = (snapshots * rest + prior * known_noise) / samples
        if value * snapshots / longer <= level:
            break
        cost = signal + samples * math.log(level)
        if forgiven > 0.0:
            deviance = snapshots * (spare * math.log(rest / spare) - logs)
            cost -= forgiven * max(deviance - 0.5 * spare * spare, 0.0)
        if cost < least or k <= lowest:
            best, least = k, cost
        value = max(white.values[min(k, len(white.values) - 1)], floor)
        rest, logs = max(rest - value, floor), logs - math.log(value)
        signal += longer * math.log(value * snapshots / longer)
        signal += eigenvalue_threshold(shorter - k, false_alarm) * longer / max(longer - k, 1.0)
    return best, least


@kernel
def recompose(
    white: Whitened, kept: float, level: float, values: Floats, matrix: Complexes
) -> None:
    """The whitened covariance, with new leading `values` and a `kept` share of its other structure.

    The rest of that structure gives way to white noise at the `level`.
    """
    sensors, flat = len(matrix), (1.0 - kept) * level
    for m in range(sensors):
        for n in range(m + 1):
            entry = white.covariance[m, n]
            matrix[m, n] = complex(kept * entry.real, kept * entry.imag)
        matrix[m, m] += flat * (white.weights[m] > 0.0)
        for k in range(len(values)):
            factor = (values[k] - kept * white.values[k] - flat) * white.vectors[k, m]
            for n in range(m + 1):
                matrix[m, n] += factor * white.vectors[k, n].conjugate()
        for n in range(m):
            matrix[n, m] = matrix[m, n].conjugate()
