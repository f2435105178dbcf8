"""Rows that are like the training rows without being any of them, on which a student can ask its teachers."""

from functools import cached_property

import numpy as np

from glassnet.arrays import Array, sample_rows
from glassnet.model.columns import raw_slots
from glassnet.tabular.copies import by_name
from glassnet.tabular.design import Design
from glassnet.tabular.features import Features
from glassnet.tabular.outliers import usual_range

# Neighbours are sought within blocks of rows, so the time grows only with the rows.
_BLOCK, _NEIGHBOURS = 512, 6
_FEWEST_ROWS, _MOST_ROWS, _MOST_VALUES = 4000, 300_000, 8_000_000
_ROWS_PER_VAGUE_TEXT = 20
_WHOLE_WEEKS = 364 * 86_400.0
_SWAPPED = 0.35  # The share of a row's cells that come from another.
_FAR, _BLANKED, _LATER = 0.2, 0.05, 0.08  # Shares of the odd rows.


class RowMaker:
    def __init__(self, design: Design, seed: int) -> None:
        widest = max(design.sample.inputs.shape[1], len(design.targets.prior))
        # The most rows to hold, with their answers.
        self.most = int(np.clip(_MOST_VALUES // widest, _FEWEST_ROWS, _MOST_ROWS))
        self._chosen, self._random = sample_rows(len(design.sample), self.most), np.random.default_rng(seed)
        self._design, self.real = design, design.sample.inputs[self._chosen]
        slots = raw_slots(design.columns)
        self._column_of_slot = np.empty(self.real.shape[1], int)
        for column, own in enumerate(slots):
            self._column_of_slot[own] = column
        self._order = by_name(design.columns)  # Of the draws, so that the table's order changes nothing.
        self._column_ranks = np.argsort(self._order)
        self._slot_ranks = np.argsort([slot for column in self._order for slot in slots[column]])

    def usual(self, count: int) -> Array:
        """Each is a training row with some cells of a neighbour's."""
        rows = self._rows(count)
        donors = self._neighbours[rows, self._random.integers(self._neighbours.shape[1], size=count)]
        return np.where(self._cells(count, _SWAPPED), self.real[donors], self.real[rows])

    def varied(self, count: int) -> Array:
        """Most are usual. Others mix distant rows, have gaps, new levels or vague texts, or come later."""
        design, random, raw = self._design, self._random, self.usual(count)
        far, blanked, later, _ = np.split(raw, (count * np.cumsum([_FAR, _BLANKED, _LATER])).astype(int))
        donors = self.real[self._rows(len(far))]
        is_amount = [column.kind in ("number", "time") for column in design.columns]
        is_between = np.array(is_amount)[self._column_of_slot] & (random.random((len(far), 1)) < 0.5)
        share = random.random(far.shape)[:, self._slot_ranks]
        between = np.where(is_between, share * far + (1 - share) * donors, donors)
        np.copyto(far, between, where=self._cells(len(far), _SWAPPED))

        unknown = np.full(raw.shape[1], np.nan)
        unknown[: len(design.columns)] = [
            column.unknown if column.levels else np.nan for column in design.columns
        ]
        np.copyto(blanked, unknown, where=self._cells(len(blanked), min(2 / len(design.columns), 0.5)))
        for index in self._order:
            if index in design.levels.learned:  # Where there are many levels, new ones are to be expected.
                raw[random.random(count) < _BLANKED, index] = unknown[index]
        # A text of unknown words scores near 0 for every class, as hardly any training row does.
        vague = raw[::_ROWS_PER_VAGUE_TEXT, len(design.columns) :]
        vague *= random.random((len(vague), 1))
        self._put_off(later)
        return raw

    def anywhere(self, count: int) -> Array:
        """Training rows, half of them with a number or two moved to anywhere in its range, gaps included."""
        raw, columns = self.real[self._rows(count)], self._design.predictors
        numbers = [index for index, column in columns.items() if column.kind in ("number", "date", "time")]
        for index in numbers:
            low, high = usual_range(self.real[sample_rows(len(self.real), count), index])
            rows = np.flatnonzero(self._random.random(count // 2) < 2 / len(numbers))
            shares = self._random.random(len(rows))
            raw[rows, index] = (1 - shares) * low + shares * high
        return raw

    def _put_off(self, raw: Array) -> None:
        """Move rows past the last time. A date keeps its weekday and season."""
        if not (clock := self._design.clock):
            return
        step = _WHOLE_WEEKS if self._design.columns[clock.column].kind == "date" else clock.last - clock.first
        raw[:, clock.column] += step * ((clock.last - raw[:, clock.column]) // step + 1)
        twins = self.real[:, list(clock.twins)]
        raw[:, list(clock.twins)] = 2 * np.nanmax(twins, axis=0) - np.nanmin(twins, axis=0)

    @cached_property
    def _neighbours(self) -> Array:
        return _neighbours(self._design.features, self.real, self._design.sample.targets[self._chosen])

    def _rows(self, count: int) -> Array:
        return self._random.integers(len(self.real), size=count)

    def _cells(self, count: int, share: float) -> Array:
        """A text's scores go together."""
        is_chosen = self._random.random((count, len(self._design.columns)), np.float32) < share
        return is_chosen.take(self._column_ranks[self._column_of_slot], axis=1)


def _neighbours(features: Features, raw: Array, targets: Array) -> Array:
    """(rows, neighbours): rows with like targets, whose features are nearest by rank."""
    positions, records = features.locate(raw), features.records
    points = positions / records["count"].astype(np.float32)
    for feature in features.unknown_levels:  # Any two levels are about equally far apart.
        points[:, feature] = positions[:, feature] * 0.618034 % 1
    points = np.rint(points * 32)  # Whole numbers sum exactly, in whatever order the threads take them.
    order = np.argsort(targets[:, 0], kind="stable")
    count = min(_NEIGHBOURS, len(order) - 1)
    neighbours = np.empty((len(order), count), int)
    for block in np.array_split(order, -(-len(order) // _BLOCK)):
        own = points[block]
        distances = np.sum(own**2, axis=1) - 2 * own @ own.T
        np.fill_diagonal(distances, np.inf)
        neighbours[block] = block[np.argpartition(distances, count - 1)[:, :count]]
    return neighbours
