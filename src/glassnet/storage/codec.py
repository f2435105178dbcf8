"""A fitted model to JSON and arrays, and back. Only the plain types listed here can ever be built."""

import dataclasses
from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.checks import all_finite
from glassnet.errors import require
from glassnet.model import adjustments, operations, polynomials, record
from glassnet.model.columns import Column
from glassnet.model.fitted import FittedModel
from glassnet.model.intervals import Disagreement, Intervals, LevelDoubt, TimeDoubt
from glassnet.model.operations import cached_design
from glassnet.model.reference import Reference
from glassnet.model.wording import Alphabet, Wording
from glassnet.network import Network

Builders = dict[str, Callable[..., Any]]

_PLAIN, _EMPTIABLE = {NoneType, bool, int, float, str}, {NoneType, tuple, dict}

# The tags and the fields' names are the file format. A class may be renamed, but they may not.
TAGS: dict[type, str] = {
    FittedModel: "model",
    Column: "column",
    Wording: "wording",
    Alphabet: "alphabet",
    Reference: "reference",
    Intervals: "intervals",
    LevelDoubt: "level_doubt",
    TimeDoubt: "time_doubt",
    Disagreement: "disagreement",
    record.Origin: "origin",
    record.Scorecard: "scores",
    record.Curves: "curves",
    record.SavedSolver: "solver",
    record.PolynomialTerms: "polynomial",
    operations.Standardise: "standardise",
    operations.Rescale: "rescale",
    polynomials.Chebyshev: "chebyshev",
    operations.OneHot: "one_hot",
    operations.Dense: "dense",
    operations.Member: "member",
    operations.Ensemble: "ensemble",
    adjustments.Trend: "trend",
    adjustments.Known: "known",
    adjustments.Past: "past",
    adjustments.Shrink: "shrink",
    adjustments.Blend: "blend",
    adjustments.Clip: "clip",
    adjustments.Expose: "expose",
}


def encode(value: Any, tensors: dict[str, Array]) -> Any:
    """Return `value` as JSON data, and move its numeric arrays to `tensors`. A dict of one key tags a type."""
    if type(value) in _PLAIN:
        return value
    if tag := TAGS.get(type(value)):
        return {tag: _fields(_parts(value), tensors)}
    match value:
        case np.generic():
            return encode(value.item(), tensors)
        case int() | float() | str():
            return value
        case list() | range():
            return _each(value, tensors)
        case tuple():
            return {"tuple": _each(value, tensors)}
        case dict():
            return {"dict": [_each(item, tensors) for item in value.items()]}
        case np.ndarray() if value.dtype.names:
            return {"records": _fields({name: value[name] for name in value.dtype.names}, tensors)}
        case np.ndarray() if value.dtype.kind in "biuf":
            tensors[name := str(len(tensors))] = np.ascontiguousarray(value)
            return {"tensor": name}
        case np.ndarray():
            items = value.tolist() if value.dtype.kind == "O" else value.astype(str).tolist()
            return {"labels": {"dtype": value.dtype.str.rstrip("0123456789"), "items": _each(items, tensors)}}
        case Network():
            net = value.architecture
            shape = {"activations": net.activations, "loss": net.loss, "loss_parameter": net.loss_parameter}
            unusual = {"output_activation": net.output_activation, "steps": value.steps}
            shape |= {name: setting for name, setting in unusual.items() if setting}
            weights, biases = net.views(value.parameters)
            return {
                "network": _fields(
                    {"weights": weights, "biases": biases, "seed": value.seed} | shape, tensors
                )
            }
    raise TypeError(f"a model file cannot hold {value!r}")


def _each(values: Iterable[Any], tensors: dict[str, Array]) -> list[Any]:
    return [value if type(value) in _PLAIN else encode(value, tensors) for value in values]


def _fields(values: dict[str, Any], tensors: dict[str, Array]) -> dict[str, Any]:
    return dict(zip(values, _each(values.values(), tensors), strict=True))


def _parts(instance: Any) -> dict[str, Any]:
    """Its fields, less those that are empty and would be by default, as most of a column's are."""
    return {
        name: value
        for name, default in _defaults(instance.__class__).items()
        if type(value := getattr(instance, name)) not in _EMPTIABLE or value or value != default
    }


@cache
def _defaults(kind: Any) -> dict[str, Any]:
    return {
        part.name: {} if part.default_factory is dict else part.default for part in dataclasses.fields(kind)
    }


def decode(data: Any, tensors: dict[str, Array], builders: Builders) -> Any:
    if isinstance(data, list):
        return [item if type(item) in _PLAIN else decode(item, tensors, builders) for item in data]
    if not isinstance(data, dict):
        return data
    [(tag, content)] = data.items()
    if tag == "tensor":
        return tensors[content]
    if tag in ("tuple", "dict"):
        return (tuple if tag == "tuple" else dict)(decode(content, tensors, builders))
    fields = {
        name: value if type(value) in _PLAIN else decode(value, tensors, builders)
        for name, value in content.items()
    }
    return builders[tag](**fields)


def _records(**columns: Array) -> Array:
    [shape] = {part.shape for part in columns.values()}
    records = np.empty(shape, [(name, part.dtype) for name, part in columns.items()])
    for name, part in columns.items():
        records[name] = part
    return records


def _labels(dtype: str, items: list[Any]) -> Array:
    require(
        dtype.lstrip("<>|") in ("O", "U", "S") or np.dtype(dtype).kind in "mM", "labels have a plain type"
    )
    return np.fromiter(items, object) if dtype == "|O" else np.array(items, dtype)


def _network(
    weights: list[Array],
    biases: list[Array],
    seed: int,
    activations: tuple[str, ...],
    loss: str,
    loss_parameter: float,
    output_activation: str | None = None,
    steps: int = 0,
) -> Network:
    sizes = len(weights[0]), *(layer.shape[1] for layer in weights)
    require(isinstance(steps, int) and steps >= 0, "the steps are counted")
    settings = tuple(activations), loss, weights[0].dtype, loss_parameter, output_activation
    net = Network.blank(cached_design(sizes, *settings), int(seed))
    for view, saved in zip(chain(*net.architecture.views(net.parameters)), [*weights, *biases], strict=True):
        require(view.shape == saved.shape and view.dtype == saved.dtype, "each layer fits the one before")
        view[...] = saved
    require(all_finite(net.parameters), "the weights are finite")
    net.steps = steps
    return net


BUILDERS: Builders = {"records": _records, "labels": _labels, "network": _network}
BUILDERS |= {tag: part for part, tag in TAGS.items()}
