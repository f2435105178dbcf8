"""Finding the header, or that there is none, among the first rows of a file or a sheet."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import median_high

from glassnet.errors import GlassnetError
from glassnet.tables.reading import limits, missing
from glassnet.tables.reading.details import data_columns
from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.names import are_positions, folded, name_key
from glassnet.tables.reading.records import Record
from glassnet.tables.reading.shapes import Shape, is_unit, is_value, shape, value_columns

_COMMENT = re.compile(r"#|//|```|sep=")


@dataclass(frozen=True)
class Head:
    header: Record | None
    body: list[Record]  # The first rows below it, blank ones too.
    doubtful: tuple[int, ...] = ()  # The lines above it that look like data.

    def notes(self, unit: str) -> list[str]:
        if not self.doubtful:
            return []
        first, last = self.doubtful[0], self.doubtful[-1]
        lines = f"{unit} {first}" if first == last else f"{unit}s {first} to {last}"
        return [f"Left out {lines}: values above the header. If they are the table, give `header`."]

    def describe(self, unit: str) -> list[str]:
        if self.header is None:
            start = self.body[0].line if self.body else 1
            return ["no header" + (f", data from {unit} {start}" if start > 1 else "")]
        return [f"header on {unit} {self.header.line}"] if self.header.line > 1 else []


def known_levels(expected: Expected) -> set[str]:
    return {folded(level) for column in expected.values() for level in column.levels}


def find_head(
    records: Iterable[Record], line: int | None, expected: Expected, *, aligned: bool = False
) -> Head:
    """`line` is the user's `header`."""
    # It takes more rows to find a header than to judge what is below it.
    rows = _first_rows((record for record in records if record.line >= (line or 0)), 81 if line else 200)
    filled = [row for row in rows if any(row.cells)]
    if line and not (filled and filled[0].line == line):
        raise GlassnetError(f"`header={line}` names a line on which no row starts.")
    if not filled:
        raise GlassnetError("It is empty.")
    header = filled[0] if line else None
    if line is None:
        header = _naming(expected, filled)
    if header is None:
        table = _without_titles(filled, aligned, _after_gaps(rows))
        if line is None:
            header = _header_of(table, expected)
        if header is None:
            start = _start_of_data(filled, table, expected)
            return Head(None, [row for row in rows if row.line >= start])
    body = [row for row in rows if row.line > header.line]
    names = Record(header.line, [_uncommented(header.cells[0], aligned), *header.cells[1:]])
    above = [] if line else [row for row in filled if row.line < header.line and not _is_comment(row)]
    values = data_columns([row.cells for row in body]) if above else {}
    return Head(names, body, tuple(row.line for row in above if _fits_values(row, values)))


def _after_gaps(rows: list[Record]) -> set[int]:
    """The lines below one that is blank, or a rule."""
    return {row.line for above, row in pairwise(rows) if not any(map(str.isalnum, "".join(above.cells)))}


def _first_rows(records: Iterable[Record], most: int) -> list[Record]:
    rows, counted, cells = [], 0, 0
    for line, written in records:
        limits.check(len(written), limits.COLUMNS, "columns")
        rows.append(row := Record(line, list(map(str.strip, written))))
        counted += any(row.cells) and not _is_comment(row)
        cells += len(written)
        if counted >= most or (counted >= 12 and cells > 20_000) or len(rows) > 5000:
            break
    return rows


def _is_comment(row: Record) -> bool:
    return bool(_COMMENT.match(row.cells[0])) and shape(row.cells[0]) != "missing"


def _uncommented(name: str, aligned: bool) -> str:
    """NumPy and gnuplot write the header as a comment."""
    return re.sub(r"^#(?=[^\W\d])" if aligned else r"^#\s+(?!of )(?=\S)", "", name)


def _naming(expected: Expected, rows: list[Record]) -> Record | None:
    """The first row with most of a model's column names."""
    names = set(map(name_key, expected))
    if not names:
        return None
    counts = [len(names.intersection(map(name_key, row.cells))) for row in rows]
    return rows[counts.index(max(counts))] if max(counts) > len(names) / 2 else None


def _without_titles(rows: list[Record], aligned: bool, after_gaps: set[int]) -> list[Record]:
    """The rows from the first that is about as wide as the table."""
    plain = [row.cells for row in rows if not _is_comment(row)] or [row.cells for row in rows]
    split = [cells for cells in plain if len(cells) > 1] or plain
    width = median_high(map(len, split))
    usual = median_high(_filled(cells) for cells in split if _filled(cells) > 1 or cells is split[-1])
    values = data_columns(split[-min(max(2 * len(split) // 3, 8), 30) :])

    def is_wide(row: Record) -> bool:
        cells = row.cells
        if _is_comment(row):
            return len(cells) == width == _filled(cells) > 1
        if aligned:
            return len(cells) in (width - 1, width) and len(cells) >= min(width, 2)
        starts_blank = not cells[0] and all(cells[1:])  # As pandas leaves its index unnamed.
        is_sparse_data = len(cells) >= width and all(shape(cell) != "text" for cell in cells)
        return _filled(cells) > usual / 2 or starts_blank or (is_sparse_data and _filled(cells) > 1)

    start = next((index for index, row in enumerate(rows) if is_wide(row)), 0)
    for index in range(start + 1, len(rows) - 1):
        if _names_values(row := rows[index], values) and _follows_details(
            rows[start:index], row, rows[index + 1 :], values, is_set_apart=row.line in after_gaps
        ):
            start = index
    return rows[start:]


def _follows_details(
    above: list[Record], row: Record, below: list[Record], values: dict[int, Shape], is_set_apart: bool
) -> bool:
    """Details such as "Station,4711" pass for rows, up to a header that fits the data better or has a gap above it."""
    data = [other for other in below if _fits_values(other, values)]
    if not data or any(row.cells == other.cells for other in above):
        return False
    filled, width = _span(row), max(map(_span, data))
    has_values_above = any(is_value(cell) for other in above[1:] for cell in other.cells[:200])
    has_other_shape = filled > max(map(_span, above)) or (
        has_values_above and filled == width != _span(above[0])
    )
    if not has_other_shape and not (is_set_apart and filled > 0.8 * width):
        return False
    if not (data_above := sum(_fits_values(other, values) for other in above[1:])):
        return True
    if not _names_values(above[0], values):
        return len(above) <= len(below)
    # A small table of its own may describe the large one.
    return len(data) > 4 * data_above and (data_above == 1 or filled != _span(above[0]))


def _span(row: Record) -> int:
    """The filled cells. The first counts in any case, as a column of row names often has no name itself."""
    return 1 + _filled(row.cells[1:])


def _start_of_data(rows: list[Record], table: list[Record], expected: Expected) -> int:
    """Without a header, rows that are mostly empty may have been taken for titles."""
    table = [row for row in table if not _is_comment(row)] or table
    values, known = value_columns([row.cells for row in table[:40]]), known_levels(expected)
    start = table[0]
    for row in reversed(rows[: rows.index(start)]):
        shapes = dict(enumerate(map(shape, row.cells)))
        is_data = values.items() & shapes.items() or known.intersection(map(folded, row.cells))
        if not is_data or len(row.cells) < len(start.cells) or row.line < start.line - 1:
            break
        start = row
    return start.line


def _fits_values(row: Record, values: dict[int, Shape]) -> bool:
    fitting = sum(
        index < len(row.cells) and shape(row.cells[index]) == usual for index, usual in values.items()
    )
    return fitting > len(values) / 2


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _names_values(row: Record, values: dict[int, Shape]) -> bool:
    """Whether the row has text atop every column of numbers or dates, and nothing but text."""
    cells, needed = row.cells, list(values)[len(values) > 1 :]
    is_named = all(index < len(cells) and shape(cells[index]) == "text" for index in needed)
    return bool(values) and is_named and not any(map(is_value, cells[:200]))


def _header_of(table: list[Record], expected: Expected) -> Record | None:
    first = table[0]
    below = [row.cells for row in table[1:80] if row.cells != first.cells or len(row.cells) == 1]
    values, below = data_columns(below), below[:39]
    if not values:
        return first if _heads_text(first.cells, below, expected) else None
    if named := _best_names(table, values):
        return named

    atop = {index: first.cells[index] for index in values if index < len(first.cells)}
    alike = {index: cell for index, cell in atop.items() if shape(cell) == values[index]}
    unlike = [cell for index, cell in atop.items() if index not in alike and shape(cell) != "missing"]
    if len(unlike) >= max(len(alike), 1) or _are_numbered_names(alike, below):
        return first
    if unlike and not are_positions(expected):
        raise GlassnetError(
            f"Line {first.line} may be a header or data: it has {unlike[0]!r} among its numbers. "
            f"Give `header={first.line}` if it is the header, or `header=0` if there is none."
        )
    # A blank or a word such as "Na" atop the numbers leaves the text to decide.
    is_open = not alike and not any(cell in missing.CERTAIN or cell == "NA" for cell in atop.values() if cell)
    return first if is_open and _heads_text(first.cells, below, expected) else None


def _best_names(table: list[Record], values: dict[int, Shape]) -> Record | None:
    """Of several rows of words above the data. Names may sit below group names or details, and above units."""
    first = table[0]
    top = [
        first,
        *takewhile(lambda row: row.cells != first.cells and not _has_data(row, values), table[1:40]),
    ]
    names = [row for row in top[1:] if _names_values(row, values)]
    if not names or _has_data(first, values):
        return None
    if len(first.cells) > 2:
        width = median_high(len(row.cells) for row in table)
        rows = [first, *names]
        return max([row for row in rows if len(row.cells) <= width] or rows, key=_count_names)
    # Two cells may be a title with a comma in it, or a detail and its value, so here the last row wins.
    last = next((row for row in reversed(top) if _count_names(row) and row.cells[0]), first)
    return last if last in names and _count_names(last) >= _count_names(first) else first


def _has_data(row: Record, values: dict[int, Shape]) -> bool:
    shapes = {index: shape(cell) for index, cell in enumerate(row.cells[:200]) if index in values}
    return len(shapes.items() & values.items()) > [*shapes.values()].count("text")


def _count_names(row: Record) -> int:
    return len({cell for cell in row.cells if cell and not is_unit(cell) and not is_value(cell)})


def _heads_text(cells: list[str], below: list[list[str]], expected: Expected) -> bool:
    """Names, unlike labels, do not recur in their columns."""
    if are_positions(expected) or (not below and any(map(is_value, cells))):
        known = known_levels(expected)
        return bool(below) and not any(is_value(cell) or folded(cell) in known for cell in cells)
    recurring = sum(
        any(row[index : index + 1] == [cell] for row in below) for index, cell in enumerate(cells) if cell
    )
    return recurring <= _filled(cells) / 2


def _are_numbered_names(atop: dict[int, str], below: list[list[str]]) -> bool:
    """Years, wavelengths or 0, 1, 2, ... above numbers of another sort."""
    names = list(atop.values())
    rows = [[row[index] for index in atop] for row in below if len(row) > max(atop, default=0)]
    if _are_years(names):
        has_none_below = not any(re.fullmatch(r"[12]\d{3}", cell) for row in rows for cell in row)
        is_run = len(names) > 1 and names == sorted(set(names))
        return has_none_below or (is_run and sum(map(_are_years, rows)) < len(rows) / 2)
    if not _are_even_steps(names) or any(map(_are_even_steps, rows if len(names) > 2 else [])):
        return False
    if len(names) > 3:
        return True
    # Data can start with 0, 1, 2 too: as counts, or as the first point of a curve.
    column = [row[0] for row in rows]
    is_curve = _are_even_steps([names[0], *column[:2]])
    return all(map(str.isdigit, names)) and not any(map(str.isdigit, column)) and not is_curve


def _are_years(cells: list[str]) -> bool:
    return bool(cells) and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)


def _are_even_steps(cells: list[str]) -> bool:
    is_long_enough = len(cells) > 2 or cells == ["0", "1"]
    if not is_long_enough or not all(re.fullmatch(r"\d*\.?\d+", cell) for cell in cells):
        return False
    steps = [float(right) - float(left) for left, right in pairwise(cells)]
    return 0 < max(steps) < 1.001 * min(steps)
