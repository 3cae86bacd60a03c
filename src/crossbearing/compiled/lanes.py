"""Eight numbers that behave as one: the vector type that the kernels compute with.

A kernel is written as for one candidate, with ordinary operators, and each operation acts on
eight candidates at once. Plain numbers mix in freely. LLVM maps a `Lanes` value onto whatever
vector registers the processor has, so no loop depends on the auto-vectoriser.

Everything here can be called from compiled code only. This file holds the types and their
operators; `intrinsics` holds the functions.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import (
    lower_builtin,
    lower_cast,
    lower_getattr,
    models,
    register_model,
    type_callable,
)

from crossbearing.compiled.numba_private import AttributeTemplate, infer_getattr

WIDTH = 8

Lanes: TypeAlias = Any  # in annotations: a vector of reals, complex numbers, integers or truths
LaneArray: TypeAlias = Any  # in annotations: an array whose elements are Lanes

DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
WORDS = ir.VectorType(ir.IntType(64), WIDTH)
TRUTHS = ir.VectorType(ir.IntType(1), WIDTH)
PAIR = ir.LiteralStructType([DOUBLES, DOUBLES])


class LanesType(types.Type):
    """Numba's type for `WIDTH` values of `element`."""

    def __init__(self, element: Any, layout: ir.Type) -> None:
        self.element, self.layout = element, layout
        super().__init__(name=f"{element}x{WIDTH}")


REAL = LanesType(types.float64, DOUBLES)
COMPLEX = LanesType(types.complex128, PAIR)
BITS = LanesType(types.uint64, WORDS)
MASK = LanesType(types.boolean, TRUTHS)


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, kind.layout)


def common(*kinds: Any) -> LanesType | None:
    """The vector type that all of `kinds` widen to."""
    if not all(isinstance(kind, LanesType | types.Number | types.Boolean) for kind in kinds):
        return None
    if any(kind == COMPLEX or isinstance(kind, types.Complex) for kind in kinds):
        return COMPLEX
    return BITS if BITS in kinds else MASK if MASK in kinds else REAL


def pair(builder: Any, real: Any, imag: Any) -> Any:
    return builder.insert_value(builder.insert_value(PAIR(ir.Undefined), real, 0), imag, 1)


def parts(builder: Any, value: Any) -> tuple[Any, Any]:
    return builder.extract_value(value, 0), builder.extract_value(value, 1)


def negate(builder: Any, value: Any) -> Any:
    return builder.fsub(DOUBLES([-0.0] * WIDTH), value)  # CUDA's LLVM has no fneg


def shuffle(builder: Any, vector: Any, order: Any) -> Any:
    picks = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), list(order))
    return builder.shuffle_vector(vector, vector, picks)


def _repeat(builder: Any, scalar: Any) -> Any:
    vector = ir.Constant(ir.VectorType(scalar.type, WIDTH), ir.Undefined)
    return shuffle(builder, builder.insert_element(vector, scalar, ir.IntType(32)(0)), [0] * WIDTH)


@lower_cast(types.Number, LanesType)
def widen(context: Any, builder: Any, kind: Any, to: LanesType, value: Any) -> Any:
    """`value`, a number or a vector, as a vector of type `to`."""
    # Vector code wants no unrolling: without it, it compiles in half the time and runs faster.
    builder.function.attributes.add("optsize")
    if kind == to:
        return value
    if kind == REAL:
        return pair(builder, value, DOUBLES(None))
    scalar = context.cast(builder, value, kind, to.element)
    if to == COMPLEX:
        return pair(builder, *(_repeat(builder, part) for part in parts(builder, scalar)))
    return _repeat(builder, scalar)


def _real_operation(builder: Any, name: str, to: LanesType, left: Any, right: Any) -> Any:
    if name in _COMPARISONS:
        return builder.fcmp_ordered(name, left, right)
    if to == REAL:
        return getattr(builder, f"f{name}")(left, right, flags=("contract",))
    return getattr(builder, name)(left, right)


def _complex_operation(builder: Any, name: str, left: tuple, right: tuple) -> Any:
    """Each side is (real, imag), and imag is None for a real operand, which saves the work."""

    def apply(verb: str, x: Any, y: Any) -> Any:
        if x is not None and y is not None:
            return getattr(builder, f"f{verb}")(x, y, flags=("contract", "reassoc", "nsz"))
        if verb in ("mul", "div"):
            return None
        return x if y is None else negate(builder, y) if verb == "sub" else y

    (a, b), (c, d) = left, right
    if name == "mul":
        real = apply("sub", apply("mul", a, c), apply("mul", b, d))
        return pair(builder, real, apply("add", apply("mul", a, d), apply("mul", b, c)))
    return pair(builder, apply(name, a, c), apply(name, b, c if name == "div" else d))


def _define(function: Callable[..., Any], name: str) -> None:
    def typer(left, right):  # type: ignore[no-untyped-def]  # Numba matches signatures exactly
        if not (isinstance(left, LanesType) or isinstance(right, LanesType)):
            return None
        to = common(left, right)
        if name in _COMPARISONS:
            return MASK if to == REAL else None
        return None if name == "div" and common(right) == COMPLEX else to

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        to: Any = common(*signature.args)
        sides = []
        for kind, value in zip(signature.args, values, strict=True):
            if to != COMPLEX:
                sides.append(widen(context, builder, kind, to, value))
            elif common(kind) == COMPLEX:
                sides.append(parts(builder, widen(context, builder, kind, COMPLEX, value)))
            else:
                sides.append((widen(context, builder, kind, REAL, value), None))
        if to == COMPLEX:
            return _complex_operation(builder, name, *sides)
        return _real_operation(builder, name, to, *sides)

    type_callable(function)(lambda _: typer)
    for kinds in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(function, *kinds)(lower)


_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq"}
_ARITHMETIC = {"add": "add", "sub": "sub", "mul": "mul", "div": "truediv"}
_BITWISE = {"and_": "and_", "or_": "or_", "xor": "xor", "lshr": "rshift", "shl": "lshift"}

for _name, _python in (_COMPARISONS | _ARITHMETIC | _BITWISE).items():
    _define(getattr(operator, _python), _name)
    if _name not in _COMPARISONS:
        _define(getattr(operator, f"i{_python.rstrip('_')}"), _name)


@type_callable(operator.neg)
@type_callable(operator.invert)
def _type_opposite(_: Any) -> Any:
    return lambda value: value if isinstance(value, LanesType) else None


@lower_builtin(operator.neg, LanesType)
@lower_builtin(operator.invert, LanesType)
def _opposite(_: Any, builder: Any, signature: Any, values: Any) -> Any:
    if signature.return_type == COMPLEX:
        return pair(builder, *(negate(builder, part) for part in parts(builder, values[0])))
    return negate(builder, *values) if signature.return_type == REAL else builder.not_(*values)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = COMPLEX

    def generic_resolve(self, _: Any, name: str) -> Any:
        return REAL if name in ("real", "imag") else None


lower_getattr(LanesType, "real")(lambda _, builder, kind, value: builder.extract_value(value, 0))
lower_getattr(LanesType, "imag")(lambda _, builder, kind, value: builder.extract_value(value, 1))
