"""The slopes with which predictions go on past the training range, where the embeddings stand still."""

from collections.abc import Callable, Sequence

import numpy as np

from glassnet.arrays import Array
from glassnet.model.columns import Column
from glassnet.model.operations import Trend

_ROWS, _POINTS, _MOST_COLUMNS = 24, 9, 32
_SMALLEST_EFFECT = 0.1  # In deviations of the target. A slope that is only noise must not be continued.
_STRAIGHT = 0.97


def fit_trend(
    predict: Callable[[Array], Array], columns: Sequence[Column], raw: Array, spread: Array
) -> Trend | None:
    """Sweep each column over its range in a few of the `raw` rows, and follow the mean prediction."""
    numeric = [
        index
        for index, column in enumerate(columns)
        if column.kind in ("number", "date") and _varies(raw[:, index])
    ]
    if len(numeric) > _MOST_COLUMNS:
        numeric = _most_related(predict, raw[:: len(raw) // 1000 + 1], numeric)
    rows, shares = raw[:: len(raw) // _ROWS + 1], np.linspace(0, 1, _POINTS)
    found = []
    for index in numeric:
        low, high = np.nanmin(raw[:, index]), np.nanmax(raw[:, index])
        swept = np.repeat(rows[None], _POINTS, axis=0)
        swept[..., index] = (low * (1 - shares) + high * shares)[:, None]
        curve = predict(swept.reshape(-1, raw.shape[1])).reshape(_POINTS, len(rows), -1).mean(axis=1) / spread
        # A straight curve goes on as a whole, since a network flags at the edges. Any other goes on as it
        # ends.
        whole = np.polyfit(shares[1:-1], curve[1:-1], 1)[0]
        is_straight = np.var(curve - np.outer(shares, whole), axis=0) <= (1 - _STRAIGHT) * np.var(
            curve, axis=0
        )
        ends = np.array([curve[2] - curve[0], curve[-1] - curve[-3]]) / shares[2]
        rises = np.where(is_straight, whole, ends)
        rises[np.abs(rises) < _SMALLEST_EFFECT] = 0
        with np.errstate(over="ignore"):
            slopes = rises * spread / 2 / (high / 2 - low / 2)
        if slopes.any() and np.isfinite(slopes).all():
            found.append((index, low, high, *slopes))
    return Trend(*map(np.array, zip(*found, strict=True))) if found else None


def _varies(values: Array) -> bool:
    """More than two values: a flag has no range to go beyond."""
    return len(np.unique(values[~np.isnan(values)])) > 2


def _most_related(predict: Callable[[Array], Array], raw: Array, numeric: list[int]) -> list[int]:
    ranks = [
        part.argsort(axis=0).argsort(axis=0) - (len(raw) - 1) / 2 for part in (raw[:, numeric], predict(raw))
    ]
    strength = np.abs(ranks[0].T @ ranks[1]).max(axis=1)
    return sorted(numeric[place] for place in np.argsort(-strength)[:_MOST_COLUMNS])
