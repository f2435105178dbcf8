"""Each column's Shapley contribution to a prediction.

A *walk* turns a background row into the row to be explained, one column at a time, and credits each column with
the change that it makes. The credits of a walk add up to the whole change. Their mean over every order and every
background row is the Shapley value. A few dozen walks can stand for them all, because:

- Each order is also walked backwards, which shares out the interaction of any two columns exactly.
- Over the background itself, a column's true contributions average zero. What the chosen walks give there is
  their bias, and is taken off. Effects that merely add are then exact.
- A trial on the background shows how much walks disagree, and so how many are needed, and which columns matter.
  The walks start from rows that are spread, in those columns, as the whole background is.

Every row takes the same walks, so its answer does not depend on its company.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array, Reservoir, sample_rows
from glassnet.engine.locating import locate
from glassnet.errors import GlassnetError, RowError
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Call, Ensemble
from glassnet.model.reference import ranks

MOST_BACKGROUND_ROWS = 1000
_NOISE = 0.016  # The variance of the error that is aimed at, as a share of that of the contributions.
_FEWEST_STEPS, _MOST_STEPS = 128, (768, 1536)  # For each row. The limit is lower for a large network.
_MULTIPLIES_PER_ROW = 24_000_000
_TRIAL_ROWS, _TRIAL_STEPS, _COLUMNS_TO_SPREAD = 48, 256, 32
_COLUMNS_FOR_EVERY_ORDER = 5
_VALUES_PER_CHUNK = 1 << 19


class _Walks(NamedTuple):
    starts: Array  # Background rows.
    turns: Array  # (walks, columns): the step at which each column changes.

    @classmethod
    def both_ways(cls, starts: Array, width: int) -> "_Walks":
        random, shape = np.random.default_rng(0), (len(starts), width)
        if width <= _COLUMNS_FOR_EVERY_ORDER:
            orders = [turns for turns in permutations(range(width)) if turns[0] <= turns[-1]]
            forwards = np.resize(random.permutation(orders), shape)
        else:
            forwards = random.permuted(np.broadcast_to(np.arange(width), shape), axis=1)
        return cls(starts.repeat(2), np.stack([forwards, width - 1 - forwards], axis=1).reshape(-1, width))


class Explainer:
    """`background` is raw rows, and by default the model's reference. `orders` is how many to walk both ways."""

    def __init__(
        self,
        model: FittedModel,
        background: Array | None = None,
        orders: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        if background is None and model.reference:
            background = model.reference.raw
        if background is None:
            raise GlassnetError(
                "This model has no summary of its training table to compare a row with. "
                "Give `background`: some typical rows, such as a few hundred of those it was trained on."
            )
        if not len(background):
            raise GlassnetError("`background` has no rows.")
        self._model, self._background = _in_single_precision(model), np.asarray(background, float)
        self._outputs = model.outputs(self._background, n_jobs)
        self.base: Array = self._outputs.mean(axis=0, dtype=float)
        self._owners = np.empty(model.raw_width, int)  # The column of each raw value.
        for column, slots in enumerate(model.slots):
            self._owners[slots] = column

        needed, weights = self._trial(n_jobs)
        starts = _representatives(self._background, weights[self._owners], orders or needed)
        self._walks = _Walks.both_ways(starts, len(model.columns))
        credits = self._mean_credits(self._background, self._outputs, n_jobs)
        self._bias = credits.mean(axis=0)
        self._sizes = np.abs(credits - self._bias).mean(axis=0)

    def contributions(self, raw: Array, outputs: Array, n_jobs: int | None = None) -> Array:
        """(rows, columns, outputs). With `base`, they add up to `outputs`, which are the model's for these rows."""
        return self._mean_credits(raw, outputs, n_jobs) - self._bias

    def importances(self) -> Array:
        """Each column's share of the absolute contributions, over the background."""
        sizes = (self._sizes / self._units).sum(axis=1)
        return sizes / (sizes.sum() or 1.0)

    @property
    def _units(self) -> Array:
        """Each target has its own. Probabilities share theirs."""
        spread = np.ptp(self._outputs, axis=0) * (self._model.task == "regression")
        return np.where(spread > 0, spread, 1.0)

    def _trial(self, n_jobs: int | None) -> tuple[int, Array]:
        """How many orders are needed, and the size of each column's contributions."""
        width, rows = len(self._model.columns), sample_rows(len(self._background), _TRIAL_ROWS)

        def orders_in(steps: float) -> int:
            return max(int(steps) // (2 * max(width - 1, 1)), 2)

        walks = _Walks.both_ways(np.resize(rows[::-1], orders_in(_TRIAL_STEPS)), width)
        credits = np.concatenate([*self._credits(self._background[rows], self._outputs[rows], walks, n_jobs)])
        pairs = (credits[:, ::2] + credits[:, 1::2]) / self._units
        pairs -= pairs.mean(axis=0)
        signal, noise = (pairs.mean(axis=1) ** 2).mean(axis=(0, 2)), pairs.var(axis=1, ddof=1).mean()
        most = orders_in(np.clip(_MULTIPLIES_PER_ROW / self._model.multiplies, *_MOST_STEPS))
        needed = math.ceil(noise / signal.mean() / _NOISE) if signal.any() else most
        return min(max(needed, orders_in(_FEWEST_STEPS)), most), np.sqrt(signal)

    def _mean_credits(self, raw: Array, outputs: Array, n_jobs: int | None) -> Array:
        runs = [credits.mean(axis=1) for credits in self._credits(raw, outputs, self._walks, n_jobs)]
        return np.concatenate(runs) if runs else np.zeros((0, *self._bias.shape))

    def _credits(self, raw: Array, outputs: Array, walks: _Walks, n_jobs: int | None) -> Iterator[Array]:
        """(rows, walks, columns, outputs), for one run of rows after another."""
        (count, width), depth = walks.turns.shape, outputs.shape[1]
        size, each = max(_VALUES_PER_CHUNK // (count * (width + 1) * depth), 1), np.arange(count)
        for first in range(0, len(raw), size):
            rows = np.ascontiguousarray(raw[first : first + size])
            # Where a row shares a value with the start, as with zeros and common levels, a step goes nowhere.
            moves = self._differences(rows, walks)[:, each[:, None], np.argsort(walks.turns)]
            made = moves.cumsum(axis=2, dtype=np.int32)
            at = np.arange(len(rows))[:, None]
            stops = np.empty((len(rows), count, width + 1, depth))  # The outputs after so many moves.
            stops[:, :, 0] = self._outputs[walks.starts]
            stops[at, each, made[..., -1]] = outputs[first : first + size, None]
            row, walk, step = np.nonzero(moves & (made < made[..., -1:]))
            stops[row, walk, made[row, walk, step]] = self._on_the_way(rows, walks, (row, walk, step), n_jobs)
            after, before = (
                stops[at[..., None], each[:, None], done[:, each[:, None], walks.turns]]
                for done in (made, made - moves)
            )
            yield np.ascontiguousarray(after - before)

    def _differences(self, raw: Array, walks: _Walks) -> Array:
        """(rows, walks, columns): whether a row's value is other than that of a walk's start."""
        rows, starts, width = raw[:, None], self._background[walks.starts], len(self._model.columns)
        differs: Array = (rows != starts) & ((rows == rows) | (starts == starts))
        for slot in range(width, raw.shape[1]):
            differs[..., self._owners[slot]] |= differs[..., slot]
        return differs[..., :width]

    def _on_the_way(self, raw: Array, walks: _Walks, stops: tuple[Array, ...], n_jobs: int | None) -> Array:
        """The predictions for each of these rows, on each of these walks, after each of these steps."""
        size, parts = max(_VALUES_PER_CHUNK // raw.shape[1], 1), [self._outputs[:0]]
        turns, starts = walks.turns[:, self._owners].astype(np.int32), self._background[walks.starts]
        for first in range(0, len(stops[0]), size):
            row, walk, step = (part[first : first + size] for part in stops)
            mixed = starts.take(walk, axis=0)
            np.putmask(
                mixed, turns.take(walk, axis=0) <= step[:, None].astype(np.int32), raw.take(row, axis=0)
            )
            try:
                parts.append(self._model.outputs(mixed, n_jobs))
            except RowError:  # Its row number is that of a mixture.
                raise GlassnetError("A row holds values so large that its explanation overflows.") from None
        return np.concatenate(parts)


def background_rows(rows: int) -> Array:
    """The rows of a background that are used: the same as if it had been streamed."""
    (sample := Reservoir(MOST_BACKGROUND_ROWS)).add(np.arange(rows))
    return sample.arrays()[0]


def _representatives(raw: Array, weights: Array, count: int) -> Array:
    """Kernel herding: each next row is most like the whole, and least like those already chosen."""
    distances = np.zeros((len(raw), len(raw)), np.float32)
    for slot in np.argsort(-weights, kind="stable")[:_COLUMNS_TO_SPREAD]:
        places = (ranks(raw[:, slot]) * math.sqrt(weights[slot] / (weights.max() or 1))).astype(np.float32)
        distances += np.subtract.outer(places, places) ** 2
    likeness = np.exp(-distances / (distances.mean() or 1))
    typical, covered, uses, chosen = likeness.mean(axis=1), np.zeros(len(raw)), np.zeros(len(raw)), []
    for taken in range(count):
        row = np.argmax(typical - covered / (taken + 1) - 2 * uses)  # No row is taken out of turn.
        chosen.append(row)
        covered += likeness[row]
        uses[row] += 1
    return np.array(chosen)


@dataclass(frozen=True)
class _SinglePrecision(Ensemble):
    """Twice as fast. Values are still placed among the knots in float64, which dates need."""

    def apply(self, values: Array, call: Call | None = None) -> Array:
        n_jobs = call and call.n_jobs
        return self.at(locate(values, self.features, self.knots, "float32", n_jobs), n_jobs)


def _in_single_precision(model: FittedModel) -> FittedModel:
    operations = (
        _SinglePrecision(part.features, part.knots, part.lookups, part.members)
        if isinstance(part, Ensemble)
        else part
        for part in model.operations
    )
    return replace(model, operations=tuple(operations))
