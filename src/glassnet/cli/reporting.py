"""--report, for `fit` and `evaluate`."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from glassnet.arrays import Array
from glassnet.cli.console import count, tell
from glassnet.cli.files import ModelInput
from glassnet.cli.summaries import task_line, unlabelled_notes
from glassnet.cli.training_table import TrainingTable
from glassnet.evaluation.metrics import Evaluation, evaluate
from glassnet.evaluation.outcomes import compare
from glassnet.evaluation.probe import Probe, rows_to_probe
from glassnet.evaluation.report import Captions, write_report
from glassnet.model.fitted import FittedModel
from glassnet.tables.encoding import Encoder
from glassnet.tables.reading import Reading
from glassnet.tabular.held_out import HeldOut


def write_fit_report(path: Path, model: FittedModel, table: TrainingTable, held_out: HeldOut) -> None:
    evaluation = evaluate(compare(model, [held_out.outputs], held_out.targets, held_out.weights))
    # The recorded scores are those that `fit` prints. They allow for the whole ensemble.
    scores = {who: own | model.record["scores"][who] for who, own in evaluation.scores.items()}
    examples, notes = table.examples, list(table.reading.notes)
    if table.share < 1:
        notes.append(f"That was a sample. Training went on to read all {model.record['rows']:,} rows.")
    else:
        notes += unlabelled_notes(len(table.reading.frame) - len(examples))
    notes += [
        f"{name!r} alone gives away {share:.0%} of the target. If it is not known beforehand, the scores mislead."
        for name, share in table.giveaways.items()
    ]
    scored = f"Scored on {count(evaluation.rows, 'row')}, each predicted without having been trained on."
    if table.roles.weight:
        scored += (
            f" The scores are weighted by {table.roles.weight!r}. The counts and the plots of errors are not."
        )
    targets = examples.targets
    if (
        examples.classes is not None and model.classes is not None
    ):  # A sample may lack some of the model's classes.
        targets = model.classes.searchsorted(examples.classes)[targets]
    probe = replace(_probe(model, examples.frame, targets, examples.weights), is_training=True)
    _write(path, replace(evaluation, scores=scores), probe, scored, table.reading, notes)


def write_evaluation_report(
    given: Namespace, evaluation: Evaluation, inputs: ModelInput, actual: Array, notes: Sequence[str]
) -> None:
    scored = (
        f"{given.model.name}, scored on {count(evaluation.rows, 'row')} of "
        f"{'stdin' if given.file == '-' else Path(given.file).name}. "
        "The scores are fair only if the model was not trained on these rows."
    )
    probe = replace(_probe(inputs.model, inputs.frame, actual), n_jobs=given.jobs)
    _write(given.report, evaluation, probe, scored, inputs.reading, [*inputs.reading.notes, *notes])


def _probe(model: FittedModel, frame: pl.DataFrame, actual: Array, weights: Array | None = None) -> Probe:
    encoder, rows = Encoder(model.columns), rows_to_probe(model, len(frame), weights)
    return Probe(model, encoder.encode(encoder.select(frame[rows])), actual[rows])


def _write(
    path: Path, evaluation: Evaluation, probe: Probe, scored: str, reading: Reading, notes: Sequence[str]
) -> None:
    task, frame = task_line(probe.model.targets, probe.model.classes, probe.model.task), reading.frame
    read = f"Read {count(len(frame), 'row')} of {count(frame.width, 'column')} ({reading.layout})."
    write_report(path, Captions(task[0].upper() + task[1:], scored, read, notes), evaluation, probe)
    tell(f"Wrote the report to {path}.")
