"""The recipe from end to end: examples in, fitted model out."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import Data, as_data
from glassnet.engine.locating import locate
from glassnet.errors import GlassnetError, numbering_rows
from glassnet.model.fitted import FittedModel, Task
from glassnet.model.intervals import Intervals
from glassnet.model.operations import Ensemble
from glassnet.model.record import Curves
from glassnet.tables.encoding import Encoder
from glassnet.tabular.ensemble import Executor
from glassnet.tabular.examples import Examples, sample_table
from glassnet.tabular.features import Features, choose_features
from glassnet.tabular.folds import Folds, count_folds, deal_examples
from glassnet.tabular.held_out import HeldOut, pool
from glassnet.tabular.member import Trained, TrainingSet
from glassnet.tabular.rows import Rows, RowsInMemory
from glassnet.tabular.sizing import recipes
from glassnet.tabular.survey import Schema
from glassnet.tabular.targets import (
    TargetEncoding,
    check_class_count,
    classification_encoding,
    regression_encoding,
)
from glassnet.tabular.trends import fit_trend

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
    targets: TargetEncoding
    raw: Array  # The sample.
    baseline: Array
    mean_weight: float

    def encode(self, examples: Examples) -> Data:
        positions = np.empty((len(examples), len(self.features.records)), np.float32)
        for start, raw in self.encoder.chunks(examples.inputs):
            positions[start : start + len(raw)] = locate(raw, self.features.records, self.features.knots)
        weights = None if examples.weights is None else examples.weights / self.mean_weight
        return as_data("float32", positions, self.targets.encode(examples.targets), weights)


def design_model(examples: Examples, schema: Schema, seed: int) -> Design:
    if len(examples) < 2:
        raise GlassnetError(f"A table model needs at least 2 rows, but there is {len(examples)} sample.")
    encoder, baseline, weights = schema.encoder(), examples.baseline(), examples.weights
    raw = encoder.encode(sample_table(examples.inputs, seed))
    if examples.classes is None:
        targets = regression_encoding(examples.targets, weights)
    else:
        check_class_count(len(examples.classes))
        targets = classification_encoding(baseline)
    mean_weight = 1.0 if weights is None else float(weights.mean())
    return Design(schema, encoder, choose_features(schema.columns, raw), targets, raw, baseline, mean_weight)


def fit_table(
    examples: Examples, schema: Schema, options: Options, validation: Examples | None, executor: Executor
) -> tuple[FittedModel, HeldOut]:
    started, examples = time.perf_counter(), examples.tidied()
    with numbering_rows(examples.origin):
        design = design_model(examples, schema, options.random_state)
        data = design.encode(examples)
    folds = deal_examples(examples, count_folds(len(examples)), options.random_state)
    rows = RowsInMemory(data, folds.of_row, folds.scored, design.encode(validation) if validation else None)
    return train_model(design, examples, rows, len(examples), folds, options, executor, started)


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
        TrainingSet(design.features, design.targets, rows),
        recipes(options.preset, count, examples.classes is not None),
    )
    trained = executor.train(work, plan, folds, options.random_state, seconds, options.n_jobs)
    return _assemble(design, examples, trained, options, count)


def _assemble(
    design: Design, examples: Examples, trained: list[Trained], options: Options, rows: int
) -> tuple[FittedModel, HeldOut]:
    features, targets, held_out = design.features, design.targets, pool(trained, design.targets)
    losses = np.mean([member.losses for member in trained], axis=0)
    curves = Curves(
        losses[:, 0].tolist(), losses[:, 1].tolist(), [member.best_checkpoint for member in trained]
    )
    ensemble = Ensemble(
        features.records, features.knots, features.lookups, tuple(member.member for member in trained)
    )
    operations = (ensemble, targets.scaling) if targets.scaling else (ensemble,)
    task: Task = "regression" if targets.scaling else "classification"
    model = FittedModel("table", task, (), operations, allows_missing=True, curves=curves)
    model = design.schema.describe(
        model, examples, design.raw, rows, held_out.scorecard(design.baseline), design.baseline
    )
    if targets.scaling:
        trend = fit_trend(
            lambda raw: model.outputs(raw, options.n_jobs), model.columns, design.raw, targets.scaling.scale
        )
        intervals = Intervals.fit(
            held_out.outputs, (held_out.targets - held_out.outputs) * held_out.shrinkage
        )
        model = replace(
            model, operations=(*model.operations, trend) if trend else model.operations, intervals=intervals
        )
    return model, held_out
