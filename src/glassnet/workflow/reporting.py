"""The reports of `fit` and `evaluate`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from glassnet.arrays import Array, Reservoir
from glassnet.evaluation.drift import changes
from glassnet.evaluation.misses import MOST_MISSES, Miss, worst_of
from glassnet.evaluation.probe import Probe, rows_to_probe
from glassnet.evaluation.report.page import Captions, write_report
from glassnet.evaluation.score_tables import NAMES, shown_score
from glassnet.evaluation.scoring import Results, Scorer
from glassnet.model.fitted import FittedModel
from glassnet.persistence import Location
from glassnet.tables.explaining import own_values, side_by_side
from glassnet.tables.predicting import Predictor
from glassnet.tables.reading import Reading
from glassnet.tabular.held_out import HeldOut
from glassnet.text import count, quoted
from glassnet.workflow.answers import Answers
from glassnet.workflow.sources import Source
from glassnet.workflow.training_table import TrainingTable


class _Rows(NamedTuple):
    table: Any
    actual: Array
    numbers: Array  # In the reading, if they have a known place.
    reading: Reading | None
    file: str = ""
    held_out: Array | None = None  # Their outputs when they were unseen.

    def place(self, row: int) -> str:
        return self.reading.place(int(self.numbers[row])) + self.file if self.reading else "a sampled row"


def write_fit_report(path: Location, model: FittedModel, table: TrainingTable, held_out: HeldOut) -> None:
    predictor, examples, in_table = Predictor(model), table.examples.weighty(), _in_table(table, held_out)
    results, scored = _held_out_results(model, table, held_out, None if in_table is None else in_table[1])
    sample = examples.take(rows_to_probe(model, len(examples), examples.weights))
    raw = predictor.encoder.encode(sample.inputs)
    probe = Probe(model, raw, sample.targets, True, labels=_labels(predictor, sample.inputs, raw))
    if in_table is None:
        numbers = np.arange(len(examples)) if examples.origin is None else examples.origin
        rows = _Rows(examples.inputs, examples.targets, numbers, table.reading if table.source.fits else None)
        among = f"among {'a sample of ' * (not table.source.fits)}the training rows, even after learning them"
    else:
        places, first = np.unique(in_table[1], return_index=True)  # One of a row's copies is enough.
        numbers, among = in_table[0][first], "among the held-out rows"
        rows = _Rows(table.reading.frame[numbers], held_out.targets[places], numbers, table.reading)
        rows = rows._replace(held_out=held_out.outputs[places])
    captions = Captions(scored, _how_read(table.reading, table.rows), table.schema.notes, among)
    write_report(path, captions, results, probe, _worst(predictor, probe, rows))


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
    scored += _weighted_by(answers.weight)
    probe, misses = _second_look(source, answers, probe)
    read = _how_read(answers.first, rows + answers.unlabelled)
    captions = Captions(scored, read, answers.notes, f"among all {count(rows, 'row')}")
    write_report(path, captions, results, probe, misses, changes(probe, answers.novelty))


def _in_table(table: TrainingTable, held_out: HeldOut) -> tuple[Array, Array] | None:
    """As in `HeldOut`, unless those rows were streamed or came from another table."""
    rows, examples = held_out.rows, table.examples
    if held_out.in_table or not table.source.fits or examples.origin is not None:
        return held_out.in_table
    is_own = rows.max() < len(examples) and np.array_equal(examples.targets[rows], held_out.targets)
    return (rows, np.arange(len(rows))) if is_own else None


def _held_out_results(
    model: FittedModel, table: TrainingTable, held_out: HeldOut, with_copies: Array | None
) -> tuple[Results, str]:
    """All the figures of a page come from one set of predictions. The sentence says which."""
    assert model.baseline is not None and model.held_out is not None
    rows, weights = np.arange(len(held_out.weights)), held_out.weights
    if with_copies is not None and not table.roles.weight:  # Then a weight only counts a row's copies.
        rows, weights = with_copies, np.ones(len(rows))
    scorer = Scorer(model, model.baseline)
    results = scorer.add(held_out.outputs[rows], held_out.targets[rows], weights[rows]).results()
    card, printed = results.overall, model.held_out
    card = replace(card, baseline=card.baseline | printed.baseline)
    kind = "later row" if printed.is_later else "row"
    scored = f"Scored on {count(card.rows, kind)}, each predicted without having been trained on."
    scored += _weighted_by(table.roles.weight)
    key = "accuracy" if results.per_class else "r2"
    if not (results.per_class or results.per_target):  # No table counts its errors again.
        card = replace(card, model=card.model | printed.model)
    elif (estimate := shown_score(key, printed.model[key])) != shown_score(key, card.model[key]):
        scored += f" For the finished model, fit estimated {NAMES[key]} {estimate}."
    return replace(results, overall=card), scored


def _second_look(source: Source, answers: Answers, probe: Probe) -> tuple[Probe, list[Miss]]:
    """Go through the table again, for what raw values have lost: labels as written, and the rows' places."""
    predictor, sample, misses = answers.predictor, Reservoir(len(probe.raw)), list[Miss]()
    for part, reading, labelled, answered, weights in answers.parts():
        if not len(rows := labelled[weights > 0]):
            continue
        frame, actual = reading.frame[rows], answered[weights > 0]
        file = f" of {Path(str(part.path)).name}" * source.is_folder
        misses = _keep_worst(misses + _worst(predictor, probe, _Rows(frame, actual, rows, reading, file)))
        for start, raw in predictor.encoder.chunks(frame):
            labels = _labels(predictor, frame[start : start + len(raw)], raw)
            sample.add(raw, actual[start : start + len(raw)], *labels.values())
    raw, actual, *columns = sample.arrays()
    return replace(probe, raw=raw, actual=actual, labels=dict(zip(labels, columns, strict=True))), misses


def _worst(predictor: Predictor, probe: Probe, rows: _Rows) -> list[Miss]:
    model, misses = predictor.model, list[Miss]()
    for start, raw in predictor.encoder.chunks(rows.table, outputs=len(probe.units)):
        run = slice(start, start + len(raw))
        outputs = model.outputs(raw, probe.n_jobs) if rows.held_out is None else rows.held_out[run]
        for size, row, target in worst_of(model, outputs, rows.actual[run], probe.units):
            at, own = start + row, raw[[row]]
            values = side_by_side(own_values(predictor, rows.table[at : at + 1], own))[0]
            unseen = None if rows.held_out is None else rows.held_out[at]
            misses.append(Miss(size, rows.place(at), own[0], values, rows.actual[at], target, unseen))
        misses = _keep_worst(misses)
    return misses


def _keep_worst(misses: list[Miss]) -> list[Miss]:
    return sorted(misses, key=lambda miss: -miss.size)[:MOST_MISSES]


def _labels(predictor: Predictor, table: Any, raw: Array) -> dict[int, Array]:
    values, columns = own_values(predictor, table, raw), enumerate(predictor.model.columns)
    return {index: values[column.name] for index, column in columns if column.kind in ("category", "text")}


def _weighted_by(name: str | None) -> str:
    return (
        f" The scores are weighted by {quoted(name)}. The counts and the plots of errors are not."
        if name
        else ""
    )


def _how_read(reading: Reading, rows: int) -> str:
    return f"Read {count(rows, 'row')} of {count(len(reading.names), 'column')} ({reading.layout})."
