"""A Parquet or Arrow file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.tables.reading import limits
from glassnet.tables.reading.grid import Stored
from glassnet.tables.reading.signatures import Format
from glassnet.tables.reading.source import FileContent


@contextmanager
def scanning(content: Path | bytes, file_format: Format) -> Iterator[pl.LazyFrame]:
    try:
        if file_format == "Arrow stream":
            yield pl.read_ipc_stream(content).lazy()
        else:
            scan = pl.scan_parquet if file_format == "Parquet" else pl.scan_ipc
            yield scan(content, glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        what = "a Parquet" if file_format == "Parquet" else "an Arrow"
        raise GlassnetError(f"It is {what} file that is damaged or cut short.") from error


def read_columnar(source: FileContent) -> Stored:
    with scanning(source.content, source.format) as table:
        columns = len(table.collect_schema())
        limits.check(columns, limits.COLUMNS, "columns")
        limits.check(columns * table.select(pl.len()).collect().item(), limits.STORED_CELLS, "cells")
        return Stored(table.collect().get_columns(), [source.format])
