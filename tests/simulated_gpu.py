"""What Numba's CUDA simulator lacks, for NUMBA_ENABLE_CUDASIM=1.

It runs a kernel as plain Python, which has no `Lanes`. So threads, transfers and strides are
simulated as usual, and each thread hands its blocks to the same source compiled for the host.
"""

import contextlib
from collections.abc import Callable
from typing import Any

from numba import cuda

from crossbearing.compiled.jit import PerBlock, map_leaves
from crossbearing.compiled.scratch import aligned


def simulated(blockwise: PerBlock, template: str) -> Callable[..., None]:
    """The kernel that `template` makes of `blockwise`, for a simulated thread to run."""

    def body(block: int, scratch: Any, *arguments: Any) -> None:
        memory = map_leaves(lambda value: getattr(value, "_ary", value), arguments)
        blockwise.compiled(aligned(len(scratch)), block, block + 1, *memory)

    # The simulator replaces this module's `cuda` for the length of a launch.
    run = blockwise.driver(template, body=body, own_index=lambda axes: cuda.grid(axes))

    def thread(*arguments: Any) -> None:
        with contextlib.suppress(MemoryError):  # on a GPU an exception only ends its thread
            run(*arguments)

    return thread
