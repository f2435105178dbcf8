"""exp and log on vectors. Numba's own are scalar library calls."""

import math

from glassnet.engine.compiling import kernel
from glassnet.engine.machine.vectors import (
    Vector,
    at_least,
    at_most,
    exponent,
    is_single,
    nearest_power_of_two,
    polynomial,
    where,
)

# ln 2 in two parts. The first has so few bits that k times it is exact.
_LN2_HIGH = 355 / 512
_LN2_LOW = -2.1219444005469058e-4
_LOG2_E, _LN2, _SQRT2 = math.log2(math.e), math.log(2), math.sqrt(2)

# Each series stops where the next term is below the rounding error of its precision.
_EXPM1_DOUBLE = tuple(1 / math.factorial(n) for n in range(2, 14))
_EXPM1_SINGLE = _EXPM1_DOUBLE[:6]
_ATANH_DOUBLE = tuple(2 / n for n in range(1, 21, 2))
_ATANH_SINGLE = _ATANH_DOUBLE[:5]


@kernel
def _split_exp(x: Vector) -> tuple[Vector, Vector]:
    """Return 2ᵏ and eʳ - 1, where x = k·ln 2 + r. x is held to where eˣ is a normal, finite number."""
    limit = 87.0 if is_single(x) else 708.0
    x = at_most(at_least(x, -limit), limit)
    k, power = nearest_power_of_two(x * _LOG2_E)
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    return power, r + r * r * polynomial(r, _EXPM1_SINGLE, _EXPM1_DOUBLE)


@kernel
def exp(x: Vector) -> Vector:
    power, fraction = _split_exp(x)
    return power * fraction + power


@kernel
def expm1(x: Vector) -> Vector:
    """eˣ - 1, with full relative accuracy near 0."""
    power, fraction = _split_exp(x)
    return power * fraction + (power - 1.0)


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
