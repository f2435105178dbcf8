"""Giving each column its kind and its values."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import reduce

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.model.columns import Column, Kind
from glassnet.tables.reading import booleans, categories, dates, missing, numbers, suffixes
from glassnet.tables.reading.conventions import Interpretation
from glassnet.tables.reading.grid import Grid
from glassnet.tables.reading.options import ReadOptions
from glassnet.tables.reading.shapes import usual_shape

_SAMPLE = 60
_FEW_LEVELS = 12
_MANY_LEVELS = 100_000  # Beyond this a column is ids or free text, whose spellings are left alone.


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
            self.candidates = [(numbers if stored == "number" else dates).as_stored(self.cells)]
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
        cells, markers = self.cells, {""} if self.cells.has_nulls() else set()
        shape = usual_shape(sample := _sample(cells))
        if shape == "text" and not self.declared and not self.given and not suffixes.are_common(sample):
            return
        plain = None if self.given else self._plainly(self.declared or shape, cells, sample)
        stripped = suffixes.Stripped(cells)
        if not plain:
            if (self.declared or shape) in ("number", "text"):
                stripped = suffixes.stripped(cells, is_declared=bool(self.declared))
            cells, found = _without_markers(stripped.cells, self.given)
            markers |= found
            shape = usual_shape(sample := _sample(cells))
        kind = self.declared or shape
        if kind == "text" or kind == "missing":
            return
        if kind == "number" and not self.declared and numbers.are_codes(cells, sample):
            return
        plain = plain or self._plainly(kind, cells, sample)
        candidates = [plain] if plain else self._carefully(kind, cells, sample, options)
        candidates = (
            list(map(stripped.scaled, candidates)) if stripped.cells is not self.cells else candidates
        )

        # Cells that only another of the readings can take are a doubt about the convention, not damage.
        values = reduce(pl.Series.fill_null, [candidate.values for candidate in candidates])
        damaged = [] if plain else (cells.is_not_null() & values.is_null()).arg_true().to_list()
        if self.declared or not damaged or _are_accidents(cells[damaged], values):
            self.kind, self.markers, self.candidates, self.damaged = kind, markers, candidates, damaged
        elif values.n_unique() > _FEW_LEVELS:
            self.nearly, self.damaged = kind, damaged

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
        sample = _sample(self.cells)
        words = categories.missing_words(sample, markers_elsewhere, is_declared=self.declared is not None)
        if self.expected:
            words = (words | {"NA"}) - set(self.expected.levels) | {""}

        def clean(cells: pl.Series) -> pl.Series:
            cells = categories.tidied(self.grid.unescaped(cells))
            is_missing = cells.is_in(list(words)).fill_null(False)
            return _nulled(cells, is_missing | self.given.among_text(cells) if self.given else is_missing)

        if _is_varied(self.cells):
            return clean(self.cells)
        written = self.cells.unique().drop_nulls()
        tidy = clean(written)
        labels = self.cells if tidy.equals(written) else self.cells.replace(written, tidy)
        if self.expected:  # The model's columns know their levels in any spelling.
            return labels
        respelled = categories.commonest_spellings(
            tidy.drop_nulls().unique().to_list(), labels.alias("label").value_counts
        )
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
    """Cells from all along the column."""
    if cells.null_count() > len(cells) / 2:
        cells = cells.drop_nulls()
    if len(cells) > 2 * _SAMPLE:
        cells = cells[list(range(0, len(cells), len(cells) // _SAMPLE | 1))]
    return [cell.strip() for cell in cells.to_list() if cell is not None]


def _is_varied(cells: pl.Series) -> bool:
    return len(cells) > _MANY_LEVELS and cells.head(20_000).n_unique() > 18_000


def _nulled(cells: pl.Series, where: pl.Series) -> pl.Series:
    return cells.set(where, None) if where.any() else cells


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
    return (_nulled(cells, given.among_text(cells)) if given else cells), markers


def _are_accidents(damaged: pl.Series, values: pl.Series) -> bool:
    """Whether cells that are not numbers, say, are slips in a number column rather than labels."""
    good, bad, bad_distinct = values.count(), len(damaged), damaged.n_unique()
    if bad == 1:
        return good > 1
    if values.n_unique() <= _FEW_LEVELS:  # 0, 1, 2 and "3+" are labels.
        return bad <= good / 10 and (bad <= 2 * bad_distinct or bad <= good / 100)
    return bad <= good / 5 or (bad_distinct <= 3 and bad <= good)
