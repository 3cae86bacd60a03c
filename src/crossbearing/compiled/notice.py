"""Tell the caller when a wait is for compilation."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from crossbearing.compiled.numba_private import event


class _Once(event.Listener):
    def __init__(self, callback: Callable[[], object]) -> None:
        self.waiting = [callback]

    def on_start(self, _: Any) -> None:
        while self.waiting:
            self.waiting.pop()()

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def on_compile(callback: Callable[[], object]) -> Iterator[None]:
    """Call `callback` once if Numba starts to compile inside the block."""
    with event.install_listener("numba:compile", _Once(callback)):
        yield
