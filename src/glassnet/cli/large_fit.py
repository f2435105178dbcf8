"""`fit` on a table in pieces. A sample settles the design; then one pass encodes every row to disk."""

import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.cli.console import count, tell, tell_notes
from glassnet.cli.files import naming_places
from glassnet.cli.memory import Budget
from glassnet.cli.roles import Roles, expected_targets
from glassnet.cli.summaries import unlabelled_notes
from glassnet.cli.training_table import TrainingTable, read_validation
from glassnet.engine.cores import thread_count
from glassnet.model.fitted import FittedModel
from glassnet.progress import progress_bar
from glassnet.tables.encoding import Levels
from glassnet.tables.reading import Expected, Reading
from glassnet.tables.reading.pieces import pieces
from glassnet.tables.schema import kind_of
from glassnet.tabular.disk_rows import BLOCK_BYTES, RowsOnDisk, check_disk_space
from glassnet.tabular.ensemble import Executor
from glassnet.tabular.examples import Examples
from glassnet.tabular.folds import Folds, count_folds
from glassnet.tabular.held_out import HeldOut
from glassnet.tabular.table_model import Design, Options, deal_examples, design_model, train_model
from glassnet.tabular.targets import classification_goal


def fit_in_pieces(
    given: Namespace, table: TrainingTable, budget: Budget, options: Options, executor: Executor
) -> tuple[FittedModel, HeldOut]:
    started, sample, seed = time.perf_counter(), table.examples, options.random_state
    design, estimate = design_model(sample, seed, table.schema), round(len(sample) / table.share)
    check_disk_space(estimate, len(design.features.records) + sample.targets.shape[1])
    folds = deal_examples(sample, min(count_folds(estimate), len(sample)), seed)
    dealer, census = _Dealer(folds, table, seed), _Census(table.roles)

    with RowsOnDisk(folds, estimate, seed, is_shared=executor.cluster is not None) as rows:
        with progress_bar("Encoding") as show:
            for path, reading in _readings(given.file, table, design, budget):
                if len(kept := census.labelled(path, reading)):
                    frame = reading.frame if len(kept) == len(reading.frame) else reading.frame[kept]
                    with naming_places(path, reading, kept):
                        examples = census.examples(frame)
                        rows.add(design.encode(examples), dealer.deal(frame, examples))
                show(rows.count / estimate)
        tell_notes(census.notes)
        tell_notes(unlabelled_notes(census.unlabelled))
        tell(f"Encoded {count(rows.count, 'row')} to disk.")

        class_numbers = None
        if census.roles.classes is not None:
            order = census.roles.classes.argsort()
            class_numbers, shares = order.argsort(), census.class_weights[order] / census.class_weights.sum()
            goal = classification_goal(np.arange(len(order)), len(order), shares)
            design = replace(design, goal=goal, trivial=shares)
            sample = replace(sample, classes=census.roles.classes[order])
        table = replace(table, roles=replace(table.roles, classes=sample.classes))
        validation = read_validation(given.validation, table)
        rows.finish(class_numbers, design.encode(validation) if validation else None)

        threads = min(thread_count(options.n_jobs), max(budget.memory // (3 * BLOCK_BYTES), 1))
        with progress_bar("Training") as show:
            bounded, executor = replace(options, n_jobs=threads), replace(executor, show=show)
            model, held_out = train_model(design, sample, rows, rows.count, folds, bounded, executor, started)
    return replace(model, settings=vars(options)), held_out


def _readings(
    file: str, table: TrainingTable, design: Design, budget: Budget
) -> Iterator[tuple[str, Reading]]:
    """Each piece and its file's name. Every column keeps the kind that it had in the sample."""
    roles, spellings = table.roles, table.reading.spellings
    expected = {
        column.name: Expected(kind_of(column), spellings.get(column.name)) for column in table.reading.frame
    }
    ignored = [name for name in (*table.schema.left_out, roles.groups) if name and name != roles.time]
    expected |= dict.fromkeys(ignored, Expected("category")) | design.encoder.expected()
    expected |= expected_targets(roles.targets, roles.classes, spellings)
    for piece in pieces(Path(file), table.how, expected, budget.piece_bytes):
        yield str(piece.path), piece.read(replace(table.how, types={}), expected)


class _Census:
    """Counts what only the whole table can tell. Rare classes that the sample missed come after the others."""

    def __init__(self, roles: Roles) -> None:
        self.roles = roles
        self.class_weights: Array = np.zeros(0)
        self.notes, self.unlabelled = list[str](), 0

    def labelled(self, path: str, reading: Reading) -> Array:
        rows = self.roles.labelled(reading.frame, may_be_none=True)
        self.notes += [f"{path}: {note}" for note in reading.notes]
        self.unlabelled += len(reading.frame) - len(rows)
        return rows

    def examples(self, frame: pl.DataFrame) -> Examples:
        if (known := self.roles.classes) is not None:
            labels = frame[self.roles.targets[0]].unique().sort()
            if len(new := labels.filter(np.isnan(Levels(known.tolist()).places(labels)))):
                self.roles = self.roles.with_classes(new, known)
        examples = replace(self.roles, groups=None).examples(frame)  # `_Dealer` sees to the groups.
        if examples.classes is not None:
            weights = np.bincount(examples.targets[:, 0], examples.weights, len(examples.classes)).astype(
                float
            )
            weights[: len(self.class_weights)] += self.class_weights
            self.class_weights = weights
        return examples


class _Dealer:
    """Deals further rows into the folds that the sample was dealt into."""

    def __init__(self, folds: Folds, table: TrainingTable, seed: int) -> None:
        self._folds, self._groups, self._random = folds, table.roles.groups, np.random.default_rng(seed)
        if self._groups:
            names = table.reading.frame[self._groups][table.rows].to_list()
            self._known, self._fold_of_known = Levels(names), folds.of_row

    def deal(self, frame: pl.DataFrame, examples: Examples) -> Array:
        if self._folds.edges is not None and examples.time is not None:
            return self._folds.edges.searchsorted(examples.time, "right").astype(np.int16)
        folds = self._random.integers(self._folds.count, size=len(frame))
        if self._groups:
            names = frame[self._groups]
            folds = np.where(
                names.is_null(), folds, (names.hash() % self._folds.count).to_numpy().astype(np.int64)
            )
            known = self._known.places(names)
            folds[~np.isnan(known)] = self._fold_of_known[known[~np.isnan(known)].astype(np.int64)]
        return folds.astype(np.int16)
