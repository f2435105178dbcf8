"""The first layer's two products for sparse rows. Their cost follows the number of stored values."""

from typing import Any, NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.compiling import kernel
from glassnet.engine.machine.emitter import never_inline
from glassnet.engine.machine.matrices import Matrix, entry, set_entry
from glassnet.engine.machine.tiles import ASSIGN
from glassnet.engine.machine.vectors import ROWS_AHEAD, lanes, load, prefetch, store


class SparseRows(NamedTuple):
    """Compressed sparse rows: row r holds values[starts[r] : starts[r + 1]], in those columns."""

    values: Array
    columns: Array
    starts: Array


@kernel
def _add_scaled(factor: float, source: Matrix, source_row: int, out: Matrix, out_row: int) -> None:
    for unit in range(0, out.columns, lanes(out)):
        store(out, out_row, unit, load(out, out_row, unit) + factor * load(source, source_row, unit))


@kernel
def _clear(out: Matrix) -> None:
    for row in range(out.rows):
        for column in range(0, out.columns, lanes(out)):
            store(out, row, column, 0.0)


@kernel
def sparse_forward(x: SparseRows | None, rows: Array, weights: Matrix, biases: Matrix, z: Matrix) -> None:
    """z = x[rows] @ weights + biases"""
    never_inline()
    if x is None:
        return
    _clear(z)
    for slot in range(z.rows):
        for k in range(x.starts[rows[slot]], x.starts[rows[slot] + 1]):
            ahead = np.int64(x.columns[min(k + ROWS_AHEAD, len(x.columns) - 1)])
            for unit in range(0, z.columns, lanes(z)):
                prefetch(weights, ahead, unit)
            column: Any = np.int64(x.columns[k])
            _add_scaled(x.values[k], weights, column, z, slot)
        _add_scaled(1.0, biases, 0, z, slot)


@kernel
def sparse_gradient(
    x: SparseRows | None, rows: Array, delta: Matrix, first: int, out: Matrix, finish: int
) -> None:
    """ASSIGN or ADD (x[rows].T @ delta)[first : first + len(out)] to `out`."""
    never_inline()
    if x is None:
        return
    if finish == ASSIGN:
        _clear(out)
    for slot in range(delta.rows):
        for k in range(x.starts[rows[slot]], x.starts[rows[slot] + 1]):
            if first <= x.columns[k] < first + out.rows:
                _add_scaled(x.values[k], delta, slot, out, x.columns[k] - first)


@kernel
def densify(x: SparseRows, rows: Array, out: Matrix) -> None:
    """out = x[rows], for a network with no hidden layer: the output layer reads dense rows only."""
    never_inline()
    _clear(out)
    for slot in range(out.rows):
        for k in range(x.starts[rows[slot]], x.starts[rows[slot] + 1]):
            column = np.int64(x.columns[k])
            set_entry(out, slot, column, entry(out, slot, column) + x.values[k])
