"""The patches of one chunk."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainccinv

from crossbearing.recordings.segment import warn
from crossbearing.scanning.boxes import BURST_BINS, View
from crossbearing.scanning.cells import levels
from crossbearing.scanning.chunks import Chunk
from crossbearing.scanning.noise import noise_under
from crossbearing.scanning.patches import Patch
from crossbearing.scanning.pieces import pieces
from crossbearing.scanning.spectrogram import BINS_PER_SNAPSHOT, spectrogram

_BURST_CHANCE = (
    1e-4  # in each of two frames; that is one false burst a minute, to be tested further
)
_SHOWN_BINS = 512


class Detection(NamedTuple):
    chunk: Chunk
    """Without its samples."""
    patches: list[Patch]
    power: NDArray[np.float32] | None
    """``(frames, bins)`` for a picture, in few bins. None if the samples are not usable."""


def detect(chunk: Chunk) -> Detection:
    block = replace(chunk.block, samples=np.empty((0, 0), np.complex64))
    with np.errstate(all="ignore"):  # the samples may hold anything
        found = spectrogram(chunk.block.samples, chunk.bins)
        total = np.einsum("bmm->", found.covariance).real
    if not 0 < total < np.inf:
        warn(f"left out a stretch of {block.file} that holds NaN, infinity or only zeros")
        return Detection(chunk._replace(block=block), [], None)
    floor, whitener, weights, channels = noise_under(found)
    level = levels(found.cells, weights, floor)
    samples = channels * BURST_BINS / BINS_PER_SNAPSHOT
    burst_level = float(gammainccinv(samples, _BURST_CHANCE)) / samples
    view = View(found.cells, found.covariance, level, floor, whitener, channels, burst_level)
    edges = (block.start + found.edges).tolist()
    patches = [
        Patch(
            block,
            chunk.bins,
            edges[piece.frames[0]],
            edges[piece.frames[1]],
            piece.low,
            piece.energy,
            piece.band,
            piece.cells,
            piece.covariance,
            piece.signature,
        )
        for piece in pieces(view)
    ]
    level *= floor
    merged = max(chunk.bins // _SHOWN_BINS, 1)
    power = sum((level[:, at::merged] for at in range(1, merged)), level[:, ::merged]) / merged
    return Detection(chunk._replace(block=block), patches, power.astype(np.float32, copy=False))
