"""The reports of `fit` and `evaluate`."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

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


def write_fit_report(path: Location, model: FittedModel, table: TrainingTable, held_out: HeldOut) -> None:
    results, scored = _held_out_results(model, table, held_out)
    predictor, examples = Predictor(model), table.examples.weighty()
    sample = examples.take(rows_to_probe(model, len(examples), examples.weights))
    raw = predictor.encoder.encode(sample.inputs)
    probe = Probe(model, raw, sample.targets, True, labels=_labels(predictor, sample.inputs, raw))

    def place(row: int) -> str:
        number = row if examples.origin is None else int(examples.origin[row])
        return table.reading.place(number) if table.source.fits else "a sampled row"

    misses = _worst(predictor, probe, examples.inputs, examples.targets, place)
    among = (
        f"among {'a sample of ' * (not table.source.fits)}the training rows, even after learning from them"
    )
    captions = Captions(scored, _how_read(table.reading, table.rows), table.schema.notes, among)
    write_report(path, captions, results, probe, misses)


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
    probe, misses = _second_look(source, answers, probe)
    read = _how_read(answers.first, rows + answers.unlabelled)
    captions = Captions(scored, read, answers.notes, f"among all {count(rows, 'row')}")
    write_report(path, captions, results, probe, misses, changes(probe, answers.novelty))


def _held_out_results(model: FittedModel, table: TrainingTable, held_out: HeldOut) -> tuple[Results, str]:
    """All the figures of a page come from one set of predictions. The sentence says which."""
    assert model.baseline is not None and model.held_out is not None
    rows, weights = np.arange(len(held_out.weights)), held_out.weights
    if not table.roles.weight and table.source.fits:  # Then a weight only counts a row's copies.
        rows, weights = rows.repeat(np.rint(weights / weights.min()).astype(int)), np.ones(len(rows))
    scorer = Scorer(model, model.baseline)
    results = scorer.add(held_out.outputs[rows], held_out.targets[rows], weights[rows]).results()
    card, printed = results.overall, model.held_out
    card = replace(card, baseline=card.baseline | printed.baseline)
    kind = "later row" if printed.is_later else "row"
    scored = f"Scored on {count(card.rows, kind)}, each predicted without having been trained on."
    if weight := table.roles.weight:
        scored += f" The scores are weighted by {quoted(weight)}. The counts and the plots of errors are not."
    key = "accuracy" if results.per_class else "r2"
    if not (results.per_class or results.per_target):  # No table counts its errors again.
        card = replace(card, model=card.model | printed.model)
    elif (estimate := shown_score(key, printed.model[key])) != shown_score(key, card.model[key]):
        scored += (
            " Only some of the networks had not seen each row. For the finished model, "
            f"fit estimated {NAMES[key]} {estimate}."
        )
    return replace(results, overall=card), scored


def _second_look(source: Source, answers: Answers, probe: Probe) -> tuple[Probe, list[Miss]]:
    """Go through the table again, for what raw values have lost: labels as written, and the rows' places."""
    predictor, sample, misses = answers._predictor, Reservoir(len(probe.raw)), list[Miss]()
    for part, reading, rows, actual, *_ in answers._parts():
        file, frame = f" of {Path(str(part.path)).name}" * source.is_folder, reading.frame[rows]
        if not len(rows):
            continue

        def place(row: int, reading: Reading = reading, rows: Array = rows, file: str = file) -> str:
            return reading.place(int(rows[row])) + file

        misses = _keep_worst(misses + _worst(predictor, probe, frame, actual, place))
        for start, raw in predictor.encoder.chunks(frame):
            labels = _labels(predictor, frame[start : start + len(raw)], raw)
            sample.add(raw, actual[start : start + len(raw)], *labels.values())
    raw, actual, *columns = sample.arrays()
    return replace(probe, raw=raw, actual=actual, labels=dict(zip(labels, columns, strict=True))), misses


def _worst(
    predictor: Predictor, probe: Probe, table: Any, actual: Array, place: Callable[[int], str]
) -> list[Miss]:
    model, misses = predictor.model, list[Miss]()
    for start, raw in predictor.encoder.chunks(table, outputs=len(probe.units)):

        def describe(row: int, start: int = start, raw: Array = raw) -> tuple[str, Array]:
            values = own_values(predictor, table[start + row : start + row + 1], raw[row : row + 1])
            return place(start + row), side_by_side(values)[0]

        rows = raw, model.outputs(raw, probe.n_jobs), actual[start : start + len(raw)]
        misses = _keep_worst(misses + worst_of(model, rows, probe.units, describe))
    return misses


def _keep_worst(misses: list[Miss]) -> list[Miss]:
    return sorted(misses, key=lambda miss: -miss.size)[:MOST_MISSES]


def _labels(predictor: Predictor, table: Any, raw: Array) -> dict[int, Array]:
    values, columns = own_values(predictor, table, raw), enumerate(predictor.model.columns)
    return {index: values[column.name] for index, column in columns if column.kind in ("category", "text")}


def _how_read(reading: Reading, rows: int) -> str:
    return f"Read {count(rows, 'row')} of {count(len(reading.names), 'column')} ({reading.layout})."
