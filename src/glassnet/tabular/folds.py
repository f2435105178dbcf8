"""Which rows each member holds out.

The rows are dealt into folds, and member m holds out folds m and m + 1. That serves three ends. It stops at
the checkpoint that is best on both. It predicts each fold from the checkpoint that was best on the other, so
the choice cannot flatter the score. And each row is predicted by two members, which shows how much averaging
gains.
"""

from dataclasses import dataclass

import numpy as np

from glassnet.arrays import Array
from glassnet.errors import GlassnetError
from glassnet.tabular.examples import Examples

_FOLDS, _MOST_FOLDS = 12, 32_000
_ROWS_PER_FOLD = 2500  # More would add little to a score, and are better spent on training.


@dataclass(frozen=True)
class Folds:
    of_row: Array
    count: int
    scored: Array  # The folds whose predictions count towards the score.
    of_group: tuple[Array, Array] | None = None  # The groups in order, and each one's fold.

    def held_by(self, member: int, members: int) -> tuple[int, ...]:
        """The ring of folds lies at the end, so that the latest rows of a time series are in it."""
        ring = min(members, self.count)
        places = (member, member + 1) if self.count >= 6 else (member,)
        return tuple(self.count - 1 - place % ring for place in places)

    def deal_more(self, examples: Examples, lots: Array) -> Array:
        """The folds of further rows, if these were a sample. Each row has drawn one of the random `lots`."""
        folds = (lots % self.count).astype(np.int16)
        if self.of_group and examples.groups is not None:
            (known, of_known), groups = self.of_group, examples.groups
            places = known.searchsorted(groups).clip(max=len(known) - 1)
            of_group = np.where(
                known[places] == groups, of_known[places], (groups % self.count).astype(np.int16)
            )
            folds = np.where(groups, of_group, folds)
        return folds


def count_folds(rows: int, members: int = 0) -> int:
    return min(max(rows // _ROWS_PER_FOLD, _FOLDS, members), rows, _MOST_FOLDS)


def deal_examples(examples: Examples, count: int, seed: int) -> Folds:
    """Deal rows at random, evenly within each class; or keep groups whole; or cut by time.

    With a time, only the last fold is scored: just there is the future predicted from the past alone.
    """
    rows, groups, time, random = len(examples), examples.groups, examples.time, np.random.default_rng(seed)
    strata = None if examples.classes is None else examples.targets[:, 0]
    of_row, of_group = np.empty(rows, np.int16), None
    if time is not None:
        edges = np.unique(np.sort(time)[rows * np.arange(1, count := min(count, _FOLDS)) // count])
        edges = edges[edges > time.min()]
        of_row[:], count = edges.searchsorted(time, "right"), len(edges) + 1
    elif groups is not None:
        alone = np.arange(rows, dtype=np.uint64)  # A row with no group is a group of its own.
        names, first, groups, sizes = np.unique(np.where(groups, groups, alone), True, True, True)
        shuffled = random.permutation(first.argsort())  # By first row, as hashes may differ between versions.
        count = min(count, len(shuffled))
        fold_of_group = np.zeros(len(sizes), np.int16)
        fold_of_group[shuffled[np.argsort(-sizes[shuffled], kind="stable")]] = (
            np.arange(len(shuffled)) % count
        )
        of_row[:], of_group = fold_of_group[groups], (names, fold_of_group)
    else:
        order = random.permutation(rows)
        of_row[order if strata is None else order[np.argsort(strata[order], kind="stable")]] = (
            np.arange(rows) % count
        )
    if count < 2:
        raise GlassnetError(
            f"All the rows have the same {'time' if time is not None else 'group'}, so none can be held out."
        )
    return Folds(of_row, count, np.arange(count)[-1 if time is not None else 0 :], of_group)
