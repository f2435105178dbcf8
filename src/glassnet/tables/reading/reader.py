"""A typed table, and the steps from a grid of cells to one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.model.columns import Column, Kind
from glassnet.tables.reading import limits
from glassnet.tables.reading.columns import ColumnReader, is_flat
from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.grid import Grid
from glassnet.tables.reading.missing import GivenMarkers
from glassnet.tables.reading.names import find_column
from glassnet.tables.reading.options import ReadOptions
from glassnet.tables.reading.table import TableReader


@dataclass
class Reading:
    """A typed table, and how it was read."""

    frame: pl.DataFrame
    names: list[str]  # Of all its columns, dropped ones too.
    declared: Mapping[str, Kind] = field(default_factory=dict)  # The kinds that the user gave.
    markers: tuple[str, ...] = ()  # And the markers.
    notes: list[str] = field(default_factory=list)  # A sentence for each thing that the user should know.
    layout: str = "a frame"
    spellings: dict[str, str] = field(default_factory=dict)  # How each column writes its numbers or dates.
    aliases: dict[str, dict[str, str]] = field(default_factory=dict)  # How else each writes its labels.
    written: pl.DataFrame | None = None  # A frame, as it was before it was read.
    zones: dict[str, str] = field(default_factory=dict)  # As a file stores them. `frame` is in UTC.

    def place(self, row: int) -> str:
        """Where a row of `frame` is in its source, such as "line 17"."""
        return f"row {row}"

    def verbatim(self, names: Sequence[str]) -> pl.DataFrame:
        """These columns as the user wrote them, for the rows of `frame`."""
        assert self.written is not None
        return pl.DataFrame([self.written[name] for name in names])


class GridReading(Reading):
    """From a grid whose rows are all data, and whose columns have distinct names."""

    def __init__(self, grid: Grid, options: ReadOptions, expected: Expected) -> None:
        if not expected and not (grid.columns and len(grid.columns[0])):
            hint = " If its one line is data, give `header=0`." * bool(grid.separator)
            raise GlassnetError(f"It has no rows of data.{hint}")
        self._grid, names = grid, grid.header
        self._indices = {name: index for index, name in enumerate(names)}
        known = expected.columns_among(names)
        types = {find_column(str(name), names): kind for name, kind in options.types.items()}
        dropped = {find_column(name, names) for name in options.drop}
        kept = {name: cells for name, cells in zip(names, grid.columns, strict=True) if name not in dropped}
        # Lists and the like are in the way only if a model is to use them.
        readable = [name for name, cells in kept.items() if not expected or name in known or is_flat(cells)]
        columns = self._columns(readable, types, known, options)
        table = TableReader(grid, predicting=bool(expected))
        table.fill(columns, options)
        super().__init__(
            pl.DataFrame(kept | table.values),
            names,
            types,
            options.missing,
            [*grid.notes, *table.notes],
            ", ".join(grid.layout + ["decimal commas"] * ("," in table.conventions)),
            table.spellings,
            {column.name: column.aliases for column in columns if column.aliases},
            zones={name: zone for name in kept if (zone := getattr(kept[name].dtype, "time_zone", None))},
        )

    def place(self, row: int) -> str:
        return self._grid.places([row])

    def verbatim(self, names: Sequence[str]) -> pl.DataFrame:
        written = self._grid.written([self._indices[name] for name in names])
        frame = pl.DataFrame(dict(zip(names, map(self._grid.unescaped, written), strict=True)))
        return frame.with_columns(pl.col(pl.String).replace("", None))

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
            # Polars would take a name such as ^a$ for a pattern.
            cells, stored = written.get(index, grid.columns[index]).alias("cells"), grid.stored_numbers(index)
            if cells.dtype == pl.String and (is_long := cells.str.len_bytes() > limits.CELL_LENGTH).any():
                raise GlassnetError(
                    f"Column {name!r}, {self.place(is_long.arg_true()[0])}, {limits.CELL_TOO_LONG}"
                )
            given = GivenMarkers(options.missing + (known[name].markers if name in known else ()))
            columns.append(ColumnReader(name, cells, kinds.get(name), known.get(name), stored, grid, given))
        return columns
