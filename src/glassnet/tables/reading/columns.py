"""Giving each column its kind and its values."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import filterfalse
from operator import and_
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from glassnet.errors import GlassnetError
from glassnet.model.columns import Column, Kind
from glassnet.tables.reading import booleans, bulk, categories, dates, missing, numbers, suffixes
from glassnet.tables.reading.conventions import Interpretation
from glassnet.tables.reading.grid import Grid
from glassnet.tables.reading.missing import nulled
from glassnet.tables.reading.options import ReadOptions
from glassnet.tables.reading.shapes import lead, spread, usual_shape

_SAMPLE = 60
_MANY_LEVELS = 100_000  # Beyond this a column is ids or free text, whose spellings are left alone.
_LONG = 3000  # From this many rows, converting in bulk repays its set-up.
# With so many usual cells to each odd one, a part of a column comes to the same decisions as the whole.
_USUAL_PER_ODD = 10


class _Found(NamedTuple):
    kind: Kind
    markers: set[str]
    candidates: list[Interpretation]
    damaged: list[int]


@dataclass
class ColumnReader:
    """`examine` finds the readings that the cells allow. What they leave open, the whole table settles."""

    name: str
    cells: pl.Series
    declared: Kind | None  # By the user or by the model.
    expected: Column | None
    stored_numbers: pl.Series | None
    grid: Grid
    given: missing.GivenMarkers

    kind: Kind = "category"
    candidates: list[Interpretation] = field(default_factory=list)
    markers: set[str] = field(default_factory=set)  # The ways in which it writes a missing value.
    damaged: list[int] = field(default_factory=list)
    # How else it writes its labels, and "" for missing.
    aliases: dict[str, str] = field(default_factory=dict)
    nearly: Kind | None = None  # What it would be, but for too many damaged cells.

    def examine(self, options: ReadOptions) -> None:
        self._simplify_dtype()
        if (stored := stored_kind(self.cells)) and self.declared in (None, stored):
            self.kind = stored
            self.candidates = [
                numbers.as_stored(self.cells, self.grid.parsed_mark)
                if stored == "number"
                else dates.as_stored(self.cells)
            ]
            self.markers = {self.grid.marker} if self.cells.has_nulls() else set()
            return
        if self.cells.dtype.is_float() or (self.declared == "number" and stored == "boolean"):
            self.cells = numbers.narrowed(self.cells.cast(pl.Float64))
        self.cells = self.cells.cast(pl.String)
        if self.declared not in ("category", "text"):
            self._examine_text(options)

    def _simplify_dtype(self) -> None:
        dtype = self.cells.dtype
        if not is_flat(self.cells):
            raise GlassnetError(
                f"Column {self.name!r} holds {dtype} values, not single ones. Leave it out with `drop`."
            )
        if isinstance(dtype, pl.Duration):
            self.cells = self.cells.dt.total_microseconds() / 1e6
        elif dtype == pl.Categorical or dtype == pl.Enum:
            self.declared = self.declared or "category"
        if self.cells.dtype.is_numeric():
            self.cells = numbers.widened(self.given.removed_from(self.cells))

    def _examine_text(self, options: ReadOptions) -> None:
        shape = usual_shape(sample := _sample(self.cells))
        if shape == "text" and not self.declared and not self.given and not suffixes.are_common(sample):
            return
        found = self._in_bulk(self.declared or shape, sample, options) or self._read(self.cells, options)
        if not found:
            return
        values = _any_reading(found.candidates)
        if self.declared or not found.damaged or _are_accidents(self.cells[found.damaged], values):
            self.kind, self.markers, self.candidates, self.damaged = found
            self.markers |= {""} if self.cells.has_nulls() else set()
        elif not _has_few_levels(values):
            self.nearly, self.damaged = found.kind, found.damaged

    def _in_bulk(self, kind: str, sample: list[str], options: ReadOptions) -> _Found | None:
        """Convert the usual cells at once, and `_read` only the odd ones, beside enough of the usual.

        None if that would save nothing, or if `_read` makes something else of those usual ones.
        """
        written = self.cells
        if len(written) < _LONG or self.stored_numbers is not None or kind not in ("number", "date"):
            return None
        sampled = _sample_rows(written)
        cells = written if written[sampled].drop_nulls().to_list() == sample else written.str.strip_chars()
        cells = nulled(cells, self.given.among_text(cells)) if self.given else cells
        sample = list(filterfalse(missing.is_usual_marker, cells[sampled].drop_nulls()))
        if kind == "number" and not self.declared and numbers.may_be_codes(cells, sample) is not None:
            return None
        if not (readings := (bulk.as_numbers if kind == "number" else bulk.as_dates)(cells, sample)):
            return None

        is_usual = reduce(and_, [values.is_not_null() for values in readings])
        odd = (written.is_not_null() & ~is_usual).arg_true()
        unmarked, markers = _without_markers(written[odd], self.given)
        # A word such as <LOD says no more for being repeated.
        is_repeat = ~unmarked.str.contains(r"\d") & ~unmarked.is_first_distinct() & unmarked.is_not_null()
        odd, repeats = odd.filter(unmarked.is_not_null() & ~is_repeat), odd.filter(is_repeat)
        if (needed := _USUAL_PER_ODD * len(odd)) > is_usual.sum() / 2:
            return None
        usual = sampled.filter(is_usual[sampled])
        if needed:
            usual = usual.append(is_usual.arg_true().gather_every(int(is_usual.sum()) // needed))
            if cells[usual].n_unique() <= suffixes.FEW_LEVELS:  # Among so few, 2* would pass for a label.
                usual = usual.append(cells.arg_unique().head(suffixes.FEW_LEVELS + 1))
        rows = pl.concat([usual, odd]).unique().sort()
        if not (part := self._read(cells[rows], options)) or part.kind != kind:
            return None

        candidates = [_extended(candidate, rows, is_usual, readings) for candidate in part.candidates]
        damaged = rows[part.damaged]
        if not all(candidates) or not written[repeats].is_in(written[damaged].implode()).all():
            return None
        damaged = damaged.append(repeats).sort()
        return _Found(part.kind, part.markers | markers, list(filter(None, candidates)), damaged.to_list())

    def _read(self, written: pl.Series, options: ReadOptions) -> _Found | None:
        """None if the cells are labels."""
        cells, markers = written, set[str]()
        shape = usual_shape(sample := _sample(cells))
        plain = None if self.given else self._plainly(self.declared or shape, cells, sample)
        stripped = suffixes.Stripped(cells)
        if not plain:
            if (self.declared or shape) in ("number", "text"):
                stripped = suffixes.stripped(cells, is_declared=bool(self.declared))
            cells, markers = _without_markers(stripped.cells, self.given)
            shape = usual_shape(sample := _sample(cells))
        kind = self.declared or shape
        if kind == "text" or kind == "missing":
            return None
        if kind == "number" and not self.declared and numbers.are_codes(cells, sample):
            return None
        plain = plain or self._plainly(kind, cells, sample)
        candidates = [plain] if plain else self._carefully(kind, cells, sample, options)
        if stripped.cells is not written:
            candidates = list(map(stripped.scaled, candidates))
        damaged = (
            [] if plain else (cells.is_not_null() & _any_reading(candidates).is_null()).arg_true().to_list()
        )
        return _Found(kind, markers, candidates, damaged)

    def _plainly(self, kind: str, cells: pl.Series, sample: list[str]) -> Interpretation | None:
        """The usual case, in which Polars can convert every cell with no pattern matching."""
        if kind == "number" and self.stored_numbers is None:
            return numbers.interpret_plain(cells, sample)
        return dates.interpret_iso(cells, sample) if kind == "date" else None

    def _carefully(
        self, kind: Kind, cells: pl.Series, sample: list[str], options: ReadOptions
    ) -> list[Interpretation]:
        if kind == "number":
            return self._numbers(cells, options)
        if kind == "date" and usual_shape(sample) == "number":
            return [dates.from_numbers(numbers.interpret(cells, None)[0].values)]
        if kind == "date":
            return dates.interpret(cells, options.dates)
        return dates.interpret_times(cells) if kind == "time" else booleans.interpret(cells)

    def _numbers(self, cells: pl.Series, options: ReadOptions) -> list[Interpretation]:
        if (stored := self.stored_numbers) is None:
            return numbers.interpret(cells, options.decimal)
        stored = stored.set(cells.is_null(), None)
        typed_in = cells.set(stored.is_not_null(), None)
        return [
            Interpretation(numbers.narrowed(stored.fill_null(text.values)), text.convention, text.spelling)
            for text in numbers.interpret(typed_in, options.decimal)
        ]

    def labels(self, markers_elsewhere: Collection[str]) -> pl.Series:
        """The column as categories."""
        is_varied = _is_varied(self.cells)
        written = self.cells.head(_SAMPLE) if is_varied else self.cells.unique().drop_nulls().sort()
        sample = _trimmed(written.gather_every(len(written) // (5 * _SAMPLE) + 1))
        words = categories.missing_words(sample, markers_elsewhere, is_declared=self.declared is not None)
        if self.expected:
            words = (words | {"NA"}) - set(self.expected.levels) | {""}

        def clean(cells: pl.Series) -> pl.Series:
            cells = categories.tidied(self.grid.unescaped(cells))
            is_missing = cells.is_in(list(words)).fill_null(False)
            return nulled(cells, is_missing | self.given.among_text(cells) if self.given else is_missing)

        if is_varied:
            return clean(self.cells)
        distinct = written.to_list()
        is_tidy = not self.given and words.isdisjoint(distinct) and all(map(categories.is_tidy, distinct))
        tidy = written if is_tidy else clean(written)
        labels = self.cells if tidy.equals(written) else self.cells.replace(written, tidy)
        if self.expected:  # The model's columns know their levels in any spelling.
            return labels
        distinct = distinct if is_tidy else tidy.drop_nulls().unique().to_list()
        respelled = categories.commonest_spellings(distinct, labels.alias("label").value_counts)
        if respelled or labels is not self.cells:
            pairs = zip(written, tidy.replace(respelled), strict=True)
            self.aliases = respelled | {cell: label or "" for cell, label in pairs if label != cell}
        return labels.replace(respelled) if respelled else labels


def is_flat(values: pl.Series) -> bool:
    """Whether each cell is a single number, date or text."""
    return not values.dtype.is_nested() and values.dtype not in (pl.Binary, pl.Object)


def stored_kind(values: pl.Series) -> Kind | None:
    if values.dtype.is_numeric():
        return "number"
    kinds: dict[object, Kind] = {pl.Boolean: "boolean", pl.Date: "date", pl.Datetime: "date", pl.Time: "time"}
    return kinds.get(values.dtype.base_type())


def _sample(cells: pl.Series) -> list[str]:
    if len(cells) <= 2 * _SAMPLE:
        return _trimmed(cells)
    if lead(sample := _trimmed(cells[_sample_rows(cells)])) >= _SAMPLE / 2:
        return sample
    # A close call must not hang on the order of the rows.
    markers = list(filter(missing.is_usual_marker, set(sample)))
    cells = cells.filter(~cells.str.strip_chars().is_in(markers)).sort()
    return _trimmed(cells.gather_every(len(cells) // (2 * _SAMPLE) + 1))


def _trimmed(cells: pl.Series) -> list[str]:
    return [cell.strip() for cell in cells.to_list() if cell is not None]


def _sample_rows(cells: pl.Series) -> pl.Series:
    """From all along the column."""
    is_sparse = cells.null_count() > len(cells) / 2
    count = cells.count() if is_sparse else len(cells)
    rows = pl.Series(spread(count, _SAMPLE) if count > 2 * _SAMPLE else np.arange(count), dtype=pl.UInt32)
    return cells.is_not_null().arg_true()[rows] if is_sparse else rows


def _extended(
    part: Interpretation, rows: pl.Series, is_usual: pl.Series, readings: list[pl.Series]
) -> Interpretation | None:
    """From these rows to the whole column, if just one of the bulk readings agrees with them."""
    is_shared = is_usual[rows]
    agreeing = [one for one in readings if one[rows].filter(is_shared).equals(part.values.filter(is_shared))]
    if len(agreeing) != 1:
        return None
    [values] = agreeing
    wider = part.values.dtype if values.dtype in (pl.Int64, pl.Date) else values.dtype
    values = values.cast(wider).scatter(rows, part.values.cast(wider))
    return replace(part, values=(numbers if wider.is_numeric() else dates).narrowed(values))


def _any_reading(candidates: list[Interpretation]) -> pl.Series:
    """A cell that only one of the readings can take is a doubt about the convention, not damage."""
    return reduce(pl.Series.fill_null, [candidate.values for candidate in candidates])


def _is_varied(cells: pl.Series) -> bool:
    return len(cells) > _MANY_LEVELS and cast(int, cells.approx_n_unique()) > _MANY_LEVELS


def _has_few_levels(values: pl.Series) -> bool:
    return all(part.n_unique() <= suffixes.FEW_LEVELS for part in (values.head(1000), values))


def _without_markers(cells: pl.Series, given: missing.GivenMarkers) -> tuple[pl.Series, set[str]]:
    """The cells, trimmed and with null for every usual or given marker, and the usual markers found."""
    markers: set[str] = set()
    odd = cells.filter(~cells.cast(pl.Float64, strict=False).is_finite().fill_null(False)).drop_nulls()
    if not odd.is_empty():
        if not (trimmed := categories.tidied(odd)).equals(odd):
            cells = categories.tidied(cells)
        words = trimmed.filter(~trimmed.str.contains("[1-9]")).unique().to_list()
        if markers := set(filter(missing.is_usual_marker, words)):
            cells = cells.set(cells.is_in(list(markers)), None)
    return (nulled(cells, given.among_text(cells)) if given else cells), markers


def _are_accidents(damaged: pl.Series, values: pl.Series) -> bool:
    """Whether cells that are not numbers, say, are slips in a number column rather than labels."""
    good, bad, bad_distinct = values.count(), len(damaged), damaged.str.strip_chars().n_unique()
    if bad == 1:
        return good > 1
    if _has_few_levels(values):  # 0, 1, 2 and "3+" are labels.
        return bad <= good / 10 and (bad <= 2 * bad_distinct or bad <= good / 100)
    return bad <= good / 5 or (bad_distinct <= 3 and bad <= good)
