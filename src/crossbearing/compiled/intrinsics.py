"""Functions on `Lanes` that are single machine operations. For compiled code only."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from crossbearing.compiled.lanes import (
    BITS,
    COMPLEX,
    DOUBLES,
    MASK,
    REAL,
    TRUTHS,
    WIDTH,
    WORDS,
    common,
    negate,
    pair,
    parts,
    shuffle,
    widen,
)
from crossbearing.compiled.numba_private import cgutils


def _operation(result: Any, given: tuple, wanted: tuple, emit: Callable[..., Any]) -> Any:
    """What `intrinsic` expects, for `emit(builder, *arguments)` with arguments made `wanted`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        triples = zip(given, wanted, values, strict=True)
        return emit(builder, *(widen(context, builder, *triple) for triple in triples))

    return result(*given), generate


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """A real or complex number in every lane."""
    to = common(number)
    return _operation(to, (number,), (to,), lambda _, value: value)


@intrinsic
def lane_index(_: Any) -> Any:
    """0, 1, ... 7 as reals."""
    return _operation(REAL, (), (), lambda _: DOUBLES([float(i) for i in range(WIDTH)]))


@intrinsic
def counters(_: Any, first: Any) -> Any:
    """The unsigned integers first, first + 1, ... first + 7."""
    offsets = WORDS(list(range(WIDTH)))
    return _operation(BITS, (first,), (BITS,), lambda builder, x: builder.add(x, offsets))


@intrinsic
def cartesian(_: Any, real: Any, imag: Any) -> Any:
    """real + j imag."""
    return _operation(COMPLEX, (real, imag), (REAL, REAL), pair)


@intrinsic
def conj(_: Any, value: Any) -> Any:
    def emit(builder: Any, z: Any) -> Any:
        real, imag = parts(builder, z)
        return pair(builder, real, negate(builder, imag))

    return _operation(COMPLEX, (value,), (COMPLEX,), emit)


@intrinsic
def abs2(_: Any, value: Any) -> Any:
    """|z|²."""

    def emit(builder: Any, z: Any) -> Any:
        flags = ("contract", "reassoc")
        return builder.fadd(
            *(builder.fmul(x, x, flags=flags) for x in parts(builder, z)), flags=flags
        )

    return _operation(REAL, (value,), (COMPLEX,), emit)


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        kind, name = ir.FunctionType(DOUBLES, [DOUBLES]), f"llvm.sqrt.v{WIDTH}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [x])

    return _operation(REAL, (value,), (REAL,), emit)


@intrinsic
def absolute(_: Any, value: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        unsigned = builder.and_(builder.bitcast(x, WORDS), WORDS([2**63 - 1] * WIDTH))
        return builder.bitcast(unsigned, DOUBLES)

    return _operation(REAL, (value,), (REAL,), emit)


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    to = common(chosen, otherwise)

    def emit(builder: Any, truths: Any, x: Any, y: Any) -> Any:
        if to != COMPLEX:
            return builder.select(truths, x, y)
        halves = zip(parts(builder, x), parts(builder, y), strict=True)
        return pair(builder, *(builder.select(truths, *half) for half in halves))

    return _operation(to, (mask, chosen, otherwise), (MASK, to, to), emit)


def _larger(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


def _smaller(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", x, y), x, y)


@intrinsic
def maximum(_: Any, value: Any, floor: Any) -> Any:
    """The larger in each lane; `floor` where `value` is NaN."""
    return _operation(REAL, (value, floor), (REAL, REAL), _larger)


@intrinsic
def minimum(_: Any, value: Any, ceiling: Any) -> Any:
    """The smaller in each lane; `ceiling` where `value` is NaN."""
    return _operation(REAL, (value, ceiling), (REAL, REAL), _smaller)


def _across(combine: Callable[..., Any], value: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        while x.type.count > 1:
            half = x.type.count // 2
            low, high = shuffle(builder, x, range(half)), shuffle(builder, x, range(half, 2 * half))
            x = combine(builder, low, high)
        return builder.extract_element(x, ir.IntType(32)(0))

    return _operation(types.float64, (value,), (REAL,), emit)


@intrinsic
def lane_sum(_: Any, value: Any) -> Any:
    return _across(ir.IRBuilder.fadd, value)


@intrinsic
def lane_min(_: Any, value: Any) -> Any:
    return _across(_smaller, value)


@intrinsic
def lane_max(_: Any, value: Any) -> Any:
    return _across(_larger, value)


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    def emit(builder: Any, truths: Any) -> Any:
        packed = ir.IntType(TRUTHS.count)
        return builder.icmp_unsigned("!=", builder.bitcast(truths, packed), packed(0))

    return _operation(types.boolean, (mask,), (MASK,), emit)


@intrinsic
def lane(_: Any, value: Any, index: Any) -> Any:
    """The plain number in one lane."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if value != COMPLEX:
            return builder.extract_element(*values)
        halves = [builder.extract_element(half, values[1]) for half in parts(builder, values[0])]
        return cgutils.make_anonymous_struct(builder, halves)

    return value.element(value, types.intp), generate


@intrinsic
def to_bits(_: Any, value: Any) -> Any:
    """The IEEE 754 encoding of each lane."""
    return _operation(BITS, (value,), (REAL,), lambda builder, x: builder.bitcast(x, WORDS))


@intrinsic
def from_bits(_: Any, value: Any) -> Any:
    return _operation(REAL, (value,), (BITS,), lambda builder, x: builder.bitcast(x, DOUBLES))


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """The position of a plain integer's lowest set bit."""
    return word(word), lambda _, builder, signature, values: builder.cttz(*values, cgutils.true_bit)


def _address(context: Any, builder: Any, kind: Any, values: Any, layout: Any) -> Any:
    row, start = values[:2]
    data = context.make_array(kind)(context, builder, row).data
    return builder.bitcast(builder.gep(data, [start]), layout.as_pointer())


@intrinsic
def load(_: Any, row: Any, start: Any) -> Any:
    """``row[start:start + 8]`` of a contiguous real or complex row, in double precision."""
    to: Any = common(row.dtype)
    scalar = row.dtype.underlying_float if to == COMPLEX else row.dtype

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        count = 2 * WIDTH if to == COMPLEX else WIDTH
        layout = ir.VectorType(context.get_value_type(scalar), count)
        address = _address(context, builder, row, values, layout)
        vector = builder.load(address, align=scalar.bitwidth // 8)
        if scalar != types.float64:
            vector = builder.fpext(vector, ir.VectorType(ir.DoubleType(), count))
        if to == REAL:
            return vector
        return pair(builder, *(shuffle(builder, vector, range(i, count, 2)) for i in (0, 1)))

    return (to(row, types.intp), generate) if row.layout == "C" else None


@intrinsic
def store(_: Any, row: Any, start: Any, value: Any) -> Any:
    """``row[start:start + 8] = value`` for a contiguous row of doubles."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, row, values, DOUBLES), align=8)
        return context.get_dummy_value()

    fits = row.layout == "C" and row.dtype == types.float64
    return (types.none(row, types.intp, REAL), generate) if fits else None
