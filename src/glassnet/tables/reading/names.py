"""Naming columns, and finding them by name."""

import re
import unicodedata
from collections.abc import Iterable

from glassnet.errors import GlassnetError, suggestion


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split()).casefold()


def find_column(wanted: str, names: Iterable[str]) -> str:
    """The column with this name, else this name but for spaces and case, else this position, from 1."""
    names = list(names)
    if wanted in names:
        return wanted
    for name in names:
        if folded(name) == folded(wanted):
            return name
    if (position := re.fullmatch(r"#?(\d+)", wanted.strip())) and 1 <= int(position[1]) <= len(names):
        return names[int(position[1]) - 1]
    raise GlassnetError(f"There is no column {wanted!r}. {suggestion(wanted, names)}")
