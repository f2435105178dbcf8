"""The steps from a path to a typed frame."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from glassnet.errors import GlassnetError, Notes
from glassnet.model.columns import Column, Kind
from glassnet.tables.reading import clutter, limits
from glassnet.tables.reading.columns import ColumnReader
from glassnet.tables.reading.delimited import read_delimited
from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.grid import Grid
from glassnet.tables.reading.missing import GivenMarkers
from glassnet.tables.reading.names import distinct_names, find_column
from glassnet.tables.reading.options import ReadOptions
from glassnet.tables.reading.parquet import PARQUET_SIGNATURE, read_parquet
from glassnet.tables.reading.source import open_source
from glassnet.tables.reading.table import Table

WORKBOOK_SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@dataclass
class Reading:
    """A typed table, and how it was read."""

    frame: pl.DataFrame
    names: list[str]  # Of all its columns, dropped ones too.
    declared: Collection[str] = ()  # The columns whose kind the user gave.
    markers: tuple[str, ...] = ()  # And the markers.
    notes: list[str] = field(default_factory=list)  # A sentence for each thing that the user should know.
    layout: str = "a frame"
    spellings: dict[str, str] = field(default_factory=dict)  # How each column writes its numbers or dates.
    aliases: dict[str, dict[str, str]] = field(default_factory=dict)  # How else each writes its labels.
    written: pl.DataFrame | None = None  # A frame, as it was before it was read.

    def place(self, row: int) -> str:
        """Where a row of `frame` is in its source, such as "line 17"."""
        return f"row {row}"

    def verbatim(self, names: Sequence[str]) -> pl.DataFrame:
        """These columns as the user wrote them, for the rows of `frame`."""
        assert self.written is not None
        return pl.DataFrame([self.written[name] for name in names])


class GridReading(Reading):
    def __init__(self, grid: Grid, options: ReadOptions, expected: Expected) -> None:
        self._grid = grid
        left_out = clutter.find_clutter(grid, grid.head, expected) if grid.head else {}
        grid.check_widths(list(left_out))
        self._left_out = list(left_out)
        if not expected and (not grid.columns or len(grid.columns[0]) == len(left_out)):
            raise GlassnetError("It has no rows of data. If its one line is data, give `header=0`.")

        self._indices = self._name_columns(expected)
        names = list(self._indices)
        known = expected.columns_among(names)
        types = {find_column(str(name), names): kind for name, kind in options.types.items()}
        dropped = {find_column(name, names) for name in options.drop}
        columns = self._columns([name for name in names if name not in dropped], types, known, options)
        table = Table(grid, self._places, predicting=bool(expected))
        table.fill(columns, options)
        super().__init__(
            pl.DataFrame(table.values),
            names,
            types.keys(),
            options.missing,
            clutter.describe(grid, left_out) + table.notes,
            ", ".join(grid.layout + ["decimal commas"] * ("," in table.conventions)),
            table.spellings,
            {column.name: column.aliases for column in columns if column.aliases},
        )

    def place(self, row: int) -> str:
        return self._places([row])

    def verbatim(self, names: Sequence[str]) -> pl.DataFrame:
        written = self._grid.written([self._indices[name] for name in names])
        columns = (self._grid.unescaped(self._kept(column)) for column in written)
        frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
        return frame.with_columns(pl.col(pl.String).replace("", None))

    def _name_columns(self, expected: Expected) -> dict[str, int]:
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
        return {names[index]: index for index in used}

    def _columns(
        self,
        names: Sequence[str],
        types: Mapping[str, Kind],
        known: Mapping[str, Column],
        options: ReadOptions,
    ) -> list[ColumnReader]:
        grid = self._grid
        kinds = {name: column.kind for name, column in known.items()} | dict(types)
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
            given = GivenMarkers(options.missing + (known[name].markers if name in known else ()))
            columns.append(ColumnReader(name, cells, kinds.get(name), known.get(name), stored, grid, given))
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


def read(path: str | os.PathLike[str], options: ReadOptions, expected: Expected | None = None) -> Reading:
    """Read a table. With a model's `expected` columns, they decide the types, and no row of data is lost."""
    with naming_file(path):
        expected = expected or Expected()
        return GridReading(_read_grid(path, options, expected), options, expected)


@contextmanager
def naming_file(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except GlassnetError as error:
        raise GlassnetError(f"{'stdin' if path == '-' else path}: {error}") from error.__cause__


def _read_grid(path: str | os.PathLike[str], options: ReadOptions, expected: Expected) -> Grid:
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

    The layout and the types are worked out from the file. Damaged cells and lines left out are each a
    DataWarning. A file that can be read in two ways raises GlassnetError, which names the option to give.

    Parameters
    ----------
    path : str or path
    separator : str, optional
        One character, or "tab" or "space".
    decimal : {".", ","}, optional
    encoding : str, optional
        Needed only if it is not UTF-8, UTF-16 or Windows-1252.
    header : int, optional
        The header's line, from 1, or 0 if there is none. Columns are then named "#1", "#2", ...
    missing : sequence
        More markers of missing values, such as -200.
    types : dict, optional
        "number", "category", "boolean", "date" or "time", for some of the columns.
    drop : sequence of str
        Columns to leave out.
    sheet : str or int, optional
        A sheet's name, or its position from 1.
    dates : {"day-first", "month-first", "year-first"}, optional

    Returns
    -------
    polars.DataFrame

    Examples
    --------
    >>> import glassnet
    >>> glassnet.read_table("examples/penguins.csv", types={"year": "category"}).row(0)
    ('Adelie', 'Torgersen', 39.1, 18.7, 181, 3750, 'male', '2007')
    """
    options = ReadOptions(separator, decimal, encoding, header, missing, types or {}, drop, sheet, dates)
    reading = read(path, options)
    Notes().add(reading.notes)
    return reading.frame
