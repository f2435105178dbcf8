"""One network's parameters and scratch, and the matrices that kernels find in them."""

from typing import Any, NamedTuple

from glassnet.arrays import Array
from glassnet.engine.activations import Extras
from glassnet.engine.compiling import kernel
from glassnet.engine.layout import aligned_zeros
from glassnet.engine.machine.matrices import Matrix, column_range, matrix_in
from glassnet.engine.machine.tiles import PANEL_VECTORS
from glassnet.engine.machine.vectors import lanes
from glassnet.engine.plan import Plan


class Workspace(NamedTuple):
    shape: Array
    layers: Array
    parameters: Array
    scratch: Array
    extras: Extras


class Block(NamedTuple):
    """Some rows on their way through the network: they occupy `rows` slots of the scratch, from `slot` on."""

    start: int  # Of its thread's own part of the scratch, if threads do not share their blocks.
    slot: int
    rows: int


def new_workspace(plan: Plan, parameters: Array, scratch: Array | None = None) -> Workspace:
    scratch = aligned_zeros(plan.scratch_size, parameters.dtype) if scratch is None else scratch
    return Workspace(plan.shape, plan.layers, parameters, scratch, plan.extras)


@kernel
def by_row(scratch: Array, layer: Any, offset: int, block: Block) -> Matrix:
    """A (rows, units) value of the input or of a hidden layer."""
    return matrix_in(
        scratch, block.start + offset + block.slot * layer.row_step, block.rows, layer.units, layer.row_step
    )


@kernel
def by_unit(scratch: Array, output: Any, offset: int, units: int, block: Block) -> Matrix:
    """A (units, rows) value of the output layer."""
    whole = matrix_in(scratch, block.start + offset, units, output.row_step, output.row_step)
    return column_range(whole, block.slot, block.rows)


@kernel
def weights_in(flat: Array, layer: Any, rows: int, columns: int) -> Matrix:
    return matrix_in(flat, layer.weights, rows, columns, layer.weight_step)


@kernel
def biases_in(flat: Array, layer: Any) -> Matrix:
    """A hidden layer's biases, as one row."""
    return matrix_in(flat, layer.biases, 1, layer.units, layer.weight_step)


@kernel
def spare_panel(scratch: Array, shape: Any, thread: int) -> Matrix:
    width = PANEL_VECTORS * lanes(matrix_in(scratch, 0, 0, 0, 0))
    return matrix_in(scratch, shape.spare + thread * shape.spare_rows * width, shape.spare_rows, width, width)
