"""The forward pass alone: predictions, hidden activations and held-out losses."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import Data
from glassnet.engine.compiling import EntryPoint
from glassnet.engine.cores import thread_count
from glassnet.engine.layers import Dropout, propagate
from glassnet.engine.layout import Architecture, aligned_zeros
from glassnet.engine.machine.emitter import never_inline
from glassnet.engine.machine.matrices import entry, transposed
from glassnet.engine.machine.system import flush_subnormals, restore_float_mode
from glassnet.engine.plan import Plan, Purpose, make_plan
from glassnet.engine.products import Tiling
from glassnet.engine.workspace import Block, Workspace, by_row, by_unit, new_workspace, spare_panel

_OPERATIONS_PER_CHUNK = 30_000_000  # A few milliseconds: worth a thread, and quick to answer Ctrl-C.
_FEWEST_CHUNK_ROWS = 256

NO_DROPOUT = Dropout(0.0, 0, 0)

Members = Sequence[tuple[Architecture, Array, Data]]  # Networks whose layers have the same sizes.


@EntryPoint
def _infer(
    work: Workspace,
    data: Data,
    order: Array,
    layer_index: int,
    out: Array,
    tally: Array,
    dropout_rate: float,
    draw: int,
    first_position: int,
) -> float:
    never_inline()
    mode = flush_subnormals()
    shape, scratch, layer = work.shape[0], work.scratch, work.layers[layer_index]
    spare = spare_panel(scratch, shape, 0)
    position = 0
    while position < len(order):
        block = Block(0, 0, min(shape.block_rows, len(order) - position))
        dropout = Dropout(dropout_rate, draw, first_position + position)
        propagate(work, data, order[position:], block, Tiling(spare, block.rows, None), dropout, tally, None)
        if layer_index == len(work.layers) - 1:
            values = transposed(by_unit(scratch, layer, layer.a, layer.units, block))
        else:
            values = by_row(scratch, layer, layer.a, block)
        for row in range(block.rows):
            for unit in range(layer.units):
                out[position + row, unit] += entry(values, row, unit)
        position += block.rows
    loss = 0.0
    for group in range(len(tally)):
        loss += tally[group]
    restore_float_mode(mode)
    return loss


def infer(
    net: Architecture,
    parameters: Array,
    data: Data,
    rows: Array | None = None,
    layer: int = -1,
    n_jobs: int | None = None,
    dropout: Dropout = NO_DROPOUT,
) -> tuple[Array, float]:
    """Return a layer's activations for `rows` (by default, all), and their mean loss if the data has targets.

    Layer 0 is the input. The last layer's activations are the predictions. Float64 data gets float64 arithmetic.
    """
    net, parameters = net.in_precision(data.inputs.dtype, parameters)
    return infer_sum([(net, parameters, data)], rows, layer, n_jobs, dropout)


def infer_sum(
    members: Members,
    rows: Array | None = None,
    layer: int = -1,
    n_jobs: int | None = None,
    dropout: Dropout = NO_DROPOUT,
) -> tuple[Array, float]:
    """Like `infer`, summed over networks in the data's precision. They share one scratch."""
    first, _, data = members[0]
    count, variant = len(data.targets if rows is None else rows), data.variant
    plans = plans_for(members, count, "predict")
    out, layer = np.zeros((count, first.sizes[layer]), first.dtype), layer % len(first.sizes)

    def infer_chunk(start: int, stop: int) -> float:
        order = np.arange(start, stop) if rows is None else rows[start:stop].copy()
        scratch, tally = aligned_zeros(plans[0].scratch_size, first.dtype), np.zeros(plans[0].tally_size)
        rest = order, layer, out[start:stop], tally, dropout.rate, dropout.draw, start
        for plan, (_, parameters, data) in zip(plans, members, strict=True):
            arguments = new_workspace(plan, parameters, scratch), data, *rest
            loss = _infer.compiled(variant + plan.variant, *arguments)(*arguments)
        return loss

    return out, in_chunks(infer_chunk, count, plans[0].row_cost * len(plans), n_jobs) / max(count, 1)


def plans_for(members: Members, rows: int, purpose: Purpose) -> list[Plan]:
    block_rows = min(1 << max(rows - 1, 0).bit_length(), _FEWEST_CHUNK_ROWS)
    return [make_plan(net, block_rows, purpose, data.kind) for net, _, data in members]


def in_chunks(work: Callable[[int, int], float], rows: int, row_cost: int, n_jobs: int | None) -> float:
    """Sum work(start, stop) over runs of the rows, on several threads if there are several runs."""
    chunk = max(_OPERATIONS_PER_CHUNK // (row_cost * _FEWEST_CHUNK_ROWS), 1) * _FEWEST_CHUNK_ROWS
    if rows <= chunk:
        return work(0, rows)
    starts = range(0, rows, chunk)
    stops = [*starts[1:], rows]
    if (threads := thread_count(n_jobs)) == 1:
        return sum(map(work, starts, stops))
    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(work, starts, stops))
