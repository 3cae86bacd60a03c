"""How a scan's loops are compiled. Unlike the search's kernels, they allocate their results."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

from numba import njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}, "no_cfunc_wrapper": True}
_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:16]


def helper(function: Function) -> Function:
    """Make `function` callable from compiled code. Python still calls it as it is written."""
    return register_jitable(**_OPTIONS)(function)


def compiled(function: Function) -> Function:
    """`function` for Python to call: compiled on first use, cached, and run without the GIL.

    Numba's cache watches only a function's own file, so the name that it is kept under has a hash
    of this whole folder.
    """
    renamed = FunctionType(function.__code__, function.__globals__)
    renamed.__qualname__ = f"{function.__name__}_{_DIGEST}"
    return njit(cache=True, nogil=True, **_OPTIONS)(renamed)
