"""A table and its targets, checked and ready to learn from."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.errors import GlassnetError, RowError
from glassnet.tables.encoding import as_floats, without_infinities
from glassnet.tables.frames import as_frame
from glassnet.tables.schema import kind_of

_MOST_ROWS_TO_SORT = 1000


@dataclass(frozen=True)
class Examples:
    frame: pl.DataFrame
    targets: Array  # (rows, targets) values, or (rows, 1) class numbers.
    weights: Array | None = None
    groups: Array | None = None  # Whole numbers from 0.
    time: Array | None = None
    classes: Array | None = None
    target_names: tuple[str, ...] = ()
    spellings: dict[str, str] = field(default_factory=dict)
    origin: Array | None = None  # Each row's number before any were dropped or moved, for messages.
    array: Array | None = (
        None  # A large array of numbers, too costly to copy. `frame` then has its columns only.
    )

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: Array) -> "Examples":
        parts: dict[str, Any] = {
            name: getattr(self, name)
            for name in ("frame" if self.array is None else "array", "targets", "weights", "groups", "time")
        }
        parts["origin"] = np.arange(len(self)) if self.origin is None else self.origin
        return replace(self, **{name: part[rows] for name, part in parts.items() if part is not None})

    def sample(self, size: int, seed: int) -> pl.DataFrame:
        """At most about `size` rows: random ones, and those that hold each column's extremes."""
        if len(self) <= size:
            return self.frame if self.array is None else as_frame(self.array)
        if self.array is None:
            columns = (
                column for column in self.frame if column.dtype.is_numeric() or column.dtype.is_temporal()
            )
        else:
            columns = (pl.Series(column) for column in self.array.T)
        extremes = [
            row for column in columns for row in (column.arg_min(), column.arg_max()) if row is not None
        ]
        rows = np.union1d(np.random.default_rng(seed).integers(len(self), size=size), extremes).astype(
            np.int64
        )
        return without_infinities(self.frame[rows] if self.array is None else as_frame(self.array[rows]))

    def tidied(self) -> "Examples":
        """Drop the rows that weigh nothing. In a small table, sort the rows, and merge copies into weights.

        There a copy on the other side of a hold-out would most distort the stopping and the score. Rows count
        as copies only if a measurement tells all the others apart, so that they cannot be alike by chance.
        """
        kept = self if self.weights is None or self.weights.all() else self.take(np.flatnonzero(self.weights))
        measurements = [
            column
            for column in kept.frame
            if column.dtype.is_float() and not (column == column.floor()).all()
        ]
        if (
            len(kept) > _MOST_ROWS_TO_SORT
            or not measurements
            or kept.groups is not None
            or kept.time is not None
        ):
            return kept
        whole_rows = pl.DataFrame(kept.targets).hstack(kept.frame.rename(lambda name: f"x{name}"))
        distinct = whole_rows.n_unique()
        by_name = sorted(measurements, key=lambda column: column.name)
        key = next((column for column in by_name if column.n_unique() == distinct), None)
        if key is None or distinct < 2:
            return kept
        _, first, place = np.unique(key.to_numpy(), return_index=True, return_inverse=True)
        return replace(kept.take(first), weights=np.bincount(place, kept.weights).astype(float))


def as_groups(values: pl.Series) -> Array:
    """Number the groups from 0. A row with no group is a group of its own."""
    codes = values.cast(pl.String).rank("dense").fill_null(0).to_numpy().astype(np.int64)
    alone = codes == 0
    codes[alone] = codes.max() + 1 + np.arange(alone.sum())
    return codes


def as_time(values: pl.Series) -> Array:
    if kind_of(values) == "category":
        raise GlassnetError(f"The time column {values.name!r} must hold dates or numbers, but holds text.")
    time = as_floats(values)
    if not np.isfinite(time).all():
        raise RowError(f"has no time in column {values.name!r}.", np.isfinite(time).argmin())
    return time
