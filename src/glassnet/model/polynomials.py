"""A polynomial's terms, the operation that makes them from columns, and their sum."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.chebyshev import chebder

from glassnet.arrays import Array
from glassnet.engine.series import Sums, evaluate
from glassnet.errors import require
from glassnet.model.operations import Call, Dense, Standardise, require_indices

Term = tuple[tuple[int, int], ...]  # The column and the power of each factor. The constant has none.

_FEW_TARGETS = 8  # For more, the engine's matrix product is quicker.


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


@dataclass(frozen=True)
class Series:
    """A polynomial's three operations as one step, which never writes the terms down."""

    to_unit: Standardise
    basis: Chebyshev
    layer: Dense

    def apply(self, values: Array, call: Call) -> Array:
        if self._sums.sums <= _FEW_TARGETS:
            return evaluate(self._sums, values)
        return self.layer.apply(self.basis.apply(self.to_unit.apply(values)), Call(values, call.n_jobs))

    def backward(self, values: Array, gradient: Array, call: Call) -> Array:
        """Nothing follows, so `gradient` is the identity."""
        return evaluate(self._slopes, values).reshape(*values.shape, self._sums.sums).swapaxes(1, 2)

    def __reduce__(self) -> tuple[type, tuple[Standardise, Chebyshev, Dense]]:
        """Without the kernel's arrays, which joblib may give back read-only."""
        return Series, (self.to_unit, self.basis, self.layer)

    @cached_property
    def _sums(self) -> Sums:
        """One for each target. The constant is the last term, so that it rounds no other away."""
        [weights], [biases] = self.layer.network.weights, self.layer.network.biases
        listed = np.arange(1, len(weights) + 1)[:, None] if self.basis.factors is None else self.basis.factors
        factors = np.zeros((len(listed) + 1, listed.shape[1]), np.int64)
        factors[:-1] = listed
        shift, scale, weights = (
            np.array(part, float, order="C")
            for part in (self.to_unit.shift, self.to_unit.scale, np.vstack([weights, biases]))
        )
        return Sums(
            shift, scale, self.basis.degree, factors, weights, np.zeros(len(factors), np.int64), len(biases)
        )

    @cached_property
    def _slopes(self) -> Sums:
        """One for each column and target. By the product rule, each factor in turn gives way to its own slope."""
        _, scale, degree, factors, weights, _, targets = self._sums
        columns, orders = np.divmod(factors - 1, degree)
        by_order = chebder(np.eye(degree + 1)).T  # [k, j] is the share of Tⱼ in the slope of Tₖ.
        shares = by_order[np.where(factors, orders + 1, 0)]
        term, slot, order = shares.nonzero()
        lowered, column = factors[term], columns[term, slot]
        lowered[np.arange(len(term)), slot] = np.where(order, column * degree + order, 0)
        keys = np.column_stack([column, -np.sort(-lowered)])
        distinct, places = np.unique(keys, axis=0, return_inverse=True)
        derived = np.zeros((len(distinct), targets))
        np.add.at(derived, places.ravel(), shares[term, slot, order, None] * weights[term])
        return self._sums._replace(
            factors=distinct[:, 1:].copy(),
            weights=derived / scale[distinct[:, :1]],
            first_sums=distinct[:, 0] * targets,
            sums=len(scale) * targets,
        )
