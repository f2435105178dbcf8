"""Which columns matter: permutation importance."""

import math
from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.evaluation.probe import Probe
from glassnet.metrics import score

_MOST_GROUPS = 64


class Importance(NamedTuple):
    rises: dict[int, float]  # Of the error, by the index of the shuffled column, largest first.
    error: float  # With nothing shuffled.
    rows: int


def permutation_importance(probe: Probe) -> Importance:
    """The error is the RMSE or the Brier score.

    Many columns are shuffled in groups. The groups that matter most are halved, until each is one column.
    """
    width, random = len(probe.model.columns), np.random.default_rng(0)
    groups = np.array_split(np.arange(width), min(width, _MOST_GROUPS))
    size = probe.affordable_rows(len(groups) * (1 + math.ceil(math.log2(len(groups[0])))))
    # A small table is repeated, which averages several shuffles.
    rows = np.resize(random.permutation(len(probe.raw)), size)
    raw, actual, donors = np.asfortranarray(probe.raw[rows]), probe.actual[rows], random.permutation(size)

    def error_with_shuffled(group: Array) -> float:
        slots = [slot for column in group for slot in probe.model.slots[column]]
        original = raw[:, slots]
        raw[:, slots] = original[donors]
        outputs = probe.predict(raw)
        raw[:, slots] = original
        if probe.model.task == "classification":  # A label that the model does not know has probability 0.
            return score(np.pad(outputs, ((0, 0), (0, 1))), actual, True)["brier"]
        error = score(outputs / probe.units, actual / probe.units, False)["rmse"]
        return error if probe.model.task == "regression" else 2 * error**2

    error = error_with_shuffled(np.arange(0))
    while True:
        ranked = [(error_with_shuffled(group) - error, group) for group in groups]
        ranked.sort(key=lambda pair: -pair[0])
        if all(len(group) == 1 for group in groups):
            rises = {int(group[0]): rise for rise, group in ranked}
            return Importance(rises, error, min(size, len(probe.raw)))
        halves = (half for _, group in ranked[: _MOST_GROUPS // 2] for half in np.array_split(group, 2))
        groups = [half for half in halves if len(half)]
