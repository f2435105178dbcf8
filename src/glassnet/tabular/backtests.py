"""Scoring on rows unlike the training rows, with small stand-ins that are trained as the model is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array, sample_rows
from glassnet.model.operations import Ensemble
from glassnet.tabular.assembly import assemble, with_trend
from glassnet.tabular.blending import with_linear_member
from glassnet.tabular.design import Design
from glassnet.tabular.ensemble import Executor
from glassnet.tabular.folds import count_folds, deal_examples
from glassnet.tabular.held_out import HeldOut, expected_of
from glassnet.tabular.member import TrainingSet
from glassnet.tabular.rows import RowsInMemory
from glassnet.tabular.sizing import recipes

_MOST_ROWS, _FEWEST_ROWS = 50_000, 2
_MEMBERS = 2  # The fewest that show how much averaging gains.
_LATER_SHARE = 0.2
_ENTITY_FOLDS, _ENOUGH_ENTITIES = 4, 100


class Backtest(NamedTuple):
    """The rows are those of the design's sample."""

    held_out: HeldOut
    raw: Array  # As the stand-ins got them: levels that they had not met are unknown.
    baseline: Array  # Of the rows that the stand-ins trained on.
    members: Array  # (members, rows, outputs)


@dataclass(frozen=True)
class Backtester:
    design: Design
    members: int  # Of the model.
    linear_share: float  # Likewise.
    usual: Array  # The squared errors that a model of the stand-ins' kinds has on held-out rows.
    seed: int
    n_jobs: int | None
    seconds: float

    def on_later_rows(self, time: Array) -> tuple[Backtest, float] | None:
        """Train on the earlier rows, and predict the latest fifth. Also say how far ahead they lay, on average.

        Rows with no usable time are NaN.
        """
        if (cut := latest_begin(time)) is None:
            return None
        ahead = float(time[time >= cut].mean() - time[time < cut].max())
        return (backtest, ahead) if (backtest := self._run([(time < cut, time >= cut)], True)) else None

    def on_new_values(self, column: int) -> Backtest | None:
        """Hold out whole entities. With few of them, each takes its turn."""
        values = self.design.sample.inputs[:, column]
        distinct, place = np.unique(values, return_inverse=True)
        folds = np.random.default_rng(self.seed).permutation(len(distinct))[place] % _ENTITY_FOLDS
        folds[np.isnan(values)] = -1
        turns = min(math.ceil(_ENOUGH_ENTITIES * _ENTITY_FOLDS / len(distinct)), _ENTITY_FOLDS)
        return self._run([(folds != fold, folds == fold) for fold in range(turns)], False)

    def scored(self, backtest: Backtest, members: Array) -> Backtest:
        """With other predictions for the same rows."""
        held_out = backtest.held_out
        return backtest._replace(held_out=self._held_out(held_out.rows, members), members=members)

    def _run(self, splits: Sequence[tuple[Array, Array]], has_trend: bool) -> Backtest | None:
        if any(known.sum() < _FEWEST_ROWS or not asked.any() for known, asked in splits):
            return None
        parts = [
            self._predict(_at_most(known), _at_most(asked), len(splits), has_trend) for known, asked in splits
        ]
        rows, raw, baselines, members = zip(*parts, strict=True)
        outputs = np.concatenate(members, axis=1)
        held_out = self._held_out(np.concatenate(rows), outputs)
        return Backtest(held_out, np.concatenate(raw), np.mean(baselines, axis=0), outputs)

    def _predict(
        self, known: Array, asked: Array, turns: int, has_trend: bool
    ) -> tuple[Array, Array, Array, Array]:
        design = self.design.within(self.design.sample.take(known))
        sample, data = design.sample, design.encode_sample()
        folds = deal_examples(sample.as_examples(), count_folds(len(sample)), self.seed)
        work = TrainingSet(design.features, design.targets, RowsInMemory(data, folds.of_row, folds.scored))
        plan = recipes("fast", len(sample), sample.classes is not None, bool(design.clock))[:_MEMBERS]
        trained = Executor().train(work, plan, folds, self.seed, self.seconds / turns, self.n_jobs)
        model, raw = assemble(design, trained, self.n_jobs), design.raw_of(self.design.sample.take(asked))
        model = with_linear_member(model, design, self.linear_share) if self.linear_share else model
        model = with_trend(model, design, self.n_jobs) if has_trend else model
        alone = (model.with_members((member,)) for member in model.find(Ensemble).members)
        return asked, raw, design.baseline, np.array([each.outputs(raw, self.n_jobs) for each in alone])

    def _held_out(self, rows: Array, members: Array) -> HeldOut:
        sample = self.design.sample.take(np.tile(rows, len(members)))
        places, is_classifier = np.tile(np.arange(len(rows)), len(members)), sample.classes is not None
        held_out = expected_of(
            self.members, places, np.concatenate(members), sample.targets, sample.row_weights(), is_classifier
        )
        return replace(held_out, rows=rows, exposures=self.design.exposures(sample.inputs[: len(rows)]))


def latest_begin(time: Array) -> float | None:
    """The time from which the latest rows run, or None if too few lie before it."""
    times = np.unique(time[~np.isnan(time)])
    if len(times) < 2:
        return None
    cut = max(np.nanquantile(time, 1 - _LATER_SHARE, method="higher"), times[1])
    return float(cut) if np.sum(time < cut) >= _FEWEST_ROWS else None


def _at_most(is_chosen: Array) -> Array:
    rows = np.flatnonzero(is_chosen)
    return rows[sample_rows(len(rows), _MOST_ROWS)]
