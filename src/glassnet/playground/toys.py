"""The classic two-class problems on a plane."""

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.lessons.page import Split

_POINTS, _REACH = 400, 3.0


# Each shape takes the points' classes and two uniform draws from [0, 1), and gives x₁ + i·x₂ of about size 1.
def _circles(label: Array, along: Array, across: Array) -> Array:
    return np.where(label, 0.45 * np.sqrt(across), 0.75 + 0.25 * across) * np.exp(2j * np.pi * along)


def _xor(label: Array, along: Array, across: Array) -> Array:
    x1 = 2 * along - 1
    return x1 + np.copysign(0.05, x1) + 1j * np.copysign(across + 0.05, np.where(label, x1, -x1))


def _moons(label: Array, along: Array, across: Array) -> Array:
    return np.where(label, -0.7, 0.7) * (np.exp(1j * np.pi * along) - 0.5 - 0.2j)


def _spiral(label: Array, along: Array, across: Array) -> Array:
    return np.where(label, -1, 1) * np.sqrt(along) * np.exp(3j * np.pi * np.sqrt(along))


SHAPES = {"circles": _circles, "xor": _xor, "moons": _moons, "spiral": _spiral}


def split(count: int, test_share: float, seed: int) -> tuple[Array, Array]:
    """Deal row numbers into those that train and those that test. Neither is empty."""
    checks.check_option("test_share", test_share, checks.number(0, 1, "()"))
    order = np.random.default_rng(seed).permutation(count)
    tested = min(max(round(count * test_share), 1), count - 1)
    return order[tested:], order[:tested]


def rows(shape: str, noise: float, test_share: float, seed: int) -> Split:
    draw, y = np.random.RandomState(seed), np.arange(_POINTS) % 2
    points = _REACH * SHAPES[shape](y, *draw.uniform(size=(2, _POINTS)))
    X = np.column_stack([points.real, points.imag]) + 2 * noise * draw.standard_normal((_POINTS, 2))
    train, test = split(_POINTS, test_share, seed)
    return X[train], y[train], X[test], y[test]
