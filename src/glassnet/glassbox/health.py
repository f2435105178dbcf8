"""Hidden units that have stopped learning."""

from typing import NamedTuple

import numpy as np

from glassnet.glassbox.tracing import LayerTrace

_SATURATING = {"tanh": 1.0, "logistic": 0.25}
_STEEPEST = _SATURATING | dict.fromkeys(("identity", "relu", "leaky_relu", "silu", "gelu"), 1.0)
_FLAT_SHARE = 0.05  # Of a function's steepest slope.


class Idle(NamedTuple):
    dead: int  # Of the ReLU family, and off for every row.
    saturated: int  # tanh or logistic, and flat for at least 95% of the rows.
    units: int


def count_idle(layer: LayerTrace) -> Idle:
    assert layer.slope is not None
    slope = np.abs(np.atleast_2d(layer.slope))
    is_flat = slope < _FLAT_SHARE * _STEEPEST[layer.function]
    if layer.function in _SATURATING:
        return Idle(0, int((is_flat.mean(axis=0) >= 0.95).sum()), slope.shape[1])
    return Idle(int(is_flat.all(axis=0).sum()), 0, slope.shape[1])
