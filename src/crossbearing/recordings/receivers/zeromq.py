"""GNU Radio's ZeroMQ PUB, PUSH and REP sinks, whose items hold one sample of every channel."""

import math
import struct
import time
from collections.abc import Iterator
from itertools import pairwise
from threading import Event

import numpy as np
import zmq
from zmq.utils.monitor import recv_monitor_message

from crossbearing.errors import InputError
from crossbearing.recordings.datatype import Datatype
from crossbearing.recordings.receivers.address import Address
from crossbearing.recordings.receivers.frame import PATIENCE_S, POLL_S, Frame, began_just_now
from crossbearing.recordings.receivers.tags import Tag, read_tags

MAX_MESSAGE_BYTES = 2**28
_GATHER_S = 0.003  # a sink sends thousands of messages a second; several are taken at each waking
_REQUEST = struct.pack("<I", 2**16)  # to a REP sink: the most items to send
_READABLE = int(zmq.POLLIN)
_EVENTS = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED | zmq.EVENT_CLOSED


class _OtherKind(ConnectionError):
    """The peer hung up during the greeting, as ZeroMQ does on a socket of the wrong kind."""


class ZeroMQ:
    frames_are_blocks = False

    def __init__(
        self,
        address: Address,
        stop: Event,
        datatype: Datatype,
        channels: int,
        sample_rate: float | None,
    ) -> None:
        self._address, self._stop, self._rate = address, stop, sample_rate
        self._datatype, self._channels = datatype, channels
        self._kinds = [zmq.SUB, zmq.PULL, zmq.REQ]
        self._tuning: dict[str, float] = {}
        self._last_was_whole = False
        self._previous: tuple[int, int] | None = None  # a message's first item, and its samples
        self._items_a_sample: float | None = None
        """The least that the count has shown: one for vectors, more for interleaved scalars."""

    def frames(self) -> Iterator[Frame]:
        for kind in list(self._kinds):
            try:
                for message in self._messages(kind):
                    yield from self._frames_of(message)
            except _OtherKind:
                self._kinds.append(self._kinds.pop(0))
        raise ConnectionError("it is not a ZeroMQ PUB, PUSH or REP socket")

    def _messages(self, kind: zmq.SocketType) -> Iterator[memoryview]:
        with zmq.Context() as context, context.socket(kind) as socket:
            socket.linger, socket.maxmsgsize = 0, MAX_MESSAGE_BYTES
            socket.ipv6 = ":" in self._address.host
            if kind == zmq.SUB:
                socket.subscribe(b"")
            with socket.get_monitor_socket(_EVENTS) as monitor:
                try:
                    socket.connect(f"tcp://{self._address.endpoint}")
                except zmq.ZMQError as error:
                    raise InputError(f"{self._address} is not an address: {error}") from None
                self._wait_for(monitor)
                event = recv_monitor_message(monitor)["event"]
                if event == zmq.EVENT_DISCONNECTED:
                    raise _OtherKind
                if event == zmq.EVENT_CLOSED:
                    raise ConnectionRefusedError("nothing answers there")
                cause = f"it closed at once, or declared over {MAX_MESSAGE_BYTES >> 20} MiB"
                while True:
                    if kind == zmq.REQ:
                        socket.send(_REQUEST)
                    if not int(socket.events) & _READABLE:
                        time.sleep(_GATHER_S if kind != zmq.REQ else 0)
                        if socket not in self._wait_for(socket, monitor):
                            raise ConnectionResetError(cause)
                    cause = "the sink closed the connection"
                    yield socket.recv_multipart(copy=False)[-1].buffer  # any key comes first

    def _wait_for(self, *sockets: zmq.Socket[bytes]) -> list[zmq.Socket[bytes]]:
        """Those of `sockets` that have something to read, as soon as one has."""
        deadline = time.monotonic() + PATIENCE_S
        while not self._stop.is_set() and time.monotonic() < deadline:
            if ready := zmq.select(list(sockets), [], [], POLL_S)[0]:
                return ready
        raise TimeoutError(f"nothing came for {PATIENCE_S:.0f} s")

    def _frames_of(self, message: memoryview) -> Iterator[Frame]:
        """The message, cut where a tag says that the receiver was retuned."""
        tagged = read_tags(message)
        data = np.frombuffer(message, np.uint8)[tagged.header_bytes if tagged else 0 :]
        if not len(data):
            return
        whole = self._check_whole(len(data))
        samples = self._datatype.decode(data, self._channels)
        length = samples.shape[1]
        lost = self._lost_before(tagged.first_item, length) if tagged and whole else None
        changes: dict[int, list[Tag]] = {0: []}
        for tag in tagged.tags if tagged else ():
            if tag.key in ("rx_freq", "rx_rate"):
                at = int(np.clip(tag.item / (self._items_a_sample or 1), 0, max(length - 1, 0)))
                changes.setdefault(at, []).append(tag)
        for first, end in pairwise([*changes, length]):
            self._tuning |= {tag.key: tag.value for tag in changes[first]}
            rate = self._tuning.get("rx_rate", self._rate)
            yield Frame(
                samples[:, first:end],
                began_just_now(length - first, rate),
                self._tuning.get("rx_freq"),
                rate,
                lost=None if first else lost,
                unusable=None if whole else "damaged",
            )

    def _check_whole(self, size: int) -> bool:
        """Whether a message holds whole items. If they often do not, their size is another."""
        stride = self._channels * self._datatype.size
        if size % stride and not self._last_was_whole:
            raise InputError(
                f"{self._address} sent {size:,} bytes, which are not whole items of "
                f"{self._channels} channels by {self._datatype.size} bytes; join the channels with "
                "Streams to Vector, and check `array=`, `interleaved=` and `datatype=`"
            )
        self._last_was_whole = not size % stride
        return self._last_was_whole

    def _lost_before(self, first_item: int, length: int) -> int | None:
        """How many messages like the last one would fill the gap in the sink's count of items."""
        previous, self._previous = self._previous, (first_item, length)
        if previous is None or first_item <= previous[0] or not previous[1]:
            return None
        steps = (first_item - previous[0]) / previous[1]
        if steps <= 1 or steps == self._channels:
            self._items_a_sample = min(self._items_a_sample or steps, steps)
        return math.ceil(steps / (self._items_a_sample or 1) - 1)
