"""The one way from a table to a model's raw values: a float64 for each row and column, and NaN where there is none."""

import datetime
import math
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.errors import GlassnetError, RowError, listing
from glassnet.forking import is_polars_stranded
from glassnet.model.columns import Column, marker_rows, raw_slots
from glassnet.tables.cells import Cells, as_cells, is_instance, is_missing
from glassnet.tables.frames import (
    as_series,
    is_large_array,
    named_columns,
    only_row,
    require_one_length,
    sliceable,
)
from glassnet.tables.helper_process import in_helper
from glassnet.tables.levels import UNKNOWN, Levels
from glassnet.tables.reading import Expected
from glassnet.tables.reading.in_memory import read_as, suits

_VALUES_PER_CHUNK = 1 << 21
_NUMBERS = float, int, bool
_EPOCH = datetime.datetime(1970, 1, 1)
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")  # As JSON holds a date.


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


Run = Callable[[Novelty], Array]  # Encodes some rows. Runs may be called on any thread.


class Encoder:
    """Takes whatever `as_frame` does. `expected` says how the table's columns are matched to these.

    Only training looks for copies of a text. Without `checksums`, a text's own raw value is just its length.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        expected: Expected | None = None,
        allows_missing: bool = True,
        checksums: bool = True,
    ) -> None:
        self.columns, self.expected = columns, expected or Expected(columns)
        self._allows_missing, self._summary = allows_missing, _checksum if checksums else len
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
        return ((start, run(novelty)) for start, run in self.runs(table, novelty, outputs))

    def runs(
        self, table: Any, novelty: Novelty, outputs: int, values_per_run: int = _VALUES_PER_CHUNK
    ) -> list[tuple[int, Run]]:
        """As `chunks`, with most of the work still to do."""
        if (row := only_row(table)) and (raw := self._one_row(row, novelty)) is not None:
            return [(0, lambda _: self._checked(raw, 0))]
        size = max(values_per_run // max(self._width, outputs), 1024)
        series = None if is_large_array(table) else self._select(table, novelty)
        rows = len(table if series is None else series[0])

        def run(start: int, novelty: Novelty) -> Array:
            if series is None:
                part = self._select(table[start : start + size], novelty)
            else:
                part = series if rows <= size else [values[start : start + size] for values in series]
            return self._checked(self._raw(part, novelty), start)

        return [(start, partial(run, start)) for start in range(0, max(rows, 1), size)]

    def _select(self, table: Any, novelty: Novelty) -> list[Any]:
        """The model's columns, in its order and with its kinds. Polars is needed only for those of another kind."""
        given = named_columns(table, self.expected.layouts[0])
        found = self.expected.match(list(given))
        if absent := [column.name for column in self.columns if column.name not in found]:
            raise GlassnetError(
                f"The model needs the column{'s' * (len(absent) > 1)} {listing(absent)}, "
                f"but there are only {listing(list(given))}."
            )
        selected: dict[str, Any] = {}
        unread = []
        for column in self.columns:
            values = given[name := found[column.name]]
            if column.kind in ("category", "text") and (labels := sliceable(values)) is not None:
                selected[name] = labels  # Any values suit, and each run can sort out its own.
                continue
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

    def _raw(self, series: list[Any], novelty: Novelty) -> Array:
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
                summaries = np.fromiter(map(self._summary, texts), float, len(texts))
                out[:] = cells.by_row(np.where(summaries, summaries, np.nan))
            else:
                out[:] = (
                    levels.places(cells if column.wording else values)
                    if levels
                    else as_cells(values).floats(column.zone)
                )
            if levels and (unknown := np.count_nonzero(is_unknown := out == UNKNOWN)):
                out[is_unknown] = column.unknown
                if not column.wording:
                    novelty.unknown[column.name] += int(unknown)
        return raw

    def _checked(self, raw: Array, first_row: int) -> Array:
        for markers in self._markers:
            own = raw[:, : len(markers)]
            own[own == markers] = np.nan
        if np.count_nonzero(is_refused := np.isinf(raw) if self._allows_missing else ~np.isfinite(raw)):
            row, index = np.argwhere(is_refused)[0]
            name = self.columns[index].name
            if np.isnan(raw[row, index]):
                raise RowError(f"has no value in column {name!r}, and this model needs one.", first_row + row)
            raise RowError(
                f"has an infinite value in column {name!r}. Make it a number, or leave it empty.",
                first_row + row,
            )
        return raw

    def _one_row(self, row: Mapping[str, Any], novelty: Novelty) -> Array | None:
        """The quick way for ordinary Python values under the model's own names. None means that it does not apply."""
        if "#1" in row and tuple(row) != tuple(self.expected.layouts[0]):  # They go by position.
            return None
        raw, scores, unknown = list[Any](), list[float](), list[str]()
        for column, levels in zip(self.columns, self._levels, strict=True):
            value, kind = row.get(column.name, self), column.kind
            if kind in ("number", "boolean") and isinstance(value, _NUMBERS):
                raw.append(value)
            elif not isinstance(value, str) and is_missing(value):
                raw.append(math.nan)
                scores += [math.nan] * len(column.wording.weights) if column.wording else []
            elif column.wording or kind == "text":
                if not isinstance(value, str):
                    return None
                [text] = _unless_missing([value], column)
                scores += column.wording.scores([text])[0].tolist() if column.wording else []
                place = levels.place(value) if levels else self._summary(text) or math.nan
                raw.append(column.unknown if place == UNKNOWN else place)
            elif levels and (type(value) is str or type(value) in _NUMBERS):
                if (place := levels.place(str(value))) == UNKNOWN:
                    unknown.append(column.name)
                raw.append(column.unknown if place == UNKNOWN else place)
            elif kind == "date" and (seconds := _seconds(value, column)) is not None:
                raw.append(seconds)
            else:
                return None
        if unknown:
            novelty.unknown.update(unknown)
        return np.array([raw + scores], float)


def _seconds(value: Any, column: Column) -> float | None:
    """None if it is no date, or needs the column's zone."""
    if is_instance(value, "pandas", "Timestamp"):
        value = value.to_pydatetime(warn=False)
    elif type(value) is str and not column.markers and _ISO.fullmatch(value):
        with suppress(ValueError):  # Such as 30 February, which the reader reports.
            value = datetime.datetime.fromisoformat(value)
    if type(value) is datetime.datetime and value.tzinfo:
        return value.timestamp()
    if column.zone or type(value) not in (datetime.date, datetime.datetime):
        return None
    return (value - (_EPOCH if isinstance(value, datetime.datetime) else _EPOCH.date())).total_seconds()


def distinct_texts(values: Any, column: Column) -> tuple[Cells, list[str]]:
    """The cells, and each of their `values` as text, which is empty if it means "missing"."""
    cells = as_cells(values, as_labels=True)
    return cells, _unless_missing(cells.labels(), column)


def texts_by_row(values: pl.Series, column: Column) -> Array:
    cells, texts = distinct_texts(values, column)
    return np.array([*texts, ""], object)[np.arange(len(texts)) if cells.codes is None else cells.codes]


def _unless_missing(texts: Iterable[str], column: Column) -> list[str]:
    words = column.missing_words
    return ["" if text in words else text for text in map(str.strip, texts)]


def _checksum(text: str) -> float:
    return zlib.crc32(text.encode(errors="surrogatepass")) + (len(text) % 2**20 << 32)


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
