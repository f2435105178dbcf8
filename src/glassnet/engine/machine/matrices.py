"""A matrix as kernels see it: five words, so that taking a part of one costs next to nothing."""

from typing import Any, NamedTuple

from numba import types
from numba.core import cgutils

from glassnet.engine.compiling import kernel
from glassnet.engine.machine.emitter import INT64, Emitter, Value, nothing, primitive


class Matrix(NamedTuple):
    """Entry [i, j] lies at data + i * row_step + j * column_step."""

    data: Any
    rows: int
    columns: int
    row_step: int
    column_step: int


def _matrix_type(source: Any, *_: Any) -> Any:
    dtype = source.dtype if isinstance(source, types.Array) else source[0].dtype
    return types.NamedTuple([types.CPointer(dtype), *[types.int64] * 4], Matrix)


def _pack(code: Emitter, *fields: Value) -> Value:
    return cgutils.make_anonymous_struct(code.builder, fields)


def _check_fits(code: Emitter, start: Value, length: Value, limit: Value) -> None:
    if code.context.enable_boundscheck:
        for index in start, length, code.builder.add(start, length):
            cgutils.do_boundscheck(code.context, code.builder, index, code.plus(limit, 1))


def _place(
    code: Emitter, data: Value, size: Value, offset: Value, rows: Value, columns: Value, step: Value
) -> Value:
    _check_fits(code, offset, code.builder.mul(rows, step), size)
    return _pack(code, code.builder.gep(data, [offset], inbounds=True), rows, columns, step, INT64(1))


@primitive(_matrix_type)
def matrix_in(code: Emitter, array: Value, offset: Value, rows: Value, columns: Value, step: Value) -> Value:
    """The matrix that starts `offset` numbers into a contiguous array, with rows `step` apart."""
    _, _, size, _, data, *_ = cgutils.unpack_tuple(code.builder, array)
    return _place(code, data, size, offset, rows, columns, step)


@primitive(_matrix_type)
def matrix_within(
    code: Emitter, room: Value, offset: Value, rows: Value, columns: Value, step: Value
) -> Value:
    """Like `matrix_in`, in the memory of another matrix."""
    view = code.view(room)
    return _place(code, view.data, code.builder.mul(view.rows, view.row_step), offset, rows, columns, step)


@kernel
def as_matrix(array: Any) -> Matrix:
    """The whole of a contiguous two-dimensional array."""
    return matrix_in(array, 0, array.shape[0], array.shape[1], array.shape[1])


@primitive(_matrix_type)
def row_range(code: Emitter, matrix: Value, first: Value, count: Value) -> Value:
    """matrix[first : first + count]"""
    _check_fits(code, first, count, (view := code.view(matrix)).rows)
    return _pack(code, *code.skip_rows(view, first)._replace(rows=count))


@primitive(_matrix_type)
def column_range(code: Emitter, matrix: Value, first: Value, count: Value) -> Value:
    """matrix[:, first : first + count]"""
    builder, view = code.builder, code.view(matrix)
    _check_fits(code, first, count, view.columns)
    data = builder.gep(view.data, [builder.mul(first, view.column_step)], inbounds=True)
    return _pack(code, *view._replace(data=data, columns=count))


@primitive(_matrix_type)
def transposed(code: Emitter, matrix: Value) -> Value:
    """matrix.T. Only single entries can be read from it, not vectors."""
    data, rows, columns, row_step, column_step = cgutils.unpack_tuple(code.builder, matrix)
    return _pack(code, data, columns, rows, column_step, row_step)


@primitive(_matrix_type)
def repeated(code: Emitter, row: Value, count: Value) -> Value:
    """A one-row matrix, `count` times over."""
    return _pack(code, *code.view(row)._replace(rows=count, row_step=INT64(0)))


@primitive(lambda matrix, row, column: matrix[0].dtype)
def entry(code: Emitter, matrix: Value, row: Value, column: Value) -> Value:
    """matrix[row, column]"""
    return code.builder.load(code.address(matrix, row, column))


@primitive(nothing)
def set_entry(code: Emitter, matrix: Value, row: Value, column: Value, number: Value) -> None:
    """matrix[row, column] = number"""
    code.builder.store(
        code.builder.extract_element(code.splat(number), INT64(0)), code.address(matrix, row, column)
    )
