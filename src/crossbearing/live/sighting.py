"""One record, with what the page and the Kraken tools need beside it."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.compass import bearing_deg
from crossbearing.arrays.geometry import Array
from crossbearing.output.records import Record
from crossbearing.recordings.recording import Block

Floats = NDArray[np.float64]
Spectrum = Callable[[Floats, Floats], Floats]
"""Power for azimuths and elevations that broadcast together."""

_RANGE_DB = 40
_WHOLE_DEGREES = np.arange(360.0)
_ROUND = 0.02  # of the array's size: how far a sensor may be from a line or a circle


class Sighting(NamedTuple):
    record: Record
    spectrum_db: Floats
    """From the peak, at each whole degree of `level_azimuth_deg` from 0 to 359."""
    shape: str
    """ULA, UCA or Custom, as the Kraken tools call an array."""
    end_unix_s: float
    duration_s: float


def sighting(record: Record, block: Block, spectrum: Spectrum | None) -> Sighting:
    """`record` came from `block`. One that has no spectrum gets a flat one."""
    power = np.ones(len(_WHOLE_DEGREES))
    if spectrum:
        # Each source's peak lies at its own elevation.
        elevations = np.array([*{s["elevation_deg"] or 0.0 for s in record["sources"]}] or [0.0])
        power = spectrum(_WHOLE_DEGREES, elevations[:, None]).max(axis=0)
        if (attitude := block.attitude) and (attitude.pitch_deg or attitude.roll_deg):
            level = attitude.heading_deg - bearing_deg(_WHOLE_DEGREES, elevations[0], attitude)
            power = np.interp(_WHOLE_DEGREES, level, power, period=360)
    with np.errstate(invalid="ignore"):  # one that has no peak to scale by comes out flat
        relative = np.fmax(power / power.max(), 10 ** (-_RANGE_DB / 10))
    duration_s = block.length / rate if (rate := block.recorded.sample_rate) else 0.0
    end = block.utc.timestamp() + duration_s if block.utc else time.time()
    return Sighting(record, 10 * np.log10(relative), _shape(block.array), end, duration_s)


def level_azimuth_deg(record: Record, source: dict[str, Any]) -> float:
    """From 0 to 360, counter-clockwise from the heading. For a level array it is the azimuth."""
    if source.get("bearing_deg") is None:
        return source["azimuth_deg"] % 360
    return (record["heading_deg"] - source["bearing_deg"]) % 360


def status_of(record: Record, source: dict[str, Any]) -> str:
    return source.get("source_status") or record["status"]


def place_of(record: Record) -> tuple[float, float] | None:
    """The station's longitude and latitude, or its x and y: east comes first in both."""
    for east, north in (("longitude", "latitude"), ("x", "y")):
        if record.get(east) is not None:
            return record[east], record[north]
    return None


def colour_of(source: dict[str, Any], signal: int) -> int:
    """A source has its track's colour, or else that of the signal that it belongs to."""
    return signal if source.get("track") is None else source["track"]


def _shape(array: Array | None) -> str:
    if array is None:
        return "Custom"
    centred = array.positions - array.positions.mean(axis=0)
    extents, radii = np.linalg.svd(centred, compute_uv=False), np.linalg.norm(centred, axis=1)
    if extents[1] < _ROUND * extents[0]:
        return "ULA"
    return "UCA" if np.ptp(radii) < _ROUND * radii.max() else "Custom"
