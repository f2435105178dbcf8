"""Which columns the MLP standardises by itself, and how that folds into `coefs_` and `intercepts_`."""

import numpy as np

from glassnet.arrays import Array, Rows
from glassnet.engine.statistics import summarise_columns
from glassnet.model.operations import Standardise

# The band of ordinary columns, which scale="auto" leaves alone.
_LARGEST_RMS = 10.0
SMALLEST_RANGE = 0.1
SMALLEST_FAINT_RANGE = 1e-3  # Rare words and edge pixels are small beside ordinary columns, and mean to be.
FEW_ROWS = 10  # A handful of ordinary values can lie close together by chance.


def summarise(X: Rows) -> Array:
    """Each column's minimum, maximum and sum of squares, for an array or a CSR matrix."""
    if isinstance(X, np.ndarray):
        return summarise_columns(X)
    is_full = np.bincount(X.indices, minlength=X.shape[1]) >= X.shape[0]
    low, high = np.where(is_full, np.inf, 0), np.where(is_full, -np.inf, 0)
    values = X.data.astype(float, copy=False)
    with np.errstate(over="ignore", invalid="ignore"):
        np.minimum.at(low, X.indices, values)
        np.maximum.at(high, X.indices, values)
        return np.array([low, high, np.bincount(X.indices, values * values, X.shape[1])])


def choose_scaling(
    X: Rows, summary: Array, mode: bool | str, weights: Array | None, centre: bool = True
) -> Standardise | None:
    """Return None if every column can be left as it is. Sparse columns are divided by their largest value."""
    if not mode:
        return None
    if weights is not None and not weights.all():
        X, weights = X[weights > 0], weights[weights > 0]
        summary = summarise(X)
    rows, (low, high, squares) = X.shape[0], summary.astype(float)
    half_range, largest = high / 2 - low / 2, np.maximum(-low, high)
    large = squares > rows * _LARGEST_RMS**2
    smallest = SMALLEST_RANGE if rows >= FEW_ROWS else SMALLEST_FAINT_RANGE
    small = (half_range > 0) & (half_range < smallest / 2)
    if small.any() and (~large & ~small & (half_range > 0)).any():
        faint = np.flatnonzero(small & (half_range >= SMALLEST_FAINT_RANGE / 2))
        small[faint] = np.asarray((X[:, faint] != 0).sum(axis=0)).ravel() > rows / 2
    chosen = np.flatnonzero(large | small if mode == "auto" else largest > 0)
    if not len(chosen):
        return None

    shift, scale = np.zeros(len(low)), np.ones(len(low))
    scale[chosen] = largest[chosen]
    if isinstance(X, np.ndarray):
        mean, deviation = _moments(X, chosen, largest[chosen], weights)
        if centre:
            shift[chosen], scale[chosen] = mean, np.where(half_range[chosen] > 0, deviation, largest[chosen])
        else:
            scale[chosen] = mean
    return Standardise(shift.astype(X.dtype), np.maximum(scale.astype(X.dtype), np.finfo(X.dtype).tiny))


def _moments(X: Array, columns: Array, unit: Array, weights: Array | None) -> tuple[Array, Array]:
    """Means and deviations. Measuring in `unit`, from the first row, avoids both overflow and cancellation."""
    origin, sums = X[0, columns] / unit, np.zeros((2, len(columns)))
    weights = np.ones(len(X)) if weights is None else weights
    step = (1 << 16) // len(columns) + 1
    for start in range(0, len(X), step):
        block, share = X[start : start + step, columns] / unit - origin, weights[start : start + step]
        sums += np.einsum("r,rc->c", share, block), np.einsum("r,rc,rc->c", share, block, block)
    mean, square = sums / weights.sum()
    return (origin + mean) * unit, np.sqrt(np.maximum(square - mean**2, 0)) * unit
