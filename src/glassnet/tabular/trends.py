"""Going on past the training range, where the embeddings stand still.

Holding one column still in the model, what is left of the targets is that column's own effect, with its noise. It
is free of seasons and of the other columns, so it can be forecast as a plain curve.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from glassnet.arrays import Array, sample_rows
from glassnet.model.adjustments import Trend
from glassnet.model.operations import Ensemble, Member, Rescale
from glassnet.tabular.design import Design
from glassnet.tabular.forecasting import Forecast, forecast
from glassnet.tabular.outliers import usual_range

_ROWS, _TIME_ROWS, _MOST_COLUMNS = 800, 20_000, 16
_BINS, _TIME_BINS, _FEWEST_BINS = 16, 64, 3
_SMALLEST_EFFECT = 0.1  # Over the whole range, in deviations of the target.
_RECENT = 0.25
_TAIL = 0.25  # Rows are spaced by this mix of their values and their ranks.

Ramp = tuple[int, float, float, Array, Array]  # The parts of a `Trend`.


def with_recent_level(ensemble: Ensemble, design: Design) -> Ensemble:
    """Give later rows the average of the recent embeddings, as the last one holds its own day's noise."""
    if not (clock := design.clock):
        return ensemble
    time, span = design.sample.inputs[:, clock.column], clock.last - clock.first
    is_recent = (time > clock.last - (clock.year if clock.has_seasons else _RECENT * span)) & (
        time <= clock.last
    )
    positions = design.features.locate(design.sample.inputs[is_recent])
    tables = np.stack([member.tables for member in ensemble.members])
    for feature, spare in design.features.spare_knots.items():
        [lookup] = ensemble.lookups[ensemble.lookups["column"] == feature]
        shares = np.bincount(positions[:, feature].round().astype(int), minlength=spare + 2)[:spare]
        if shares.any():
            rows = tables[:, lookup["first_row"] :]
            rows[:, spare] = np.average(rows[:, :spare], axis=1, weights=shares)
    members = (Member(member.network, own) for member, own in zip(ensemble.members, tables, strict=True))
    return replace(ensemble, members=tuple(members))


def fit_trend(ensemble: Ensemble, scaling: Rescale, design: Design, n_jobs: int | None) -> Trend | None:
    def held_still(rows: Array, positions: dict[int, float]) -> Array:
        located = design.features.locate(design.sample.inputs[rows])
        located[:, list(positions)] = list(positions.values())
        return scaling.apply(ensemble.at(located, n_jobs))

    ramps: list[Ramp] = []
    if clock := design.clock:
        time = design.sample.inputs[:, clock.column]
        rows = np.flatnonzero((time >= clock.first) & (time <= clock.last))
        rows = rows[sample_rows(len(rows), _TIME_ROWS)]
        ramps += _time_ramps(design, rows, held_still(rows, dict(design.features.spare_knots)))
    for index in _most_related(design):
        x, feature = design.sample.inputs[:, index], design.features.of_column[index]
        low, high = usual_range(x)
        rows, shares, bins = _outer_and_inner_rows(x, low, high)
        middle = float(design.features.locate(design.sample.inputs[rows[[len(rows) // 2]]])[0, feature])
        share, curves, _ = _curves(design, rows, bins, shares, held_still(rows, {feature: middle}))
        for start, edge, order in (high, np.nanmax(x), 1), (low, np.nanmin(x), -1):
            if start == edge and len(share) >= _FEWEST_BINS:  # Past an outlier, nothing is known.
                forecasts = _forecasts(design, order * share[::order], curves[::order])
                ramps += _ramps(index, start, order * (high - low), forecasts, design)
    ramps = [ramp for ramp in ramps if all(np.isfinite(part).all() for part in ramp) and np.any(ramp[3:])]
    return Trend(*map(np.array, zip(*ramps, strict=True))) if ramps else None


def _outer_and_inner_rows(x: Array, low: float, high: float) -> tuple[Array, Array, Array]:
    """Some rows in order, with their shares of the range and their bins. A thin tail gets more of both."""
    rows = np.flatnonzero((x >= low) & (x <= high))
    rows = rows[np.argsort(x[rows], kind="stable")]
    shares = (x[rows] / 2 - low / 2) / (high / 2 - low / 2 or 1.0)
    ranks = np.arange(len(rows)) / len(rows)
    chosen = np.unique(
        (_TAIL * shares + (1 - _TAIL) * ranks).searchsorted(np.linspace(0, 1, _ROWS)).clip(max=len(rows) - 1)
    )
    places = _TAIL * shares[chosen] + (1 - _TAIL) * ranks[shares.searchsorted(shares[chosen])]
    count = min(_BINS, len(chosen) // 3)
    return rows[chosen], shares[chosen], np.minimum(places * count, count - 1).astype(int).clip(0)


def _time_ramps(design: Design, rows: Array, still: Array) -> Iterator[Ramp]:
    clock = design.clock
    assert clock is not None
    span = clock.last - clock.first
    x = (design.sample.inputs[rows, clock.column] - clock.first) / span
    count = min(_TIME_BINS, len(rows) // 3)
    share, curves, anchor = _curves(design, rows, np.minimum(x * count, count - 1).astype(int), x, still)
    if len(share) < _FEWEST_BINS:
        return
    if clock.has_seasons and len(share) > 12 and len(share) > 5 * span / clock.year:
        # What the networks left of the season.
        turns = 2 * np.pi * np.outer(share * span / clock.year, [1, 2])
        waves = np.column_stack([np.sin(turns), np.cos(turns)])
        curves = (
            curves - waves @ np.linalg.lstsq(np.column_stack([waves, np.vander(share, 3)]), curves)[0][:-3]
        )
    forecasts = _forecasts(design, share, curves)
    # A short first ramp goes from the level of the embeddings to the one that is forecast.
    step = design.features.spare_step
    levels = np.array([each.level + each.slope * (1 - share[-1]) for each in forecasts])
    is_log = np.array([each.is_logarithmic for each in forecasts])
    with np.errstate(divide="ignore", invalid="ignore"):
        rises = np.where(is_log, levels - np.log(anchor), levels - anchor) / step
    yield clock.column, clock.last, clock.last + step, rises * ~is_log, rises * is_log
    yield from _ramps(clock.column, clock.last, span, forecasts, design)


def _curves(design: Design, rows: Array, bins: Array, x: Array, still: Array) -> tuple[Array, Array, Array]:
    """Each bin's mean x and the (bins, targets) level of the targets there. Last, the level that `still` has."""
    weights = design.sample.row_weights()[rows]
    totals, anchor = np.bincount(bins, weights), np.average(still, axis=0, weights=weights)

    def means(values: Array) -> Array:
        return np.bincount(bins, weights * values)[totals > 0] / totals[totals > 0]

    residuals = design.sample.targets[rows] - still
    if design.targets.is_median:  # Outliers must not pull a level that is meant to be the median.
        residuals = residuals.clip(*np.quantile(residuals, [0.02, 0.98], axis=0))
        residuals += np.median(residuals, axis=0) - residuals.mean(axis=0)
    return means(x), anchor + np.column_stack([means(own) for own in residuals.T]), anchor


def _forecasts(design: Design, x: Array, curves: Array) -> list[Forecast]:
    return [forecast(x, curve, low >= 0) for curve, low in zip(curves.T, design.bounds.low, strict=True)]


def _ramps(
    column: int, start: float, length: float, forecasts: list[Forecast], design: Design
) -> Iterator[Ramp]:
    """A ramp for each target that goes on. `length` is the column's range, and negative for its lower end."""
    deviations = design.sample.targets.std(axis=0)
    for own, each, deviation in zip(np.eye(len(forecasts)), forecasts, deviations, strict=True):
        if (
            abs(each.slope) * (np.exp(each.level) if each.is_logarithmic else 1.0)
            > _SMALLEST_EFFECT * deviation
        ):
            slopes = own * each.slope / length
            yield (
                column,
                start,
                start + each.reach * length,
                slopes * (not each.is_logarithmic),
                slopes * each.is_logarithmic,
            )


def _most_related(design: Design) -> list[int]:
    """The numbers and dates with a range to go beyond. Of many, those that follow the target most."""
    raw, clock = design.sample.inputs[sample_rows(len(design.sample), 1000)], design.clock
    chosen = [
        index
        for index, column in design.predictors.items()
        if column.kind in ("number", "date")
        and index not in design.levels.codes
        and not (clock and index in clock.columns)
        and len(np.unique(raw[:, index][~np.isnan(raw[:, index])])) >= _FEWEST_BINS
    ]
    if len(chosen) <= _MOST_COLUMNS:
        return chosen
    targets = design.sample.targets[sample_rows(len(design.sample), 1000)]
    ranks = [part.argsort(axis=0).argsort(axis=0) - (len(raw) - 1) / 2 for part in (raw[:, chosen], targets)]
    strength = np.abs(ranks[0].T @ ranks[1]).max(axis=1)
    return [chosen[place] for place in np.argsort(-strength)[:_MOST_COLUMNS]]
