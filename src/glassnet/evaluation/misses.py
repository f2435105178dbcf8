"""The rows that a model gets most wrong, out of a table of any length."""

from collections.abc import Callable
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
    outputs: Array
    actual: Array
    target: int  # The one that is missed most.


def worst_of(
    model: FittedModel,
    rows: tuple[Array, Array, Array],
    units: Array,
    describe: Callable[[int], tuple[str, Array]],
) -> list[Miss]:
    """`rows` are raw values, outputs and answers. `describe` gives a row's place and its own values."""
    raw, outputs, actual = rows
    if model.task == "classification":
        assert model.classes is not None
        chances = np.pad(
            model.probabilities(outputs), ((0, 0), (0, 1))
        )  # A label that is not known has none.
        is_chosen = np.pad(model.decide(outputs)[:, None] == model.classes, ((0, 0), (0, 1)))
        of_truth, is_right = (
            np.take_along_axis(part, actual.astype(int), 1) for part in (chances, is_chosen)
        )
        sizes = np.where(is_right, 0.0, 1.0 - of_truth)
    else:
        sizes = np.abs(outputs - actual) / units
        sizes *= model.task == "regression" or sizes > 0.5
    largest = sizes.max(axis=1)
    return [
        Miss(
            largest[row],
            place,
            raw[row].copy(),
            values,
            outputs[row].copy(),
            actual[row],
            sizes[row].argmax(),
        )
        for row in np.argsort(-largest, kind="stable")[:MOST_MISSES].tolist()
        if largest[row] > 0
        for place, values in [describe(row)]
    ]
