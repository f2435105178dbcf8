"""Files, and folders of them, that are too large to read at once. Each piece is read as a small file would be."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from glassnet.errors import GlassnetError
from glassnet.tables.reading.delimited import Delimited, read_delimited
from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.grid import Grid
from glassnet.tables.reading.options import ReadOptions
from glassnet.tables.reading.parquet import PARQUET_SIGNATURE, Parquet, scanning
from glassnet.tables.reading.reader import WORKBOOK_SIGNATURES, GridReading, Reading, naming_file
from glassnet.tables.reading.source import GZIP_SIGNATURE, from_bytes
from glassnet.tables.reading.text import whole_text

_SUFFIXES = ".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".parquet", ".pq"
_GZIP_FACTOR = 5  # About how much a table grows when unpacked.
_HEAD_BYTES, _RUN_BYTES = 1 << 20, 1 << 12
_MOST_LINES_IN_A_CELL = 1000


@dataclass(frozen=True)
class TextPiece:
    path: Path
    top: bytes  # The file's lines down to its header.
    body: bytes
    skipped: int  # The lines between the two.
    layout: dict[str, Any]  # The options that the head of the file settled.
    names: list[str]

    def read(self, options: ReadOptions, expected: Expected) -> Reading:
        options = replace(options, **self.layout)
        with naming_file(self.path):
            return _read(
                read_delimited(from_bytes(self.top + self.body), options, expected), self, options, expected
            )

    def thinned(self, share: float) -> bytes:
        """Short runs of rows from all along the piece."""
        is_ended = self.body.endswith(b"\n") or not self.body
        body, runs = io.BytesIO(self.body if is_ended else self.body + b"\n"), []
        while run := _whole_rows(body, _RUN_BYTES if share < 1 else len(self.body)):
            runs.append(run)
            _whole_rows(body, int(len(run) * (1 / share - 1)))
        return b"".join(runs)


@dataclass(frozen=True)
class ParquetPiece:
    path: Path
    frame: pl.DataFrame
    skipped: int

    @property
    def names(self) -> list[str]:
        return sorted(self.frame.columns)

    def read(self, options: ReadOptions, expected: Expected) -> Reading:
        with naming_file(self.path):
            return _read(Parquet(self.frame), self, options, expected)

    def thinned(self, share: float) -> pl.DataFrame:
        chosen = np.random.default_rng(self.skipped).random(len(self.frame)) < share
        return self.frame[np.flatnonzero(chosen)]


Piece = TextPiece | ParquetPiece


def _read(grid: Grid, piece: Piece, options: ReadOptions, expected: Expected) -> Reading:
    grid.skipped = piece.skipped
    return GridReading(grid, options, expected)


def table_files(path: Path) -> list[Path]:
    """The file itself, or the tables in a folder in natural order: part-2 comes before part-10."""
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in path.rglob("*")
        if file.name.lower().removesuffix(".gz").endswith(_SUFFIXES)
        and not any(
            part.lower().startswith((".", "_", "readme", "licen")) for part in file.relative_to(path).parts
        )
        and file.is_file()
        and file.stat().st_size
    ]
    if not files:
        raise GlassnetError(f"{path}: This folder holds no CSV or Parquet file.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def unpacked_size(path: Path) -> int | None:
    """About how many bytes its cells take. None for what can only be read whole, such as a pipe or a workbook."""
    if path.is_dir():
        return sum(unpacked_size(file) or 0 for file in table_files(path))
    if not path.is_file() or (start := _start(path)).startswith(WORKBOOK_SIGNATURES):
        return None
    if not start.startswith(PARQUET_SIGNATURE):
        return path.stat().st_size * (_GZIP_FACTOR if start.startswith(GZIP_SIGNATURE) else 1)
    with naming_file(path), scanning(path) as table:
        rows, row_bytes = _extent(table)
    return rows * row_bytes


def pieces(path: Path, options: ReadOptions, expected: Expected, size: int) -> Iterator[Piece]:
    """Pieces of about `size` bytes, in order."""
    for file in table_files(path):
        with naming_file(file):
            if _start(file).startswith(PARQUET_SIGNATURE):
                with scanning(file, with_folder_keys=path.is_dir()) as table:
                    rows, row_bytes = _extent(table)
                    for start in range(0, rows or 1, step := size // row_bytes + 1):
                        yield ParquetPiece(file, table.slice(start, step).collect(), start)
            else:
                yield from _text_pieces(file, options, expected, size)


def read_sample(path: Path, options: ReadOptions, share: float, size: int, expected: Expected) -> Reading:
    """About `share` of the rows, from all along the data, read as one table. They settle the columns' types."""
    first, parts = None, list[Any]()
    for piece in pieces(path, options, expected, size):
        first = first or replace(piece, path=path)
        if (type(piece), piece.names) != (type(first), first.names):
            raise GlassnetError(
                f"{piece.path} has other columns, or another format, than the files before it."
            )
        parts.append(piece.thinned(share))
    if isinstance(first, TextPiece):
        return replace(first, body=b"".join(parts)).read(options, expected)
    return ParquetPiece(path, pl.concat(parts, how="diagonal_relaxed"), 0).read(options, expected)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def _extent(table: pl.LazyFrame) -> tuple[int, int]:
    """The rows, and the bytes in one."""
    head = table.head(1000).collect()
    row_bytes = max(int(head.estimated_size()) // (len(head) or 1), 8 * head.width)
    return table.select(pl.len()).collect().item(), row_bytes


@contextmanager
def _opened(path: Path, encoding: str | None) -> Iterator[tuple[Any, str | None]]:
    """The file unpacked, and the encoding to read it in. UTF-16 is recoded, so that a line ends in one byte."""
    try:
        with (gzip.open if _start(path).startswith(GZIP_SIGNATURE) else open)(path, "rb") as file:
            has_mark = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            file.seek(0)
            if has_mark or "16" in (encoding or ""):
                yield codecs.EncodedFile(file, "utf-8", encoding or "utf-16"), None
            else:
                yield file, encoding
    except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeError) as error:
        raise GlassnetError("It is damaged or cut short.") from error


def _text_pieces(path: Path, options: ReadOptions, expected: Expected, size: int) -> Iterator[TextPiece]:
    with _opened(path, options.encoding) as (file, encoding):
        head = _whole_rows(file, _HEAD_BYTES)
        grid = Delimited(whole_text(from_bytes(head), encoding), options, expected)
        header = grid.head.header.line if grid.head.header else 0
        top = b"".join(head.splitlines(keepends=True)[: grid.first_line - 1]) if grid.head.body else head
        separator = grid.separator if len(grid.separator) == 1 else None
        layout = {"separator": separator, "header": header, "encoding": encoding}
        body, skipped = head[len(top) :] + _whole_rows(file, size - len(head)), 0
        while True:
            yield TextPiece(path, top, body, skipped, layout, grid.header)
            body, skipped = _whole_rows(file, size), skipped + body.count(b"\n")
            if not body:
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
