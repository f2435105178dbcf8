"""Results that show themselves: as text in a terminal, and as tables in a notebook."""

from collections.abc import Iterable, Sequence
from itertools import starmap
from typing import NamedTuple

from glassnet.evaluation import markup
from glassnet.spelling_out import for_stdout
from glassnet.text import width

# Notebooks set every cell to the right.
_STYLE = markup.Html(".glassnet :is(td, th):not(.number) { text-align: left !important }")


class TextTable(NamedTuple):
    title: str
    rows: Sequence[Sequence[str]]
    left: int = 1  # How many columns hold words. The rest hold numbers.
    has_header: bool = True

    def __str__(self) -> str:
        widths = [max(map(width, column)) for column in zip(*self.rows, strict=True)]

        def padded(index: int, cell: str) -> str:
            padding = " " * (widths[index] - width(cell))
            return cell + padding if index < self.left else padding + cell

        cells = (starmap(padded, enumerate(row)) for row in self.rows)
        return "\n".join([f"{self.title}:", *(f"  {'   '.join(row)}".rstrip() for row in cells)])

    def as_html(self, style: str = "") -> markup.Html:
        table = markup.table(self.rows, self.left, style, self.has_header)
        return markup.join([markup.tag("h3", self.title), table])


class Displayed:
    def __repr__(self) -> str:
        return for_stdout("\n\n".join(map(str, self._blocks())))

    def _repr_html_(self) -> str:
        blocks = (
            block.as_html() if isinstance(block, TextTable) else markup.tag("pre", markup.lines(block))
            for block in self._blocks()
        )
        return markup.tag("div", markup.tag("style", _STYLE), *blocks, class_="glassnet")

    def _blocks(self) -> Iterable[TextTable | str]:
        raise NotImplementedError
