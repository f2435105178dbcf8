"""The ways in which people write that a value is missing."""

import math
import re
from collections.abc import Iterable

import polars as pl

# Missing in a column of any kind.
CERTAIN = frozenset(
    {"", "?", "N/A", "n/a", "N/a", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "NaT", "\\N", "(null)", "#NA"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV", "#WERT!", "#N/D"}
)
# Missing among numbers or dates, but possibly the name of a category.
_LIKELY = re.compile(
    r"(?i)n[./]?[ad]\.?|[+-]?nan|null|none|nil|missing|unknown|undefined|not available|k\.a\."
    r"|[-–—.*?_…:]+|##+"
)


def is_usual_marker(cell: str) -> bool:
    return cell in CERTAIN or bool(_LIKELY.fullmatch(cell))


def nulled(values: pl.Series, where: pl.Series) -> pl.Series:
    return values.set(where.fill_null(False), None) if where.any() else values


class GivenMarkers:
    """The user's `missing`. One that is a number stands for every spelling of that number."""

    def __init__(self, markers: Iterable[str | float]) -> None:
        self._words = {str(marker).strip() for marker in markers}
        self._numbers = {number for word in self._words if (number := _as_number(word)) is not None}

    def __bool__(self) -> bool:
        return bool(self._words)

    def among_text(self, cells: pl.Series) -> pl.Series:
        """Which cells are markers. 1.000 may be a thousand, so it waits until it has been read."""
        is_marker = cells.str.contains(f"(?i)^(?:{'|'.join(map(pl.escape_regex, self._words))})$")
        if self._numbers:
            number = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            if (is_number := number.is_in(list(self._numbers))).any():
                is_marker |= is_number & ~cells.str.contains(r"^-?[1-9]\d{0,2}[.,]\d{3}$")
        return is_marker.fill_null(False)

    def removed_from(self, values: pl.Series) -> pl.Series:
        if not self._numbers:
            return values
        markers = pl.Series(list(self._numbers)).cast(values.dtype if values.dtype.is_float() else pl.Float64)
        return nulled(values, values.cast(markers.dtype).is_in(markers.implode()))


def _as_number(word: str) -> float | None:
    try:
        number = float(word.replace(",", "."))
    except ValueError:
        return None
    return None if math.isnan(number) else number
