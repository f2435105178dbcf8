"""A model's inputs and targets: all that it takes to read them from any table as they were read in training."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import count, islice
from typing import Literal, get_args
from zoneinfo import ZoneInfo

import numpy as np

from glassnet.arrays import Array
from glassnet.errors import require
from glassnet.model.wording import Wording

Kind = Literal["number", "category", "text", "boolean", "date", "time"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Column:
    """Its raw value is a number: seconds for a date or time, and for a category its place in `levels`.

    NaN stands for a missing value. So it does for a new level, unless the column has `gaps`. A text's raw value is
    a checksum, which only tells copies apart. The scores of a `wording` follow all the columns' own raw values.
    """

    name: str
    kind: Kind = "number"
    levels: tuple[str, ...] = ()
    spelling: str | None = None  # How the training file wrote its numbers or dates.
    low: float = -math.inf  # The range of a number or date in training, if known.
    high: float = math.inf
    markers: tuple[str, ...] = ()  # What the user declared to mean "missing".
    aliases: dict[str, str] = field(default_factory=dict)  # Other spellings of levels that training met.
    # The texts that mean "missing", in a text, or in a category that had missing values in training.
    gaps: tuple[str, ...] = ()
    zone: str | None = None  # That of the training moments, and so of any that come without one.
    wording: Wording | None = None  # Of a text, or of a category whose levels' names say something.

    def check(self) -> None:
        lists = *self.levels, *self.markers, *self.aliases, *self.gaps
        texts = self.name, self.spelling or "", self.zone or "", *lists
        require(all(isinstance(text, str) for text in texts) and self.kind in KINDS, "columns are whole")
        require(set(self.aliases.values()) <= set(self.levels), "aliases are of levels")
        require(self.low <= self.high, "ranges run from low to high")
        require(not self.zone or ZoneInfo(self.zone), "the time zone exists")
        if self.wording:
            require(self.kind in ("text", "category"), "only labels have a wording")
            self.wording.check()

    @property
    def unknown(self) -> float:
        """The raw value of a new level. Being missing may mean something, which a new level must not inherit."""
        return float(len(self.levels)) if self.gaps else math.nan

    @cached_property
    def places(self) -> dict[str, float]:
        """The raw value of every spelling that training met."""
        places = {level: float(place) for place, level in enumerate(self.levels)}
        aliases = {alias: places[level] for alias, level in self.aliases.items()}
        return dict.fromkeys(self.gaps, math.nan) | aliases | places

    @cached_property
    def missing_words(self) -> frozenset[str]:
        return frozenset((*self.gaps, *self.markers))

    @cached_property
    def marker_values(self) -> list[float]:
        """The raw values that the markers stand for."""
        values = set[float]()
        for marker in self.markers:
            with suppress(ValueError), np.errstate(over="ignore"):
                if self.kind == "number":
                    number = float(marker.replace(",", "."))
                    values |= {number, float(np.float32(number))}  # As a float32, -999.9 differs.
                elif self.kind == "date":
                    moment = datetime.fromisoformat(marker)
                    zones = [moment.tzinfo] if moment.tzinfo else [UTC, ZoneInfo(self.zone or "UTC")]
                    values |= {moment.replace(tzinfo=zone).timestamp() for zone in zones}
        return sorted(value for value in values if not math.isnan(value))


def numbered_names(count: int) -> list[str]:
    """The names of columns that have none."""
    return [f"#{position}" for position in range(1, count + 1)]


def raw_slots(columns: Sequence[Column]) -> list[list[int]]:
    """The places in a raw row that each column fills: its own, and then those of its wording's scores."""
    spare = count(len(columns))
    return [
        [index, *islice(spare, len(column.wording.weights) if column.wording else 0)]
        for index, column in enumerate(columns)
    ]


def marker_rows(columns: Sequence[Column]) -> list[Array]:
    """For each value that is a marker, a row that holds it in the columns where it is one, and NaN in the others."""
    values = sorted({value for column in columns if column.markers for value in column.marker_values})
    return [
        np.array([value if value in column.marker_values else np.nan for column in columns])
        for value in values
    ]


def with_markers(columns: Sequence[Column], markers: Sequence[str]) -> tuple[Column, ...]:
    return tuple(replace(column, markers=(*column.markers, *markers)) for column in columns)


def with_ranges(columns: Sequence[Column], raw: Array) -> tuple[Column, ...]:
    raw = raw[:, : len(columns)]
    ranges = zip(columns, np.fmin.reduce(raw).tolist(), np.fmax.reduce(raw).tolist(), strict=True)
    return tuple(
        replace(column, low=low, high=high) if column.kind in ("number", "date") and low < high else column
        for column, low, high in ranges
    )
