"""Reading labels: one spelling for each, and missing only where that is what the user meant."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

import polars as pl

from glassnet.tables.reading import missing
from glassnet.tables.reading.names import folded

_INVISIBLE = {"\r\n": "\n", "\xa0": " ", "\u200b": "", "\ufeff": "", "\0": ""}
_AS_TYPED = str.maketrans("‘’“”–—", "''\"\"--", "\u200b\ufeff\0")  # Undoes a word processor.
_SAME_IN_ANY_CASE = ({"m", "f"}, {"y", "n"}, {"t", "f"})

# Plainly in no need of tidying, or of losing a spreadsheet's apostrophe.
is_tidy = re.compile(r"(?![ '])[ -~]*(?<! )").fullmatch


def tidied(cells: pl.Series) -> pl.Series:
    """Text without the differences that nobody can see."""
    if not cells.str.contains(r"^ |[^ -~]| $").any():
        return cells
    return cells.str.replace_many(_INVISIBLE).str.strip_chars().str.normalize("NFC")


def missing_words(sample: Sequence[str], markers_elsewhere: Collection[str], is_declared: bool) -> set[str]:
    """What is missing in this column. "NA" or "None" may be a label, so the number columns have a say."""
    words = {*missing.CERTAIN, *markers_elsewhere}
    if "+" in sample:
        words.discard("-")
    others = {cell for cell in sample if cell not in words and cell != "NA"} - {"YES", "NO"}

    def are_mostly(pattern: str) -> bool:
        return sum(bool(re.fullmatch(pattern, cell)) for cell in others) > len(others) / 2

    if are_mostly("[A-Z]{2}"):  # Namibia, or North America.
        return words - {"NA"}
    return words if is_declared or markers_elsewhere or are_mostly("[A-Z]{2,5}") else words | {"NA"}


def commonest_spellings(labels: Sequence[str], count: Callable[[], pl.DataFrame]) -> dict[str, str]:
    """For each of `labels` that differs from a commoner one only by spaces, case or a full stop, that one.

    `count` gives each label beside its count. It is called only if that is needed.
    """
    groups = defaultdict(list)
    for label in labels:
        groups[spelling_key(label)].append(label)
    if len(groups) == len(labels):
        return {}
    counts = dict(count().rows())
    is_flag = any(groups.keys() <= pair for pair in _SAME_IN_ANY_CASE)
    merged: dict[str, str] = {}
    for key, spellings in groups.items():
        commonest, *others = sorted(spellings, key=lambda label: (-counts[label], label))
        is_code = len(key) <= 2 and key not in ("no", "ok", "ja", "si") and not is_flag
        # Codes such as "a" and "A", or "Aa" and "AA", are different things if both are common.
        merged |= {
            label: commonest
            for label in others
            if not (is_code and counts[label] > max(counts[commonest] / 10, 1))
        }
    return merged


def spelling_key(label: str) -> str:
    """The same text for labels that differ only by spaces, case, typography or a final full stop."""
    return re.sub(r"(?<=\w\w)\.$", "", folded(label.translate(_AS_TYPED)))
