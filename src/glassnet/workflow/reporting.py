"""The reports of `fit` and `evaluate`."""

import os
from dataclasses import replace
from pathlib import Path

from glassnet.evaluation.probe import Probe, rows_to_probe
from glassnet.evaluation.report.page import Captions, write_report
from glassnet.evaluation.scoring import Results, Scorer
from glassnet.model.fitted import FittedModel
from glassnet.persistence import Location
from glassnet.tables.reading import Reading
from glassnet.tabular.held_out import HeldOut
from glassnet.text import count
from glassnet.workflow.answers import Answers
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
    captions = Captions(scored, _how_read(table.reading, table.rows), table.schema.notes)
    write_report(path, captions, replace(results, overall=overall), probe)


def write_evaluation_report(
    path: Location, model: object, source: Source, answers: Answers, results: Results, probe: Probe
) -> None:
    name, rows = (
        Path(model).name if isinstance(model, str | os.PathLike) else "The model",
        results.overall.rows,
    )
    scored = (
        f"{name}, scored on {count(rows, 'row')} of {Path(source.name).name}. "
        "The scores are fair only if the model was not trained on these rows."
    )
    read = _how_read(answers.first, rows + answers.unlabelled)
    write_report(path, Captions(scored, read, answers.notes), results, probe)


def _how_read(reading: Reading, rows: int) -> str:
    return f"Read {count(rows, 'row')} of {count(len(reading.names), 'column')} ({reading.layout})."
