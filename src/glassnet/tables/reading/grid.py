"""The cells of a file, in any format, before they are given a meaning."""

from collections.abc import Sequence

import polars as pl

from glassnet.tables.reading.header import Head


class Grid:
    """Every row below the header. A column is text, unless the format or a glance settles its type."""

    header: list[str]  # As written; blank where there is no name.
    columns: list[pl.Series]
    layout: list[str]
    notes: Sequence[str] = ()
    head: Head | None = None  # None if the format has no room for titles and footnotes.
    separator: str | None = None
    unit = "row"
    marker = ""  # What the nulls were written as, in columns that are already numbers.
    parsed_mark = "."  # And their decimal mark.
    skipped = 0  # The file's lines, or rows, that lie between the header and this piece of it.
    omits_empty_columns = False

    def line(self, row: int) -> int:
        return row + 1

    def place(self, row: int) -> str:
        return f"{self.unit} {self.skipped + self.line(row)}"

    def places(self, rows: Sequence[int]) -> str:
        """Such as "lines 4, 9, 12 and 80 more"."""
        shown = ", ".join(str(self.skipped + self.line(row)) for row in rows[:5])
        more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
        return f"{self.unit}{'s' * (len(rows) > 1)} {shown}{more}"

    def written(self, indices: Sequence[int]) -> list[pl.Series]:
        """These columns as the user wrote them."""
        return [self.columns[index] for index in indices]

    def unescaped(self, cells: pl.Series) -> pl.Series:
        """The cells, less what our own writer adds in this format."""
        return cells

    def stored_numbers(self, index: int) -> pl.Series | None:
        """Those cells of a text column that the file holds as numbers, beyond any doubt about their marks."""
        return None

    def decimal_mark(self) -> str | None:
        """The one that its first rows show beyond doubt."""
        return None

    def has_separators(self, row: int) -> bool:
        return True

    def check_widths(self, left_out: Sequence[int]) -> None:
        """Refuse a row of data whose cells cannot be matched to the columns."""


class Stored(Grid):
    """Columns that come with their names and types."""

    def __init__(self, columns: Sequence[pl.Series], layout: list[str]) -> None:
        self.header, self.layout = [column.name for column in columns], layout
        self.columns = [column.alias("cells") for column in columns]


class Frame(Grid):
    """A table that is in memory already. Its rows are numbered from 0, as in Python."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.header, self.columns, self.layout = frame.columns, frame.get_columns(), []

    def line(self, row: int) -> int:
        return row
