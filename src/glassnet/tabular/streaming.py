"""Training on a table past memory. A sample settles the design, and then every row is encoded to disk."""

import time
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from glassnet.engine.cores import thread_count
from glassnet.metrics import Baseline
from glassnet.model.fitted import FittedModel
from glassnet.tabular.disk_rows import BLOCK_BYTES, RowsOnDisk, check_disk_space
from glassnet.tabular.ensemble import Executor
from glassnet.tabular.examples import Examples
from glassnet.tabular.folds import count_folds, deal_examples
from glassnet.tabular.held_out import HeldOut
from glassnet.tabular.survey import Schema
from glassnet.tabular.table_model import Options, design_model, train_model
from glassnet.tabular.targets import classification_encoding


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
    design = design_model(sample, schema, seed)
    check_disk_space(count, len(design.features.records) + sample.targets.shape[1])
    folds = deal_examples(sample, min(count_folds(count), len(sample)), seed)
    baseline, random = Baseline(sample.class_count), np.random.default_rng(seed)
    with RowsOnDisk(folds, count, seed, is_shared=executor.cluster is not None) as rows:
        for part in parts:
            with part as examples:
                rows.add(design.encode(examples), folds.deal_more(examples, random))
                baseline.add(examples.targets, examples.weights)
        rows.finish(design.encode(validation) if validation else None)
        design = replace(design, baseline=baseline.outputs)
        if sample.class_count:
            design = replace(design, targets=classification_encoding(design.baseline))
        threads = min(thread_count(options.n_jobs), max(memory // (3 * BLOCK_BYTES), 1))
        return train_model(
            design, sample, rows, rows.count, folds, replace(options, n_jobs=threads), executor, started
        )
