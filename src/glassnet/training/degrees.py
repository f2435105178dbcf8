"""Choosing the degree of each column of a polynomial."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import islice

import numpy as np

from glassnet.arrays import Array
from glassnet.model.operations import Standardise
from glassnet.model.polynomials import terms_of
from glassnet.training.least_squares import LeastSquares, norms

_HIGHEST_DEGREE, _MOST_TERMS_TRIED = 15, 500
_ROUNDING = 1e-14  # Residuals below this share of the targets are no reason for another term.
_FIRST_ROWS = 1000


def supported_degrees(X: Array, degrees: Sequence[int]) -> list[int]:
    """k distinct values determine no power above k - 1."""

    def supported(values: Array, degree: int) -> int:
        if len(set(values[:_FIRST_ROWS].tolist())) > degree:  # This mostly saves sorting them all.
            return degree
        return min(degree, len(np.unique(values)) - 1)

    return list(map(supported, X.T, degrees))


def has_more_terms(degrees: Sequence[int], interactions: bool, limit: int) -> bool:
    return any(islice(terms_of(degrees, interactions), limit, None))


def choose_degrees(X: Array, y: Array, weights: Array, to_unit: Standardise, interactions: bool) -> list[int]:
    """Only so many terms can be tried at once, so the columns that matter get another turn without the rest."""
    if len(X) <= 2:  # No row is left to judge a line by.
        return supported_degrees(X, [1] * X.shape[1])
    supported = supported_degrees(X, [_HIGHEST_DEGREE] * X.shape[1])
    while True:
        uniform = _uniform_degrees(supported, interactions)
        problem = LeastSquares(X, y, weights, to_unit, list(terms_of(uniform[-1], interactions)))
        best = _search(problem, uniform, interactions)
        supported = [most if degree else 0 for most, degree in zip(supported, best, strict=True)]
        if max(_uniform_degrees(supported, interactions)[-1]) <= max(uniform[-1]):
            return list(best)


def _uniform_degrees(supported: Sequence[int], interactions: bool) -> list[tuple[int, ...]]:
    """0 for every column, then 1, and so on, as far as each column and the limit on terms allow."""
    uniform = [tuple(min(degree, most) for most in supported) for degree in range(_HIGHEST_DEGREE + 1)]
    return uniform[:2] + [
        each for each in uniform[2:] if not has_more_terms(each, interactions, _MOST_TERMS_TRIED)
    ]


def _search(problem: LeastSquares, uniform: list[tuple[int, ...]], interactions: bool) -> tuple[int, ...]:
    """Minimise the Bayesian information criterion: first with one degree for all, then a column at a time."""
    rows = len(problem.X)
    places = {term: place for place, term in enumerate(problem.terms, 1)}
    floor = _ROUNDING * norms(problem.triangle[:, problem.size :]) + np.finfo(float).tiny

    @cache
    def criterion(degrees: tuple[int, ...]) -> float:
        chosen = [0, *(places[term] for term in terms_of(degrees, interactions))]
        if len(chosen) >= rows:
            return math.inf
        # A term costs more when few rows are spare, and when many columns could fit the noise by chance.
        penalty = len(chosen) * math.log(rows * len(degrees) ** 2) * rows / max(rows - len(chosen) - 1, 0.5)
        return 2 * rows * np.log(np.maximum(problem.residual_norms(chosen), floor)).mean() + penalty

    best, before = min(uniform, key=criterion), None
    while best != before:
        before = best
        for column, most in enumerate(uniform[-1]):
            others = [(*best[:column], degree, *best[column + 1 :]) for degree in range(most + 1)]
            best = min(best, *others, key=criterion)
    return best
