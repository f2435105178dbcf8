"""The part of a grid that is data."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import polars as pl

from glassnet.tables.reading import clutter
from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.grid import Grid
from glassnet.tables.reading.names import distinct_names, name_key


class Body(Grid):
    """The rows less the clutter, and the columns under distinct names. `keys` are constant columns to add."""

    def __init__(self, grid: Grid, expected: Expected, keys: Mapping[str, pl.Series] | None = None) -> None:
        self.grid = grid
        self.layout, self.separator = grid.layout, grid.separator
        self.marker, self.parsed_mark = grid.marker, grid.parsed_mark
        left_out = clutter.find_clutter(grid, grid.head, expected) if grid.head else {}
        grid.check_widths(list(left_out))
        self._left_out = list(left_out)
        self.notes = [*grid.notes, *clutter.describe(grid, left_out)]
        self.height = len(grid.columns[0]) - len(left_out) if grid.columns else 0

        names = distinct_names(grid.unescaped(pl.Series(grid.header, dtype=pl.String)).to_list())
        self._indices = self._used(names, expected)
        self.header = [names[index] for index in self._indices]
        self.columns = [self._kept(grid.columns[index]) for index in self._indices]
        own = set(map(name_key, self.header)) if keys else set()
        for name, value in (keys or {}).items():
            if name_key(name) not in own:
                self.header.append(name)
                self.columns.append(value.new_from_index(0, self.height))

    def _used(self, names: list[str], expected: Expected) -> list[int]:
        """A column with neither a name nor a value is just a stray separator."""
        grid = self.grid
        used = [
            index
            for index, name in enumerate(names)
            if grid.header[index] or name in expected or not _is_blank(self._kept(grid.columns[index]))
        ]
        # Where positions are all there is, an empty column keeps its own.
        return used if any(grid.header) else list(range(max(used, default=-1) + 1))

    def places(self, rows: Sequence[int]) -> str:
        return self.grid.places(self._rows.gather(list(rows)).to_list())

    def written(self, indices: Sequence[int]) -> list[pl.Series]:
        own = [index for index in indices if index < len(self._indices)]
        texts = dict(zip(own, self.grid.written([self._indices[index] for index in own]), strict=True))
        return [self._kept(texts[index]) if index in texts else self.columns[index] for index in indices]

    def unescaped(self, cells: pl.Series) -> pl.Series:
        return self.grid.unescaped(cells)

    def stored_numbers(self, index: int) -> pl.Series | None:
        stored = self.grid.stored_numbers(self._indices[index]) if index < len(self._indices) else None
        return None if stored is None else self._kept(stored)

    @cached_property
    def _rows(self) -> pl.Series:
        """For each row, its row in the grid."""
        rows = pl.int_range(len(self.grid.columns[0]), dtype=pl.UInt32, eager=True)
        return rows.filter(~rows.is_in(self._left_out))

    def _kept(self, column: pl.Series) -> pl.Series:
        if not self._left_out:
            return column
        return column.head(self.height) if self._left_out[0] == self.height else column.gather(self._rows)


def _is_blank(column: pl.Series) -> bool:
    return not column.count() or (column.dtype == pl.String and not column.str.contains(r"\S").any())
