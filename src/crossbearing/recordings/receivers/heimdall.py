"""The IQ server of Heimdall, the KrakenSDR's acquisition chain, which sends a frame when asked."""

from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from threading import Event

from crossbearing.errors import InputError
from crossbearing.recordings import heimdall
from crossbearing.recordings.receivers.address import Address
from crossbearing.recordings.receivers.backlog import LAG_S
from crossbearing.recordings.receivers.frame import PATIENCE_S, Frame, OutOfStep, began_just_now
from crossbearing.recordings.receivers.tcp import Connection

_BUFFERED = 2  # frames that may have waited in the server since its last client left
_LONGEST_FRAME_S = 60.0


class Heimdall:
    frames_are_blocks = True

    def __init__(self, address: Address, stop: Event) -> None:
        self._address, self._stop = address, stop
        self._patience_s = PATIENCE_S
        self._previous: heimdall.Header | None = None
        self._empty = 0  # frames without samples since `_previous`

    def frames(self) -> Iterator[Frame]:
        with closing(Connection(self._address, self._stop)) as connection:
            for header, frame in _without_stale(self._download(connection)):
                yield frame if frame.unusable == "stale" else self._counted(header, frame)

    def _download(self, connection: Connection) -> Iterator[tuple[heimdall.Header, Frame]]:
        """The server reads each command with one call, so the next waits for a whole frame."""
        connection.send(b"streaming")
        while True:
            connection.patience_s = self._patience_s
            try:
                opening = connection.take(0, heimdall.HEADER_BYTES).tobytes()
            except TimeoutError:  # a frame may simply take longer than was allowed for
                self._patience_s = min(2 * self._patience_s, _LONGEST_FRAME_S)
                raise
            try:
                header = heimdall.parse_header(opening, str(self._address))
            except InputError as error:
                raise OutOfStep(error) from None
            connection.patience_s = PATIENCE_S
            payload = connection.take(0, heimdall.payload_bytes(header))
            if heimdall.header_within(payload) is not None:
                raise ConnectionError("a frame was torn")
            rate = float(header["sample_rate"]) or None
            frame = Frame(
                heimdall.decode(header, payload),
                heimdall.start_time(header) or began_just_now(header["length"], rate),
                float(header["frequency"]) or None,
                rate,
                unusable=heimdall.reason_to_skip(header),
                remark=heimdall.OVERDRIVEN if header["overdrive"] else None,
            )
            if not frame.unusable:
                self._patience_s = PATIENCE_S + min(2 * frame.duration_s, _LONGEST_FRAME_S)
            yield header, frame
            connection.send(b"IQDownload")

    def _counted(self, header: heimdall.Header, frame: Frame) -> Frame:
        if not header["length"]:  # its count need not be kept up
            self._empty += 1
            return frame
        previous, self._previous = self._previous, header
        empty, self._empty = self._empty, 0
        if previous is None or header["index"] < previous["index"]:  # the chain has just started
            return frame._replace(follows=False)
        lost = max(header["index"] - previous["index"] - 1 - empty, 0)
        return frame._replace(follows=heimdall.follows(previous, header), lost=lost)


def _without_stale(
    frames: Iterator[tuple[heimdall.Header, Frame]],
) -> Iterator[tuple[heimdall.Header, Frame]]:
    """Mark a connection's first frames as stale if the next is much later.

    The server's clock need not agree with ours, so only its own later stamps can show their age.
    """
    held: list[tuple[heimdall.Header, Frame]] = []
    try:
        while len(held) <= _BUFFERED:
            held.append(next(frames))
    except (OSError, OutOfStep):
        yield from held
        raise
    fresh = 0
    for at, ((_, earlier), (_, later)) in enumerate(pairwise(held), 1):
        if (later.utc - earlier.utc).total_seconds() > 2 * earlier.duration_s + LAG_S:
            fresh = at
    yield from ((header, frame._replace(unusable="stale")) for header, frame in held[:fresh])
    del held[:fresh]
    while held:
        yield held.pop(0)
    yield from frames
