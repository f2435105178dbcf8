"""The rows that a model gets most wrong, out of a table of any length."""

from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.model.fitted import FittedModel

MOST_MISSES = 10


class Miss(NamedTuple):
    size: float
    place: str  # Such as "line 12".
    raw: Array
    values: Array  # As the user wrote them.
    actual: Array
    target: int  # The one that is missed most.
    held_out: Array | None  # Its outputs when it was unseen, if the model has since learned from it.


def worst_of(model: FittedModel, outputs: Array, actual: Array, units: Array) -> list[tuple[float, int, int]]:
    """The size, row and target of each of the largest misses."""
    if model.task == "classification":
        chances = np.pad(
            model.probabilities(outputs), ((0, 0), (0, 1))
        )  # A label that is not known has none.
        of_truth = np.take_along_axis(chances, actual.astype(int), axis=1)
        sizes = np.where(model.class_numbers(outputs)[:, None] == actual, 0.0, 1.0 - of_truth)
    else:
        sizes = np.abs(outputs - actual) / units
        sizes *= model.task == "regression" or sizes > 0.5
    largest = sizes.max(axis=1)
    worst = np.argsort(-largest, kind="stable")[:MOST_MISSES].tolist()
    return [(largest[row], row, sizes[row].argmax()) for row in worst if largest[row] > 0]
