"""A trace written out as one would work it by hand. Indices are those of the trace's arrays."""

from collections.abc import Iterator
from itertools import accumulate, islice

import numpy as np

from glassnet.arrays import Array
from glassnet.glassbox.formulas import SLOPED_BY_SIGN, SLOPES, LossFormula, loss_formula
from glassnet.glassbox.numerals import MOST_TERMS, digits_apart, dot, factor, listed, number, substituted
from glassnet.glassbox.updates import describe_step, update_equations
from glassnet.training.step import OWN_LOSS, LayerTrace, Step

_FIRST_UNITS, _FIRST_WEIGHTS, _FIRST_BIASES = 6, 6, 3  # Shown of a layer that is too large to show whole.
_MOST_WEIGHTS = 24
_APART = ",  "  # Between the equations of one line.


def _first_row(values: Array) -> Array:
    return np.atleast_2d(values)[0]


def _rows(trace: Step) -> int:
    return len(np.atleast_2d(trace.layers[0].inputs))


def _equation(*sides: str) -> str:
    """A side that repeats the one before it says nothing."""
    return " = ".join(side for side, before in zip(sides, ("", *sides), strict=False) if side != before)


def forward_line(layer: LayerTrace, unit: int) -> str:
    z, a = number(_first_row(layer.z)[unit]), number(_first_row(layer.activation)[unit])
    products = dot(_first_row(layer.inputs), layer.weights[:, unit])
    total = f"z[{unit}] = {products} + {factor(layer.biases[unit])} = {z}"
    if layer.function == "identity":
        return total
    applied = f"{layer.function}({z})"
    if layer.function == "softmax":
        applied = f"exp(z[{unit}]) / Σ exp(z) = {_softmax(layer, unit)}"
    return f"{total}{_APART}{'ŷ' if layer.is_output else 'a'}[{unit}] = {applied} = {a}"


def _softmax(layer: LayerTrace, unit: int) -> str:
    z, log_total = _first_row(layer.z)[unit], _log_sum_exp(layer)
    if abs(log_total) < 10:
        return f"exp({number(z)}) / {number(np.exp(log_total))}"
    return f"exp({number(z, 8)} - {factor(log_total, 8)})"  # The sum itself might overflow.


def _log_sum_exp(layer: LayerTrace) -> float:
    return float(np.logaddexp.reduce(_first_row(layer.z).astype(float)))


def _loss_of(trace: Step, unit: int) -> tuple[LossFormula, LossFormula]:
    """An output's formulas, in letters and in the first row's numbers."""
    output = trace.layers[-1]
    prediction, target, z = (_first_row(part)[unit] for part in (output.activation, trace.targets, output.z))
    formula = loss_formula(trace.loss_name, prediction, target, trace.loss_parameter)
    digits = digits_apart(prediction, target)
    if "cross_entropy" in trace.loss_name:
        digits = max(digits, digits_apart(prediction, 1))
    values = {"ŷ": prediction, "y": target, "z": z, "p": trace.loss_parameter, "s": _log_sum_exp(output)}
    letters = formula._replace(value=formula.value.replace("(s - z)", "(ln(Σ exp(z)) - z)"))
    return letters, LossFormula(*(substituted(part, digits, **values) for part in formula))


def _is_masked(trace: Step, unit: int) -> bool:
    return trace.loss_name != OWN_LOSS and bool(np.isnan(_first_row(trace.targets)[unit]))


def _row_loss(trace: Step) -> list[str]:
    """The first row's loss, in letters and then in numbers."""
    if trace.loss_name == OWN_LOSS:
        return ["your function's loss"]
    targets = _first_row(trace.targets)
    counted = np.flatnonzero(targets > 0 if trace.loss_name == "cross_entropy" else ~np.isnan(targets))
    if not len(counted):
        return ["0"]
    terms = [_loss_of(trace, unit) for unit in counted[: MOST_TERMS + 1]]
    letters = " or ".join(dict.fromkeys(letters.value for letters, _ in terms))
    summed = f"Σ ({letters})" if _is_a_sum(letters) else f"Σ {letters}"
    if len(terms) > MOST_TERMS:
        return [summed]
    return [summed, " + ".join(f"({term.value})" if len(terms) > 1 else term.value for _, term in terms)]


def _is_a_sum(formula: str) -> bool:
    """Whether it adds, subtracts or offers a choice outside its brackets."""
    depths = accumulate((letter == "(") - (letter == ")") for letter in formula)
    outside = "".join(letter for letter, depth in zip(formula, depths, strict=True) if not depth)
    return any(sign in outside for sign in (" + ", " - ", " or "))


def loss_line(trace: Step) -> str:
    rows, first = _rows(trace), number(trace.first_row_loss)
    if rows == 1 and not trace.l2:
        return _equation("L", *_row_loss(trace), number(trace.loss))
    squares = sum(float(np.square(layer.weights, dtype=float).sum()) for layer in trace.layers)
    mean = trace.loss - trace.l2 * squares
    letters, numbers = "the row's loss", first
    if rows > 1:
        letters = f"the mean over {rows} rows"
        numbers = f"({first} + {factor(rows * mean - trace.first_row_loss)} from {rows - 1} more) / {rows}"
    if trace.l2:
        letters += f" + {number(trace.l2)}·ΣW²"
        numbers += f" + {number(trace.l2)}×{number(squares)}"
    of_row = _equation(f"the {'first ' * (rows > 1)}row's loss", *_row_loss(trace), first)
    return f"{of_row}{_APART}L = {letters} = {numbers} = {number(trace.loss)}"


def _slope(layer: LayerTrace, unit: int) -> str:
    assert layer.slope is not None
    z, a, slope = (_first_row(part)[unit] for part in (layer.z, layer.activation, layer.slope))
    if layer.function in SLOPED_BY_SIGN:
        return f"f′(z) = {number(slope)}, as {number(z)} is {'above' if z > 0 else 'not above'} 0"
    formula = SLOPES[layer.function]
    digits = digits_apart(abs(a), 1) if layer.function in ("tanh", "logistic") else 4 + (abs(z) >= 10)
    return _equation("f′(z)", formula, substituted(formula, digits, z=z, a=a), number(slope))


def backward_line(trace: Step, index: int, unit: int) -> str:
    layer = trace.layers[index]
    name, delta = f"δ[{unit}]", number(_first_row(layer.delta)[unit])
    if not layer.is_output:
        above = trace.layers[index + 1]
        equations, upstream = [], f"({dot(_first_row(above.delta), above.weights[unit])})"
    elif trace.loss_gradient is None:  # The loss gives δ itself.
        return _equation(name, *_loss_derivative(trace, unit), delta)
    else:
        gradient = _first_row(trace.loss_gradient)
        equations = [_equation(f"dL/dŷ[{unit}]", *_loss_derivative(trace, unit), number(gradient[unit]))]
        upstream = factor(gradient[unit])
        if layer.function == "softmax":
            shares = _first_row(layer.activation)
            product = f"{number(shares[unit])} × ({upstream} - ({dot(shares, gradient)}))"
            return _APART.join([*equations, f"{name} = {product} = {delta}"])
    assert layer.slope is not None
    product = f"{upstream} × {factor(_first_row(layer.slope)[unit])}"
    return _APART.join([*equations, _slope(layer, unit), f"{name} = {product} = {delta}"])


def _loss_derivative(trace: Step, unit: int) -> list[str]:
    if trace.loss_name == OWN_LOSS:
        return ["your function's gradient"]
    if _is_masked(trace, unit):
        return ["that of a masked target"]
    letters, numbers = (formula.derivative for formula in _loss_of(trace, unit))
    return [numbers] if letters == "ŷ - y" else [letters, numbers]


def _backward_rule(trace: Step, layer: LayerTrace) -> str:
    if not layer.is_output:
        return "(the next layer's δ · the weights that lead to it) × f′(z)"
    if trace.loss_gradient is not None:
        return "ŷ × (dL/dŷ - Σ ŷ·dL/dŷ)" if layer.function == "softmax" else "dL/dŷ × f′(z)"
    is_error = trace.loss_name in ("squared_error", "cross_entropy", "binary_cross_entropy", "poisson")
    return "ŷ - y" if is_error else "the slope of the loss"


def update_line(trace: Step, layer: LayerTrace, source: int | None, unit: int) -> str:
    """For the weight from input `source` to `unit`, or for the unit's bias."""
    return _APART.join(update_equations(trace, layer, source, unit))


def work_through(trace: Step) -> str:
    return "\n".join(
        [*_forward_lines(trace), *_loss_lines(trace), *_backward_lines(trace), *_update_lines(trace)]
    )


def _for_units(lines: Iterator[str], name: str, values: Array) -> Iterator[str]:
    shown = len(values) if len(values) <= MOST_TERMS else _FIRST_UNITS
    yield from (f"    {line}" for line in islice(lines, shown))
    if len(rest := values[shown:]):
        yield f"    … {len(rest)} more units, with {name} from {number(rest.min())} to {number(rest.max())}"


def _forward_lines(trace: Step) -> Iterator[str]:
    which = f". Shown for the first of {_rows(trace)} rows" if _rows(trace) > 1 else ""
    yield f"Forward: z = inputs·W + b, then a = f(z){which}"
    yield f"  inputs = {listed(_first_row(trace.layers[0].inputs))}"
    for index, layer in enumerate(trace.layers):
        yield f"  layers[{index}], {layer.function}"
        lines = (forward_line(layer, unit) for unit in range(len(layer.biases)))
        yield from _for_units(lines, "z", _first_row(layer.z))


def _loss_lines(trace: Step) -> Iterator[str]:
    parameter = f"{_APART}p = {number(trace.loss_parameter)}" if trace.loss_parameter else ""
    predictions, targets = (listed(_first_row(part)) for part in (trace.layers[-1].activation, trace.targets))
    yield "\nLoss"
    yield f"  ŷ = {predictions}{_APART}y = {targets}{parameter}"
    yield from (f"  {equation}" for equation in loss_line(trace).split(_APART))


def _backward_lines(trace: Step) -> Iterator[str]:
    yield "\nBackward: δ = dL/dz"
    for index, layer in reversed(list(enumerate(trace.layers))):
        yield f"  layers[{index}]: δ = {_backward_rule(trace, layer)}"
        lines = (backward_line(trace, index, unit) for unit in range(len(layer.biases)))
        yield from _for_units(lines, "δ", _first_row(layer.delta))


def _update_lines(trace: Step) -> Iterator[str]:
    yield f"\nGradients: dL/dW = input × δ, and dL/db = δ. {describe_step(trace)}"
    for index, layer in enumerate(trace.layers):
        count, is_whole = layer.weights.size, layer.weights.size <= _MOST_WEIGHTS
        some = f": the {_FIRST_WEIGHTS} largest of {count:,} weight gradients"
        yield f"  layers[{index}]{'' if is_whole else some}"
        by_size = np.argsort(-np.abs(layer.weight_gradient), axis=None, kind="stable")
        sources, units = np.unravel_index(
            np.sort(by_size[: count if is_whole else _FIRST_WEIGHTS]), layer.weights.shape
        )
        biases = [(None, int(unit)) for unit in np.unique(units)[: None if is_whole else _FIRST_BIASES]]
        for source, unit in [*zip(map(int, sources), map(int, units), strict=True), *biases]:
            equations = update_equations(trace, layer, source, unit)
            yield "    " + ("\n      " if len(equations) > 2 else _APART).join(equations)
