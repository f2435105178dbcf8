"""Backpropagation through dense layers.

    forward     z = a_below @ W + b,   a = f(z)
    backward    δ = (δ_above @ W_above.T) * f'(z)
    gradients   dL/dW = a_below.T @ δ,   dL/db = δ.sum(axis=0)

The output layer holds the transposes of its W, z and δ (see `Architecture`), so its products are mirrored.
A name that ends in `_t` is such a transpose.
"""

from typing import Any, NamedTuple

from glassnet.arrays import Array
from glassnet.engine.activations import (
    IDENTITY,
    Extras,
    activate,
    activate_output,
    activate_output_backward,
    drop_out,
)
from glassnet.engine.batches import Data, gather_inputs, gather_targets
from glassnet.engine.compiling import kernel
from glassnet.engine.embeddings import Embedding, embed, embed_backward
from glassnet.engine.halves import Sharing, backward_by_halves, forward_by_halves
from glassnet.engine.losses import apply_loss
from glassnet.engine.machine.matrices import Matrix, as_matrix, repeated, row_range, transposed
from glassnet.engine.machine.tiles import ADD, ADD_RELU, ASSIGN, MULTIPLY, RELU_BACKWARD
from glassnet.engine.machine.vectors import lane_sum, lanes, load, splat, store
from glassnet.engine.products import Finish, Tiling, multiply, multiply_transposed, sum_rows
from glassnet.engine.sparse import SparseRows, densify, sparse_forward, sparse_gradient
from glassnet.engine.team import Team, share
from glassnet.engine.workspace import Block, Workspace, biases_in, by_row, by_unit, weights_in

_LAYER_STRIDE = 0x632BE5AB  # Any large odd number keeps two layers' dropout draws apart.


class Dropout(NamedTuple):
    rate: float
    draw: int  # Where this step's random numbers start.
    position: int  # Of the block in its batch, so that a row's draws do not depend on how the batch was cut.


@kernel
def propagate(
    work: Workspace,
    data: Data,
    rows: Array,
    block: Block,
    tiling: Tiling,
    dropout: Dropout,
    tally: Array,
    sharing: Sharing | None,
) -> None:
    """Take the first of `rows` into a block, and on to their predictions, losses and `upstream`."""
    shape, scratch, output = work.shape[0], work.scratch, work.layers[-1]
    targets = by_unit(scratch, output, shape.targets, output.units + 1, block)
    _load_inputs(work, data.inputs, data.sparse, data.embedding, rows, block)
    gather_targets(data, rows, targets)
    z = forward(work, data, rows, block, tiling, dropout, sharing)
    prediction = by_unit(scratch, output, output.a, output.units, block)
    upstream = by_unit(scratch, output, shape.upstream, output.units, block)
    z = _activate_output(work, work.extras, block, z, prediction)
    apply_loss(shape, z, targets, data.targets.shape[1] > 1, prediction, upstream, tally)


@kernel
def _activate_output(work: Workspace, extras: Extras, block: Block, z: Matrix, a: Matrix) -> Matrix:
    """Return what the loss takes: z itself, unless the output has an activation that is no part of the loss."""
    if extras is None:
        return z
    output = work.layers[-1]
    if output.activation == IDENTITY:
        return z
    activate_output(
        output.activation, z, a, by_unit(work.scratch, output, output.slope, output.units, block), extras
    )
    return a


@kernel
def _first_with_delta(embedding: Embedding | None) -> int:
    return 1 if embedding is None else 0


@kernel
def _embedding_backward(
    work: Workspace, embedding: Embedding | None, positions: Array, rows: Array, block: Block, thread: int
) -> None:
    if embedding is not None:
        delta = by_row(work.scratch, work.layers[0], work.layers[0].delta, block)
        embed_backward(embedding, as_matrix(positions), rows, delta, thread)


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
        if not work.layers[1].is_halved:  # Then each half gathers its own.
            gather_inputs(as_matrix(dense), rows, inputs)
    elif len(work.layers) == 2:
        densify(sparse, rows, inputs)


@kernel
def _is_fused(layer: Any, dropout: Dropout) -> bool:
    """Whether ReLU happens inside the products. Its slope is then not stored, but read off the sign of a."""
    return layer.may_fuse and dropout.rate == 0


@kernel
def forward(
    work: Workspace,
    data: Data,
    rows: Array,
    block: Block,
    tiling: Tiling,
    dropout: Dropout,
    sharing: Sharing | None,
) -> Matrix:
    """Take a block from its inputs to the output layer's z, and leave each hidden layer's f'(z) behind."""
    _, layers, parameters, scratch, extras = work
    a_below = by_row(scratch, layers[0], layers[0].a, block)
    for index in range(1, len(layers) - 1):
        layer = layers[index]
        weights = weights_in(parameters, layer, a_below.columns, layer.units)
        z = by_row(scratch, layer, layer.z, block)
        a = by_row(scratch, layer, layer.a, block)
        slope = by_row(scratch, layer, layer.slope, block)
        biases = repeated(biases_in(parameters, layer), block.rows)
        is_fused = _is_fused(layer, dropout)
        plus_biases = Finish(ADD_RELU if is_fused else ADD, biases)
        # z = a_below @ W + b
        if layer.is_sparse:
            sparse_forward(data.sparse, rows, weights, biases, z)
        elif layer.is_halved:
            forward_by_halves(sharing, work, data.inputs, index, block, tiling)
        else:
            multiply(a_below, weights, plus_biases, out=z, tiling=tiling, rounded=layer.is_rounded)
        if not is_fused:
            activate(layer.activation, z, a, slope, extras)
        if dropout.rate > 0:
            first_draw = dropout.draw + index * _LAYER_STRIDE + dropout.position * layer.units
            drop_out(dropout.rate, first_draw, a, slope)
        a_below = a

    output = layers[-1]
    weights_t = weights_in(parameters, output, output.units, a_below.columns)
    z_t = by_unit(scratch, output, output.z, output.units, block)
    unsplit = Tiling(tiling.spare, output.units, tiling.bfloat16)
    # z.T = W.T @ a_below.T + b
    multiply_transposed(
        weights_t, a_below, Finish(ASSIGN, z_t), out=z_t, tiling=unsplit, rounded=output.is_rounded
    )
    for unit in range(output.units):
        for row in range(0, block.rows, lanes(z_t)):
            store(z_t, unit, row, load(z_t, unit, row) + parameters[output.biases + unit])
    return z_t


@kernel
def backward(
    work: Workspace,
    data: Data,
    rows: Array,
    block: Block,
    tiling: Tiling,
    dropout: Dropout,
    thread: int,
    sharing: Sharing | None,
) -> None:
    """Find δ as far back as the first hidden layer or, if there is an embedding, go on into that."""
    carry_back(work, _first_with_delta(data.embedding), block, tiling, dropout, sharing)
    _embedding_backward(work, data.embedding, data.inputs, rows, block, thread)


@kernel
def _output_delta(work: Workspace, extras: Extras, block: Block) -> None:
    """Where the loss takes z itself, `upstream` and δ are one matrix."""
    if extras is None:
        return
    scratch, output = work.scratch, work.layers[-1]
    if output.activation != IDENTITY:
        activate_output_backward(
            output.activation,
            by_unit(scratch, output, output.a, output.units, block),
            by_unit(scratch, output, output.slope, output.units, block),
            by_unit(scratch, output, work.shape[0].upstream, output.units, block),
            by_unit(scratch, output, output.delta, output.units, block),
        )


@kernel
def carry_back(
    work: Workspace, first: int, block: Block, tiling: Tiling, dropout: Dropout, sharing: Sharing | None
) -> None:
    """From `upstream` to each layer's δ, down to layer `first`. The δ of layer 0 is dL/d(inputs)."""
    _, layers, parameters, scratch, extras = work
    _output_delta(work, extras, block)
    for index in range(len(layers) - 2, first - 1, -1):
        layer, above = layers[index], layers[index + 1]
        kind = ASSIGN if index == 0 else RELU_BACKWARD if _is_fused(layer, dropout) else MULTIPLY
        slope = layer.a if kind == RELU_BACKWARD else layer.slope
        times_slope = Finish(kind, by_row(scratch, layer, slope, block))
        delta = by_row(scratch, layer, layer.delta, block)
        # δ = (δ_above @ W_above.T) * f'(z)
        if index == len(layers) - 2:
            delta_above = transposed(by_unit(scratch, above, above.delta, above.units, block))
            weights_t = weights_in(parameters, above, above.units, layer.units)
            multiply(delta_above, weights_t, times_slope, out=delta, tiling=tiling, rounded=above.is_rounded)
        elif above.is_halved:
            backward_by_halves(sharing, work, index, kind, slope, tiling)
        else:
            delta_above = by_row(scratch, above, above.delta, block)
            weights = weights_in(parameters, above, layer.units, above.units)
            multiply_transposed(
                delta_above, weights, times_slope, out=delta, tiling=tiling, rounded=above.is_rounded
            )


@kernel
def gradients(
    work: Workspace,
    sparse: SparseRows | None,
    rows: Array,
    block: Block,
    tiling: Tiling,
    gradient: Array,
    finish: int,
    team: Team,
) -> None:
    """ASSIGN or ADD the block's sums to `gradient`. Each thread takes its share of every layer's weights."""
    _, layers, _, scratch, _ = work
    for index in range(1, len(layers)):
        below, layer = layers[index - 1], layers[index]
        a_below = by_row(scratch, below, below.a, block)
        if index < len(layers) - 1:  # dL/dW = a_below.T @ δ
            left, right = transposed(a_below), by_row(scratch, layer, layer.delta, block)
            if team.rank == team.size - 1:
                sum_rows(right, biases_in(gradient, layer), finish)
        else:  # (dL/dW).T = δ.T @ a_below
            left, right = by_unit(scratch, layer, layer.delta, layer.units, block), a_below
            if team.rank == 0:
                _output_bias_gradient(left, gradient, layer, finish)
        first, stop = share(left.rows, team)
        out = row_range(weights_in(gradient, layer, left.rows, right.columns), first, stop - first)
        if layer.is_sparse:
            sparse_gradient(sparse, rows, right, first, out, finish)
        else:
            mine = row_range(left, first, stop - first)
            multiply(mine, right, Finish(finish, out), out=out, tiling=tiling, rounded=layer.is_rounded)


@kernel
def _output_bias_gradient(delta: Matrix, gradient: Array, output: Any, finish: int) -> None:
    for unit in range(delta.rows):
        total = splat(delta, 0.0)
        for row in range(0, delta.columns, lanes(delta)):
            total += load(delta, unit, row)
        at = output.biases + unit
        gradient[at] = gradient[at] + lane_sum(total) if finish == ADD else lane_sum(total)
