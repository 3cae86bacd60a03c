"""What a reader hands over: runs of samples, each with what is known about it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from crossbearing.arrays.compass import Attitude
from crossbearing.errors import InputError

MAX_BLOCK_VALUES = 2**25
"""The most samples, over all channels, in one block."""

Point = tuple[float, float, float]


class RecordingWarning(UserWarning):
    """Part of a recording was left out, or was read in a way that is worth checking."""


def warn(message: str) -> None:
    warnings.warn(message, RecordingWarning, stacklevel=2)


@contextmanager
def parsing(path: object, kind: str) -> Iterator[None]:
    """Report whatever a parser raises on a damaged file as that file's fault."""
    try:
        yield
    except (InputError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(f"{path} is damaged or is not {kind}: {cause}") from error


def is_carrier(frequency: float | None, sample_rate: float | None) -> bool:
    """Whether `frequency` is too high to be a tone in real samples, and so was mixed down."""
    return frequency is not None and sample_rate is not None and frequency >= sample_rate / 2


class Beacon(NamedTuple):
    """The source in a capture that is marked for calibration. What is not stated is None."""

    direction_deg: tuple[float, float] | None = None
    """Its azimuth and elevation."""
    range_m: float | None = None
    """Its distance from the origin of the sensors' positions."""


class Segment(NamedTuple):
    """Consecutive samples taken under one set of conditions: a matrix, capture or frame."""

    read: Callable[[int, int], NDArray[Any]]
    """``read(offset, count)`` gives ``(channels, count)``, or fewer samples at the end."""
    file: str
    variable: str | None = None
    start: int = 0
    length: int | None = None
    dropped: int = 0
    """How many samples of the recorder's own count are missing before these."""
    follows: bool = False
    """Whether these samples carry on from the last segment's, with no gap and nothing changed."""
    time_s: float | None = None
    utc: datetime | None = None
    sample_rate: float | None = None
    frequency: float | None = None
    positions: tuple[Point | None, ...] | None = None
    attitude: Attitude | None = None
    beacon: Beacon | None = None
    geolocation: tuple[float, float] | None = None
    """The station's latitude and longitude."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Source:
    """One opened file, or several joined."""

    segments: Callable[[], Iterator[Segment]]
    """A segment can be read until the next one is asked for."""
    close: Callable[[], None] = lambda: None
    """Ends a connection, which would otherwise last until its segments are discarded."""
    files: tuple[Path, ...]
    channels: int
    length: int | None = None
    sample_rate: float | None = None
    """If the file states one for all its segments."""
    live: bool = False
    audio: bool = False
    """Whether these are sound files, which may yet hold I and Q."""
    from_radio: bool = False
    """Whether a sound file has the `auxi` chunk that SDR programs write."""
    noise_source: Callable[[], Iterator[Segment]] | None = None
    """The segments in which the receiver fed one signal to all its channels."""
    beacons: frozenset[Beacon] = frozenset()
    """Those of all its segments."""
    in_turn: bool = False
    """Whether these are several recordings, one after another."""
    first_channel: int | None = None
    """Where these channels belong, if the file says that it holds part of an array."""
    sigmf: dict[str, Any] | None = None
