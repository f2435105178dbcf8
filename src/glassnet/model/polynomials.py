"""A polynomial's terms, and the operation that makes them from columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from glassnet.arrays import Array
from glassnet.errors import require
from glassnet.model.operations import Call, require_indices

_VALUES_IN_CACHE = 1 << 15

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
        with np.errstate(over="ignore", invalid="ignore"):
            if self.factors is None:
                return self._plain(values)
            table = self._table(values)
            products = table[:, self.factors[:, 0]]
            for places in self.factors.T[1:]:
                products *= table[:, places]
            return products

    def backward(self, values: Array, gradient: Array, call: Call | None = None) -> Array:
        """From (rows, outputs, terms) derivatives by the terms, to (rows, outputs, width) ones by `values`."""
        with np.errstate(over="ignore", invalid="ignore"):
            if self.factors is not None:
                gradient = self._by_factor(values, gradient)
            by_column = gradient.reshape(*gradient.shape[:2], values.shape[1], self.degree)
            # The slope of Tₖ is k·Uₖ₋₁, where U has T's recurrence from U₋₁ = 0 and U₀ = 1.
            twice, total = 2 * values[:, None], np.array(by_column[..., 0])
            before, latest = np.zeros(1), np.ones(1)
            for power in range(2, self.degree + 1):
                before, latest = latest, twice * latest - before
                total += power * by_column[..., power - 1] * latest
            return total

    def _by_factor(self, values: Array, gradient: Array) -> Array:
        """The product rule. The work is done with rows last, and on few enough of them to stay in the cache."""
        assert self.factors is not None
        (rows, outputs, terms), table = gradient.shape, self._table(values).T
        slots = [(np.flatnonzero(places), places[places > 0]) for places in self.factors.T]
        sums = [(np.arange(len(table))[:, None] == places).astype(float) for _, places in slots]
        total, step = np.zeros((outputs, len(table), rows)), max(_VALUES_IN_CACHE // (outputs * terms), 64)
        for start in range(0, rows, step):
            own = slice(start, start + step)
            by_term, part = np.ascontiguousarray(gradient[own].transpose(1, 2, 0)), table[:, own].copy()
            for slot, (having, _) in enumerate(slots):
                product = by_term.take(having, axis=1)
                for other, places in enumerate(self.factors[having].T):
                    if other != slot:
                        product *= part.take(places, axis=0)
                total[..., own] += sums[slot] @ product
        return total[:, 1:].transpose(2, 0, 1)

    def _plain(self, values: Array) -> Array:
        return chebvander(values, self.degree)[..., 1:].reshape(len(values), -1)

    def _table(self, values: Array) -> Array:
        return np.column_stack([np.ones(len(values)), self._plain(values)])
