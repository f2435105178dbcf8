"""The reader gives moments in UTC with no zone, where they would pass for times on a local clock. This marks them."""

from collections.abc import Mapping
from datetime import UTC, timedelta, timezone

import numpy as np
import polars as pl

from glassnet.model.columns import Column
from glassnet.tables.cells import as_cells
from glassnet.tables.frames import nameless
from glassnet.tables.reading import Expected, Reading
from glassnet.tables.zones import spread, zone_of

_ZONE = r"(?i)[:T]\d\d[^+-]*?(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?|(?<utc>Z|UTC|GMT))\s*$"


def keep_zones(reading: Reading, expected: Expected) -> Reading:
    """For a table that was read for a model. Only the columns that had a zone in training need it."""
    if not any(column.zone for column in expected.values()):
        return reading
    columns = reading.frame.to_dict()
    for name, column in expected.columns_among(reading.names).items():
        if column.zone and reading.written is None:  # A frame has kept its zones.
            columns[name] = rezoned(columns[name], reading.verbatim([name]).to_series(), column)
    reading.frame = pl.DataFrame(columns)
    return reading


def in_zones(frame: pl.DataFrame, zones: Mapping[str, str]) -> pl.DataFrame:
    """For a training table: give its moments back the zones that their file stored."""
    columns = frame.to_dict()
    for name in zones.keys() & columns.keys():
        if columns[name].dtype == pl.Datetime:
            columns[name] = columns[name].cast(pl.Datetime("us", zones[name]))
    return pl.DataFrame(columns) if zones else frame


def rezoned(values: pl.Series, written: pl.Series, column: Column | None) -> pl.Series:
    """The `values` that were read from `written`, with a zone if that had one. In training there is no `column`."""
    if values.dtype not in (pl.Date, pl.Datetime) or (column and not column.zone):
        return values
    if zone := getattr(written.dtype, "time_zone", None):
        return values.cast(pl.Datetime("us", zone))
    text = nameless(written).cast(pl.String)
    if written.dtype != pl.String or not (column or text.drop_nulls().head(1).str.contains(_ZONE).any()):
        return values
    if column:
        cells = as_cells(values)
        seconds = np.where(
            text.str.contains(_ZONE).fill_null(False), cells.floats(), cells.floats(column.zone)
        )
        micros = pl.Series(values.name, np.rint(seconds * 1e6), nan_to_null=True).cast(pl.Int64)
        return micros.cast(pl.Datetime("us", "UTC"))
    sample = spread(len(values))
    values = values.cast(pl.Datetime("us"))
    moments = [
        moment.replace(tzinfo=UTC).astimezone(timezone(_offset(parts)))
        for moment, parts in zip(values[sample], text[sample].str.extract_groups(_ZONE), strict=True)
        if moment and 1 < moment.year < 9999
    ]
    return values.cast(pl.Datetime("us", zone_of(moments)))


def _offset(parts: dict[str, str | None]) -> timedelta:
    offset = timedelta(hours=int(parts["hours"] or 0) % 24, minutes=int(parts["minutes"] or 0) % 60)
    return -offset if parts["sign"] == "-" else offset
