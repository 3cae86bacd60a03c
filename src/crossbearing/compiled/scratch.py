"""Working memory for kernels, which never allocate.

A kernel is handed `scratch`, cuts its arrays from the front, and passes the rest on::

    basis, scratch = complex_lanes(scratch, (sources, sensors))

The caller's `scratch` is unchanged, so the arrays are released on return. They start out holding
anything. A kernel that runs out raises MemoryError, and `with_scratch` tries again with more.
"""

import threading
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from crossbearing.compiled.lanes import COMPLEX, REAL, WIDTH
from crossbearing.compiled.numba_private import cgutils, populate_array
from crossbearing.dtypes import Floats

Scratch: TypeAlias = Floats

ALIGNMENT = 8 * WIDTH


def _view(context: Any, builder: Any, kind: Any, data: Any, shape: list, size: int) -> Any:
    array = context.make_array(kind)(context, builder)
    strides = [context.get_constant(types.intp, size)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.bitcast(data, array.data.type)
    populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
    return array._getvalue(), builder.mul(strides[0], shape[0])


def _cutter(element: Any, size: int) -> Any:
    """A function (scratch, shape) -> (array of `element`, each of `size` bytes; the rest)."""

    def cut(_: Any, scratch: Any, shape: Any) -> Any:
        shape = types.UniTuple(types.intp, len(shape)) if hasattr(shape, "__len__") else types.intp
        kind = types.Array(element, getattr(shape, "count", 1), "C")

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            # A kernel with working memory is large. A GPU's compiler would copy it into every
            # caller, at every level, and take many minutes over the result.
            if "alwaysinline" not in builder.function.attributes:
                builder.function.attributes.add("noinline")
            whole = context.make_array(scratch)(context, builder, values[0])
            lengths = (
                [values[1]] if shape == types.intp else cgutils.unpack_tuple(builder, values[1])
            )
            array, used = _view(context, builder, kind, whole.data, lengths, size)
            word = ir.IntType(64)
            used = builder.and_(builder.add(used, word(ALIGNMENT - 1)), word(-ALIGNMENT))
            doubles = builder.lshr(used, word(3))
            left = builder.sub(whole.nitems, doubles)
            with cgutils.if_unlikely(builder, builder.icmp_signed("<", left, word(0))):
                context.call_conv.return_user_exc(builder, MemoryError)
            rest, _ = _view(
                context, builder, scratch, builder.gep(whole.data, [doubles]), [left], 8
            )
            return context.make_tuple(builder, signature.return_type, [array, rest])

        return types.Tuple([kind, scratch])(scratch, shape), generate

    cut.__name__ = cut.__qualname__ = f"cut_{element}"
    return intrinsic(cut)


real_lanes = _cutter(REAL, 8 * WIDTH)
complex_lanes = _cutter(COMPLEX, 16 * WIDTH)
reals = _cutter(types.float64, 8)
complexes = _cutter(types.complex128, 16)
integers = _cutter(types.int64, 8)


def aligned(doubles: int) -> Scratch:
    memory = np.empty(doubles + WIDTH)
    first = -memory.ctypes.data % ALIGNMENT // 8
    return memory[first : first + doubles]


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.scratch = aligned(1 << 20)  # pages that no kernel touches cost nothing


_own = _PerThread()


def with_scratch(function: Callable[..., Any], *arguments: Any) -> Any:
    """``function(scratch, *arguments)``. It must be safe to run again from the start."""
    scratch = _own.scratch
    while True:
        try:
            return function(scratch, *arguments)
        except MemoryError:
            scratch = aligned(4 * len(scratch))
