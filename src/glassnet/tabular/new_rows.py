"""Readying a model for the rows that people will predict: later ones, and those of new customers."""

from dataclasses import replace

import numpy as np

from glassnet.arrays import Array
from glassnet.metrics import squared_error
from glassnet.model.adjustments import Known, Past, Shrink
from glassnet.model.fitted import FittedModel
from glassnet.tabular.backtests import Backtest, Backtester
from glassnet.tabular.entities import find_effects, likeliest_entity
from glassnet.tabular.examples import Examples
from glassnet.tabular.held_out import HeldOut
from glassnet.tabular.intervals import fit_intervals, time_doubt
from glassnet.tabular.new_numbers import with_typical_ends
from glassnet.tabular.spreads import SpreadLearner

_FEWEST_ROWS = 30  # For a backtest that nobody asked for.
_WORSE = 1.3  # Times the usual squared error, from which accuracy rests on knowing the entity.
_DRIFTS = 2.0  # Likewise, on later rows.
_OFTEN_NEW = 0.1  # With this share of held-out rows on the unknown level, their errors already allow for it.
_HARDLY_BETTER, _WORTH_SHRINKING = 0.85, 0.9


def prepare_for_new_rows(
    model: FittedModel,
    held_out: HeldOut,
    raw: Array,
    backtester: Backtester,
    spreads: SpreadLearner,
    time: str | None,
    is_grouped: bool,
) -> tuple[FittedModel, HeldOut]:
    """Add scores on later rows and new entities, and intervals. `raw` has the held-out rows' values.

    If the user named a `time`, the score on later rows is the model's main one, and those rows come back.
    """
    design, clock = backtester.design, backtester.design.clock
    effects = find_effects(design, model, backtester.n_jobs)
    doubts = {
        doubt.known.column: replace(
            doubt, deviations=doubt.deviations * (doubt.known.is_new(raw).mean() < _OFTEN_NEW)
        )
        for doubt in (effect.doubt for effect in effects)
        if design.columns[doubt.known.column].kind == "category"
    }
    usual = backtester.usual
    if not is_grouped and (entity := likeliest_entity(effects, usual.sum())):
        model, error = _for_new_entities(model, entity.doubt.known, backtester)
        doubt = doubts.get(column := entity.doubt.known.column)
        if doubt or error.any():
            doubts[column] = replace(
                entity.doubt, deviations=np.maximum(doubt.deviations if doubt else 0, error)
            )
    times = design.sample.time
    if clock and times is None and len(design.sample) >= _FEWEST_ROWS:
        times = design.sample.inputs[:, clock.column]
        times = np.where((times >= clock.first) & (times <= clock.last), times, np.nan)
    tested = None if times is None else backtester.on_later_rows(times)
    if model.task == "regression":
        # Where later rows err mostly by drift, a quiet row is no safer than a noisy one.
        drifts = tested is not None and (tested[0].held_out.squared_errors > _DRIFTS * usual).any()
        intervals = fit_intervals(held_out, raw, tuple(doubts.values()), spreads, learns_noise=not drifts)
        model = replace(model, intervals=intervals)
    if not tested:
        return model, held_out
    model, later = _for_later_rows(model, *tested, backtester)
    card = replace(later.held_out.scorecard(later.baseline, model), is_later=True)
    name = design.columns[clock.column].name if clock else time or "time"
    model = replace(model, on_new={name: card} | model.on_new)
    if not time:
        return model, held_out
    return replace(model, held_out=card), replace(
        later.held_out, rows=design.sample.rows[later.held_out.rows]
    )


def _for_later_rows(
    model: FittedModel, backtest: Backtest, horizon: float, backtester: Backtester
) -> tuple[FittedModel, Backtest]:
    if not (clock := backtester.design.clock):
        return model, backtest
    past, card = Past(clock.column, float(clock.last)), backtest.held_out.scorecard(backtest.baseline, model)
    # Where the model follows a trend, one bad stretch is no reason to go back towards an old mean.
    if squared_error(card.model) > _HARDLY_BETTER * squared_error(card.baseline):
        model, backtest = _shrunk(model, backtest, past, backtester)
    if intervals := model.intervals:
        doubt = time_doubt(intervals, backtest.held_out.in_totals(), backtest.raw, past, horizon)
        model = replace(model, intervals=replace(intervals, later=doubt))
    return model, backtest


def _for_new_entities(model: FittedModel, known: Known, backtester: Backtester) -> tuple[FittedModel, Array]:
    """Also return the error that a new entity adds to each target's usual squared error."""
    backtest, usual = backtester.on_new_values(known.column), backtester.usual
    if not backtest or backtest.held_out.squared_errors.sum() < _WORSE * usual.sum():
        return model, np.zeros(len(usual))
    model = with_typical_ends(model, known, backtester.design, backtester.n_jobs)
    model, backtest = _shrunk(model, backtest, known, backtester)
    on_new = {model.columns[known.column].name: backtest.held_out.scorecard(backtest.baseline, model)}
    return replace(model, on_new=on_new), np.sqrt(np.maximum(backtest.held_out.squared_errors - usual, 0))


def _shrunk(
    model: FittedModel, backtest: Backtest, known: Known | Past, backtester: Backtester
) -> tuple[FittedModel, Backtest]:
    """For new rows, keep the share of a departure from the baseline that came true in the backtest."""
    # One stands for two classes.
    held_out, outputs = backtest.held_out, slice(-backtest.members.shape[-1], None)
    ideal = Examples(backtest.raw, held_out.targets, model.classes).ideal
    centre, weights = backtest.baseline[outputs], held_out.weights[:, None]
    said, came = held_out.outputs - centre, ideal[:, outputs] - centre
    if isinstance(known, Past):  # The level of one stretch of time is luck.
        said = said - np.average(said, axis=0, weights=held_out.weights)
    share = float(np.sum(weights * said * came) / np.sum(weights * said**2)) if said.any() else 1.0
    if not share < _WORTH_SHRINKING:
        return model, backtest
    shrink = Shrink(known, max(share, 0.0), backtester.design.baseline[outputs])
    tested = backtester.scored(backtest, replace(shrink, centre=centre).shrunk(backtest.members))
    return replace(model, operations=(*model.operations, shrink)), tested
