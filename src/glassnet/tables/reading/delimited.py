"""CSV and its relatives. The layout comes from the head of the file; Polars parses the body."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import Path

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.tables.reading import formulas, numbers, quotes, separators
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
        self._body = [row.cells for row in self.head.body if any(row.cells)]
        self.header, self.notes = self._full_header(), [*text.notes, *self.head.notes(self.unit)]
        self.layout = [separators.describe(self.separator)]
        self.layout += [text.encoding] * (text.encoding != "UTF-8") + self.head.describe(self.unit)
        if self.separator == ONE_COLUMN and options.header is None and not expected:
            self._refuse_prose()

        self.first_line = self.head.body[0].line if self.head.body else 1
        self._csv: tuple[Path | bytes, str, int] = text.utf8, self.separator, self.first_line - 1
        self._misfits: dict[int, int] = {}  # The number of cells in each row that has too many or too few.
        self.columns = self._read_body()

    def _full_header(self) -> list[str]:
        widths = Counter(map(len, self._body))
        if self.head.header is None:
            return [""] * max(width for width in widths if widths[width] > 1 or width == len(self._body[0]))
        names = self.head.header.cells
        if widths[len(names) + 1] <= len(self._body) / 2:
            return names
        if not any(cells[-1] for cells in self._body if len(cells) > len(names)):
            return [*names, ""]
        # R and pandas print the names of the rows in a first column that has no header.
        has_row_names = len({cells[0] for cells in self._body}) == len(self._body)
        is_from_r = self.separator in ("\t", *ALIGNED) or self._text.head.startswith('"')
        return ["", *names] if has_row_names and is_from_r else names

    def _refuse_prose(self) -> None:
        lines = [self.header, *self._body]
        if (
            len(self.header[0].split()) > 6
            or sum(len(cells[0].split()) > 6 for cells in lines) > len(lines) / 2
        ):
            raise GlassnetError("It is running text, not a table. If it is a table, give its `separator`.")

    def _read_body(self) -> list[pl.Series]:
        if not self._body:
            return [pl.Series(dtype=pl.String) for _ in self.header]
        as_text: list[type[pl.DataType]] = [pl.String] * len(self.header)
        has_padded_quotes = re.search(f'{re.escape(self.separator)} +"', self._text.head[:100_000])
        if self.separator not in ALIGNED and not has_padded_quotes:
            if (plain := self._plain_dtypes()) != as_text:
                with suppress(pl.exceptions.PolarsError):
                    return self._scan(plain).collect().get_columns()
            with suppress(pl.exceptions.PolarsError):
                return self._scan(as_text).collect().get_columns()
        if not self._text.is_whole:
            raise pl.exceptions.ComputeError("An irregular file needs its whole text.")
        self._csv = self._regular_csv(), ",", 0
        return self._scan(as_text).collect().get_columns()

    def _plain_dtypes(self) -> list[type[pl.DataType]]:
        """Columns that start as plain numbers or booleans are parsed as such straight away."""
        if len(self.header) == 1:  # Only as text does an empty cell, "", differ from a blank line.
            return [pl.String]
        dtypes: list[type[pl.DataType]] = []
        for _, *sample in islice(zip_longest(self.header, *self._body, fillvalue=""), len(self.header)):
            marker = self.marker or next((word for word in ("NA", "?") if word in sample), "")
            dtype = _plain_dtype([cell for cell in sample if cell and cell != marker])
            self.marker = marker if dtype else self.marker  # Polars takes one marker for a column.
            dtypes.append(dtype or pl.String)
        return dtypes

    def _scan(self, dtypes: Sequence[type[pl.DataType]]) -> pl.LazyFrame:
        content, separator, skipped = self._csv
        schema = {f"column_{index}": dtype for index, dtype in enumerate(dtypes)}
        return pl.scan_csv(
            content,
            has_header=False,
            separator=separator,
            skip_lines=skipped,
            schema=schema,
            null_values={name: self.marker for name in schema if self.marker and schema[name] != pl.String}
            or None,
            missing_columns="insert",
            glob=False,
        )

    def _regular_csv(self) -> bytes:
        """The body again, with proper quotes and even rows, which Polars insists on."""
        width, regular = len(self.header), io.StringIO()
        writer = csv.writer(regular, lineterminator="\n")
        for row, (_, cells) in enumerate(records(self._text.head, self.separator, self.first_line)):
            # Between runs of spaces an empty cell leaves no trace, so a short row is unclear too.
            if "".join(cells[width:]).strip() or (self.separator in ALIGNED and 0 < len(cells) < width):
                self._misfits[row] = len(cells)
            writer.writerow(cells[:width] + [""] * (width - len(cells)) if cells or width > 1 else [])
        return regular.getvalue().encode()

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
            frame = self._scan([pl.String] * len(self.header)).select(pl.nth(parsed)).collect()
            texts = dict(zip(parsed, frame, strict=True))
        return [texts.get(index, self.columns[index]) for index in indices]

    def unescaped(self, cells: pl.Series) -> pl.Series:
        return formulas.restored(cells) if cells.dtype == pl.String else cells

    def line(self, row: int) -> int:
        return self.first_line + row + self._breaks_above[row]

    @cached_property
    def _breaks_above(self) -> pl.Series:
        """For each row, the line breaks inside the cells above it."""
        cells = pl.DataFrame(self.columns).select(pl.col(pl.String).str.count_matches("\n", literal=True))
        breaks = (
            cells.sum_horizontal() if cells.width else pl.zeros(len(self.columns[0]), pl.UInt32, eager=True)
        )
        return breaks.cum_sum() - breaks

    def decimal_mark(self) -> str | None:
        fractions = (_FRACTION.fullmatch(cell) for cells in self._body[:20] for cell in cells[:200])
        marks = {fraction[1] for fraction in fractions if fraction}
        return marks.pop() if len(marks) == 1 else None

    def has_separators(self, row: int) -> bool:
        return self.separator not in ALIGNED and self.separator in self._lines[self.line(row) - 1]

    @cached_property
    def _lines(self) -> pl.Series:
        return pl.read_lines(self._text.utf8, glob=False).to_series()


def _plain_dtype(sample: Sequence[str]) -> type[pl.DataType] | None:
    is_boolean = sample and all(cell.lower() in ("true", "false") for cell in sample)
    return pl.Boolean if is_boolean else numbers.plain_dtype(sample)
