"""Polynomial least squares, to nearly every digit that the data determine.

The fit is made in Chebyshev polynomials of x mapped to [-1, 1], which are far from collinear. A QR
factorisation gives a first answer, and extra-precise residuals refine it. Only then is it rewritten in powers
of the raw x.
"""

import decimal
from dataclasses import dataclass

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.residuals import project_residuals
from glassnet.model.operations import Standardise
from glassnet.model.polynomials import Chebyshev

_BLOCK_VALUES = 1 << 17
_MOST_REFINEMENTS = 6
_SMALLEST_SINGULAR_SHARE = 1e-12


@dataclass
class Solution:
    coefficients: Array  # (targets, terms, 2): the constant comes first, and each number is high + low.
    is_determined: bool


def solve(X: Array, y: Array, weights: Array, to_unit: Standardise, basis: Chebyshev) -> Solution:
    """Where the data leave a choice, take the smallest coefficients."""
    terms = 1 + X.shape[1] * basis.degree
    triangle, rows = np.empty((0, terms + y.shape[1])), max(_BLOCK_VALUES // terms, 4 * terms)
    for block in (slice(start, start + rows) for start in range(0, len(X), rows)):
        design = np.column_stack([np.ones(len(X[block])), basis.apply(to_unit.apply(X[block])), y[block]])
        weighted = design * np.sqrt(weights[block, None])
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, weighted]), "r"))
    left, singular, right = np.linalg.svd(triangle[:terms, :terms], full_matrices=False)
    kept = singular > _SMALLEST_SINGULAR_SHARE * singular[0]
    inverse = right[kept].T / singular[kept]

    coefficients = np.zeros((y.shape[1], terms, 2))
    coefficients[..., 0] = (inverse @ (left[:, kept].T @ triangle[:terms, terms:])).T
    for target, pairs in zip(y.T, coefficients, strict=True):
        best, least = pairs.copy(), np.inf
        for _ in range(_MOST_REFINEMENTS):
            gap = inverse.T @ project_residuals(X, target, weights, to_unit.shift, 1 / to_unit.scale, pairs)
            if not np.abs(gap).max() < least / 2:
                break
            best, least = pairs.copy(), np.abs(gap).max()
            low = pairs[:, 1] + inverse @ gap
            high = pairs[:, 0] + low
            pairs[:, 0], pairs[:, 1] = high, low - (high - pairs[:, 0])
        pairs[:] = best
    return Solution(coefficients, bool(kept.sum() == terms))


def raw_powers(pairs: Array, to_unit: Standardise) -> Array:
    """Rewrite one target's (terms, 2) Chebyshev coefficients as the constant, then each x's powers 1, 2, ..."""
    with decimal.localcontext(prec=60):  # The powers of an x far from 0 cancel in most of their digits.
        exact = np.vectorize(decimal.Decimal, otypes=[object])
        constant, *coefficients = exact(pairs).sum(axis=1)
        degree, powers = len(coefficients) // len(to_unit.shift), []
        centres, factors = exact(to_unit.shift), exact(1 / to_unit.scale)
        for column, (centre, factor) in enumerate(zip(centres, factors, strict=True)):
            before, current, total = exact(np.zeros((3, degree + 1)))
            current[0] = decimal.Decimal(1)
            for order, coefficient in enumerate(coefficients[column * degree : (column + 1) * degree]):
                times_t = (np.roll(current, 1) - centre * current) * factor
                before, current = current, 2 * times_t - before if order else times_t
                total += coefficient * current
            constant += total[0]
            powers += list(total[1:])
    return np.array([constant, *powers], dtype=float)
