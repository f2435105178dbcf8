"""Each of the model's operations as ONNX nodes. Values between them are (rows, width) floats."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.activations import GELU_CUBIC, GELU_LINEAR, LEAK
from glassnet.exporting.onnx_graph import Graph, Value
from glassnet.exporting.parts import flat_embeddings, if_missing, layers
from glassnet.model.adjustments import Blend, Clip, Expose, Known, Past, Shrink, Trend
from glassnet.model.fitted import Operation
from glassnet.model.operations import Dense, Ensemble, OneHot, Rescale, Standardise
from glassnet.model.polynomials import Chebyshev
from glassnet.network import Network


def _gelu(node: Graph, z: Value) -> Value:
    slope = node("Add", node("Mul", node("Mul", z, z), GELU_CUBIC), GELU_LINEAR)
    return node("Mul", z, node("Sigmoid", node("Mul", z, slope)))


def _softplus(node: Graph, z: Value) -> Value:
    """onnxruntime's Softplus has no float64. The ratio makes up for what 1 + small loses."""
    small = node("Exp", node("Neg", node("Abs", z)))
    total = node("Add", small, 1.0)
    logarithm = node("Mul", node("Log", total), node("Div", small, node("Sub", total, 1.0)))
    return node("Add", node("Relu", z), node("Where", node.holds("Equal", total, 1.0), small, logarithm))


ACTIVATIONS: dict[str, Callable[[Graph, Value], Value]] = {
    "identity": lambda node, z: z,
    "relu": lambda node, z: node("Relu", z),
    "tanh": lambda node, z: node("Tanh", z),
    "logistic": lambda node, z: node("Sigmoid", z),
    "leaky_relu": lambda node, z: node("Max", z, node("Mul", z, LEAK)),  # LeakyRelu's slope is a float32.
    "silu": lambda node, z: node("Mul", z, node("Sigmoid", z)),
    "gelu": _gelu,
    "sin": lambda node, z: node("Sin", z),
    "softplus": _softplus,
    "softmax": lambda node, z: node("Softmax", z, axis=1),
    "exp": lambda node, z: node("Exp", z),
}


def run(operations: Sequence[Operation], node: Graph, raw: Value) -> Value:
    values = raw
    for operation in operations:
        values = OPERATIONS[type(operation)](operation, node, values, raw)
    return values


def _forward(node: Graph, network: Network, x: Value) -> Value:
    x = node.cast(x, network.architecture.dtype)
    for weights, biases, activation in layers(network):
        x = ACTIVATIONS[activation](node, node("Gemm", x, weights, biases))
    return node.cast(x, float)


def shifted(node: Graph, x: Value, shift: Array) -> Value:
    """onnxruntime drops an Add of a constant that would be 0 as a float32. It leaves a Sum alone."""
    return node("Sum", x, shift.astype(float))


def _standardise(operation: Standardise, node: Graph, x: Value, raw: Value) -> Value:
    return node("Div", shifted(node, x, -operation.shift), operation.scale.astype(float))


def _rescale(operation: Rescale, node: Graph, x: Value, raw: Value) -> Value:
    return shifted(node, node("Mul", x, operation.scale.astype(float)), operation.shift)


def _chebyshev(operation: Chebyshev, node: Graph, x: Value, raw: Value) -> Value:
    x = node("Unsqueeze", x, np.array([2], np.int64), dtype=float)
    twice, terms = node("Add", x, x), [1.0, x]
    while len(terms) <= operation.degree:
        terms.append(node("Sub", node("Mul", twice, terms[-1]), terms[-2]))
    plain = node("Flatten", node("Concat", *terms[1:], axis=2))
    if operation.factors is None:
        return plain
    factors = (
        node("Where", places > 0, node.take(plain, np.maximum(places - 1, 0), axis=1), 1.0)
        for places in operation.factors.T
    )
    return reduce(partial(node, "Mul"), factors)


def _one_hot(operation: OneHot, node: Graph, x: Value, raw: Value) -> Value:
    x, levels = node.take(x, operation.columns, axis=1), operation.levels
    marks = node.cast(node.holds("Equal", x, np.where(levels < 0, np.nan, levels)), float)
    if_present = node("Where", levels == OneHot.VALUE, x, marks)
    return node("Where", node.is_present(x), if_present, if_missing(operation))


def _dense(operation: Dense, node: Graph, x: Value, raw: Value) -> Value:
    return _forward(node, operation.network, x)


def _search(node: Graph, table: Value, first: Array, size: Array, x: Value) -> Value:
    """For each column of x, the place of the last of table[first : first + size] that it reaches, or `first`."""
    low = node("Identity", first[None])
    while (half := size // 2).any():
        is_reached = node.holds("LessOrEqual", node.pick(table, node("Add", low, half), len(first)), x)
        low, size = node("Add", low, node("Mul", node.cast(is_reached, np.int64), half)), size - half
    return low


def look_up(known: Known, node: Graph, raw: Value) -> tuple[Value, Value, Value]:
    """Each row's place among the known values, whether it is the value there, and whether it is new."""
    value, table = node.take(raw, [known.column], axis=1), node("Identity", known.values)
    place = _search(node, table, np.zeros(1, np.int64), np.array([len(known.values)], np.int64), value)
    is_known = node.holds("Equal", node.pick(table, place, 1), value)
    is_new = node.holds("Xor", is_known, node.is_present(value) if known.has_gaps else np.array(True))
    return place, is_known, is_new


def _locate(ensemble: Ensemble, node: Graph, x: Value) -> Value:
    """`engine.locating`, for all features at once. A category goes through the search as if it had one knot."""
    features, knots = ensemble.features, node("Identity", np.append(ensemble.knots.astype(float), 0.0))
    is_category, period, count = features["is_category"] != 0, features["period"], features["count"]
    first, size = np.where(is_category, 0, features["first"]), np.where(is_category, 0, count - 1)
    x = node.take(x, features["column"], axis=1)
    if period.any():
        turns = node("Floor", node("Div", x, np.where(period, period, 1.0)))
        x = node("Sub", x, node("Mul", turns, period))

    low, step = _search(node, knots, first, size, x), np.minimum(size, 1)
    below, above = (node.pick(knots, at, len(features)) for at in (low, node("Add", low, step)))
    blend = node("Div", node("Sub", x, below), node("Sub", above, below))
    blend = node("Where", node.holds("Greater", blend, 0.0), node("Min", blend, step.astype(float)), 0.0)
    among_knots = node("Add", node.cast(node("Sub", low, first), float), blend)
    position = node("Where", is_category, node("Min", x, count.astype(float)), among_knots)
    return node.cast(node("Where", node.is_present(x), position, count.astype(float)), np.float32)


def _ensemble(operation: Ensemble, node: Graph, x: Value, raw: Value) -> Value:
    embeddings = flat_embeddings(operation)
    positions = node.take(_locate(operation, node, x), embeddings.features, axis=1)
    whole = node("Floor", positions)
    blend, lower = node("Sub", positions, whole), node("Add", node.cast(whole, np.int64), embeddings.starts)
    upper, outputs = node("Add", lower, 1), []
    for member, table in zip(operation.members, embeddings.tables, strict=True):
        stored = node("Identity", table)
        below, above = (node.pick(stored, at, len(embeddings.starts)) for at in (lower, upper))
        inputs = node("Add", below, node("Mul", blend, node("Sub", above, below)))
        outputs.append(_forward(node, member.network, inputs))
    return node("Div", node("Sum", *outputs), len(outputs))


def between(node: Graph, x: Value, low: Array, high: Array) -> Value:
    """NaN stays NaN, which Min and Max do not promise."""
    return node(
        "Where", node.holds("Less", x, low), low, node("Where", node.holds("Greater", x, high), high, x)
    )


def _blend(operation: Blend, node: Graph, x: Value, raw: Value) -> Value:
    inputs, parts = run(operation.steps, node, raw), [node("Mul", x, operation.own_share)]
    for member, weight in zip(operation.members, operation.weights.tolist(), strict=True):
        outputs = _forward(node, member.network, inputs)
        parts.append(
            node("Mul", _rescale(operation.units, node, outputs, raw) if operation.units else outputs, weight)
        )
    return node("Sum", *parts)


def _trend(operation: Trend, node: Graph, x: Value, raw: Value) -> Value:
    chosen = node.take(raw, operation.columns, axis=1)
    gone = shifted(node, between(node, chosen, *operation.limits), -operation.starts)
    gone = node("Where", node.is_present(chosen), gone, 0.0)
    return node(
        "Gemm", gone, operation.slopes, node("Mul", x, node("Exp", node("Gemm", gone, operation.rates)))
    )


def _shrink(operation: Shrink, node: Graph, x: Value, raw: Value) -> Value:
    known, centre = operation.known, operation.centre
    if isinstance(known, Past):
        is_new = node.holds("Greater", node.take(raw, [known.column], axis=1), known.last)
    else:
        *_, is_new = look_up(known, node, raw)
    return node(
        "Where", is_new, shifted(node, node("Mul", shifted(node, x, -centre), operation.share), centre), x
    )


def _clip(operation: Clip, node: Graph, x: Value, raw: Value) -> Value:
    # An overflow gives NaN.
    return node("Add", between(node, x, operation.low, operation.high), node("Sub", x, x))


def _expose(operation: Expose, node: Graph, x: Value, raw: Value) -> Value:
    exposure = node.take(raw, [operation.column], axis=1)
    return node("Mul", x, node("Where", node.holds("Less", exposure, 0.0), np.nan, exposure))


OPERATIONS: dict[type, Callable[[Any, Graph, Value, Value], Value]] = {
    Standardise: _standardise,
    Rescale: _rescale,
    Chebyshev: _chebyshev,
    OneHot: _one_hot,
    Dense: _dense,
    Ensemble: _ensemble,
    Blend: _blend,
    Trend: _trend,
    Shrink: _shrink,
    Clip: _clip,
    Expose: _expose,
}
