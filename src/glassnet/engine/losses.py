"""Losses. Each returns the prediction ŷ, the loss L and the output delta dL/dz, for a vector of rows.

A target that is NaN is masked: it adds nothing to the loss or to the delta.
"""

from typing import Any

from glassnet.arrays import Array
from glassnet.engine.activations import exponential, logistic, shifted_exponentials
from glassnet.engine.compiling import kernel
from glassnet.engine.elementary import exp, log, log1p
from glassnet.engine.machine.emitter import never_inline
from glassnet.engine.machine.matrices import Matrix
from glassnet.engine.machine.vectors import (
    Vector,
    absolute,
    at_least,
    at_most,
    lane_numbers,
    lane_sum,
    lanes,
    load,
    splat,
    store,
    where,
)

LOSSES = (
    "squared_error",
    "cross_entropy",
    "binary_cross_entropy",
    "poisson",
    "absolute_error",
    "huber",
    "quantile",
    "tweedie",
    "given",  # The caller has its own loss, and the targets hold its dL/dŷ.
)
SQUARED_ERROR, CROSS_ENTROPY, BINARY_CROSS_ENTROPY, POISSON, ABSOLUTE_ERROR, HUBER, QUANTILE = range(7)
TWEEDIE, GIVEN = range(7, len(LOSSES))

Outcome = tuple[Vector, Vector, Vector]


@kernel
def squared_error(z: Vector, y: Vector) -> Outcome:
    return z, 0.5 * (z - y) * (z - y), z - y


@kernel
def binary_cross_entropy(z: Vector, y: Vector) -> Outcome:
    """L = ln(1 + eᶻ) - y·z, arranged so that nothing overflows."""
    probability, _ = logistic(z)
    return probability, at_least(z, 0.0) - y * z + log1p(exp(0.0 - absolute(z))), probability - y


@kernel
def poisson(z: Vector, y: Vector) -> Outcome:
    """Half the Poisson deviance, for ŷ = eᶻ."""
    mean, _ = exponential(z)
    return mean, y * (log(where(y > 0.0, y, 1.0)) - z) + mean - y, mean - y


@kernel
def tweedie(z: Vector, y: Vector, power: float) -> Outcome:
    """Half the Tweedie deviance, for ŷ = eᶻ and a power p between 1 and 2."""
    never_inline()  # Or every loss would pay to set up its constants.
    root, falling = exp(0.5 * z), exp((1.0 - power) * z)
    rising = root * falling * root  # ŷ²⁻ᵖ, as `falling` is ŷ¹⁻ᵖ.
    of_y = where(y > 0.0, exp((2.0 - power) * log(where(y > 0.0, y, 1.0))), 0.0)
    loss = (rising - of_y) * (1.0 / (2.0 - power)) + (y * falling - of_y) * (1.0 / (power - 1.0))
    return root * root, loss, rising - y * falling


@kernel
def pinball(z: Vector, y: Vector, above: float, below: float) -> Outcome:
    """|ŷ - y|, at one price for predicting above y and another for predicting below."""
    delta = where(z > y, above, where(z < y, -below, 0.0))
    return z, delta * (z - y), delta


@kernel
def huber(z: Vector, y: Vector, threshold: float) -> Outcome:
    delta = at_most(at_least(z - y, -threshold), threshold)
    return z, delta * (z - y - 0.5 * delta), delta


@kernel
def _independent_output(kind: int, parameter: float, z: Vector, y: Vector) -> Outcome:
    if kind == SQUARED_ERROR:
        return squared_error(z, y)
    if kind == BINARY_CROSS_ENTROPY:
        return binary_cross_entropy(z, y)
    if kind == POISSON:
        return poisson(z, y)
    if kind == HUBER:
        return huber(z, y, parameter)
    if kind == QUANTILE:
        return pinball(z, y, 1.0 - parameter, parameter)
    if kind == ABSOLUTE_ERROR:
        return pinball(z, y, 1.0, 1.0)
    if kind == GIVEN:
        return z, splat(z, 0.0), y
    if kind == TWEEDIE:
        return tweedie(z, y, parameter)
    raise NotImplementedError("This loss has no kernel.")


@kernel
def cross_entropy(
    z: Matrix, row: int, targets: Matrix, is_soft: bool, weight: Vector, prediction: Matrix, delta: Matrix
) -> Vector:
    """ŷ = softmax(z), L = -Σ y·ln ŷ and dL/dz = ŷ·Σy - y, where Σy is 1, or 0 for a masked row.

    `targets` has a line for each class if `is_soft`, and otherwise one line of class numbers.
    """
    label = load(targets, 0, row)
    sum_y, sum_yz = where(label == label, 1.0, 0.0), splat(z, 0.0)
    if is_soft:
        sum_y = sum_yz
        for unit in range(z.rows):
            y = load(targets, unit, row)
            sum_y += where(y > 0.0, y, 0.0)
            sum_yz += where(y > 0.0, y * load(z, unit, row), 0.0)
    else:
        for unit in range(z.rows):
            sum_yz = where(label == unit, load(z, unit, row), sum_yz)
    highest, total = shifted_exponentials(z, row, prediction)
    scale = 1.0 / total
    for unit in range(z.rows):
        probability = load(prediction, unit, row) * scale
        store(prediction, unit, row, probability)
        y = load(targets, unit, row) if is_soft else where(label == unit, 1.0, 0.0)
        store(delta, unit, row, weight * (probability * sum_y - where(y > 0.0, y, 0.0)))
    return sum_y * log(total) + (sum_y * highest - sum_yz)


@kernel
def apply_loss(
    shape: Any, z: Matrix, targets: Matrix, is_soft: bool, prediction: Matrix, delta: Matrix, tally: Array
) -> None:
    """Fill `prediction` and `delta`, and add the loss of each vector of rows to its entry of `tally`.

    All are (units, rows): the rows lie along the lanes. The last line of `targets` holds the rows' weights.
    """
    never_inline()
    kind, parameter = shape.loss, shape.loss_parameter
    for row in range(0, z.columns, lanes(z)):
        is_row = lane_numbers(z) < z.columns - row
        weight = load(targets, targets.rows - 1, row)
        if kind == CROSS_ENTROPY:
            loss = cross_entropy(z, row, targets, is_soft, weight, prediction, delta)
        else:
            loss = splat(z, 0.0)
            for unit in range(z.rows):
                y = load(targets, unit, row)
                value, part, slope = _independent_output(kind, parameter, load(z, unit, row), y)
                store(prediction, unit, row, value)
                store(delta, unit, row, where(y == y, weight * slope, 0.0))
                loss += where(y == y, part, 0.0)
        tally[row // lanes(z)] += lane_sum(where(is_row, weight * loss, 0.0))
