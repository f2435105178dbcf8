"""Keeping a text's scores honest when the design's sample is only a part of the table."""

from dataclasses import replace

import numpy as np

from glassnet.arrays import Array
from glassnet.model.columns import Column
from glassnet.tabular.copies import are_distinctive, by_name, row_hashes
from glassnet.tabular.examples import Examples


class UnseenScores:
    """Finds the sample's rows again in the whole table, and gives them the scores of fits that did not see them."""

    def __init__(self, columns: tuple[Column, ...], sample: Examples, raw: Array) -> None:
        self._columns, self._order = len(columns), by_name(columns)
        self._hashes, first = np.unique(self._hash(raw, sample), return_index=True)
        rows = raw[first]
        self._scores, self._is_due = rows[:, self._columns :], np.ones(len(rows), bool)
        self._has_copies = are_distinctive(rows, rows, columns, len(sample))

    def restore(self, raw: Array, examples: Examples) -> None:
        """Of rows that are alike by chance, only one: a score that they all shared would tell their target."""
        hashes = self._hash(raw, examples)
        places = self._hashes.searchsorted(hashes).clip(max=len(self._hashes) - 1)
        rows = np.flatnonzero((self._hashes[places] == hashes) & self._is_due[places])
        rows = np.union1d(
            rows[np.unique(places[rows], return_index=True)[1]], rows[self._has_copies[places[rows]]]
        )
        raw[rows, self._columns :] = self._scores[places[rows]]
        self._is_due[places[rows]] = self._has_copies[places[rows]]

    def _hash(self, raw: Array, examples: Examples) -> Array:
        return row_hashes(raw, replace(examples, groups=None), self._order)
