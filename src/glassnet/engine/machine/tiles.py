"""The inner loops of the matrix products, unrolled so that a tile of the result stays in registers."""

from collections.abc import Callable
from itertools import product

from numba.core import cgutils

from glassnet.engine.machine.emitter import (
    INT64,
    VECTOR_REGISTERS,
    Emitter,
    Value,
    nothing,
    primitive,
    vector_of,
)
from glassnet.engine.machine.pairs import add_pair_products

# How a finished tile is combined with an operand on its way to memory. The last two are ReLU and its backward pass,
# which cost less here than a further trip through the cache: max(tile + operand, 0), and tile where operand > 0.
ASSIGN, ADD, MULTIPLY, ADD_RELU, RELU_BACKWARD = FINISHES = range(5)

PANEL_VECTORS = 4 if VECTOR_REGISTERS == 32 else 2

MultiplyAdd = Callable[[Emitter, Value, Value, Value], Value]


def _tile_heights(vectors: int) -> list[int]:
    """The tallest tile that leaves registers for one row of b and one entry of a, then those for leftovers."""
    return [min(8, (VECTOR_REGISTERS - vectors - 1) // vectors), 4, 3, 2, 1]


@primitive(nothing)
def multiply_panel(code: Emitter, a: Value, b: Value, out: Value, finish: Value, operand: Value) -> None:
    """out = a @ b, finished with `operand`. `out` is at most PANEL_VECTORS wide."""
    _panel(code, _add_product, a, b, out, finish, operand)


@primitive(nothing)
def multiply_paired_panel(
    code: Emitter, a: Value, b: Value, out: Value, finish: Value, operand: Value
) -> None:
    """The same, where the entries of a and b are pairs of bfloat16."""
    _panel(code, add_pair_products, a, b, out, finish, operand)


def _add_product(code: Emitter, left: Value, right: Value, total: Value) -> Value:
    return code.lanewise("fmuladd", left, right, total)


def _panel(
    code: Emitter, add: MultiplyAdd, a: Value, b: Value, out: Value, finish: Value, operand: Value
) -> None:
    builder, (a, b, out, operand) = code.builder, map(code.view, (a, b, out, operand))
    done = builder.append_basic_block()
    by_width = builder.switch(builder.udiv(code.plus(out.columns, code.lanes - 1), INT64(code.lanes)), done)
    for vectors in range(1, PANEL_VECTORS + 1):
        by_width.add_case(vectors, case := builder.append_basic_block())
        builder.position_at_end(case)
        columns = [INT64(vector * code.lanes) for vector in range(vectors)]
        top = INT64(0)
        for height in _tile_heights(vectors):
            left = builder.sub(out.rows, top)
            covered = builder.sub(left, builder.urem(left, INT64(height)))
            with builder.if_then(cgutils.is_not_null(builder, covered)), code.loop(covered, height, []) as i:
                row = builder.add(top, i)
                sums = _sum_tile(code, add, _rows_from(code, a, row, height), b, columns)
                _store_tile(code, sums, out, row, columns, finish, operand)
            top = builder.add(top, covered)
        builder.branch(done)
    builder.position_at_end(done)


def _rows_from(code: Emitter, matrix: Value, first: Value, count: int) -> list[Value]:
    """matrix[first:], matrix[first + 1:], ..."""
    rows = [code.skip_rows(matrix, first)]
    while len(rows) < count:
        rows.append(code.skip_rows(rows[-1]))
    return rows


def _sum_tile(
    code: Emitter, add: MultiplyAdd, a_rows: list[Value], b: Value, columns: list[Value]
) -> list[Value]:
    sums = [code.vector(None)] * (len(a_rows) * len(columns))
    with code.loop(a_rows[0].columns, 1, sums) as k:
        b_row = [code.load(b, k, column) for column in columns]
        a_column = [code.repeat(code.builder.load(code.address(row, None, k))) for row in a_rows]
        terms = zip(product(a_column, b_row), sums, strict=True)
        sums[:] = [add(code, left, right, total) for (left, right), total in terms]
    return sums


def _store_tile(
    code: Emitter,
    sums: list[Value],
    out: Value,
    row: Value,
    columns: list[Value],
    finish: Value,
    operand: Value,
) -> None:
    builder, height = code.builder, len(sums) // len(columns)
    rows = list(zip(_rows_from(code, out, row, height), _rows_from(code, operand, row, height), strict=True))
    done = builder.append_basic_block()
    by_finish = builder.switch(finish, done)
    for kind in FINISHES:
        by_finish.add_case(kind, case := builder.append_basic_block())
        builder.position_at_end(case)
        for ((out_row, operand_row), column), total in zip(product(rows, columns), sums, strict=True):
            code.store(out_row, None, column, _finished(code, kind, total, operand_row, column))
        builder.branch(done)
    builder.position_at_end(done)


def _finished(code: Emitter, kind: int, total: Value, operand_row: Value, column: Value) -> Value:
    if kind == ASSIGN:
        return total
    builder, operand, zero = code.builder, code.load(operand_row, None, column), code.vector(None)
    if kind == MULTIPLY:
        return builder.fmul(total, operand)
    if kind == RELU_BACKWARD:
        return builder.select(builder.fcmp_ordered(">", operand, zero), total, zero)
    total = builder.fadd(total, operand)
    return total if kind == ADD else builder.select(builder.fcmp_ordered(">", zero, total), zero, total)


def _row_per_lane(code: Emitter, matrix: Value, first: Value) -> list[Value]:
    """matrix[first:], matrix[first + 1:], ... Past the end of the matrix its last row repeats."""
    builder, rows = code.builder, [code.skip_rows(code.view(matrix), first)]
    for lane in range(1, code.lanes):
        exists = builder.icmp_signed(">", rows[0].rows, INT64(lane))
        rows.append(
            rows[0]._replace(data=builder.select(exists, code.skip_rows(rows[-1]).data, rows[-1].data))
        )
    return rows


def _exchange(code: Emitter, first: Value, second: Value, distance: int) -> tuple[Value, Value]:
    """One butterfly of a transposition: swap the off-diagonal blocks, each `distance` lanes wide."""
    low = [lane - distance + code.lanes if lane & distance else lane for lane in range(code.lanes)]
    return code.shuffle(first, second, low), code.shuffle(first, second, [lane + distance for lane in low])


@primitive(vector_of)
def dot_rows(code: Emitter, a: Value, a_row: Value, b: Value, first_b_row: Value) -> Value:
    """Lane i is the dot product of a[a_row] and b[first_b_row + i]. Both must be padded with zeros."""
    rows = _row_per_lane(code, b, first_b_row)
    sums = [code.vector(None)] * code.lanes
    with code.loop(code.view(a).columns, code.lanes, sums) as k:
        left = code.load(a, a_row, k)
        sums[:] = [
            code.lanewise("fmuladd", left, code.load(row, None, k), s)
            for row, s in zip(rows, sums, strict=True)
        ]
    while len(sums) > 1:
        pairs, distance = zip(sums[::2], sums[1::2], strict=True), code.lanes // len(sums)
        sums = [code.builder.fadd(*_exchange(code, *pair, distance)) for pair in pairs]
    return sums[0]


@primitive(nothing)
def transpose_tile(
    code: Emitter, source: Value, row: Value, column: Value, out: Value, out_column: Value
) -> None:
    """Transpose the square at source[row, column], one vector wide, to out[column, out_column]."""
    square = [code.load(line, None, column) for line in _row_per_lane(code, source, row)]
    for distance in (1 << bit for bit in range(code.lanes.bit_length() - 1)):
        for i in range(code.lanes):
            if not i & distance:
                square[i], square[i + distance] = _exchange(code, square[i], square[i + distance], distance)
    for i, vector in enumerate(square):
        code.store(out, code.plus(column, i), out_column, vector)
