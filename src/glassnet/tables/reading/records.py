"""Splitting lines into cells, forgivingly and with line numbers. Too slow for the body of a regular file."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from glassnet.errors import GlassnetError
from glassnet.tables.reading import limits

SPACES, GAPS, ONE_COLUMN = " ", "  ", "\x1f"
ALIGNED = {
    SPACES: re.compile(r'"((?:[^"]|"")*)"(?!\S)|([^ \t\n]+)'),
    GAPS: re.compile(r'"((?:[^"]|"")*)"(?!\S)|([^ \t\n]+(?: [^ \t\n]+)*)'),
}


class Record(NamedTuple):
    line: int
    cells: list[str]


def lines_of(text: str, first: int = 1) -> Iterator[str]:
    return (match[0] for match in islice(re.finditer(r".*\n|.+", text), first - 1, None))


def records(text: str, separator: str, first: int = 1) -> Iterator[Record]:
    """Every record from line `first` on, blank ones too."""
    return split_lines(lines_of(text, first), separator, first)


def split_lines(lines: Iterable[str], separator: str, first: int) -> Iterator[Record]:
    """`first` is the number of the first line. No line is taken before its record is asked for."""
    if separator in ALIGNED:
        for number, line in enumerate(lines, first):
            cells = ALIGNED[separator].findall(re.sub(r"^#\s+", "#", line))
            yield Record(number, [bare or quoted.replace('""', '"') for quoted, bare in cells])
        return

    taken: list[str] = []

    def taking() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_LENGTH))
    try:
        for cells in csv.reader(taking(), delimiter=separator, skipinitialspace=True):
            if len(taken) > 1:  # A stray quote would swallow whole rows, so here be strict.
                next(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
            yield Record(first, cells)
            first += len(taken)
            taken.clear()
    except csv.Error:
        if len(taken) == 1:
            raise GlassnetError(f"Line {first} {limits.CELL_TOO_LONG}") from None
        raise GlassnetError(
            f'Line {first} opens a quote (") that is not closed. Close or remove it.'
        ) from None
