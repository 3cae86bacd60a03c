"""A patch of time and frequency that one signal fills, and the joining of those that are one."""

from dataclasses import dataclass, replace

import numpy as np

from crossbearing.recordings.recording import Block
from crossbearing.scanning.cells import Complexes, Floats
from crossbearing.scanning.compiling import compiled
from crossbearing.scanning.cuts import CLEAR, FAINTEST, LONGEST_PAUSE, SAME, distance
from crossbearing.scanning.noise import coherence
from crossbearing.scanning.pieces import Band, band_of
from crossbearing.scanning.spectrogram import BINS_PER_SNAPSHOT, MAIN_LOBE

_SIGNIFICANCE = 3.5  # noise passes it less than once in exp(3.5²) = 200,000 patches

_band_of, _distance = compiled(band_of), compiled(distance)


@dataclass(frozen=True, eq=False)
class Patch:
    """One `Piece` or several, which explains the last six fields."""

    block: Block
    """The chunk in which it begins, without the samples."""
    bins: int
    start: int
    end: int
    """The samples' numbers in the file."""
    low: int
    energy: Floats
    band: Band
    cells: int
    covariance: Complexes
    signature: Complexes

    @property
    def centre(self) -> float:
        return self.band[1]

    @property
    def width(self) -> float:
        return self.band[2] - self.band[0]

    @property
    def snapshots(self) -> float:
        return self.cells / BINS_PER_SNAPSHOT

    @property
    def snr(self) -> float:
        """In its own band and time, at one sensor."""
        channels = len(self.covariance)
        return sum(self.signature.real[:: channels + 1].tolist()) / channels

    def is_signal(self) -> bool:
        """Whether the channels share more power than noise would, white or as it was measured."""
        # What is left of a DC offset that drifts is as narrow as a tone, and exactly at the centre.
        at_dc = abs(self.centre - 0.5 - self.bins / 2) < 0.25 and self.width < 1.25 * MAIN_LOBE
        click = self.end - self.start < 1.5 * self.bins
        if at_dc or click or self.snr <= FAINTEST:
            return False
        channels = len(self.covariance)
        whitened = self.signature.reshape(channels, -1) + np.eye(channels)
        values = np.linalg.eigvalsh([whitened, coherence(self.covariance)]).tolist()
        by_chance = (1 + (channels**0.5 + _SIGNIFICANCE) / self.snapshots**0.5) ** 2
        least, smaller = max(by_chance, 1 + channels * FAINTEST / 2), (channels + 1) // 2
        return all(own[-1] > least * sum(own[:smaller]) / smaller for own in values)

    def continues(self, other: "Patch") -> bool:
        """Whether the two touch, and come from one direction."""
        gap = max(self.band[0] - other.band[2], other.band[0] - self.band[2])
        if gap > MAIN_LOBE - 1:
            narrow, wide = (self, other) if self.width < other.width else (other, self)
            # A signal's skirts sink into the noise unevenly, and leave faint or brief islands.
            brief = narrow.end - narrow.start < (LONGEST_PAUSE + 0.5) * self.bins
            if gap > wide.width / 2 or not (brief or narrow.snr < CLEAR):
                return False
        if max(self.start - other.end, other.start - self.end) > LONGEST_PAUSE * self.bins:
            return False
        return _distance(self.signature, self.snapshots, other.signature, other.snapshots) < SAME

    def __add__(self, other: "Patch") -> "Patch":
        low, cells = min(self.low, other.low), self.cells + other.cells
        energy = np.zeros(max(part.low + len(part.energy) for part in (self, other)) - low)
        for part in (self, other):
            energy[part.low - low :][: len(part.energy)] += part.energy
        return replace(
            self if self.start <= other.start else other,
            end=max(self.end, other.end),
            low=low,
            energy=energy,
            band=_band_of(energy, low),
            cells=cells,
            covariance=self.covariance + other.covariance,
            signature=self.signature + (other.signature - self.signature) * (other.cells / cells),
        )


def join(patches: list[Patch], new: Patch) -> None:
    """Add `new` to `patches`, as one with all that it continues."""
    while match := next(filter(new.continues, patches), None):
        patches.remove(match)
        new += match
    patches.append(new)
