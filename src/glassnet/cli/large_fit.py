"""`fit` on a table in pieces. A sample settles the design; then one pass encodes every row to disk."""

import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from glassnet.cli.console import count, tell, tell_notes
from glassnet.cli.files import naming_places
from glassnet.cli.memory import Budget
from glassnet.cli.roles import Roles, expected_targets
from glassnet.cli.training_table import TrainingTable, read_validation
from glassnet.engine.cores import thread_count
from glassnet.engine.layout import Array
from glassnet.model.fitted import FittedModel
from glassnet.progress import progress_bar
from glassnet.recipe.cells import Cells, count_cells
from glassnet.recipe.disk_rows import BLOCK_BYTES, RowsOnDisk, check_disk_space
from glassnet.recipe.ensemble import Workshop
from glassnet.recipe.examples import Examples
from glassnet.recipe.held_out import HeldOut
from glassnet.recipe.table_model import Options, deal_examples, design_model, train_model
from glassnet.recipe.targets import classification_goal
from glassnet.tables.encoding import Levels
from glassnet.tables.reading import Expected
from glassnet.tables.reading.pieces import pieces
from glassnet.tables.schema import kind_of


def fit_in_pieces(
    given: Namespace,
    table: TrainingTable,
    budget: Budget,
    options: Options,
    workshop: Workshop,
) -> tuple[FittedModel, HeldOut]:
    started, sample, roles, seed = time.perf_counter(), table.examples, table.roles, options.random_state
    design = design_model(sample, seed, table.schema)
    estimate = round(len(sample) / table.share)
    check_disk_space(
        round(1.1 * estimate * (4 * (len(design.features.records) + sample.targets.shape[1] + 1) + 2))
    )
    cells = deal_examples(sample, min(count_cells(estimate), len(sample)), seed)
    dealer = _Dealer(cells, table, seed)
    expected = (
        _expected(table)
        | design.encoder.expected()
        | expected_targets(roles.targets, roles.classes, table.reading.spellings)
    )
    class_weights, notes, unlabelled = np.zeros(0), list[str](), 0

    with RowsOnDisk(cells, estimate, seed, is_shared=workshop.cluster is not None) as rows:
        with progress_bar("Encoding") as show:
            for piece in pieces(Path(given.file), table.how, expected, budget.piece_bytes):
                reading = piece.read(replace(table.how, types={}), expected)
                notes += [f"{piece.path}: {note}" for note in reading.notes]
                kept = roles.labelled(reading.frame, may_be_none=True)
                unlabelled += len(reading.frame) - len(kept)
                if not len(kept):
                    continue
                with naming_places(str(piece.path), reading, kept):
                    frame = reading.frame if len(kept) == len(reading.frame) else reading.frame[kept]
                    roles = _with_new_classes(roles, frame)
                    examples = replace(roles, groups=None).examples(frame)
                    rows.add(design.encode(examples), dealer.deal(frame, examples))
                if roles.classes is not None:
                    class_weights = np.pad(class_weights, (0, len(roles.classes) - len(class_weights)))
                    class_weights += np.bincount(examples.targets[:, 0], examples.weights, len(class_weights))
                show(rows.count / estimate)
        tell_notes(notes)
        tell(
            f"Encoded {count(rows.count, 'row')} to disk"
            + f", and left out {unlabelled:,} without a target" * bool(unlabelled)
            + "."
        )

        numbers = None
        if roles.classes is not None:
            order = roles.classes.argsort()
            numbers, shares = order.argsort(), class_weights[order] / class_weights.sum()
            design = replace(
                design, goal=classification_goal(np.arange(len(order)), len(order), shares), trivial=shares
            )
            sample = replace(sample, classes=roles.classes[order])
        validation = read_validation(
            given.validation, replace(table, roles=replace(roles, classes=sample.classes))
        )
        rows.finish(numbers, design.encode(validation) if validation else None)
        threads = min(thread_count(options.n_jobs), max(budget.memory // (3 * BLOCK_BYTES), 1))
        with progress_bar("Training") as show:
            model, held_out = train_model(
                design,
                sample,
                rows,
                rows.count,
                cells,
                replace(options, n_jobs=threads),
                replace(workshop, show=show),
                started,
            )
    return replace(model, settings=vars(options)), held_out


def _expected(table: TrainingTable) -> dict[str, Expected]:
    """Every column keeps the kind that it had in the sample."""
    reading, roles = table.reading, table.roles
    expected = {
        column.name: Expected(kind_of(column), reading.spellings.get(column.name)) for column in reading.frame
    }
    ignored = [name for name in (*table.schema.left_out, roles.groups) if name and name != roles.time]
    return expected | dict.fromkeys(ignored, Expected("category"))


def _with_new_classes(roles: Roles, frame: pl.DataFrame) -> Roles:
    """Add, after the others, the rare classes that the sample missed."""
    if roles.classes is None:
        return roles
    labels = frame[roles.targets[0]].unique().sort()
    new = labels.filter(np.isnan(Levels(roles.classes.tolist()).places(labels)))
    return roles.with_classes(new, roles.classes) if len(new) else roles


class _Dealer:
    """Deals further rows into the cells that the sample was dealt into."""

    def __init__(self, cells: Cells, table: TrainingTable, seed: int) -> None:
        self._cells, self._groups, self._random = cells, table.roles.groups, np.random.default_rng(seed)
        if self._groups:
            names = table.reading.frame[self._groups][table.rows].to_list()
            self._known, self._cell_of_known = Levels(names), cells.of_row

    def deal(self, frame: pl.DataFrame, examples: Examples) -> Array:
        if self._cells.edges is not None and examples.time is not None:
            return self._cells.edges.searchsorted(examples.time, "right").astype(np.int16)
        cells = self._random.integers(self._cells.count, size=len(frame))
        if self._groups:
            names = frame[self._groups]
            cells = np.where(
                names.is_null(), cells, (names.hash() % self._cells.count).to_numpy().astype(np.int64)
            )
            known = self._known.places(names)
            cells[~np.isnan(known)] = self._cell_of_known[known[~np.isnan(known)].astype(np.int64)]
        return cells.astype(np.int16)
