"""The data port of Heimdall version 2, which sends packets unasked and is sent nothing."""

import struct
from collections.abc import Iterator
from contextlib import closing
from threading import Event
from typing import NamedTuple

import numpy as np

from crossbearing.limits import MAX_SENSORS
from crossbearing.recordings.datatype import Datatype
from crossbearing.recordings.receivers.address import Address
from crossbearing.recordings.receivers.frame import Frame, OutOfStep, began_just_now
from crossbearing.recordings.receivers.tcp import Connection
from crossbearing.recordings.segment import MAX_BLOCK_VALUES
from crossbearing.recordings.stream import Bytes, Cursor

SAMPLE_RATE = 2.4e6
"""The server's own. Its packets do not state it."""

_MAGIC = b"MCHQ"
_HEADER = struct.Struct(">4s7I")
_BYTES = Datatype.named("cu8")
# The phase state's low byte is the step that calibration has reached, and the rest are flags.
_STEP, _NOT_BEGUN, _CONVERGED = 0xFF, 0, 4
_STALE, _INCOHERENT = 0x200, 0x400 | 0x800 | 0x1000
_SETTLING = 3
"""Packets that are passed over after the noise source or a retune. The server's makers measured
that phases settle within 20 ms, and a packet lasts 7 ms."""
_UNVOUCHED = "does not report that its phases are calibrated; check that on its own page"


class _Header(NamedTuple):
    magic: bytes
    channels: int
    length: int
    phase_state: int
    noise_source: int
    changes: int
    group: int
    retuning: int

    @property
    def plausible(self) -> bool:
        sized = self.channels <= MAX_SENSORS and 0 < self.channels * self.length <= MAX_BLOCK_VALUES
        return self.magic == _MAGIC and sized


class Heimdall2:
    frames_are_blocks = False

    def __init__(self, address: Address, stop: Event, sample_rate: float | None) -> None:
        self._address, self._stop, self._rate = address, stop, sample_rate or SAMPLE_RATE
        self._reports_steps = False

    def frames(self) -> Iterator[Frame]:
        with closing(Connection(self._address, self._stop)) as connection:
            settings, unsettled = None, 0
            for header, body, lost in self._packets(Cursor(connection.take)):
                tuners = body[: 8 * header.channels].view("<f4").reshape(-1, 2)
                frequency = float(tuners[0, 0])
                before, settings = settings, (header.changes, tuners.tobytes())
                unusable = self._reason_to_skip(header)
                if header.noise_source or header.retuning or before not in (None, settings):
                    unsettled = _SETTLING + bool(unusable)
                if unsettled:
                    unusable, unsettled = unusable or "settling", unsettled - 1
                yield Frame(
                    _BYTES.decode_planar(body[8 * header.channels :], header.channels),
                    began_just_now(header.length, self._rate),
                    frequency if 0 < frequency < np.inf else None,
                    self._rate,
                    lost=lost or None,
                    unusable=unusable,
                    remark=None if self._reports_steps else _UNVOUCHED,
                )

    def _packets(self, cursor: Cursor) -> Iterator[tuple[_Header, Bytes, int]]:
        """Each whole packet's header and body, and how many torn ones came before it."""
        torn = 0
        while True:
            data = cursor.read(_HEADER.size)
            if not (header := _Header(*_HEADER.unpack(data.data))).plausible:
                raise OutOfStep(self._refusal(header))
            body = cursor.read(header.channels * (8 + 2 * header.length))
            opening = data[: len(_MAGIC) + 4].tobytes()  # with the number of channels
            if (at := _opening_within(body, opening, cursor)) is None:
                yield header, body, torn
                torn = 0
            else:
                cursor.put_back(body[at:])
                torn += 1

    def _refusal(self, header: _Header) -> str:
        if header.magic != _MAGIC:
            return f"{self._address} sent something other than a packet of Heimdall version 2"
        return (
            f"{self._address} declares a packet of {header.channels:,} channels by "
            f"{header.length:,} samples; the limits are {MAX_SENSORS:,} channels and "
            f"{MAX_BLOCK_VALUES:,} in all"
        )

    def _reason_to_skip(self, header: _Header) -> str | None:
        step = header.phase_state & _STEP
        self._reports_steps |= header.phase_state != _NOT_BEGUN
        if header.noise_source:
            return "calibration"
        if header.retuning:
            return "retuning"
        if header.phase_state & _INCOHERENT:
            return "incoherent"
        # A state that has never been anything but zero may not be kept at all.
        if header.phase_state & _STALE or (step != _CONVERGED and self._reports_steps):
            return "unsynchronised"
        return None


def _opening_within(body: Bytes, opening: bytes, cursor: Cursor) -> int | None:
    """Where the next packet starts, if this one has lost bytes and so runs on into it."""
    data = body.tobytes()
    if any(data.endswith(opening[:count]) for count in range(1, len(opening))):
        ahead = cursor.read(len(opening) - 1)  # only then, since it waits for the next packet
        cursor.put_back(ahead)
        data += ahead.tobytes()
    return at if (at := data.find(opening)) >= 0 else None
