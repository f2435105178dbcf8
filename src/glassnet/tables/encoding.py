"""From a table to a model's raw values: one float64 for each row and column, and NaN where there is none."""

import datetime
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.errors import GlassnetError, RowError, listing
from glassnet.model.fitted import Column
from glassnet.tables.frames import as_frame
from glassnet.tables.reading import Expected, read_frame
from glassnet.tables.reading.names import folded
from glassnet.tables.schema import kind_of

_VALUES_PER_CHUNK = 1 << 21
_FEW_ROWS = 1000  # Below this, a loop in Python beats setting up a query.
_EPOCH = datetime.datetime(1970, 1, 1)


def label_key(value: Any) -> str:
    """The same text for "Red " and "red", and for 1, 1.0, "01" and True."""
    text = folded(str(value))
    with suppress(ValueError):
        return str(int(text))  # A long code would not survive as a float.
    with suppress(ValueError, OverflowError):
        number = float(text)
        return str(int(number) if number == int(number) else number)
    return {"true": "1", "false": "0"}.get(text, text)


class Levels:
    """Finds a value among some labels: as it is written if possible, and otherwise by its `label_key`."""

    def __init__(self, labels: Sequence[Any]) -> None:
        self._exact = {str(label): float(place) for place, label in enumerate(labels)}

    @cached_property
    def _by_key(self) -> dict[str, float]:
        return {label_key(label): place for label, place in self._exact.items()}

    def place(self, value: Any) -> float:
        if value is None or value != value:
            return math.nan
        place = self._exact.get(str(value))
        return self._by_key.get(label_key(value), math.nan) if place is None else place

    def places(self, values: pl.Series) -> Array:
        if len(values) < _FEW_ROWS:
            return np.array([self.place(value) for value in values.to_list()], float)
        values = values.cast(pl.String)
        distinct = values.drop_nulls().unique()
        places = pl.Series([self.place(value) for value in distinct.to_list()], dtype=pl.Float64)
        return values.replace_strict(distinct, places, default=None, return_dtype=pl.Float64).to_numpy()


class Encoder:
    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self._levels = [Levels(column.levels) if column.kind == "category" else None for column in columns]

    def expected(self) -> dict[str, Expected]:
        """The columns as the file reader takes them."""
        return {column.name: Expected(column.kind, column.spelling, column.levels) for column in self.columns}

    def select(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The model's columns, in its order and with its kinds."""
        names = set(frame.columns)
        if absent := [column.name for column in self.columns if column.name not in names]:
            raise GlassnetError(
                f"The model needs the column{'s' * (len(absent) > 1)} {listing(absent)}, "
                f"but there are only {listing(frame.columns)}."
            )
        frame = frame[[column.name for column in self.columns]]
        strangers = [
            column for column, values in zip(self.columns, frame, strict=True) if not _suits(column, values)
        ]
        if strangers:
            expected = {column.name: Expected(column.kind, column.spelling) for column in strangers}
            reading = read_frame(frame[list(expected)], expected)
            for note in reading.notes:
                warnings.warn(note, stacklevel=4)
            frame = frame.with_columns(reading.frame)
        return frame

    def encode(self, frame: pl.DataFrame, first_row: int = 0) -> Array:
        """`frame` comes from `select`. Its rows are numbered from `first_row` in messages."""
        raw = np.empty(frame.shape, order="F")
        for index, (levels, values) in enumerate(zip(self._levels, frame, strict=True)):
            raw[:, index] = levels.places(values) if levels else as_floats(values)
        if np.isinf(raw).any():
            row, index = np.argwhere(np.isinf(raw))[0]
            fault = (
                f"has an infinite value in column {self.columns[index].name!r}. Make it a number, "
                "or leave it empty."
            )
            raise RowError(fault, first_row + row)
        return raw

    def chunks(self, table: pl.DataFrame | Array, names: Sequence[str] = ()) -> Iterator[tuple[int, Array]]:
        """Each run of rows' first row number and raw values. A whole table of float64 would double the memory.

        An array's columns have these `names`, or else are numbered.
        """
        table = self.select(table) if isinstance(table, pl.DataFrame) else table
        size = max(_VALUES_PER_CHUNK // table.shape[1], 1024)
        for start in range(0, max(len(table), 1), size):
            part = table[start : start + size]
            if not isinstance(part, pl.DataFrame):
                part = self.select(pl.DataFrame(part, names, orient="row") if names else as_frame(part))
            yield start, self.encode(part, start)

    def encode_row(self, row: Mapping[str, Any]) -> Array | None:
        """The quick way for one row of ordinary Python values. None means that it needs `encode`."""
        raw = []
        for column, levels in zip(self.columns, self._levels, strict=True):
            value = row.get(column.name, self)
            if value is None:
                raw.append(math.nan)
            elif levels and isinstance(value, str | int | float):
                raw.append(levels.place(value))
            elif (
                column.kind in ("number", "boolean")
                and isinstance(value, int | float)
                and not math.isinf(value)
            ):
                raw.append(value)
            elif column.kind == "date" and type(value) is datetime.date:
                raw.append((value - _EPOCH.date()).total_seconds())
            elif column.kind == "date" and type(value) is datetime.datetime and not value.tzinfo:
                raw.append((value - _EPOCH).total_seconds())
            else:
                return None
        return np.array([raw], float)


def without_infinities(sample: pl.DataFrame) -> pl.DataFrame:
    """An error about a row of a sample would name the wrong row. Encoding the whole table will find it."""
    return sample.with_columns(pl.col(pl.Float32, pl.Float64).replace([math.inf, -math.inf], None))


def as_floats(values: pl.Series) -> Array:
    """Numbers as they are. Dates, times and durations in seconds."""
    if values.dtype in (pl.Date, pl.Datetime):
        return as_floats(values.dt.epoch("us")) / 1e6
    if values.dtype in (pl.Time, pl.Duration):
        return as_floats(values.cast(pl.Duration("us")).cast(pl.Int64)) / 1e6
    return values.cast(pl.Float64).to_numpy()


def _suits(column: Column, values: pl.Series) -> bool:
    kinds = {column.kind, kind_of(values)}
    return (
        column.kind == "category" or len(kinds) == 1 or kinds == {"number", "boolean"} or not values.count()
    )
