"""Numbers, sums and formulas as they are printed. Each has digits enough to be checked on a calculator."""

import math
import re

import numpy as np

from glassnet.arrays import Array

MOST_TERMS = 12  # A longer sum shows its first terms, and the total of the rest.
_FIRST_TERMS, _DIGITS, _MOST_DIGITS = 3, 4, 12


def number(value: float, digits: int = _DIGITS) -> str:
    return f"{value + 0.0:.{digits}g}"  # Adding 0 turns -0 into 0.


def factor(value: float, digits: int = _DIGITS) -> str:
    """A number that follows an operator, or is squared."""
    return f"({number(value, digits)})" if value < 0 else number(value, digits)


def digits_apart(first: float, second: float) -> int:
    """How many digits two close numbers need, for their difference to keep three."""
    gap, size = abs(float(first) - float(second)), max(abs(float(first)), abs(float(second)))
    shared = int(math.log10(size / gap)) if 0 < gap < size < math.inf else 0
    return min(_DIGITS + shared, _MOST_DIGITS)


def listed(values: Array) -> str:
    more = f", … {len(values) - MOST_TERMS} more" if len(values) > MOST_TERMS else ""
    shown = (
        number(float(value)) if isinstance(value, np.number) else str(value) for value in values[:MOST_TERMS]
    )
    return f"[{', '.join(shown)}{more}]"


def dot(left: Array, right: Array) -> str:
    shown = len(left) if len(left) <= MOST_TERMS else _FIRST_TERMS
    terms = [f"{factor(a)}×{factor(b)}" for a, b in zip(left[:shown], right[:shown], strict=True)]
    if shown < len(left):
        terms.append(f"{factor(float(left[shown:] @ right[shown:]))} from {len(left) - shown} more")
    return " + ".join(terms)


def substituted(formula: str, digits: int = _DIGITS, **values: float) -> str:
    """The formula with numbers for its one-letter names, so that the two cannot disagree."""

    def value_of(match: re.Match[str]) -> str:
        text = match.string
        is_first = not text[: match.start()] or text[match.start() - 1] == "("
        is_squared = text[match.end() :].startswith(("²", "³", "^"))
        return (number if is_first and not is_squared else factor)(values[match[0]], digits)

    return re.sub(f"(?<![a-z])[{''.join(values)}](?![a-z])", value_of, formula).replace("·", "×")
