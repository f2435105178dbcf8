"""The recipe from end to end: examples in, fitted model out."""

import math
import time
from dataclasses import dataclass, field, replace

import numpy as np

from glassnet.arrays import Array
from glassnet.errors import GlassnetError, numbering_rows
from glassnet.model.adjustments import Expose
from glassnet.model.fitted import FittedModel
from glassnet.tabular.assembly import assemble, with_trend
from glassnet.tabular.backtests import Backtester, latest_begin
from glassnet.tabular.blending import Blender
from glassnet.tabular.copies import merge_copies
from glassnet.tabular.decisions import NO_RULE, DecisionRule
from glassnet.tabular.design import Design, design_model
from glassnet.tabular.distillation import Distill, Distiller
from glassnet.tabular.ensemble import Executor
from glassnet.tabular.examples import Examples
from glassnet.tabular.folds import Folds, count_folds, deal_examples
from glassnet.tabular.held_out import HeldOut, pool
from glassnet.tabular.made_up_rows import RowMaker
from glassnet.tabular.member import TrainingSet
from glassnet.tabular.new_rows import prepare_for_new_rows
from glassnet.tabular.rows import Rows, RowsInMemory
from glassnet.tabular.sizing import recipes, student_recipes
from glassnet.tabular.spreads import SpreadLearner
from glassnet.tabular.survey import Schema
from glassnet.tabular.targets import Aim
from glassnet.text import count
from glassnet.training.blas import one_blas_thread

_TIME_FOR_MEMBERS, _TIME_FOR_A_STUDENT, _TIME_FOR_A_BACKTEST = 0.65, 0.15, 0.08  # Shares of a time limit.
_COPIES_TO_NOTE = 0.01


@dataclass(frozen=True)
class Options:
    preset: str = "default"
    time_limit: float | None = None
    random_state: int = 0
    n_jobs: int | None = None
    aim: Aim = field(default_factory=Aim)
    distill: Distill = "auto"
    rule: DecisionRule = NO_RULE

    def folds(self, rows: int) -> int:
        return count_folds(rows, len(recipes(self.preset, rows, False)))


@one_blas_thread()
def fit_table(
    examples: Examples, schema: Schema, options: Options, validation: Examples | None, executor: Executor
) -> tuple[FittedModel, HeldOut]:
    """The held-out rows are numbered as in the table that the examples, or else the validation rows, came from."""
    started, given = time.perf_counter(), schema.as_rates(examples).weighty()
    with numbering_rows(given.origin):
        examples, places = merge_copies(given, schema.encoder())
    if (copies := len(given) - len(examples)) > _COPIES_TO_NOTE * len(given):
        schema.notes.add(
            [
                f"Found {count(copies, 'exact copy')} of other rows. A row and its copies are held out together."
            ]
        )
    design = design_model(examples, schema, options.aim, options.random_state, len(examples))
    schema = schema.with_wordings(design.columns)
    encoder, is_whole = schema.encoder(), len(design.sample) == len(examples)
    data = design.encode_sample() if is_whole else design.encode(examples, encoder, design.unseen_scores())
    folds = deal_examples(replace(examples, time=None), options.folds(len(examples)), options.random_state)
    held = design.encode(schema.as_rates(validation), encoder) if validation else None
    rows = RowsInMemory(data, folds.of_row, folds.scored, held)
    is_grouped = examples.groups is not None
    model, held_out = train_model(
        design, schema, rows, len(given), folds, options, executor, started, is_grouped
    )
    if validation:
        return model, held_out
    return model, _with_copies(
        held_out, places, np.arange(len(given)) if given.origin is None else given.origin
    )


def train_model(
    design: Design,
    schema: Schema,
    rows: Rows,
    row_count: int,
    folds: Folds,
    options: Options,
    executor: Executor,
    started: float,
    is_grouped: bool,
) -> tuple[FittedModel, HeldOut]:
    if design.sample.time is not None and latest_begin(design.sample.time) is None:
        raise GlassnetError(
            f"Too few rows are earlier than the latest by {schema.time!r}, so those cannot be scored."
        )
    options.rule.check(design.sample.classes)
    limit, seed, n_jobs = options.time_limit or math.inf, options.random_state, options.n_jobs
    seconds = _TIME_FOR_MEMBERS * max(limit - (time.perf_counter() - started), limit / 4)
    is_classifier = design.sample.classes is not None
    plan = recipes(options.preset, rows.count, is_classifier, bool(design.clock))
    trained = executor.train(
        TrainingSet(design.features, design.targets, rows), plan, folds, seed, seconds, n_jobs
    )
    teachers = assemble(design, trained, n_jobs)
    held_out, positions = pool(trained, teachers, design.targets)
    are_examples = isinstance(rows, RowsInMemory) and not rows.validation
    is_whole = are_examples and rows.count == len(design.sample)
    raw = design.sample.inputs[held_out.rows] if is_whole else design.features.raw_values(positions)
    held_out = replace(held_out, exposures=design.exposures(raw))

    tries_smooth = options.preset != "fast" and not options.time_limit
    blender = Blender(
        design, folds if is_whole else None, are_examples, is_grouped, tries_smooth, seed, n_jobs
    )
    unblended = held_out
    teachers, held_out, linear, linear_share, is_smooth = blender.blend(teachers, held_out, raw)
    model, maker = teachers, RowMaker(design, seed)
    if options.distill:
        is_forced = options.distill != "auto"
        # A larger student would take longer than all of the members of `fast` did.
        is_hurried = options.preset == "fast" and not is_forced
        students = student_recipes(is_hurried, rows.count, is_classifier, held_out.noise)
        distiller = Distiller(design, maker, students, seed, _TIME_FOR_A_STUDENT * limit, n_jobs)
        model, held_out = distiller.distil(teachers, held_out, is_forced)
    model = options.rule.applied(with_trend(model, design, n_jobs), held_out, design.baseline)
    assert model.held_out is not None
    model = replace(
        model, held_out=replace(model.held_out, linear=linear.scorecard(design.baseline, model).model)
    )

    usual = (unblended if is_smooth else held_out).squared_errors  # Stand-ins have no smooth members.
    backtester = Backtester(
        design, len(trained), linear_share, usual, seed, n_jobs, _TIME_FOR_A_BACKTEST * limit
    )
    spreads = SpreadLearner(design, teachers, maker, seed)
    model, held_out = prepare_for_new_rows(model, held_out, raw, backtester, spreads, schema.time, is_grouped)
    if design.exposure is not None:
        model = replace(model, operations=(*model.operations, Expose(design.exposure)))
    model = replace(model, settings={"loss": options.aim.loss} if model.task == "regression" else {})
    return schema.describe(model, design.sample.inputs, row_count, design.baseline), held_out.in_totals()


def _with_copies(held_out: HeldOut, places: Array, origin: Array) -> HeldOut:
    """`places` says which example each row was merged into, and `origin` where it stood in its table."""
    held = np.full(places.max() + 1, -1)
    held[held_out.rows] = np.arange(len(held_out.rows))
    held = held[places]
    return replace(held_out, in_table=(origin[held >= 0], held[held >= 0]))
