"""A fitted model to JSON and arrays, and back. Only the plain types listed here can ever be built."""

import dataclasses
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.model import operations
from glassnet.model.fitted import Column, FittedModel
from glassnet.model.intervals import Intervals
from glassnet.network import Network, design

_PARTS = {part.__name__: part for part in (FittedModel, Column, Intervals, *operations.PARTS)}
_PARTS |= {"Expand": operations.OneHot, "Restore": operations.Rescale}


def encode(value: Any, tensors: dict[str, Array]) -> Any:
    """Return `value` as JSON data, and move its numeric arrays to `tensors`. A dict of one key tags a type."""

    def each(values: Any) -> list[Any]:
        return [encode(item, tensors) for item in values]

    def fields(**values: Any) -> dict[str, Any]:
        return dict(zip(values, each(values.values()), strict=True))

    match value:
        case np.generic():
            return encode(value.item(), tensors)
        case None | int() | float() | str():
            return value
        case list() | range():
            return each(value)
        case tuple():
            return {"tuple": each(value)}
        case dict():
            return {"dict": [each(item) for item in value.items()]}
        case np.ndarray() if value.dtype.names:
            return {"records": fields(**{name: value[name] for name in value.dtype.names})}
        case np.ndarray() if value.dtype.kind in "biuf":
            tensors[name := str(len(tensors))] = np.ascontiguousarray(value)
            return {"tensor": name}
        case np.ndarray():
            items = value.tolist() if value.dtype.kind == "O" else value.astype(str).tolist()
            return {"labels": {"dtype": value.dtype.str.rstrip("0123456789"), "items": each(items)}}
        case Network():
            net = value.architecture
            shape = {"activations": net.activations, "loss": net.loss, "loss_parameter": net.loss_parameter}
            return {"Network": fields(weights=value.weights, biases=value.biases, seed=value.seed, **shape)}
        case _ if type(value) in _PARTS.values():
            parts = {part.name: getattr(value, part.name) for part in dataclasses.fields(value)}
            return {type(value).__name__: fields(**parts)}
    raise TypeError(f"a model file cannot hold {value!r}")


def decode(data: Any, tensors: dict[str, Array]) -> Any:
    if isinstance(data, list):
        return [decode(item, tensors) for item in data]
    if not isinstance(data, dict):
        return data
    [(tag, content)] = data.items()
    if tag == "tensor":
        return tensors[content]
    if tag in ("tuple", "dict"):
        return (tuple if tag == "tuple" else dict)(decode(content, tensors))
    fields = {name: decode(value, tensors) for name, value in content.items()}
    return (_BUILDERS | _PARTS)[tag](**fields)


def _records(**columns: Array) -> Array:
    return np.array(
        list(zip(*columns.values(), strict=True)), [(name, part.dtype) for name, part in columns.items()]
    )


def _labels(dtype: str, items: list[Any]) -> Array:
    operations.require(
        dtype.lstrip("<>|") in ("O", "U", "S") or np.dtype(dtype).kind in "mM", "labels have a plain type"
    )
    return np.array(items, dtype)


def _network(
    weights: list[Array],
    biases: list[Array],
    seed: int,
    activations: tuple[str, ...],
    loss: str,
    loss_parameter: float,
) -> Network:
    sizes = [len(weights[0]), *(layer.shape[1] for layer in weights)]
    operations.require([layer.shape[0] for layer in weights] == sizes[:-1], "each layer fits the one before")
    net = Network.blank(design(sizes, activations, loss, weights[0].dtype, loss_parameter), int(seed))
    net.weights, net.biases = weights, biases
    return net


_BUILDERS: dict[str, Any] = {"records": _records, "labels": _labels, "Network": _network}
