"""Finding the rows below the header that are not data: blanks, repeated headers, details, totals and notes."""

import re
from itertools import groupby

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.tables.reading import totals
from glassnet.tables.reading.details import count_details, data_columns
from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.grid import Grid
from glassnet.tables.reading.header import Head, known_levels
from glassnet.tables.reading.names import folded
from glassnet.tables.reading.shapes import is_value, shape

BLANK, EMPTY = "blank", "no values"  # A line with nothing on it, and one with nothing between its separators.
PADDING = "no values, below the last row of data"
HEADER, DETAILS = "the header again", "units or other details of the columns"
TOTAL, NOTE = "a total or summary", "a title or note"

_TAIL = 40  # Rows at the end among which footnotes are looked for.
_MOST_LABELS = 3
_MOST_SUMMARIES = 6  # Rows such as a standard deviation, below a total or a mean.
_NOTE = re.compile(
    r"(?i)#(\s|$)|//\s|```|©|(sources?|notes?|quelle|fuente|fonte)\s*:|\(?\d+ rows?( affected)?\)?$"
)
_TOTAL = re.compile(r"(?i)((grand |sub-?)?totals?|totaa?le?|sum|summe|gesamt|insgesamt)\s*:?")
_RULE = re.compile(r"[:+]?[-=_~─═]{3,}[-=+:]*|\*{6,}")


def find_clutter(grid: Grid, head: Head, expected: Expected) -> dict[int, str]:
    """The rows to leave out, and why. For a model's predictions, a row that might be data is kept."""
    judge = _Judge(grid, head, expected)
    rows = judge.suspects()
    reasons = {row: reason for row, cells in rows.items() if (reason := judge.anywhere(row, cells))}
    if head.header and not grid.skipped:
        reasons |= {row: DETAILS for row in judge.details(head) if reasons.get(row) in (None, NOTE)}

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
        shapes = data_columns([row.cells for row in head.body if any(row.cells)])
        self.shapes = {index: usual for index, usual in shapes.items() if index < self.width}
        self.values = list(self.shapes)
        self.levels = known_levels(expected)

    def suspects(self) -> dict[int, list[str]]:
        """The cells of the few rows worth a look: the first, the last, and those without numbers."""
        columns = self.grid.columns
        rows = {*range(min(2, self.height)), *range(max(self.height - _TAIL, 0), self.height)}
        if not any(column.dtype.is_numeric() and not column.has_nulls() for column in columns):
            # Each column is searched only where those before it lack data. Parsed ones are the quickest.
            first, *others = sorted(
                self.values[:8] or [self.width - 1], key=lambda index: columns[index].dtype == pl.String
            )
            lacking = self._lacks_data(first, columns[first]).arg_true()
            for index in others:
                if len(lacking):
                    lacking = lacking.filter(self._lacks_data(index, columns[index][lacking]))
            rows.update(lacking)
        chosen = sorted(rows)
        frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})[chosen]
        cells = (
            [str("" if cell is None else cell).strip("\ufeff \t\xa0") for cell in row] for row in frame.rows()
        )
        return dict(zip(chosen, cells, strict=True))

    def _lacks_data(self, index: int, column: pl.Series) -> pl.Series:
        if column.dtype != pl.String:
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

    def details(self, head: Head) -> list[int]:
        rows = {
            n: row.cells + [""] * (self.width - len(row.cells))
            for n, row in enumerate(head.body[:80])
            if any(row.cells)
        }
        levels = self.levels if self.predicting else None
        return list(rows)[: count_details(self.grid.header, list(rows.values()), self.shapes, levels)]

    def is_other_header(self, cells: list[str]) -> bool:
        words = {cells[index] for index in self.values if shape(cells[index]) == "text"}
        return len(words) > 1 and not any(map(is_value, cells)) and not self.predicting

    def is_total(self, row: int, cells: list[str], reasons: dict[int, str]) -> bool:
        """The less its place and its label set a row apart, the more of its digits must add up."""
        if row < 2 or self.width == 1 or not self._is_labelled_once(row, cells):
            return False
        labels = [cell for cell in cells[:200] if shape(cell) == "text"]
        if len(labels) == 1 and _TOTAL.fullmatch(labels[0]):
            return True
        is_odd = (
            self._lacks_cells(row, cells) or self._is_misplaced(cells) or reasons.get(row - 1) is not None
        )
        if not is_odd and not (labels and row > 2):
            return False
        columns = [
            self.grid.columns[index]
            for index, usual in self.shapes.items()
            if usual == "number" and shape(cells[index]) == "number"
        ]
        skipped = [other for other in reasons if other < row]
        if totals.agreeing_digits(columns, row, skipped, mean=False) >= (2 if is_odd else 3):
            return True
        return bool(labels) and totals.agreeing_digits(columns, row, skipped, mean=True) >= (
            3 if is_odd else 6
        )

    def _is_labelled_once(self, row: int, cells: list[str]) -> bool:
        """Whether no other row has any of its labels."""
        labels = [(index, cell) for index, cell in enumerate(cells[:200]) if shape(cell) == "text"]
        return len(labels) <= _MOST_LABELS and all(
            folded(label) not in self.levels and (self.grid.columns[index] == label).sum() <= 1
            for index, label in labels
        )

    def _lacks_cells(self, row: int, cells: list[str]) -> bool:
        """Whether it is blank where the first rows never are."""
        above = self.sample[: min(row, max(len(self.sample) - 5, 2))]
        blanks = [index for index, cell in enumerate(cells[:200]) if not cell]
        return any(all(any(other[index : index + 1]) for other in above) for index in blanks)

    def _is_misplaced(self, cells: list[str]) -> bool:
        """Whether it starts with a word where the data have a date or a number."""
        return 0 in self.values and shape(cells[0]) == "text"

    def footer(self, rows: dict[int, list[str]], reasons: dict[int, str]) -> dict[int, str]:
        """What follows the last row of data."""
        found: dict[int, str] = {}
        doubtful: dict[int, str] = {}  # Notes if a gap sets them apart, and otherwise short rows.
        summaries: dict[int, str] = {}  # Data, unless there is a total above them.
        row = self.height - 1
        while row in rows:
            cells = rows[row]
            filled = [cell for cell in cells if cell]
            if reasons.get(row) in (BLANK, EMPTY):
                if not summaries:
                    found |= doubtful | {row: PADDING if self.predicting and reasons[row] == EMPTY else BLANK}
                    doubtful.clear()
            elif row in reasons:
                pass
            elif not filled:
                break
            elif self.is_total(row, cells, reasons):
                found |= doubtful | summaries | {row: TOTAL}
                doubtful, summaries = {}, {}
            elif not summaries and self._is_footnote(row, cells, filled):
                found |= doubtful | {row: NOTE}
                doubtful.clear()
            elif not summaries and self._may_be_footnote(row, cells, filled):
                doubtful[row] = NOTE
            elif len(summaries) < _MOST_SUMMARIES and self._may_be_summary(row, cells):
                summaries[row] = TOTAL
            else:
                break
            row -= 1
        return found

    def _words_for_values(self, cells: list[str]) -> int:
        """How many words it has where values belong, if it has no value but perhaps a footnote's number."""
        own = [cells[index] for index in self.values if index]
        return (
            0 if any(map(is_value, own)) else sum(len(cell.split()) for cell in own if shape(cell) == "text")
        )

    def _may_be_summary(self, row: int, cells: list[str]) -> bool:
        return any(shape(cell) == "text" for cell in cells[:2]) and self._is_labelled_once(row, cells)

    def _may_be_footnote(self, row: int, cells: list[str], filled: list[str]) -> bool:
        if self.predicting and " " not in filled[0] and (self.width == 1 or self.grid.has_separators(row)):
            return False
        is_short = len(filled) <= self.width / 2
        if self._words_for_values(cells) and not self.predicting:
            return True
        if self.is_prose(cells):
            return is_short or bool(cells[0] and 0 in self.values)
        # Such as "Rows exported,120".
        is_odd = self._is_misplaced(cells) or (
            is_short and self._lacks_cells(row, cells) and not self.predicting
        )
        return is_odd and shape(cells[0]) == "text" and self._is_labelled_once(row, cells)

    def _is_footnote(self, row: int, cells: list[str], filled: list[str]) -> bool:
        if row == 0 or folded(filled[0]) in self.levels or shape(filled[0]) != "text":
            return False
        usual = [
            above[0] for above in self.sample[:row] if above[0] != cells[0] and sum(map(bool, above)) > 1
        ]
        if _NOTE.match(cells[0]) and (self.is_prose(cells) or ":" in cells[0]):
            return not any(map(_NOTE.match, usual)) and (self.width > 1 or bool(self.values))
        is_misplaced = (
            self._is_misplaced(cells) and not any(map(str.isdigit, cells[0])) and not self.predicting
        )
        if is_misplaced and self._lacks_cells(row, cells) and self._is_labelled_once(row, cells):
            return True  # Such as "Closing balance,,1200".
        if not cells[0] and len(filled) == 1 and self._words_for_values(cells) > 2 and not self.predicting:
            return True
        if self.predicting and 0 not in self.values and self.grid.has_separators(row):
            return False
        is_sentence = len(cells[0].split()) > max([2, *(len(cell.split()) + 1 for cell in usual)])
        return is_sentence and self.is_prose(cells) and (bool(self.values) or len(filled) < self.width)
