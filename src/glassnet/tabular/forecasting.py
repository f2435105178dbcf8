"""Whether, how steeply and how far a curve goes on past its end, by backtests on the curve itself."""

from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array

_LEVEL_WINDOWS = 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0  # As shares of the curve so far.
_SLOPE_WINDOWS = 1 / 8, 1 / 4, 1 / 2, 1.0
_DAMPINGS = 0.5, 1.0
_FIRST_ORIGIN, _HORIZON = 0.5, 0.25
_LEAST_GAIN = 0.25  # Of the squared error of standing still, which a trend must save.
_STRAIGHT_GAIN = 0.9
_REACH, _STRAIGHT_REACH = 0.5, 2.0
# The share of a straight line's error below which a decay, and growth, are taken to compound. Growth rarely goes on so.
_COMPOUND_DECAY, _COMPOUND_GROWTH = 0.9, 0.3
_SHARPNESS = 4  # Ways to go on are averaged, with weights that fall as this power of their squared error.


class Forecast(NamedTuple):
    level: float  # At the last point.
    slope: float
    reach: float  # In lengths of the curve.
    error: float
    is_logarithmic: bool = False  # Whether the level and slope are those of the curve's logarithm.


def forecast(x: Array, y: Array, may_be_logarithmic: bool) -> Forecast:
    """`x` rises. Each way to go on is tried from many earlier ends of the curve, against what followed."""
    straight = _forecast(x, y, False)
    if may_be_logarithmic and y.min() > 0:
        curved = _forecast(x, y, True)
        if (
            curved.slope
            and curved.error < (_COMPOUND_DECAY if curved.slope < 0 else _COMPOUND_GROWTH) * straight.error
        ):
            return curved
    return straight


def _forecast(x: Array, y: Array, is_logarithmic: bool) -> Forecast:
    curve, restore = (np.log(y), np.exp) if is_logarithmic else (y, np.asarray)

    def errors(end: int, stop: int) -> Array:
        levels, slopes = _ways(x[:end], curve[:end])
        with np.errstate(over="ignore"):
            ahead = restore(levels[:, None] + np.outer(slopes, x[end:stop] - x[end - 1]))
            return np.sum((ahead - y[end:stop]) ** 2, axis=1)

    half, horizon = max(round(_FIRST_ORIGIN * len(x)), 2), max(round(_HORIZON * len(x)), 1)
    ends = np.unique(np.linspace(half, len(x) - 1, 12).round().astype(int))
    total = np.sum([errors(end, end + horizon) for end in ends], axis=0) + np.finfo(float).tiny
    flat = len(_LEVEL_WINDOWS)
    has_trend = total[flat:].min() < (1 - _LEAST_GAIN) * total[:flat].min()
    tried = slice(None if has_trend else flat)
    weights = (total[tried].min() / total[tried]) ** _SHARPNESS
    level, slope = (float(np.average(part[tried], weights=weights)) for part in _ways(x, curve))
    far = errors(half, len(x))
    is_straight = np.average(far[tried], weights=weights) < (1 - _STRAIGHT_GAIN) * far[:flat].min()
    return Forecast(
        level, slope, _STRAIGHT_REACH if is_straight else _REACH, total[tried].min(), is_logarithmic
    )


def _ways(x: Array, y: Array) -> tuple[Array, Array]:
    """The level at the last point and the slope, of each way to go on. Those with no slope come first."""
    slopes = [0.0]
    for share in _SLOPE_WINDOWS:
        recent = slice(-max(round(share * len(x)), 3), None)
        offsets = x[recent] - x[recent].mean()
        slopes += [damping * float(offsets @ y[recent] / (offsets @ offsets)) for damping in _DAMPINGS]
    counts = [max(round(share * len(x)), 1) for share in _LEVEL_WINDOWS]
    means, lags = np.array([(y[-count:].mean(), x[-1] - x[-count:].mean()) for count in counts]).T
    return (means + np.outer(slopes, lags)).ravel(), np.repeat(slopes, len(counts))
