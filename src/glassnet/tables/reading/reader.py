"""Reading a clean CSV or Parquet file."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from glassnet.tables.reading.names import find_column
from glassnet.tables.reading.options import Expected, ReadOptions


@dataclass
class Reading:
    frame: pl.DataFrame
    layout: str
    notes: list[str] = field(default_factory=list)
    spellings: dict[str, str] = field(default_factory=dict)
    suspected_markers: dict[str, float] = field(default_factory=dict)

    def place(self, row: int) -> str:
        return f"row {row + 1}"

    def verbatim(self, names: Sequence[str]) -> pl.DataFrame:
        return self.frame[list(names)]


def read(
    path: str | os.PathLike[str], options: ReadOptions, expected: Mapping[str, Expected] | None = None
) -> Reading:
    data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    if data.startswith(b"PAR1"):
        frame, layout = pl.read_parquet(data), "Parquet"
    else:
        texts = {name: pl.String for name, column in (expected or {}).items() if column.kind == "category"}
        frame = pl.read_csv(data, infer_schema_length=None, try_parse_dates=True, schema_overrides=texts)
        layout = "comma-separated"
    return Reading(frame.drop(find_column(name, frame.columns) for name in options.drop), layout)


def read_table(path: str | os.PathLike[str], **options: Any) -> pl.DataFrame:
    return read(path, ReadOptions(**options)).frame
