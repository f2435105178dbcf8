"""A trace written out as one would work it by hand. Indices are those of the trace's arrays."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.updates import ADAM, MOMENTUM, MUON, NESTEROV, SGD
from glassnet.training.step import LayerTrace, Step

_UNITS_SHOWN, _TERMS_SHOWN, _WEIGHTS_SHOWN = 6, 4, 6

_LOSSES = {
    "squared_error": "Σ (ŷ - y)² / 2",
    "cross_entropy": "-ln ŷ[the true class]",
    "binary_cross_entropy": "-Σ y·ln ŷ + (1 - y)·ln(1 - ŷ)",
    "poisson": "Σ y·ln(y / ŷ) + ŷ - y",
    "tweedie": "Σ tweedie(ŷ, y)",
    "absolute_error": "Σ |ŷ - y|",
    "huber": "Σ huber(ŷ - y)",
    "quantile": "Σ pinball(ŷ - y)",
}
_DELTA_IS_THE_ERROR = "squared_error", "cross_entropy", "binary_cross_entropy", "poisson"


def number(value: float) -> str:
    return f"{value + 0.0:.4g}"  # Adding 0 turns -0 into 0.


def _factor(value: float) -> str:
    return f"({number(value)})" if value < 0 else number(value)


def _first_row(values: Array) -> Array:
    return np.atleast_2d(values)[0]


def _listed(values: Array) -> str:
    more = f", … {len(values) - 8} more" if len(values) > 8 else ""
    return f"[{', '.join(map(number, values[:8]))}{more}]"


def _dot(left: Array, right: Array) -> str:
    """A sum of products. A long one shows its first terms, and the total of the rest."""
    shown = len(left) if len(left) <= _TERMS_SHOWN else _TERMS_SHOWN - 1
    terms = [f"{_factor(a)}×{_factor(b)}" for a, b in zip(left[:shown], right[:shown], strict=True)]
    if shown < len(left):
        terms.append(f"{_factor(float(left[shown:] @ right[shown:]))} from {len(left) - shown} more")
    return " + ".join(terms)


def _for_units(lines: Iterator[str], name: str, values: Array) -> Iterator[str]:
    yield from (f"    {line}" for line in islice(lines, _UNITS_SHOWN))
    if len(rest := values[_UNITS_SHOWN:]):
        yield f"    … {len(rest)} more units, with {name} from {number(rest.min())} to {number(rest.max())}"


def forward_line(layer: LayerTrace, unit: int) -> str:
    z, a = number(_first_row(layer.z)[unit]), number(_first_row(layer.activation)[unit])
    products = _dot(_first_row(layer.inputs), layer.weights[:, unit])
    total = f"z[{unit}] = {products} + {_factor(layer.biases[unit])} = {z}"
    if layer.function == "identity":
        return total
    applied = f"softmax(z)[{unit}]" if layer.function == "softmax" else f"{layer.function}({z})"
    return f"{total},  {'a' if layer.slope is not None else 'ŷ'}[{unit}] = {applied} = {a}"


def backward_line(trace: Step, index: int, unit: int) -> str:
    layer = trace.layers[index]
    delta = number(_first_row(layer.delta)[unit])
    if layer.slope is not None:
        above = trace.layers[index + 1]
        upstream = _dot(_first_row(above.delta), above.weights[unit])
        return f"δ[{unit}] = ({upstream}) × {_factor(_first_row(layer.slope)[unit])} = {delta}"
    error = f"{number(_first_row(layer.activation)[unit])} - {_factor(_first_row(trace.targets)[unit])}"
    return f"δ[{unit}] = {error if trace.loss_name in _DELTA_IS_THE_ERROR else f'loss′({error})'} = {delta}"


def update_line(trace: Step, layer: LayerTrace, source: int | None, unit: int) -> str:
    """For the weight from input `source` to `unit`, or for the unit's bias."""
    inputs, deltas = np.atleast_2d(layer.inputs), np.atleast_2d(layer.delta)[:, unit]
    index: int | tuple[int, int]
    if source is None:
        name, index = f"b[{unit}]", unit
        values, gradients, updates = layer.biases, layer.bias_gradient, layer.bias_update
        working = "δ" if len(deltas) == 1 else "mean δ"
    else:
        name, index = f"W[{source},{unit}]", (source, unit)
        values, gradients, updates = layer.weights, layer.weight_gradient, layer.weight_update
        working = _dot(inputs[:, source], deltas)
        working = working if len(deltas) == 1 else f"({working}) / {len(deltas)}"
        working += f" + 2×{number(trace.l2)}×{_factor(values[index])}" if trace.l2 else ""
    line = f"dL/d{name} = {working} = {number(gradients[index])}"
    if updates is None:
        return line
    value, update = values[index], updates[index]
    return f"{line},  {name} ← {number(value)} + {_factor(update)} = {number(value + update)}"


def describe_step(trace: Step) -> str:
    optimizer = trace.optimizer
    if optimizer is None:
        return "This model's training has no single step to show."
    if (rule := int(optimizer.job_fields()["rule"])) == SGD:
        return f"SGD adds -{number(optimizer.learning_rate)} × the gradient."
    if rule == MUON:
        rate = optimizer.learning_rate
        size = number(rate * optimizer.job_fields()["rms"])
        return (
            f"Muon makes the momentum of each hidden layer's weights nearly orthogonal, and scales it to a root mean "
            f"square of {size}. Biases and the output layer take Adam's step, at rate {number(rate)}."
        )
    name = {MOMENTUM: "SGD with momentum", NESTEROV: "SGD with momentum", ADAM: "Adam"}[rule]
    return f"{name}, at rate {number(optimizer.learning_rate)}, also draws on the gradients of earlier steps."


def loss_line(trace: Step) -> str:
    rows = len(np.atleast_2d(trace.targets))
    formula = (f"the mean over {rows} rows of " if rows > 1 else "") + _LOSSES[trace.loss_name]
    return f"L = {formula}{f' + {number(trace.l2)}·ΣW²' if trace.l2 else ''} = {number(trace.loss)}"


def work_through(trace: Step) -> str:
    return "\n".join(_lines(trace))


def _lines(trace: Step) -> Iterator[str]:
    layers, rows = trace.layers, len(np.atleast_2d(trace.targets))
    which = f". Shown for the first of {rows} rows" if rows > 1 else ""
    yield f"Forward: z = inputs·W + b, then a = f(z){which}"
    yield f"  inputs = {_listed(_first_row(layers[0].inputs))}"
    for index, layer in enumerate(layers):
        yield f"  layers[{index}], {layer.function}"
        lines = (forward_line(layer, unit) for unit in range(len(layer.biases)))
        yield from _for_units(lines, "z", _first_row(layer.z))

    yield "\nLoss"
    yield f"  ŷ = {_listed(_first_row(layers[-1].activation))},  y = {_listed(_first_row(trace.targets))}"
    yield f"  {loss_line(trace)}"

    yield "\nBackward: δ = dL/dz"
    for index, layer in reversed(list(enumerate(layers))):
        rule = "(the next layer's δ · the weights that lead to it) × f′(z)"
        if layer.slope is None:
            rule = "ŷ - y" if trace.loss_name in _DELTA_IS_THE_ERROR else "the slope of the loss at ŷ - y"
        yield f"  layers[{index}]: δ = {rule}"
        lines = (backward_line(trace, index, unit) for unit in range(len(layer.biases)))
        yield from _for_units(lines, "δ", _first_row(layer.delta))

    yield f"\nGradients: dL/dW = input × δ, and dL/db = δ. {describe_step(trace)}"
    for index, layer in enumerate(layers):
        count = layer.weights.size
        some = f": the {_WEIGHTS_SHOWN} largest of {count:,} weight gradients"
        yield f"  layers[{index}]{some if count > _WEIGHTS_SHOWN else ''}"
        largest = np.argsort(-np.abs(layer.weight_gradient), axis=None, kind="stable")[:_WEIGHTS_SHOWN]
        sources, units = np.unravel_index(np.sort(largest), layer.weights.shape)
        for source, unit in zip(sources, units, strict=True):
            yield f"    {update_line(trace, layer, int(source), int(unit))}"
        yield from (f"    {update_line(trace, layer, None, int(unit))}" for unit in np.unique(units)[:3])
