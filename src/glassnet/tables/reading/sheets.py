"""Choosing the sheet of a workbook that holds the data, rather than a cover, notes or a codebook."""

from collections.abc import Sequence
from functools import cached_property

import fastexcel
import polars as pl

from glassnet.errors import GlassnetError, listing, suggestion
from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.names import find_column, name_key

_FEW_ROWS, _MANY_ROWS = 20, 200
_TEXT_WEIGHT = 0.25  # Of a cell of words, against one with a number or a date.


class SheetText:
    def __init__(self, book: fastexcel.ExcelReader, name: str) -> None:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        self.name, self.cells, self.is_visible = name, pl.DataFrame(sheet), sheet.visible == "visible"
        self.first_column = min((column.absolute_index for column in sheet.selected_columns), default=0)
        self.is_table = self.cells.width > 1 and self.cells.height > _FEW_ROWS

    @cached_property
    def top_rows(self) -> list[set[str]]:
        return [{name_key(cell) for cell in row if cell} for row in self.cells.head(50).iter_rows()]

    @cached_property
    def share_of_values(self) -> float:
        cells = self.cells.head(1000)
        values = sum(int(column.str.contains(r"^\W{0,2}\d").sum()) for column in cells)
        return values / max(sum(column.count() for column in cells), 1)

    @cached_property
    def weight(self) -> float:
        share = self.share_of_values
        return sum(column.count() for column in self.cells) * (share + (1 - share) * _TEXT_WEIGHT)

    def describes(self, other: "SheetText") -> bool:
        """Whether one of its columns lists the names of a longer sheet's columns."""
        names = max(other.top_rows[:10], key=len, default=set())
        if other.cells.height <= self.cells.height or len(names) < 3:
            return False
        columns = (column.drop_nulls().head(5000) for column in self.cells[:, :5])
        return any(len(names.intersection(map(name_key, column))) > 0.7 * len(names) for column in columns)


def choose_sheet(
    book: fastexcel.ExcelReader, wanted: str | int | None, expected: Expected
) -> tuple[SheetText, list[str]]:
    """The sheet, and a note if the choice was not plain."""
    names: Sequence[str] = book.sheet_names
    if wanted is not None:
        try:
            names = [find_column(str(wanted), names)]
        except GlassnetError:
            raise GlassnetError(f"There is no sheet {wanted!r}. {suggestion(str(wanted), names)}") from None
    known, sheets = set(map(name_key, expected)), list[SheetText]()
    for name in names:
        sheet = SheetText(book, name)
        if len(names) == 1 or (sheet.is_visible and known and any(known <= row for row in sheet.top_rows)):
            return sheet, []
        sheets.append(sheet)
        is_long = sheet.is_visible and sheet.is_table and sheet.cells.height > _MANY_ROWS
        if is_long and not known and sheet.share_of_values > 0.25:
            break  # The sheets after it need not be loaded.
    sheets = [sheet for sheet in sheets if sheet.is_visible] or sheets
    data = [sheet for sheet in sheets if not any(map(sheet.describes, sheets))]
    fullest = max(data, key=lambda sheet: sheet.weight)
    tables = (
        sheet
        for sheet in data
        if sheet.is_table and (sheet.share_of_values >= 0.5 or sheet.weight > fullest.weight / 2)
    )
    chosen = next(tables, fullest)
    passed = [sheet.name for sheet in sheets[: sheets.index(chosen)] if sheet.is_table]
    note = f"Read sheet {chosen.name!r}, and took {listing(passed)} for notes. `sheet` chooses another."
    return chosen, [note] * bool(passed)
