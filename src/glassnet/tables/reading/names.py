"""Naming columns, and finding them by name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from glassnet.errors import GlassnetError, suggestion


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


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


def are_positions(names: Collection[str]) -> bool:
    """Whether these are the names that columns get when a file has no header."""
    return bool(names) and all(re.fullmatch(r"#\d+", name) for name in names)


def distinct_names(header: Sequence[str]) -> list[str]:
    """Tidy names, with "#3" for a blank third name, and "x_2" for a second "x"."""
    tidy = [" ".join(unicodedata.normalize("NFC", name).split()) for name in header]
    taken, seen = set(tidy), Counter[str]()
    names = []
    for position, written in enumerate(tidy, 1):
        name = stem = written or f"#{position}"
        seen[stem] += 1
        while (not written or seen[stem] > 1) and name in taken:
            seen[stem] = max(seen[stem], 2) + (name != stem)
            name = f"{stem}_{seen[stem]}"
        taken.add(name)
        names.append(name)
    return names
