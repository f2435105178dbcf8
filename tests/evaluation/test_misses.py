import numpy as np
import pytest

import glassnet
from glassnet.evaluation.misses import Miss, Misses
from glassnet.persistence import describe


@pytest.mark.parametrize("runs", [1, 7, 100])
def test_the_worst_rows_are_those_of_the_whole_table_in_each_targets_units(runs):
    units = np.array([1e-3, 1.0, 1e3])
    errors = np.random.default_rng(0).normal(size=(500, 3))
    misses = Misses(describe(glassnet.Network([1, 3])))
    for rows in np.array_split(np.arange(500), runs):
        described = np.array([Miss(f"row {row}", *[None] * 4) for row in rows] + [None], object)
        misses.add(errors[rows] * units, np.zeros((len(rows), 3)), described.take)
    worst = np.argsort(-np.abs(errors).max(axis=1))[:10]
    expected = [(f"row {row}", np.abs(errors[row]).argmax()) for row in worst]
    assert [(miss.place, miss.target) for miss in misses.worst(units)] == expected
