"""The recipe from end to end: examples in, fitted model out."""

import math
import time
from dataclasses import dataclass, replace

from glassnet.errors import GlassnetError, numbering_rows
from glassnet.model.fitted import FittedModel
from glassnet.tabular.assembly import assemble
from glassnet.tabular.backtests import Backtester, latest_begin
from glassnet.tabular.blending import Blender
from glassnet.tabular.copies import merge_copies
from glassnet.tabular.design import Design, UnseenScores, design_model
from glassnet.tabular.ensemble import Executor
from glassnet.tabular.examples import Examples
from glassnet.tabular.folds import Folds, count_folds, deal_examples
from glassnet.tabular.held_out import HeldOut, pool
from glassnet.tabular.member import TrainingSet
from glassnet.tabular.new_rows import prepare_for_new_rows
from glassnet.tabular.rows import Rows, RowsInMemory
from glassnet.tabular.sizing import recipes
from glassnet.tabular.survey import Schema
from glassnet.tabular.targets import Bounds
from glassnet.text import count

_TIME_FOR_MEMBERS, _TIME_FOR_A_BACKTEST = 0.8, 0.08  # Shares of a time limit.
_COPIES_TO_NOTE = 0.01


@dataclass(frozen=True)
class Options:
    preset: str = "default"
    time_limit: float | None = None
    random_state: int = 0
    n_jobs: int | None = None
    bounds: Bounds = "auto"

    def folds(self, rows: int) -> int:
        return count_folds(rows, len(recipes(self.preset, rows, False)))


def fit_table(
    examples: Examples, schema: Schema, options: Options, validation: Examples | None, executor: Executor
) -> tuple[FittedModel, HeldOut]:
    started, encoder, given = time.perf_counter(), schema.encoder(), examples.weighty()
    with numbering_rows(given.origin):
        examples = merge_copies(given, encoder)
    if (copies := len(given) - len(examples)) > _COPIES_TO_NOTE * len(given):
        schema.notes.add(
            [
                f"Found {count(copies, 'exact copy')} of other rows. A row and its copies are held out together."
            ]
        )
    design = design_model(examples, schema, options.bounds, options.random_state, len(examples))
    schema = replace(schema, columns=design.columns)
    encoder, is_whole = schema.encoder(), len(design.sample) == len(examples)
    unseen = UnseenScores(design) if design.worded and not is_whole else None
    data = design.encode_sample() if is_whole else design.encode(examples, encoder, unseen)
    folds = deal_examples(replace(examples, time=None), options.folds(len(examples)), options.random_state)
    held = design.encode(validation, encoder) if validation else None
    rows = RowsInMemory(data, folds.of_row, folds.scored, held)
    is_grouped = examples.groups is not None
    return train_model(design, schema, rows, len(given), folds, options, executor, started, is_grouped)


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
    limit, seed = options.time_limit or math.inf, options.random_state
    seconds = _TIME_FOR_MEMBERS * max(limit - (time.perf_counter() - started), limit / 4)
    plan = recipes(options.preset, rows.count, design.sample.classes is not None)
    trained = executor.train(
        TrainingSet(design.features, design.targets, rows), plan, folds, seed, seconds, options.n_jobs
    )
    model = assemble(design, trained, options.n_jobs)
    held_out, positions = pool(trained, model, design.targets)
    is_whole = isinstance(rows, RowsInMemory) and not rows.validation and rows.count == len(design.sample)
    tries_smooth = options.preset != "fast" and not options.time_limit
    blender = Blender(design, folds if is_whole else None, is_grouped, tries_smooth, seed, options.n_jobs)
    model, held_out = blender.blend(model, held_out)
    backtester = Backtester(design, len(trained), seed, options.n_jobs, _TIME_FOR_A_BACKTEST * limit)
    model, held_out = prepare_for_new_rows(
        model, held_out, design.features.raw_values(positions), backtester, schema.time, is_grouped
    )
    return schema.describe(model, design.sample.inputs, row_count, design.baseline), held_out
