"""The rows that a model gets most wrong, out of a table of any length."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.model.fitted import FittedModel

_MOST_MISSES = 10


class Miss(NamedTuple):
    place: str  # Such as "line 12".
    raw: Array
    values: Array  # As the user wrote them.
    actual: Array
    held_out: Array | None  # Its outputs when it was unseen, if the model has since learned from it.
    target: int = 0  # The one that is missed most.


class Misses:
    """Each target's worst rows are kept, as the units that compare targets are known only at the end."""

    def __init__(self, model: FittedModel) -> None:
        self._model, self._kept = model, list[tuple[Array, Miss]]()

    def add(self, outputs: Array, actual: Array, describe: Callable[[Array], Iterable[Miss]]) -> None:
        """`describe` is given the numbers of those few of these rows that are among the worst so far."""
        old = len(self._kept)
        sizes = np.vstack([*(size for size, _ in self._kept), self._sizes(outputs, actual)])
        worst = np.argsort(-sizes, axis=0, kind="stable")[:_MOST_MISSES]
        rows = np.unique(worst[np.take_along_axis(sizes, worst, axis=0) > 0])
        self._kept = [self._kept[row] for row in rows[rows < old]]
        if len(new := rows[rows >= old]):
            self._kept += zip(sizes[new], describe(new - old), strict=True)

    def worst(self, units: Array) -> list[Miss]:
        scaled = [(sizes / units, miss) for sizes, miss in self._kept]
        scaled.sort(key=lambda pair: -pair[0].max())
        return [miss._replace(target=int(sizes.argmax())) for sizes, miss in scaled[:_MOST_MISSES]]

    def _sizes(self, outputs: Array, actual: Array) -> Array:
        """(rows, targets). A class or a label that is decided rightly is no miss."""
        model = self._model
        if model.task != "classification":
            sizes: Array = np.abs(outputs - actual)
            return sizes if model.task == "regression" else sizes * (sizes > 0.5)
        # A label that the model does not know has no chance.
        chances = np.pad(model.probabilities(outputs), ((0, 0), (0, 1)))
        of_truth = np.take_along_axis(chances, actual.astype(int), axis=1)
        return np.where(model.class_numbers(outputs)[:, None] == actual, 0.0, 1.0 - of_truth)
