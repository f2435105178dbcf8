"""Aᵀ·W·(y - A·c) for a Chebyshev basis A, to about 32 digits.

Each number is a pair of float64 values, high + low. `longdouble` would be no help on Windows or Apple
silicon.
"""

import math

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import read_only
from glassnet.engine.compiling import EntryPoint, kernel
from glassnet.engine.layout import CACHE_LINE, round_up
from glassnet.engine.machine.matrices import Matrix, as_matrix
from glassnet.engine.machine.vectors import Vector, fused, lanes, load, splat, store

Pair = tuple[Vector, Vector]


@kernel
def _exact_sum(a: Vector, b: Vector) -> Pair:
    """Knuth's two-sum: the rounded sum, and what rounding lost."""
    high = a + b
    from_b = high - a
    return high, (a - (high - from_b)) + (b - from_b)


@kernel
def _add(a: Pair, b: Pair) -> Pair:
    high, low = _exact_sum(a[0], b[0])
    return _exact_sum(high, low + (a[1] + b[1]))


@kernel
def _multiply(a: Pair, b: Pair) -> Pair:
    high = fused(a[0], b[0], 0.0)  # A plain product could be fused into its uses, each rounding differently.
    return high, fused(a[0], b[0], 0.0 - high) + (a[0] * b[1] + a[1] * b[0])


@kernel
def _load_pair(pairs: Matrix, term: int) -> Pair:
    return load(pairs, 2 * term, 0), load(pairs, 2 * term + 1, 0)


@kernel
def _store_pair(pairs: Matrix, term: int, value: Pair) -> None:
    store(pairs, 2 * term, 0, value[0])
    store(pairs, 2 * term + 1, 0, value[1])


@EntryPoint
def _project(columns: Array, maps: Array, coefficients: Array, basis_room: Array, sums_room: Array) -> None:
    data, basis, sums = as_matrix(columns), as_matrix(basis_room), as_matrix(sums_room)
    inputs, terms = len(maps), len(coefficients)
    degree, zero = (terms - 1) // inputs, splat(data, 0.0)
    _store_pair(basis, 0, (zero + 1.0, zero))
    for row in range(0, data.columns, lanes(data)):
        for column in range(inputs):
            centred = _exact_sum(load(data, column, row), zero - maps[column, 0])
            t = _multiply(centred, (zero + maps[column, 1], zero))
            before, current = (zero + 1.0, zero), t
            for term in range(1 + column * degree, 1 + (column + 1) * degree):
                _store_pair(basis, term, current)
                twice = _multiply((2.0 * t[0], 2.0 * t[1]), current)
                before, current = current, _add(twice, (zero - before[0], zero - before[1]))
        residual = load(data, inputs, row), zero
        for term in range(terms):
            minus_c = zero - coefficients[term, 0], zero - coefficients[term, 1]
            residual = _add(residual, _multiply(minus_c, _load_pair(basis, term)))
        residual = _multiply(residual, (load(data, inputs + 1, row), zero))
        for term in range(terms):
            _store_pair(
                sums, term, _add(_load_pair(sums, term), _multiply(residual, _load_pair(basis, term)))
            )


def project_residuals(
    X: Array, y: Array, weights: Array, centre: Array, factor: Array, coefficients: Array
) -> Array:
    """A's columns are 1, and then T₁(t), T₂(t), ... for each t = (x - centre)·factor. `coefficients` is (terms, 2)."""
    terms, rows = len(coefficients), (1 << 20) // len(coefficients) + 1
    basis, sums = np.zeros((2, 2 * terms, CACHE_LINE // 8))
    maps = np.column_stack([centre, factor])
    for start in range(0, len(X), rows := round_up(rows, CACHE_LINE)):
        block = slice(start, start + rows)
        count = len(y[block])
        # Lanes past the last row weigh 0. Measuring from `centre` there must not overflow, so pad with it.
        columns = np.empty((len(centre) + 2, round_up(count, CACHE_LINE // 8)))
        columns[:-2, count:], columns[-2:, count:] = centre[:, None], 0.0
        columns[:-2, :count], columns[-2, :count], columns[-1, :count] = X[block].T, y[block], weights[block]
        arguments = read_only(columns, "float64"), maps, read_only(coefficients, "float64"), basis, sums
        _project.compiled("float64", *arguments)(*arguments)
    return np.array([math.fsum(parts) for parts in sums.reshape(terms, -1).tolist()])
