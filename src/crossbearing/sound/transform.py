"""The short-time Fourier transform, a piece at a time so that memory does not grow with length."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from crossbearing.dtypes import Singles

_AT_ONCE = 1 << 17  # samples; larger pieces leave the cache, and cost fresh pages every time
_COPIED = 1 << 22  # samples: a block this small is put in order once
_DEAD = 3e-3  # of the median sensor's swing


class Sound(NamedTuple):
    """One block, and how to bring it near unit size."""

    samples: NDArray[Any]  # (sensors, time)
    live: NDArray[np.intp]  # the sensors that deliver anything
    signs: Singles  # of each live sensor: -1 reverses it
    offsets: NDArray[Any]  # (sensors, 1)
    swing: float  # the widest range of any sensor; not finite if a sample is not


def survey(samples: NDArray[Any]) -> Sound:
    """Find the sensors' offsets, and those that are dead."""
    sensors, time = samples.shape
    kind = np.result_type(samples.dtype, np.float32)
    if samples.size <= _COPIED:  # files interleave their channels, which is slow to reread
        samples = np.ascontiguousarray(samples)
    lowest, highest, total = np.full(sensors, np.inf), np.full(sensors, -np.inf), np.zeros(sensors)
    at_once = max(_AT_ONCE // sensors, 1)
    with np.errstate(invalid="ignore", over="ignore"):
        for first in range(0, time, at_once):
            piece = samples[:, first : first + at_once]
            piece = piece if samples.flags.c_contiguous else np.ascontiguousarray(piece)
            lowest, highest = np.minimum(lowest, piece.min(1)), np.maximum(highest, piece.max(1))
            total += piece.sum(1, dtype=kind)
        swings = highest - lowest
    live = np.flatnonzero(swings > _DEAD * np.sort(swings)[(sensors - 1) // 2])
    offsets = (total / time).astype(kind)[:, None]
    return Sound(samples, live, np.ones(len(live), np.float32), offsets, float(swings.max()))


@functools.lru_cache(maxsize=16)
def window(length: int) -> Singles:
    """A sine window, scaled so that the squares of a one-sided transform sum to the power."""
    return (2 / length * np.sin(np.pi * (np.arange(length) + 0.5) / length)).astype(np.float32)


def spectra(sound: Sound, length: int, hop: int) -> Iterator[NDArray[np.complex64]]:
    """Successive pieces ``(live sensors, frames, bins)``, in units of the sound's swing."""
    frames = (sound.samples.shape[1] - length) // hop + 1
    at_once = max(_AT_ONCE // (len(sound.live) * length), 1)
    scale = min(1 / sound.swing, float(np.finfo(sound.offsets.dtype).max))
    for first in range(0, frames, at_once):
        count = min(at_once, frames - first)
        piece = np.empty((len(sound.live), (count - 1) * hop + length), np.float32)
        for row, m, sign in zip(piece, sound.live, sound.signs.tolist(), strict=True):
            centred = sound.samples[m, first * hop :][: len(row)] - sound.offsets[m]
            np.multiply(centred, sign * scale, out=row)
        across, along = piece.strides
        framed = as_strided(piece, (len(piece), count, length), (across, hop * along, along))
        yield scipy.fft.rfft(framed * window(length))
