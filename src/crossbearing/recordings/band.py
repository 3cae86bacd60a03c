"""Selecting one signal from a block by its frequency."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.errors import InputError

_TAPERED_SHARE = 0.1
_FINE_ENOUGH = 1024  # bins across the band; longer blocks go in pieces, which stay in cache
_AT_ONCE = 8  # pieces, which the transform puts in vector lanes


def select_band(
    samples: NDArray[Any], sample_rate: float, offset_hz: float, bandwidth_hz: float
) -> NDArray[Any]:
    """The part of ``(..., channels, samples)`` within a band, resampled at the band's own rate.

    The result has one snapshot for each degree of freedom in the band, so that error bars and
    source counts stay right. Real samples become the analytic signal.
    """
    from scipy import fft

    length, real = samples.shape[-1], not np.iscomplexobj(samples)
    low, high = offset_hz - bandwidth_hz / 2, offset_hz + bandwidth_hz / 2
    lowest = 0 if real else -sample_rate / 2
    if not lowest <= low < high <= sample_rate / 2:
        raise InputError(
            f"the band from {low:g} to {high:g} Hz is not within the recording's {lowest:g} to "
            f"{sample_rate / 2:g} Hz; `offset_hz=` is measured from the centre frequency"
        )
    most = max(int(length * bandwidth_hz / sample_rate / _FINE_ENOUGH), 1)
    length //= next(pieces for pieces in range(most, 0, -1) if length % pieces == 0)
    bins = np.arange(np.ceil(low / sample_rate * length), np.ceil(high / sample_rate * length))
    if not len(bins):
        raise InputError(
            f"blocks of {length:,} samples cannot resolve {bandwidth_hz:g} Hz; "
            "raise `bandwidth_hz=` or the blocks' `length=`"
        )
    pieces, taper = samples.reshape(-1, length), _taper(length, samples.dtype)
    wanted = fft.ifftshift(bins.astype(int))
    kept = np.concatenate(
        [
            fft.fft(group * taper, norm="forward", overwrite_x=True)[:, wanted]
            for group in np.split(pieces, range(_AT_ONCE, len(pieces), _AT_ONCE))
        ]
    )
    selected = fft.ifft(kept, norm="forward", overwrite_x=True) * (2**0.5 if real else 1)
    return selected.reshape(*samples.shape[:-1], -1)


@lru_cache(maxsize=4)
def _taper(length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """A Tukey window of unit power: it keeps strong neighbours out at little loss of snapshots."""
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    window = np.sin(np.pi / 2 * np.minimum(from_edge / (length * _TAPERED_SHARE / 2), 1)) ** 2
    return (window / np.sqrt(np.mean(window**2))).astype(dtype)
