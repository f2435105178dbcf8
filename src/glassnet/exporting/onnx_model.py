"""A whole ONNX model: its inputs, a loop over chunks of rows, and its outputs."""

import json
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import numpy as np
import onnx
from onnx import helper

from glassnet.arrays import Array
from glassnet.errors import GlassnetError
from glassnet.exporting.interface import Names, given_columns, meaning, utf8
from glassnet.exporting.onnx_graph import ROWS, Graph, Value
from glassnet.exporting.onnx_intervals import with_ends
from glassnet.exporting.onnx_operations import run
from glassnet.exporting.reach import Reach
from glassnet.model.columns import Column, marker_rows
from glassnet.model.fitted import FittedModel

_IR_VERSION, _OPSET, _ML_OPSET = 8, 17, 2
_ML_DOMAIN = "ai.onnx.ml"
_CHUNK_ROWS = 1024
_MOST_BYTES = 2**31 - 2**24  # Protobuf's limit, less room for the nodes.


def as_onnx(model: FittedModel, dtype: str, reach: Reach | None) -> bytes:
    if sum(network.parameters.nbytes for network in model.networks()) > _MOST_BYTES:
        raise GlassnetError("An ONNX file holds at most 2 GB, and this model is larger.")
    has_categories = any(column.kind == "category" for column in model.columns)
    is_matrix = not (model.named or has_categories)
    if is_matrix:
        names, inputs = Names(["X"]), [Value("X", np.dtype(dtype))]
        described = [inputs[0].described(ROWS, len(given_columns(model)[0]))]
    else:
        names = Names(column.name for column in model.columns)
        inputs = [_input(column, names, dtype) for column in model.columns]
        described = [x.described(ROWS, doc=meaning(c)) for x, c in zip(inputs, model.columns, strict=True)]

    def predict(node: Graph, chunk: list[Value]) -> Value:
        raw = (_from_matrix if is_matrix else _from_columns)(model, node, chunk)
        for markers in marker_rows(model.columns):
            raw = node("Where", node.holds("Equal", raw, markers), np.nan, raw)
        values = node("Add", run(model.operations, node, raw), _nan_if_refused(model, node, raw))
        return with_ends(reach, node, values, raw) if reach else values

    node, width = Graph(names, np.dtype(dtype)), model.check()
    if reach:
        outputs = _intervals(node, _in_chunks(node, inputs, predict, 3 * width), width)
    else:
        outputs = _answers(model, node, _in_chunks(node, inputs, predict, width), width)
    opsets = [helper.make_opsetid("", _OPSET), *[helper.make_opsetid(_ML_DOMAIN, _ML_OPSET)] * has_categories]
    proto = helper.make_model(
        node.finish(model.class_name, described, outputs),
        ir_version=_IR_VERSION,
        opset_imports=opsets,
        producer_name="glassnet",
        producer_version=version("glassnet"),
    )
    helper.set_model_props(proto, _metadata(model))
    return proto.SerializeToString()


def _intervals(node: Graph, outputs: Value, width: int) -> list[onnx.ValueInfoProto]:
    shape = [width] * (width > 1)
    places = np.arange(3 * width).reshape(3, *shape)
    return [
        node("Identity", node.take(outputs, own, axis=1), name=name).described(ROWS, *shape)
        for name, own in zip(("prediction", "lower", "upper"), places, strict=True)
    ]


def _input(column: Column, names: Names, dtype: str) -> Value:
    name = utf8(column.name).decode() or names.new("unnamed")  # To ONNX, an empty name means no input.
    return Value(name, np.dtype(object if column.kind == "category" else dtype))


def _from_matrix(model: FittedModel, node: Graph, chunk: list[Value]) -> Value:
    given, places = given_columns(model)
    return chunk[0] if places == list(range(len(given))) else node.take(chunk[0], places, axis=1)


def _from_columns(model: FittedModel, node: Graph, chunk: list[Value]) -> Value:
    columns = []
    for column, x in zip(model.columns, chunk, strict=True):
        if column.kind == "category":
            places = {utf8(level): place for level, place in column.places.items()} or {b"": np.nan}
            table: dict[str, Any] = {"keys_strings": list(places), "values_floats": list(places.values())}
            x = node(
                "LabelEncoder", x, dtype=np.float32, domain=_ML_DOMAIN, default_float=column.unknown, **table
            )
        columns.append(node.reshape(node.cast(x, float), -1, 1))
    return node("Concat", *columns, axis=1)


def _nan_if_refused(model: FittedModel, node: Graph, raw: Value) -> Value:
    """NaN for a row that `predict` would refuse, else 0. A ReLU might turn such a row into a likely answer."""
    faults = node("Sub", raw, raw)
    if model.allows_missing:
        faults = node("Where", node.is_present(raw), faults, 0.0)
    return node("ReduceSum", faults, np.array([1], np.int64), dtype=float)


def _in_chunks(
    node: Graph, inputs: list[Value], predict: Callable[[Graph, list[Value]], Value], width: int
) -> Value:
    """A runtime holds each layer for the whole batch, so a loop is what bounds the memory.

    A loop's results must be of one size, so the last chunk is filled up with copies of the last row.
    """
    length = node("Shape", inputs[0], dtype=np.int64, end=1)
    rows = node.take(length, 0)
    chunks = node("Add", node("Div", rows, _CHUNK_ROWS), 1)
    size = node("Div", node("Sub", node("Add", rows, chunks), 1), chunks)
    offsets, last = node("Range", 0, size, 1), node("Sub", rows, 1)

    body = Graph(node.names, node.precision)
    turn, go_on = Value(node.names.new("chunk"), rows.dtype), Value(node.names.new("go_on"), np.dtype(bool))
    chosen = body("Min", body("Add", body("Mul", turn, size), offsets), last)
    outputs = predict(body, [body.take(x, chosen) for x in inputs])
    results = body("Identity", go_on).described(), outputs.described("chunk_rows", width)
    loop = body.finish("chunk", [turn.described(), go_on.described()], results)

    padded = node.reshape(node("Loop", chunks, np.array(True), dtype=float, body=loop), -1, width)
    return node("Slice", padded, np.zeros(1, np.int64), length, dtype=float)


def _answers(model: FittedModel, node: Graph, outputs: Value, width: int) -> list[onnx.ValueInfoProto]:
    """What `FittedModel.decide` and `FittedModel.probabilities` make of the outputs."""

    def answer(name: str, x: Value, *shape: int) -> onnx.ValueInfoProto:
        return node("Identity", x, name=name).described(ROWS, *shape)

    if model.classes is None and width == 1:
        return [answer("prediction", node.reshape(outputs, -1))]
    if model.classes is None:
        return [answer("prediction", outputs, width)]
    if model.task == "multilabel":
        prediction = answer("prediction", node.cast(node.holds("Greater", outputs, 0.5), np.int64), width)
    else:
        if len(model.classes) == 1:
            outputs = node("Add", node("Mul", outputs, 0.0), 1.0)
        elif width == 1:
            outputs, width = node("Concat", node("Sub", 1.0, outputs), outputs, axis=1), 2
        best = _class_numbers(model, node, outputs)
        prediction = answer("prediction", node.take(_labels(model.classes, node), best))
    return [prediction, answer("probabilities", outputs, width)]


def _class_numbers(model: FittedModel, node: Graph, probabilities: Value) -> Value:
    if (weights := model.class_weights) is not None and model.threshold is not None:
        second = node.take(probabilities, 1, axis=1)
        return node.cast(node.holds("GreaterOrEqual", second, model.threshold), np.int64)
    scores = probabilities if weights is None else node("Mul", probabilities, weights)
    return node("ArgMax", scores, dtype=np.int64, axis=1, keepdims=0)


def _labels(classes: Array, node: Graph) -> Array:
    if classes.dtype.kind == "f" and (classes.astype(node.precision) != classes).any():
        raise GlassnetError("float32 cannot hold these class labels. Train on integers or text.")
    if classes.dtype.kind in "biuf":
        return classes
    return np.array([utf8(label) for label in classes], object)


def _metadata(model: FittedModel) -> dict[str, str]:
    facts = {
        "targets": model.target_names,
        "classes": [] if model.classes is None else model.classes.tolist(),
        "categories": {column.name: column.levels for column in model.columns if column.levels},
        "missing": {column.name: column.markers for column in model.columns if column.markers},
    }
    return {key: json.dumps(value, default=str) for key, value in facts.items() if value}
