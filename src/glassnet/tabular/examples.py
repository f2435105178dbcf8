"""A table and its targets, checked and ready to learn from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.errors import GlassnetError, RowError
from glassnet.metrics import Baseline
from glassnet.tables.encoding import as_floats, without_infinities
from glassnet.tables.frames import as_frame, nameless
from glassnet.tables.reading.in_memory import kind_of

_SAMPLE_VALUES, _FEWEST_SAMPLE_ROWS = 4_000_000, 5000
_MOST_DIMENSIONS = 32


@dataclass(frozen=True)
class Examples:
    inputs: pl.DataFrame | Array  # An array is one of numbers that is too large to copy.
    targets: Array  # (rows, targets) values, or (rows, 1) class numbers.
    classes: Array | None = None
    weights: Array | None = None
    groups: Array | None = None  # A hash of each row's group, or 0 if it has none.
    time: Array | None = None
    origin: Array | None = None  # Each row's number before any were dropped or moved, for messages.

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def class_count(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def ideal(self) -> Array:
        """What a perfect model would give: the targets, or a 1 for each row's class."""
        if self.classes is None:
            return self.targets
        return self.targets == np.arange(len(self.classes))

    @property
    def ideal_in_brief(self) -> Array:
        """The same, as floats. Very many classes become random points in fewer dimensions, which still part them."""
        if self.class_count <= _MOST_DIMENSIONS:
            return self.ideal * 1.0
        return np.random.default_rng(0).normal(size=(self.class_count, _MOST_DIMENSIONS))[self.targets[:, 0]]

    def baseline(self) -> Array:
        return Baseline(self.class_count).add(self.targets, self.weights).outputs

    def take(self, rows: Any, inputs: bool = True) -> "Examples":
        """`rows` are numbers or a slice. Without `inputs`, those are left as they are."""
        parts: dict[str, Any] = {name: part for name, part in vars(self).items() if name != "classes"}
        parts["origin"] = (
            np.arange(len(self)) if self.origin is None and not isinstance(rows, slice) else self.origin
        )
        parts["inputs"] = self.inputs if inputs else None
        return replace(self, **{name: part[rows] for name, part in parts.items() if part is not None})

    def weighty(self) -> "Examples":
        """Without the rows that weigh nothing."""
        return self if self.weights is None or self.weights.all() else self.take(np.flatnonzero(self.weights))

    def without_absent_classes(self) -> "Examples":
        """A class with no row that weighs anything is not there."""
        if self.classes is None or (is_present := self.baseline() > 0).all():
            return self
        numbers = np.maximum(is_present.cumsum() - 1, 0)
        return replace(self, classes=self.classes[is_present], targets=numbers[self.targets])


def sample_table(table: pl.DataFrame | Array, seed: int) -> tuple[Array, pl.DataFrame]:
    """Row numbers and rows: all of a small table, or random ones and those that hold each column's extremes."""
    size = max(_SAMPLE_VALUES // table.shape[1], _FEWEST_SAMPLE_ROWS)
    if len(table) <= size:
        return np.arange(len(table)), as_frame(table)
    columns = table if isinstance(table, pl.DataFrame) else map(pl.Series, table.T)
    ordered = (column for column in columns if column.dtype.is_numeric() or column.dtype.is_temporal())
    extremes = [row for column in ordered for row in (column.arg_min(), column.arg_max()) if row is not None]
    rows = np.union1d(np.random.default_rng(seed).integers(len(table), size=size), extremes).astype(np.int64)
    return rows, without_infinities(as_frame(table[rows]))


def as_groups(values: pl.Series) -> Array:
    """Hashes, unlike ranks, are the same in every piece of a table."""
    values = nameless(values)
    values = values.cast(pl.Float64).fill_nan(None) if values.dtype.is_float() else values
    text = values.cast(pl.String).str.strip_suffix(".0")
    return np.where(text.is_null(), np.uint64(0), text.hash())


def as_time(values: pl.Series) -> Array:
    if kind_of(values) == "category":
        raise GlassnetError(f"The time column {values.name!r} must hold dates or numbers, but holds text.")
    time = as_floats(values)
    if not np.isfinite(time).all():
        raise RowError(f"has no time in column {values.name!r}.", np.isfinite(time).argmin())
    return time
