"""The steps from a path to a typed frame."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.tables.reading import clutter, limits
from glassnet.tables.reading.columns import Column
from glassnet.tables.reading.delimited import read_delimited
from glassnet.tables.reading.grid import Frame, Grid
from glassnet.tables.reading.names import as_expected, distinct_names, find_column
from glassnet.tables.reading.options import Expected, Kind, ReadOptions
from glassnet.tables.reading.parquet import PARQUET_SIGNATURE, read_parquet
from glassnet.tables.reading.sentinels import suspected_marker
from glassnet.tables.reading.source import open_source
from glassnet.tables.reading.table import Table

WORKBOOK_SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class Reading:
    """A table, and how it was read."""

    frame: pl.DataFrame
    notes: list[str]  # A sentence for each thing that the user should know.
    layout: str
    spellings: dict[str, str]  # How each column writes its numbers or dates, for `Expected`.

    def __init__(self, grid: Grid, options: ReadOptions, expected: Mapping[str, Expected]) -> None:
        self._grid = grid
        left_out = clutter.find_clutter(grid, grid.head, expected) if grid.head else {}
        grid.check_widths(list(left_out))
        self._left_out = list(left_out)
        if not expected and (not grid.columns or len(grid.columns[0]) == len(left_out)):
            raise GlassnetError("It has no rows of data. If its one line is data, give --header 0.")

        self._indices = self._name_columns(expected)
        self._types = {find_column(name, self._indices): kind for name, kind in options.types.items()}
        dropped = {find_column(str(name), self._indices) for name in options.drop}
        table = Table(grid, self._places, predicting=bool(expected))
        table.fill(self._columns([name for name in self._indices if name not in dropped], expected), options)

        self.frame = pl.DataFrame(table.values)
        self.notes = clutter.describe(grid, left_out) + table.notes
        self.spellings = table.spellings
        self.layout = ", ".join(grid.layout + ["decimal commas"] * ("," in table.conventions))

    @cached_property
    def suspected_markers(self) -> dict[str, float]:
        """Values such as -999 that seem to mean "missing", in columns that the user has not declared."""
        columns = (column for column in self.frame if column.dtype.is_numeric())
        suspects = {
            column.name: suspected_marker(column) for column in columns if column.name not in self._types
        }
        return {name: marker for name, marker in suspects.items() if marker is not None}

    def place(self, row: int) -> str:
        """Where a row of `frame` is in the file, such as "line 17"."""
        return self._places([row])

    def verbatim(self, names: Sequence[str]) -> pl.DataFrame:
        """These columns as the user wrote them, for the rows of `frame`."""
        names = list(dict.fromkeys(find_column(name, self._indices) for name in names))
        written = self._grid.written([self._indices[name] for name in names])
        columns = (self._grid.unescaped(self._kept(column)) for column in written)
        frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
        return frame.with_columns(pl.col(pl.String).replace("", None))

    def _name_columns(self, expected: Mapping[str, Expected]) -> dict[str, int]:
        """Each column's name and position. One with neither a name nor a value is just a stray separator."""
        grid = self._grid
        names = distinct_names(grid.unescaped(pl.Series(grid.header, dtype=pl.String)).to_list())
        used = [
            index
            for index, name in enumerate(names)
            if grid.header[index] or name in expected or not _is_blank(self._kept(grid.columns[index]))
        ]
        if not any(grid.header):  # Positions are all there is, so an empty column keeps its own.
            used = list(range(max(used, default=-1) + 1))
        return dict(zip(as_expected([names[index] for index in used], expected), used, strict=True))

    def _columns(self, names: Sequence[str], expected: Mapping[str, Expected]) -> list[Column]:
        grid = self._grid
        kinds = {name: column.kind for name, column in expected.items()} | self._types
        as_text = [self._indices[name] for name in names if kinds.get(name, "number") != "number"]
        written = dict(zip(as_text, grid.written(as_text), strict=True))
        columns = []
        for name in names:
            index = self._indices[name]
            cells, stored = self._kept(written.get(index, grid.columns[index])), grid.stored_numbers(index)
            if cells.dtype == pl.String and (is_long := cells.str.len_bytes() > limits.CELL_LENGTH).any():
                raise GlassnetError(
                    f"Column {name!r}, {self.place(is_long.arg_true()[0])}, {limits.CELL_TOO_LONG}"
                )
            stored = None if stored is None else self._kept(stored)
            columns.append(Column(name, cells, kinds.get(name), expected.get(name), stored, grid))
        return columns

    @cached_property
    def _rows(self) -> pl.Series:
        """For each row of `frame`, its row in the grid."""
        rows = pl.int_range(len(self._grid.columns[0]), dtype=pl.UInt32, eager=True)
        return rows.filter(~rows.is_in(self._left_out))

    def _kept(self, column: pl.Series) -> pl.Series:
        if not self._left_out:
            return column
        height = len(column) - len(self._left_out)
        return column.head(height) if self._left_out[0] == height else column.gather(self._rows)

    def _places(self, rows: Sequence[int]) -> str:
        return self._grid.places(self._rows.gather(list(rows)).to_list())


def _is_blank(column: pl.Series) -> bool:
    return not column.count() or (column.dtype == pl.String and not column.str.contains(r"\S").any())


def read(
    path: str | os.PathLike[str], options: ReadOptions, expected: Mapping[str, Expected] | None = None
) -> Reading:
    """Read a table. With a model's `expected` columns, they decide the types, and no row of data is lost."""
    with naming_file(path):
        return Reading(_read_grid(path, options, expected or {}), options, expected or {})


@contextmanager
def naming_file(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except GlassnetError as error:
        raise GlassnetError(f"{'stdin' if path == '-' else path}: {error}") from error.__cause__


def read_frame(frame: pl.DataFrame, expected: Mapping[str, Expected] | None = None) -> Reading:
    """Read the text in a frame as that of a file would be read. Its columns keep their names."""
    stand_ins = dict(zip(frame.columns, distinct_names(frame.columns), strict=True))
    expected = {stand_ins[name]: column for name, column in (expected or {}).items()}
    reading = Reading(Frame(frame.rename(stand_ins)), ReadOptions(), expected)
    reading.frame.columns = frame.columns
    reading.spellings = {
        name: reading.spellings[key] for name, key in stand_ins.items() if key in reading.spellings
    }
    return reading


def _read_grid(path: str | os.PathLike[str], options: ReadOptions, expected: Mapping[str, Expected]) -> Grid:
    source = open_source(path)
    if source.head.startswith(WORKBOOK_SIGNATURES):
        from glassnet.tables.reading.workbook import read_workbook

        return read_workbook(source.whole(), options, expected)
    if source.head.startswith(PARQUET_SIGNATURE):
        return read_parquet(source)
    return read_delimited(source, options, expected)


def read_table(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    missing: Sequence[str | float] = (),
    types: Mapping[str, Kind] | None = None,
    drop: Sequence[str] = (),
    sheet: str | int | None = None,
    dates: str | None = None,
) -> pl.DataFrame:
    """Read a CSV, TSV, space-aligned, Parquet or xlsx file, gzipped or not, as a typed frame. "-" is stdin.

    The layout and the types are worked out from the file. Damaged cells and lines left out are reported as
    warnings. A file that can be read in two ways raises GlassnetError, which names the option to give.

    Parameters
    ----------
    separator : one character, or "tab" or "space".
    decimal : "." or ",".
    encoding : needed only if it is not UTF-8, UTF-16 or Windows-1252.
    header : the header's line, from 1, or 0 if there is none. Columns are then named "#1", "#2", ...
    missing : more markers of missing values, such as -200.
    types : "number", "category", "boolean", "date" or "time", for some of the columns.
    drop : columns to leave out.
    sheet : a sheet's name, or its position from 1.
    dates : "day-first", "month-first" or "year-first".
    """
    options = ReadOptions(separator, decimal, encoding, header, missing, types or {}, drop, sheet, dates)
    reading = read(path, options)
    for note in reading.notes:
        warnings.warn(note, stacklevel=2)
    return reading.frame
