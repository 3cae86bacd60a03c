"""Bytes from a file or from a pipe, which can only be read once and in order."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Take = Callable[[int, int], Bytes]
"""``take(position, count)`` gives `count` bytes, or fewer at the end."""


def _read(file: Any, count: int, early: bytes = b"") -> Bytes:
    """Into NumPy's memory, whose huge pages cost far fewer faults than a bytes object's."""
    data = np.empty(count, np.uint8)
    data.data[: len(early)] = early
    return data[: len(early) + file.readinto(data.data[len(early) :])]


def take_from(file: BinaryIO) -> Take:
    def take(position: int, count: int) -> Bytes:
        file.seek(position)
        return _read(file, count)

    return take


class Cursor:
    """Reads in order, and can put bytes back even though a pipe cannot seek."""

    def __init__(self, take: Take) -> None:
        self._take, self._taken = take, 0
        self._returned: Bytes = np.empty(0, np.uint8)

    def read(self, count: int) -> Bytes:
        early, self._returned = self._returned[:count], self._returned[count:]
        data = self._take(self._taken, count - len(early))
        self._taken += len(data)
        return np.concatenate([early, data]) if len(early) else data

    def put_back(self, data: Bytes) -> None:
        self._returned = np.concatenate([data, self._returned])


def _widen(pipe: BinaryIO) -> None:
    """Let the writer run on while a block is estimated from."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # it may be a file or a device
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 2**20)


class Stream:
    """The bytes at `path`, where ``-`` is standard input."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._pipe: BinaryIO | None = None
        self._unread = b""
        self.name = str(path)
        self.files: tuple[Path, ...] = (path,)
        if self.name == "-":
            self._pipe, self.name = sys.stdin.buffer, "standard input"
            self.files = (Path("/dev/stdin"),)  # it may be a file, which no output must replace
        elif not path.is_file():
            self._pipe = path.open("rb")
        self.live = self._pipe is not None
        self.size = None if self.live else path.stat().st_size

    def head(self, count: int) -> bytes:
        """The first bytes, which stay to be read."""
        if self._pipe is None:
            with self._path.open("rb") as file:
                return file.read(count)
        self._unread += self._pipe.read(max(count - len(self._unread), 0))
        return self._unread[:count]

    @contextmanager
    def reader(self) -> Iterator[Take]:
        if self._pipe is None:
            with self._path.open("rb") as file:
                yield take_from(file)
            return

        def take_next(position: int, count: int) -> Bytes:
            early, self._unread = self._unread[:count], self._unread[count:]
            return _read(pipe, count, early)

        _widen(self._pipe)
        with nullcontext(self._pipe) if str(self._path) == "-" else self._pipe as pipe:
            yield take_next
