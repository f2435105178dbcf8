"""A stand-in for the training table, which a model file may not hold: made-up rows that are spread as its rows were.

Each column keeps its own distribution: its levels and gaps in their shares, and its amounts as the means of equal
slices. Which values share a row is decided by a mixture of Gaussians over the columns' ranks, so columns that
went together still do. No Gaussian is fitted to fewer than a handful of rows.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array, sample_rows
from glassnet.errors import require
from glassnet.model.columns import Column, raw_slots

_MOST_POINTS, _ROWS_PER_POINT = 128, 3
_MOST_ROWS, _FEWEST_ROWS, _MOST_VALUES = 8192, 512, 500_000
_MOST_HALVINGS, _SMALLEST_GROUP = 5, 10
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
    draws = iter(_draws(parts, raw, size))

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
    return Reference(np.where(gaps := np.isnan(points), 0.0, points), gaps)


def _parts(column: Column, slots: list[int], raw: Array, size: int) -> _Parts:
    own, has_levels = raw[:, slots[0]], column.kind in ("category", "boolean")
    labels = np.where(np.isnan(own), -1.0, own if has_levels else 0.0)
    evenly = np.sort(labels)[np.arange(1, 2 * size, 2) * len(labels) // (2 * size)]
    wanted = dict(sorted(Counter(evenly.tolist()).items(), key=itemgetter(1)))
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
    means = np.add.reduceat(values / len(values), edges[:-1]) * (
        len(values) / np.maximum(edges[1:] - edges[:-1], 1)
    )
    distinct = np.concatenate([values[:1], values[1:][values[1:] != values[:-1]]])
    if len(distinct) > len(values) / 2 and not is_moment:
        return means
    return distinct[(distinct[1:] / 2 + distinct[:-1] / 2).searchsorted(means)]


def _draws(parts: list[_Parts], raw: Array, count: int) -> Array:
    """For each label but a column's commonest, and each amount: how strongly each made-up row leans to it."""
    if sum(len(wanted) - 1 + len(amounts) for _, wanted, amounts in parts) < 2:
        return np.zeros((1, count))  # There is nothing to pair up.
    axes = []
    for labels, wanted, amounts in parts:
        axes += [labels == label for label in wanted][:-1] + [ranks(raw[:, slot]) for slot in amounts]
    return _mixture_draws(np.array(axes, np.float32), count)


def _mixture_draws(axes: Array, count: int) -> Array:
    """Halve the (axes, rows) again and again, and draw from a Gaussian with each group's mean and covariance."""
    random, (width, rows) = np.random.default_rng(0), axes.shape
    halvings = min(max((rows // _SMALLEST_GROUP).bit_length() - 1, 0), _MOST_HALVINGS)
    kept = rows >> halvings << halvings  # Groups of one size can be halved all at once.
    groups = axes.take(np.arange(kept) * rows // kept, axis=1)[:, None]
    for _ in range(halvings):
        groups = _halves(groups, random)
    means, (_, many, size) = groups.mean(axis=2, keepdims=True), groups.shape
    mixes = random.standard_normal((many, each := -(-count // many), size), np.float32) / size**0.5
    draws = means + np.einsum("gdr,agr->agd", mixes, groups - means)
    return draws.reshape(width, -1)[:, np.arange(count) * many * each // count]


def _halves(groups: Array, random: np.random.Generator) -> Array:
    """Cut each of (axes, groups, rows) across its length. `einsum` sums in one order, whatever BLAS's threads."""
    (width, many, size), centred = groups.shape, groups - groups.mean(axis=2, keepdims=True)
    along = random.standard_normal((many, size), np.float32)
    for _ in range(_POWER_STEPS):
        along = np.einsum("agr,ag->gr", centred, np.einsum("agr,gr->ag", centred, along))
        along /= np.abs(along).max(axis=1, keepdims=True) + np.finfo(np.float32).tiny
    order = np.argsort(along, kind="stable") + size * np.arange(many)[:, None]
    return groups.reshape(width, -1).take(order.ravel(), axis=1).reshape(width, 2 * many, -1)
