"""Errors whose message tells the user what to change. The command line prints them without a traceback."""

import difflib
from collections.abc import Sequence

_NAMES_SHOWN = 12


class GlassnetError(ValueError):
    """The input or a setting is at fault, not the program."""


class SettingError(GlassnetError, TypeError):
    """A parameter has the wrong type or value. It is both kinds of error, as it is in scikit-learn."""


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
