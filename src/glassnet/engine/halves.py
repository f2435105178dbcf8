"""Products that are split between threads by a layer's inputs, for a layer with more inputs than a block has rows.

Split by rows, each thread would read all the weights, and take half of them from another core at every step.
Split by inputs, a thread needs only the weights that it also updates.
"""

from typing import NamedTuple

from glassnet.arrays import Array
from glassnet.engine.batches import gather_inputs
from glassnet.engine.compiling import kernel
from glassnet.engine.machine.emitter import never_inline
from glassnet.engine.machine.matrices import Matrix, as_matrix, column_range, repeated, row_range
from glassnet.engine.machine.tiles import ADD, ASSIGN
from glassnet.engine.machine.vectors import lanes, load, store
from glassnet.engine.products import Finish, Tiling, multiply, multiply_transposed
from glassnet.engine.team import Team, meet, share
from glassnet.engine.workspace import Block, Workspace, biases_in, by_row, weights_in


class Sharing(NamedTuple):
    """A whole block, and the threads that take it through the network."""

    block: Block
    rows: Array
    team: Team
    signals: Array


@kernel
def _my_rows(sharing: Sharing, half: int) -> Block:
    """Two threads take a half each. More threads split the halves' rows, and one takes everything."""
    start, _, rows = sharing.block
    first, stop = share(2 * rows, sharing.team)
    first, stop = max(first - half * rows, 0), min(stop - half * rows, rows)
    return Block(start, first, stop - first)


@kernel
def _inputs_in(half: int, inputs: int, like: Matrix) -> tuple[int, int]:
    """The first of a half's inputs, and their number. No vector straddles the cut."""
    cut = (inputs // lanes(like) + 1) // 2 * lanes(like)
    return (cut, inputs - cut) if half else (0, cut)


@kernel
def forward_by_halves(
    sharing: Sharing | None, work: Workspace, inputs: Array, index: int, block: Block, tiling: Tiling
) -> None:
    """z = a_below @ W + b. The second half's sums wait where the slope will be. The first layer gathers its inputs."""
    never_inline()
    if sharing is None:
        return
    scratch, below, layer = work.scratch, work.layers[index - 1], work.layers[index]
    if index > 1:
        meet(sharing.signals, sharing.team)
    for half in range(2):
        mine = _my_rows(sharing, half)
        if mine.rows > 0:
            first, count = _inputs_in(half, below.units, tiling.spare)
            a_below = column_range(by_row(scratch, below, below.a, mine), first, count)
            if index == 1:
                gather_inputs(
                    column_range(as_matrix(inputs), first, count), sharing.rows[mine.slot :], a_below
                )
            weights = row_range(weights_in(work.parameters, layer, below.units, layer.units), first, count)
            finish = Finish(ASSIGN if half else ADD, repeated(biases_in(work.parameters, layer), mine.rows))
            out = by_row(scratch, layer, layer.slope if half else layer.z, mine)
            multiply(a_below, weights, finish, out=out, tiling=tiling, rounded=layer.is_rounded)
    meet(sharing.signals, sharing.team)
    z, other_half = by_row(scratch, layer, layer.z, block), by_row(scratch, layer, layer.slope, block)
    for row in range(z.rows):
        for column in range(0, z.columns, lanes(z)):
            store(z, row, column, load(z, row, column) + load(other_half, row, column))


@kernel
def backward_by_halves(
    sharing: Sharing | None, work: Workspace, index: int, kind: int, slope: int, tiling: Tiling
) -> None:
    """δ = (δ_above @ W_above.T) * f'(z), where the layer above is halved. `slope` is an offset into the scratch."""
    never_inline()
    if sharing is None:
        return
    scratch, layer, above = work.scratch, work.layers[index], work.layers[index + 1]
    meet(sharing.signals, sharing.team)
    for half in range(2):
        mine = _my_rows(sharing, half)
        if mine.rows > 0:
            first, count = _inputs_in(half, layer.units, tiling.spare)
            weights = row_range(weights_in(work.parameters, above, layer.units, above.units), first, count)
            times_slope = Finish(kind, column_range(by_row(scratch, layer, slope, mine), first, count))
            delta = column_range(by_row(scratch, layer, layer.delta, mine), first, count)
            delta_above = by_row(scratch, above, above.delta, mine)
            multiply_transposed(
                delta_above, weights, times_slope, out=delta, tiling=tiling, rounded=above.is_rounded
            )
    meet(sharing.signals, sharing.team)
