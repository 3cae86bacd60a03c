"""The noise under a spectrogram, told from signals by its spread over the channels.

A signal raises one eigenvalue of the channels' covariance, and noise raises them all. The smaller
eigenvalues in each narrow band therefore give the floor there, whatever its shape and however wide
the signals are.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.scanning.cells import Complexes
from crossbearing.scanning.spectrogram import BINS_PER_SNAPSHOT, Spectrogram

_CELLS_IN_A_BAND = 1024  # which measure its floor to about 4%
_SAMPLED_BANDS = 64  # are enough to show how the noise is correlated
_SIGNAL_GAP = 4.0  # between eigenvalues; ambient noise spreads them more evenly than this
_LOADING = 1e-6  # of a band's power: the precision of single floats, with a margin
_DYNAMIC_RANGE = 1e-8  # below the strongest band, the window's own sidelobes are the floor


class Noise(NamedTuple):
    """Its covariance in a bin is that bin's `floor` times one matrix, which `whitener` undoes."""

    floor: NDArray[np.float32]
    whitener: Complexes
    weights: NDArray[np.float32]
    """The weighted sum of the channels' powers, over the floor, is 1 on average in noise."""
    channels: float
    """How many independent channels that sum is worth."""


def noise_under(spectrogram: Spectrogram) -> Noise:
    channels, frames, bins = spectrogram.cells.shape
    wanted = max(_CELLS_IN_A_BAND, 64 * channels) / frames
    width = min(max(2 ** round(np.log2(wanted)), 8), bins // 4)
    bands = spectrogram.covariance.reshape(-1, width, channels, channels).mean(
        axis=1, dtype=complex
    )
    power = np.einsum("bmm->b", bands).real / channels
    bands += (_LOADING * power + _DYNAMIC_RANGE * power.max())[:, None, None] * np.eye(channels)

    shape = _spatial_shape(bands[:: max(len(bands) // _SAMPLED_BANDS, 1)])
    values, vectors = np.linalg.eigh(shape)
    whitener = (vectors / np.sqrt(values)) @ vectors.conj().T
    smaller = np.linalg.eigvalsh(_whitened(bands, whitener))[:, : channels // 2].mean(axis=1)
    # Sample eigenvalues scatter in a semicircle, whose lower half has its mean this far down.
    smaller /= max(1 - 0.85 * np.sqrt(channels * BINS_PER_SNAPSHOT / (width * frames)), 0.3)
    centres = (np.arange(len(bands)) + 0.5) * width - 0.5
    floor = np.exp(np.interp(np.arange(bins), centres, np.log(smaller)))
    return Noise(
        floor.astype(np.float32),
        whitener.astype(np.complex64),
        (1 / (channels * shape.diagonal().real)).astype(np.float32),
        float(channels**2 / np.sum(np.abs(coherence(shape)) ** 2)),
    )


def coherence(covariance: Complexes) -> Complexes:
    """The covariance that the channels would have at unit power."""
    amplitude = np.sqrt(np.einsum("...mm->...m", covariance).real + np.finfo(np.float32).tiny)
    return covariance / (amplitude[..., None] * amplitude[..., None, :])


def _spatial_shape(bands: Complexes) -> Complexes:
    """The noise's covariance up to a factor, from typical bands among those with no signal."""
    channels = bands.shape[-1]
    values = np.linalg.eigvalsh(coherence(bands))[:, -(channels // 2) - 1 :]
    quiet = np.flatnonzero((values[:, 1:] < _SIGNAL_GAP * values[:, :-1]).all(axis=1))
    quiet = quiet[np.argsort(values[quiet, -1])][len(quiet) // 8 : len(quiet) // 2]
    scaled = bands / np.einsum("bmm->b", bands).real[:, None, None] * channels
    if not len(quiet):  # signals fill the band
        return np.diag(scaled.mean(axis=0).diagonal())
    return scaled[quiet].mean(axis=0)


def _whitened(covariance: Complexes, whitener: Complexes) -> Complexes:
    """W R W for a Hermitian W, as two large products in place of many small ones."""
    half = (covariance.reshape(-1, len(whitener)) @ whitener).reshape(covariance.shape)
    return (half.mT.conj().reshape(-1, len(whitener)) @ whitener).reshape(covariance.shape)
