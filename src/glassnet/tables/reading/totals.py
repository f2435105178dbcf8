"""Recognising a row of totals or means by its arithmetic, whatever it is called."""

from collections.abc import Sequence

import polars as pl

from glassnet.tables.reading import numbers

_MOST_COLUMNS = 12


def agreeing_digits(columns: Sequence[pl.Series], row: int, skipped: Sequence[int], mean: bool) -> int:
    """How many digits of a row's numbers are the sums, or means, of those above: 0 unless most numbers are."""
    filled = [column for column in columns if str(column[row] or "").strip()][:_MOST_COLUMNS]
    digits: list[int] = []
    for index, column in enumerate(filled):
        digits.append(_agreement(column.head(row + 1), skipped, mean))
        if digits.count(0) > len(filled) / 2 or (index > 2 and not any(digits)):
            return 0
    return sum(digits)


def _agreement(cells: pl.Series, skipped: Sequence[int], mean: bool) -> int:
    # A total outweighs any few of its parts, which spares parsing a long column that has none.
    if not mean and len(cells) > 1000:
        few = _readings(pl.concat([cells.head(200), cells.tail(1)]))
        if all(values[-1] is None or 0 <= values[-1] < values[:-1].sum() for values in few):
            return 0
    for values in _readings(cells):
        stated, above = values[-1], values[:-1].scatter(list(skipped), None).drop_nulls()
        if not stated or (above != 0).sum() < 2 or (mean and above.min() == above.max()):
            continue
        whole, _, fraction = f"{abs(stated):.12g}".partition(".")
        # Each part, as well as the result, may have been rounded.
        slack = 0.5 * 10.0 ** -len(fraction) * (1 if mean or not fraction else len(above) ** 0.5)
        if abs(above.sum() / (len(above) if mean else 1) - stated) <= slack + 1e-9 * abs(stated):
            return len((whole + fraction).lstrip("0"))
    return 0


def _readings(cells: pl.Series) -> list[pl.Series]:
    if cells.dtype != pl.String:
        return [cells.cast(pl.Float64)]
    return [one.values.cast(pl.Float64) for one in numbers.interpret(cells.str.strip_chars(), None)]
