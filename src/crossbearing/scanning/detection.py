"""The patches of one chunk.

The spectrogram is cut into strips of frequency, each strip into spans of time, and so on until no
cut is left to make. That gives too many pieces rather than too few: those that are only another's
sidelobes are dropped here, and those of one signal are joined afterwards.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainccinv

from crossbearing.recordings.segment import warn
from crossbearing.scanning import cuts
from crossbearing.scanning.chunks import Chunk
from crossbearing.scanning.cuts import Floats, Span
from crossbearing.scanning.noise import noise_under
from crossbearing.scanning.patches import SAME, Patch, occupied
from crossbearing.scanning.spectrogram import (
    BINS_PER_SNAPSHOT,
    MAIN_LOBE,
    Complexes,
    Spectrogram,
    covariances,
    spectrogram,
)

_BURST_BINS = 2 * MAIN_LOBE - 1
_BURST_CHANCE = (
    1e-4  # in each of two frames; that is one false burst a minute, to be tested further
)
_MOST_CUTS = 4  # across frequency and time in turn
_MOST_BINS_COMPARED = 64  # a frame's signature needs no more
_SHOWN_BINS = 512


class Detection(NamedTuple):
    chunk: Chunk
    """Without its samples."""
    patches: list[Patch]
    power: NDArray[np.float32] | None
    """``(frames, bins)`` for a picture, in few bins. None if the samples are not usable."""


def detect(chunk: Chunk) -> Detection:
    bare = chunk._replace(block=replace(chunk.block, samples=np.empty((0, 0), np.complex64)))
    with np.errstate(all="ignore"):  # the samples may hold anything
        found = spectrogram(chunk.block.samples, chunk.bins)
        total = np.einsum("bmm->", found.covariance).real
    if not 0 < total < np.inf:
        warn(f"left out a stretch of {chunk.block.file} that holds NaN, infinity or only zeros")
        return Detection(bare, [], None)
    cutter = _Cutter(bare, found)
    boxes = cutter.across_frequency((0, chunk.bins), (0, len(found.edges) - 1), _MOST_CUTS)
    pieces = [(patch, frames) for bins, frames in boxes if (patch := cutter.patch(bins, frames))]
    shown = cutter.power.reshape(min(_SHOWN_BINS, chunk.bins), -1, cutter.power.shape[1])
    return Detection(bare, cutter.without_sidelobes(pieces), shown.mean(axis=1).T)


class _Cutter:
    def __init__(self, chunk: Chunk, found: Spectrogram) -> None:
        self.chunk, self.found, self.noise = chunk, found, noise_under(found)
        parts = found.cells.view(np.float32)
        squares = self.noise.weights @ (parts * parts)
        self.power = squares[:, ::2] + squares[:, 1::2]
        self.level = self.power / self.noise.floor[:, None]
        self.identity = np.eye(found.cells.shape[1], dtype=np.float32)

    def across_frequency(self, bins: Span, frames: Span, left: int) -> Iterator[tuple[Span, Span]]:
        count, first = frames[1] - frames[0], left == _MOST_CUTS
        level = self.level[slice(*bins), slice(*frames)].mean(axis=1)
        snapshots = count / BINS_PER_SNAPSHOT
        strips = []
        bursts = self._bursts() if first else None
        for run in cuts.runs(level, snapshots * self.noise.channels, bursts):
            covariance = self._of_bins(_within(bins, run), frames)
            floor = self.noise.floor[slice(*_within(bins, run)), None, None]
            signatures = self.noise.whitened(covariance) / floor - self.identity
            for hill in cuts.valleys(level[slice(*run)], count):
                for span in cuts.jumps(signatures[slice(*hill)], snapshots, blurred=True):
                    strips.append(_within(bins, _within(run, _within(hill, span))))
        for strip in strips:
            if first or (left > 1 and len(strips) > 1):
                yield from self.across_time(strip, frames, left - 1)
            else:
                yield strip, frames

    def across_time(self, bins: Span, frames: Span, left: int) -> Iterator[tuple[Span, Span]]:
        count = bins[1] - bins[0]
        level = self.level[slice(*bins), slice(*frames)].mean(axis=0)
        stride = -(-count // _MOST_BINS_COMPARED)
        compared = slice(*bins, stride)
        snapshots = max(count / max(stride, BINS_PER_SNAPSHOT), 1)
        for run in cuts.runs(level, max(count / BINS_PER_SNAPSHOT, 1) * self.noise.channels):
            cells = self.found.cells[compared, :, slice(*_within(frames, run))]
            cells = np.ascontiguousarray((cells * self.noise.floor[compared, None, None] ** -0.5).T)
            signatures = self.noise.whitened(covariances(cells)) - self.identity
            for span in cuts.jumps(signatures, snapshots, blurred=False):
                span = _within(frames, _within(run, span))
                if span != frames and left > 1:
                    yield from self.across_frequency(bins, span, left - 1)
                else:
                    yield bins, span

    def patch(self, bins: Span, frames: Span) -> Patch | None:
        """Its matrices cover only its occupied band, since its skirts hold its neighbours too."""
        count = frames[1] - frames[0]
        floor = self.noise.floor[slice(*bins)].astype(float)
        excess = self.level[slice(*bins), slice(*frames)].sum(axis=1) - count
        energy = np.maximum(excess, 0) * floor
        if not energy.any():
            return None
        low, high = occupied(energy)
        core = int(low), int(np.ceil(high))
        covariance = count * self._of_bins(_within(bins, core), frames).astype(complex)
        over_floor = np.tensordot(1 / floor[slice(*core)], covariance, 1)
        block = self.chunk.block
        return Patch(
            block,
            self.chunk.bins,
            start=block.start + int(self.found.edges[frames[0]]),
            end=block.start + int(self.found.edges[frames[1]]),
            low=bins[0],
            energy=energy,
            cells=count * len(covariance),
            covariance=covariance.sum(axis=0),
            whitened=self.noise.whitened(over_floor[None])[0],
        )

    def without_sidelobes(self, pieces: list[tuple[Patch, Span]]) -> list[Patch]:
        """Sidelobes come from their signals' directions, and lie on both sides of them alike."""
        kept: list[Patch] = []
        directions: dict[Patch, Complexes] = {}
        for patch, frames in sorted(pieces, key=lambda piece: -piece[0].density):
            signals = [s for s in kept if s.reaches(patch) and self._mirrored(patch, frames, s)]
            for signal in signals:
                if signal not in directions:
                    directions[signal] = np.linalg.eigh(signal.signature)[1][:, -1]
            if not (signals and _explained(patch, np.array([directions[s] for s in signals]))):
                kept.append(patch)
        return kept

    def _mirrored(self, patch: Patch, frames: Span, about: Patch) -> bool:
        low, high = (round(2 * about.centre - edge) for edge in patch.band[::-1])
        if low < 0 or high >= self.chunk.bins:
            return True
        mirror = slice(low, high + 1)
        excess = self.level[mirror, slice(*frames)].mean(axis=1) - 1
        return bool(np.mean(excess * self.noise.floor[mirror]) > patch.density / 5)

    def _of_bins(self, bins: Span, frames: Span) -> Complexes:
        if frames == (0, self.level.shape[1]):
            return self.found.covariance[slice(*bins)]
        return covariances(self.found.cells[slice(*bins), :, slice(*frames)])

    def _bursts(self) -> NDArray[np.bool_]:
        """The bins that are loud in two frames running. A click fills only one."""
        samples = self.noise.channels * _BURST_BINS / BINS_PER_SNAPSHOT
        total: Floats = self.level.copy()
        for shift in range(1, MAIN_LOBE):
            total[shift:] += self.level[:-shift]
            total[:-shift] += self.level[shift:]
        loud = total > np.float32(_BURST_BINS * gammainccinv(samples, _BURST_CHANCE) / samples)
        return np.logical_or.reduce(loud[:, 1:] & loud[:, :-1], axis=1)


def _within(outer: Span, inner: Span) -> Span:
    return outer[0] + inner[0], outer[0] + inner[1]


def _explained(patch: Patch, directions: Complexes) -> bool:
    """Whether the patch's signature lies in the span of the two `directions` that suit it best."""
    signature = patch.signature
    along = np.vecdot(directions, directions @ signature.T).real
    basis = np.linalg.qr(directions[np.argsort(-along)[: min(2, len(signature) // 2)]].T)[0]
    size = np.linalg.norm(signature)
    cosine = np.linalg.norm(basis.conj().T @ signature @ basis) / size
    return bool(1 - cosine < SAME + cuts.scatter(size, patch.snapshots, len(signature)))
