"""The recipe from end to end: examples in, fitted model out."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.engine.batches import Data, as_data
from glassnet.engine.locating import locate
from glassnet.errors import GlassnetError, RowError
from glassnet.metrics import baseline_outputs, summarise
from glassnet.model.fitted import FittedModel, with_ranges
from glassnet.model.intervals import Intervals
from glassnet.model.operations import Ensemble
from glassnet.tables.encoding import Encoder
from glassnet.tables.reading.names import are_positions
from glassnet.tables.schema import Schema, choose_schema
from glassnet.tabular.ensemble import Executor
from glassnet.tabular.examples import Examples
from glassnet.tabular.features import Features, choose_features
from glassnet.tabular.folds import Folds, count_folds, deal
from glassnet.tabular.held_out import HeldOut, pool
from glassnet.tabular.member import Trained, TrainingSet
from glassnet.tabular.rows import Rows, RowsInMemory
from glassnet.tabular.sizing import PRESETS, recipes
from glassnet.tabular.targets import TargetEncoding, check_class_count, classification_goal, regression_goal
from glassnet.tabular.trends import fit_trend

RULES = {
    "preset": checks.one_of(*PRESETS),
    "time_limit": checks.NONE | checks.POSITIVE,
    "random_state": checks.RANDOM_STATE,
    "n_jobs": checks.N_JOBS,
}

_SAMPLE_VALUES, _FEWEST_SAMPLE_ROWS = 4_000_000, 5000
_TIME_FOR_MEMBERS = 0.9  # The rest of a time limit is for what follows them.


@dataclass(frozen=True)
class Options:
    preset: str = "default"
    time_limit: float | None = None
    random_state: int = 0
    n_jobs: int | None = None


@dataclass(frozen=True)
class Design:
    """All that is decided before training. A sample of the rows is enough for it."""

    schema: Schema
    encoder: Encoder
    features: Features
    goal: TargetEncoding
    raw: Array  # The sample.
    trivial: Array
    mean_weight: float

    def encode(self, examples: Examples) -> Data:
        positions = np.empty((len(examples), len(self.features.records)), np.float32)
        for start, raw in self.encoder.chunks(examples.frame if examples.array is None else examples.array):
            positions[start : start + len(raw)] = locate(raw, self.features.records, self.features.knots)
        weights = None if examples.weights is None else examples.weights / self.mean_weight
        return as_data("float32", positions, self.goal.encode(examples.targets), weights)


def design_model(examples: Examples, seed: int, schema: Schema | None = None) -> Design:
    if len(examples) < 2:
        raise GlassnetError(f"A table model needs at least 2 rows, but there is {len(examples)} sample.")
    sample = examples.sample(max(_SAMPLE_VALUES // examples.frame.width, _FEWEST_SAMPLE_ROWS), seed)
    schema = schema or choose_schema(examples.frame if examples.array is None else sample, examples.spellings)
    encoder = Encoder(schema.columns)
    raw, targets, weights = encoder.encode(encoder.select(sample)), examples.targets, examples.weights
    classes = 0 if examples.classes is None else len(examples.classes)
    if classes:
        check_class_count(classes)
        goal = classification_goal(targets[:, 0], classes, weights)
    else:
        goal = regression_goal(targets, weights)
    features, trivial = choose_features(schema.columns, raw), baseline_outputs(targets, weights, classes)
    return Design(
        schema, encoder, features, goal, raw, trivial, 1.0 if weights is None else float(weights.mean())
    )


def fit_table(
    examples: Examples,
    options: Options,
    validation: Examples | None = None,
    schema: Schema | None = None,
    executor: Executor | None = None,
) -> tuple[FittedModel, HeldOut]:
    started = time.perf_counter()
    examples = examples.tidied()
    try:
        design = design_model(examples, options.random_state, schema)
        data = design.encode(examples)
    except RowError as error:
        raise RowError(
            error.fault, error.row if examples.origin is None else examples.origin[error.row]
        ) from None
    folds = deal_examples(examples, count_folds(len(examples)), options.random_state)
    rows = RowsInMemory(data, folds.of_row, folds.scored, design.encode(validation) if validation else None)
    return train_model(design, examples, rows, len(examples), folds, options, executor or Executor(), started)


def deal_examples(examples: Examples, count: int, seed: int) -> Folds:
    strata = None if examples.classes is None else examples.targets[:, 0]
    return deal(len(examples), count, np.random.default_rng(seed), strata, examples.groups, examples.time)


def train_model(
    design: Design,
    examples: Examples,
    rows: Rows,
    count: int,
    folds: Folds,
    options: Options,
    executor: Executor,
    started: float,
) -> tuple[FittedModel, HeldOut]:
    """Train on the `count` rows of `rows`. `examples` may be a sample of them."""
    limit = options.time_limit or math.inf
    seconds = _TIME_FOR_MEMBERS * max(limit - (time.perf_counter() - started), limit / 4)
    work, plan = (
        TrainingSet(design.features, design.goal, rows),
        recipes(options.preset, count, examples.classes is not None),
    )
    trained = executor.train(work, plan, folds, options.random_state, seconds, options.n_jobs)
    return _assemble(design, examples, trained, options, count)


def training_record(
    examples: Examples, schema: Schema, held_out: HeldOut, trivial: Array, rows: int
) -> dict[str, Any]:
    return {
        "given_columns": examples.frame.columns,
        "left_out": schema.left_out,
        "rows": rows,
        "scored_rows": len(held_out.rows),
        "scores": summarise(held_out.scores, held_out.targets, held_out.weights, trivial),
        "trivial": trivial,
    }


def _assemble(
    design: Design, examples: Examples, trained: list[Trained], options: Options, rows: int
) -> tuple[FittedModel, HeldOut]:
    features, goal, held_out = design.features, design.goal, pool(trained, design.goal)
    record = training_record(examples, design.schema, held_out, design.trivial, rows) | {
        "loss_curve": np.mean([member.losses[:, 0] for member in trained], axis=0).tolist(),
        "validation_loss_curve": np.mean([member.losses[:, 1] for member in trained], axis=0).tolist(),
        "best_checkpoints": [member.best_checkpoint for member in trained],
    }
    ensemble = Ensemble(
        features.records, features.knots, features.lookups, tuple(member.member for member in trained)
    )
    model = FittedModel(
        estimator="TableRegressor" if goal.scaling else "TableClassifier",
        task="regression" if goal.scaling else "classification",
        columns=with_ranges(design.schema.columns, design.raw),
        operations=(ensemble, goal.scaling) if goal.scaling else (ensemble,),
        targets=examples.target_names,
        classes=examples.classes,
        named=not are_positions(examples.frame.columns),
        allows_missing=True,
        settings=vars(options),
        record=record,
    )
    if goal.scaling:
        trend = fit_trend(
            lambda raw: model.outputs(raw, options.n_jobs), model.columns, design.raw, goal.scaling.scale
        )
        intervals = Intervals.fit(
            held_out.outputs, (held_out.targets - held_out.outputs) * held_out.shrinkage
        )
        model = replace(
            model, operations=(*model.operations, trend) if trend else model.operations, intervals=intervals
        )
    return model, held_out
