"""Writing a polynomial down, in the plainest form that still evaluates to the fit."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.model.fitted_polynomial import Expansion, FittedPolynomial

_USUAL_DIGITS, _ALL_DIGITS = 10, 17
_TOLERANCE = 1e-9  # Of how far the fit varies over the training range.
_EPSILON = float(np.finfo(float).eps)


class Equation(NamedTuple):
    """One target's."""

    target: str
    terms: list[str]  # The constant's is empty.
    coefficients: list[str]
    errors: Array  # The standard error of each.

    def __str__(self) -> str:
        parts = (
            f" {'-' if text.startswith('-') else '+'} {text.lstrip('-')}*{term}"
            for text, term in zip(self.coefficients[1:], self.terms[1:], strict=True)
        )
        return f"{self.target} = {self.coefficients[0]}{''.join(parts)}"


class _Form(NamedTuple):
    terms: list[str]
    expansion: Expansion
    heights: Array  # The most that each term reaches in the training range.


def equations(polynomial: FittedPolynomial, digits: int | None = None) -> list[Equation]:
    """Without `digits`, there are as many as it takes."""
    sizes = np.abs(polynomial.chebyshev.coefficients)
    if digits is None:
        allowed = _TOLERANCE * sizes[:, 1:].sum(axis=1) + 8 * _EPSILON * sizes[:, 0]
    else:
        allowed = max(10.0 ** (2 - digits) / 2, _TOLERANCE) * sizes.sum(axis=1)
    form, texts = _first_faithful(polynomial, digits, allowed)
    targets = polynomial.model.target_names or _variables("y", len(texts))
    return [
        Equation(target, form.terms, row, errors)
        for target, row, errors in zip(targets, texts, form.expansion.errors, strict=True)
    ]


def _first_faithful(
    polynomial: FittedPolynomial, digits: int | None, allowed: Array
) -> tuple[_Form, list[list[str]]]:
    for form in _forms(polynomial):
        exact = form.expansion.coefficients
        for shown in [digits] if digits else range(_USUAL_DIGITS, _ALL_DIGITS + 1):
            texts = [[f"{value + 0.0:.{shown}g}" for value in row] for row in exact.tolist()]
            with np.errstate(over="ignore", invalid="ignore"):
                # What is lost in print, and then in the reader's arithmetic.
                lost = (np.abs(np.array(texts, float) - exact) + 4 * _EPSILON * np.abs(exact)) @ form.heights
            if np.all(lost <= allowed):
                return form, texts
    return form, texts


def _forms(polynomial: FittedPolynomial) -> Iterator[_Form]:
    """Powers of x, then powers of its distance from the middle of its range, then Chebyshev polynomials."""
    model, terms = polynomial.model, polynomial.terms
    names = [column.name for column in model.columns] if model.named else _variables("x", polynomial.width)
    names = [f"({name})" if re.search(r"[-+*/^]", name) else name for name in names]
    shifts, scales = polynomial.to_unit.shift.tolist(), polynomial.to_unit.scale.tolist()
    middles = [
        round(shift, 1 - math.floor(math.log10(scale))) for shift, scale in zip(shifts, scales, strict=True)
    ]
    for centres in [0.0] * len(names), middles:
        bases = list(map(_less, names, centres))
        with np.errstate(over="ignore", invalid="ignore"):
            reach = np.abs(np.subtract(shifts, centres)) + scales
            heights = [math.prod(reach[column] ** power for column, power in term) for term in terms]
        texts = ["*".join(bases[at] + f"^{power}" * (power > 1) for at, power in term) for term in terms]
        yield _Form(texts, polynomial.about(centres, terms), np.array(heights))
    units = [
        f"{_less(name, shift)}/{scale!r}" for name, shift, scale in zip(names, shifts, scales, strict=True)
    ]
    texts = ["*".join(f"T{order}({units[column]})" for column, order in term) for term in terms]
    yield _Form(texts, polynomial.chebyshev, np.ones(len(terms)))


def _less(name: str, centre: float) -> str:
    return f"({name} {'-' if centre > 0 else '+'} {repr(abs(centre)).removesuffix('.0')})" if centre else name


def _variables(letter: str, count: int) -> list[str]:
    return [letter] if count == 1 else [f"{letter}{number}" for number in range(1, count + 1)]
