"""Every use of Numba's private parts. A test fails when one of them moves."""

import contextlib
import copy
import gc
import hashlib
import pickle
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import Linkage
from numba.core import cgutils, event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.serialize import dumps
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.np.arrayobj import populate_array

__all__ = [
    "OF_KERNELS",
    "AttributeTemplate",
    "cgutils",
    "entry",
    "event",
    "infer_getattr",
    "populate_array",
]

# Kernels never allocate, so they do without reference counts. Division follows IEEE 754.
# Nothing calls them from C, and a wrapper for that would have each one compiled twice.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class _ForLinking(JITCodeLibrary):
    """The code of a kernel, which only ever runs as part of an entry that Python calls.

    Numba would optimise it with all that it calls, and make machine code of that, at every level
    of calls. Here both are left to the entry.
    """

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """With all that the kernel calls, however indirectly, once each."""
        libraries = [self]
        for library in libraries:
            if isinstance(library, _ForLinking):
                called = dict.fromkeys(library._linking_libraries)
                libraries += [other for other in called if other not in libraries]
        module = self._final_module.clone()
        for library in libraries[1:]:
            own = isinstance(library, _ForLinking)
            module.link_in(
                library._final_module if own else library._get_module_for_linking(), True
            )
        for function in module.functions:
            if not function.is_declaration and function.linkage == Linkage.external:
                function.linkage = "linkonce_odr"  # so that what is inlined everywhere is dropped
        return module

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _KernelCompiler(Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        codegen = copy.copy(self.state.targetctx.codegen())
        codegen.set_env = lambda name, environment: None  # it has no address, and kernels need none
        self.state.library = _ForLinking(codegen, "kernel")


OF_KERNELS = _OPTIONS | {"pipeline_class": _KernelCompiler}


class _CacheFiles:
    """One file for each signature of a function, named after the source that it was made from.

    Numba's own index watches only the function's file, and can come to point at other code.
    """

    def __init__(self, folder: str, function: str, digest: str) -> None:
        self.folder, self.function, self.prefix = Path(folder), function, f"{function}.{digest}."

    def _path(self, key: Any) -> Path:
        name = hashlib.sha256(repr((numba.__version__, key[:2])).encode()).hexdigest()[:16]
        return self.folder / f"{self.prefix}{name}.nbc"

    def load(self, key: Any) -> Any:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):  # compile it again
            return pickle.loads(self._path(key).read_bytes())

    def save(self, key: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # as on a full disk; the next run compiles again
            for stale in self.folder.glob(f"{self.function}.*"):
                if not stale.name.startswith(self.prefix):
                    stale.unlink()
            with tempfile.NamedTemporaryFile(
                dir=self.folder, prefix=self.prefix, delete=False
            ) as draft:
                draft.write(dumps(data))
            Path(draft.name).chmod(0o644)
            Path(draft.name).replace(self._path(key))


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """Compiling makes millions of objects, which the garbage collector would visit many times."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def entry(function: Callable[..., Any], digest: str) -> Any:
    """Compile `function` on its first call from Python, cache it, and run it without the GIL."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled.compile = _without_collection()(compiled.compile)
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile in each process
        compiled._cache = cache = FunctionCache(function)
        name = f"{function.__module__}.{function.__qualname__}"
        cache._cache_file = _CacheFiles(cache.cache_path, name, digest)
    return compiled
