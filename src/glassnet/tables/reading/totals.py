"""Recognising a row of totals or means by its arithmetic, whatever it is called."""

from collections.abc import Sequence
from decimal import Decimal
from math import isinf, log2, log10

import numpy as np
import polars as pl

from glassnet.tables.reading import numbers

_MOST_COLUMNS = 12


def agreeing_digits(columns: Sequence[pl.Series], row: int, skipped: Sequence[int], mean: bool) -> int:
    """How far from chance it is, in digits, that a row's numbers are the sums or means of those above.

    0 unless most of them are.
    """
    filled = [column for column in columns if str(column[row] or "").strip()][:_MOST_COLUMNS]
    digits: list[int] = []
    for index, column in enumerate(filled):
        digits.append(_agreement(column.head(row + 1), skipped, mean))
        if digits.count(0) > len(filled) / 2 or (index >= (1 if mean else 2) and not any(digits)):
            return 0
    return sum(digits)


def _agreement(cells: pl.Series, skipped: Sequence[int], mean: bool) -> int:
    if len(cells) > 1000 and not _is_plausible(cells, mean):
        return 0
    for values in _readings(cells):
        stated, above = values[-1], values[:-1].scatter(list(skipped), None).drop_nulls()
        if (
            not stated
            or not above.is_finite().all()
            or isinf(stated)
            or len(parts := above.filter(above != 0)) < 2
        ):
            continue
        _, digits, exponent = Decimal(f"{stated:.12g}").normalize().as_tuple()
        step = 10.0 ** min(max(int(exponent), -300), 0)
        # Each part, as well as the result, may have been rounded.
        slack = step / 2 * (1 if mean or step == 1 else len(parts) ** 0.5) + 1e-9 * abs(stated)
        if abs(float(parts.sum()) / (len(above) if mean else 1) - stated) <= slack:
            # A mean says little of values that are all alike, and a sum says more the more parts it has.
            spread = np.ptp(above.to_numpy())
            return int(log10(1 + spread / step)) if mean else len(digits) + int(log2(len(parts))) - 1
    return 0


def _is_plausible(cells: pl.Series, mean: bool) -> bool:
    """Judged from a sample, which spares parsing a long column for the sake of an ordinary last row."""
    for values in _readings(cells.gather(np.linspace(0, len(cells) - 1, 200, dtype=np.uint32))):
        stated, some = values[-1], values[:-1].drop_nulls().to_list()
        if stated is not None and len(some) > 1:
            centre = sum(some) / len(some)
            spread = sum(abs(value - centre) for value in some) / len(some)
            if abs(stated - centre) < spread / 3 if mean else abs(stated) > 2 * (abs(centre) + spread):
                return True
    return False


def _readings(cells: pl.Series) -> list[pl.Series]:
    if cells.dtype != pl.String:
        return [cells.cast(pl.Float64)]
    plain = numbers.interpret_plain(cells, cells.head(30).drop_nulls().to_list())
    readings = [plain] if plain else numbers.interpret(cells.str.strip_chars(), None)
    return [reading.values.cast(pl.Float64) for reading in readings]
