"""What a fitted model expects of a table, and which of the table's columns is which of the model's."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from glassnet.errors import GlassnetError
from glassnet.model.columns import Column, numbered_names
from glassnet.tables.reading.names import are_positions, find_column, match_names


class ColumnCountError(GlassnetError):
    """Columns had to be matched by position, and there are too many or too few."""


class Expected(dict[str, Column]):
    """The columns by name. Empty, it stands for a table that no model has a say in.

    `layouts` are the orders in which the columns may come where either side has no names. `set_aside` are columns
    of the table, by name or position, that are no part of such an order.
    """

    def __init__(
        self,
        columns: Iterable[Column] = (),
        layouts: Sequence[Sequence[str]] = (),
        set_aside: Mapping[str, Column] | None = None,
    ) -> None:
        super().__init__((column.name, column) for column in columns)
        self.layouts, self.set_aside = layouts or [list(self)], set_aside or {}

    def match(self, names: Sequence[str]) -> dict[str, str]:
        """For each expected column that is among `names`, its name there."""
        is_unnamed = not names or (names[0] == "#1" and list(names) == numbered_names(len(names)))
        if self and (is_unnamed or (are_positions(self.layouts[0]) and not are_positions(names))):
            return self._by_position(names)
        return match_names(self, names)

    def without(self, names: Iterable[str]) -> "Expected":
        """What is left to expect of a file, if these columns come from elsewhere."""
        gone = match_names(self, list(names))
        if len(gone) in (0, len(self)):
            return self
        layouts = [[name for name in layout if name not in gone] for layout in self.layouts]
        return Expected((self[name] for name in self if name not in gone), layouts, self.set_aside)

    def columns_among(self, names: Sequence[str]) -> dict[str, Column]:
        """What is expected of each of a table's columns."""
        aside = {}
        for name, column in self.set_aside.items():
            with suppress(GlassnetError):  # Whoever wants the column will miss it.
                aside[find_column(name, names)] = column
        return aside | {there: self[name] for name, there in self.match(names).items()}

    def _by_position(self, names: Sequence[str]) -> dict[str, str]:
        aside = {find_column(name, names) for name in self.set_aside}
        names = [name for name in names if name not in aside]
        for layout in self.layouts:
            if len(layout) == len(names):
                return {name: there for name, there in zip(layout, names, strict=True) if name in self}
        counts = " or ".join(map(str, sorted({len(layout) for layout in self.layouts})))
        raise ColumnCountError(
            f"The model takes {counts} columns by position, and there are {len(names)}"
            f"{' besides the target' * bool(aside)}."
        )
