"""Learned embeddings: each input is a position in a table, and stands for the table's row there.

A category is a whole position. A number falls between two knots and takes a blend of their rows, which makes
its embedding a piecewise-linear function. A *lookup* fills up to four of the network's inputs from one table:

    table = gain * (base + offsets)

`base` is fixed; the gains and offsets learn. The offsets of a number's knots are a running sum of learned
increments, less their mean. One increment then moves all the knots above it, as a split in a tree does, and
neighbouring knots share what they learn.
"""

from typing import Any, NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.compiling import kernel
from glassnet.engine.layout import aligned_zeros, record
from glassnet.engine.machine.emitter import never_inline
from glassnet.engine.machine.matrices import Matrix, as_matrix, entry, matrix_in
from glassnet.engine.machine.vectors import (
    QUAD,
    ROWS_AHEAD,
    lane_numbers,
    lane_sum,
    load_quad,
    prefetch,
    store,
    where,
)

# It reads the position in `column`, uses `rows` table rows from `first_row` on, of which the first `knots`
# are ordered, and writes from input number `input` on. A later lookup may overwrite the lanes it does not
# need.
LOOKUP = record("column first_row rows knots input", "increment_scale")


class Embedding(NamedTuple):
    lookups: Array
    # (rows, QUAD). It ends in spare rows: one to blend with weight 0, and more to fill a cache line.
    tables: Array
    base: Array  # Like `tables`. It and the next are empty in a model that has finished training.
    table_gradient: Array  # While training, each thread has one, and they lie end to end.


def count_parameters(embedding: Embedding) -> int:
    """They end the flat vector: an increment for each table row, and then a gain for each lookup."""
    return embedding.tables.size + len(embedding.lookups) * QUAD


def for_threads(embedding: Embedding, threads: int) -> Embedding:
    room = aligned_zeros(threads * embedding.tables.size, embedding.tables.dtype)
    return embedding._replace(table_gradient=room.reshape(-1, QUAD))


@kernel
def _table_gradient(embedding: Embedding, thread: int) -> Matrix:
    rows = len(embedding.tables)
    return matrix_in(embedding.table_gradient, thread * rows * QUAD, rows, QUAD, QUAD)


@kernel
def _increments_and_gains(embedding: Embedding, flat: Array, start: int) -> tuple[Matrix, Matrix]:
    rows = len(embedding.tables)
    gains = matrix_in(flat, start + rows * QUAD, len(embedding.lookups), QUAD, QUAD)
    return matrix_in(flat, start, rows, QUAD, QUAD), gains


@kernel
def build_tables(embedding: Embedding, parameters: Array, start: int, lookups: tuple[int, int]) -> None:
    """Fill the tables of a range of the lookups."""
    never_inline()
    increments, gains = _increments_and_gains(embedding, parameters, start)
    tables, base = as_matrix(embedding.tables), as_matrix(embedding.base)
    for index in range(lookups[0], lookups[1]):
        lookup, gain = embedding.lookups[index], load_quad(gains, index, 0)
        first, knots, scale = lookup.first_row, lookup.knots, lookup.increment_scale
        running = total = 0.0 * gain
        for row in range(first, first + knots):
            running += load_quad(increments, row, 0)
            total += running
        running = total * (-1.0 / max(knots, 1))
        for row in range(first, first + knots):
            running += load_quad(increments, row, 0)
            store(tables, row, 0, gain * (load_quad(base, row, 0) + scale * running))
        for row in range(first + knots, first + lookup.rows):
            store(tables, row, 0, gain * (load_quad(base, row, 0) + load_quad(increments, row, 0)))


@kernel
def build_tables_backward(
    embedding: Embedding, parameters: Array, gradient: Array, start: int, thread: int
) -> None:
    """Turn a thread's table gradient into that of the increments and gains, and clear it for the next shard."""
    never_inline()
    _, gains = _increments_and_gains(embedding, parameters, start)
    d_increments, d_gains = _increments_and_gains(embedding, gradient, start)
    tables, d_tables = as_matrix(embedding.tables), _table_gradient(embedding, thread)
    for index in range(len(embedding.lookups)):
        lookup, gain = embedding.lookups[index], load_quad(gains, index, 0)
        first, knots = lookup.first_row, lookup.knots
        mean = d_gain = running = 0.0 * gain
        for row in range(first, first + knots):
            mean += load_quad(d_tables, row, 0)
        mean *= 1.0 / max(knots, 1)
        for row in range(first + lookup.rows - 1, first - 1, -1):
            d_row = load_quad(d_tables, row, 0)
            d_gain += d_row * load_quad(tables, row, 0)
            if row < first + knots:
                running += d_row - mean
                d_row = lookup.increment_scale * running
            store(d_increments, row, 0, gain * d_row)
            store(d_tables, row, 0, 0.0 * gain)
        store(d_gains, index, 0, where(gain == 0.0, 0.0, d_gain / gain))


@kernel
def embed(embedding: Embedding, positions: Matrix, rows: Array, inputs: Matrix) -> None:
    never_inline()
    tables = as_matrix(embedding.tables)
    for slot in range(inputs.rows):
        prefetch(positions, rows[min(slot + ROWS_AHEAD, len(rows) - 1)], 0)
        for lookup in embedding.lookups:
            row, blend = _place(lookup, positions, rows[slot])
            below = load_quad(tables, row, 0)
            store(inputs, slot, lookup.input, below + blend * (load_quad(tables, row + 1, 0) - below))


@kernel
def embed_backward(embedding: Embedding, positions: Matrix, rows: Array, delta: Matrix, thread: int) -> None:
    """Add each row's dL/d(inputs) to the two table rows that it blended."""
    never_inline()
    d_tables = _table_gradient(embedding, thread)
    for slot in range(delta.rows):
        for lookup in embedding.lookups:
            row, blend = _place(lookup, positions, rows[slot])
            d_inputs = load_quad(delta, slot, lookup.input)
            store(d_tables, row, 0, load_quad(d_tables, row, 0) + (d_inputs - blend * d_inputs))
            store(d_tables, row + 1, 0, load_quad(d_tables, row + 1, 0) + blend * d_inputs)


@kernel
def positions_backward(
    embedding: Embedding, positions: Matrix, rows: Array, delta: Matrix, out: Array
) -> None:
    """Add each row's dL/d(positions) to `out`, and use `delta` up. The last knot takes the slope before it."""
    never_inline()
    tables, lookups = as_matrix(embedding.tables), embedding.lookups
    for index in range(len(lookups) - 1, -1, -1):
        lookup = lookups[index]
        for slot in range(delta.rows):
            d_inputs = load_quad(delta, slot, lookup.input)
            store(delta, slot, lookup.input, 0.0 * d_inputs)  # It overwrote these lanes of earlier lookups.
            if lookup.knots > 1:
                row = min(_place(lookup, positions, rows[slot])[0], lookup.first_row + lookup.knots - 2)
                rise = load_quad(tables, row + 1, 0) - load_quad(tables, row, 0)
                is_input = lane_numbers(rise) < delta.columns - lookup.input
                out[slot, lookup.column] += lane_sum(where(is_input, d_inputs * rise, 0.0))


@kernel
def _place(lookup: Any, positions: Matrix, row: int) -> tuple[int, float]:
    position = entry(positions, row, lookup.column)
    return lookup.first_row + int(position), position - np.floor(position)
