"""The column that says when each row happened."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from glassnet.arrays import Array
from glassnet.model.columns import Column
from glassnet.tabular.outliers import usual_range

YEAR = 365.2425 * 86_400

_NAMES_A_TIME = re.compile(r"(?i)\W*(date|datetime|timestamp|year|yr)\W*")
_FEWEST_TIMES, _MOST_GAPS = 6, 0.2


@dataclass(frozen=True)
class Clock:
    column: int
    twins: tuple[int, ...]  # Other columns that only rise with it, such as the year or a running count.
    first: float
    last: float
    year: float  # In its units, or 0 if they are not known.

    @property
    def columns(self) -> tuple[int, ...]:
        return self.column, *self.twins

    @property
    def has_seasons(self) -> bool:
        return 0 < 1.9 * self.year < self.last - self.first

    def until(self, times: Array) -> "Clock | None":
        """For a part of the rows."""
        times = times[(times >= self.first) & (times <= self.last)]
        return replace(self, first=times.min(), last=times.max()) if len(times) and np.ptp(times) else None


def find_clock(columns: Mapping[int, Column], raw: Array, given: Array | None = None) -> Clock | None:
    """The column that holds the `given` times. Without those, a date; or else years, by their name or their order."""
    candidates = []
    for index, column in columns.items():
        values = raw[:, index][~np.isnan(raw[:, index])]
        if column.kind not in ("number", "date") or len(values) < (1 - _MOST_GAPS) * len(raw):
            continue
        is_years = column.kind == "number" and 1800 <= values.min() <= values.max() <= 2200
        is_time = column.kind == "date" or _NAMES_A_TIME.fullmatch(column.name)
        if (is_time or is_years) if given is None else np.array_equal(values, given):
            is_ordered, count = bool((np.diff(values) >= 0).all()), len(np.unique(values))
            if given is not None or (count >= _FEWEST_TIMES and (is_time or is_ordered)):
                # Of several dates, births and the like lie far back.
                rank = (
                    column.kind == "date",
                    is_ordered,
                    np.median(values) if column.kind == "date" else count,
                )
                candidates.append(
                    (rank, column.name, index, YEAR if column.kind == "date" else float(is_years))
                )
    if not candidates:
        return None
    *_, index, year = max(candidates)
    timed = raw[~np.isnan(raw[:, index])]
    _, times = np.unique(timed[:, index], return_inverse=True)
    twins = tuple(
        other
        for other, column in columns.items()
        if other != index and column.kind in ("number", "date") and _only_rises(timed[:, other], times)
    )
    first, last = usual_range(raw[:, index])
    return Clock(index, twins, first, last, year) if first < last else None


def _only_rises(values: Array, times: Array) -> bool:
    """From each time to the next, nearly always."""
    least, most = np.full(times.max() + 1, np.inf), np.full(times.max() + 1, -np.inf)
    np.fmin.at(least, times, values)
    np.fmax.at(most, times, values)
    steps = least[1:] - most[:-1]
    return bool(np.sum(steps > 0) > 50 * np.sum(steps < 0)) and not np.isnan(values).any()
