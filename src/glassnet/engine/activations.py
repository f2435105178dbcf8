"""Activation functions. Each returns its value a = f(z) beside its slope f'(z)."""

import math

from glassnet.engine import elementary
from glassnet.engine.compiling import kernel
from glassnet.engine.elementary import exp
from glassnet.engine.machine.emitter import never_inline
from glassnet.engine.machine.matrices import Matrix
from glassnet.engine.machine.vectors import (
    Vector,
    at_least,
    lane_numbers,
    lanes,
    load,
    splat,
    store,
    uniform,
    where,
)

ACTIVATIONS = ("identity", "relu", "tanh", "logistic", "leaky_relu", "silu", "gelu")
IDENTITY, RELU, TANH, LOGISTIC, LEAKY_RELU, SILU, GELU = range(len(ACTIVATIONS))

LEAK = 0.01
GELU_LINEAR = 2 * math.sqrt(2 / math.pi)
GELU_CUBIC = GELU_LINEAR * 0.044715


@kernel
def relu(z: Vector) -> tuple[Vector, Vector]:
    return at_least(z, 0.0), where(z > 0.0, 1.0, 0.0)


@kernel
def leaky_relu(z: Vector) -> tuple[Vector, Vector]:
    slope = where(z > 0.0, 1.0, LEAK)
    return slope * z, slope


@kernel
def tanh(z: Vector) -> tuple[Vector, Vector]:
    a = elementary.tanh(z)
    return a, 1.0 - a * a


@kernel
def logistic(z: Vector) -> tuple[Vector, Vector]:
    a = 1.0 / (1.0 + exp(0.0 - z))
    return a, a * (1.0 - a)


@kernel
def silu(z: Vector) -> tuple[Vector, Vector]:
    gate, gate_slope = logistic(z)
    return z * gate, gate + z * gate_slope


@kernel
def gelu(z: Vector) -> tuple[Vector, Vector]:
    """The tanh form of GELU, written with the logistic function."""
    gate, gate_slope = logistic(z * (GELU_LINEAR + GELU_CUBIC * z * z))
    return z * gate, gate + z * gate_slope * (GELU_LINEAR + 3.0 * GELU_CUBIC * z * z)


@kernel
def _value_and_slope(kind: int, z: Vector) -> tuple[Vector, Vector]:
    if kind == RELU:
        return relu(z)
    if kind == TANH:
        return tanh(z)
    if kind == LOGISTIC:
        return logistic(z)
    if kind == LEAKY_RELU:
        return leaky_relu(z)
    if kind == SILU:
        return silu(z)
    if kind == GELU:
        return gelu(z)
    if kind == IDENTITY:
        return z, splat(z, 1.0)
    raise NotImplementedError("This activation has no kernel.")


@kernel
def _activate(kind: int, z: Matrix, a: Matrix, slope: Matrix) -> None:
    for column in range(0, z.columns, lanes(z)):
        is_unit = lane_numbers(z) < z.columns - column
        for row in range(z.rows):
            value, derivative = _value_and_slope(kind, load(z, row, column))
            store(slope, row, column, where(is_unit, derivative, 0.0))
            store(a, row, column, where(is_unit, value, 0.0))


@kernel
def activate(kind: int, z: Matrix, a: Matrix, slope: Matrix) -> None:
    """Fill `slope`, then `a`; any of the three may share memory. Padding stays 0, so it never learns."""
    never_inline()
    # A constant kind gives the commonest functions a loop with no branch in it.
    if kind == RELU:
        _activate(RELU, z, a, slope)
    elif kind == SILU:
        _activate(SILU, z, a, slope)
    elif kind == TANH:
        _activate(TANH, z, a, slope)
    else:
        _activate(kind, z, a, slope)


@kernel
def drop_out(rate: float, counter: int, a: Matrix, slope: Matrix) -> None:
    """Zero each unit with probability `rate`, and scale up the rest. Draws are numbered from `counter`."""
    never_inline()
    scale = 1.0 / (1.0 - rate)
    for row in range(a.rows):
        for column in range(0, a.columns, lanes(a)):
            factor = where(uniform(a, counter + row * a.columns + column) < rate, 0.0, scale)
            store(a, row, column, factor * load(a, row, column))
            store(slope, row, column, factor * load(slope, row, column))
