"""Finding a label among a column's levels or a model's classes, however it is written."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.forking import is_polars_stranded
from glassnet.tables.cells import as_cells
from glassnet.tables.reading.categories import spelling_key
from glassnet.tables.reading.missing import CERTAIN

UNKNOWN = -1.0

_MANY_ROWS = 1000  # From here, Polars is the quicker at finding the spellings that training met.
_ZONED = re.compile(r"(\d{4}-\d\d-\d\d[T ][\d:.]+)(?:Z|[+-][\d:]+)")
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
        plain = {
            as_cells([label]).labels()[0]: place
            for place, label in enumerate(classes)
            if isinstance(label, Enum | bytes)
        }
        return cls(plain | {str(label): place for place, label in enumerate(classes)})

    @cached_property
    def _by_key(self) -> dict[str, float]:
        gaps = dict.fromkeys(map(label_key, (*self._markers, *CERTAIN, "NA")), math.nan)
        return gaps | {label_key(label): place for label, place in self._places.items()}

    @cached_property
    def _by_clock(self) -> dict[str, float]:
        """Moments that have a zone, as their clocks showed them."""
        clocks = ((_ZONED.fullmatch(label), place) for label, place in self._places.items())
        return {label_key(clock[1]): place for clock, place in clocks if clock}

    def place(self, label: str | None) -> float:
        if label is None:
            return math.nan
        if (place := self._places.get(label if label in self._places else label.strip())) is not None:
            return place
        key = label_key(label)
        if key in self._by_clock and not _ZONED.fullmatch(label):
            return self._by_clock[key]
        return self._by_key.get(key, UNKNOWN)

    def places(self, values: Any) -> Array:
        """For a column of any library's."""
        is_text = isinstance(values, pl.Series) and values.dtype == pl.String
        if not is_text or len(values) < max(len(self._places), _MANY_ROWS) or is_polars_stranded():
            return self._label_by_label(values)
        codes = values.alias("").cast(pl.Enum(list(self._places)), strict=False).to_physical()
        known = np.array([*self._places.values(), math.nan])
        places = known.take(
            codes.cast(pl.Int64).fill_null(-1).to_numpy() if codes.has_nulls() else codes.to_numpy()
        )
        if codes.null_count() > values.null_count():
            others = np.flatnonzero(codes.is_null().to_numpy())
            places[others] = self._label_by_label(values.alias("").gather(others))
        return places

    def _label_by_label(self, values: Any) -> Array:
        cells = as_cells(values, as_labels=True).distinct()
        return cells.by_row(np.array([self.place(label) for label in cells.labels()], float))
