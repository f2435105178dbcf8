"""What follows from a fitted polynomial: its coefficients in powers of x, their errors, and its intervals."""

import decimal
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.errors import GlassnetError, require
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Call, Dense, Standardise, require_numbers
from glassnet.model.polynomials import Chebyshev, Term, terms_of

_DIGITS = 60  # The powers of an x far from 0 cancel in most of their digits.


@dataclass(frozen=True)
class Expansion:
    """A polynomial in one basis. The constant comes first."""

    coefficients: Array  # (targets, terms)
    root: Array  # (targets, terms, any): times its transpose, the covariance. NaN if that is not known.

    @property
    def errors(self) -> Array:
        return np.hypot.reduce(self.root, axis=2, initial=0.0)

    @property
    def covariance(self) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return self.root @ self.root.swapaxes(1, 2)


class FittedPolynomial:
    """It raises ValueError if the model's parts do not fit together."""

    def __init__(self, model: FittedModel) -> None:
        assert model.polynomial is not None
        self.model, self.record, self.width = model, model.polynomial, len(model.columns)
        self.to_unit, self.basis = model.find(Standardise), model.find(Chebyshev)
        (inputs, targets), count = model.find(Dense).network.sizes, self.record.coefficients.shape[1]
        require(count in (1, inputs + 1), "each term has a coefficient")
        require(self.record.coefficients.shape == (targets, count, 2), "each target has its coefficients")
        if self.record.root is not None:
            require(self.record.freedom > 0, "errors come from spare rows")
            require_numbers((count, self.record.root.shape[-1]), self.record.root)
            require_numbers((targets,), np.asarray(self.record.deviations))

    @cached_property
    def terms(self) -> list[Term]:
        """Those that were fitted, from the constant on."""
        return [(), *self.basis.terms(self.width)][: self.record.coefficients.shape[1]]

    @cached_property
    def listed_terms(self) -> list[Term]:
        """Those that were asked for. Any that the data could not determine have a coefficient of 0."""
        degrees = self.record.degrees
        return self.terms if degrees is None else [(), *terms_of(degrees, self.record.interactions)]

    @property
    def degrees(self) -> Array:
        return self._powers(self.terms).max(axis=0)

    @property
    def powers(self) -> Array:
        return self._powers(self.listed_terms[1:])

    def _powers(self, terms: Sequence[Term]) -> Array:
        powers = np.zeros((len(terms), self.width), np.int64)
        for row, term in zip(powers, terms, strict=True):
            for column, power in term:
                row[column] = power
        return powers

    @cached_property
    def raw(self) -> Expansion:
        """In the listed terms of x itself."""
        return self.about([0.0] * self.width, self.listed_terms)

    @cached_property
    def chebyshev(self) -> Expansion:
        coefficients = self.record.coefficients[..., 0]
        root, deviations = self.record.root, self.record.deviations
        if root is None or deviations is None or root.shape[1] < len(root):
            return Expansion(coefficients, np.full((*coefficients.shape, 1), np.nan))
        return Expansion(coefficients, deviations[:, None, None] * root)

    def about(self, centres: Sequence[float], terms: Sequence[Term]) -> Expansion:
        """In these `terms` of x - centre."""
        places = {term: place for place, term in enumerate(terms)}
        change = np.zeros((len(terms), len(self.terms)))
        with decimal.localcontext(prec=_DIGITS), np.errstate(over="ignore", invalid="ignore"):
            maps = zip(self.to_unit.shift.tolist(), centres, (1 / self.to_unit.scale).tolist(), strict=True)
            tables = [
                _in_powers(self.basis.degree, Decimal(shift) - Decimal(centre), Decimal(factor))
                for shift, centre, factor in maps
            ]
            by_term = self.record.coefficients.swapaxes(0, 1).tolist()
            totals = np.zeros((len(terms), len(self.record.coefficients)), object)
            for index, (term, pairs) in enumerate(zip(self.terms, by_term, strict=True)):
                parts: list[tuple[Term, Decimal]] = [((), Decimal(1))]
                for column, order in term:  # Multiply out, a factor at a time.
                    parts = [
                        ((*part, (column, power)) if power else part, share * own)
                        for part, share in parts
                        for power, own in enumerate(tables[column][order])
                    ]
                where, shares = [places[part] for part, _ in parts], np.array([share for _, share in parts])
                change[where, index] = shares
                totals[where] += shares[:, None] * [Decimal(high) + Decimal(low) for high, low in pairs]
            return Expansion(totals.T.astype(float), change @ self.chebyshev.root)

    def interval_parts(self, coverage: float) -> tuple[Dense, Array]:
        """An interval reaches √(1 + |doubts(terms)|²) times its target's margin. Return doubts and margins."""
        from scipy.special import stdtrit  # Only intervals should wait for SciPy.

        checks.check_settings("predict_interval", {"coverage": coverage}, coverage=checks.number(0, 1, "()"))
        root, deviations = self.record.root, self.record.deviations
        if root is None or deviations is None:
            raise GlassnetError(
                "This polynomial has no prediction intervals: it had no more rows than coefficients, "
                "or an earlier release saved it. Fit it again, to more rows than it has coefficients."
            )
        unused = self.model.find(Dense).network.sizes[0] + 1 - len(root)
        margins = deviations * stdtrit(self.record.freedom, 0.5 + coverage / 2)
        return Dense.linear(np.vstack([root[1:], np.zeros((unused, root.shape[1]))]), root[0]), margins

    def interval(self, raw: Array, outputs: Array, coverage: float) -> Array:
        """Return (rows, targets, 2): the low and high ends, by Student's t."""
        doubts, margins = self.interval_parts(coverage)

        def widths(rows: Array, n_jobs: int | None, _: int) -> Array:
            parts = doubts.apply(self.basis.apply(self.to_unit.apply(rows)), Call(rows, n_jobs))
            quick = np.sqrt(1 + np.einsum("rk,rk->r", parts, parts))
            return quick if checks.all_finite(quick) else np.hypot.reduce(parts, axis=1, initial=1.0)

        reach = self.model.by_chunk(widths, raw, None)[:, None] * margins
        return outputs[..., None] + reach[..., None] * [-1, 1]


def _in_powers(degree: int, middle: Decimal, factor: Decimal) -> list[list[Decimal]]:
    """For each k up to `degree`, the coefficients of 1, u, u², ... in Tₖ((u - middle) · factor)."""
    zero = Decimal(0)
    table = [[Decimal(1)], [-middle * factor, factor]]
    while len(table) <= degree:
        neighbours = zip([zero, *table[-1]], [*table[-1], zero], [*table[-2], zero, zero], strict=True)
        table.append([2 * factor * (lower - middle * same) - before for lower, same, before in neighbours])
    return table
