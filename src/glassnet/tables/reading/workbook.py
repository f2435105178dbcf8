"""A sheet of an Excel workbook."""

import io
import re
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import fastexcel
import polars as pl

from glassnet.errors import GlassnetError, listing
from glassnet.tables.reading import limits, merged_cells, numbers
from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.grid import Grid
from glassnet.tables.reading.header import find_head
from glassnet.tables.reading.options import ReadOptions
from glassnet.tables.reading.records import Record
from glassnet.tables.reading.sheets import choose_sheet

_AS_NUMBERS: list[fastexcel.DType] = ["float", "boolean"]


def read_workbook(content: bytes, options: ReadOptions, expected: Expected) -> Grid:
    try:
        if content.startswith(b"PK"):
            _check_size(content)
        return Sheet(content, options, expected)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        raise GlassnetError("It is not a readable workbook: it is damaged, or has a password.") from error


def _check_size(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()), len(content))
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                with archive.open(name) as sheet:
                    start = sheet.read(2000)
                    # A sheet is loaded as a full rectangle. Formatting alone can stretch the one it declares.
                    if not 0 < _area(re.findall(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)', start)) < 10**7:
                        filled = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', start + sheet.read())
                        limits.check(_area(filled), limits.SHEET_CELLS, "cells up to a sheet's last value")


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    columns = map(merged_cells.column_number, {letters for letters, _ in cells})
    return max(columns, default=0) * max((int(row) for _, row in cells), default=0)


class Sheet(Grid):
    def __init__(self, content: bytes, options: ReadOptions, expected: Expected) -> None:
        book = fastexcel.read_excel(content)
        sheet, notes = choose_sheet(book, options.sheet, expected)
        name = sheet.name
        sources = merged_cells.source_rows(content, name, sheet.cells, sheet.first_column)
        # As text a number is rounded, and as a float a text is parsed. Only true numbers load as both
        # floats and booleans.
        with ThreadPoolExecutor(2) as pool:
            loaded = pool.map(partial(_load, content, name), _AS_NUMBERS)
        text, floats, truths = (merged_cells.filled_down(cells, sources) for cells in (sheet.cells, *loaded))
        rows = (Record(line, [cell or "" for cell in row]) for line, row in enumerate(text.iter_rows(), 1))
        self.head = find_head(rows, options.header, expected)
        self.header = self.head.header.cells if self.head.header else [""] * text.width
        self.layout = [f"Excel sheet {name!r}", *self.head.describe(self.unit)]
        self.notes = [*notes, *self.head.notes(self.unit)]
        if others := [other for other in book.sheet_names if other != name]:
            self.layout[0] += f" (`sheet` chooses {listing(others)})"

        self._above = self.head.body[0].line - 1 if self.head.body else text.height
        self.columns, self._numbers = [], []
        for cells, value, truth in zip(
            *(frame[self._above :] for frame in (text, floats, truths)), strict=True
        ):
            stored = value.set(truth.is_null() | cells.is_in(["true", "false"]).fill_null(False), None)
            is_numeric = stored.count() == cells.count() > 0
            self.columns.append(numbers.narrowed(stored) if is_numeric else _as_shown(cells))
            self._numbers.append(stored)

    def line(self, row: int) -> int:
        return self._above + row + 1

    def stored_numbers(self, index: int) -> pl.Series | None:
        return self._numbers[index] if self._numbers[index].count() else None


def _load(content: bytes, name: str, dtype: fastexcel.DType) -> pl.DataFrame:
    book = fastexcel.read_excel(content)  # Threads cannot share one.
    return pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype))


def _as_shown(cells: pl.Series) -> pl.Series:
    """Excel holds a time as a moment on its day zero, and a date as a midnight."""
    return cells.str.replace(r"^1899-12-3[01] (\d\d:)|^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}${2}")
