"""CSV and its relatives. The layout comes from the head of the file; Polars parses the body."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice, zip_longest

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.tables.reading import formulas, numbers, quotes, separators
from glassnet.tables.reading.csv_rows import CsvRows
from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.grid import Grid
from glassnet.tables.reading.header import Head, find_head
from glassnet.tables.reading.options import ReadOptions
from glassnet.tables.reading.records import ALIGNED, ONE_COLUMN, records
from glassnet.tables.reading.source import FileContent
from glassnet.tables.reading.text import Text, text_in_place, whole_text

_FRACTION = re.compile(r"-?\d+([.,])(?:\d\d?|\d{4,})")


def read_delimited(source: FileContent, options: ReadOptions, expected: Expected) -> "Delimited":
    if (text := text_in_place(source, options.encoding)) and not quotes.uses_backslashes(source.content):
        with suppress(pl.exceptions.PolarsError):  # Further down, the file is not as plain as its head.
            return Delimited(text, options, expected)
    text = whole_text(source, options.encoding)
    if quotes.uses_backslashes(text.utf8):
        standard = quotes.standardised(text.head)
        text = replace(text, head=standard, utf8=standard.encode())
    return Delimited(text, options, expected)


class Delimited(Grid):
    head: Head
    separator: str
    unit = "line"

    def __init__(self, text: Text, options: ReadOptions, expected: Expected) -> None:
        self._text, self.encoding = text, text.encoding
        self.separator = separators.find_separator(text.head, options, expected)
        rows = records(text.head, self.separator, options.header or 1)
        self.head = find_head(rows, options.header, expected, aligned=self.separator in ALIGNED)
        self._first_rows = [row.cells for row in self.head.body if any(row.cells)]
        self.header, self.notes = self._full_header(), [*text.notes, *self.head.notes(self.unit)]
        self.layout = [separators.describe(self.separator)]
        self.layout += [text.encoding] * (text.encoding != "UTF-8") + self.head.describe(self.unit)
        if self.separator == ONE_COLUMN and options.header is None and not expected:
            self._refuse_prose()

        self.first_line = self.head.body[0].line if self.head.body else 1
        self._rows = CsvRows(text.utf8, self.separator, self.first_line - 1)
        self._misfits: dict[int, int] = {}  # The number of cells in each row that has too many or too few.
        self.columns = self._read_body()

    def _full_header(self) -> list[str]:
        widths = Counter(map(len, self._first_rows))
        if self.head.header is None:
            return [""] * max(
                width for width in widths if widths[width] > 1 or width == len(self._first_rows[0])
            )
        names = self.head.header.cells
        if widths[len(names) + 1] <= len(self._first_rows) / 2:
            return names
        if not any(cells[-1] for cells in self._first_rows if len(cells) > len(names)):
            return [*names, ""]
        # R and pandas print the names of the rows in a first column that has no header.
        has_row_names = len({cells[0] for cells in self._first_rows}) == len(self._first_rows)
        is_from_r = self.separator in ("\t", *ALIGNED) or self._text.head.startswith('"')
        return ["", *names] if has_row_names and is_from_r else names

    def is_headed_plainly(self) -> bool:
        """Whether any file with the same first line has the same header and separator."""
        header = self.head.header
        return header is not None and header.line == 1 and self.separator not in (ONE_COLUMN, *ALIGNED)

    def _refuse_prose(self) -> None:
        lines = [self.header, *self._first_rows]
        if (
            len(self.header[0].split()) > 6
            or sum(len(cells[0].split()) > 6 for cells in lines) > len(lines) / 2
        ):
            raise GlassnetError("It is running text, not a table. If it is a table, give its `separator`.")

    def _read_body(self) -> list[pl.Series]:
        if not self._first_rows:
            return [pl.Series(dtype=pl.String) for _ in self.header]
        has_padded_quotes = re.search(f'{re.escape(self.separator)} +"', self._text.head[:100_000])
        if self.separator not in ALIGNED and not has_padded_quotes:
            with suppress(pl.exceptions.PolarsError):
                return self._parse()
        if not self._text.is_whole:
            raise pl.exceptions.ComputeError("An irregular file needs its whole text.")
        self._rows, self._misfits = self._rows.regular(len(self.header))
        return self._parse()

    def _parse(self) -> list[pl.Series]:
        if set(dtypes := self._plain_dtypes()) != {pl.String}:
            with suppress(pl.exceptions.PolarsError):
                columns = self._rows.scan(dtypes, self.marker, self.parsed_mark).collect().get_columns()
                texts = [cells for cells in columns if cells.dtype == pl.String]
                # Among decimal commas Polars takes a point for one too, though 1.234 is a thousand there.
                if self.parsed_mark == "." or not self._rows.has_points_outside(texts):
                    return columns
        return self._as_text().collect().get_columns()

    def _as_text(self) -> pl.LazyFrame:
        return self._rows.scan([pl.String] * len(self.header))

    def _plain_dtypes(self) -> list[type[pl.DataType]]:
        """Columns that start and end as plain numbers or booleans are parsed as such straight away."""
        if (width := len(self.header)) == 1:  # Only as text does an empty cell, "", differ from a blank line.
            return [pl.String]
        if self.separator != "," and self.decimal_mark() == ",":
            self.parsed_mark = ","
        dtypes: list[type[pl.DataType]] = []
        # A total or a footnote would fail the parsing at its very end, so the last rows have a say.
        rows = self.header, *self._first_rows, *self._rows.last_rows()
        padded = cache(self._rows.padded_columns)
        for index, (_, *sample) in enumerate(islice(zip_longest(*rows, fillvalue=""), width)):
            marker = self.marker or next((word for word in ("NA", "?") if word in sample), "")
            dtype = _plain_dtype([cell for cell in sample if cell and cell != marker], self.parsed_mark)
            if dtype and any(map(str.isdigit, sample)) and index in padded():
                dtype = None
            self.marker = marker if dtype else self.marker  # Polars takes one marker for a column.
            dtypes.append(dtype or pl.String)
        return dtypes

    def check_widths(self, left_out: Sequence[int]) -> None:
        if misfits := self._misfits.keys() - left_out:
            row = min(misfits)
            remedy = "Put quotes around any cell that contains the separator"
            if self._misfits[row] < len(self.header):
                remedy = "Write NA in its empty cells"
            raise GlassnetError(
                f"{self.place(row).capitalize()} has {self._misfits[row]} cells, but the table has {len(self.header)} "
                f"columns ({', '.join(self.layout)}). {remedy}, or give `separator` or `header`."
            )

    def written(self, indices: Sequence[int]) -> list[pl.Series]:
        parsed = sorted({index for index in indices if self.columns[index].dtype != pl.String})
        texts = {}
        if parsed:
            frame = self._as_text().select(pl.nth(parsed)).collect()
            texts = dict(zip(parsed, frame, strict=True))
        return [texts.get(index, self.columns[index]) for index in indices]

    def unescaped(self, cells: pl.Series) -> pl.Series:
        return formulas.restored(cells) if cells.dtype == pl.String else cells

    def line(self, row: int) -> int:
        return self.first_line + row + self._breaks_above[row]

    @cached_property
    def _breaks_above(self) -> pl.Series:
        """For each row, the line breaks inside the cells above it."""
        breaks = pl.zeros(len(self.columns[0]), pl.UInt32, eager=True)
        if self._rows.count_lines() != len(breaks):
            texts = (cells for cells in self.columns if cells.dtype == pl.String)
            breaks = sum(
                (cells.str.count_matches("\n", literal=True).fill_null(0) for cells in texts), breaks
            )
        return breaks.cum_sum() - breaks

    def decimal_mark(self) -> str | None:
        fractions = (_FRACTION.fullmatch(cell) for cells in self._first_rows[:20] for cell in cells[:200])
        marks = {fraction[1] for fraction in fractions if fraction}
        return marks.pop() if len(marks) == 1 else None

    def has_separators(self, row: int) -> bool:
        return self.separator not in ALIGNED and self.separator in self._lines[self.line(row) - 1]

    @cached_property
    def _lines(self) -> pl.Series:
        return pl.read_lines(self._text.utf8, glob=False).to_series()


def _plain_dtype(sample: Sequence[str], mark: str) -> type[pl.DataType] | None:
    if sample and all(cell.lower() in ("true", "false") for cell in sample):
        return pl.Boolean
    return None if numbers.may_start_codes(sample) else numbers.plain_dtype(sample, mark)
