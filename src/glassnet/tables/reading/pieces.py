"""Files and folders, a piece at a time. Each piece is read as a small file would be."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from glassnet.errors import GlassnetError
from glassnet.tables.reading import folders
from glassnet.tables.reading.body import Body
from glassnet.tables.reading.columnar import scanning
from glassnet.tables.reading.delimited import Delimited, read_delimited
from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.formats import read_grid
from glassnet.tables.reading.grid import Grid, Stored
from glassnet.tables.reading.joining import read_joined
from glassnet.tables.reading.options import ReadOptions
from glassnet.tables.reading.reader import GridReading, Reading
from glassnet.tables.reading.signatures import GZIP, Format, format_of
from glassnet.tables.reading.source import from_bytes

_PACKING = 5  # About how much a table grows when unpacked.
_HEAD_BYTES, _RUN_BYTES = 1 << 20, 1 << 12
_MOST_LINES_IN_A_CELL = 1000


@dataclass(frozen=True)
class Piece:
    """A whole file. The subclasses hold a part of one."""

    path: str | os.PathLike[str]
    keys: Mapping[str, pl.Series] = field(default_factory=dict)  # What the names of its folders say.
    notes: Sequence[str] = ()  # On the file or the folder of which this is the first piece.
    skipped: int = 0  # The lines or rows of the pieces before it.

    def read(self, options: ReadOptions, expected: Expected) -> Reading:
        body = self.body(options, expected)
        body.notes = [*self.notes, *body.notes]
        with naming_file(self.path):
            return GridReading(body, options, expected)

    def body(self, options: ReadOptions, expected: Expected) -> Body:
        if self.keys:
            expected = expected.without(self.keys)
        with naming_file(self.path):
            grid = self._grid(options, expected)
            grid.skipped = self.skipped
            return Body(grid, expected, self.keys)

    def thinned(self, share: float, options: ReadOptions, expected: Expected) -> "Piece":
        """About `share` of its rows, holding on to no others."""
        body = self.body(options, expected)
        chosen = np.flatnonzero(np.random.default_rng(self.skipped).random(body.height) < share)
        columns = zip(body.header, body.written(range(len(body.header))), strict=True)
        grid = Stored([cells.gather(chosen).alias(name) for name, cells in columns], body.layout)
        grid.separator, grid.omits_empty_columns = body.separator, body.grid.omits_empty_columns
        return GridPiece(self.path, grid=grid)

    def _grid(self, options: ReadOptions, expected: Expected) -> Grid:
        return read_grid(self.path, options, expected)


@dataclass(frozen=True, kw_only=True)
class GridPiece(Piece):
    grid: Grid

    def _grid(self, options: ReadOptions, expected: Expected) -> Grid:
        return self.grid


@dataclass(frozen=True, kw_only=True)
class TextPiece(Piece):
    top: bytes  # The file's lines down to its header.
    rows: bytes
    layout: dict[str, Any]  # The options that the head of the file settled.

    def thinned(self, share: float, options: ReadOptions, expected: Expected) -> Piece:
        """Short runs of rows from all along the piece, so that the others need not be parsed."""
        rows, runs = io.BytesIO(self.rows), []
        while run := _whole_rows(rows, _RUN_BYTES):
            runs.append(run)
            _whole_rows(rows, int(len(run) * (1 / share - 1)))
        return replace(self, rows=b"".join(runs))

    def _grid(self, options: ReadOptions, expected: Expected) -> Grid:
        return read_delimited(from_bytes(self.top + self.rows), replace(options, **self.layout), expected)


@contextmanager
def naming_file(path: str | os.PathLike[str]) -> Iterator[None]:
    name = "stdin" if path == "-" else path
    try:
        yield
    except GlassnetError as error:
        raise GlassnetError(f"{name}: {error}") from error.__cause__
    except PermissionError as error:
        raise GlassnetError(f"{name}: {error.strerror}.") from error


def unpacked_size(path: Path) -> int | None:
    """About how many bytes its cells take. None for what can only be read whole, such as a pipe or a workbook."""
    if path.is_dir():
        return sum(unpacked_size(file) or _PACKING * file.stat().st_size for file in folders.candidates(path))
    if not (file_format := _format_to_cut(path)):
        return None
    if file_format == "text":
        return path.stat().st_size * (_PACKING if _is_gzip(path) else 1)
    with naming_file(path), scanning(path, file_format) as table:
        rows, row_bytes = _extent(table)
    return rows * row_bytes


def pieces(path: Path, options: ReadOptions, expected: Expected, size: int) -> Iterator[Piece]:
    """Pieces of about `size` bytes, in order. A file that cannot be cut is one piece."""
    for file in _files(path, options, expected):
        yield from _cut(file, options, expected, size)


def read_folder(path: Path, options: ReadOptions, expected: Expected) -> Reading:
    files = _files(path, options, expected)
    reading = _read_together(path, files, options, expected)
    reading.notes[:0] = files[0].notes
    return reading


def read_sample(path: Path, options: ReadOptions, share: float, size: int, expected: Expected) -> Reading:
    """About `share` of the rows, from all along the data, read as one table. They settle the columns' types."""
    thinned = (piece.thinned(share, options, expected) for piece in pieces(path, options, expected, size))
    return _read_together(path, thinned, options, expected)


def _read_together(path: Path, parts: Iterable[Piece], options: ReadOptions, expected: Expected) -> Reading:
    bodies = []
    settled: dict[bytes, ReadOptions] = {}  # By a first line that has proved to be a header.
    for part in parts:
        line = _first_line(Path(part.path))
        body = part.body(settled.get(line, options), expected)
        grid = body.grid
        if line and isinstance(grid, Delimited) and grid.is_headed_plainly():
            settled[line] = replace(options, separator=grid.separator, header=1)
        bodies.append(("" if part.path == path else Path(part.path).relative_to(path).as_posix(), body))
    with naming_file(path):
        return read_joined(bodies, options, expected)


def _files(path: Path, options: ReadOptions, expected: Expected) -> list[Piece]:
    if not path.is_dir():
        return [Piece(path)]

    def columns_of(file: Path) -> list[str]:
        return next(_cut(Piece(file), options, expected, _RUN_BYTES)).body(options, expected).header

    folder = folders.list_folder(path, columns_of)
    first, *others = (Piece(file, keys) for file, keys in folder.files.items())
    return [replace(first, notes=folder.notes), *others]


def _cut(file: Piece, options: ReadOptions, expected: Expected, size: int) -> Iterator[Piece]:
    with naming_file(path := Path(file.path)):
        if not (file_format := _format_to_cut(path)):
            yield file
        elif file_format == "text":
            yield from _text_pieces(file, options, expected.without(file.keys), size)
        else:
            with scanning(path, file_format) as table:
                rows, row_bytes = _extent(table)
                for start in range(0, rows or 1, step := size // row_bytes + 1):
                    grid = Stored(table.slice(start, step).collect().get_columns(), [file_format])
                    yield GridPiece(path, file.keys, () if start else file.notes, start, grid=grid)


def _format_to_cut(path: Path) -> Format | None:
    """None if the file must be read whole, which is also how any fault in it is reported."""
    with suppress(GlassnetError, OSError, EOFError, zlib.error):
        if path.is_file():
            with (gzip.open if (is_packed := _is_gzip(path)) else open)(path, "rb") as file:
                found = format_of(file.read(_HEAD_BYTES))
            return found if found == "text" or (found in ("Parquet", "Arrow") and not is_packed) else None
    return None


def _first_line(path: Path) -> bytes:
    """Empty if it is not plain text, or not a whole line."""
    with suppress(OSError), path.open("rb") as file:
        if (line := file.readline(_HEAD_BYTES)).endswith(b"\n") and not line.startswith((GZIP, b"PK")):
            return line
    return b""


def _is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == GZIP


def _extent(table: pl.LazyFrame) -> tuple[int, int]:
    """The rows, and the bytes in one."""
    head = table.head(1000).collect()
    row_bytes = max(int(head.estimated_size()) // (len(head) or 1), 8 * head.width, 1)
    return table.select(pl.len()).collect().item(), row_bytes


@contextmanager
def _opened(path: Path, encoding: str | None) -> Iterator[tuple[Any, str | None]]:
    """The file unpacked, and the encoding to read it in. UTF-16 is recoded, so that a line ends in one byte."""
    try:
        with (gzip.open if _is_gzip(path) else open)(path, "rb") as file:
            has_mark = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            file.seek(0)
            if has_mark or "16" in (encoding or ""):
                yield codecs.EncodedFile(file, "utf-8", encoding or "utf-16"), None
            else:
                yield file, encoding
    except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeError) as error:
        raise GlassnetError("It is damaged or cut short.") from error


def _text_pieces(whole: Piece, options: ReadOptions, expected: Expected, size: int) -> Iterator[TextPiece]:
    with _opened(Path(whole.path), options.encoding) as (file, encoding):
        head = _whole_rows(file, _HEAD_BYTES)
        grid = read_delimited(from_bytes(head), replace(options, encoding=encoding), expected)
        top = b"".join(head.splitlines(keepends=True)[: grid.first_line - 1]) if grid.head.body else head
        layout = {
            "separator": grid.separator if len(grid.separator) == 1 else None,
            "header": grid.head.header.line if grid.head.header else 0,
            "encoding": encoding if grid.encoding == "UTF-8" else grid.encoding,  # ASCII proves nothing.
        }
        rows = head[len(top) :] + _whole_rows(file, size - len(head))
        notes, skipped = [*whole.notes, *grid.notes], 0
        while True:
            yield TextPiece(whole.path, whole.keys, notes, skipped, top=top, rows=rows, layout=layout)
            rows, notes, skipped = _whole_rows(file, size), [], skipped + rows.count(b"\n")
            if not rows:
                return


def _whole_rows(file: Any, size: int) -> bytes:
    """Read about `size` bytes. End outside quotes, and not on an empty row, which at the end would pass for padding."""
    if size <= 0:
        return b""
    parts = [file.read(size)]
    quotes = parts[0].count(b'"')
    while (line := file.readline()) and len(parts) < _MOST_LINES_IN_A_CELL:
        parts.append(line)
        quotes += line.count(b'"')
        if quotes % 2 == 0 and line.endswith(b"\n") and line.strip(b' \t\r\n,;|"'):
            return b"".join(parts)
    return b"".join([*parts, line])
