"""What each box holds, and whether that is only the sidelobes of a stronger one."""

import math
from typing import NamedTuple

import numpy as np

from crossbearing.scanning import cuts
from crossbearing.scanning.boxes import View, boxes, covariances_in
from crossbearing.scanning.cells import Complexes, Floats, Span, bin_levels
from crossbearing.scanning.compiling import compiled, helper
from crossbearing.scanning.spectrogram import BINS_PER_SNAPSHOT

Band = tuple[float, float, float]
"""The lower edge of the occupied band, the centre of the power, and the upper edge. Bin k spans
from k to k + 1."""

_OCCUPIED = 0.99  # the share of the power in an occupied bandwidth, as the ITU defines it
_STRONGEST_SIDELOBE = 0.1  # of its signal's density; that of a square pulse has 0.05
# A signal's skirts are uneven. They are taken to be there if they have these shares of a piece's
# density: on average on the far side, and in most bins on the way.
_BEYOND, _BETWEEN = 0.2, 0.3
_ITERATIONS = 12  # of the power method, which leave a source half as strong at -72 dB


class Piece(NamedTuple):
    """Its matrices cover only its occupied band, since its skirts hold its neighbours too."""

    low: int
    frames: Span
    energy: Floats
    """Over the noise, in each bin from `low` up."""
    cells: int
    covariance: Complexes
    """The sum over the cells."""
    signature: Complexes
    band: Band
    density: float
    """The mean energy of a cell."""
    direction: Complexes
    """The whitened response of its strongest source."""


@helper
def band_of(energy: Floats, low: int) -> Band:
    total, below, moment, first, last = energy.sum(), 0.0, 0.0, 0.0, 0.0
    lower, upper = total * (1 - _OCCUPIED) / 2, total * (1 + _OCCUPIED) / 2
    for at in range(len(energy)):
        if below <= lower < below + energy[at]:
            first = at + (lower - below) / energy[at]
        if below <= upper < below + energy[at]:
            last = at + (upper - below) / energy[at]
        below, moment = below + energy[at], moment + (at + 0.5) * energy[at]
    return low + first, low + moment / total, low + last


@helper
def spill(of: Band, into: Band, bins: int) -> float:
    """The most that a signal's density can be in another band, as a share of that in its own.

    A signal that is switched abruptly has the widest sidelobes, which fall with the square of the
    offset. Sampling folds those beyond one edge of the spectrogram in at the other.
    """
    offset, width = abs((into[0] + into[2]) / 2 - of[1]), of[2] - of[0]
    gap = min(offset, bins - offset) - (into[2] - into[0]) / 2
    return (width / max(gap, width)) ** 2


@compiled
def pieces(view: View) -> list[Piece]:
    """From the densest down, without sidelobes."""
    every = []
    for bins, frames in boxes(view):
        level, energy = bin_levels(view.level, bins, frames), np.empty(bins[1] - bins[0])
        for at in range(len(level)):
            energy[at] = max(level[at] - 1, 0) * view.floor[bins[0] + at] * (frames[1] - frames[0])
        if energy.sum() > 0:
            every.append(_measured(view, bins[0], frames, energy))
    kept = every[:0]
    while every:
        densest = 0
        for at in range(len(every)):
            densest = at if every[at].density > every[densest].density else densest
        piece = every.pop(densest)
        if not _is_sidelobe(view, piece, kept):
            kept.append(piece)
    return kept


@helper
def _measured(view: View, low: int, frames: Span, energy: Floats) -> Piece:
    band, count, channels = band_of(energy, low), frames[1] - frames[0], len(view.whitener)
    first = int(band[0])
    of_bins = covariances_in(view, (first, max(math.ceil(band[2]), first + 1)), frames)
    covariance = np.zeros((channels, channels), np.complex128)
    over_floor = np.zeros((1, channels, channels), np.complex64)
    for at in range(len(of_bins)):
        for row in range(channels):
            for column in range(channels):
                covariance[row, column] += count * of_bins[at, row, column]
                over_floor[0, row, column] += of_bins[at, row, column] / view.floor[first + at]
    signature = cuts.signatures(over_floor, np.full(1, len(of_bins), np.float32), view.whitener)[0]
    direction, loudest = np.zeros(channels, np.complex64), 0
    for row in range(channels):
        if signature[row * (channels + 1)].real > signature[loudest * (channels + 1)].real:
            loudest = row
    direction[loudest] = 1
    for _ in range(_ITERATIONS):
        direction = _unit(_times(signature, direction))
    density = energy.sum() / (count * (band[2] - band[0]))
    cells = count * len(of_bins)
    return Piece(low, frames, energy, cells, covariance, signature, band, density, direction)


@helper
def _times(signature: Complexes, vector: Complexes) -> Complexes:
    product = np.zeros(len(vector), np.complex64)
    for row in range(len(vector)):
        for column in range(len(vector)):
            product[row] += signature[row * len(vector) + column] * vector[column]
    return product


@helper
def _unit(vector: Complexes) -> Complexes:
    share = np.float32(1 / (math.sqrt(cuts.inner(vector, vector)) + 1e-20))
    for at in range(len(vector)):
        vector[at] *= share
    return vector


@helper
def _dot(first: Complexes, second: Complexes) -> complex:
    total = 0j
    for at in range(len(first)):
        total += first[at].conjugate() * second[at]
    return total


@helper
def _is_sidelobe(view: View, piece: Piece, signals: list[Piece]) -> bool:
    """Whether it comes from one or two stronger signals whose skirts reach it."""
    best, second, highest, next_highest = -1, -1, 0.0, 0.0
    for at in range(len(signals)):
        signal = signals[at]
        if min(signal.frames[1], piece.frames[1]) < max(signal.frames[0], piece.frames[0]):
            continue
        most = min(spill(signal.band, piece.band, view.level.shape[1]), _STRONGEST_SIDELOBE)
        if piece.density < most * signal.density:
            power = _dot(signal.direction, _times(piece.signature, signal.direction)).real
            if power > next_highest and _on_skirts(view, piece, signal):
                if power > highest:
                    best, highest, second, next_highest = at, power, best, highest
                else:
                    second, next_highest = at, power
    if best < 0:
        return False
    channels, explained = len(view.whitener), highest**2
    if second >= 0 and channels >= 4:  # with fewer, any direction is near the plane of two others
        first, other = signals[best].direction, signals[second].direction.copy()
        overlap = _dot(first, other)
        for at in range(channels):
            other[at] -= overlap * first[at]
        image = _times(piece.signature, _unit(other))
        explained += _dot(other, image).real ** 2 + 2 * abs(_dot(first, image)) ** 2
    size = math.sqrt(cuts.inner(piece.signature, piece.signature))
    by_chance = cuts.scatter(size, piece.cells / BINS_PER_SNAPSHOT, float(channels))
    return 1 - math.sqrt(explained) / size < cuts.SAME + by_chance


@helper
def _on_skirts(view: View, piece: Piece, signal: Piece) -> bool:
    """Whether there is as much power on the way to the signal, and as far beyond it."""
    bins, half, centre = view.level.shape[1], (piece.band[2] - piece.band[0]) / 2, signal.band[1]
    offset = (piece.band[0] + half - centre + bins / 2) % bins - bins / 2
    level = bin_levels(view.level, (0, bins), piece.frames)
    beyond = between = 0.0
    for at in range(round(centre - offset - half), round(centre - offset + half) + 1):
        beyond += (level[at % bins] - 1) * view.floor[at % bins] - _BEYOND * piece.density
    for at in range(round(centre + min(offset, 0)), round(centre + max(offset, 0)) + 1):
        excess = (level[at % bins] - 1) * view.floor[at % bins]
        between += 1 if excess > _BETWEEN * piece.density else -1
    return beyond > 0 and between > 0
