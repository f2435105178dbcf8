"""A stand-in for the training table, which a model file may not hold: made-up rows that are spread as its rows were.

Each column keeps its own distribution: its levels and gaps in their shares, and its amounts as the means of equal
slices. Which values share a row is decided by a mixture of Gaussians over the columns' ranks, so columns that
went together still do. No Gaussian is fitted to fewer than a handful of rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array, sample_rows
from glassnet.errors import require
from glassnet.model.columns import Column, raw_slots

_MOST_POINTS, _ROWS_PER_POINT = 128, 3
_MOST_ROWS, _FEWEST_ROWS, _MOST_VALUES = 8192, 512, 500_000
_MOST_GROUPS, _SMALLEST_GROUP = 32, 10
_POWER_STEPS = 4


@dataclass(frozen=True)
class Reference:
    values: Array  # (rows, raw width), with 0 for a gap: a model file holds finite numbers only.
    gaps: Array

    @property
    def raw(self) -> Array:
        return np.where(self.gaps, np.nan, self.values)

    def check(self, raw_width: int) -> None:
        require(self.values.dtype == float and self.gaps.dtype == bool, "the reference is whole")
        shape = max(len(self.values), 1), raw_width
        require(self.values.shape == self.gaps.shape == shape, "the reference has the model's columns")


class _Parts(NamedTuple):
    """One column of the sample, as a label and some amounts."""

    labels: Array  # A row's level, or 0 in a column that has none. It is -1 for a gap.
    wanted: dict[float, int]  # How many made-up rows get each label, rarest first.
    amounts: list[int]  # The raw places of its number, or of its wording's scores.


def summarise(columns: Sequence[Column], raw: Array) -> Reference:
    most = min(max(_MOST_VALUES // raw.shape[1], _FEWEST_ROWS), _MOST_ROWS)
    raw, slots = np.asarray(raw[sample_rows(len(raw), most)], float), raw_slots(columns)
    size = min(max(len(raw) // _ROWS_PER_POINT, 1), _MOST_POINTS)
    parts = [_parts(column, own, raw, size) for column, own in zip(columns, slots, strict=True)]
    axes = []
    for labels, wanted, amounts in parts:
        axes += [labels == label for label in wanted][:-1] + [ranks(raw[:, slot]) for slot in amounts]
    draws = iter(_mixture_draws(np.array(axes, np.float32).reshape(-1, len(raw)).T, size).T)

    points = np.full((size, raw.shape[1]), np.nan)
    for column, (own, *_), (labels, wanted, amounts) in zip(columns, slots, parts, strict=True):
        *rarer, commonest = wanted
        given = np.full(size, commonest)
        for label in rarer:
            likelihood = np.where(given == commonest, next(draws), -np.inf)
            given[np.argsort(-likelihood)[: wanted[label]]] = label
        points[:, own] = np.where(given < 0, np.nan, given)
        for slot in amounts:
            order = np.argsort(next(draws))
            for label in wanted:
                takers, is_moment = order[given[order] == label], column.kind in ("date", "time")
                points[takers, slot] = _slices(raw[labels == label, slot], len(takers), is_moment)
    return Reference(np.nan_to_num(points), np.isnan(points))


def _parts(column: Column, slots: list[int], raw: Array, size: int) -> _Parts:
    own, has_levels = raw[:, slots[0]], column.kind in ("category", "boolean")
    labels = np.where(np.isnan(own), -1.0, own if has_levels else 0.0)
    evenly = np.sort(labels)[(2 * np.arange(size) + 1) * len(labels) // (2 * size)]
    kept, counts = np.unique(evenly, return_counts=True)
    wanted = {float(kept[place]): int(counts[place]) for place in np.argsort(counts, kind="stable")}
    return _Parts(labels, wanted, slots[1:] if has_levels or column.kind == "text" else slots)


def ranks(values: Array) -> Array:
    """From 0 to 1, with ties alike and gaps in the middle."""
    distinct, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    middles = (counts.cumsum() - counts / 2) / max(np.count_nonzero(values == values), 1)
    return np.where(np.isnan(distinct), 0.5, middles)[places]


def _slices(values: Array, count: int, is_moment: bool) -> Array:
    """The means of equal slices of the values, in order. Between codes or days, a mean would mean nothing."""
    if not len(values := np.sort(values[values == values])):
        return np.full(count, np.nan)
    edges = np.arange(count + 1) * len(values) // count
    means = np.add.reduceat(values / len(values), edges[:-1]) * (len(values) / np.maximum(np.diff(edges), 1))
    if len(distinct := np.unique(values)) > len(values) / 2 and not is_moment:
        return means
    return distinct[(distinct[1:] / 2 + distinct[:-1] / 2).searchsorted(means)]


def _mixture_draws(table: Array, count: int) -> Array:
    """Halve the rows again and again, and draw from a Gaussian with each group's mean and covariance."""
    if table.shape[1] < 2:  # There is nothing to pair up.
        return np.zeros((count, table.shape[1]))
    random, groups = np.random.default_rng(0), [table]
    while len(groups) < _MOST_GROUPS and len(groups[0]) >= 2 * _SMALLEST_GROUP:
        groups = [half for group in groups for half in _halves(group, random)]
    draws = []
    for group, share in zip(groups, np.diff(np.arange(len(groups) + 1) * count // len(groups)), strict=True):
        mixes, mean = random.standard_normal((share, len(group))) / np.sqrt(len(group)), group.mean(axis=0)
        draws.append(mean + np.einsum("dr,rc->dc", mixes, group - mean))
    return np.concatenate(draws)


def _halves(group: Array, random: np.random.Generator) -> list[Array]:
    """Cut across the longest axis. `einsum` sums in one order, however many threads BLAS has."""
    centred, along = group - group.mean(axis=0), random.standard_normal(len(group), np.float32)
    for _ in range(_POWER_STEPS):
        along = np.einsum("rc,c->r", centred, np.einsum("rc,r->c", centred, along))
        along /= np.abs(along).max() or 1.0
    order = np.argsort(along, kind="stable")
    return [group[order[: len(group) // 2]], group[order[len(group) // 2 :]]]
