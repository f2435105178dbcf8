"""Where a table comes from: a file, a folder or a frame, whole or in pieces."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from glassnet.arrays import Array
from glassnet.errors import GlassnetError, RowError, numbering_rows
from glassnet.tables.frames import as_frame
from glassnet.tables.reading import Expected, Reading, ReadOptions, read
from glassnet.tables.reading.expected import ColumnCountError
from glassnet.tables.reading.in_memory import read_frame
from glassnet.tables.reading.pieces import Piece, pieces
from glassnet.workflow.memory import Budget, budget_for


@dataclass(frozen=True)
class Whole:
    """A table that is read at once. It stands in for a piece."""

    path: Path | str | None
    frame: pl.DataFrame | None = None

    def read(self, options: ReadOptions, expected: Expected) -> Reading:
        if self.frame is None:
            return read(self.path or "", options, expected)
        for name in "separator", "encoding", "header", "sheet":
            if getattr(options, name) is not None:
                raise GlassnetError(f"`{name}` says how to read a file, but the table is a frame.")
        return read_frame(self.frame, options, expected)


Part = Piece | Whole


class Source:
    """`table` is the path of a file or folder, "-" for stdin, or whatever `as_frame` takes."""

    def __init__(self, table: Any, options: ReadOptions, memory: str | int | None = None) -> None:
        self.options, self._memory = options, memory
        self.path = os.fspath(table) if isinstance(table, str | os.PathLike) else None
        self.whole = Whole(self.path, as_frame(table) if self.path is None else None)

    @property
    def name(self) -> str:
        return "the frame" if self.path is None else "stdin" if self.path == "-" else self.path

    @cached_property
    def budget(self) -> Budget | None:
        """None for what can only be read whole."""
        return budget_for(self.path, self._memory)

    @property
    def is_folder(self) -> bool:
        return self.path is not None and Path(self.path).is_dir()

    @property
    def fits(self) -> bool:
        return self.budget is None or self.budget.fits

    def parts(self, expected: Expected, size: int | None = None) -> Iterator[Part]:
        """The whole table if it fits, and otherwise pieces. With a `size`, pieces of that many bytes in any case."""
        if (budget := self.budget) is None:
            return iter([self.whole])
        is_small = budget.table_bytes <= budget.piece_bytes
        if budget.fits and (is_small or not self.is_folder) and not size:
            return iter([self.whole])
        return pieces(Path(self.path or ""), self.options, expected, size or budget.piece_bytes)

    def readings(self, expected: Expected) -> Iterator[tuple[Part, Reading]]:
        return ((part, part.read(self.options, expected)) for part in self.parts(expected))

    def sibling(self, table: Any) -> "Source":
        """Another table that is written as this one is, but need not have the columns that options name."""
        options = replace(self.options, types={}, drop=())
        if not isinstance(table, str | os.PathLike):
            options = replace(options, separator=None, encoding=None, header=None, sheet=None)
        return Source(table, options, self._memory)


def placed_notes(part: Part, reading: Reading) -> list[str]:
    return [f"{part.path}: {note}" if part.path else note for note in reading.notes]


@contextmanager
def naming_places(part: Part, reading: Reading, rows: Array | None = None) -> Iterator[None]:
    """Put the file, and a row's line in it, into errors. `rows` are those of the reading that are in use."""
    prefix = "" if part.path is None else "stdin: " if part.path == "-" else f"{part.path}: "
    try:
        with numbering_rows(rows):
            yield
    except RowError as error:
        raise GlassnetError(f"{prefix}{reading.place(error.row)} {error.fault}") from None
    except GlassnetError as error:
        if type(error) in (GlassnetError, ColumnCountError):
            raise GlassnetError(f"{prefix}{error}") from None
        raise error from None
