"""Run the same kernels on an NVIDIA GPU: each of its threads takes whole blocks, one at a time."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba import cuda

from crossbearing.compiled.jit import PerBlock, elsewhere, kernel, map_leaves
from crossbearing.compiled.lanes import WIDTH
from crossbearing.errors import InputError

_STRIDED = """
def run(all_scratch, finished, {arguments}):
    thread = own_index(1)
    if thread < len(all_scratch):
        for one_block in range(thread, len(finished), len(all_scratch)):
            body(one_block, all_scratch[thread], {arguments})
            finished[one_block] = 1
"""
_GROUP = 64  # threads; the kernels need many registers
_MOST_THREADS = 1 << 16
_FIRST_SCRATCH = 256 * WIDTH  # doubles a thread


def free_bytes() -> float:
    return cuda.current_context().get_memory_info().free


def driver(blockwise: PerBlock) -> Callable[..., None]:
    """The Python source of the GPU kernel for one `PerBlock` function."""
    return blockwise.driver(_STRIDED, body=kernel(blockwise.function), own_index=cuda.grid)


@functools.cache
def _compiled(blockwise: PerBlock) -> Any:
    return cuda.jit(driver(blockwise))


class _Launcher:
    """Moves arguments and results. A result stays on the GPU too, for the kernel that follows."""

    def __init__(self) -> None:
        self.resident: dict[int, tuple[Any, Any]] = {}  # by the identity of the host's array
        self.scratch_size = _FIRST_SCRATCH

    def __call__(self, blockwise: PerBlock, blocks: int, arguments: tuple[Any, ...]) -> None:
        there = list(map_leaves(self._send, arguments))
        while blocks > 0 and not self._finishes(blockwise, blocks, there):
            self.scratch_size *= 2
            for position in blockwise.outputs:  # some are inputs too
                there[position] = cuda.to_device(arguments[position])
        for position in blockwise.outputs:
            host = arguments[position]
            if host.size:
                there[position].copy_to_host(host)
            forget = functools.partial(self.resident.pop, id(host))
            self.resident[id(host)] = there[position], weakref.ref(host, forget)

    def _send(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value
        return self.resident[id(value)][0] if id(value) in self.resident else cuda.to_device(value)

    def _finishes(self, blockwise: PerBlock, blocks: int, arguments: list[Any]) -> bool:
        """A thread that runs out of scratch stops, and leaves its blocks unfinished."""
        threads = int(min(blocks, _MOST_THREADS, free_bytes() / 2 / (8 * self.scratch_size)))
        if threads == 0:
            raise InputError('one block needs more memory than the GPU has free; use device="cpu"')
        scratch = cuda.device_array((threads, self.scratch_size))
        finished = cuda.to_device(np.zeros(blocks, np.uint8))
        _compiled(blockwise)[-(-threads // _GROUP), _GROUP](scratch, finished, *arguments)
        return bool(finished.copy_to_host().all())


@contextlib.contextmanager
def on_gpu() -> Iterator[None]:
    """Inside, this thread's `PerBlock` calls run on the GPU."""
    elsewhere.launch = _Launcher()
    try:
        yield
    finally:
        elsewhere.launch = None
