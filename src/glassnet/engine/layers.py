"""Backpropagation through dense layers.

    forward     z = a_below @ W + b,   a = f(z)
    backward    δ = (δ_above @ W_above.T) * f'(z)
    gradients   dL/dW = a_below.T @ δ,   dL/db = δ.sum(axis=0)

The output layer holds the transposes of its W, z and δ (see `Architecture`), so its products are mirrored.
"""

from typing import Any, NamedTuple

from glassnet.arrays import Array
from glassnet.engine.activations import activate, drop_out
from glassnet.engine.batches import Data, gather_inputs, gather_targets
from glassnet.engine.compiling import kernel, spliced
from glassnet.engine.embeddings import Embedding, embed, embed_backward
from glassnet.engine.losses import apply_loss
from glassnet.engine.machine.matrices import Matrix, as_matrix, repeated, row_range, transposed
from glassnet.engine.machine.tiles import ADD, ASSIGN, GATE, MULTIPLY, RECTIFY
from glassnet.engine.machine.vectors import lane_sum, lanes, load, splat, store
from glassnet.engine.products import multiply, multiply_transposed, sum_rows
from glassnet.engine.sparse import SparseRows, densify, sparse_forward, sparse_gradient
from glassnet.engine.team import Team, share
from glassnet.engine.workspace import Block, Workspace, biases_in, by_row, by_unit, weights_in

_LAYER_STRIDE = 0x632BE5AB  # Any large odd number keeps two layers' dropout draws apart.


class Dropout(NamedTuple):
    share: float
    draw: int  # Where this step's random numbers start.
    position: int  # Of the block in its batch, so that a row's draws do not depend on how the batch was cut.


@spliced
def propagate(
    work: Workspace, data: Data, rows: Array, block: Block, spare: Matrix, dropout: Dropout, tally: Array
) -> None:
    """Take the first of `rows` into a block, and on to their predictions, losses and output δ."""
    shape, scratch, output = work.shape[0], work.scratch, work.layers[-1]
    targets = by_unit(scratch, output, shape.targets, shape.target_lines, block)
    _load_inputs(work, data.inputs, data.sparse, data.embedding, rows, block)
    gather_targets(data, rows, targets)
    z = forward(work, data.sparse, rows, block, spare, dropout)
    prediction = by_unit(scratch, output, output.a, output.units, block)
    delta = by_unit(scratch, output, output.delta, output.units, block)
    apply_loss(shape.loss, shape.loss_parameter, z, targets, prediction, delta, tally)


@spliced
def backpropagate(
    work: Workspace, data: Data, rows: Array, block: Block, spare: Matrix, dropout: Dropout, whole_rows: int
) -> None:
    backward(work, _first_to_learn(data.embedding), block, spare, dropout, whole_rows)
    _teach_embedding(work, data.embedding, data.inputs, rows, block)


@kernel
def _first_to_learn(embedding: Embedding | None) -> int:
    return 1 if embedding is None else 0


@kernel
def _teach_embedding(
    work: Workspace, embedding: Embedding | None, positions: Array, rows: Array, block: Block
) -> None:
    if embedding is not None:
        embed_backward(
            embedding,
            as_matrix(positions),
            rows,
            by_row(work.scratch, work.layers[0], work.layers[0].delta, block),
        )


@kernel
def _load_inputs(
    work: Workspace,
    dense: Array,
    sparse: SparseRows | None,
    embedding: Embedding | None,
    rows: Array,
    block: Block,
) -> None:
    inputs = by_row(work.scratch, work.layers[0], work.layers[0].a, block)
    if embedding is not None:
        embed(embedding, as_matrix(dense), rows, inputs)
    elif sparse is None:
        gather_inputs(as_matrix(dense), rows, inputs)
    elif len(work.layers) == 2:
        densify(sparse, rows, inputs)


@kernel
def _is_fused(layer: Any, dropout: Dropout) -> bool:
    """Whether ReLU happens inside the products. Its slope is then not stored, but read off the sign of a."""
    return layer.may_fuse and dropout.share == 0


@spliced
def forward(
    work: Workspace, sparse: SparseRows | None, rows: Array, block: Block, spare: Matrix, dropout: Dropout
) -> Matrix:
    """Take a block from its inputs to the output layer's z, and leave each hidden layer's f'(z) behind."""
    _, layers, parameters, scratch = work
    a_below = by_row(scratch, layers[0], layers[0].a, block)
    for index in range(1, len(layers) - 1):
        layer = layers[index]
        weights = weights_in(parameters, layer, a_below.columns, layer.units)
        z = by_row(scratch, layer, layer.z, block)
        a = by_row(scratch, layer, layer.a, block)
        slope = by_row(scratch, layer, layer.slope, block)
        biases = repeated(biases_in(parameters, layer), block.rows)
        is_fused = _is_fused(layer, dropout)
        if layer.is_sparse:
            sparse_forward(sparse, rows, weights, biases, z)
        else:
            multiply(a_below, weights, z, RECTIFY if is_fused else ADD, biases, spare)
        if not is_fused:
            activate(layer.activation, z, a, slope)
        if dropout.share > 0:
            first_draw = dropout.draw + index * _LAYER_STRIDE + dropout.position * layer.units
            drop_out(dropout.share, first_draw, a, slope)
        a_below = a

    output = layers[-1]
    weights = weights_in(parameters, output, output.units, a_below.columns)
    z = by_unit(scratch, output, output.z, output.units, block)
    multiply_transposed(weights, a_below, z, ASSIGN, z, spare, output.units)
    for unit in range(output.units):
        for row in range(0, block.rows, lanes(z)):
            store(z, unit, row, load(z, unit, row) + parameters[output.biases + unit])
    return z


@spliced
def backward(
    work: Workspace, first: int, block: Block, spare: Matrix, dropout: Dropout, whole_rows: int
) -> None:
    """Carry the output layer's δ back to layer `first`. That is 0, the inputs, only for an embedding."""
    _, layers, parameters, scratch = work
    for index in range(len(layers) - 2, first - 1, -1):
        layer, above = layers[index], layers[index + 1]
        finish = ASSIGN if index == 0 else GATE if _is_fused(layer, dropout) else MULTIPLY
        slope = by_row(scratch, layer, layer.a if finish == GATE else layer.slope, block)
        delta = by_row(scratch, layer, layer.delta, block)
        if index == len(layers) - 2:
            delta_above = transposed(by_unit(scratch, above, above.delta, above.units, block))
            weights = weights_in(parameters, above, above.units, layer.units)
            multiply(delta_above, weights, delta, finish, slope, spare)
        else:
            delta_above = by_row(scratch, above, above.delta, block)
            weights = weights_in(parameters, above, layer.units, above.units)
            multiply_transposed(delta_above, weights, delta, finish, slope, spare, whole_rows)


@spliced
def gradients(
    work: Workspace,
    sparse: SparseRows | None,
    rows: Array,
    block: Block,
    spare: Matrix,
    gradient: Array,
    finish: int,
    team: Team,
) -> None:
    """ASSIGN or ADD the block's sums to `gradient`. Each thread takes its share of every layer's weights."""
    _, layers, _, scratch = work
    for index in range(1, len(layers)):
        below, layer = layers[index - 1], layers[index]
        a_below = by_row(scratch, below, below.a, block)
        if index < len(layers) - 1:
            left, right = transposed(a_below), by_row(scratch, layer, layer.delta, block)
            if team.rank == team.size - 1:
                sum_rows(right, biases_in(gradient, layer), finish)
        else:
            left, right = by_unit(scratch, layer, layer.delta, layer.units, block), a_below
            if team.rank == 0:
                _output_bias_gradient(left, gradient, layer, finish)
        first, stop = share(left.rows, team)
        out = row_range(weights_in(gradient, layer, left.rows, right.columns), first, stop - first)
        if layer.is_sparse:
            sparse_gradient(sparse, rows, right, first, out, finish)
        else:
            multiply(row_range(left, first, stop - first), right, out, finish, out, spare)


@kernel
def _output_bias_gradient(delta: Matrix, gradient: Array, output: Any, finish: int) -> None:
    for unit in range(delta.rows):
        total = splat(delta, 0.0)
        for row in range(0, delta.columns, lanes(delta)):
            total += load(delta, unit, row)
        earlier = gradient[output.biases + unit] if finish == ADD else 0
        gradient[output.biases + unit] = earlier + lane_sum(total)
