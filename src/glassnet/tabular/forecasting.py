"""Whether, how steeply and how far a curve goes on past its end, by backtests on the curve itself."""

from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array

_LEVEL_WINDOWS = 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0  # As shares of the curve so far.
_SLOPE_WINDOWS = 1 / 8, 1 / 4, 1 / 2, 1.0
_DAMPINGS = 0.5, 1.0
_ORIGINS, _FIRST_ORIGIN, _HORIZON = 12, 0.5, 0.25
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
    count, flat = len(x), len(_LEVEL_WINDOWS)
    half, horizon = max(round(_FIRST_ORIGIN * count), 2), max(round(_HORIZON * count), 1)
    ends = np.append(np.unique(np.linspace(half, count - 1, _ORIGINS).round().astype(int)), count)
    levels, slopes = _ways(x, np.log(y) if is_logarithmic else y, ends)
    ahead = np.arange(count) - ends[:-1, None]  # For each origin, how far past it each point lies.
    with np.errstate(over="ignore"):
        lines = levels[:, :-1, None] + slopes[:, :-1, None] * (x - x[ends[:-1] - 1, None])
        errors = ((np.exp(lines) if is_logarithmic else lines) - y) ** 2  # (ways, origins, points)
    total = errors[:, (ahead >= 0) & (ahead < horizon)].sum(axis=1) + np.finfo(float).tiny
    has_trend = total[flat:].min() < (1 - _LEAST_GAIN) * total[:flat].min()
    tried = slice(None if has_trend else flat)
    weights, far = (total[tried].min() / total[tried]) ** _SHARPNESS, errors[:, 0, half:].sum(axis=1)
    level, slope, far_error = (
        weights @ part[tried] / weights.sum() for part in (levels[:, -1], slopes[:, -1], far)
    )
    reach = _STRAIGHT_REACH if far_error < (1 - _STRAIGHT_GAIN) * far[:flat].min() else _REACH
    return Forecast(float(level), float(slope), reach, total[tried].min(), is_logarithmic)


def _ways(x: Array, y: Array, ends: Array) -> tuple[Array, Array]:
    """The (ways, ends) level and slope of each way to go on from each end. Those with no slope come first."""

    def windows(shares: tuple[float, ...], fewest: int) -> Array:
        """(shares, ends, points) weights that average the last points before each end."""
        counts = np.minimum(np.maximum(np.outer(shares, ends).round(), fewest), ends)[..., None]
        back = ends[:, None] - np.arange(len(x))
        return ((back > 0) & (back <= counts)) / counts

    recent = windows(_SLOPE_WINDOWS, 3)
    offsets = x - (recent @ x)[..., None]
    fitted = (recent * offsets) @ y / np.sum(recent * offsets**2, axis=-1)
    slopes = np.concatenate([0 * fitted[:1], *(damping * fitted for damping in _DAMPINGS)])
    recent = windows(_LEVEL_WINDOWS, 1)
    levels = recent @ y + slopes[:, None] * (x[ends - 1] - recent @ x)
    return levels.reshape(-1, len(ends)), np.repeat(slopes, len(recent), axis=0)
