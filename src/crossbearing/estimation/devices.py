"""Batches on a GPU: what it takes, and how much at a time."""

import functools
import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np

from crossbearing.errors import InputError
from crossbearing.inference.fit import Fit, merge
from crossbearing.inference.problem import Problem

GPU_METHODS = ("robust", "sml", "dml", "ce-ppml", "ce-ml")


@functools.cache
def _cuda() -> Any:
    if importlib.util.find_spec("numba_cuda") is None:
        raise InputError('device "cuda" needs the extra of that name: pip install ".[cuda]"')
    from crossbearing.compiled import cuda

    if not cuda.cuda.is_available():
        raise InputError('device "cuda" found no NVIDIA GPU with a working driver; use "cpu"')
    return cuda


def is_on_gpu(values: Any) -> bool:
    return hasattr(values, "__cuda_array_interface__")


def in_place(values: Any, device: str) -> Any:
    """A view of an array that is already on the GPU, such as CuPy's or PyTorch's."""
    if device != "cuda":
        raise InputError('this array is on the GPU; pass device="cuda", or copy it to the host')
    view = _cuda().cuda.as_cuda_array(values)
    if view.dtype not in (np.complex64, np.complex128) or not view.is_c_contiguous():
        raise InputError("an array on the GPU must be complex64 or complex128, and C-contiguous")
    return view


def on_host(values: Any) -> Any:
    return values if isinstance(values, np.ndarray) else values.copy_to_host()


def in_chunks(work: Callable[[slice], Fit], blocks: Any, problem: Problem, device: str) -> Fit:
    """`work` on the GPU, on consecutive spans of `blocks` that fit in its memory."""
    if device != "cuda":
        raise InputError(f'device must be "cpu" or "cuda", not {device!r}')
    if problem.method not in GPU_METHODS:
        raise InputError(f'device "cuda" runs {", ".join(GPU_METHODS)}, not {problem.method}')
    cuda, (count, sensors, columns) = _cuda(), blocks.shape
    history = problem.history * problem.search.max_iterations * sensors
    each = 16 * (2 * sensors * columns + 4 * sensors**2 + history)
    length = int(max(1, min(count, cuda.free_bytes() / 2 / each)))
    with cuda.on_gpu():
        spans = [slice(first, first + length) for first in range(0, count, length)]
        return merge([(span, work(span)) for span in spans], count)
