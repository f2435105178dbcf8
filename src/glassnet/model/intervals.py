"""Prediction intervals from held-out errors, by conformal prediction."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.errors import GlassnetError, require
from glassnet.model.adjustments import Known, Past
from glassnet.model.operations import require_numbers


@dataclass(frozen=True)
class LevelDoubt:
    """What is not known of a column's rare and new values."""

    known: Known
    counts: Array  # The training rows of each known value.
    deviations: Array  # For each target: the error that a new value adds.


@dataclass(frozen=True)
class TimeDoubt:
    """`horizon` after the end of the `past`, errors were `growth` times as large in a backtest."""

    past: Past
    horizon: float
    growth: Array

    def widening(self, raw: Array) -> Array:
        """Half of the extra variance comes at once, and the rest grows with time, as in a random walk."""
        with np.errstate(over="ignore"):
            ahead = np.fmin(np.fmax(raw[:, self.past.column, None] - self.past.last, 0) / self.horizon, 1e6)
        return np.sqrt(1 + (self.growth**2 - 1) * ((ahead > 0) + ahead) / 2)


@dataclass(frozen=True)
class Intervals:
    """Each error is measured against the spread that is typical of its prediction, and of its rarest level."""

    levels: Array  # (bands, targets): predictions, in order.
    spreads: Array  # (bands, targets): the mean absolute error at each.
    errors: Array  # (errors, targets): actual minus predicted, over the spread, in order.
    doubts: tuple[LevelDoubt, ...] = ()
    rarity: float = 0.0  # A level of n rows multiplies the variance by 1 + rarity / n.
    most_doubt: Array | None = None  # The targets' deviations: no number of new values can add more.
    later: TimeDoubt | None = None

    def check(self, targets: int, raw_width: int) -> None:
        require_numbers((max(len(self.levels), 1), targets), self.levels, self.spreads)
        require_numbers((max(len(self.errors), 1), targets), self.errors)
        require(self.rarity >= 0, "rare levels widen intervals")
        for doubt in self.doubts:
            doubt.known.check(raw_width)
            require_numbers(doubt.known.values.shape, doubt.counts)
            require(self.most_doubt is not None, "doubts are bounded")
            require_numbers((targets,), doubt.deviations, np.asarray(self.most_doubt))
        if self.later:
            self.later.past.check(raw_width)
            require_numbers((targets,), self.later.growth)
            require(self.later.horizon > 0, "a backtest looks ahead")

    def spread(self, predicted: Array, raw: Array) -> Array:
        columns = zip(predicted.T, self.levels.T, self.spreads.T, strict=True)
        spread = np.column_stack([np.interp(*column) for column in columns])
        return spread * np.sqrt(1 + self.rarity * rareness(self.doubts, raw)) if self.rarity else spread

    def around(self, predicted: Array, raw: Array, coverage: float) -> Array:
        """Return (rows, targets, 2): the low and high ends."""
        checks.check_settings("predict_interval", {"coverage": coverage}, coverage=checks.number(0, 1, "()"))
        count = len(self.errors)
        outside = count - math.ceil((count + 1) * coverage)  # The allowance for a finite sample.
        if outside < 0:
            most = math.floor(1000 * count / (count + 1)) / 1000
            raise GlassnetError(f"{count} held-out rows cannot vouch for a coverage above {most}.")
        below, above = -self.errors[max((outside - 1) // 2, 0)], self.errors[-1 - outside // 2]
        spread = self.spread(predicted, raw) * (self.later.widening(raw) if self.later else 1.0)
        reach = spread[..., None] * np.maximum(np.stack([below, above], axis=-1), 0)
        if self.doubts and self.most_doubt is not None:
            variance = sum(np.outer(doubt.known.is_new(raw), doubt.deviations**2) for doubt in self.doubts)
            doubt = np.minimum(np.sqrt(variance), self.most_doubt) * NormalDist().inv_cdf(0.5 + coverage / 2)
            reach = np.hypot(reach, doubt[..., None])
        return predicted[..., None] + reach * [-1, 1]


def rareness(doubts: tuple[LevelDoubt, ...], raw: Array) -> Array:
    """(rows, 1): one over the count of each row's rarest level. A new one counts as one row."""
    rarest = np.zeros(len(raw))
    for doubt in doubts:
        own = np.append(1 / np.maximum(doubt.counts, 1), 0.0)[doubt.known.places(raw)]
        rarest = np.maximum(rarest, own + doubt.known.is_new(raw))
    return rarest[:, None]
