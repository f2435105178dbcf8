"""Errors whose message tells the user what to change. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import SupportsInt

_NAMES_SHOWN = 12


class GlassnetError(ValueError):
    """The input or a setting is at fault, not the program."""


class SettingError(GlassnetError, TypeError):
    """A parameter has the wrong type or value. It is both kinds of error, as it is in scikit-learn."""


class RowError(GlassnetError):
    """One row is at fault. The command line names its line in the file instead."""

    def __init__(self, fault: str, row: SupportsInt) -> None:
        super().__init__(fault, int(row))
        self.fault, self.row = fault, int(row)

    def __str__(self) -> str:
        return f"Row {self.row} {self.fault}"


class DivergenceError(GlassnetError):
    """Training blew up. The network keeps the weights that it had before."""


class ModelFileError(GlassnetError):
    """A file is not a whole model that this version can read."""


def listing(names: Sequence[object]) -> str:
    """Quote the first few names, and count the rest."""
    more = len(names) - _NAMES_SHOWN
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + (f" and {more} more" if more > 0 else "")


def suggestion(wanted: str, names: Sequence[str]) -> str:
    """A sentence that offers the nearest of `names` or, if none is near, lists them."""
    by_folded = {name.casefold(): name for name in names}
    nearest = difflib.get_close_matches(wanted.casefold(), by_folded, n=1)
    return f"Did you mean {by_folded[nearest[0]]!r}?" if nearest else f"Choose from {listing(names)}."


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the imports of an optional dependency."""
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = f'In glassnet\'s source folder, run: pip install ".[{extra}]"'
        raise GlassnetError(f"{purpose} needs the package {error.name}. {remedy}") from None
