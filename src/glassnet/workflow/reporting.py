"""The reports of `fit` and `evaluate`."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from glassnet.arrays import Array, Reservoir
from glassnet.evaluation.drift import changes
from glassnet.evaluation.misses import Miss, Misses
from glassnet.evaluation.probe import Probe, most_rows_to_probe, rows_to_probe
from glassnet.evaluation.report.page import Captions, write_report
from glassnet.evaluation.score_tables import NAMES, shown_keys, shown_score
from glassnet.evaluation.scoring import Results, Scorer
from glassnet.model.fitted import FittedModel
from glassnet.persistence import Location
from glassnet.tables.explaining import own_values, side_by_side
from glassnet.tables.frames import as_frame
from glassnet.tables.predicting import Predictor
from glassnet.tables.reading import Reading
from glassnet.tabular.held_out import HeldOut
from glassnet.text import count, quoted
from glassnet.workflow.answers import Answers, Rows
from glassnet.workflow.sources import Source
from glassnet.workflow.training_table import TrainingTable


def write_fit_report(path: Location, model: FittedModel, table: TrainingTable, held_out: HeldOut) -> None:
    predictor, examples, in_table = Predictor(model), table.examples.weighty(), _in_table(table, held_out)
    results, scored = _held_out_results(model, table, held_out, None if in_table is None else in_table[1])
    sample = examples.take(rows_to_probe(model, len(examples), examples.weights))
    raw = predictor.encoder.encode(sample.inputs)
    probe = Probe(model, raw, sample.targets, True, labels=_labels(predictor, as_frame(sample.inputs), raw))
    if in_table is None:
        numbers = np.arange(len(examples)) if examples.origin is None else examples.origin
        frame, actual, unseen = as_frame(examples.inputs), examples.targets, None
        among = f"among {'a sample of ' * (not table.source.fits)}the training rows, even after learning them"
    else:
        places, first = np.unique(in_table[1], return_index=True)  # One of a row's copies is enough.
        numbers, among = in_table[0][first], "among the held-out rows"
        frame, actual, unseen = (
            table.reading.frame[numbers],
            held_out.targets[places],
            held_out.outputs[places],
        )
    misses, reading = Misses(model), table.reading if table.source.fits or in_table else None
    for start, raw in predictor.encoder.chunks(frame, outputs=len(probe.units)):
        run = slice(start, start + len(raw))
        outputs = model.outputs(raw) if unseen is None else unseen[run]
        rows = Rows(frame[run], raw, outputs, actual[run], np.ones(len(raw)), numbers[run], reading)
        misses.add(outputs, rows.actual, partial(_as_misses, predictor, rows, is_held_out=unseen is not None))
    captions = Captions(scored, _how_read(table.reading, table.rows), table.schema.notes, among)
    write_report(path, captions, results, probe, misses.worst(probe.units))


class EvaluationReport:
    """Keeps a sample of the rows that are scored, and the worst of them, as they go by."""

    def __init__(self, path: Location, answers: Answers) -> None:
        self._path, self._answers, self._misses = path, answers, Misses(answers.model)
        self._sample, self._rows = Reservoir(most_rows_to_probe(answers.model)), 0
        self._drawn: list[list[Array]] = []  # Labels are slow to read, so only rows that are drawn get them.

    def add(self, rows: Rows) -> None:
        predictor, weighty = self._answers.predictor, np.flatnonzero(rows.weights > 0)
        if not len(weighty):
            return
        self._misses.add(
            rows.outputs[weighty], rows.actual[weighty], lambda at: _as_misses(predictor, rows, weighty[at])
        )
        self._sample.add(self._rows + np.arange(len(weighty)))
        [numbers] = self._sample.arrays()
        if len(numbers := numbers[numbers >= self._rows]):
            drawn = weighty[numbers - self._rows]
            labels = _labels(predictor, rows.frame[drawn], rows.raw[drawn])
            self._drawn.append([numbers, rows.raw[drawn], rows.actual[drawn], *labels.values()])
        self._rows += len(weighty)

    def write(self, results: Results, model: object, source: Source, n_jobs: int | None) -> None:
        answers, rows = self._answers, results.overall.rows
        numbers, *drawn = map(np.concatenate, zip(*self._drawn, strict=True))
        raw, actual, *columns = (values[np.isin(numbers, self._sample.arrays()[0])] for values in drawn)
        labels = dict(zip(_labelled_columns(answers.model), columns, strict=True))
        probe = Probe(answers.model, raw, actual, n_jobs=n_jobs, labels=labels)
        name = Path(model).name if isinstance(model, str | os.PathLike) else "The model"
        scored = (
            f"{name}, scored on {count(rows, 'row')} of {Path(source.name).name}. "
            f"The scores are fair only if the model was not trained on these rows.{_weighted_by(answers.weight)}"
        )
        read = _how_read(answers.first, rows + answers.unlabelled)
        captions = Captions(scored, read, answers.notes, f"among all {count(rows, 'row')}")
        misses = self._misses.worst(probe.units)
        write_report(self._path, captions, results, probe, misses, changes(probe, answers.novelty))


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
    if not (results.per_class or results.per_target):  # No table counts its errors again.
        card = replace(card, model=card.model | printed.model)
    estimates = {key: shown_score(key, printed.model[key]) for key in shown_keys(printed, len(model.targets))}
    if others := [
        f"{NAMES[key]} {shown}"
        for key, shown in estimates.items()
        if shown != shown_score(key, card.model[key])
    ]:
        scored += f" For the finished model, fit estimated {', '.join(others)}."
    return replace(results, overall=card), scored


def _as_misses(predictor: Predictor, rows: Rows, chosen: Array, is_held_out: bool = False) -> Iterator[Miss]:
    raw, actual, outputs = rows.raw[chosen], rows.actual[chosen], rows.outputs[chosen]
    values = side_by_side(own_values(predictor, rows.frame[chosen], raw))
    for at, row in enumerate(chosen):
        yield Miss(rows.place(row), raw[at], values[at], actual[at], outputs[at] if is_held_out else None)


def _labelled_columns(model: FittedModel) -> list[int]:
    return [index for index, column in enumerate(model.columns) if column.kind in ("category", "text")]


def _labels(predictor: Predictor, frame: pl.DataFrame, raw: Array) -> dict[int, Array]:
    """As they were written. Raw values have lost the texts, and the levels that are new."""
    values = list(own_values(predictor, frame, raw).values())
    return {index: values[index] for index in _labelled_columns(predictor.model)}


def _weighted_by(name: str | None) -> str:
    return (
        f" The scores are weighted by {quoted(name)}. The counts and the plots of errors are not."
        if name
        else ""
    )


def _how_read(reading: Reading, rows: int) -> str:
    return f"Read {count(rows, 'row')} of {count(len(reading.names), 'column')} ({reading.layout})."
