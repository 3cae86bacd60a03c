"""The band and the frame length, chosen from the geometry and the sample rate."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.fft

from crossbearing.arrays.geometry import SPEED_OF_SOUND, Array
from crossbearing.arrays.search_space import SearchSpace, search_space, span_of
from crossbearing.dtypes import Floats
from crossbearing.errors import InputError, positive_number, whole_number

_USUAL_BAND_HZ = 300.0, 7000.0  # from the telephone band's foot to wideband speech's top
_USUAL_FRAME_S = 0.032  # speech is steady for about so long
_NYQUIST_MARGIN = 0.95  # anti-aliasing filters differ from channel to channel above this
_WIDEST, _NARROWEST = 12.0, 0.4  # the aperture at the top of the band, in wavelengths
_CROSSINGS = 16  # a frame lasts this many times as long as sound takes to cross the array
_LEAST_BINS, _USUAL_BINS = 4, 32
_LONGEST_FRAME, _MOST_SENSORS, _MOST_ENTRIES = 1 << 20, 128, 1 << 22
_REFERENCE = 0.6  # of the top of the band: a wideband peak is broader than its top bin's


@dataclass(frozen=True, eq=False)
class Plan:
    """How to analyse one array's sound."""

    space: SearchSpace
    positions: Floats  # in wavelengths at the reference frequency, like the search space's
    frame: int  # samples
    bins: slice  # of a frame's transform
    spacing: float  # the frequency of bin 1, over the reference

    def diffuse(self, live: tuple[int, ...], frequency: Floats) -> Floats:
        """The coherence of sound from all round between the `live` sensors, at each frequency."""
        positions = self.positions[list(live)]
        distance = np.linalg.norm(positions[:, None] - positions, axis=-1)
        return np.sinc(2 * frequency[:, None, None] * distance)


@functools.lru_cache(maxsize=32, typed=True)
def plan(
    array: Array,
    sample_rate: float,
    speed: float | None,
    azimuth_deg: Any,
    elevation_deg: Any,
    band_hz: Any,
    frame: int | None,
) -> Plan:
    """Check the options of `estimate_wideband`, and choose those that are not given."""
    if not array.is_isotropic:
        raise InputError(
            "wideband sound needs an array of plain positions; select one tone to use its response"
        )
    if array.unit != "m":
        raise InputError(
            "wideband sound has no one wavelength, so give the array in metres: "
            'unit="m", or a length like 0.05m on the command line'
        )
    whole_number("for wideband sound, the number of sensors", array.sensors, 2, _MOST_SENSORS)
    rate = positive_number("sample_rate", sample_rate)
    speed = SPEED_OF_SOUND if speed is None else positive_number("speed", speed)
    crossing = 2 * np.linalg.norm(array.positions - array.positions.mean(0), axis=1).max() / speed
    low, high = _choose_band(rate, crossing) if band_hz is None else _check_band(band_hz, rate)
    if frame is None:
        seconds = max(_USUAL_FRAME_S, _CROSSINGS * crossing, _USUAL_BINS / (high - low))
        frame = scipy.fft.next_fast_len(round(min(seconds * rate, _LONGEST_FRAME)), real=True)
    frame = whole_number("frame", frame, 16, _LONGEST_FRAME)
    bins = slice(
        max(math.ceil(low * frame / rate), 1), min(int(high * frame / rate), frame // 2 - 1) + 1
    )
    if bins.stop - bins.start < _LEAST_BINS:
        raise InputError(
            f"a frame of {frame} samples has under {_LEAST_BINS} frequencies from {low:g} to "
            f"{high:g} Hz; widen the band or lengthen the frame"
        )
    if (bins.stop - bins.start) * array.sensors**2 > _MOST_ENTRIES:
        raise InputError(
            f"a frame of {frame:,} samples has too many frequencies for {array.sensors} sensors; "
            "narrow the band or shorten the frame, and check the array's unit"
        )
    reference = max(_REFERENCE * high, (low + high) / 2)
    scaled = array.in_wavelengths(reference, speed)
    sector = span_of("azimuth_deg", azimuth_deg), span_of("elevation_deg", elevation_deg)
    return Plan(
        search_space(scaled, *sector, False),
        scaled.positions,
        frame,
        bins,
        rate / frame / reference,
    )


def _choose_band(rate: float, crossing: float) -> tuple[float, float]:
    low, high = _USUAL_BAND_HZ
    high = min(max(high, _NARROWEST / crossing), _WIDEST / crossing, _NYQUIST_MARGIN * rate / 2)
    return min(low, high / 12), high


def _check_band(band_hz: Any, rate: float) -> tuple[float, float]:
    try:
        low, high = map(float, band_hz)
    except (TypeError, ValueError):
        low = high = math.nan
    if not 0 <= low < high <= rate / 2:
        raise InputError(
            f"band_hz must be a rising pair from 0 to {rate / 2:g}, half the sample rate, "
            f"not {band_hz!r}"
        )
    return low, high
