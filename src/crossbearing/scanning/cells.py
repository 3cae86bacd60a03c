"""Sums over the cells of a spectrogram, which is ``(channels, frames, bins)``.

A scan passes over every cell several times, and cuts a busy band a thousand times a second. Those
loops are compiled, and run without Python's lock so that chunks can be shared among threads.
"""

import numpy as np
from numpy.typing import NDArray

from crossbearing.scanning.compiling import compiled, helper

Complexes = NDArray[np.complexfloating]
Floats = NDArray[np.floating]
Span = tuple[int, int]

_AT_ONCE = 256  # bins, whose sums stay in the processor's nearest cache


@helper
def _unpack(cells: Complexes, frame: int, low: int, count: int, parts: Floats) -> None:
    """Real and imaginary parts in rows of their own, which vector instructions can work on."""
    for channel in range(len(cells)):
        row, real, imag = cells[channel, frame, low:], parts[0, channel], parts[1, channel]
        for at in range(count):
            real[at], imag[at] = row[at].real, row[at].imag


@helper
def bin_covariances(cells: Complexes, bins: Span, frames: Span) -> Complexes:
    """``(bins, channels, channels)``, each the mean over the frames."""
    channels, share = len(cells), 1 / (frames[1] - frames[0])
    covariance = np.empty((bins[1] - bins[0], channels, channels), np.complex64)
    parts = np.empty((2, channels, _AT_ONCE), np.float32)
    for low in range(bins[0], bins[1], _AT_ONCE):
        count = min(_AT_ONCE, bins[1] - low)
        # A Hermitian matrix fits in a real one, with its imaginary parts above the diagonal.
        sums = np.zeros((channels, channels, count), np.float32)
        for frame in range(frames[0], frames[1]):
            _unpack(cells, frame, low, count, parts)
            for row in range(channels):
                for column in range(channels):
                    a, b, total = parts[0, row], parts[1, row], sums[row, column]
                    c, d = parts[0, column], parts[1, column]
                    if column <= row:
                        for at in range(count):
                            total[at] += a[at] * c[at] + b[at] * d[at]
                    else:
                        for at in range(count):
                            total[at] += b[at] * c[at] - a[at] * d[at]
        for at in range(count):
            matrix = covariance[low - bins[0] + at]
            for row in range(channels):
                matrix[row, row] = sums[row, row, at] * share
                for column in range(row + 1, channels):
                    entry = complex(sums[column, row, at], sums[row, column, at]) * share
                    matrix[row, column], matrix[column, row] = entry, entry.conjugate()
    return covariance


@helper
def frame_covariances(cells: Complexes, floor: Floats, bins: Span, frames: Span) -> Complexes:
    """``(frames, channels, channels)``, each the mean over the bins, divided by their floors."""
    channels, count = len(cells), bins[1] - bins[0]
    covariance = np.empty((frames[1] - frames[0], channels, channels), np.complex64)
    parts, weights = np.empty((2, channels, count), np.float32), np.empty(count, np.float32)
    for at in range(count):
        weights[at] = 1 / (floor[bins[0] + at] * count)
    for frame in range(frames[0], frames[1]):
        _unpack(cells, frame, bins[0], count, parts)
        matrix = covariance[frame - frames[0]]
        for row in range(channels):
            for column in range(row + 1):
                a, b, c, d = parts[0, row], parts[1, row], parts[0, column], parts[1, column]
                real = imag = np.float32(0)
                for at in range(count):
                    real += weights[at] * (a[at] * c[at] + b[at] * d[at])
                    imag += weights[at] * (b[at] * c[at] - a[at] * d[at])
                matrix[row, column], matrix[column, row] = complex(real, imag), complex(real, -imag)
    return covariance


@compiled
def levels(cells: Complexes, weights: Floats, floor: Floats) -> Floats:
    """``(frames, bins)``: the weighted sum of the channels' powers, over the floor."""
    channels, frames, bins = cells.shape
    level = np.zeros((frames, bins), np.float32)
    for frame in range(frames):
        total = level[frame]
        for channel in range(channels):
            row, weight = cells[channel, frame], weights[channel]
            for at in range(bins):
                total[at] += weight * (row[at].real * row[at].real + row[at].imag * row[at].imag)
        for at in range(bins):
            total[at] /= floor[at]
    return level


@helper
def bin_levels(level: Floats, bins: Span, frames: Span) -> Floats:
    """Each bin's mean over the frames."""
    mean, share = np.zeros(bins[1] - bins[0], np.float32), np.float32(1 / (frames[1] - frames[0]))
    for frame in range(frames[0], frames[1]):
        row = level[frame, bins[0] :]
        for at in range(len(mean)):
            mean[at] += share * row[at]
    return mean


@helper
def frame_levels(level: Floats, bins: Span, frames: Span) -> Floats:
    """Each frame's mean over the bins."""
    mean = np.empty(frames[1] - frames[0], np.float32)
    for at in range(len(mean)):
        mean[at] = level[frames[0] + at, bins[0] : bins[1]].sum() / (bins[1] - bins[0])
    return mean


@compiled
def mirror_products(cells: Complexes) -> Complexes:
    """``(channels, bins / 2)``: the mean of X(f) X(-f), by the distance from the centre."""
    channels, frames, bins = cells.shape
    centre = bins // 2
    products = np.zeros((channels, centre), np.complex64)
    for channel in range(channels):
        total = products[channel]
        for frame in range(frames):
            above, below = cells[channel, frame, centre:], cells[channel, frame, centre::-1]
            for at in range(centre):
                total[at] += above[at] * below[at]
        for at in range(centre):
            total[at] /= frames
    return products


@compiled
def subtract_mirrors(cells: Complexes, steps: NDArray[np.intp], leak: Complexes) -> None:
    """Take c conj(X(-f)) from X(f), at those distances above and below the centre.

    `leak` is c, ``(2, channels, steps)``.
    """
    channels, frames, bins = cells.shape
    for channel in range(channels):
        above, below = leak[0, channel], leak[1, channel]
        for frame in range(frames):
            row = cells[channel, frame]
            for at in range(len(steps)):
                high, low = row[bins // 2 + steps[at]], row[bins // 2 - steps[at]]
                row[bins // 2 + steps[at]] = high - above[at] * low.conjugate()
                row[bins // 2 - steps[at]] = low - below[at] * high.conjugate()
