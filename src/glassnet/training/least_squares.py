"""Polynomial least squares, to nearly every digit that the data determine.

The fit is made in Chebyshev polynomials of x mapped to [-1, 1], which are far from collinear. A QR
factorisation gives a first answer, and extra-precise residuals refine it.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dgeqrf, dgeqrt

from glassnet.arrays import Array
from glassnet.engine.residuals import project_residuals
from glassnet.model.operations import Standardise
from glassnet.model.polynomials import Chebyshev, Term
from glassnet.training.blas import one_blas_thread

_BLOCK_VALUES = 1 << 16
_SMALL_MATRIX = 8192  # In values. BLAS starts no thread for one.
_COLUMNS_WORTH_THREADS = 1000
_MOST_REFINEMENTS = 6
_SMALLEST_SINGULAR_SHARE = 1e-12
_SETTLED = 1e-27  # A pair of floats holds about 32 digits, so no step after one so small could show.


class LeastSquares:
    """The problem of fitting a constant and `terms` to the (rows, targets) `y`."""

    def __init__(
        self, X: Array, y: Array, weights: Array, to_unit: Standardise, terms: Sequence[Term]
    ) -> None:
        self.X, self.y, self.weights, self.to_unit, self.terms = X, y, weights, to_unit, terms
        self.basis, self.size = Chebyshev.making(terms, X.shape[1]), len(terms) + 1
        # R of the weighted [1, terms, y], which has the same sums of squares and products in fewer rows.
        self.triangle = np.empty((0, self.size + y.shape[1]))
        rows = max(_BLOCK_VALUES // self.size, 4 * self.size)
        for block in (slice(start, start + rows) for start in range(0, len(X), rows)):
            part, done = to_unit.apply(X[block]), len(self.triangle)
            columns = np.empty((self.triangle.shape[1], done + len(part)))
            columns[:, :done], new, roots = self.triangle.T, columns[:, done:], np.sqrt(weights[block])
            new[0] = roots
            np.multiply(self.basis.by_term(part)[: len(terms)], roots, out=new[1 : self.size])
            np.multiply(y[block].T, roots, out=new[self.size :])
            self.triangle = _triangle_of(columns.T)

    @cached_property
    def _inverse(self) -> tuple[Array, Array]:
        """The triangle's pseudo-inverse, as a (size, rank) and a (rank, size) factor."""
        with _threads_for(square := self.triangle[: self.size, : self.size]):
            left, singular, right = np.linalg.svd(square, full_matrices=False)
        rank = np.count_nonzero(singular > _SMALLEST_SINGULAR_SHARE * singular[0])
        return right[:rank].T / singular[:rank], left[:, :rank].T

    @property
    def rank(self) -> int:
        return self._inverse[0].shape[1]

    def solve(self) -> Array:
        """Return (targets, size, 2): each number is high + low. Where the data leave a choice, take the smallest."""
        root, rotation = self._inverse
        coefficients = np.zeros((self.y.shape[1], self.size, 2))
        coefficients[..., 0] = (root @ (rotation @ self.triangle[: self.size, self.size :])).T
        if all(len(term) == 1 for term in self.terms):  # The precise residuals know no products.
            for target, pairs in zip(self.y.T, coefficients, strict=True):
                self._refine(target, pairs)
        return coefficients

    def _refine(self, target: Array, pairs: Array) -> None:
        root, shift, factor = self._inverse[0], self.to_unit.shift, 1 / self.to_unit.scale
        places = [0, *(column * self.basis.degree + power for [(column, power)] in self.terms)]
        every_power = np.zeros((1 + len(shift) * self.basis.degree, 2))
        best, least = pairs.copy(), np.inf
        for _ in range(_MOST_REFINEMENTS):
            every_power[places] = pairs
            gap = root.T @ project_residuals(self.X, target, self.weights, shift, factor, every_power)[places]
            if not np.abs(gap).max() < least / 2:
                break
            best, least, step = pairs.copy(), np.abs(gap).max(), root @ gap
            low = pairs[:, 1] + step
            high = pairs[:, 0] + low
            pairs[:, 0], pairs[:, 1] = high, low - (high - pairs[:, 0])
            if np.abs(step).max() <= _SETTLED * np.abs(high).max():
                return
        pairs[:] = best

    def uncertainty(self, coefficients: Array) -> tuple[Array | None, Array | None, int]:
        """The `root`, `deviations` and `freedom` of `PolynomialTerms`. Weights count as inverse variances."""
        freedom, unit = len(self.X) - self.rank, np.sqrt(self.weights.mean())
        if freedom < 1:
            return None, None, 0
        residuals = self.triangle[:, : self.size] @ coefficients[..., 0].T - self.triangle[:, self.size :]
        return self._inverse[0] * unit, norms(residuals) / (unit * np.sqrt(freedom)), freedom

    def residual_norms(self, places: Sequence[int]) -> Array:
        """For each target, if only the coefficients at these places are fitted."""
        chosen = np.column_stack([self.triangle[:, places], self.triangle[:, self.size :]])
        return norms(_triangle_of(chosen)[len(places) :, len(places) :])


def _triangle_of(matrix: Array) -> Array:
    """The R of its QR factorisation. It may overwrite the matrix."""
    size = min(matrix.shape)
    if matrix.size <= _SMALL_MATRIX:
        return np.triu(dgeqrf(matrix, overwrite_a=True)[0][:size])
    with _threads_for(matrix):
        panel = min(max(size // 8, 4), 64, size)  # The columns that are done at once.
        return np.triu(dgeqrt(panel, matrix, overwrite_a=True)[0][:size])


def _threads_for(matrix: Array) -> AbstractContextManager[object]:
    """Threads meet at every column. On a busy machine, that makes a narrow matrix hundreds of times slower."""
    if matrix.size <= _SMALL_MATRIX or min(matrix.shape) > _COLUMNS_WORTH_THREADS:
        return nullcontext()
    return one_blas_thread()


def norms(columns: Array) -> Array:
    """No square is formed, so none overflows."""
    return np.hypot.reduce(columns, axis=0, initial=0.0)
