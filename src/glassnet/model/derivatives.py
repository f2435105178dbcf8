"""A fitted model's Jacobian: forward through its operations, and backward again by the chain rule."""

from functools import partial
from itertools import accumulate

import numpy as np

from glassnet.arrays import Array
from glassnet.model.chunks import map_chunks, refuse_overflow
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Call, Tape, add_to_columns


def jacobian(model: FittedModel, raw: Array, n_jobs: int | None = None) -> Array:
    """The (rows, outputs, columns) derivatives of a regression model's outputs with respect to its raw values."""
    with np.errstate(over="ignore", invalid="ignore"):
        return map_chunks(partial(_backpropagate, model), raw, model.chunk_rows, n_jobs)


def _backpropagate(model: FittedModel, raw: Array, n_jobs: int | None, first_row: int) -> Array:
    call = Call(raw, n_jobs, tape := Tape())
    *stages, outputs = accumulate(model.steps, lambda values, step: step.apply(values, call), initial=raw)
    gradient = np.eye(outputs.shape[1])[None]
    for step, values in zip(model.steps[::-1], stages[::-1], strict=True):
        gradient = step.backward(values, gradient, call)
    if len(gradient) != len(raw):
        gradient = gradient.repeat(len(raw), axis=0)
    for columns, part in tape.raw_gradients:
        add_to_columns(gradient, columns, part)
    return refuse_overflow(gradient[..., : len(model.columns)], "derivative", first_row)
