"""Derivatives of the outputs with respect to the inputs: one forward pass, and a backward pass for each output."""

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import Data
from glassnet.engine.compiling import EntryPoint, kernel
from glassnet.engine.embeddings import Embedding, positions_backward
from glassnet.engine.inference import Members, in_chunks, plans_for
from glassnet.engine.layers import Dropout, carry_back, propagate
from glassnet.engine.layout import aligned_zeros
from glassnet.engine.machine.emitter import never_inline
from glassnet.engine.machine.matrices import Matrix, as_matrix, entry
from glassnet.engine.machine.system import flush_subnormals, restore_float_mode
from glassnet.engine.machine.vectors import lanes, store
from glassnet.engine.products import Tiling
from glassnet.engine.workspace import Block, Workspace, by_row, by_unit, new_workspace, spare_panel


@kernel
def _add_input_gradient(
    embedding: Embedding | None, inputs: Array, rows: Array, delta: Matrix, out: Array
) -> None:
    if embedding is not None:
        positions_backward(embedding, as_matrix(inputs), rows, delta, out)
    else:
        for slot in range(delta.rows):
            for column in range(delta.columns):
                out[slot, column] += entry(delta, slot, column)


@EntryPoint
def _differentiate(
    work: Workspace, data: Data, order: Array, outputs: Array, jacobian: Array, tally: Array
) -> None:
    never_inline()
    mode = flush_subnormals()
    shape, scratch, first, last = work.shape[0], work.scratch, work.layers[0], work.layers[-1]
    spare, dropout = spare_panel(scratch, shape, 0), Dropout(0.0, 0, 0)
    for start in range(0, len(order), shape.block_rows):
        rows, block = order[start:], Block(0, 0, min(shape.block_rows, len(order) - start))
        tiling = Tiling(spare, block.rows, None)
        propagate(work, data, rows, block, tiling, dropout, tally, None)
        predictions = by_unit(scratch, last, last.a, last.units, block)
        upstream = by_unit(scratch, last, shape.upstream, last.units, block)
        for output in range(last.units):
            for slot in range(block.rows):
                outputs[start + slot, output] += entry(predictions, output, slot)
            for unit in range(last.units):
                for slot in range(0, block.rows, lanes(upstream)):
                    store(upstream, unit, slot, 1.0 if unit == output else 0.0)
            carry_back(work, 0, block, tiling, dropout, None)
            delta = by_row(scratch, first, first.delta, block)
            _add_input_gradient(data.embedding, data.inputs, rows, delta, jacobian[start:, output])
    restore_float_mode(mode)


def differentiate_sum(members: Members, n_jobs: int | None = None) -> tuple[Array, Array]:
    """The members' summed (rows, outputs) predictions, and their (rows, outputs, inputs) Jacobian.

    The inputs are dense, or positions in an embedding, and in the members' precision.
    """
    first, _, data = members[0]
    (rows, width), units = data.inputs.shape, first.sizes[-1]
    members = [(net.with_given_loss, parameters, data) for net, parameters, data in members]
    plans = plans_for(members, rows, "jacobian")
    outputs, jacobian = np.zeros((rows, units), first.dtype), np.zeros((rows, units, width), first.dtype)

    def differentiate_chunk(start: int, stop: int) -> float:
        scratch, tally = aligned_zeros(plans[0].scratch_size, first.dtype), np.zeros(plans[0].tally_size)
        rest = np.arange(start, stop), outputs[start:stop], jacobian[start:stop], tally
        for plan, (_, parameters, data) in zip(plans, members, strict=True):
            arguments = new_workspace(plan, parameters, scratch), data, *rest
            _differentiate.compiled(data.variant + plan.variant, *arguments)(*arguments)
        return 0.0

    in_chunks(differentiate_chunk, rows, plans[0].row_cost * len(plans) * (1 + units), n_jobs)
    return outputs, jacobian
