"""The encoded rows that members train on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from glassnet.engine.batches import Data, as_data
from glassnet.engine.layout import Array
from glassnet.engine.shuffling import Shuffler


@dataclass(frozen=True)
class Part:
    """Held-out rows."""

    data: Data
    rows: Array  # Numbers that identify them across members.
    sides: Array  # 0 or 1.
    scored: Array  # Whether each counts towards the score.


class Rows(Protocol):
    def feed(
        self, cells: tuple[int, ...], order: Array, shuffler: Shuffler
    ) -> tuple[Data, Callable[[], None]]:
        """Return data, and a function that fills `order` with the next rows of it to train on, outside `cells`."""

    def held_out(self, cells: tuple[int, ...]) -> Part: ...


def subset(data: Data, rows: Array) -> Data:
    return as_data(
        "float32", data.inputs[rows], data.targets[rows], data.weights[rows] if len(data.weights) else None
    )


def as_part(data: Data, rows: Array, cell_of_row: Array, cells: tuple[int, ...], scored: Array) -> Part:
    sides = cell_of_row == cells[1] if len(cells) == 2 else np.arange(len(rows)) % 2
    return Part(data, rows, sides.astype(np.int64), np.isin(cell_of_row, scored))


@dataclass(frozen=True)
class RowsInMemory:
    data: Data
    cell_of_row: Array
    scored: Array
    validation: Data | None = None  # The user's own. With it, members train on every row.

    def feed(
        self, cells: tuple[int, ...], order: Array, shuffler: Shuffler
    ) -> tuple[Data, Callable[[], None]]:
        pool = np.flatnonzero(~np.isin(self.cell_of_row, () if self.validation else cells))
        used = len(pool)

        def refill() -> None:
            nonlocal used
            filled = 0
            while filled < len(order):
                if used == len(pool):
                    shuffler.shuffle(pool)
                    used = 0
                count = min(len(order) - filled, len(pool) - used)
                order[filled : filled + count] = pool[used : used + count]
                filled, used = filled + count, used + count

        return self.data, refill

    def held_out(self, cells: tuple[int, ...]) -> Part:
        if self.validation:
            rows = np.arange(len(self.validation.inputs))
            return Part(self.validation, rows, rows % 2, rows >= 0)
        rows = np.flatnonzero(np.isin(self.cell_of_row, cells))
        return as_part(subset(self.data, rows), rows, self.cell_of_row[rows], cells, self.scored)
