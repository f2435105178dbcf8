"""The lines below a header, as Polars is given them."""

import codecs
import csv
import io
import re
from collections.abc import Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import polars as pl

from glassnet.tables.reading import limits
from glassnet.tables.reading.records import ALIGNED, ONE_COLUMN, SPACES, split_lines
from glassnet.tables.reading.shapes import spread
from glassnet.tables.reading.source import count

_LONG_BYTES, _TAIL_BYTES = 200_000, 8000
_PROBES = 400  # Enough to meet cells that are one in twenty, whether scattered or together.
_QUOTE, _HASH = b'"#'


class CsvRows(NamedTuple):
    content: Path | bytes  # In UTF-8.
    separator: str
    skipped: int  # The lines above the rows.

    def scan(self, dtypes: Sequence[type[pl.DataType]], marker: str = "", mark: str = ".") -> pl.LazyFrame:
        """`marker` and `mark` are how the columns that are not text write a missing value and a decimal mark."""
        schema = {f"column_{index}": dtype for index, dtype in enumerate(dtypes)}
        return pl.scan_csv(
            self.content,
            has_header=False,
            separator=self.separator,
            skip_lines=self.skipped,
            schema=schema,
            null_values={name: marker for name in schema if marker and schema[name] != pl.String} or None,
            decimal_comma=mark == ",",
            missing_columns="insert",
            glob=False,
        )

    def has_points_outside(self, texts: Sequence[pl.Series]) -> bool:
        """Whether the rows have more points than these of their columns account for."""
        if not (points := self._count(b".")):
            return False
        return points > sum(count(b".", cells.str.join().cast(pl.Binary).item()) for cells in texts)

    def count_lines(self) -> int:
        with self._open() as file:
            file.seek(max(file.seek(0, io.SEEK_END) - 1, 0))
            return self._count(b"\n") + (file.read() != b"\n")

    def last_rows(self) -> list[list[str]]:
        """Roughly, and only of a long file."""
        with self._open() as file:
            if file.seek(0, io.SEEK_END) < _LONG_BYTES:
                return []
            file.seek(-_TAIL_BYTES, io.SEEK_END)
            lines = [line.decode(errors="replace") for line in file.read().splitlines()[1:][-40:]]
        return [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=self.separator)]

    def padded_columns(self) -> set[int]:
        """Those with a cell such as 00123, which parsing would strip of its zeros, in lines from all along."""
        with self._open() as file:
            size = file.seek(0, io.SEEK_END)
            lines = set()
            for start in spread(size, _PROBES).tolist():
                file.seek(start)
                lines.add(file.readline() and file.readline())
        edge = rf'[^{re.escape(self.separator)}"\s]'
        is_padded = re.compile(rf"0[0-9](?<!{edge}..)[0-9]*(?!{edge})")
        texts = filter(
            is_padded.search, (line[: limits.CELL_LENGTH].decode(errors="replace") for line in lines)
        )
        rows = (next(csv.reader(text.splitlines(), delimiter=self.separator)) for text in texts)
        return {index for row in rows for index, cell in enumerate(row) if is_padded.fullmatch(cell.strip())}

    def regular(self, width: int) -> tuple["CsvRows", dict[int, int]]:
        """With proper quotes and even rows, which Polars insists on, and the width of each row that did not fit."""
        is_aligned, output, misfits = self.separator in ALIGNED, io.BytesIO(), {}
        separator = ONE_COLUMN if is_aligned else self.separator
        writer = csv.writer(codecs.getwriter("utf-8")(output), delimiter=separator, lineterminator="\n")
        joint, is_spaced = separator.encode(), self.separator == SPACES
        with self._open() as file:
            lines = islice(enumerate(file, 1), self.skipped, None)
            for row, (number, line) in enumerate(lines):
                if _QUOTE not in line:  # Most lines need no more than this, which is several times quicker.
                    plain = joint.join(line.split()) + b"\n" if is_spaced and line[0] != _HASH else line
                    if plain.count(joint) == width - 1 > 0:
                        output.write(plain)
                        continue
                below = (following.decode() for _, following in lines)
                _, cells = next(split_lines(chain([line.decode()], below), self.separator, number))
                # Between runs of spaces an empty cell leaves no trace, so a short row is unclear too.
                if "".join(cells[width:]).strip() or (is_aligned and 0 < len(cells) < width):
                    misfits[row] = len(cells)
                writer.writerow(cells[:width] + [""] * (width - len(cells)) if cells or width > 1 else [])
        return CsvRows(output.getvalue(), separator, 0), misfits

    def _open(self) -> BinaryIO:
        return self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)

    def _count(self, letter: bytes) -> int:
        with self._open() as file:
            list(islice(file, self.skipped))
            return sum(count(letter, part) for part in iter(partial(file.read, 1 << 18), b""))
