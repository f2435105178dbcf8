"""Prediction intervals from held-out errors, by conformal prediction."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.errors import GlassnetError, require
from glassnet.model.adjustments import Known, Past
from glassnet.model.operations import Ensemble, require_numbers

NOISE_LIMITS = 0.05, 20.0  # On the factor that the `noise` network may put on a spread.


@dataclass(frozen=True)
class Disagreement:
    """The teachers' standard deviation. Held-out errors already allow for `usual` times the spread."""

    network: Ensemble
    unit: Array  # This and the next are for each target.
    usual: Array

    def variance(self, raw: Array, spread: Array) -> Array:
        return np.maximum((self.unit * self.network.apply(raw)) ** 2 - (self.usual * spread) ** 2, 0.0)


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
    """Each error is measured against the spread that is typical of its prediction, its inputs and its rarest level."""

    levels: Array  # (bands, targets): predictions, in order.
    spreads: Array  # (bands, targets): the mean absolute error at each.
    errors: Array  # (errors, targets): actual minus predicted, over the spread, in order.
    doubts: tuple[LevelDoubt, ...] = ()
    rarity: float = 0.0  # A level of n rows multiplies the variance by 1 + rarity / n.
    most_doubt: Array | None = None  # The targets' deviations: no number of new values can add more.
    later: TimeDoubt | None = None
    noise: Ensemble | None = None  # A factor on the spread, from the inputs.
    disagreement: Disagreement | None = None

    def check(self, targets: int, raw_width: int) -> None:
        require_numbers((max(len(self.levels), 1), targets), self.levels, self.spreads)
        require_numbers((max(len(self.errors), 1), targets), self.errors)
        require(self.rarity >= 0, "rare levels widen intervals")
        for doubt in self.doubts:
            doubt.known.check(raw_width)
            require_numbers(doubt.known.values.shape, doubt.counts)
            require(self.most_doubt is not None, "doubts are bounded")
            require_numbers((targets,), doubt.deviations, np.asarray(self.most_doubt))
        for network in filter(None, [self.noise, self.disagreement.network if self.disagreement else None]):
            require(network.check(raw_width, raw_width) == targets, "each target has its spread")
        if self.disagreement:
            require_numbers((targets,), self.disagreement.unit, self.disagreement.usual)
        if self.later:
            self.later.past.check(raw_width)
            require_numbers((targets,), self.later.growth)
            require(self.later.horizon > 0, "a backtest looks ahead")

    def spread(self, predicted: Array, raw: Array) -> Array:
        columns = zip(predicted.T, self.levels.T, self.spreads.T, strict=True)
        spread = np.column_stack([np.interp(*column) for column in columns])
        if self.noise:
            spread *= self.noise.apply(raw).clip(*NOISE_LIMITS)
        return spread * np.sqrt(1 + self.rarity * rareness(self.doubts, raw)) if self.rarity else spread

    def margins(self, coverage: float) -> Array:
        """Return (targets, 2): how far below and above a prediction its interval reaches, in spreads."""
        checks.check_settings("predict_interval", {"coverage": coverage}, coverage=checks.number(0, 1, "()"))
        count = len(self.errors)
        outside = count - math.ceil((count + 1) * coverage)  # The allowance for a finite sample.
        if outside < 0:
            most = math.floor(1000 * count / (count + 1)) / 1000
            raise GlassnetError(f"{count} held-out rows cannot vouch for a coverage above {most}.")
        below, above = -self.errors[max((outside - 1) // 2, 0)], self.errors[-1 - outside // 2]
        return np.maximum(np.stack([below, above], axis=-1), 0)

    def around(self, predicted: Array, raw: Array, coverage: float) -> Array:
        """Return (rows, targets, 2): the low and high ends."""
        margins, (spread, doubt) = self.margins(coverage), self._scales(predicted, raw)
        reach = np.hypot(spread * margins, doubt * NormalDist().inv_cdf(0.5 + coverage / 2))
        return predicted[..., None] + reach * [-1, 1]

    def quantiles(self, predicted: Array, raw: Array, shares: Array) -> Array:
        """Return (rows, targets, shares). Each rises with its share, so none cross."""
        middle, errors = self._errors_at(np.array([0.5]))[0], self._errors_at(shares)
        spread, doubt = self._scales(predicted, raw)
        reach = np.hypot(spread * (errors - middle).T, doubt * list(map(NormalDist().inv_cdf, shares)))
        return predicted[..., None] + spread * middle[:, None] + np.sign(shares - 0.5) * reach

    def _errors_at(self, shares: Array) -> Array:
        """NumPy's "weibull" quantiles. It would put the errors in order again."""
        last = len(self.errors) - 1
        places = np.minimum(np.maximum(shares * (last + 2) - 1, 0), last)[:, None]
        low = places[:, 0].astype(int)
        below, above = self.errors[low], self.errors[np.minimum(low + 1, last)]
        return np.minimum(below + (places % 1) * (above - below), above)

    def deviations(self, predicted: Array, raw: Array) -> Array:
        """The (rows, targets) standard deviations of the errors to expect."""
        spread, doubt = self._scales(predicted, raw)
        return np.hypot(spread[..., 0] * np.sqrt(np.mean(self.errors**2, axis=0)), doubt[..., 0])

    def _scales(self, predicted: Array, raw: Array) -> tuple[Array, Array]:
        """Each (rows, targets, 1): the unit of `errors`, and the deviation of a further, normal, error."""
        spread, variance = self.spread(predicted, raw), np.zeros(predicted.shape)
        if self.doubts and self.most_doubt is not None:
            of_new = sum(doubt.known.is_new(raw)[:, None] * doubt.deviations**2 for doubt in self.doubts)
            variance += np.minimum(of_new, self.most_doubt**2)
        if self.disagreement:
            variance += self.disagreement.variance(raw, spread)
        if self.later:
            spread = spread * self.later.widening(raw)
        return spread[..., None], np.sqrt(variance)[..., None]


def rareness(doubts: tuple[LevelDoubt, ...], raw: Array) -> Array:
    """(rows, 1): one over the count of each row's rarest level. A new one counts as one row."""
    rarest = np.zeros(len(raw))
    for doubt in doubts:
        places = doubt.known.places(raw)
        own = np.where(places < 0, doubt.known.is_new(raw), 1 / np.maximum(doubt.counts[places], 1))
        rarest = np.maximum(rarest, own)
    return rarest[:, None]
