"""Activation functions. Each returns its value a = f(z) beside its slope f'(z)."""

import math

from glassnet.engine import elementary
from glassnet.engine.compiling import kernel
from glassnet.engine.elementary import exp, log1p, sin_and_cos
from glassnet.engine.machine.emitter import never_inline
from glassnet.engine.machine.matrices import Matrix
from glassnet.engine.machine.vectors import (
    Vector,
    absolute,
    at_least,
    lane_numbers,
    lanes,
    load,
    splat,
    store,
    uniform,
    where,
)

ACTIVATIONS = ("identity", "relu", "tanh", "logistic", "leaky_relu", "silu", "gelu", "sin", "softplus")
OUTPUT_ACTIVATIONS = (*ACTIVATIONS, "exp", "softmax")
IDENTITY, RELU, TANH, LOGISTIC, LEAKY_RELU, SILU, GELU, SIN, SOFTPLUS, EXP, SOFTMAX = range(11)

# True for a network with an output activation, or with one from SIN on. Where it is None, Numba leaves their code
# out, so that other networks do not wait for it to compile.
Extras = bool | None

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
def softplus(z: Vector) -> tuple[Vector, Vector]:
    """ln(1 + eᶻ), arranged so that nothing overflows. Its slope is the logistic function."""
    small = exp(0.0 - absolute(z))
    return at_least(z, 0.0) + log1p(small), where(z > 0.0, 1.0, small) / (1.0 + small)


@kernel
def exponential(z: Vector) -> tuple[Vector, Vector]:
    root = exp(0.5 * z)  # Unlike our exp alone, its square overflows where it should.
    return root * root, root * root


@kernel
def shifted_exponentials(z: Matrix, row: int, out: Matrix) -> tuple[Vector, Vector]:
    """Softmax before its division: out = exp(z - max z) for a vector of rows. Return max z and Σ out."""
    highest = load(z, 0, row)
    for unit in range(1, z.rows):
        highest = at_least(load(z, unit, row), highest)
    total = splat(z, 0.0)
    for unit in range(z.rows):
        power = exp(load(z, unit, row) - highest)
        store(out, unit, row, power)
        total += power
    return highest, total


@kernel
def _value_and_slope(kind: int, z: Vector, extras: Extras) -> tuple[Vector, Vector]:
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
    if extras is not None:
        if kind == SIN:
            return sin_and_cos(z)
        if kind == SOFTPLUS:
            return softplus(z)
        if kind == EXP:
            return exponential(z)
    if kind == IDENTITY:
        return z, splat(z, 1.0)
    raise NotImplementedError("This activation has no kernel.")


@kernel
def _activate(kind: int, z: Matrix, a: Matrix, slope: Matrix, extras: Extras) -> None:
    for column in range(0, z.columns, lanes(z)):
        is_unit = lane_numbers(z) < z.columns - column
        for row in range(z.rows):
            value, derivative = _value_and_slope(kind, load(z, row, column), extras)
            store(slope, row, column, where(is_unit, derivative, 0.0))
            store(a, row, column, where(is_unit, value, 0.0))


@kernel
def activate(kind: int, z: Matrix, a: Matrix, slope: Matrix, extras: Extras) -> None:
    """Fill `slope`, then `a`; any of the three may share memory. Padding stays 0, so it never learns."""
    never_inline()
    # A constant kind gives the commonest functions a loop with no branch in it.
    if kind == RELU:
        _activate(RELU, z, a, slope, extras)
    elif kind == SILU:
        _activate(SILU, z, a, slope, extras)
    elif kind == TANH:
        _activate(TANH, z, a, slope, extras)
    else:
        _activate(kind, z, a, slope, extras)


@kernel
def activate_output(kind: int, z: Matrix, a: Matrix, slope: Matrix, extras: Extras) -> None:
    """For an output activation that is no part of the loss. All are (units, rows)."""
    if kind == SOFTMAX:
        for row in range(0, z.columns, lanes(z)):
            scale = 1.0 / shifted_exponentials(z, row, a)[1]
            for unit in range(z.rows):
                store(a, unit, row, load(a, unit, row) * scale)
    else:
        activate(kind, z, a, slope, extras)


@kernel
def activate_output_backward(kind: int, a: Matrix, slope: Matrix, upstream: Matrix, delta: Matrix) -> None:
    """From g = dL/da to δ = g·f'(z) or, as softmax ties the units together, δ = a·(g - Σ a·g)."""
    factor = a if kind == SOFTMAX else slope
    for row in range(0, a.columns, lanes(a)):
        common = splat(a, 0.0)
        for unit in range(a.rows if kind == SOFTMAX else 0):
            common += load(a, unit, row) * load(upstream, unit, row)
        for unit in range(a.rows):
            store(delta, unit, row, (load(upstream, unit, row) - common) * load(factor, unit, row))


@kernel
def drop_out(rate: float, counter: int, a: Matrix, slope: Matrix) -> None:
    """Zero each unit with probability `rate`, and scale up the rest. Draws are numbered from `counter`."""
    never_inline()
    scale = 1.0 / (1.0 - rate)
    for row in range(a.rows):
        for column in range(0, a.columns, lanes(a)):
            factor = where(uniform(a, counter + row * a.columns + column) < rate, 0.0, scale)
            value = load(a, row, column)  # The two may share memory.
            store(slope, row, column, factor * load(slope, row, column))
            store(a, row, column, factor * value)
