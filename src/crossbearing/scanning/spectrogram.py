"""Every channel's short-time spectrum, without the receiver's own DC spike and I/Q images."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

Complexes = NDArray[np.complexfloating]

_KAISER_BETA = 10.0  # sidelobes of -74 dB, and a main lobe that ends 3.3 bins from its peak
MAIN_LOBE = 4
"""The bins to either side that a tone reaches."""
_taper = np.kaiser(1024, _KAISER_BETA)
BINS_PER_SNAPSHOT = float(np.mean(_taper**4) / np.mean(_taper**2) ** 2)
"""The window makes neighbouring bins alike, so that this many count as one independent sample."""
_IMAGE_BINS = 8  # over which a receiver's imbalance is taken to be the same
_STRONGEST_IMAGE = 0.1  # as a share of its signal's power: an imbalance of 6 dB or 35°


class Spectrogram(NamedTuple):
    cells: Complexes
    """``(bins, channels, frames)`` by rising frequency. A frame's powers sum to the samples'."""
    covariance: Complexes
    """``(bins, channels, channels)``, the mean over the frames."""
    edges: NDArray[np.int64]
    """``(frames + 1,)``: the samples at which each frame's share of the chunk begins and ends."""


def spectrogram(samples: Complexes, bins: int) -> Spectrogram:
    """Frames overlap only as far as they must to span the samples."""
    frames = -(-samples.shape[1] // bins)
    hop = (samples.shape[1] - bins) // (frames - 1)
    framed = sliding_window_view(samples, bins, axis=1)[:, ::hop][:, :frames]
    cells = np.empty((bins, len(samples), frames), np.complex64)
    for channel, own in enumerate(framed):  # one at a time stays in the processor's cache
        cells[:, channel] = fft.fft(own * _window(bins), overwrite_x=True).T
    _remove_dc(cells)
    covariance = covariances(cells)
    _remove_images(cells, covariance)
    edges = np.arange(frames + 1) * hop + (bins - hop) // 2
    edges[[0, -1]] = 0, samples.shape[1]
    return Spectrogram(cells, covariance, edges)


def covariances(cells: Complexes) -> Complexes:
    """``(..., channels, channels)``, the mean over the last axis of ``(..., channels, cells)``."""
    return np.vecdot(cells[..., None, :, :], cells[..., None, :]) * np.float32(1 / cells.shape[-1])


@lru_cache(maxsize=4)
def _window(bins: int) -> Complexes:
    """Its alternating sign puts the centre frequency in the middle bin."""
    taper = np.kaiser(bins, _KAISER_BETA)
    return (taper * (-1) ** np.arange(bins) / np.sqrt(bins * np.sum(taper**2))).astype(np.complex64)


def _remove_dc(cells: Complexes) -> None:
    """Subtract each channel's constant. Its median is not moved by a packet at the centre."""
    centre = len(cells) // 2
    near = slice(centre - 2 * MAIN_LOBE, centre + 2 * MAIN_LOBE + 1)
    shape = fft.fft(_window(len(cells)))
    constant = np.median(cells[centre].real, axis=1) + 1j * np.median(cells[centre].imag, axis=1)
    cells[near] -= np.outer(shape[near] / shape[centre], constant)[..., None]


def _remove_images(cells: Complexes, covariance: Complexes) -> None:
    """Subtract from each narrow band what the conjugate of its much stronger mirror explains.

    An imbalance of I and Q adds c conj(X(-f)) to X(f), with each channel's own c. Signals that were
    sent at f are independent of X(-f), so they stay.
    """
    centre, channels, frames = len(cells) // 2, *cells.shape[1:]
    steps = np.arange(1, (centre - 1) // _IMAGE_BINS * _IMAGE_BINS + 1).reshape(-1, _IMAGE_BINS)
    own = centre + np.concatenate([steps, -steps])
    power = np.einsum("bmm->bm", covariance).real
    weak, strong = power[own].sum(axis=1), power[2 * centre - own].sum(axis=1)
    chosen = weak.sum(axis=1) < _STRONGEST_IMAGE * strong.sum(axis=1)
    if not chosen.any():
        return
    own, weak, strong = own[chosen], weak[chosen], strong[chosen] + np.finfo(np.float32).tiny
    mirrored = cells[2 * centre - own]
    np.conjugate(mirrored, out=mirrored)
    bands = cells[own]
    leak = np.vecdot(mirrored, bands).sum(axis=1) / (frames * strong)
    # Without an image, each channel's squared coherence times the snapshots is exponential.
    snapshots = frames * _IMAGE_BINS / BINS_PER_SNAPSHOT
    coherence = np.sum(np.abs(leak) ** 2 * strong, axis=1) / weak.mean(axis=1)
    found = coherence * snapshots > channels + 5 * np.sqrt(channels)
    mirrored *= np.where(found[:, None], leak, 0).astype(np.complex64)[:, None, :, None]
    bands -= mirrored
    cells[own], covariance[own] = bands, covariances(bands)
