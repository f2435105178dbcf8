"""Naming columns, and finding them by name."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from glassnet.errors import GlassnetError, suggestion

_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])[ _.-]+(?=[^\W_])")


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def name_key(name: str) -> str:
    """The same text for "Bill length", "bill_length" and "bill.length"."""
    return _BETWEEN_WORDS.sub(" ", folded(name))


def match_names(wanted: Collection[str], names: Sequence[str]) -> dict[str, str]:
    """For each wanted name that is among `names`, its spelling there.

    It may have other spaces and case, or else other marks between its words if that leaves no doubt.
    """
    present = set(names)
    found = {name: name for name in wanted if name in present}
    for key in folded, name_key:
        if len(found) == len(wanted):
            break
        taken, seeking, offered = set(found.values()), defaultdict(list), defaultdict(list)
        for name in wanted:
            if name not in found:
                seeking[key(name)].append(name)
        for name in names:
            if name not in taken:
                offered[key(name)].append(name)
        for text, own in seeking.items():
            if offered[text] and (key is folded or len(own) == len(offered[text]) == 1):
                found[own[0]] = offered[text][0]
    return {name: found[name] for name in wanted if name in found}


def find_column(wanted: str, names: Iterable[str]) -> str:
    """The column with this name in any spelling, or else at this position, from 1."""
    names = list(names)
    if wanted in names:
        return wanted
    if found := match_names([wanted], names):
        return found[wanted]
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
