"""A connection that reads whole pieces, and gives up on a receiver that has fallen silent."""

import socket
import time
from threading import Event

import numpy as np
from numpy.typing import NDArray

from crossbearing.recordings.receivers.address import Address
from crossbearing.recordings.receivers.frame import PATIENCE_S, POLL_S


class Connection:
    def __init__(self, address: Address, stop: Event) -> None:
        self.patience_s = PATIENCE_S
        self._stop = stop
        self._socket = socket.create_connection((address.host, address.port), PATIENCE_S)
        self._socket.settimeout(POLL_S)

    def close(self) -> None:
        self._socket.close()

    def send(self, command: bytes) -> None:
        self._socket.sendall(command)

    def take(self, position: int, count: int) -> NDArray[np.uint8]:
        """The next `count` bytes. It has the form of `stream.Take`, but never comes short."""
        data, filled, heard = np.empty(count, np.uint8), 0, time.monotonic()
        while filled < count:
            if self._stop.is_set():
                raise ConnectionAbortedError("the run has ended")
            try:
                got = self._socket.recv_into(data.data[filled:])
            except TimeoutError:
                if time.monotonic() - heard > self.patience_s:
                    raise TimeoutError(f"nothing came for {self.patience_s:.0f} s") from None
                continue
            if not got:
                raise ConnectionResetError("the receiver closed the connection")
            filled, heard = filled + got, time.monotonic()
        return data
