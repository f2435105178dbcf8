"""Copying a product's operands as bfloat16, paired along the dimension that is summed.

A product of such copies is an ordinary one of half the depth. Only the instruction in its tiles differs.
"""

from glassnet.engine.compiling import kernel
from glassnet.engine.machine.emitter import never_inline
from glassnet.engine.machine.matrices import Matrix, matrix_within, transposed
from glassnet.engine.machine.pairs import pair_lanes, pair_neighbours
from glassnet.engine.machine.tiles import PANEL_VECTORS, transpose_tile
from glassnet.engine.machine.vectors import lanes, load, load_remainder, splat, store

_LINE = 16  # The pairs in a cache line.


def spare_rows_for(rows: int, depth: int) -> int:
    """The spare panel holds a panel of b, then that panel before it is transposed, and then the whole of a."""
    width, half = PANEL_VECTORS * _LINE, (depth + 1) // 2 + 2 * _LINE
    return (2 * width + rows + 2 * _LINE) * half // width + 1


@kernel
def _padded(columns: int) -> int:
    """An odd number of cache lines, which spreads a column over the cache's sets."""
    return ((columns + _LINE - 1) // _LINE | 1) * _LINE


@kernel
def round_left(a: Matrix, spare: Matrix) -> Matrix:
    """The copy lies as a does, transposed or not."""
    depth = (a.columns + 1) // 2
    start = 2 * spare.columns * _padded(depth)
    if a.column_step == 1:
        out = matrix_within(spare, start, a.rows, depth, _padded(depth))
        _pair_columns(a, out)
        return out
    out = matrix_within(spare, start, depth, a.rows, _padded(a.rows))
    _pair_rows(transposed(a), out)
    return transposed(out)


@kernel
def round_panel(b: Matrix, spare: Matrix) -> None:
    """The copy starts `spare`, and is never transposed."""
    if b.column_step == 1:
        _pair_rows(b, spare)
        return
    depth = (b.rows + 1) // 2
    by_column = matrix_within(spare, spare.columns * _padded(depth), b.columns, depth, _padded(depth))
    _pair_columns(transposed(b), by_column)
    for column in range(0, b.columns, lanes(b)):
        for k in range(0, depth, lanes(b)):
            transpose_tile(by_column, column, k, spare, column)


@kernel
def _pair_columns(source: Matrix, out: Matrix) -> None:
    """out[i, j] = (source[i, 2j], source[i, 2j + 1]). An odd one out is paired with 0."""
    never_inline()
    step = lanes(source)
    tail = source.columns // (2 * step) * step
    left = source.columns - 2 * tail
    for row in range(source.rows):
        column = 0
        while column < tail:
            first, second = load(source, row, 2 * column), load(source, row, 2 * column + step)
            store(out, row, column, pair_neighbours(first, second))
            column += step
        if left:
            second = load_remainder(source, row, 2 * tail + step) if left > step else splat(source, 0.0)
            store(out, row, tail, pair_neighbours(load_remainder(source, row, 2 * tail), second))


@kernel
def _pair_rows(source: Matrix, out: Matrix) -> None:
    """out[i, j] = (source[2i, j], source[2i + 1, j]). An odd one out is paired with 0."""
    never_inline()
    step, whole = lanes(source), source.rows // 2
    tail = source.columns // step * step
    for row in range(whole):
        column = 0
        while column < tail:
            store(
                out, row, column, pair_lanes(load(source, 2 * row, column), load(source, 2 * row + 1, column))
            )
            column += step
        if tail < source.columns:
            first, second = load_remainder(source, 2 * row, tail), load_remainder(source, 2 * row + 1, tail)
            store(out, row, tail, pair_lanes(first, second))
    if source.rows % 2:
        for column in range(0, source.columns, step):
            store(
                out, whole, column, pair_lanes(load_remainder(source, 2 * whole, column), splat(source, 0.0))
            )
