"""A fitted model's Jacobian: forward through its operations, and backward again by the chain rule."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from glassnet.arrays import Array
from glassnet.checks import all_finite
from glassnet.errors import RowError
from glassnet.model.fitted import FittedModel, Operation
from glassnet.model.operations import Call, Tape, add_to_columns

_VALUES_PER_CHUNK = 1 << 21


def jacobian(model: FittedModel, raw: Array, n_jobs: int | None = None) -> Array:
    """The (rows, outputs, columns) derivatives of a regression model's outputs with respect to its raw values."""
    outputs = model.networks()[0].sizes[-1]
    chunk = max(_VALUES_PER_CHUNK // (raw.shape[1] * outputs), 1024)
    with np.errstate(over="ignore", invalid="ignore"):
        starts = range(0, max(len(raw), 1), chunk)
        parts = [_backpropagate(model.operations, raw[start : start + chunk], n_jobs) for start in starts]
    result = (parts[0] if len(parts) == 1 else np.concatenate(parts))[..., : len(model.columns)]
    if not all_finite(result):
        row = np.argwhere(~np.isfinite(result))[0, 0]
        raise RowError("holds values so large that the derivative overflows.", row)
    return result


def _backpropagate(operations: Sequence[Operation], raw: Array, n_jobs: int | None) -> Array:
    call = Call(raw, n_jobs, tape := Tape())
    *stages, outputs = accumulate(
        operations, lambda values, operation: operation.apply(values, call), initial=raw
    )
    rows, width = outputs.shape
    gradient = np.broadcast_to(np.eye(width), (rows, width, width))
    for operation, values in zip(operations[::-1], stages[::-1], strict=True):
        gradient = operation.backward(values, gradient, call)
    for columns, part in tape.raw_gradients:
        add_to_columns(gradient, columns, part)
    return gradient
