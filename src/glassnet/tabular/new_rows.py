"""Readying a model for the rows that people will predict: later ones, and those of new customers."""

from dataclasses import replace

import numpy as np

from glassnet.arrays import Array
from glassnet.metrics import squared_error
from glassnet.model.adjustments import Known, Shrink
from glassnet.model.fitted import FittedModel
from glassnet.model.intervals import LevelDoubt
from glassnet.tabular.backtests import Backtest, Backtester
from glassnet.tabular.entities import find_effects, likeliest_entity
from glassnet.tabular.held_out import HeldOut
from glassnet.tabular.intervals import fit_intervals, time_doubt

_WORSE = 1.3  # Times the usual squared error, from which accuracy rests on knowing the entity.
_WORTH_SHRINKING = 0.9


def prepare_for_new_rows(
    model: FittedModel,
    held_out: HeldOut,
    raw: Array,
    backtester: Backtester,
    time: str | None,
    is_grouped: bool,
) -> tuple[FittedModel, HeldOut]:
    """Add scores on later rows and new entities, and intervals. `raw` has the held-out rows' levels and knots.

    If the user named a `time`, the score on later rows is the model's main one, and those rows come back.
    """
    design, clock = backtester.design, backtester.design.clock
    effects = find_effects(design, model, backtester.n_jobs)
    doubts = {effect.doubt.known.column: effect.doubt for effect in effects}
    doubts = {index: doubt for index, doubt in doubts.items() if design.columns[index].kind == "category"}
    usual = float(np.average(held_out.scores["squared_error"].sum(axis=1), weights=held_out.weights))
    if not is_grouped and (entity := likeliest_entity(effects, usual)):
        model, doubt = _for_new_entities(model, entity.doubt, backtester)
        doubts |= {doubt.known.column: doubt} if doubt else {}
    if model.task == "regression":
        model = replace(model, intervals=fit_intervals(held_out, raw, tuple(doubts.values())))

    times = design.sample.time
    if clock and times is None:
        times = design.sample.inputs[:, clock.column]
        times = np.where((times >= clock.first) & (times <= clock.last), times, np.nan)
    if times is None or not (later := backtester.on_later_rows(times)):
        return model, held_out
    card = replace(later.held_out.scorecard(later.baseline), is_later=True)
    name = design.columns[clock.column].name if clock else time or "time"
    model = replace(model, on_new={name: card} | model.on_new)
    if clock and model.intervals:
        ahead = times[later.held_out.rows]
        horizon = float(ahead.mean() - np.max(times[times < ahead.min()]))
        widening = time_doubt(model.intervals, later.held_out, later.raw, clock.column, clock.last, horizon)
        model = replace(model, intervals=replace(model.intervals, later=widening))
    return (replace(model, held_out=card), later.held_out) if time else (model, held_out)


def _for_new_entities(
    model: FittedModel, doubt: LevelDoubt, backtester: Backtester
) -> tuple[FittedModel, LevelDoubt | None]:
    backtest = backtester.on_new_values(doubt.known.column)
    assert model.held_out is not None
    usual = squared_error(model.held_out.model)
    if not backtest or squared_error(backtest.held_out.scorecard(backtest.baseline).model) < _WORSE * usual:
        return model, None
    shrink = _shrinkage(backtest, doubt.known, backtester.design.baseline)
    if shrink.share < _WORTH_SHRINKING:
        backtest = backtester.scored(backtest, shrink.shrunk(backtest.members))
        model = replace(model, operations=(*model.operations, shrink))
    held_out, name = backtest.held_out, model.columns[doubt.known.column].name
    model = replace(model, on_new={name: held_out.scorecard(backtest.baseline)})
    error = np.sqrt(np.average((held_out.outputs - held_out.targets) ** 2, axis=0, weights=held_out.weights))
    return model, replace(
        doubt, deviations=np.maximum(doubt.deviations, error)
    ) if model.task == "regression" else None


def _shrinkage(backtest: Backtest, known: Known, baseline: Array) -> Shrink:
    """The share of a prediction's departure from the baseline that came true, by least squares."""
    held_out, outputs = backtest.held_out, backtest.members.shape[-1]
    centre, ideal = baseline[-outputs:], held_out.targets
    if "accuracy" in held_out.scores:
        ideal = (held_out.targets == np.arange(len(baseline)))[:, -outputs:]
    said, weights = held_out.outputs - centre, held_out.weights[:, None]
    share = np.sum(weights * said * (ideal - centre)) / (np.sum(weights * said**2) or 1.0)
    return Shrink(known, float(np.clip(share, 0, 1)), centre)
