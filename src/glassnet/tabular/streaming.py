"""Training on a table past memory. A sample settles the design, and then every row is encoded to disk."""

import time
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from glassnet.engine.cores import thread_count
from glassnet.metrics import Baseline
from glassnet.model.fitted import FittedModel
from glassnet.tabular.copies import are_distinctive, by_name, row_hashes
from glassnet.tabular.design import design_model
from glassnet.tabular.disk_rows import BLOCK_BYTES, RowsOnDisk, check_disk_space
from glassnet.tabular.ensemble import Executor
from glassnet.tabular.examples import Examples
from glassnet.tabular.folds import deal_examples
from glassnet.tabular.held_out import HeldOut
from glassnet.tabular.survey import Schema
from glassnet.tabular.table_model import Options, train_model
from glassnet.training.blas import one_blas_thread


@one_blas_thread()
def fit_streamed(
    sample: Examples,
    parts: Iterable[AbstractContextManager[Examples]],
    count: int,
    memory: int,
    schema: Schema,
    options: Options,
    validation: Examples | None,
    executor: Executor,
) -> tuple[FittedModel, HeldOut]:
    """The `parts` hold `count` rows in all. An error about one of its rows is raised inside a part's context."""
    started, seed = time.perf_counter(), options.random_state
    sample, validation = schema.as_rates(sample), validation and schema.as_rates(validation)
    design = design_model(sample, schema, options.aim, seed, count)
    schema, unseen = schema.with_wordings(design.columns), design.unseen_scores()
    encoder, order = schema.encoder(), by_name(schema.columns)
    check_disk_space(count, len(design.features.records) + sample.targets.shape[1])
    folds = deal_examples(replace(sample, time=None), min(options.folds(count), len(sample)), seed)
    baseline, random = Baseline(sample.class_count), np.random.default_rng(seed)
    # Rows that chance would not repeat are dealt by their content, which keeps copies together.
    distinct = design.sample.inputs[
        np.unique(row_hashes(design.sample.inputs, design.sample.as_examples(), order), return_index=True)[1]
    ]
    is_by_content = are_distinctive(distinct, distinct, schema.columns, count).mean() > 0.5
    with RowsOnDisk(folds, count, seed, is_shared=executor.cluster is not None) as rows:
        for part in parts:
            with part as given:
                examples = schema.as_rates(replace(given, origin=None))
                raw = encoder.encode(examples.inputs)
            if unseen:
                unseen.restore(raw, examples)
            lots = (
                row_hashes(raw, examples, order) >> np.uint64(16)
                if is_by_content
                else random.integers(2**31, size=len(raw))
            )
            data = design.as_data(design.features.locate(raw), examples.targets, examples.weights)
            rows.add(data, folds.deal_more(examples, lots))
            baseline.add(examples.targets, examples.weights)
        rows.finish(design.encode(validation, encoder) if validation else None)
        design = replace(
            design, baseline=baseline.outputs, targets=design.targets.centred_on(baseline.outputs)
        )
        threads = min(thread_count(options.n_jobs), max(memory // (3 * BLOCK_BYTES), 1))
        options, is_grouped = replace(options, n_jobs=threads), sample.groups is not None
        return train_model(design, schema, rows, rows.count, folds, options, executor, started, is_grouped)
