"""A patch of time and frequency that one signal fills, and the joining of those that are one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crossbearing.recordings.recording import Block
from crossbearing.scanning.cuts import FAINTEST, Floats, distance
from crossbearing.scanning.noise import coherence
from crossbearing.scanning.spectrogram import BINS_PER_SNAPSHOT, MAIN_LOBE, Complexes

SAME = 0.03
"""The `distance` within which two signatures are one emitter's: about a tenth of a beam."""
LONGEST_PAUSE = 3
"""In frames. Another signal's switching on can hide a signal for so long."""
_OCCUPIED = 0.99  # the share of the power in an occupied bandwidth, as the ITU defines it
_SIGNIFICANCE = 3.5  # noise passes it less than once in exp(3.5²) = 200,000 patches


@dataclass(frozen=True, eq=False)
class Patch:
    """The matrices are sums over its cells."""

    block: Block
    """The chunk in which it begins, without the samples."""
    bins: int
    start: int
    end: int
    """The samples' numbers in the file."""
    low: int
    energy: Floats
    """Over the noise, in each bin from `low` up."""
    cells: int
    covariance: Complexes
    whitened: Complexes

    @cached_property
    def band(self) -> tuple[float, float]:
        """The occupied band, in bins, where bin k spans from k to k + 1."""
        low, high = occupied(self.energy)
        return self.low + low, self.low + high

    @cached_property
    def centre(self) -> float:
        return self.low + float(np.average(np.arange(len(self.energy)) + 0.5, weights=self.energy))

    @property
    def width(self) -> float:
        return self.band[1] - self.band[0]

    @property
    def snapshots(self) -> float:
        return self.cells / BINS_PER_SNAPSHOT

    @cached_property
    def signature(self) -> Complexes:
        return self.whitened / self.cells - np.eye(len(self.whitened))

    @cached_property
    def density(self) -> float:
        """The mean energy of a cell."""
        return float(self.energy.sum()) * self.bins / ((self.end - self.start) * self.width)

    @cached_property
    def snr(self) -> float:
        """In its own band and time, at one sensor."""
        return float(self.signature.trace().real) / len(self.whitened)

    def is_signal(self) -> bool:
        """Whether the channels share more power than noise would, white or as it was measured."""
        channels = len(self.covariance)
        by_chance = (1 + (np.sqrt(channels) + _SIGNIFICANCE) / np.sqrt(self.snapshots)) ** 2
        values = np.linalg.eigvalsh([self.whitened, coherence(self.covariance)])
        least = max(by_chance, 1 + channels * FAINTEST / 2)
        shared = (values[:, -1] > least * values[:, : -(channels // 2)].mean(axis=1)).all()
        # What is left of a DC offset that drifts is as narrow as a tone, and exactly at the centre.
        at_dc = abs(self.centre - 0.5 - self.bins / 2) < 0.25 and self.width < 1.25 * MAIN_LOBE
        return bool(shared and self.snr > FAINTEST and not at_dc)

    def reaches(self, other: "Patch") -> bool:
        """Whether `other` is so faint and so near that it may hold this patch's sidelobes.

        A signal that is switched abruptly has the widest, which fall with the square of the offset.
        """
        if min(self.end, other.end) + self.bins <= max(self.start, other.start):
            return False
        gap = max(other.band[0] - self.centre, self.centre - other.band[1], self.width / 2)
        return other.density < self.density * min((self.width / gap) ** 2, 0.1)

    def continues(self, other: "Patch") -> bool:
        """Whether the two touch, and come from one direction."""
        if max(self.start, other.start) - min(self.end, other.end) > LONGEST_PAUSE * self.bins:
            return False
        gap = max(self.band[0], other.band[0]) - min(self.band[1], other.band[1])
        if gap > MAIN_LOBE - 1:
            return False
        mine, theirs = self.signature.ravel(), other.signature.ravel()
        return bool(distance(mine, self.snapshots, theirs, other.snapshots) < SAME)

    def __add__(self, other: "Patch") -> "Patch":
        low = min(self.low, other.low)
        energy = np.zeros(max(part.low + len(part.energy) for part in (self, other)) - low)
        for part in (self, other):
            energy[part.low - low :][: len(part.energy)] += part.energy
        return replace(
            self if self.start <= other.start else other,
            end=max(self.end, other.end),
            low=low,
            energy=energy,
            cells=self.cells + other.cells,
            covariance=self.covariance + other.covariance,
            whitened=self.whitened + other.whitened,
        )


def occupied(energy: Floats) -> tuple[float, float]:
    """The span of bins that leaves the same small share of `energy` on either side."""
    below = np.zeros(len(energy) + 1)
    below[1:] = energy.cumsum()
    shares = below[-1] * (1 - _OCCUPIED) / 2, below[-1] * (1 + _OCCUPIED) / 2
    low, high = np.interp(shares, below, np.arange(len(below))).tolist()
    return low, high


def join(patches: list[Patch], new: Patch) -> None:
    """Add `new` to `patches`, as one with all that it continues."""
    while match := next((patch for patch in patches if new.continues(patch)), None):
        patches.remove(match)
        new += match
    patches.append(new)
