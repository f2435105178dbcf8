"""A polynomial's terms, and the operation that makes them from columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebder, chebval

from glassnet.arrays import Array
from glassnet.errors import require
from glassnet.model.operations import Call, require_indices

Term = tuple[tuple[int, int], ...]  # The column and the power of each factor. The constant has none.


def terms_of(degrees: Sequence[int], interactions: bool) -> Iterator[Term]:
    """All but the constant: one column's powers after another's or, with products, in scikit-learn's order."""

    def of_total(total: int, first: int) -> Iterator[Term]:
        if not total:
            yield ()
        for column in range(first, len(degrees)) if total else ():
            for power in range(min(degrees[column], total), 0, -1):
                yield from (((column, power), *rest) for rest in of_total(total - power, column + 1))

    if interactions:
        return (term for total in range(1, max(degrees) + 1) for term in of_total(total, 0))
    return (((column, power),) for column, degree in enumerate(degrees) for power in range(1, degree + 1))


@dataclass(frozen=True)
class Chebyshev:
    """T₁(x), ..., up to `degree`, for one column after another. T₀ = 1, T₁ = x and Tₖ₊₁ = 2x·Tₖ - Tₖ₋₁.

    With `factors`, those are numbered from 1, 0 stands for T₀, and each output is the product of a row's.
    """

    degree: int
    factors: Array | None = None

    @classmethod
    def making(cls, terms: Sequence[Term], width: int) -> "Chebyshev":
        """With no terms it makes each T₁, as even a constant needs a network with inputs."""
        degree = max((power for term in terms for _, power in term), default=1)
        if not terms or list(terms) == cls(degree).terms(width):
            return cls(degree)
        factors = np.zeros((len(terms), max(map(len, terms))), np.int64)
        for row, term in zip(factors, terms, strict=True):
            row[: len(term)] = [column * degree + power for column, power in term]
        return cls(degree, factors)

    def terms(self, width: int) -> list[Term]:
        plain = list(terms_of([self.degree] * width, interactions=False))
        if self.factors is None:
            return plain
        return [tuple(plain[place - 1][0] for place in row if place) for row in self.factors.tolist()]

    def check(self, width: int, raw_width: int) -> int:
        require(isinstance(self.degree, int) and self.degree > 0, "the degree is positive")
        if self.factors is None:
            return width * self.degree
        require(self.factors.ndim == 2 and self.factors.size, "each term has its factors")
        require_indices(self.factors, width * self.degree + 1, "factor")
        return len(self.factors)

    def apply(self, values: Array, call: Call | None = None) -> Array:
        return self.by_term(values).T

    def by_term(self, values: Array) -> Array:
        """(terms, rows), so that each step of the work runs along whole lines of memory."""
        rows, width = values.shape
        table = np.empty((1 + width * self.degree, rows), values.dtype)
        table[0], orders = 1, table[1:].reshape(width, self.degree, rows).swapaxes(0, 1)
        orders[0] = values.T
        with np.errstate(over="ignore", invalid="ignore"):
            twice = 2 * orders[0]
            for before, latest, following in zip([table[0], *orders], orders, orders[1:], strict=False):
                np.subtract(np.multiply(latest, twice, out=following), before, out=following)
            if self.factors is None:
                return table[1:]
            products = table.take(self.factors[:, 0], axis=0)
            for places in self.factors.T[1:]:
                products *= table.take(places, axis=0)
            return products

    def backward(self, values: Array, gradient: Array, call: Call | None = None) -> Array:
        """A linear layer follows, so `gradient` is one row: the coefficients. Their derivative is a polynomial too."""
        [coefficients], width = gradient, values.shape[1]
        outputs = len(coefficients)
        if self.factors is None:
            series = np.zeros((self.degree + 1, outputs, width, 1))
            series[1:, ..., 0] = coefficients.reshape(outputs, width, self.degree).transpose(2, 0, 1)
            return chebval(np.ascontiguousarray(values.T), chebder(series), tensor=False).transpose(2, 0, 1)
        slopes = self._slopes
        lower = slopes.basis.by_term(values)
        derived = np.zeros((width * len(lower), outputs))
        parts = slopes.share[:, None] * coefficients.T[slopes.term]
        np.add.at(derived, slopes.column * len(lower) + slopes.lower, parts)
        return np.einsum("clo,lr->ocr", derived.reshape(width, -1, outputs), lower).transpose(2, 0, 1)

    @cached_property
    def _slopes(self) -> "_Slopes":
        """The product rule: each factor in turn gives way to the lower orders that make up its slope."""
        assert self.factors is not None
        columns, orders = np.divmod(self.factors - 1, self.degree)
        by_order = chebder(np.eye(self.degree + 1)).T  # [k, j] is the share of Tⱼ in the slope of Tₖ.
        shares = by_order[np.where(self.factors, orders + 1, 0)]
        term, slot, order = shares.nonzero()
        lowered, column = self.factors[term], columns[term, slot]
        lowered[np.arange(len(term)), slot] = np.where(order, column * self.degree + order, 0)
        distinct, lower = np.unique(np.sort(lowered), axis=0, return_inverse=True)
        return _Slopes(
            Chebyshev(self.degree, distinct), term, column, lower.ravel(), shares[term, slot, order]
        )


class _Slopes(NamedTuple):
    """For each i: the slope of term[i] along column[i] holds share[i] times the term lower[i] of `basis`."""

    basis: Chebyshev
    term: Array
    column: Array
    lower: Array
    share: Array
