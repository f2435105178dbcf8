"""A Parquet file."""

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.tables.reading import limits
from glassnet.tables.reading.grid import Grid
from glassnet.tables.reading.source import Source


class Parquet(Grid):
    def __init__(self, source: Source) -> None:
        try:
            table = pl.scan_parquet(source.content, glob=False)
            self.header = table.collect_schema().names()
            limits.check(len(self.header), limits.COLUMNS, "columns")
            limits.check(
                len(self.header) * table.select(pl.len()).collect().item(), limits.PARQUET_CELLS, "cells"
            )
            self.columns = table.collect().get_columns()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise GlassnetError("It is a Parquet file that is damaged or cut short.") from error
        self.layout = ["Parquet"]
