"""A Parquet file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.tables.reading import limits
from glassnet.tables.reading.grid import Grid
from glassnet.tables.reading.source import FileContent

PARQUET_SIGNATURE = b"PAR1\x15"


@contextmanager
def scanning(content: Path | bytes, with_folder_keys: bool = False) -> Iterator[pl.LazyFrame]:
    """Folders named key=value, as Spark writes them, can add their keys as columns."""
    try:
        yield pl.scan_parquet(content, glob=False, hive_partitioning=with_folder_keys)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise GlassnetError("It is a Parquet file that is damaged or cut short.") from error


def read_parquet(source: FileContent) -> "Parquet":
    with scanning(source.content) as table:
        columns = len(table.collect_schema())
        limits.check(columns, limits.COLUMNS, "columns")
        limits.check(columns * table.select(pl.len()).collect().item(), limits.PARQUET_CELLS, "cells")
        return Parquet(table.collect())


class Parquet(Grid):
    def __init__(self, frame: pl.DataFrame) -> None:
        self.header, self.columns, self.layout = frame.columns, frame.get_columns(), ["Parquet"]
