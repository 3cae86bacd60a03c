"""How kernels are compiled: the same options everywhere, and a disk cache that is never stale."""

import functools
import hashlib
import inspect
import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar, get_origin

from numba.extending import overload, register_jitable

from crossbearing.compiled.numba_private import OF_KERNELS, entry
from crossbearing.compiled.scratch import with_scratch

Function = TypeVar("Function", bound=Callable[..., Any])

Filled = TypeVar("Filled")
Output: TypeAlias = Annotated[Filled, "output"]  # marks what a GPU must send back

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from crossbearing\.([\w.]+) import (.*)", re.MULTILINE)

_IN_TURN = """
def run(all_scratch, first_block, end_block, {arguments}):
    for one_block in range(first_block, end_block):
        body(one_block, all_scratch, {arguments})
"""


def kernel(function: Function) -> Function:
    """Make `function` callable from compiled code."""
    return register_jitable(**OF_KERNELS)(function)


def inline(function: Function) -> Function:
    """A `kernel` so small that it is always copied into its caller."""
    return register_jitable(forceinline=True, **OF_KERNELS)(function)


def implements(operation: Callable[..., Any], owner: type) -> Callable[[Function], Function]:
    """Make a kernel the body of `operation` when its first argument is the NamedTuple `owner`.

    The choice is made at compile time, so it costs nothing and the result can be cached on disk.
    """

    def register(function: Function) -> Function:
        @functools.wraps(function)
        def choose(first: Any, *_: Any) -> Any:
            return function if getattr(first, "instance_class", None) is owner else None

        overload(operation, jit_options=OF_KERNELS, strict=False)(choose)
        return function

    return register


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
        run = self.driver(_IN_TURN, body=kernel(function))
        self.compiled = entry(run, _digest(inspect.getfile(function)))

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
    """A hash of the module at `root`, and of all of ours that it imports, however indirectly."""
    modules = [root]
    for module in modules:
        modules += [other for other in _read(module)[1] if other not in modules]
    return hashlib.sha256(b"".join(_read(module)[0] for module in modules)).hexdigest()[:16]


@functools.cache
def _read(file: str) -> tuple[bytes, list[str]]:
    """A module's source, and the files that it imports from."""
    source, imported = Path(file).read_bytes(), set()
    for module, names in _IMPORT.findall(source.decode()):
        path = f"{_PACKAGE}/{module.replace('.', '/')}"
        submodules = {f"{path}/{name.split()[0]}.py" for name in names.split(",")}
        imported |= submodules if Path(path).is_dir() else {f"{path}.py"}
    return source, sorted(imported)
