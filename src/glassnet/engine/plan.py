"""How a batch is cut up, and where its intermediate values live.

Sums are taken in an order that the plan fixes from shapes alone. That is why the number of threads changes
the speed and never the result. There are two ways to share a step:

- A small network is cheap to copy between cores, so the batch is cut into *shards*. One thread takes a shard
  forward and backward into that shard's own gradient, and the update adds the gradients up.
- A large one has one shard. Threads split its rows for the forward and backward passes, then split the
  weights for the gradient and the update. A layer with many inputs is *halved* instead (see `halves.py`).

Networks with embedded inputs mostly train as ensembles, one on each core. Their batch is cut only on request.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, permutations, starmap
from typing import Literal

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.activations import ACTIVATIONS, OUTPUT_ACTIVATIONS, RELU, SIN, Extras
from glassnet.engine.layout import CACHE_LINE, Architecture, Span, record, round_up
from glassnet.engine.losses import LOSSES
from glassnet.engine.machine.emitter import VECTOR_BYTES
from glassnet.engine.machine.pairs import HAS_BFLOAT16
from glassnet.engine.machine.tiles import PANEL_VECTORS
from glassnet.engine.machine.vectors import QUAD
from glassnet.engine.rounding import spare_rows_for

# weights and biases are offsets into the parameters; z, a, slope and delta into the scratch. Entry 0 is the
# input. A layer that `is_rounded` takes the three products with its weights and their gradient in bfloat16.
LAYER = record(
    "units activation is_sparse may_fuse is_rounded is_halved weights weight_step biases z a slope delta row_step"
)
# A run of parameters that is updated alike. Each piece of the update is a few of these. The step's rate is
# multiplied by `rate`, and each step shrinks the parameters by the step's rate times `decay`, apart from the
# gradient.
SEGMENT = record("start stop piece is_weight", "rate decay")
# A hidden layer's weights, and the offsets into the scratch of the matrices that Muon makes from their gradient.
MUON_LAYER = record(
    "rows columns is_shared is_rounded weights weight_step x next_x x_step gram factor gram_step"
)
# Each thread that takes shards has its own copy of the layers' scratch, `shard_step` after the last.
# `upstream` is where the loss leaves its derivative: dL/dz or, after an output activation, dL/da.
SHAPE = record(
    "loss shards pieces block_rows shard_step targets upstream spare spare_rows groups embedding",
    "loss_parameter",
)

Purpose = Literal["train", "predict", "trace", "jacobian"]
InputKind = Literal["dense", "sparse", "embedded"]

NEWTON_SCHULZ_STEPS = 4

_MOST_PIECES = 16
_OPERATIONS_PER_PIECE = 10_000  # About 2 µs. Less than that is not worth two barriers.
_MUON_COST_WORTH_SHARING = 3_000_000  # Sharing a layer moves its matrices between cores for every product.
# Rounding an operand pays only if each of its numbers is then used about so many times.
_SIDE_WORTH_ROUNDING = 16
_INPUTS_WORTH_HALVING, _WEIGHTS_WORTH_HALVING = 64, 8192
_UPDATE_COST_IN_ROWS, _STEP_OVERHEAD = 4, 1_000

# Parameter bytes. Up to the first they share the L1 cache with a block of rows; up to the second, the L2.
_L1_NETWORK, _L2_NETWORK = 32 * 1024, 512 * 1024
_L1_BLOCK_BYTES, _MOST_BLOCK_BYTES = 40 * 1024, 32 * 1024 * 1024
_FEWEST_BLOCK_ROWS, _MOST_BLOCK_ROWS = 48, 512


@dataclass(frozen=True)
class Plan:
    shape: Array
    layers: Array
    muon_layers: Array
    segments: Array
    scratch_size: int
    tally_size: int
    shards: int
    pieces: int  # The most threads that a step can use.
    block_rows: int
    row_cost: int  # Vector operations to train on one row, roughly. A core does a few each nanosecond.
    step_cost: int
    extras: Extras
    bfloat16: bool | None  # True if any layer is rounded.

    @property
    def variant(self) -> str:
        """What it adds to the name of the data's variant."""
        return "_extras" * bool(self.extras) + "_bfloat16" * bool(self.bfloat16)


@functools.lru_cache(maxsize=256)
def make_plan(
    net: Architecture,
    batch_size: int,
    purpose: Purpose,
    inputs: InputKind,
    muon: bool = False,
    sharded: bool = False,
    bfloat16: bool = False,
) -> Plan:
    itemsize = np.dtype(net.dtype).itemsize
    row_cost = 3 * net.flat_size * itemsize // CACHE_LINE + sum(net.sizes[1:]) // 2
    step_cost = row_cost * (batch_size + _UPDATE_COST_IN_ROWS) + _STEP_OVERHEAD
    muon_spans = net.spans[0][:-1] if muon else []
    step_cost += sum(_muon_cost(net, span) for span in muon_spans)
    shared = purpose == "train" and (sharded or inputs != "embedded")
    shards, pieces = _divide_step(net, inputs, step_cost, batch_size) if shared else (1, 1)
    block_rows = batch_size if purpose == "trace" else _block_rows(net, -(-batch_size // shards))

    slots = net.padded(block_rows)
    scratch = _Scratch(net)
    dense_inputs = 0 if inputs == "sparse" and net.activations else net.sizes[0]
    layers = _place_layers(net, scratch, inputs, dense_inputs, slots, purpose)
    if pieces > shards:
        halved = _layers_to_halve(net, inputs, block_rows)
        layers["is_halved"][halved], layers["may_fuse"][halved] = True, False
    loss = LOSSES.index(net.loss)
    targets = scratch.take(net.sizes[-1] + 1, slots).start
    upstream = scratch.take(net.sizes[-1], slots).start if net.output_activation else layers[-1]["delta"]
    shard_step = scratch.repeat(shards)
    muon_layers = np.array([_place_muon_layer(net, scratch, span) for span in muon_spans], MUON_LAYER)
    may_round = bfloat16 and HAS_BFLOAT16 and net.dtype == "float32"
    rows_to_round = _choose_rounding(net, layers, muon_layers, block_rows) if may_round else 0
    spare_rows = net.padded(max(net.sizes[0] if muon else dense_inputs, *net.sizes[1:], slots, rows_to_round))
    panel = PANEL_VECTORS * VECTOR_BYTES // itemsize
    spare_rows += net.gap(pieces) // panel
    spare = scratch.take(spare_rows * pieces, panel, spread=False).start
    # A cache line for each shard.
    groups = round_up(slots * itemsize // VECTOR_BYTES, 8 if shards > 1 else 1)
    shape = (
        loss,
        shards,
        pieces,
        block_rows,
        shard_step,
        targets,
        upstream,
        spare,
        spare_rows,
        groups,
        net.layers_size,
    )
    return Plan(
        shape=np.array([(*shape, net.loss_parameter)], SHAPE),
        layers=layers,
        muon_layers=muon_layers,
        segments=_cut_segments(net, pieces, by_layer=muon or pieces > shards),
        scratch_size=scratch.size,
        tally_size=shards * groups,
        shards=shards,
        pieces=pieces,
        block_rows=block_rows,
        row_cost=row_cost,
        step_cost=step_cost,
        extras=True if net.output_activation or layers["activation"].max() >= SIN else None,
        bfloat16=True if rows_to_round else None,
    )


def _divide_step(net: Architecture, inputs: InputKind, step_cost: int, batch_size: int) -> tuple[int, int]:
    """Return the number of shards and of pieces. Both are powers of two, which suit the usual core counts."""
    affordable = min(step_cost // _OPERATIONS_PER_PIECE, _MOST_PIECES)
    # Every shard costs a gradient to add up. The second shard is the one most likely to find a core.
    is_embedded = inputs == "embedded"  # Threads cannot split one shard's table gradient.
    shards = min(affordable, max(min(batch_size // 32, 2), batch_size // (256 if is_embedded else 128)))
    may_shard = shards > 1 and net.parameter_bytes <= _L2_NETWORK
    if (
        is_embedded
        or net.parameter_bytes <= _L1_NETWORK
        or (may_shard and net.flat_size < _traffic_of_one_shard(net, inputs, batch_size))
    ):
        return (_power_of_two_below(shards),) * 2
    return 1, _power_of_two_below(affordable)


def _layers_to_halve(net: Architecture, kind: InputKind, rows: int) -> list[int]:
    return [
        index
        for index, (inputs, units) in enumerate(pairwise(net.sizes[:-1]), 1)
        if inputs >= max(2 * rows, _INPUTS_WORTH_HALVING)
        and inputs * net.padded(units) >= _WEIGHTS_WORTH_HALVING
        and (index > 1 or kind == "dense")
    ]


def _traffic_of_one_shard(net: Architecture, kind: InputKind, rows: int) -> float:
    """About how many numbers each of two cores would take from the other. With shards it is one for each parameter."""
    halved, total = _layers_to_halve(net, kind, rows), 0.0
    for index, (inputs, units) in enumerate(pairwise(map(net.padded, net.sizes)), 1):
        if index in halved:
            total += rows * (1.5 * units + (inputs if index > 1 else 0))
        else:
            total += (inputs * units + rows * (units + inputs / 2)) / 2
    return 1.5 * total  # A margin for its further barriers.


def _power_of_two_below(number: int) -> int:
    return 1 << (max(number, 1).bit_length() - 1)


def _block_rows(net: Architecture, shard_rows: int) -> int:
    """Cut a shard into even blocks: short ones that stay in the L1 cache, or long ones that reuse weights."""
    row_bytes = (net.sizes[0] + 2 * sum(net.sizes[1:])) * np.dtype(net.dtype).itemsize
    budget = _L1_BLOCK_BYTES if net.parameter_bytes <= _L1_NETWORK else _MOST_BLOCK_BYTES
    rows = min(max(budget // row_bytes, _FEWEST_BLOCK_ROWS), _MOST_BLOCK_ROWS)
    return -(-shard_rows // max(1, round(shard_rows / rows)))


class _Scratch:
    """Hands out room in the scratch vector."""

    def __init__(self, net: Architecture) -> None:
        self._net, self.size = net, 0

    def take(self, rows: int, columns: int, spread: bool = True) -> Span:
        line = self._net.padded(1)
        step = self._net.padded(columns) if spread else columns
        if spread and step % (8 * line) == 0:
            step += line  # Otherwise a column would fall into a few sets of the cache, and evict itself.
        span = Span(self.size, rows, columns, step)
        self.size = span.stop
        return span

    def repeat(self, count: int) -> int:
        """Make `count` copies of the room so far, and return their distance, which is 0 for one."""
        step = self.size + self._net.gap(count) if count > 1 else 0
        self.size = max(self.size, count * step)
        return step


def _place_layers(
    net: Architecture, scratch: _Scratch, kind: InputKind, dense_inputs: int, slots: int, purpose: Purpose
) -> Array:
    """Training overwrites z with a, and the slope with the delta. Prediction keeps only a. A trace keeps all.

    A Jacobian keeps the slopes, since it goes backward once for each output.
    """
    inputs = input_delta = scratch.take(slots, dense_inputs + (QUAD if kind == "embedded" else 0))
    if purpose == "jacobian" or (kind == "embedded" and purpose != "predict"):
        input_delta = scratch.take(slots, inputs.columns)
    layers = [(net.sizes[0], *[0] * 9, inputs.start, 0, input_delta.start, inputs.step)]
    for index, (units, weights, biases) in enumerate(zip(net.sizes[1:], *net.spans, strict=True)):
        is_output = index == len(net.activations)
        shape = (units, slots) if is_output else (slots, units)
        a = scratch.take(*shape)
        delta = a if purpose == "predict" and not is_output else scratch.take(*shape)
        z = scratch.take(*shape) if purpose == "trace" else a
        slope = scratch.take(*shape) if purpose in ("trace", "jacobian") else delta
        if is_output:
            activation = OUTPUT_ACTIVATIONS.index(net.output_activation or "identity")
        else:
            activation = ACTIVATIONS.index(net.activations[index])
        places = (
            weights.start,
            weights.step,
            biases.start,
            z.start,
            a.start,
            slope.start,
            delta.start,
            a.step,
        )
        is_sparse = kind == "sparse" and index == 0 and not is_output
        may_fuse = activation == RELU and purpose != "trace" and not is_sparse
        layers.append((units, activation, is_sparse, may_fuse, False, False, *places))
    return np.array(layers, LAYER)


def _choose_rounding(net: Architecture, layers: Array, muon_layers: Array, block_rows: int) -> int:
    """Mark the layers that are faster in bfloat16, and return the spare rows that their products need, if any."""
    operands: list[tuple[int, int]] = []
    for inputs, layer in zip(net.sizes, layers[1:], strict=False):
        sides = block_rows, inputs, int(layer["units"])
        if min(sides) >= _SIDE_WORTH_ROUNDING and not layer["is_sparse"]:
            layer["is_rounded"] = True
            operands += permutations(sides, 2)
    for layer in muon_layers:
        shape = int(layer["rows"]), int(layer["columns"])
        if min(shape) >= _SIDE_WORTH_ROUNDING:
            layer["is_rounded"] = True
            operands += permutations(shape, 2)
    return max(starmap(spare_rows_for, operands), default=0)


def _muon_cost(net: Architecture, weights: Span) -> int:
    short, long = sorted((weights.rows, weights.columns))
    return NEWTON_SCHULZ_STEPS * (2 * long + short) * short * net.padded(short) // net.padded(1)


def _place_muon_layer(net: Architecture, scratch: _Scratch, weights: Span) -> tuple[int, ...]:
    """Threads split a large layer's products, and take small layers whole. Neither changes the order of a sum."""
    shape, side = (weights.rows, weights.columns), min(weights.rows, weights.columns)
    square = net.padded(side), side  # It is mirrored in whole tiles.
    x, next_x, gram, factor = (scratch.take(*size) for size in (shape, shape, square, square))
    is_shared = _muon_cost(net, weights) > _MUON_COST_WORTH_SHARING
    places = weights.start, weights.step, x.start, next_x.start, x.step, gram.start, factor.start, gram.step
    return *shape, is_shared, False, *places


def _cut_segments(net: Architecture, pieces: int, by_layer: bool) -> Array:
    """Cutting by layer leaves each weight with the thread that has just computed its gradient."""
    weights, biases = net.spans
    runs = [(span.start, span.stop, True) for span in weights] if by_layer else [(0, biases[0].start, True)]
    runs.append((biases[0].start, net.flat_size, False))
    whole = np.array([(start, stop, 0, is_weight, 1, 0) for start, stop, is_weight in runs], SEGMENT)
    return in_pieces(net, whole, pieces)


def in_pieces(net: Architecture, segments: Array, pieces: int) -> Array:
    """Give every piece of the update its share of each segment, in whole cache lines."""
    line, parts = net.padded(1), []
    for start, stop, _, *rest in segments.tolist():
        cuts = [start + (stop - start) // line * piece // pieces * line for piece in range(pieces)]
        parts += [(a, b, piece, *rest) for piece, (a, b) in enumerate(pairwise([*cuts, stop])) if a < b]
    return np.array(parts, SEGMENT)


def without_layers(net: Architecture, segments: Array, frozen: Sequence[int]) -> Array:
    """Cut the parameters of these layers out of the segments, so that no update reaches them."""
    spans = [span for part in net.spans for layer, span in enumerate(part) if layer not in frozen]
    cut = [
        (max(start, span.start), min(stop, span.stop), *rest)
        for start, stop, *rest in segments.tolist()
        for span in spans
    ]
    return np.array([segment for segment in cut if segment[0] < segment[1]], SEGMENT)
