"""Finding the rows below the header that are not data: blanks, repeated headers, units, totals and notes."""

import re
from functools import reduce
from itertools import groupby
from operator import and_

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.grid import Grid
from glassnet.tables.reading.header import Head, is_unit, known_levels
from glassnet.tables.reading.names import folded
from glassnet.tables.reading.shapes import is_value, shape, value_columns

BLANK, EMPTY = "blank", "no values"  # A line with nothing on it, and one with nothing between its separators.
PADDING = "no values, below the last row of data"
HEADER, UNITS, TOTAL, NOTE = "the header again", "units", "a total", "a title or note"

_TAIL = 40  # Rows at the end among which footnotes are looked for.
_NOTE = re.compile(
    r"(?i)#(\s|$)|//\s|```|©|(sources?|notes?|quelle|fuente|fonte)\s*:|\(?\d+ rows?( affected)?\)?$"
)
_TOTAL = re.compile(r"(?i)((grand |sub-?)?totals?|totaa?le?|sum|summe|gesamt|insgesamt)\s*:?")
_RULE = re.compile(r"[:+]?[-=]{3,}[-=+:]*")


def find_clutter(grid: Grid, head: Head, expected: Expected) -> dict[int, str]:
    """The rows to leave out, and why. For a model's predictions, a row that might be data is kept."""
    judge = _Judge(grid, head, expected)
    rows = judge.suspects()
    reasons = {row: reason for row, cells in rows.items() if (reason := judge.anywhere(row, cells))}
    first = 1 if reasons.get(0) == BLANK else 0
    if head.header and first in rows and first not in reasons and judge.is_units(rows[first]):
        reasons[first] = UNITS

    for repeat in [row for row, reason in reasons.items() if reason == HEADER]:
        row = repeat - 1  # A table's title, and the gap above it, come with its header.
        while row in rows and reasons.get(row) != HEADER and (row in reasons or judge.is_title(rows[row])):
            reasons[row] = BLANK if not any(rows[row]) else reasons.get(row, NOTE)
            row -= 1

    reasons |= judge.footer(rows, reasons)
    for row, cells in rows.items():
        if row not in reasons and row - 1 in reasons and judge.is_other_header(cells):
            raise GlassnetError(f"A second table starts on {grid.place(row)}. Give each table its own file.")
    return {row: reason for row, reason in sorted(reasons.items()) if reason != EMPTY or not expected}


def describe(grid: Grid, clutter: dict[int, str]) -> list[str]:
    by_reason = groupby(sorted(clutter, key=clutter.__getitem__), clutter.__getitem__)
    return [f"Left out {grid.places(list(rows))}: {reason}." for reason, rows in by_reason if reason != BLANK]


class _Judge:
    def __init__(self, grid: Grid, head: Head, expected: Expected) -> None:
        self.grid, self.predicting = grid, bool(expected)
        self.height, self.width = len(grid.columns[0]), len(grid.columns)
        self.names = [folded(name) for name in grid.header if name]
        self.sample = [row.cells for row in head.body[:40] if any(row.cells)]
        self.values = [index for index in value_columns(self.sample) if index < self.width]
        self.levels = known_levels(expected)

    def suspects(self) -> dict[int, list[str]]:
        """The cells of the few rows worth a look: the first, the last, and those without numbers."""
        columns = self.grid.columns
        rows = {*range(min(2, self.height)), *range(max(self.height - _TAIL, 0), self.height)}
        if not any(column.dtype.is_numeric() and not column.has_nulls() for column in columns):
            lacking = [self._lacks_data(index) for index in self.values[:8] or [self.width - 1]]
            rows.update(reduce(and_, lacking).arg_true())
        chosen = sorted(rows)
        frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})[chosen]
        cells = (
            [str("" if cell is None else cell).strip("\ufeff \t\xa0") for cell in row] for row in frame.rows()
        )
        return dict(zip(chosen, cells, strict=True))

    def _lacks_data(self, index: int) -> pl.Series:
        if (column := self.grid.columns[index]).dtype != pl.String:
            return column.is_null()
        data = r"^[^#a-z]{0,5}[0-9]|^[A-Z][a-z]+ [0-9]+,|(?i)^(true|false)$" if self.values else r"[^\s=:-]"
        name = pl.escape_regex(self.grid.header[index])
        return (~column.str.contains(data) | column.str.contains(rf"(?i)^\W*{name}\s*$")).fill_null(True)

    def anywhere(self, row: int, cells: list[str]) -> str | None:
        filled = [cell for cell in cells if cell]
        if not filled:
            if self.width > 1:
                return EMPTY if self.grid.has_separators(row) else BLANK
            return None if self.grid.columns[0][row] == "" else EMPTY
        if len(filled) == len(self.names) and all(map(str.__eq__, map(folded, filled), self.names)):
            return None if self.width == 1 and not self.values else HEADER
        if all(map(_RULE.fullmatch, filled)) and (row == 0 or len(filled) < self.width):
            return BLANK if self.width > 1 else None
        if self.is_prose(cells) and self.width > 1:
            if _NOTE.match(filled[0]) and (self.values or len(filled) < self.width):
                return NOTE
            is_misplaced = len(filled) == 1 and cells.index(filled[0]) == 0 and 0 in self.values
            if is_misplaced and not (self.predicting and self.grid.has_separators(row)):
                return NOTE
        return None

    def is_prose(self, cells: list[str]) -> bool:
        """Whether a row starts with text that is no known label, and has no number where numbers belong."""
        start = next((cell for cell in cells if cell), "")
        is_text = shape(start) == "text" or bool(_NOTE.match(start))
        has_values = any(is_value(cells[index]) and not _NOTE.match(cells[index]) for index in self.values)
        return is_text and not has_values and folded(start) not in self.levels

    def is_title(self, cells: list[str]) -> bool:
        return self.width > 1 and self.is_prose(cells) and sum(map(bool, cells)) <= self.width / 2

    def is_units(self, cells: list[str]) -> bool:
        atop = [cells[index] for index in self.values if cells[index]]
        if not atop or any(map(is_value, atop)) or self.levels.intersection(map(folded, cells)):
            return False
        is_all_units = all(is_unit(cell) for cell in cells if cell)
        words = [cell for cell in atop if shape(cell) == "text"]
        return (is_all_units and bool(words)) if self.predicting else (is_all_units or len(set(words)) > 1)

    def is_other_header(self, cells: list[str]) -> bool:
        words = {cells[index] for index in self.values if shape(cells[index]) == "text"}
        return len(words) > 1 and not any(map(is_value, cells)) and not self.predicting

    def is_total(self, row: int, cells: list[str]) -> bool:
        labels = [(index, cell) for index, cell in enumerate(cells[:200]) if shape(cell) == "text"]
        if len(labels) != 1 or row < 2 or not _TOTAL.fullmatch(labels[0][1]) or self.width == 1:
            return False
        index, label = labels[0]
        return folded(label) not in self.levels and (self.grid.columns[index] == label).sum() <= 1

    def footer(self, rows: dict[int, list[str]], reasons: dict[int, str]) -> dict[int, str]:
        """What follows the last row of data."""
        found: dict[int, str] = {}
        doubtful: dict[int, str] = {}  # Notes if a gap sets them apart, and otherwise short rows.
        row = self.height - 1
        while row in rows:
            cells = rows[row]
            filled = [cell for cell in cells if cell]
            if reasons.get(row) in (BLANK, EMPTY):
                found |= doubtful | {row: PADDING if self.predicting and reasons[row] == EMPTY else BLANK}
                doubtful.clear()
            elif row in reasons:
                pass
            elif not filled:
                break
            elif self.is_total(row, cells):
                found[row] = TOTAL
            elif self._is_footnote(row, cells, filled):
                found |= doubtful | {row: NOTE}
                doubtful.clear()
            elif self._may_be_footnote(row, cells, filled):
                doubtful[row] = NOTE
            else:
                break
            row -= 1
        return found

    def _may_be_footnote(self, row: int, cells: list[str], filled: list[str]) -> bool:
        if self.predicting and " " not in filled[0] and (self.width == 1 or self.grid.has_separators(row)):
            return False
        return self.is_prose(cells) and (len(filled) <= self.width / 2 or bool(cells[0] and 0 in self.values))

    def _is_footnote(self, row: int, cells: list[str], filled: list[str]) -> bool:
        if row == 0 or folded(filled[0]) in self.levels or shape(filled[0]) != "text":
            return False
        usual = [
            above[0] for above in self.sample[:row] if above[0] != cells[0] and sum(map(bool, above)) > 1
        ]
        if _NOTE.match(cells[0]) and (self.is_prose(cells) or ":" in cells[0]):
            return not any(map(_NOTE.match, usual)) and (self.width > 1 or bool(self.values))
        if self.predicting and 0 not in self.values and self.grid.has_separators(row):
            return False
        is_sentence = len(cells[0].split()) > max([2, *(len(cell.split()) + 1 for cell in usual)])
        return is_sentence and self.is_prose(cells) and (bool(self.values) or len(filled) < self.width)
