"""The forward pass alone: predictions, hidden activations and held-out losses."""

from collections.abc import Sequence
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
from glassnet.engine.plan import make_plan
from glassnet.engine.products import Tiling
from glassnet.engine.workspace import Block, Workspace, by_row, by_unit, spare_panel

_OPERATIONS_PER_CHUNK = 30_000_000  # A few milliseconds: worth a thread, and quick to answer Ctrl-C.
_FEWEST_CHUNK_ROWS = 256


@EntryPoint
def _infer(work: Workspace, data: Data, order: Array, layer_index: int, out: Array, tally: Array) -> float:
    never_inline()
    mode = flush_subnormals()
    shape, scratch, layer = work.shape[0], work.scratch, work.layers[layer_index]
    spare = spare_panel(scratch, shape, 0)
    position = 0
    while position < len(order):
        block = Block(0, min(shape.block_rows, len(order) - position))
        propagate(work, data, order[position:], block, Tiling(spare, block.rows), Dropout(0.0, 0, 0), tally)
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
) -> tuple[Array, float]:
    """Return a layer's activations for `rows` (by default, all), and their mean loss if the data has targets.

    Layer 0 is the input. The last layer's activations are the predictions.
    """
    return infer_sum([(net, parameters, data)], rows, layer, n_jobs)


def infer_sum(
    members: Sequence[tuple[Architecture, Array, Data]],
    rows: Array | None = None,
    layer: int = -1,
    n_jobs: int | None = None,
) -> tuple[Array, float]:
    """Like `infer`, summed over networks whose layers have the same sizes. They share one scratch."""
    first, _, data = members[0]
    count, kind, variant = len(data.targets if rows is None else rows), data.kind, data.variant
    block_rows = min(1 << max(count - 1, 0).bit_length(), _FEWEST_CHUNK_ROWS)
    plans = [make_plan(net, block_rows, "predict", kind) for net, _, _ in members]
    chunk = (
        max(_OPERATIONS_PER_CHUNK // (plans[0].row_cost * len(plans) * _FEWEST_CHUNK_ROWS), 1)
        * _FEWEST_CHUNK_ROWS
    )
    out, layer = np.zeros((count, first.sizes[layer]), first.dtype), layer % len(first.sizes)

    def infer_chunk(start: int) -> float:
        stop = min(start + chunk, count)
        order = np.arange(start, stop) if rows is None else rows[start:stop].copy()
        scratch, tally, part = (
            aligned_zeros(plans[0].scratch_size, first.dtype),
            np.zeros(plans[0].tally_size),
            out[start:stop],
        )
        for plan, (_, parameters, data) in zip(plans, members, strict=True):
            arguments = (
                Workspace(plan.shape, plan.layers, parameters, scratch),
                data,
                order,
                layer,
                part,
                tally,
            )
            loss = _infer.compiled(variant, *arguments)(*arguments)
        return loss

    starts = range(0, count, chunk)
    if len(starts) < 2 or (threads := thread_count(n_jobs)) == 1:
        return out, sum(map(infer_chunk, starts)) / max(count, 1)
    with ThreadPoolExecutor(threads) as pool:
        return out, sum(pool.map(infer_chunk, starts)) / count
