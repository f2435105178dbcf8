"""Choosing between readings of a column, such as 1.234 or 01/02/2024, that its own cells leave open."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Interpretation:
    """A column read in one way. Cells that cannot be read in that way are null."""

    values: pl.Series
    convention: str | None = None  # The decimal mark or the order of dates, if it makes a difference.
    spelling: str | None = None  # For a model to remember, such as "1.234,5 €" or "day-first".
    remark: str | None = None  # What the user should know, to follow the column's name.


def convention_of(spelling: str | None) -> str | None:
    example = (spelling or "").partition(" ")[0]
    if not example.startswith("1"):
        return example or None
    return example[-2] if example.endswith("5") else {"1,234": ".", "1.234": ","}.get(example)


def choose(
    candidates: Sequence[Interpretation],
    stored: str | None,
    witnesses: Sequence[tuple[str, str | None]],
    separator: str | None,
) -> Interpretation | None:
    """The reading that the rest of the file, or else the training file, supports.

    `stored` is the column's spelling in training. Each of `witnesses` is the convention that another
    column proves, and that column's spelling in training.
    """
    by_convention = {candidate.convention: candidate for candidate in candidates}
    relevant = [(now, convention_of(then)) for now, then in witnesses if now in by_convention]
    shown = {now for now, _ in relevant}
    trained = by_convention.get(convention_of(stored))
    if trained and relevant and all(now == then for now, then in relevant):
        return trained  # Written like the training file, which may have mixed two conventions.
    if len(shown) == 1:
        return by_convention[shown.pop()]
    if "." not in by_convention:
        return trained

    mark = "." if (by_convention["."].spelling or "").startswith("1234.5") else ","
    example = (stored or "").partition(" ")[0]
    if mark in example:
        return trained
    # Where the comma is the decimal mark, spreadsheets separate cells with semicolons.
    if separator == "," or (mark == "." and separator != ";"):
        return by_convention["."]
    if example:  # Another locale: the column still has fractions, or still has none.
        return by_convention[mark if example.endswith("5") else {".": ",", ",": "."}[mark]]
    return None
