"""Checks that inputs and targets suit a network."""

from typing import Any

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.engine.batches import Data, as_data
from glassnet.engine.layout import LINKS, Architecture
from glassnet.errors import GlassnetError

_SUM_TOLERANCE = 1e-3  # Probabilities may have been rounded.


def checked_inputs(net: Architecture, X: Any, dtype: str) -> Array:
    inputs = checks.as_numbers(X, "X", dtype)
    if inputs.ndim < 2:
        inputs = inputs.reshape(-1, 1) if net.sizes[0] == 1 else inputs.reshape(1, -1)
    if inputs.shape[1:] != net.sizes[:1]:
        raise GlassnetError(f"The network has {net.sizes[0]} inputs, but X has shape {np.shape(X)}.")
    return inputs


def checked_rows(net: Architecture, X: Any, y: Any, sample_weight: Any, mask_nan: bool = False) -> Data:
    """Rows to measure a loss on. Their weights average 1. With a y of None, they have no targets."""
    inputs = checked_inputs(net, X, net.dtype)
    if not len(inputs):
        raise GlassnetError("X has no rows.")
    weights = checks.as_row_weights(sample_weight, len(inputs))
    targets = None if y is None else _checked_targets(net, y, len(inputs), mask_nan)
    return as_data(net.dtype, inputs, targets, None if weights is None else weights / weights.mean())


def _checked_targets(net: Architecture, y: Any, rows: int, mask_nan: bool) -> Array:
    loss, outputs = net.loss, net.sizes[-1]
    targets = checks.as_numbers(y, "y", net.dtype, allow_nan=True)
    check_gaps(targets, mask_nan)
    if targets.ndim < 2 and targets.size:
        targets = targets.reshape(1, -1) if rows == 1 else targets.reshape(-1, 1)
    is_soft = loss == "cross_entropy" and targets.shape == (rows, outputs)
    columns = 1 if loss == "cross_entropy" and not is_soft else outputs
    if targets.shape != (rows, columns):
        raise GlassnetError(
            f"X has {rows} rows, so y needs shape ({rows}, {columns}), but has {np.shape(y)}."
        )
    if columns < outputs:
        wrong = ~np.isin(targets, np.arange(outputs)) & ~np.isnan(targets)
        wanted = f"class numbers from 0 to {outputs - 1}"
    elif LINKS[loss] in ("softmax", "logistic"):
        wrong, wanted = (targets < 0) | (targets > 1), "values from 0 to 1"
    else:
        wrong, wanted = (targets < 0) & (LINKS[loss] == "exp"), "values that are not negative"
    if wrong.any():
        raise GlassnetError(f"With {loss}, y must hold {wanted}, but it holds {targets[wrong][0]:g}.")
    if is_soft:
        sums = np.nansum(targets, axis=1)
        if (is_off := (abs(sums - 1) > _SUM_TOLERANCE) & ~np.isnan(targets).all(axis=1)).any():
            row = is_off.argmax()
            raise GlassnetError(f"Each row of y must sum to 1, but row {row} sums to {sums[row]:g}.")
    return targets


def check_gaps(targets: Array, mask_nan: bool) -> None:
    is_gap = np.atleast_1d(np.isnan(targets))
    if is_gap.any() and not mask_nan:
        place = ", ".join(map(str, np.argwhere(is_gap)[0]))
        raise GlassnetError(f"y[{place}] is nan. To leave such targets out of the loss, pass mask_nan=True.")
    if is_gap.size and is_gap.all():
        raise GlassnetError("Every target is NaN, so there is nothing to learn from.")
