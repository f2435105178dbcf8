"""The cells of several files that are written alike, one below the other."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.tables.reading.body import Body
from glassnet.tables.reading.grid import Grid


class Layer(NamedTuple):
    file: str  # Its name within the folder, or "" if there is no folder.
    body: Body
    indices: dict[str, int]  # Where it has each of the table's columns.


class Stack(Grid):
    def __init__(self, layers: Sequence[Layer], names: list[str]) -> None:
        self._layers, self.header, first = layers, names, layers[0].body
        self._starts = [0, *accumulate(layer.body.height for layer in layers)]
        self.layout, self.separator = first.layout, first.separator
        self.marker = max(layer.body.marker for layer in layers)
        self.parsed_mark = first.parsed_mark
        marks = {layer.body.parsed_mark for layer in layers}
        parts = [
            [body.columns[indices[name]] if name in indices else None for _, body, indices in layers]
            for name in names
        ]
        # What is a number in one text file and a word in another is text in both.
        mixed = [
            index
            for index, cells in enumerate(parts)
            if self.separator and (len(_kinds(cells)) > 1 or len(marks) > 1)
        ]
        texts = dict(zip(mixed, self.written(mixed), strict=True))
        self.columns = [
            texts[index] if index in texts else self._stacked(index, cells)
            for index, cells in enumerate(parts)
        ]

    def places(self, rows: Sequence[int]) -> str:
        shown = []
        for number, own in groupby(rows[:5], lambda row: bisect_right(self._starts, row) - 1):
            file, body, _ = self._layers[number]
            shown.append(
                body.places([row - self._starts[number] for row in own]) + f" of {file}" * bool(file)
            )
        return ", ".join(shown) + (f" and {len(rows) - 5:,} more" if len(rows) > 5 else "")

    def written(self, indices: Sequence[int]) -> list[pl.Series]:
        texts = []
        for _, body, own in self._layers:
            present = [index for index in indices if self.header[index] in own]
            cells = body.written([own[self.header[index]] for index in present])
            texts.append(dict(zip(present, cells, strict=True)))
        return [self._stacked(index, [text.get(index) for text in texts]) for index in indices]

    def unescaped(self, cells: pl.Series) -> pl.Series:
        return self._layers[0].body.unescaped(cells)

    def stored_numbers(self, index: int) -> pl.Series | None:
        name = self.header[index]
        parts = [body.stored_numbers(own[name]) if name in own else None for _, body, own in self._layers]
        return self._stacked(index, parts) if _kinds(parts) else None

    def _stacked(self, index: int, parts: list[pl.Series | None]) -> pl.Series:
        return stacked(self.header[index], parts, [layer.body.height for layer in self._layers])


def stacked(name: str, parts: Sequence[pl.Series | None], heights: Sequence[int]) -> pl.Series:
    """One column from its parts. Only those with values have a say in its type."""
    present = [part for part in parts if part is not None]
    dtype = next((part.dtype for part in present if part.count()), present[0].dtype if present else pl.String)
    filled = [
        part if part is not None and part.count() else pl.Series(dtype=dtype).clear(height)
        for part, height in zip(parts, heights, strict=True)
    ]
    try:
        return pl.concat([part.to_frame("cells") for part in filled], how="vertical_relaxed").to_series()
    except pl.exceptions.PolarsError:
        dtypes = " and ".join(sorted({str(part.dtype) for part in filled}))
        raise GlassnetError(f"Its files hold column {name!r} as {dtypes}. Save them alike.") from None


def _kinds(parts: Sequence[pl.Series | None]) -> set[object]:
    return {part.dtype.is_numeric() or part.dtype for part in parts if part is not None and part.count()}
