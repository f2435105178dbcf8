"""Each column's Shapley contribution to a prediction.

A *walk* turns a background row into the row to be explained, one column at a time, and credits each column with
the change that it makes. The credits of a walk add up to the whole change. Their mean over every order and every
background row is the Shapley value. Two things let a few dozen walks stand for them all:

- Each order is also walked backwards, which shares out the interaction of any two columns exactly.
- Over the background itself, a column's true contributions average zero. What the chosen walks give there is
  their bias, and is taken off. Effects that merely add are then exact.

Every row takes the same walks, so its answer does not depend on its company.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glassnet.arrays import Array, sample_rows
from glassnet.engine.locating import locate
from glassnet.errors import GlassnetError, RowError
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Call, Ensemble

MOST_BACKGROUND_ROWS = 1000
_STEPS_PER_ROW, _FEWEST_ORDERS = 448, 2
_MULTIPLIES_PER_ROW, _MOST_STEPS_PER_ROW = 8_000_000, 2048  # A small network can afford more steps.
_VALUES_PER_CHUNK = 1 << 19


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
        self.model, self._quick, self._n_jobs = model, _in_single_precision(model), n_jobs
        self._background = np.asarray(background[sample_rows(len(background), MOST_BACKGROUND_ROWS)], float)
        self._outputs = model.outputs(self._background, n_jobs)
        self.base: Array = self._outputs.mean(axis=0, dtype=float)

        width, orders = len(model.columns), orders or _affordable_orders(model)
        # The starts run evenly from the lowest prediction to the highest.
        ranked = np.lexsort([self._outputs.max(axis=1), self._outputs.argmax(axis=1)])
        self._starts = ranked[(2 * np.arange(orders) + 1) * len(ranked) // (2 * orders)].repeat(2)
        self._turns = _turns(width, orders)  # (walks, columns): the step at which each column changes.
        self._owners = np.empty(model.raw_width, int)
        for column, slots in enumerate(model.slots):
            self._owners[slots] = column

    def contributions(self, raw: Array, outputs: Array, n_jobs: int | None = None) -> Array:
        """(rows, columns, outputs). With `base`, they add up to `outputs`, which are the model's for these rows."""
        return self._credits(raw, outputs, n_jobs) - self._background_credits.mean(axis=0)

    def importances(self) -> Array:
        """Each column's share of the absolute contributions, over the background."""
        sizes = np.abs(self._background_credits - self._background_credits.mean(axis=0)).mean(axis=0)
        if self.model.task == "regression":  # Each target has its own units.
            sizes /= np.where(sizes.any(axis=0), sizes.sum(axis=0), 1.0)
        return sizes.sum(axis=1) / (sizes.sum() or 1.0)

    @cached_property
    def _background_credits(self) -> Array:
        return self._credits(self._background, self._outputs, self._n_jobs)

    def _credits(self, raw: Array, outputs: Array, n_jobs: int | None) -> Array:
        (walks, width), count = self._turns.shape, outputs.shape[1]
        credits = np.zeros((len(raw), width, count))
        size = max(_VALUES_PER_CHUNK // (walks * width * max(count, raw.shape[1])), 1)
        for first in range(0, len(raw), size):
            rows = slice(first, first + size)
            path = np.empty((len(raw[rows]), walks, width + 1, count))
            path[:, :, 0], path[:, :, -1] = self._outputs[self._starts], outputs[rows, None]
            if width > 1:
                path[:, :, 1:-1] = self._on_the_way(raw[rows], n_jobs).reshape(-1, walks, width - 1, count)
            changes = np.diff(path, axis=2)
            credits[rows] = changes[:, np.arange(walks)[:, None], self._turns].sum(axis=1) / walks
        return credits

    def _on_the_way(self, raw: Array, n_jobs: int | None) -> Array:
        """The (rows, steps, outputs) predictions between the ends of every walk."""
        walks, width = self._turns.shape
        steps, size, parts = walks * (width - 1), max(_VALUES_PER_CHUNK // raw.size, 1), []
        for first in range(0, steps, size):
            walk, step = np.divmod(np.arange(first, min(first + size, steps)), width - 1)
            has_changed = self._turns[walk][:, self._owners] <= step[:, None]
            mixed = np.where(has_changed, raw[:, None], self._background[self._starts[walk]])
            try:
                outputs = self._quick.outputs(mixed.reshape(-1, raw.shape[1]), n_jobs)
            except RowError:  # Its row number is that of a mixture.
                raise GlassnetError("A row holds values so large that its explanation overflows.") from None
            parts.append(outputs.reshape(len(raw), len(walk), -1))
        return np.concatenate(parts, axis=1)


def _affordable_orders(model: FittedModel) -> int:
    multiplies = sum(network.parameters.size for network in model.networks())
    steps = int(np.clip(_MULTIPLIES_PER_ROW // multiplies, _STEPS_PER_ROW, _MOST_STEPS_PER_ROW))
    return max(steps // (2 * max(len(model.columns) - 1, 1)), _FEWEST_ORDERS)


def _turns(width: int, orders: int) -> Array:
    forwards = np.random.default_rng(0).permuted(np.tile(np.arange(width), (orders, 1)), axis=1)
    return np.stack([forwards, width - 1 - forwards], axis=1).reshape(-1, width)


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
