"""Every channel's short-time spectrum, without the receiver's own DC spike and I/Q images."""

import math
import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from crossbearing.scanning.cells import (
    Complexes,
    bin_covariances,
    mirror_products,
    subtract_mirrors,
)
from crossbearing.scanning.compiling import compiled

_KAISER_BETA = 10.0  # sidelobes of -74 dB, and a main lobe that ends 3.3 bins from its peak
MAIN_LOBE = 4
"""The bins to either side that a tone reaches."""
_taper = np.kaiser(1024, _KAISER_BETA)
BINS_PER_SNAPSHOT = float(np.mean(_taper**4) / np.mean(_taper**2) ** 2)
"""The window makes neighbouring bins alike, so that this many count as one independent sample."""
_IMAGE_BINS = 8  # over which a receiver's imbalance is taken to be the same
_STRONGEST_IMAGE = 0.1  # as a share of its signal's power: an imbalance of 6 dB or 35°
_FAINTEST_IMAGE = 0.01  # as a share of the power in a quiet band; a fainter one is left

_covariances = compiled(bin_covariances)


class _Workspace(threading.local):
    """A thread's memory for its cells. Fresh memory would cost as much as the transform."""

    memory = np.empty(0, np.complex64)

    def cut(self, shape: tuple[int, ...]) -> Complexes:
        if len(self.memory) < math.prod(shape):
            self.memory = np.empty(math.prod(shape), np.complex64)
        return self.memory[: math.prod(shape)].reshape(shape)


_workspace = _Workspace()


class Spectrogram(NamedTuple):
    cells: Complexes
    """``(channels, frames, bins)`` by rising frequency. A frame's powers sum to the samples'."""
    covariance: Complexes
    """``(bins, channels, channels)``, the mean over the frames."""
    edges: NDArray[np.int64]
    """``(frames + 1,)``: the samples at which each frame's share of the chunk begins and ends."""


def spectrogram(samples: Complexes, bins: int) -> Spectrogram:
    """Frames overlap only as far as they must to span the samples.

    The cells last until this thread's next call.
    """
    frames = -(-samples.shape[1] // bins)
    hop = (samples.shape[1] - bins) // (frames - 1)
    framed = sliding_window_view(samples, bins, axis=1)[:, ::hop][:, :frames]
    cells = _workspace.cut((len(samples), frames, bins))
    for own, tapered in zip(framed, cells, strict=True):  # one stays in the processor's cache
        np.multiply(own, _window(bins), out=tapered)
        if not np.may_share_memory(spectra := fft.fft(tapered, overwrite_x=True), tapered):
            tapered[:] = spectra
    _remove_dc(cells)
    covariance = _covariances(cells, (0, bins), (0, frames))
    _remove_images(cells, covariance)
    edges = np.arange(frames + 1) * hop + (bins - hop) // 2
    edges[[0, -1]] = 0, samples.shape[1]
    return Spectrogram(cells, covariance, edges)


@lru_cache(maxsize=4)
def _window(bins: int) -> Complexes:
    """Its alternating sign puts the centre frequency in the middle bin."""
    taper = np.kaiser(bins, _KAISER_BETA)
    return (taper * (-1) ** np.arange(bins) / np.sqrt(bins * np.sum(taper**2))).astype(np.complex64)


def _remove_dc(cells: Complexes) -> None:
    """Subtract each channel's constant. Its median is not moved by a packet at the centre."""
    _, frames, bins = cells.shape
    centre, shape = bins // 2, fft.fft(_window(bins))
    near = slice(centre - 2 * MAIN_LOBE, centre + 2 * MAIN_LOBE + 1)
    real, imag = np.sort([cells[..., centre].real, cells[..., centre].imag])[..., frames // 2]
    cells[..., near] -= (real + 1j * imag)[:, None, None] * (shape[near] / shape[centre])


def _remove_images(cells: Complexes, covariance: Complexes) -> None:
    """Subtract from each narrow band what the conjugate of its much stronger mirror explains.

    An imbalance of I and Q adds c conj(X(-f)) to X(f), with each channel's own c. Signals that were
    sent at f are independent of X(-f), so they stay. Arrays are ``(side, band, channel)``.
    """
    channels, frames, bins = cells.shape
    centre = bins // 2
    steps = np.arange(centre).reshape(-1, _IMAGE_BINS)
    own = np.einsum("bmm->bm", covariance).real[centre + np.array([steps, -steps])].sum(axis=2)
    own = own.astype(float) + np.finfo(np.float32).tiny
    mirrored, total = own[::-1], own.sum(axis=2)
    plain = total < _STRONGEST_IMAGE * total[::-1]
    if not plain.any():
        return
    measured = mirror_products(cells).T[steps].sum(axis=1) / mirrored
    # Without an image, each channel's squared coherence times the snapshots is exponential.
    clearness = channels * mirrored / total[..., None]
    coherence = np.sum(np.abs(measured) ** 2 * clearness, axis=2)
    snapshots = frames * _IMAGE_BINS / BINS_PER_SNAPSHOT
    found = plain & (coherence * snapshots > channels + 5 * channels**0.5)
    if not found.any():
        return
    # Where another signal hides an image, the imbalance that the other bands show is taken.
    usual = np.average(measured[found], 0, clearness[found])
    leak = np.where(found[..., None], measured, usual).astype(np.complex64)
    quiet = np.sort(total, axis=None)[total.size // 4]
    chosen = (np.sum(np.abs(leak) ** 2 * mirrored, axis=2) > _FAINTEST_IMAGE * quiet).any(axis=0)
    if chosen.any():
        leak = np.repeat(leak[:, chosen].mT, _IMAGE_BINS, axis=2)
        subtract_mirrors(cells, steps[chosen].ravel(), np.ascontiguousarray(leak))
        covariance[:] = _covariances(cells, (0, bins), (0, frames))
