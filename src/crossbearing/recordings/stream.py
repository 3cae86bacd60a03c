"""Bytes from a file or from a pipe, which can only be read once and in order."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

Take = Callable[[int, int], bytes]
"""``take(position, count)`` gives `count` bytes, or fewer at the end."""


def take_from(file: BinaryIO) -> Take:
    def take(position: int, count: int) -> bytes:
        file.seek(position)
        return file.read(count)

    return take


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

        def take_next(position: int, count: int) -> bytes:
            early, self._unread = self._unread[:count], self._unread[count:]
            return early + pipe.read(count - len(early))

        with nullcontext(self._pipe) if str(self._path) == "-" else self._pipe as pipe:
            yield take_next
