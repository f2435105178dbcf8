"""Settling, with all the columns in view, what each one leaves open, and saying what the user should know."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.tables.reading import conventions, numbers
from glassnet.tables.reading.columns import ColumnReader
from glassnet.tables.reading.conventions import Interpretation
from glassnet.tables.reading.grid import Grid
from glassnet.tables.reading.options import ReadOptions

_ROWS_FOR_THREADS = 50_000


@dataclass
class TableReader:
    grid: Grid
    predicting: bool

    values: dict[str, pl.Series] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    conventions: set[str | None] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def fill(self, columns: Sequence[ColumnReader], options: ReadOptions) -> None:
        examine = partial(ColumnReader.examine, options=options)
        if columns and len(columns[0].cells) >= _ROWS_FOR_THREADS:
            with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
                list(pool.map(examine, columns))
        else:
            list(map(examine, columns))
        markers = {marker for column in columns for marker in column.markers}
        witnesses = list({witness for column in columns if (witness := self._witness(column))})
        for column in columns:
            if chosen := self._choose(column, witnesses):
                self._add(column, chosen)
            else:
                self._add_labels(column, markers)
            if column.damaged and self._matters(column):
                self._report_damage(column)

    def _add(self, column: ColumnReader, chosen: Interpretation) -> None:
        values = chosen.values
        if column.kind == "number":
            values = column.given.removed_from(values)
            values = numbers.narrowed(values) if self.grid.separator else values
            if column.expected and column.expected.spelling:
                self._report_unit(column.name, chosen, column.expected.spelling)
        self.values[column.name] = values
        self.conventions.add(chosen.convention)
        if chosen.remark and not self.predicting:
            self.notes.append(f"Column {column.name!r} {chosen.remark}.")
        if chosen.spelling:
            self.spellings[column.name] = chosen.spelling

    def _add_labels(self, column: ColumnReader, markers: set[str]) -> None:
        name = column.name
        self.values[name] = labels = column.labels(markers)
        is_a_guess = not self.predicting and not markers and not column.given
        if is_a_guess and labels.null_count() > column.cells.null_count():
            rows = ((column.cells == "NA") & labels.is_null()).arg_true()
            if len(rows):
                found = f"Column {name!r} has 'NA' on {self.grid.places(rows.to_list())}"
                self.notes.append(
                    f"{found}: read as missing, unless you give `types={ {name: 'category'} }`."
                )

    def _matters(self, column: ColumnReader) -> bool:
        return not self.predicting or column.expected is not None

    def _witness(self, column: ColumnReader) -> tuple[str, str | None] | None:
        """The convention that a column proves, and its spelling in training."""
        if len(column.candidates) != 1:
            return None
        was_parsed_plainly = self.grid.separator and column.cells.dtype == pl.Float64
        convention = self.grid.parsed_mark if was_parsed_plainly else column.candidates[0].convention
        return (convention, column.expected.spelling if column.expected else None) if convention else None

    def _choose(
        self, column: ColumnReader, witnesses: Sequence[tuple[str, str | None]]
    ) -> Interpretation | None:
        if len(column.candidates) < 2:
            return next(iter(column.candidates), None)
        first, second = column.candidates[:2]
        is_mixed = not first.values.is_null().equals(second.values.is_null())
        stored = column.expected.spelling if column.expected else None
        chosen = (
            None
            if is_mixed
            else conventions.choose(column.candidates, stored, witnesses, self.grid.separator)
        )
        if not self._matters(column):
            return chosen
        spelling = (chosen and chosen.spelling) or ""
        is_worth_a_note = spelling in ("1.234", "1,234") and not stored
        if chosen and not is_worth_a_note:
            return chosen

        row = first.values.ne_missing(second.values).arg_max() or 0
        found = f"Column {column.name!r} has {column.cells[row].strip()!r} on {self.grid.places([row])}"
        option = "decimal" if column.kind == "number" else "dates"
        if chosen:
            other = second if chosen is first else first
            remedy = f"`{option}={other.convention!r}` makes it {other.values[row]}"
            self.notes.append(f"{found}, read as {chosen.values[row]}; {remedy}.")
            return chosen
        doubt = f"which may be {first.values[row]} or {second.values[row]}"
        if is_mixed:
            doubt = "and other cells written the other way"
        choices = " or ".join(f"`{option}={candidate.convention!r}`" for candidate in column.candidates)
        raise GlassnetError(f"{found}, {doubt}. Give {choices} to say which is meant.")

    def _report_unit(self, name: str, chosen: Interpretation, stored: str) -> None:
        now, then = ((spelling or "").partition(" ")[2] for spelling in (chosen.spelling, stored))
        if now != then and ((now and then) or now == "%"):
            self.notes.append(
                f"Column {name!r} is in {now}, but was in {then or 'plain numbers'} in training."
            )
        elif now != then == "%" and (chosen.values.abs() > 1).any():
            self.notes.append(f"Column {name!r} was in % in training, so a plain 50 here counts as 5000%.")

    def _report_damage(self, column: ColumnReader) -> None:
        rows, kind = column.damaged, column.nearly or column.kind
        examples = ", ".join(repr(cell[:30]) for cell in dict.fromkeys(column.cells[rows[:3]]))
        found = f"Column {column.name!r} has {examples} on {self.grid.places(rows)}, where a {kind} belongs"
        if column.nearly:
            self.notes.append(
                f"{found}: read as categories, unless you give `types={ {column.name: kind} }`."
            )
        elif len(rows) > 2 and not self.values[column.name].count():
            raise GlassnetError(f"{found}, and no cell that is one.")
        else:
            self.notes.append(f"{found}: read as missing.")
