"""What a single cell looks like. Layouts and kinds are guessed from the shapes in a sample."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Literal

import numpy as np

from glassnet.tables.reading import booleans, dates, missing, numbers

Shape = Literal["missing", "number", "date", "time", "boolean", "text"]

_LONGEST_VALUE = 1000
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%°$€£]|°[CF]|[kmcµ]?[gmlsWVA]h?(/\w+|[23²³])?|min|h|yrs?|USD|EUR|[hkM]?Pa"
)


def shape(cell: str) -> Shape:
    return "text" if len(cell) > _LONGEST_VALUE else _shape(cell)


@lru_cache(maxsize=4096)  # The same first rows are judged from several sides.
def _shape(cell: str) -> Shape:
    if numbers.is_plain(cell):
        return "number"
    if missing.is_usual_marker(cell):
        return "missing"
    if dates.is_date(cell):  # Before numbers, or 3 May would be three of a unit.
        return "date"
    if dates.is_time(cell):
        return "time"
    if numbers.is_number(cell):
        return "number"
    return "boolean" if booleans.is_boolean(cell) else "text"


def is_value(cell: str) -> bool:
    return shape(cell) not in ("missing", "text")


def is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(cell))


def spread(length: int, count: int) -> np.ndarray:
    """About `count` positions from all along. Steps of the golden ratio fall in with no period of the data."""
    return np.unique((np.arange(count) * (5**0.5 - 1) / 2 % 1 * length).astype(np.int64))


def lead(cells: Sequence[str]) -> int:
    """By how many cells the commonest shape outnumbers all the others, leaving aside those that are missing."""
    counts = Counter(map(shape, cells))
    del counts["missing"]
    return 2 * max(counts.values(), default=0) - counts.total()


def usual_shape(cells: Sequence[str]) -> Shape:
    """The shape of at least half of the cells that are not missing, or else text."""
    if cells and all(map(numbers.is_plain, cells)):
        return "number"
    counts: Counter[Shape] = Counter()
    for cell, count in Counter(cells).items():
        counts[shape(cell)] += count
    del counts["missing"]
    if not (total := counts.total()):
        return "missing"
    del counts["text"]
    return next((shape for shape, count in counts.most_common(1) if 2 * count >= total), "text")


def value_columns(rows: Sequence[Sequence[str]]) -> dict[int, Shape]:
    """The positions and shapes of the columns, among the first few hundred, that do not hold text."""
    columns = zip_longest(*(row[:200] for row in rows), fillvalue="")
    shapes = {index: usual_shape(cells) for index, cells in enumerate(columns)}
    return {index: shape for index, shape in shapes.items() if shape not in ("missing", "text")}
