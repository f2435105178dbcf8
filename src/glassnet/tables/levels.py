"""Finding a label among a column's levels or a model's classes, however it is written."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import cached_property

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.tables.reading.categories import spelling_key
from glassnet.tables.reading.missing import CERTAIN

UNKNOWN = -1.0

_FEW_ROWS = 1000  # Below this, a loop in Python beats setting up a query.
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def label_key(label: str) -> str:
    """The same text for "Red " and "red"; for 1, 1.0, "01" and True; and for each ISO form of one moment."""
    text = spelling_key(label)
    with suppress(ValueError):
        return str(int(text))  # A long code would not survive as a float.
    with suppress(ValueError, OverflowError):
        number = float(text)
        if number == int(number):
            return str(int(number))
        is_widened = abs(number) < _LARGEST_FLOAT32 and float(np.float32(number)) == number
        return str(float(str(np.float32(number))) if is_widened else number)  # A float32's 0.3 is 0.30000001.
    with suppress(ValueError):
        if text[2:3] == ":":
            return time.fromisoformat(text).isoformat()
        if text[4:5] == "-":
            moment = datetime.fromisoformat(text.upper())
            return (moment.astimezone(UTC) if moment.tzinfo else moment).replace(tzinfo=None).isoformat()
    return {"true": "1", "false": "0"}.get(text, text)


class Levels:
    """Gives a label's place: as it is written if possible, and otherwise by its `label_key`.

    A missing value gets NaN, and any other label UNKNOWN.
    """

    def __init__(self, places: Mapping[str, float], markers: Sequence[str] = ()) -> None:
        self._places, self._markers = places, markers

    @classmethod
    def of_classes(cls, classes: Array) -> "Levels":
        return cls({str(label): place for place, label in enumerate(classes)})

    @cached_property
    def _by_key(self) -> dict[str, float]:
        gaps = dict.fromkeys(map(label_key, (*self._markers, *CERTAIN, "NA")), math.nan)
        return gaps | {label_key(label): place for label, place in self._places.items()}

    def place(self, label: str | None) -> float:
        if label is None:
            return math.nan
        place = self._places.get(label, self._places.get(label.strip()))
        return self._by_key.get(label_key(label), UNKNOWN) if place is None else place

    def places(self, values: pl.Series) -> Array:
        if values.dtype != pl.String:
            values = values.dt.total_microseconds() / 1e6 if values.dtype == pl.Duration else values
            values = values.cast(pl.String)
        if len(values) < _FEW_ROWS:
            return np.array([self.place(label) for label in values.to_list()], float)
        distinct = values.drop_nulls().unique()
        places = pl.Series([float(self.place(label)) for label in distinct.to_list()], dtype=pl.Float64)
        return values.replace_strict(distinct, places, default=None, return_dtype=pl.Float64).to_numpy()
