"""Checks on what users pass in. Compiled code trusts its arguments, so nothing reaches it unchecked."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.errors import GlassnetError, SettingError, listing


class Rule(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.description} or {other.description}", lambda x: self.accepts(x) or other.accepts(x)
        )


def number(low: float, high: float = math.inf, ends: str = "[)") -> Rule:
    """A number in an interval, whose `ends` are written as in mathematics."""

    def accepts(x: Any) -> bool:
        if not isinstance(x, float | Real):
            return False
        x = float(x)
        return low < x < high or (x == low and ends[0] == "[") or (x == high and ends[1] == "]")

    return Rule(f"a number in the range {ends[0]}{low:g}, {high:g}{ends[1]}", accepts)


def whole(low: int, high: float = math.inf) -> Rule:
    limits = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
    return Rule(f"a whole number {limits}", lambda x: isinstance(x, int | Integral) and low <= int(x) <= high)


def one_of(*choices: str) -> Rule:
    return Rule(
        f"{'one of ' * (len(choices) > 1)}{listing(choices)}", lambda x: isinstance(x, str) and x in choices
    )


def each(rule: Rule) -> Rule:
    return Rule(
        f"a sequence, each item {rule.description}",
        lambda x: (
            isinstance(x, tuple | Sequence | np.ndarray)
            and not isinstance(x, str)
            and all(map(rule.accepts, x))
        ),
    )


NONE = Rule("None", lambda x: x is None)
FLAG = Rule("True or False", lambda x: isinstance(x, bool | np.bool_))
PATH = Rule("the path of a file", lambda x: isinstance(x, str | os.PathLike))
KINDS_BY_COLUMN = Rule("a dict of kinds by column", lambda x: isinstance(x, Mapping))
FUNCTION = Rule("a function", callable)
POSITIVE, NOT_NEGATIVE, SHARE = number(0, ends="()"), number(0), number(0, 1)
SEED = NONE | whole(0, 2**32 - 1)
RANDOM_STATE = SEED | Rule("a RandomState", lambda x: isinstance(x, np.random.RandomState))
THREADS = Rule("a whole number other than 0", lambda x: isinstance(x, Integral) and x != 0)
N_JOBS = NONE | THREADS


def check_settings(owner: str, values: dict[str, Any], **rules: Rule) -> None:
    for name, rule in rules.items():
        if not rule.accepts(values[name]):
            raise SettingError(
                f"The {name!r} parameter of {owner} must be {rule.description}. Got {values[name]!r} instead."
            )


def check_option(name: str, value: Any, rule: Rule) -> None:
    """For an option of a command. None leaves it at its default."""
    if value is not None and not rule.accepts(value):
        raise SettingError(f"`{name}` must be {rule.description}, not {value!r}.")


def as_numbers(values: Any, name: str, dtype: Any = "float64", allow_nan: bool = False) -> Array:
    """Convert to an array of finite numbers, or say where that fails."""
    try:
        given = np.asarray(values)
        # They would count in whatever unit they are stored in, and NaT as -9e18.
        if given.dtype.kind in "mM":
            raise TypeError(
                "it holds dates or durations. Divide durations by a unit, such as np.timedelta64(1, 'h')."
            )
        with np.errstate(over="ignore"):
            array = given.astype(
                dtype, order="C", copy=False, casting="same_kind" if given.dtype.kind == "c" else "unsafe"
            )
    except (TypeError, ValueError) as error:
        raise GlassnetError(f"{name} must be an array of real numbers: {error}") from None
    if not all_finite(array) and (is_wrong := np.isinf(array) if allow_nan else ~np.isfinite(array)).any():
        place = np.argwhere(is_wrong)[0]
        where = f"{name}[{', '.join(map(str, place))}]" if len(place) else name
        raise GlassnetError(f"{where} is {given[tuple(place)]}, but must be a finite {array.dtype} number.")
    return array


def all_finite(array: Array) -> bool:
    # A sum takes one pass, and no temporary as large as the array. It is finite only if every term is.
    if array.size > 100_000 and math.isfinite(np.einsum(array, range(array.ndim), ())):
        return True
    return bool(np.count_nonzero(np.isfinite(array)) == array.size)


def as_row_weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = as_numbers(sample_weight, "sample_weight")
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (rows,):
        raise GlassnetError(f"sample_weight has shape {weights.shape}, but there are {rows} rows.")
    if weights.min() < 0:
        raise GlassnetError(
            f"Negative values in sample_weight: row {weights.argmin()} weighs {weights.min():g}."
        )
    if not weights.any():
        raise GlassnetError("Sample weights must contain at least one non-zero number.")
    return weights
