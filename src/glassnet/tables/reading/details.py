"""Rows between the header and the data that describe the columns: units, questions, codes, release dates."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from glassnet.tables.reading.names import folded, name_key
from glassnet.tables.reading.shapes import Shape, is_unit, is_value, shape, value_columns

Row = Sequence[str]
_SAMPLE = 40


def data_columns(rows: Sequence[Row]) -> dict[int, Shape]:
    """The columns of numbers, dates and the like, even if the rows that describe them outnumber the data."""
    rows = rows[: 2 * _SAMPLE]
    has_values = (any(map(is_value, set(row[:200]))) for row in rows[:_SAMPLE])
    first = next((number for number, found in enumerate(has_values) if found), 0)
    if first and sum(map(is_value, rows[first][:200])) < 2:
        first = 0
    return value_columns(rows[first : first + _SAMPLE])


def count_details(
    header: Row, rows: Sequence[Row], values: Mapping[int, Shape], levels: Collection[str] | None
) -> int:
    """How many of the first rows are such. `levels` are a model's labels, if it is to predict the rows."""
    count = _rows_before_data(rows, values, levels or ())
    words = [[row[index] for index in values if shape(row[index]) == "text"] for row in rows[:count]]
    worded = [number for number, found in enumerate(words) if found]
    # Below a long block, a label with nothing beside it is one more of them.
    run = rows[: count if len(worded) > 2 else max(worded, default=0) + 1][:count]
    if not any(_has_no_values(row, values) or _has_stub(row, values) for row in run):
        return 0
    if len(run) == 1 and not _has_no_values(run[0], values):
        return 0

    is_all_units = all(is_unit(cell) for row in run for cell in row if cell)
    repeats_a_name = any(
        cell and name_key(cell) == name_key(name) for cell, name in zip(run[0], header, strict=False)
    )
    evidence = len({word for found in words for word in found})
    is_second_header = not run[0][0] and all(row[0] for row in rows[len(run) : _SAMPLE])
    if is_second_header and (sum(map(bool, run[0])) > 1 or (worded and levels is None)):
        evidence += len(values)  # It names only some of the columns.
    is_plain = (is_all_units or repeats_a_name) if worded else (is_all_units and levels is None)
    is_enough = evidence > 2 or (evidence == 2 and (levels is None or sum(map(len, words)) > 2))
    return len(run) if is_plain or is_enough else 0


def _rows_before_data(rows: Sequence[Row], values: Mapping[int, Shape], levels: Collection[str]) -> int:
    seen: Counter[tuple[int, str]] | None = None
    for number, row in enumerate(rows[:_SAMPLE]):
        shapes = {index: shape(row[index]) for index in values}
        fitting = sum(found == values[index] for index, found in shapes.items())
        if fitting > [*shapes.values()].count("text") and not _has_stub(row, values):
            return number
        # Unlike a description, a label or a word such as "<LOD" recurs in its column.
        seen = seen or Counter(pair for other in rows[: 2 * _SAMPLE] for pair in enumerate(other[:200]))
        texts = [(index, cell) for index, cell in enumerate(row[:200]) if shape(cell) == "text"]
        if any(folded(cell) in levels for _, cell in texts):
            return number
        if (
            texts
            and sum(seen[pair] > 1 + (pair[0] in values and number > 0) for pair in texts) >= len(texts) / 2
        ):
            return number
    return 0


def _has_no_values(row: Row, values: Mapping[int, Shape]) -> bool:
    return bool(values) and not any(is_value(row[index]) for index in values)


def _has_stub(row: Row, values: Mapping[int, Shape]) -> bool:
    """Whether it has a word, such as "Latitude", where the data have their date."""
    return values.get(0) in ("date", "time") and shape(row[0]) == "text" and not any(map(str.isdigit, row[0]))
