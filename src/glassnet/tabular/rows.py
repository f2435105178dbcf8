"""The encoded rows that members train on."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import Data, as_data
from glassnet.engine.shuffling import Shuffler


@dataclass(frozen=True)
class Part:
    """Held-out rows."""

    data: Data
    rows: Array  # Numbers that identify them across members.
    sides: Array  # 0 or 1.
    scored: Array  # Whether each counts towards the score.


class Rows(Protocol):
    @property
    def count(self) -> int: ...

    def feed(
        self, folds: tuple[int, ...], order: Array, shuffler: Shuffler
    ) -> tuple[Data, Callable[[], None]]:
        """Return data, and a function that fills `order` with the next rows of it to train on, outside `folds`."""

    def held_out(self, folds: tuple[int, ...]) -> Part: ...

    def checksum(self) -> int: ...


class Sampler:
    """Deals rows in a random order, and shuffles them again when they run out."""

    def __init__(self, rows: Array, shuffler: Shuffler) -> None:
        self._rows, self._shuffler = rows, shuffler
        self.left = len(rows)
        shuffler.shuffle(rows)

    def deal(self, order: Array) -> None:
        while len(order):
            if not self.left:
                self._shuffler.shuffle(self._rows)
                self.left = len(self._rows)
            count = min(len(order), self.left)
            order[:count] = self._rows[self.left - count : self.left]
            order, self.left = order[count:], self.left - count


def checksum(so_far: int, *arrays: Array) -> int:
    for array in arrays:
        so_far = zlib.crc32(array.ravel().data, so_far)
    return so_far


def subset(data: Data, rows: Array) -> Data:
    return as_data(
        "float32", data.inputs[rows], data.targets[rows], data.weights[rows] if len(data.weights) else None
    )


@dataclass(frozen=True)
class RowsInMemory:
    data: Data
    fold_of_row: Array
    scored: Array
    validation: Data | None = None  # The user's own. With it, members train on every row.

    @property
    def count(self) -> int:
        return len(self.fold_of_row)

    def feed(
        self, folds: tuple[int, ...], order: Array, shuffler: Shuffler
    ) -> tuple[Data, Callable[[], None]]:
        sampler = Sampler(
            np.flatnonzero(~np.isin(self.fold_of_row, () if self.validation else folds)), shuffler
        )
        return self.data, lambda: sampler.deal(order)

    def checksum(self) -> int:
        return checksum(0, *self.data[:3], self.fold_of_row, *(self.validation or ())[:3])

    def held_out(self, folds: tuple[int, ...]) -> Part:
        if self.validation:
            rows = np.arange(len(self.validation.inputs))
            return Part(self.validation, rows, rows % 2, rows >= 0)
        rows = np.flatnonzero(np.isin(self.fold_of_row, folds))
        fold = self.fold_of_row[rows]
        sides = fold == folds[1] if len(folds) == 2 else np.arange(len(rows)) % 2
        return Part(subset(self.data, rows), rows, sides.astype(np.int64), np.isin(fold, self.scored))
