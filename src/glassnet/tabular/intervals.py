"""Fitting prediction intervals to the held-out errors."""

from dataclasses import replace

import numpy as np

from glassnet.arrays import Array, sample_rows
from glassnet.model.adjustments import Past
from glassnet.model.intervals import NOISE_LIMITS, Disagreement, Intervals, LevelDoubt, TimeDoubt, rareness
from glassnet.model.operations import Ensemble
from glassnet.tabular.held_out import HeldOut
from glassnet.tabular.spreads import SpreadLearner

_ROWS_PER_BAND, _MOST_BANDS = 150, 16
_MOST_ERRORS = 2500
_EVIDENCE = 1.5  # The gain in log-likelihood for which a width may vary.
_NOISE_BANDS = 4
_NOISE_EVIDENCE = 0.02  # For each row, before a network is worth its size.
_USUAL_COVERAGE, _USUAL_DISAGREEMENT = 0.9, 0.95
# A backtest shows one course of events. Over many series, this allowance gives the stated coverage.
_ONE_DRAW = 1.5
# Members share their embeddings' knots, so between two that lie far apart they differ less than they err.
_SHARED_BLINDNESS = 2.5


def fit_intervals(
    held_out: HeldOut, raw: Array, doubts: tuple[LevelDoubt, ...], learner: SpreadLearner, learns_noise: bool
) -> Intervals:
    """`raw` are the held-out rows' values."""
    exposure = 1.0 if held_out.exposures is None else held_out.exposures.mean()
    doubts = tuple(replace(each, deviations=exposure * each.deviations) for each in doubts)
    held_out = held_out.in_totals()
    predicted, targets = held_out.outputs, held_out.targets
    # More members make errors smaller, but bring a prediction no nearer to a floor such as "no claims".
    errors = (targets - predicted) * np.where(targets == targets.min(axis=0), 1.0, held_out.shrinkage)
    bands = [_spreads(*columns) for columns in zip(predicted.T, np.abs(errors).T, strict=True)]
    levels, spreads = np.stack(bands, axis=-1)
    deviations = np.array([*(doubt.deviations for doubt in doubts), held_out.targets.std(axis=0)]).max(axis=0)
    intervals = Intervals(levels, spreads, errors, doubts, most_doubt=deviations)
    if doubts:
        sizes = np.abs(errors / intervals.spread(predicted, raw)).mean(axis=1)
        rare = rareness(doubts, raw)[:, 0]
        choices = [0.0, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0]
        intervals = replace(
            intervals, rarity=choices[_likeliest(sizes, np.sqrt(1 + np.outer(choices, rare)))]
        )
    spread = intervals.spread(predicted, raw)
    if learns_noise and (learned := _learn_noise(held_out, raw, errors, spread, learner)):
        noise, factors, errors = learned
        intervals, spread = replace(intervals, noise=noise), spread * factors
    (network, unit), some = learner.disagreement(), sample_rows(len(raw), _MOST_ERRORS)
    unit = _SHARED_BLINDNESS * exposure * unit
    ratios = unit * network.at(network.locate(raw[some]), 1) / spread[some]
    disagreement = Disagreement(network, unit, np.quantile(ratios, _USUAL_DISAGREEMENT, axis=0))
    relative = np.sort(errors / spread, axis=0)
    kept = np.linspace(0, len(relative) - 1, min(len(relative), _MOST_ERRORS)).round().astype(int)
    return replace(intervals, errors=relative[kept], disagreement=disagreement)


def _learn_noise(
    held_out: HeldOut, raw: Array, errors: Array, spread: Array, learner: SpreadLearner
) -> tuple[Ensemble, Array, Array] | None:
    """The networks, their factors for rows that they did not see, and the errors to expect of the whole ensemble."""
    if not (learned := learner.noise(raw, sizes := np.abs(errors / spread))):
        return None
    networks, factors, evidence = learned[0], learned[1].clip(*NOISE_LIMITS), _NOISE_EVIDENCE * len(raw)
    trials = zip(sizes.T, factors.T, strict=True)
    if not any(
        _likeliest(own, np.array([own * 0 + 1, each]), evidence + 2 * _EVIDENCE) for own, each in trials
    ):
        return None
    # Where the noise is slight, more of an error is the members' own, which averaging removes.
    errors, squares = errors.copy(), held_out.scores["squared_error"]
    for own, expected, order in zip(errors.T, squares.T, factors.argsort(axis=0).T, strict=True):
        for band in np.array_split(order, _NOISE_BANDS):
            own[band] *= np.sqrt(np.clip(expected[band].sum() / (np.sum(own[band] ** 2) or 1.0), 0.4, 1.2))
    powers = _evening_powers(np.abs(errors / spread), factors)
    for member in networks.members:  # Their outputs are exponentials.
        member.network.weights[-1][:] *= powers
        member.network.biases[-1][:] *= powers
    return networks, (factors**powers).clip(*NOISE_LIMITS), errors


def _evening_powers(sizes: Array, factors: Array) -> Array:
    """For each target, the power of the factors with which intervals hold as often where those are small as large.

    A network that stops early is drawn towards the mean, so it would leave the noisy rows too little room.
    """
    logs, powers = np.log(factors), np.linspace(0.6, 1.6, 41)
    relative = np.log(sizes + 1e-6) - powers[:, None, None] * logs
    edges = np.quantile(relative, [0.5, 0.7, 0.9], axis=1, keepdims=True)
    leanings = np.sum((relative > edges) * (logs - logs.mean(axis=0)), axis=(0, 2))
    return powers[np.abs(leanings).argmin(axis=0)]


def time_doubt(intervals: Intervals, later: HeldOut, raw: Array, past: Past, horizon: float) -> TimeDoubt:
    """From a backtest's rows, which lay `horizon` ahead on average."""
    relative = np.abs(later.targets - later.outputs) / intervals.spread(later.outputs, raw)
    then, usual = (
        np.quantile(np.abs(errors), _USUAL_COVERAGE, axis=0) for errors in (relative, intervals.errors)
    )
    growth = np.clip(then / np.maximum(usual, 1e-6), 1.0, 1e6)
    return TimeDoubt(past, horizon, 1 + _ONE_DRAW * (growth - 1))


def _spreads(predicted: Array, sizes: Array) -> Array:
    """Predictions in order, and the mean absolute error at each.

    A straight line, which few rows can settle, gives the growth of errors with the prediction. With more rows, bands
    of them correct the line. It goes on past the largest prediction, as a trend may take a model there.
    """
    floor, top = min(predicted.min(), 0.0), predicted.max()
    unit = (predicted - floor).mean() or 1.0
    shares = np.array([0.0, 0.25, 0.5, 0.75, 0.9, 0.97])
    share = shares[_likeliest(sizes, 1 - shares[:, None] + np.outer(shares, (predicted - floor) / unit))]

    def line(x: Array) -> Array:
        return 1 - share + share * (x - floor) / unit

    bands = np.array_split(predicted.argsort(), min(max(len(sizes) // _ROWS_PER_BAND, 1), _MOST_BANDS))
    centres, ratios = (
        np.array([values[band].mean() for band in bands]) for values in (predicted, sizes / line(predicted))
    )
    ratios += 0.05 * ratios.mean() + np.finfo(float).tiny
    levels = np.array([predicted.min(), *centres, top + 10 * (top - floor)])
    return np.array([levels, line(levels) * np.pad(ratios, 1, "edge")])


def _likeliest(sizes: Array, spreads: Array, evidence: float = _EVIDENCE) -> int:
    """Which row of `spreads` best suits errors of these sizes, under Laplace's law. The first is the default."""
    with np.errstate(divide="ignore"):
        costs = len(sizes) * np.log(np.mean(sizes / spreads, axis=1)) + np.log(spreads).sum(axis=1)
    costs[0] -= evidence
    return int(costs.argmin())
