"""The one way from a table to a model's raw values: a float64 for each row and column, and NaN where there is none."""

import datetime
import math
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.errors import GlassnetError, RowError, listing
from glassnet.forking import is_polars_stranded
from glassnet.model.columns import Column, marker_rows, raw_slots
from glassnet.tables.cells import Cells, as_cells
from glassnet.tables.frames import as_series, is_large_array, named_columns, require_one_length
from glassnet.tables.helper_process import in_helper
from glassnet.tables.levels import UNKNOWN, Levels
from glassnet.tables.reading import Expected
from glassnet.tables.reading.in_memory import read_as, suits

_VALUES_PER_CHUNK = 1 << 21
_EPOCH = datetime.datetime(1970, 1, 1)


@dataclass
class Novelty:
    """Counts what a model has not met in training. Counts from several parts of a table can be added."""

    rows: int = 0
    far_rows: int = 0
    far: Counter[str] = field(default_factory=Counter)  # By column, as is the next.
    unknown: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)  # The reader's.

    def add(self, other: "Novelty") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)


class Encoder:
    """Takes whatever `as_frame` does. `expected` says how the table's columns are matched to these."""

    def __init__(
        self, columns: Sequence[Column], expected: Expected | None = None, allows_missing: bool = True
    ) -> None:
        self.columns, self.expected, self._allows_missing = (
            columns,
            expected or Expected(columns),
            allows_missing,
        )
        self._levels = [Levels(c.places, c.markers) if c.kind == "category" else None for c in columns]
        self._markers, self._slots = marker_rows(columns), raw_slots(columns)
        self._width = sum(map(len, self._slots))

    def encode(self, table: Any, novelty: Novelty | None = None) -> Array:
        return np.concatenate([raw for _, raw in self.chunks(table, novelty)])

    def chunks(
        self, table: Any, novelty: Novelty | None = None, outputs: int = 1
    ) -> Iterator[tuple[int, Array]]:
        """Each run of rows' first row number and raw values. A whole table of float64 would double the memory.

        A run is short enough that this many `outputs` for each row are small too.
        """
        novelty = novelty or Novelty()
        row = table.row(0, named=True) if isinstance(table, pl.DataFrame) and table.height == 1 else table
        if isinstance(row, Mapping) and (raw := self._one_row(row)) is not None:
            yield 0, self._checked(raw, 0)
            return
        size = max(_VALUES_PER_CHUNK // max(self._width, outputs), 1024)
        series = None if is_large_array(table) else self._select(table, novelty)
        rows = len(table if series is None else series[0])
        for start in range(0, max(rows, 1), size):
            if series is None:
                part = self._select(table[start : start + size], novelty)
            else:
                part = series if rows <= size else [values[start : start + size] for values in series]
            yield start, self._checked(self._raw(part, novelty), start)

    def _select(self, table: Any, novelty: Novelty) -> list[pl.Series | Cells]:
        """The model's columns, in its order and with its kinds. Polars is needed only for those of another kind."""
        given = named_columns(table, self.expected.layouts[0])
        found = self.expected.match(list(given))
        if absent := [column.name for column in self.columns if column.name not in found]:
            raise GlassnetError(
                f"The model needs the column{'s' * (len(absent) > 1)} {listing(absent)}, "
                f"but there are only {listing(list(given))}."
            )
        selected: dict[str, pl.Series | Cells] = {}
        unread = []
        for column in self.columns:
            values = given[name := found[column.name]]
            selected[name] = values if isinstance(values, pl.Series) else as_cells(values)
            if not suits(column, selected[name]):
                unread.append(replace(column, name=name))
        require_one_length(selected.values())
        if unread:
            given = {column.name: selected[column.name] for column in unread}
            if is_polars_stranded():
                given = {name: as_cells(values, as_labels=True) for name, values in given.items()}
                read, notes = in_helper(_read, given, unread)
            else:
                read, notes = _read(given, unread)
            selected |= read
            novelty.notes += notes
        return list(selected.values())

    def _raw(self, series: list[pl.Series | Cells], novelty: Novelty) -> Array:
        raw = np.empty((len(series[0]), self._width), order="F")
        for column, levels, values, (own, *scores) in zip(
            self.columns, self._levels, series, self._slots, strict=True
        ):
            out = raw[:, own]
            if column.kind == "text" or column.wording:
                cells, texts = distinct_texts(values, column)
            if column.wording:
                for slot, score in zip(scores, column.wording.scores(texts).T, strict=True):
                    raw[:, slot] = cells.by_row(score)
            if column.kind == "text":
                out[:] = cells.by_row(np.array(list(map(_checksum, texts)), float))
            else:
                out[:] = levels.places(values) if levels else as_cells(values).floats(column.zone)
            if levels and (unknown := np.count_nonzero(is_unknown := out == UNKNOWN)):
                out[is_unknown] = column.unknown
                if not column.wording:
                    novelty.unknown[column.name] += int(unknown)
        return raw

    def _checked(self, raw: Array, first_row: int) -> Array:
        for markers in self._markers:
            own = raw[:, : len(markers)]
            own[own == markers] = np.nan
        if (is_refused := np.isinf(raw) if self._allows_missing else ~np.isfinite(raw)).any():
            row, index = np.argwhere(is_refused)[0]
            name = self.columns[index].name
            if np.isnan(raw[row, index]):
                raise RowError(f"has no value in column {name!r}, and this model needs one.", first_row + row)
            raise RowError(
                f"has an infinite value in column {name!r}. Make it a number, or leave it empty.",
                first_row + row,
            )
        return raw

    def _one_row(self, row: Mapping[str, Any]) -> Array | None:
        """The quick way for ordinary Python values under the model's own names. None means that it does not apply."""
        raw, scores = list[float](), list[float]()
        for column, levels in zip(self.columns, self._levels, strict=True):
            value = row.get(column.name, self)
            if column.wording or column.kind == "text":
                if not isinstance(value, str):
                    return None
                text = _unless_missing(value, column)
                scores += column.wording.scores([text])[0].tolist() if column.wording else []
                place = levels.place(value) if levels else _checksum(text)
                raw.append(column.unknown if place == UNKNOWN else place)
            elif value is None:
                raw.append(math.nan)
            elif levels:
                if not isinstance(value, str | int | float) or (place := levels.place(str(value))) == UNKNOWN:
                    return None
                raw.append(place)
            elif column.kind in ("number", "boolean") and isinstance(value, int | float):
                raw.append(value)
            elif column.zone:
                return None
            elif column.kind == "date" and type(value) is datetime.date:
                raw.append((value - _EPOCH.date()).total_seconds())
            elif column.kind == "date" and type(value) is datetime.datetime and not value.tzinfo:
                raw.append((value - _EPOCH).total_seconds())
            else:
                return None
        is_by_position = "#1" in row and tuple(row) != tuple(self.expected.layouts[0])
        return None if is_by_position else np.array([raw + scores], float)


def distinct_texts(values: Any, column: Column) -> tuple[Cells, list[str]]:
    """The cells, and each of their `values` as text, which is empty if it means "missing"."""
    cells = as_cells(values, as_labels=True)
    return cells, [_unless_missing(label, column) for label in cells.labels()]


def texts_by_row(values: pl.Series, column: Column) -> Array:
    cells, texts = distinct_texts(values, column)
    return np.array([*texts, ""], object)[np.arange(len(texts)) if cells.codes is None else cells.codes]


def _unless_missing(text: str, column: Column) -> str:
    text = text.strip()
    return "" if text in column.missing_words else text


def _checksum(text: str) -> float:
    return zlib.crc32(text.encode(errors="surrogatepass")) + (len(text) % 2**20 << 32) if text else math.nan


def _read(given: Mapping[str, Any], columns: Sequence[Column]) -> tuple[dict[str, Cells], list[str]]:
    """Values of another kind than their column's, read as those of a file would be, and the reader's notes."""
    frame = pl.DataFrame({name: as_series(values) for name, values in given.items()})
    reading = read_as(frame, {column.name: column for column in columns})
    return {values.name: as_cells(values) for values in reading.frame}, reading.notes


def without_infinities(sample: pl.DataFrame) -> pl.DataFrame:
    """An error about a row of a sample would name the wrong row. Encoding the whole table will find it."""
    return sample.with_columns(pl.col(pl.Float32, pl.Float64).replace([math.inf, -math.inf], None))


def as_floats(values: pl.Series) -> Array:
    """Numbers as they are. Dates, times and durations in seconds."""
    return as_cells(values).floats()
