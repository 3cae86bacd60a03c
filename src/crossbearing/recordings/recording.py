"""An opened recording, and its cutting into blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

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


@dataclass(frozen=True, kw_only=True, eq=False)
class Block:
    """Samples to estimate from, and what is known about them. What is unknown is None."""

    samples: NDArray[Any] = field(repr=False)
    """``(sensors, snapshots)``, or the matrix if the recording holds covariances."""
    file: str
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

    def band(self, offset_hz: float, bandwidth_hz: float) -> "Block":
        """The signal at `offset_hz` from the centre, with `frequency` moved to that signal's."""
        if self.sample_rate is None:
            raise InputError(
                f"selecting a band needs the sample rate of {self.file}: --sample-rate"
            )
        bandwidth_hz = positive_number("--bandwidth", bandwidth_hz)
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
            block, and a long one is cut into tenths of a second (two seconds for sound).
        references : bool
            Walk the captures of a calibration source in place of the ordinary ones.
        """
        chosen = length is not None or seconds is not None
        if chosen and self.covariance:
            raise InputError("a covariance is one block already; leave out --block")
        found, left, longest, passed = False, 0, 0, 0
        for segment in self.source.segments():
            if (segment.reference is not None) != references:
                passed += 1
                continue
            size = self._block_size(segment, length, seconds)
            offset = 0
            while count := size if segment.length is None else min(size, segment.length - offset):
                samples = segment.read(offset, count)
                got = samples.shape[1]
                if got == size or (got and not chosen and (offset == 0 or 8 * got >= size)):
                    found = True
                    yield self._block(segment, offset, samples)
                else:
                    left, longest = left + got, max(longest, got)
                offset += got
                if got < count:
                    break
        if passed and not references:
            warn(f"skipped {passed:,} of the captures, which are for calibration")
        if not found and left:
            raise InputError(
                f"no block is whole: the longest run of samples is {longest:,}; lower --block"
            )
        if not found:
            wanted = "capture of a calibration source; give --azimuth" if references else "samples"
            raise InputError(f"{self.files[0]} holds no usable {wanted}")
        if left:
            warn(f"left out {left:,} samples a channel that did not fill a block")

    def _block_size(self, segment: Segment, length: int | None, seconds: float | None) -> int:
        rate = self.sample_rate or segment.sample_rate
        if seconds is not None:
            if rate is None:
                raise InputError("a block in seconds needs --sample-rate")
            length = round(min(positive_number("--block", seconds) * rate, 2.0**62))
        if length is not None:
            most = MAX_BLOCK_VALUES // self.source.channels
            return whole_number("the samples in a block", length, 1, most)
        whole = WHOLE_VALUES // self.source.channels
        usual = UNTIMED_BLOCK if rate is None else max(round(rate * BLOCK_S), 1024)
        if self.source.audio and rate:
            whole, usual = round(rate * WHOLE_SOUND_S), round(rate * SOUND_BLOCK_S)
            whole = min(whole, MAX_BLOCK_VALUES // self.source.channels)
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
        return Block(
            samples=samples,
            file=segment.file,
            start=segment.start + offset,
            length=length,
            time_s=time_s,
            utc=utc,
            sample_rate=rate,
            frequency=self.frequency or segment.frequency,
            array=self.array or _described_array(segment.positions, self.channels),
            attitude=segment.attitude,
            reference=segment.reference,
        )


@lru_cache(maxsize=8)
def _in_order(channels: int) -> tuple[int, ...]:
    return tuple(range(channels))


@lru_cache(maxsize=8)
def _described_array(
    positions: tuple[Point | None, ...] | None, channels: tuple[int, ...]
) -> Array | None:
    points = [point for at in channels if positions and (point := positions[at])]
    return Array(points, "m") if len(points) == len(channels) > 1 else None
