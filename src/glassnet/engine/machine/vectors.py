"""Arithmetic on whole registers. Vectors mix with plain numbers, which take the vector's precision."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from glassnet.engine.machine.emitter import (
    INT32,
    INT64,
    Emitter,
    Value,
    VectorType,
    nothing,
    primitive,
    vector_of,
)

Vector: TypeAlias = Any  # Exists in compiled code only.

QUAD = 4  # The lanes of a short vector, on every CPU.
ROWS_AHEAD = 8  # Prefetching this far ahead hides the wait for a row picked at random.


def _define(operations: list[Callable[..., Any]], emit: Callable[..., Value], mask: bool = False) -> None:
    def resolve(left: Any, right: Any) -> VectorType | None:
        if isinstance(left, VectorType) or isinstance(right, VectorType):
            vector = vector_of(left, right)
            return VectorType(vector.dtype, vector.lanes, mask)
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: list[Value]) -> Value:
        return emit(builder, *map(Emitter(context, builder, signature).splat, arguments))

    for operation in operations:
        type_callable(operation)(lambda _: resolve)
        for pair in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
            lower_builtin(operation, *pair)(generate)


# "contract" allows fused multiply-adds and nothing else: NaN and infinity keep their meaning.
_define([operator.add, operator.iadd], lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define([operator.sub, operator.isub], lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define([operator.mul, operator.imul], lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define([operator.truediv], lambda builder, a, b: builder.fdiv(a, b))
_define([operator.lt], lambda builder, a, b: builder.fcmp_ordered("<", a, b), mask=True)
_define([operator.gt], lambda builder, a, b: builder.fcmp_ordered(">", a, b), mask=True)
_define([operator.eq], lambda builder, a, b: builder.fcmp_ordered("==", a, b), mask=True)


@primitive(lambda like: types.int64)
def lanes(code: Emitter, like: Value) -> Value:
    """How many numbers a vector holds, in the precision of the vector or matrix `like`."""
    return INT64(code.lanes)


@primitive(lambda like: types.boolean)
def is_single(code: Emitter, like: Value) -> Value:
    """Whether `like` is float32."""
    return ir.IntType(1)(code.bits == 32)


@primitive(vector_of)
def splat(code: Emitter, like: Value, number: Value) -> Value:
    """`number` in every lane."""
    return code.splat(number)


@primitive(vector_of)
def lane_numbers(code: Emitter, like: Value) -> Value:
    """0, 1, 2, ..."""
    return code.vector([float(lane) for lane in range(code.lanes)])


@primitive(vector_of)
def load(code: Emitter, matrix: Value, row: Value, column: Value) -> Value:
    """The vector that starts at matrix[row, column]."""
    return code.load(matrix, row, column)


@primitive(lambda matrix, row, column: VectorType(matrix[0].dtype, QUAD))
def load_quad(code: Emitter, matrix: Value, row: Value, column: Value) -> Value:
    """The short vector that starts at matrix[row, column]."""
    return code.load(matrix, row, column)


@primitive(vector_of)
def load_remainder(code: Emitter, matrix: Value, row: Value, column: Value) -> Value:
    """Like `load`, for a matrix without padding: lanes past the end of the row are 0, and are not read."""
    builder = code.builder
    left = code.repeat(builder.trunc(builder.sub(code.view(matrix).columns, column), INT32))
    inside = builder.icmp_signed("<", left.type(list(range(code.lanes))), left)
    address = builder.bitcast(code.address(matrix, row, column), code.vector.as_pointer())
    name = f"llvm.masked.load.v{code.lanes}f{code.bits}.p0"
    return code.call(name, code.vector, address, INT32(code.bits // 8), inside, code.vector(None))


@primitive(nothing)
def store(code: Emitter, matrix: Value, row: Value, column: Value, vector: Value) -> None:
    """Write a vector, starting at matrix[row, column]."""
    code.store(matrix, row, column, code.splat(vector))


@primitive(nothing)
def prefetch(code: Emitter, matrix: Value, row: Value, column: Value) -> None:
    """Start to bring matrix[row, column] into the cache."""
    address = code.builder.bitcast(code.address(matrix, row, column), cgutils.voidptr_t)
    code.call("llvm.prefetch.p0", ir.VoidType(), address, INT32(0), INT32(3), INT32(1))


@primitive(vector_of)
def where(code: Emitter, condition: Value, if_true: Value, if_false: Value) -> Value:
    return code.builder.select(condition, code.splat(if_true), code.splat(if_false))


@primitive(vector_of)
def at_least(code: Emitter, x: Value, floor: Value) -> Value:
    """max(x, floor), except that a NaN in x stays NaN, so that divergence cannot hide."""
    floor = code.splat(floor)
    return code.builder.select(code.builder.fcmp_ordered(">", floor, x), floor, x)


@primitive(vector_of)
def at_most(code: Emitter, x: Value, ceiling: Value) -> Value:
    """min(x, ceiling), except that a NaN in x stays NaN."""
    ceiling = code.splat(ceiling)
    return code.builder.select(code.builder.fcmp_ordered("<", ceiling, x), ceiling, x)


@primitive(vector_of)
def absolute(code: Emitter, x: Value) -> Value:
    return code.lanewise("fabs", x)


@primitive(vector_of)
def fused(code: Emitter, a: Value, b: Value, c: Value) -> Value:
    """a·b + c, rounded once, on any CPU."""
    return code.lanewise("fma", a, b, c)


@primitive(vector_of)
def sqrt(code: Emitter, x: Value) -> Value:
    return code.lanewise("sqrt", x)


@primitive(lambda x: x.dtype)
def lane_sum(code: Emitter, x: Value) -> Value:
    """Add up the lanes: neighbours first, and then ever further apart, as `dot_rows` does."""
    for bit in range(code.lanes.bit_length() - 1):
        x = code.builder.fadd(x, code.shuffle(x, x, [lane ^ (1 << bit) for lane in range(code.lanes)]))
    return code.builder.extract_element(x, INT32(0))


@primitive(vector_of)
def polynomial(code: Emitter, x: Value, single: Value, double: Value) -> Value:
    """c₀ + c₁x + ..., with the coefficients for x's precision, by Estrin's scheme for its short latency."""
    terms = cgutils.unpack_tuple(code.builder, single if code.bits == 32 else double)
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        leftover = terms[-1:] if len(terms) % 2 else []
        terms = [code.lanewise("fmuladd", high, x, low) for low, high in pairs] + leftover
        x = code.builder.fmul(x, x)
    return terms[0]


_MANTISSA_BITS = {32: 23, 64: 52}
_EXPONENT_BIAS = {32: 127, 64: 1023}


@primitive(lambda x: types.UniTuple(x, 2))
def nearest_power_of_two(code: Emitter, x: Value) -> Value:
    """The integer k nearest to x, and 2ᵏ, which must be a normal number."""
    builder, mantissa = code.builder, _MANTISSA_BITS[code.bits]
    # Adding this pushes the fraction out of the mantissa, and leaves k's exponent field in the low bits.
    shift = code.vector(1.5 * 2.0**mantissa + _EXPONENT_BIAS[code.bits])
    shifted = builder.fadd(x, shift, flags=["contract"])
    power = builder.shl(builder.bitcast(shifted, code.integers), code.integers(mantissa))
    return cgutils.pack_array(builder, [builder.fsub(shifted, shift), builder.bitcast(power, code.vector)])


@primitive(vector_of)
def exponent(code: Emitter, x: Value) -> Value:
    """floor(log₂ x), for a positive x."""
    builder = code.builder
    field = builder.lshr(builder.bitcast(x, code.integers), code.integers(_MANTISSA_BITS[code.bits]))
    field = builder.trunc(field, ir.VectorType(INT32, code.lanes))
    return builder.sitofp(builder.sub(field, field.type(_EXPONENT_BIAS[code.bits])), code.vector)


@primitive(vector_of)
def uniform(code: Emitter, like: Value, counter: Value) -> Value:
    """Random numbers in [0, 1). Lane i depends only on counter + i, through MurmurHash3's mixing steps."""
    builder = code.builder
    bits = code.repeat(builder.trunc(counter, INT32))
    bits = builder.add(bits, bits.type(list(range(code.lanes))))
    for shift, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35):
        bits = builder.mul(builder.xor(bits, builder.lshr(bits, bits.type(shift))), bits.type(factor))
    return builder.fmul(builder.sitofp(builder.lshr(bits, bits.type(8)), code.vector), code.vector(2.0**-24))
