"""exp, log and their kin on vectors. Numba's own are scalar library calls."""

import math

from glassnet.engine.compiling import kernel
from glassnet.engine.machine.vectors import (
    Vector,
    at_least,
    at_most,
    exponent,
    fused,
    is_single,
    nearest_power_of_two,
    polynomial,
    where,
)

# ln 2 in two parts. The first has so few bits that k times it is exact.
_LN2_HIGH = 355 / 512
_LN2_LOW = -2.1219444005469058e-4
_LOG2_E, _LN2, _SQRT2 = math.log2(math.e), math.log(2), math.sqrt(2)
# π in three parts. The first is exact in float32, and the last is what float64 lacks.
_PI_HIGH = 3217 / 1024
_PI_MIDDLE, _PI_LOW = math.pi - _PI_HIGH, math.sin(math.pi)

# Each series stops where the next term is below the rounding error of its precision.
_EXPM1_DOUBLE = tuple(1 / math.factorial(n) for n in range(2, 14))
_EXPM1_SINGLE = _EXPM1_DOUBLE[:6]
_ATANH_DOUBLE = tuple(2 / n for n in range(1, 21, 2))
_ATANH_SINGLE = _ATANH_DOUBLE[:5]
_SIN_DOUBLE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(12))
_COS_DOUBLE = tuple((-1) ** n / math.factorial(2 * n) for n in range(12))
_SIN_SINGLE, _COS_SINGLE = _SIN_DOUBLE[:7], _COS_DOUBLE[:7]

# A minimax fit of tanh(x) / x by a ratio of polynomials in x². It takes half the work of going through exp.
_TANH_REACH = 8.0
_TANH_TOP = (1.0, 0.13446794, 0.0035743127, 2.1939115e-05, 1.5292446e-08)
_TANH_BOTTOM = (1.0, 0.46780124, 0.026174802, 0.00034157175, 8.5476887e-07)


@kernel
def _split_exp(x: Vector, limit: float) -> tuple[Vector, Vector]:
    """Return 2ᵏ and eʳ - 1, where x = k·ln 2 + r, once x is held within ±limit."""
    x = at_most(at_least(x, -limit), limit)
    k, power = nearest_power_of_two(x * _LOG2_E)
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    return power, r + r * r * polynomial(r, _EXPM1_SINGLE, _EXPM1_DOUBLE)


@kernel
def exp(x: Vector) -> Vector:
    """eˣ, which stops at the ends of the normal, finite numbers."""
    power, fraction = _split_exp(x, 87.0 if is_single(x) else 708.0)
    return power * fraction + power


@kernel
def tanh(x: Vector) -> Vector:
    """Through e²ˣ itself, a small x would lose its digits. Both forms here keep them."""
    if is_single(x):
        x = at_most(at_least(x, -_TANH_REACH), _TANH_REACH)
        return x * polynomial(x * x, _TANH_TOP, _TANH_TOP) / polynomial(x * x, _TANH_BOTTOM, _TANH_BOTTOM)
    power, fraction = _split_exp(2.0 * x, 40.0)
    growth = power * fraction + (power - 1.0)
    return growth / (growth + 2.0)


@kernel
def log(x: Vector) -> Vector:
    """ln x for a positive x = 2ᵏ·m, from ln m = 2·atanh((m - 1) / (m + 1)) with m near 1."""
    k, power = nearest_power_of_two(exponent(x * _SQRT2))
    s = (x - power) / (x + power)
    return k * _LN2 + s * polynomial(s * s, _ATANH_SINGLE, _ATANH_DOUBLE)


@kernel
def log1p(x: Vector) -> Vector:
    """ln(1 + x) for x ≥ 0. The second term restores what rounding 1 + x lost."""
    rounded = 1.0 + x
    return log(rounded) + where(x < 1.0, x - (rounded - 1.0), 0.0) / rounded


@kernel
def sin_and_cos(x: Vector) -> tuple[Vector, Vector]:
    """With x = k·π + r, they are (-1)ᵏ·sin r and (-1)ᵏ·cos r."""
    k, _ = nearest_power_of_two(x * (1.0 / math.pi))
    half, _ = nearest_power_of_two(0.5 * k)
    sign = where(k == 2.0 * half, 1.0, -1.0)
    r = fused(k, -_PI_LOW, fused(k, -_PI_MIDDLE, fused(k, -_PI_HIGH, x)))
    r = at_most(at_least(r, -1.6), 1.6)  # An x too large to have a phase must still give a bounded wave.
    sine, cosine = polynomial(r * r, _SIN_SINGLE, _SIN_DOUBLE), polynomial(r * r, _COS_SINGLE, _COS_DOUBLE)
    return sign * r * sine, sign * cosine
