"""Errors and warnings whose message tells the user what to change.

A message writes an option in backticks as Python spells it, such as `header=0`. The command line respells it.
"""

import difflib
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, SupportsInt

from glassnet.text import respelled

if TYPE_CHECKING:  # `--help` should not wait for NumPy.
    from glassnet.arrays import Array

_NAMES_SHOWN = _NOTES_SHOWN = 12


class GlassnetError(ValueError):
    """The input or a setting is at fault, not the program. The message says what to change.

    Examples
    --------
    >>> import glassnet
    >>> glassnet.Network([2, 1]).predict([[1, 2, 3]])
    Traceback (most recent call last):
    glassnet.errors.GlassnetError: The network has 2 inputs, but X has shape (1, 3).
    """


class SettingError(GlassnetError, TypeError):
    """A parameter has the wrong type or value. It is both kinds of error, as it is in scikit-learn."""


class RowError(GlassnetError):
    """One row is at fault. Whoever read it from a file names its line instead."""

    def __init__(self, fault: str, row: SupportsInt) -> None:
        super().__init__(fault, int(row))
        self.fault, self.row = fault, int(row)

    def __str__(self) -> str:
        return f"Row {self.row} {self.fault}"


class DivergenceError(GlassnetError):
    """Training blew up. The network keeps the weights that it had before.

    Examples
    --------
    >>> import glassnet
    >>> glassnet.train(glassnet.Network([1, 1], seed=0), [1, 2], [1, 2], glassnet.SGD(100))
    Traceback (most recent call last):
    glassnet.errors.DivergenceError: Training diverged by epoch ...
    """


class ModelFileError(GlassnetError):
    """A file is not a whole model that this version can read.

    Examples
    --------
    >>> import glassnet
    >>> glassnet.load("examples/penguins.csv")
    Traceback (most recent call last):
    glassnet.errors.ModelFileError: examples/penguins.csv is not a glassnet model, or it was cut short.
    """


class DataWarning(UserWarning):
    """Something about the data that may matter: a column left out, a damaged cell, a new level, a row far out.

    Examples
    --------
    >>> import warnings, glassnet
    >>> with warnings.catch_warnings(action="error", category=glassnet.DataWarning):
    ...     glassnet.TableRegressor().fit({"x": [1, 2, 3], "unit": ["kg"] * 3}, [2, 4, 6])
    Traceback (most recent call last):
    glassnet.errors.DataWarning: Column 'unit' left out (constant).
    """


class LeakageWarning(DataWarning):
    """A column all but states the target, so the scores may be a mirage."""


class Notes(list[str]):
    """What the user should know of their data. Each note is also issued as a warning, as soon as it is added."""

    def add(self, notes: Iterable[str], category: type[Warning] = DataWarning) -> None:
        notes = list(map(respelled, notes))
        if (more := len(notes) - _NOTES_SHOWN) > 1:
            notes[_NOTES_SHOWN:] = [f"{more:,} more notes like these."]
        for note in notes:
            self.append(note)
            warnings.warn(note, category, stacklevel=_users_level())


def _users_level() -> int:
    """The caller's `stacklevel` that points at the user's own line."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("glassnet.", "contextlib")):
        frame, level = frame.f_back, level + 1
    return level


def require(condition: object, claim: str) -> None:
    """For the consistency of a model's parts, which a file could have broken."""
    if not condition:
        raise ValueError(f"it is not so that {claim}")


def listing(names: Sequence[object]) -> str:
    """Quote the first few names, and count the rest."""
    if (more := len(names) - _NAMES_SHOWN) > 1:
        return f"{listing(names[:_NAMES_SHOWN])} and {more:,} more"
    return respelled(", ".join(map(repr, names)))


def suggestion(wanted: str, names: Sequence[str]) -> str:
    """A sentence that offers the nearest of `names` or, if none is near, lists them."""
    by_folded = {name.casefold(): name for name in names}
    nearest = difflib.get_close_matches(wanted.casefold(), by_folded, n=1)
    return f"Did you mean {by_folded[nearest[0]]!r}?" if nearest else f"Choose from {listing(names)}."


@contextmanager
def numbering_rows(origin: "Array | None") -> Iterator[None]:
    """Make an error about a row give the number that it has in `origin`, unless that is None."""
    try:
        yield
    except RowError as error:
        raise RowError(error.fault, error.row if origin is None else origin[error.row]) from None


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the imports of an optional dependency."""
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = f'In glassnet\'s source folder, run: pip install ".[{extra}]"'
        raise GlassnetError(f"{purpose} needs the package {error.name}. {remedy}") from None
