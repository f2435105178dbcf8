"""Cells of an xlsx sheet that are merged downwards. Only the top one holds the value that they all show."""

import io
import posixpath
import re
import zipfile
from collections import defaultdict
from xml.etree import ElementTree

import numpy as np
import polars as pl

_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]+(\d{1,7})""")


def column_number(letters: bytes) -> int:
    """From 1, for A."""
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def source_rows(content: bytes, sheet: str, cells: pl.DataFrame, first_column: int) -> dict[int, pl.Series]:
    """For each column of `cells` that has such cells, the row from which each of its rows takes its value."""
    has_gaps = any(
        (column.is_null() & column.is_not_null().shift()).any() for column in cells if column.has_nulls()
    )
    if not has_gaps or not content.startswith(b"PK"):
        return {}
    sources: dict[int, np.ndarray] = defaultdict(lambda: np.arange(cells.height))
    for letters, top, bottom in _MERGE.findall(_sheet_xml(content, sheet)):
        if int(top) < int(bottom) and 0 <= (index := column_number(letters) - 1 - first_column) < cells.width:
            sources[index][int(top) : int(bottom)] = int(top) - 1
    return {index: pl.Series(rows) for index, rows in sources.items()}


def filled_down(cells: pl.DataFrame, sources: dict[int, pl.Series]) -> pl.DataFrame:
    return cells.with_columns(cells.to_series(index).gather(rows) for index, rows in sources.items())


def _sheet_xml(content: bytes, name: str) -> bytes:
    """Empty for a workbook of another kind, such as xlsb or ods."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        try:
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            sheet = {one.get("name"): one for one in book.iterfind(".//{*}sheet")}[name]
            link = {key.rpartition("}")[2]: value for key, value in sheet.items()}["id"]
            target = {one.get("Id"): one.get("Target", "") for one in links}[link]
            return archive.read(posixpath.normpath(posixpath.join("/xl", target)).lstrip("/"))
        except (KeyError, ElementTree.ParseError):
            return b""
