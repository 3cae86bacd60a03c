"""How kernels are compiled: the same options everywhere, and a disk cache that is never stale."""

import contextlib
import copy
import functools
import gc
import hashlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar, get_origin

import numba
from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import overload, register_jitable

from crossbearing.compiled.scratch import with_scratch

Function = TypeVar("Function", bound=Callable[..., Any])

Filled = TypeVar("Filled")
Output: TypeAlias = Annotated[Filled, "output"]  # marks what a GPU must send back

# Kernels never allocate, so they do without reference counts. Division follows IEEE 754.
# Nothing calls them from C, and a wrapper for that would have each one compiled twice.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_IN_TURN = """
def run(all_scratch, first_block, end_block, {arguments}):
    for one_block in range(first_block, end_block):
        body(one_block, all_scratch, {arguments})
"""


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


_OF_KERNELS = _OPTIONS | {"pipeline_class": _KernelCompiler}


def kernel(function: Function) -> Function:
    """Make `function` callable from compiled code."""
    return register_jitable(**_OF_KERNELS)(function)


def inline(function: Function) -> Function:
    """A `kernel` so small that it is always copied into its caller."""
    return register_jitable(forceinline=True, **_OF_KERNELS)(function)


def implements(operation: Callable[..., Any], owner: type) -> Callable[[Function], Function]:
    """Make a kernel the body of `operation` when its first argument is the NamedTuple `owner`.

    The choice is made at compile time, so it costs nothing and the result can be cached on disk.
    """

    def register(function: Function) -> Function:
        @functools.wraps(function)
        def choose(first: Any, *_: Any) -> Any:
            return function if getattr(first, "instance_class", None) is owner else None

        overload(operation, jit_options=_OF_KERNELS, strict=False)(choose)
        return function

    return register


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


def _entry(function: Function) -> Function:
    """Compile `function` on its first call from Python, cache it, and run it without the GIL."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled.compile = _without_collection()(compiled.compile)
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile in each process
        compiled.enable_caching()
        # Numba watches only the entry's own file, and would miss a change to a callee.
        compiled._cache._cache_file._source_stamp = _digest(function.__module__)
    return compiled


class _Elsewhere(threading.local):
    launch: Callable[["PerBlock", int, tuple[Any, ...]], None] | None = None


elsewhere = _Elsewhere()  # see `cuda.on_gpu`


class PerBlock:
    """Decorates ``function(block, scratch, *arguments)``, which fills one block's rows of outputs.

    Calling the result with ``(blocks, *arguments)`` runs it on each block in turn.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        self.parameters = list(inspect.signature(function).parameters.values())[2:]
        self.outputs = [
            i for i, p in enumerate(self.parameters) if get_origin(p.annotation) is Annotated
        ]
        self.compiled = _entry(self.driver(_IN_TURN, body=kernel(function)))

    def driver(self, template: str, **names: Any) -> Callable[..., None]:
        """The function `run` of a `template`, with this function's arguments written into it.

        Numba cannot cache a closure, and is slow to type arguments that come packed.
        """
        arguments = ", ".join(parameter.name for parameter in self.parameters)
        source = compile(
            template.format(arguments=arguments), inspect.getfile(self.function), "exec"
        )
        names["__name__"] = self.function.__module__
        exec(source, names)
        names["run"].__qualname__ = self.function.__qualname__
        return names["run"]

    def __call__(self, blocks: int, *arguments: Any) -> None:
        if elsewhere.launch is None:
            with_scratch(self.compiled, 0, blocks, *arguments)
        else:
            elsewhere.launch(self, blocks, arguments)


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """A kernel's arguments, with `change` made to all that their nested tuples hold."""
    if not isinstance(value, tuple):
        return change(value)
    return getattr(value, "_make", tuple)(map_leaves(change, part) for part in value)


@functools.cache
def _digest(root: str) -> str:
    """A hash of module `root` and of every module of ours that it takes names from."""
    names, waiting = {root}, [root]
    while waiting:
        for value in vars(sys.modules[waiting.pop()]).values():
            name = getattr(inspect.getmodule(value), "__name__", "")
            if name.startswith("crossbearing.") and name not in names:
                names.add(name)
                waiting.append(name)
    sources = (Path(inspect.getfile(sys.modules[name])).read_bytes() for name in sorted(names))
    return hashlib.sha256(b"".join(sources)).hexdigest()
