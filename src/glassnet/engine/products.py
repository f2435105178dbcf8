"""Matrix products. An entry is always summed in the same order, however the result is split among threads."""

from typing import NamedTuple

from glassnet.engine.compiling import kernel
from glassnet.engine.machine.emitter import never_inline
from glassnet.engine.machine.matrices import Matrix, column_range, transposed
from glassnet.engine.machine.tiles import (
    ADD,
    ASSIGN,
    PANEL_VECTORS,
    RELU_BACKWARD,
    dot_rows,
    multiply_paired_panel,
    multiply_panel,
    transpose_tile,
)
from glassnet.engine.machine.vectors import Vector, lane_sum, lanes, load, splat, store, where
from glassnet.engine.rounding import round_left, round_panel

# Copying a panel of b pays once it is used this many times over, and only if b is too big for the L1 cache.
_ROWS_WORTH_PACKING = 24
_VECTORS_IN_L1 = 512


class Finish(NamedTuple):
    """The rest of a product's equation: `Finish(ADD, biases)` is "+ biases". The operand may be the result."""

    kind: int
    operand: Matrix


class Tiling(NamedTuple):
    """What a product needs besides its equation."""

    spare: Matrix  # Room for one panel and, in bfloat16, for a rounded copy of a.
    whole_rows: int  # The height of a before it was split among threads: the method must not depend on them.
    bfloat16: bool | None  # Where this is None, Numba leaves out the code for products that are `rounded`.


@kernel
def _multiply_panel(a: Matrix, b: Matrix, out: Matrix, finish: int, operand: Matrix) -> None:
    never_inline()
    multiply_panel(a, b, out, finish, operand)


@kernel
def _multiply_by_panels(
    a: Matrix,
    b: Matrix,
    out: Matrix,
    finish: int,
    operand: Matrix,
    spare: Matrix,
    rounded: int,
    bfloat16: bool | None,
) -> None:
    """Either operand may be a transposed view."""
    never_inline()
    if not out.rows:
        return
    if bfloat16 is not None and rounded:
        a = round_left(a, spare)
    step = lanes(a)
    pack = a.rows >= _ROWS_WORTH_PACKING and b.rows * b.row_step > _VECTORS_IN_L1 * step
    first = 0
    while first < out.columns:
        width = min(out.columns - first, PANEL_VECTORS * step)
        if 0 < out.columns - first - width <= step and PANEL_VECTORS > 2:
            width -= step  # A last panel of one vector would run at half speed.
        panel, part, its_operand = spare, column_range(out, first, width), column_range(operand, first, width)
        if bfloat16 is not None and rounded:
            round_panel(column_range(b, first, width), spare)
            multiply_paired_panel(a, spare, part, finish, its_operand)
            first += width
            continue
        if b.column_step != 1:
            for column in range(0, width, step):
                for k in range(0, b.rows, step):
                    transpose_tile(transposed(b), first + column, k, spare, column)
        elif pack:
            for k in range(b.rows):
                for column in range(0, width, step):
                    store(spare, k, column, load(b, k, first + column))
        else:
            panel = column_range(b, first, width)
        _multiply_panel(a, panel, part, finish, its_operand)
        first += width


@kernel
def multiply(a: Matrix, b: Matrix, finish: Finish, out: Matrix, tiling: Tiling, rounded: int) -> None:
    """out = finish(a @ b). If `rounded`, a and b are first rounded to bfloat16."""
    if out.columns <= PANEL_VECTORS * lanes(a) and not rounded:
        _multiply_panel(a, b, out, finish.kind, finish.operand)
    else:
        _multiply_by_panels(a, b, out, finish.kind, finish.operand, tiling.spare, rounded, tiling.bfloat16)


@kernel
def _one_dot(a: Matrix, row: int, b: Matrix) -> Vector:
    """The same bits as `dot_rows` gives for a b of one row, without computing them once for each lane."""
    total = splat(a, 0.0)
    for k in range(0, a.columns, lanes(a)):
        total = load(a, row, k) * load(b, 0, k) + total
    return splat(a, lane_sum(total))


@kernel
def _multiply_by_dots(a: Matrix, b: Matrix, out: Matrix, finish: int, operand: Matrix) -> None:
    never_inline()
    for column in range(0, out.columns, lanes(a)):
        for row in range(out.rows):
            dots = dot_rows(a, row, b, column) if b.rows > 1 else _one_dot(a, row, b)
            if finish != ASSIGN:
                slope = load(operand, row, column)
                dots = where(slope > 0.0, dots, 0.0) if finish == RELU_BACKWARD else dots * slope
            store(out, row, column, dots)


@kernel
def multiply_transposed(
    a: Matrix, b: Matrix, finish: Finish, out: Matrix, tiling: Tiling, rounded: int
) -> None:
    """out = finish(a @ b.T), by ASSIGN, MULTIPLY or RELU_BACKWARD. The padding of `out` repeats its last column."""
    if tiling.whole_rows <= min(8, 2 * ((a.columns + lanes(a) - 1) // lanes(a))) and not rounded:
        _multiply_by_dots(a, b, out, finish.kind, finish.operand)
    else:
        _multiply_by_panels(
            a, transposed(b), out, finish.kind, finish.operand, tiling.spare, rounded, tiling.bfloat16
        )


@kernel
def sum_rows(a: Matrix, out: Matrix, finish: int) -> None:
    """out[0] = a.sum(axis=0), or ADD that to it."""
    for column in range(0, a.columns, lanes(a)):
        total = load(out, 0, column) if finish == ADD else splat(a, 0.0)
        other = load(a, a.rows - 1, column) if a.rows % 2 else splat(a, 0.0)
        for row in range(0, a.rows - 1, 2):  # Two chains of additions run twice as fast as one.
            total += load(a, row, column)
            other += load(a, row + 1, column)
        store(out, 0, column, total + other)
