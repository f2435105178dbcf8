"""Weka's ARFF: a declaration of each column, and then the rows."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.tables.reading import limits, numbers
from glassnet.tables.reading.grid import Stored

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)")
_CELL = re.compile(rf"{_QUOTED}|%.*|[^\s,][^,\t%]*+|(?<=,)(?= *,)")
_SPARSE_CELL = re.compile(rf"(\d+)\s+({_QUOTED}|[^\s,}}]+)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class _Attribute(NamedTuple):
    name: str
    kind: str
    zero: str  # What a sparse row means by leaving it out.


class Arff(Stored):
    unit = "line"

    def __init__(self, text: str) -> None:
        stripped = enumerate(map(str.strip, text.split("\n")), 1)
        lines = ((number, line) for number, line in stripped if line and not line.startswith("%"))
        attributes, body = list(_attributes(lines)), list(lines)
        limits.check(len(attributes), limits.COLUMNS, "columns")
        limits.check(len(attributes) * len(body), limits.PARSED_CELLS, "cells")
        self._lines = [number for number, _ in body]
        rows = [_row(number, line, attributes) for number, line in body]
        columns = [_column(one, [row[index] for row in rows]) for index, one in enumerate(attributes)]
        super().__init__(columns, ["ARFF"])

    def line(self, row: int) -> int:
        return self._lines[row]


def _attributes(lines: Iterator[tuple[int, str]]) -> Iterator[_Attribute]:
    declarations: list[tuple[int, str]] = []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if line.startswith("@") or not declarations:
            declarations.append((number, line))
        else:  # A long list of labels runs on.
            declarations[-1] = declarations[-1][0], f"{declarations[-1][1]} {line}"
    else:
        raise GlassnetError("It is an ARFF file with no @data line.")
    for number, line in declarations[1:]:
        if not (match := _ATTRIBUTE.match(line)) or match[2].lower().startswith("relational"):
            raise GlassnetError(f"Line {number} does not declare a column of single values.")
        name, kind = _unquoted(match[1]), match[2]
        if kind.startswith("{"):
            yield _Attribute(name, "nominal", next(iter(_cells(kind[1:].rpartition("}")[0])), "?"))
        else:
            is_number = kind.lower().startswith(("numeric", "real", "integer"))
            yield _Attribute(name, "number", "0") if is_number else _Attribute(name, "text", "?")


def _row(number: int, line: str, attributes: list[_Attribute]) -> list[str]:
    if line.startswith("{"):
        given = {int(index): _unquoted(cell) for index, cell in _SPARSE_CELL.findall(line)}
        if max(given, default=0) >= len(attributes):
            raise GlassnetError(f"Line {number} has a cell beyond the {len(attributes)} declared columns.")
        return [given.get(index, attribute.zero) for index, attribute in enumerate(attributes)]
    cells = _cells(line)
    if len(cells) == 1 < len(attributes):
        cells = line.split()
    if len(cells) != len(attributes):
        raise GlassnetError(
            f"Line {number} has {len(cells)} cells, but {len(attributes)} columns are declared."
        )
    return cells


def _cells(line: str) -> list[str]:
    if not re.search(r"""['"%\s]|,$""", line):
        return line.split(",")
    return [_unquoted(cell.strip()) for cell in _CELL.findall(line) if not cell.startswith("%")]


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])


def _column(attribute: _Attribute, cells: list[str]) -> pl.Series:
    text = pl.Series(cells, dtype=pl.String).replace("?", None)
    values = text.cast(pl.Categorical) if attribute.kind == "nominal" else text
    if attribute.kind == "number" and (parsed := text.cast(pl.Float64, strict=False)).count() == text.count():
        values = numbers.narrowed(parsed)
    return values.alias(attribute.name)
