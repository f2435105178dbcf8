"""From a table's target columns to values or class numbers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.errors import GlassnetError, RowError
from glassnet.model.columns import Column
from glassnet.tables.encoding import as_floats
from glassnet.tables.frames import nameless
from glassnet.tables.levels import UNKNOWN, Levels
from glassnet.tables.reading import Expected
from glassnet.tables.reading.in_memory import kind_of, read_frame
from glassnet.tables.reading.missing import GivenMarkers
from glassnet.text import count


def labelled_rows(targets: Sequence[pl.Series], markers: Sequence[str] = ()) -> Array:
    """The rows that have every target."""
    is_labelled = np.ones(len(targets[0]), bool)
    for values in map(nameless, targets):
        is_labelled &= (values.fill_nan(None) if values.dtype.is_float() else values).is_not_null().to_numpy()
        if markers and values.dtype != pl.Duration:
            is_labelled &= ~GivenMarkers(markers).among_text(values.cast(pl.String)).to_numpy()
    return np.flatnonzero(is_labelled)


def unlabelled_notes(rows: int) -> list[str]:
    return [f"{count(rows, 'row')} without a target left out."] if rows else []


def as_amounts(values: pl.Series) -> Array:
    if kind_of(values) not in ("number", "boolean"):
        example = str(nameless(values).drop_nulls()[0])
        raise GlassnetError(
            f"Column {values.name!r} must hold numbers, but holds such values as {example!r}. "
            f"If it does hold numbers, give `types={ {values.name: 'number'} }`."
        )
    numbers = as_floats(values)
    if not np.isfinite(numbers).all():
        row = int(np.isfinite(numbers).argmin())
        raise RowError(
            f"has {'an infinite' if np.isinf(numbers[row]) else 'no'} value in column {values.name!r}.", row
        )
    return numbers


def as_classes(labels: pl.Series) -> Array:
    """The distinct labels, in order. Whole numbers become integers, and dates and times text."""
    distinct = nameless(labels).drop_nulls().unique().sort()
    if distinct.dtype.is_float() and ((distinct == distinct.floor()) & (distinct.abs() < 2**53)).all():
        distinct = distinct.cast(pl.Int64)
    return np.array(
        [str(label) for label in distinct] if distinct.dtype.is_temporal() else distinct.to_list()
    )


def class_numbers(labels: pl.Series, classes: Array, target: Column | None = None) -> Array:
    """Each label's place among the classes. One that is none of them gets the next number.

    Text is also tried as the kind of value that the `target` was, such as 1,0 for 1 or 31.01.2024 for a date.
    """
    levels = Levels.of_classes(classes)
    places = levels.places(labels)
    if target and target.kind != "category" and (places == UNKNOWN).any():
        with suppress(GlassnetError):
            typed = read_frame(labels.alias("y").to_frame(), expected=Expected([replace(target, name="y")]))
            places = np.where(places == UNKNOWN, levels.places(typed.frame.to_series()), places)
    return np.where(places >= 0, places, len(classes)).astype(np.int64)


def known_class_numbers(labels: pl.Series, classes: Array, target: Column | None = None) -> Array:
    numbers = class_numbers(labels, classes, target)
    if len(unknown := np.flatnonzero(numbers == len(classes))):
        raise RowError(f"has the class {labels[int(unknown[0])]!r}, which training did not have.", unknown[0])
    return numbers
