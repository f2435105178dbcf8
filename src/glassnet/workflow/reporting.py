"""The reports of `fit` and `evaluate`."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from glassnet.evaluation.description import task_line
from glassnet.evaluation.probe import Probe, rows_to_probe
from glassnet.evaluation.report import Captions, write_report
from glassnet.evaluation.scoring import Results, Scorer
from glassnet.model.fitted import FittedModel
from glassnet.persistence import Location
from glassnet.tabular.held_out import HeldOut
from glassnet.text import count
from glassnet.workflow.sources import Source
from glassnet.workflow.training_table import TrainingTable


def write_fit_report(path: Location, model: FittedModel, table: TrainingTable, held_out: HeldOut) -> None:
    assert model.baseline is not None and model.held_out is not None
    results = (
        Scorer(model, model.baseline).add(held_out.outputs, held_out.targets, held_out.weights).results()
    )
    # The recorded scores are those that `fit` prints. They allow for the whole ensemble.
    overall = replace(results.overall, model=results.overall.model | model.held_out.model)
    scored = f"Scored on {count(overall.rows, 'row')}, each predicted without having been trained on."
    if weight := table.roles.weight:
        scored += f" The scores are weighted by {weight!r}. The counts and the plots of errors are not."
    examples = table.examples.take(rows_to_probe(model, len(table.examples), table.examples.weights))
    probe = Probe(model, table.schema.encoder().encode(examples.inputs), examples.targets, is_training=True)
    read = f"Read {count(table.rows, 'row')} of {count(len(table.reading.names), 'column')} ({table.reading.layout})."
    _write(path, replace(results, overall=overall), probe, scored, read, table.schema.notes)


def write_evaluation_report(
    path: Location,
    model: object,
    source: Source,
    results: Results,
    probe: Probe,
    read: str,
    notes: Sequence[str],
) -> None:
    name = Path(model).name if isinstance(model, str | os.PathLike) else "The model"
    scored = (
        f"{name}, scored on {count(results.overall.rows, 'row')} of {Path(source.name).name}. "
        "The scores are fair only if the model was not trained on these rows."
    )
    _write(path, results, probe, scored, read, notes)


def _write(
    path: Location, results: Results, probe: Probe, scored: str, read: str, notes: Sequence[str]
) -> None:
    task = task_line(probe.model.target_names, probe.model.classes, probe.model.task)
    write_report(path, Captions(task[0].upper() + task[1:], scored, read, notes), results, probe)
    logging.getLogger("glassnet").info(f"Wrote the report to {path}.")
