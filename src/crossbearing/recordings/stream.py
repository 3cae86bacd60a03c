"""Bytes from a file or from a pipe, which can only be read once and in order."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

Take = Callable[[int, int], NDArray[np.uint8]]
"""``take(position, count)`` gives `count` bytes, or fewer at the end."""


def _read(file: Any, count: int, early: bytes = b"") -> NDArray[np.uint8]:
    """Into NumPy's memory, whose huge pages cost far fewer faults than a bytes object's."""
    data = np.empty(count, np.uint8)
    data.data[: len(early)] = early
    return data[: len(early) + file.readinto(data.data[len(early) :])]


def take_from(file: BinaryIO) -> Take:
    def take(position: int, count: int) -> NDArray[np.uint8]:
        file.seek(position)
        return _read(file, count)

    return take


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

        def take_next(position: int, count: int) -> NDArray[np.uint8]:
            early, self._unread = self._unread[:count], self._unread[count:]
            return _read(pipe, count, early)

        _widen(self._pipe)
        with nullcontext(self._pipe) if str(self._path) == "-" else self._pipe as pipe:
            yield take_next
