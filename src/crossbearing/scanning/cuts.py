"""Where a row of bins, or of frames, passes from noise to a signal or from one signal to another.

Levels are powers over the noise floor, so noise alone is 1. A signature is a whitened covariance
less the noise's, which is the identity: it says where a signal comes from, whatever the array.
"""

import math

import numpy as np

from crossbearing.scanning.cells import Complexes, Floats, Span
from crossbearing.scanning.compiling import helper

FAINTEST = 0.5
"""The least signal-to-noise ratio, in its own band, at which a signal is looked for."""
CLEAR = 3.0
"""No test is for a stronger signal than this, so that one 10 dB over the noise always passes."""
SAME = 0.03
"""The `distance` within which two signatures are one emitter's: about a tenth of a beam."""
LONGEST_PAUSE = 3
"""In frames. Another signal's switching on can hide a signal for so long."""
_SWITCH_NATS = 7.0  # each start and end; noise passes both about once in a million places
_VALLEY = 4.0  # the peaks on both sides stand this many times over it
_SURGE = 3.0  # times the usual level; a Gaussian signal of few snapshots needs more
_JUMP = 0.25  # the `distance` of signatures about a third of a beam apart


@helper
def runs(level: Floats, samples: float) -> list[Span]:
    """The likeliest spans that hold a signal, by Viterbi's algorithm.

    Each level is a mean of `samples` independent powers. The signal that it is tested for is the
    faintest that so many can show, or a fainter one if that is present throughout.
    """
    snr, typical = min(max(8 / math.sqrt(samples), FAINTEST), CLEAR), 0.0
    for value in level:
        typical += (value - 1) / len(level)
    if typical > FAINTEST / 2:
        snr = min(snr, max(typical, FAINTEST))
    slope, offset = samples * snr / (1 + snr), samples * math.log1p(snr)
    odds, last = np.empty(len(level)), 0.0
    for at in range(len(level)):
        odds[at] = last = min(max(last, -_SWITCH_NATS), _SWITCH_NATS) + slope * level[at] - offset
    spans = []
    end = len(level) if last > 0 else 0
    for at in range(len(level) - 2, -1, -1):
        if end and odds[at] < -_SWITCH_NATS:
            spans.append((at + 1, end))
            end = 0
        elif not end and odds[at] > _SWITCH_NATS:
            end = at + 1
    if end:
        spans.append((0, end))
    return spans


@helper
def valleys(level: Floats, frames: int) -> list[Span]:
    """`level`, divided at each dip that is deeper than a signal's fluctuation over `frames`."""
    least = _VALLEY * math.exp(3 / math.sqrt(frames))
    spans = []
    start, peak, bottom = 0, 0.0, 0
    for at in range(len(level)):
        floor = max(level[bottom], 1.0)
        if min(peak, level[at]) > least * floor:
            spans.append((start, bottom))
            start, peak = bottom, 0.0
        if level[at] > peak:
            peak, bottom = level[at], at
        elif level[at] < level[bottom]:
            bottom = at
    spans.append((start, len(level)))
    return spans


@helper
def surges(level: Floats, snapshots: float) -> list[Span]:
    """`level`, divided where it rises far over its usual value, and where it falls back.

    A strong neighbour that switches on or off spills into a single frame, and a burst may start on
    top of a weaker signal. Each level comes from so many `snapshots` of one signal.
    """
    usual = math.inf
    for _ in range(2):  # a geometric mean, and then that of the levels that are not far over it
        total = count = 0.0
        for value in level:
            if value <= _SURGE * usual:
                total, count = total + math.log(max(value, 1.0)), count + 1
        usual = math.exp(total / count)
    limit = usual * (_SURGE + 10 / snapshots)
    spans = []
    start = 0
    for at in range(1, len(level)):
        if (level[at] > limit) != (level[at - 1] > limit):
            spans.append((start, at))
            start = at
    spans.append((start, len(level)))
    return spans


@helper
def signatures(covariance: Complexes, floor: Floats, whitener: Complexes) -> Complexes:
    """``(places, channels²)``, from a covariance and a floor for each place."""
    count, channels, _ = covariance.shape
    found = np.empty((count, channels * channels), np.complex64)
    half = np.empty(channels, np.complex64)
    for at in range(count):
        for row in range(channels):
            for column in range(channels):
                total = np.complex64(0)
                for k in range(channels):
                    total += whitener[row, k] * covariance[at, k, column]
                half[column] = total * (np.float32(1) / floor[at])
            for column in range(row + 1):
                total = np.complex64(-1 if row == column else 0)
                for k in range(channels):
                    total += half[k] * whitener[k, column]
                found[at, column * channels + row] = total.conjugate()
                found[at, row * channels + column] = total
    return found


@helper
def jumps(signatures: Complexes, snapshots: float, skip: int, width: int) -> list[Span]:
    """``(places, channels²)``, divided where the direction changes abruptly.

    Each place has `snapshots`. The `width` places on either side of a cut are compared, leaving out
    the `skip` nearest ones, which a window may blur.
    """
    count, size = signatures.shape
    # A place that is far stronger than its neighbours must not speak for them.
    weights = np.empty(count)
    for at in range(count):
        weights[at] = 1 / (math.sqrt(inner(signatures[at], signatures[at])) + math.sqrt(size))
    sides, places = np.empty((2, size), np.complex64), np.empty(2)
    spans = []
    start, best, highest = 0, 0, _JUMP
    for at in range(skip + 2, count - skip - 1):
        for side in range(2):
            first = at + skip if side else max(at - skip - width, 0)
            last = min(at + skip + width, count) if side else at - skip
            total = 0.0
            for place in range(first, last):
                total += weights[place]
            sides[side], places[side] = 0, last - first
            for place in range(first, last):
                share = np.float32(weights[place] / total)
                for entry in range(size):
                    sides[side, entry] += share * signatures[place, entry]
        if best and at >= best + skip + width:
            spans.append((start, best))
            start, best, highest = best, 0, _JUMP
        apart = distance(sides[0], snapshots * places[0], sides[1], snapshots * places[1])
        if apart > highest:
            best, highest = at, apart
    if best:
        spans.append((start, best))
    spans.append((best or start, count))
    return spans


@helper
def distance(first: Complexes, of_first: float, second: Complexes, of_second: float) -> float:
    """One less the cosine of two flattened signatures, beyond what their snapshots explain."""
    one, other = math.sqrt(inner(first, first)) + 1e-9, math.sqrt(inner(second, second)) + 1e-9
    channels = math.sqrt(len(first))
    by_chance = scatter(one, of_first, channels) + scatter(other, of_second, channels)
    return 1 - inner(first, second) / (one * other) - by_chance


@helper
def scatter(size: float, snapshots: float, channels: float) -> float:
    """Three times the mean by which noise lowers the cosine of a signature whose norm is `size`."""
    return 3 * ((channels - 1) / size + channels**2 / (2 * size**2)) / snapshots


@helper
def inner(first: Complexes, second: Complexes) -> float:
    """The real part of the inner product."""
    total = 0.0
    for at in range(len(first)):
        total += first[at].real * second[at].real + first[at].imag * second[at].imag
    return total
