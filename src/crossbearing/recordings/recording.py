"""An opened recording, and its cutting into blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.compass import Attitude
from crossbearing.arrays.geometry import Array
from crossbearing.errors import InputError, positive_number, whole_number
from crossbearing.recordings.band import select_band
from crossbearing.recordings.segment import MAX_BLOCK_VALUES, Point, Segment, Source, warn

WHOLE_VALUES = 2**23
"""By default a segment is one block if it has at most this many samples over all channels."""
WHOLE_SOUND_S = 30.0
BLOCK_S, SOUND_BLOCK_S, UNTIMED_BLOCK = 0.1, 2.0, 2**16
HIGHEST_SOUND_RATE = 768e3
"""Real samples up to this rate are cut into blocks as sound is, whatever file they are in."""


class Recorded(NamedTuple):
    """How a block's samples were recorded, which selecting a band does not change."""

    sample_rate: float | None = None
    frequency: float | None = None
    real: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Block:
    """Samples to estimate from, and what is known about them. What is unknown is None."""

    samples: NDArray[Any] = field(repr=False)
    """``(sensors, snapshots)``, or the matrix if the recording holds covariances."""
    file: str
    variable: str | None = None
    """The array that it comes from, if the file holds several."""
    start: int
    """The number of the block's first sample in its file."""
    length: int
    """How many of the file's samples the block covers."""
    time_s: float | None
    """The time of the first sample, from the start of the file."""
    utc: datetime | None
    sample_rate: float | None
    frequency: float | None
    array: Array | None
    attitude: Attitude | None
    reference: tuple[float, float] | None
    """The azimuth and elevation of the source, in a capture that is marked for calibration."""
    reference_range_m: float | None = None
    """That source's distance from the origin of the array's positions."""
    recorded: Recorded = field(default_factory=Recorded)
    geolocation: tuple[float, float] | None = None
    """The station's latitude and longitude, in degrees on WGS 84."""

    @property
    def duration_s(self) -> float | None:
        """The time that the block covers."""
        return self.length / rate if (rate := self.recorded.sample_rate) else None

    def band(self, offset_hz: float, bandwidth_hz: float) -> "Block":
        """The signal at `offset_hz` from the centre, with `frequency` moved to that signal's."""
        if self.sample_rate is None:
            raise InputError(
                f"selecting a band needs the sample rate of {self.file}: `sample_rate=`"
            )
        bandwidth_hz = positive_number("`bandwidth_hz=`", bandwidth_hz)
        samples = select_band(self.samples, self.sample_rate, offset_hz, bandwidth_hz)
        centre = (
            0.0 if self.frequency is None and self.samples.dtype.kind != "c" else self.frequency
        )
        return replace(
            self,
            samples=samples,
            sample_rate=self.sample_rate * samples.shape[-1] / self.samples.shape[-1],
            frequency=None if centre is None else centre + offset_hz,
        )


@dataclass(frozen=True, eq=False)
class Recording:
    """What `open_recording` returns. Nothing is read until `blocks` is walked."""

    source: Source = field(repr=False)
    channels: tuple[int, ...]
    """The file's channel for each sensor."""
    array: Array | None
    frequency: float | None
    sample_rate: float | None
    covariance: bool

    @property
    def files(self) -> tuple[Path, ...]:
        """Every file that is read."""
        return self.source.files

    def blocks(
        self, length: int | None = None, *, seconds: float | None = None, references: bool = False
    ) -> Iterator[Block]:
        """Walk the recording in constant memory. What is left out raises a `RecordingWarning`.

        Parameters
        ----------
        length, seconds : optional
            A block's size in samples or in time. By default a matrix, capture or frame is one
            block, and a long one is cut into tenths of a second (two seconds for sound). A size
            that is given runs on across contiguous frames and equivalent captures.
        references : bool
            Walk the captures of a calibration source in place of the ordinary ones.
        """
        chosen = length is not None or seconds is not None
        if chosen and self.covariance:
            raise InputError("a covariance is one block already; leave out `length=`")
        found, passed = False, 0
        unfilled = _Unfilled()
        for segment in self.source.segments():
            if unfilled.count and not (chosen and segment.follows):
                unfilled.drop()
            if (segment.beacon is not None) != references:
                passed += 1
                continue
            size = self._block_size(segment, length, seconds)
            offset, end = 0, np.inf if segment.length is None else segment.length
            while count := int(min(size - unfilled.count, end - offset)):
                samples = segment.read(offset, count)
                got = samples.shape[1]
                if got == size or (got and not chosen and (offset == 0 or 8 * got >= size)):
                    found = True
                    yield self._block(segment, offset, samples)
                elif got and unfilled.add(segment, offset, samples) == size:
                    found = True
                    yield self._block(*unfilled.take())
                offset += got
                if got < count:
                    break
        unfilled.drop()
        if passed and not references:
            warn(f"skipped {passed:,} of the captures, which are for calibration")
        if not found and unfilled.dropped:
            raise InputError(
                f"no block is whole: the longest run of samples is {unfilled.longest:,}; "
                "lower `length=`"
            )
        if not found:
            wanted = "capture of a calibration source" if references else "samples"
            raise InputError(f"{self.files[0]} holds no usable {wanted}")
        if unfilled.dropped:
            warn(f"left out {unfilled.dropped:,} samples a channel that did not fill a block")

    def _block_size(self, segment: Segment, length: int | None, seconds: float | None) -> int:
        rate = self.sample_rate or segment.sample_rate
        if seconds is not None:
            if rate is None:
                raise InputError("a block in seconds needs `sample_rate=`")
            length = round(min(positive_number("`seconds=`", seconds) * rate, 2.0**62))
        if length is not None:
            most = MAX_BLOCK_VALUES // self.source.channels
            return whole_number("the samples in a block", length, 1, most)
        whole = WHOLE_VALUES // self.source.channels
        usual = UNTIMED_BLOCK if rate is None else max(round(rate * BLOCK_S), 1024)
        if rate and rate <= HIGHEST_SOUND_RATE:
            of_sound = min(round(rate * WHOLE_SOUND_S), MAX_BLOCK_VALUES // self.source.channels)
            long = segment.length is None or segment.length > min(whole, of_sound)
            if long and not np.iscomplexobj(segment.read(0, 0)):
                whole, usual = of_sound, round(rate * SOUND_BLOCK_S)
        if segment.length is not None and (segment.length <= whole or self.covariance):
            return max(segment.length, 1)
        return max(min(usual, whole // 2), 1)

    def _block(self, segment: Segment, offset: int, samples: NDArray[Any]) -> Block:
        length = samples.shape[1]
        if self.channels != _in_order(len(samples)):
            samples = samples[list(self.channels)]
            samples = samples[:, list(self.channels)] if self.covariance else samples
        rate = self.sample_rate or segment.sample_rate
        time_s, utc = segment.time_s, segment.utc
        if rate and not self.covariance:
            time_s = (segment.start + offset) / rate if time_s is None else time_s + offset / rate
            utc = utc and utc + timedelta(seconds=offset / rate)
        elif offset:
            time_s = utc = None
        frequency, beacon = self.frequency or segment.frequency, segment.beacon
        return Block(
            samples=samples,
            file=segment.file,
            variable=segment.variable,
            start=segment.start + offset,
            length=length,
            time_s=time_s,
            utc=utc,
            sample_rate=rate,
            frequency=frequency,
            array=self.array or _described_array(segment.positions, self.channels),
            attitude=segment.attitude,
            reference=beacon.direction_deg if beacon else None,
            reference_range_m=beacon.range_m if beacon else None,
            recorded=Recorded(rate, frequency, samples.dtype.kind != "c" and not self.covariance),
            geolocation=segment.geolocation,
        )


class _Unfilled:
    """The start of a block that the next segment may complete, and a tally of those it did not."""

    def __init__(self) -> None:
        self._pieces: list[tuple[Segment, int, NDArray[Any]]] = []
        self.count = self.dropped = self.longest = 0

    def add(self, segment: Segment, offset: int, samples: NDArray[Any]) -> int:
        self._pieces.append((segment, offset, samples))
        self.count += samples.shape[1]
        return self.count

    def take(self) -> tuple[Segment, int, NDArray[Any]]:
        pieces, self._pieces, self.count = self._pieces, [], 0
        return *pieces[0][:2], np.concatenate([samples for *_, samples in pieces], axis=1)

    def drop(self) -> None:
        self.dropped, self.longest = self.dropped + self.count, max(self.longest, self.count)
        self._pieces, self.count = [], 0


@lru_cache(maxsize=8)
def _in_order(channels: int) -> tuple[int, ...]:
    return tuple(range(channels))


@lru_cache(maxsize=8)
def _described_array(
    positions: tuple[Point | None, ...] | None, channels: tuple[int, ...]
) -> Array | None:
    points = [point for at in channels if positions and (point := positions[at])]
    return Array(points, "m") if len(points) == len(channels) > 1 else None
