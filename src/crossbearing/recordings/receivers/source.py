"""A receiver's frames as the segments that a `Recording` cuts into blocks."""

from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.errors import InputError
from crossbearing.recordings.datatype import Datatype
from crossbearing.recordings.receivers.address import Address
from crossbearing.recordings.receivers.backlog import LAG_S
from crossbearing.recordings.receivers.frame import Client, Frame
from crossbearing.recordings.receivers.heimdall import Heimdall
from crossbearing.recordings.receivers.heimdall2 import Heimdall2
from crossbearing.recordings.receivers.link import Link
from crossbearing.recordings.segment import Segment, Source

_SLOWEST_CLOCK = 0.9


class Items(NamedTuple):
    """What a stream without headers holds."""

    datatype: Datatype
    channels: int


def open_receiver(
    address: Address, items: Items | None, frequency: float | None, sample_rate: float | None
) -> Source:
    """Wait for the receiver's first usable frame. `items` is for ZeroMQ, and only for that."""
    stop = Event()
    client: Client
    if items:
        try:
            from crossbearing.recordings.receivers.zeromq import ZeroMQ
        except ModuleNotFoundError:
            raise InputError(f'{address} needs pyzmq: pip install ".[zmq]"') from None
        client = ZeroMQ(address, stop, *items, sample_rate)
    elif address.scheme == "heimdall2":
        client = Heimdall2(address, stop, sample_rate)
    else:
        client = Heimdall(address, stop)
    link = Link(client, str(address), stop)

    def segments() -> Iterator[Segment]:
        with closing(link.frames()) as frames:
            placed = _placed(_retuned(frames, frequency, sample_rate), str(address))
            if client.frames_are_blocks:
                yield from filter(None, placed)
            else:
                yield from _Packets(placed).segments()

    return Source(
        segments=segments,
        close=link.close,
        files=(Path(str(address)),),
        channels=link.channels,
        sample_rate=sample_rate or link.sample_rate,
        live=True,
    )


def _retuned(
    frames: Iterator[Frame | None], frequency: float | None, sample_rate: float | None
) -> Iterator[Frame | None]:
    """The user's frequency and rate hold at first, and then follow the receiver's changes.

    So an offset between the two frequencies, as behind a converter, stays right through a retune.
    """
    first: tuple[float | None, float | None] | None = None
    for frame in frames:
        if frame:
            first_frequency, first_rate = first = first or (frame.frequency, frame.sample_rate)
            if frequency and frame.frequency and first_frequency:
                frame = frame._replace(frequency=frequency + frame.frequency - first_frequency)
            elif not frame.frequency:
                frame = frame._replace(frequency=frequency)
            if sample_rate and frame.sample_rate == first_rate:
                frame = frame._replace(sample_rate=sample_rate)
        yield frame


def _placed(frames: Iterator[Frame | None], name: str) -> Iterator[Segment | None]:
    """Frames with their places in time, which never run backwards whatever the stamps do.

    Within a run of frames time is kept by counting samples, and across a gap by the stamps.
    """
    previous: Frame | None = None
    start, time_s, utc = 0, 0.0, datetime.now(UTC)
    for frame in frames:
        if frame is None:
            yield None
            continue
        follows = False
        if previous:
            gap_s = (frame.utc - previous.utc).total_seconds() - previous.duration_s
            same = frame.frequency == previous.frequency
            same &= frame.sample_rate == previous.sample_rate
            follows = frame.follows and same and gap_s < LAG_S
            gap_s = 0 if follows and frame.sample_rate else max(gap_s, 0)
            start += previous.samples.shape[1] + round(gap_s * (frame.sample_rate or 0))
            time_s += previous.duration_s + gap_s
        # The network delivers in bunches. A stamp that came late is made up for gradually.
        least = timedelta(seconds=_SLOWEST_CLOCK * previous.duration_s if previous else 0)
        previous, utc = frame, max(frame.utc, utc + least) if follows else frame.utc
        yield Segment(
            read=_reader(frame.samples),
            file=name,
            start=start,
            length=frame.samples.shape[1],
            follows=follows,
            time_s=round(time_s, 9),
            utc=utc,
            sample_rate=frame.sample_rate,
            frequency=frame.frequency,
        )


def _reader(samples: NDArray[Any]) -> Callable[[int, int], NDArray[Any]]:
    return lambda offset, count: samples[:, offset : offset + count]


class _Packets:
    """Short packets as one stream, from which a block of any size can be read.

    Each segment serves a single read, so that each block has the time of its own first packet.
    """

    def __init__(self, packets: Iterator[Segment | None]) -> None:
        self._packets = packets
        self._head: Segment | None = None
        self._used = 0  # samples of the head
        self._none: NDArray[Any] = np.empty((0, 0))

    def segments(self) -> Iterator[Segment]:
        while head := self._head or next(filter(None, self._packets), None):
            self._head = head
            late_s = self._used / head.sample_rate if head.sample_rate else 0.0
            yield head._replace(
                read=self._read,
                start=head.start + self._used,
                length=None,
                follows=head.follows or self._used > 0,
                time_s=round((head.time_s or 0) + late_s, 9),
                utc=head.utc and head.utc + timedelta(seconds=late_s),
            )

    def _read(self, offset: int, count: int) -> NDArray[Any]:
        if offset:
            return self._none
        assert self._head
        self._none = self._head.read(0, 0).copy()
        is_tail = self._head.follows or self._used > 0
        pieces, got = [self._none], 0
        while got < count:
            if self._head is None:
                try:
                    self._head = next(self._packets)
                except StopIteration:
                    break
                if self._head is None and is_tail and 8 * got < count:
                    continue  # the receiver has stalled, with too little here to estimate from
                if self._head is None or not self._head.follows:
                    break
            pieces.append(piece := self._head.read(self._used, count - got))
            got, self._used = got + piece.shape[1], self._used + piece.shape[1]
            if self._used == self._head.length:
                self._head, self._used = None, 0
        # As at the end of a file, a last scrap of under an eighth of a block is left out.
        return self._none if is_tail and 8 * got < count else np.concatenate(pieces, axis=1)
