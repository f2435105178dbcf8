"""Finding what separates the cells."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import accumulate, islice
from math import inf

from glassnet.errors import GlassnetError
from glassnet.tables.reading.names import name_key
from glassnet.tables.reading.options import ReadOptions
from glassnet.tables.reading.records import ALIGNED, GAPS, ONE_COLUMN, SPACES, lines_of, records
from glassnet.tables.reading.shapes import is_value, shape

# In order of preference: a comma or a space is the likeliest to be there for another reason.
NAMES = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", SPACES: "space", GAPS: "space"}
_SPELLED = {"\\t": "\t", "pipe": "|"} | {name: mark for mark, name in reversed(NAMES.items())}
_BADLY_SPLIT = re.compile(r'[\t;|]|,(?! )|\d +-?\d|^"|"$')


def describe(separator: str) -> str:
    return "one column" if separator == ONE_COLUMN else f"{NAMES.get(separator, repr(separator))}-separated"


def find_separator(text: str, options: ReadOptions, expected: Collection[str]) -> str:
    if (given := options.separator) is not None:
        separator = _SPELLED.get(given.lower(), given)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise GlassnetError(f"`separator` is one character, or tab or space, not {given!r}.")
        return separator
    if declared := re.match(r'"?sep=([ -~\t])"?[,;\t]*\n', text):
        return declared[1]

    lines = [line for line in islice(lines_of(text, options.header or 1), 2000) if line.strip(" \n")]
    lines = _top_and_middle([line for line in lines if not line.startswith(("#", '"#'))] or lines)
    sample = "".join(line if len(line) < 5000 else _shortened(line) for line in lines)
    names = set(map(name_key, expected))
    scores = {separator: _score(sample, separator, names) for separator in NAMES if separator[0] in sample}
    best = max(scores, key=scores.__getitem__, default=ONE_COLUMN)
    if not scores.get(best):
        return ONE_COLUMN
    may_be_one = len(lines[0].split(best)) == 1 or best == options.decimal
    if may_be_one and all(shape(line.strip()) != "text" for line in lines[1:] or lines):
        return ONE_COLUMN  # A name above values such as 1,5 or 3 May 2024.
    return best


def _top_and_middle(lines: list[str]) -> list[str]:
    """Sixty lines or so, most of them from below any preamble. No cut falls inside quotes."""
    quotes = accumulate(line.count('"') for line in lines)
    ends = [end for end, count in enumerate(quotes, 1) if count % 2 == 0]
    if len(ends) <= 60:
        return lines[:60]
    middle = min(len(ends) // 2, len(ends) - 46)
    return lines[: ends[14]] + lines[ends[middle] : ends[middle + 45]]


def _shortened(line: str) -> str:
    """The first hundred cells or so, which keeps rows of equal width equal."""
    line = re.sub(r'"[^"]*"', "text", line)
    for mark in "\t;|, ":
        if line.count(mark) > 100:
            return mark.join(line.split(mark, 100)[:100]) + "\n"
    return line


def _score(sample: str, separator: str, names: set[str]) -> float:
    """High if the separator is on every line, equally often, and leaves cells that look whole."""
    rows: list[list[str]] = []
    try:
        rows.extend(record.cells for record in records(sample, separator))
    except GlassnetError:  # The sample may end inside a quote. If the fault is real, reading meets it again.
        rows = rows or [line.split(separator) for line in lines_of(sample)]
    split = [row for row in rows if len(row) > 1]
    if len(names) > 1 and any(names <= set(map(name_key, row)) for row in split):
        return inf  # A model's column names leave no doubt.
    cells = [cell.strip() for row in split[-20:] for cell in row[:20]]
    if not split or (len(split) < len(rows) / 2 and len(rows[0]) == 1 and not _ends_in_table(rows)):
        return 0
    [(_, regular)] = Counter(map(len, split)).most_common(1)
    whole = sum(not _BADLY_SPLIT.search(cell) or is_value(cell) for cell in cells) / len(cells)
    score = (len(split) + regular) / len(rows) + whole
    if separator not in ALIGNED:
        return score
    # Spaces also separate the words of a text, so they must give even rows with numbers in them.
    return score - 0.25 if regular > len(rows) / 2 and any(map(is_value, cells)) else 0


def _ends_in_table(rows: list[list[str]]) -> bool:
    """Whether a short table follows a long preamble."""
    return (
        len(rows) > 2 and len(rows[-1]) == len(rows[-2]) == len(rows[-3]) > 1 and any(map(is_value, rows[-1]))
    )
