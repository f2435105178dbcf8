"""glassnet evaluate"""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.cli.arguments import check_output
from glassnet.cli.console import answer, count, table, tell, tell_notes
from glassnet.cli.files import ModelInput, naming_places, read_for_model, read_options
from glassnet.cli.predict import Surprises
from glassnet.cli.roles import Roles, expected_targets
from glassnet.cli.summaries import unlabelled_notes
from glassnet.errors import GlassnetError, RowError, listing
from glassnet.evaluation import score_tables
from glassnet.evaluation.metrics import Evaluation, evaluate
from glassnet.evaluation.outcomes import class_labels, compare
from glassnet.model.fitted import FittedModel
from glassnet.storage.model_file import read_model
from glassnet.tables.encoding import Encoder, Levels
from glassnet.tables.reading import Expected, find_column, read, read_frame
from glassnet.tables.schema import kind_of

_OUTPUTS_AT_ONCE = 1 << 22


def run(given: Namespace) -> None:
    check_output(given.report, given.file, given.model)
    model = read_model(given.model)
    is_read_by_name = model.named or "file_columns" in model.record
    inputs = (_read_by_name if is_read_by_name else _read_by_position)(model, given)
    model, reading, surprises = inputs.model, inputs.reading, Surprises()
    with naming_places(given.file, reading):
        rows = Roles(model.targets, None, None, None).labelled(reading.frame)
    with naming_places(given.file, reading, rows):
        inputs = inputs if len(rows) == len(reading.frame) else replace(inputs, frame=inputs.frame[rows])
        actual, unseen = _answers(model, reading.frame[list(model.targets)][rows])
        evaluation = evaluate(compare(model, _outputs(inputs, given.jobs, surprises), actual))

    unlabelled = len(reading.frame) - len(rows)
    notes = _notes(model, unlabelled, unseen)
    tell_notes(notes)
    surprises.report(model)
    counts = {
        "unlabelled_rows": unlabelled,
        "unseen_label_rows": len(unseen),
        "far_outside": surprises.far_rows,
    }
    answer(_as_text(evaluation), _as_data(model, evaluation) | counts, given.as_json)
    if given.report:
        from glassnet.cli.reporting import write_evaluation_report  # It imports Matplotlib.

        notes += [f"{count(surprises.far_rows, 'row')} far outside the training range."] * bool(
            surprises.far_rows
        )
        write_evaluation_report(given, evaluation, inputs, actual, notes)


def _read_by_name(model: FittedModel, given: Namespace) -> ModelInput:
    """The model comes back with the file's columns as its targets."""
    wanted = given.target or model.targets
    inputs = {column.name for column in model.columns}
    # A position among names is found after reading, and so is an input given as the target by mistake.
    names = [
        name
        for name in wanted
        if name in model.targets or (model.named and name not in inputs and not name.lstrip("#").isdecimal())
    ]
    if model.task == "regression":
        expected = expected_targets(names, None, model.record.get("target_spellings", {}))
    elif model.task == "multilabel":
        expected = dict.fromkeys(names, Expected("boolean"))
    else:  # As text even if the classes are numbers, so that a stray label is an error and not a gap.
        expected = dict.fromkeys(names, Expected("category", levels=tuple(class_labels(model))))
    found = read_for_model(model, given.file, given, expected)
    columns = found.reading.frame.columns
    spare = [name for name in columns if name not in inputs and name not in model.record.get("left_out", ())]
    if not wanted and len(spare) == _count_targets(model):
        tell(f"Note: Taking {listing(spare)} as the target, as the model has no name for its own.")
        wanted = spare
    with naming_places(given.file, found.reading):
        targets = _find_targets(model, wanted, columns)
        if used := [name for name in targets if name in inputs]:
            raise GlassnetError(f"The model predicts from {listing(used)}, so that cannot be the target.")
    return replace(found, model=replace(model, targets=targets))


def _read_by_position(model: FittedModel, given: Namespace) -> ModelInput:
    """For a model of unnamed arrays, the inputs are the file's other columns, in order, and take their names."""
    reading = read(given.file, read_options(given))
    for note in reading.notes:
        tell(f"Note: {note}")
    known = model.record.get("given_columns") or [column.name for column in model.columns]
    with naming_places(given.file, reading):
        targets = _find_targets(model, given.target or model.targets, reading.frame.columns)
        others = [name for name in reading.frame.columns if name not in targets]
        if len(others) != len(known):
            raise GlassnetError(
                f"The model knows its {count(len(known), 'column')} by position only, "
                f"and there are {len(others)} besides the target."
            )
        names = dict(zip(known, others, strict=True))
        columns = tuple(replace(column, name=names[column.name]) for column in model.columns)
        left_out = {names[name]: reason for name, reason in model.record.get("left_out", {}).items()}
        model = replace(model, columns=columns, targets=targets, record=model.record | {"left_out": left_out})
        encoder = Encoder(columns)
        return ModelInput(model, encoder, reading, encoder.select(reading.frame))


def _count_targets(model: FittedModel) -> int:
    return 1 if model.task == "classification" else model.networks()[0].sizes[-1]


def _find_targets(model: FittedModel, wanted: Sequence[str], columns: list[str]) -> tuple[str, ...]:
    remedy = "Give --target COLUMN for the true answers"
    try:
        targets = tuple(dict.fromkeys(find_column(name, columns) for name in wanted))
    except GlassnetError as error:
        raise GlassnetError(f"{error} {remedy}.") from None
    if len(targets) != (needed := _count_targets(model)):
        fault = f"predicts {count(needed, 'target')}" if wanted else "does not know the name of its target"
        raise GlassnetError(f"The model {fault}. {remedy}{f', {needed} times, in its order' * (needed > 1)}.")
    # The model's own names need not be given in its order.
    return model.targets if set(targets) == set(model.targets) else targets


def _answers(model: FittedModel, frame: pl.DataFrame) -> tuple[Array, pl.Series]:
    """The true values or class numbers, and the labels that are none of the model's. Those get the next number."""
    if model.task == "regression":
        if text := [column.name for column in frame if kind_of(column) not in ("number", "boolean")]:
            raise GlassnetError(f"The model predicts numbers, and column {text[0]!r} holds something else.")
        return Roles(model.targets, None, None, None).target_values(frame), pl.Series()
    if model.task == "multilabel":
        values = np.column_stack([_class_numbers(column, np.array([False, True])) for column in frame])
        if len(wrong := np.argwhere(np.isnan(values))):
            raise RowError(f"has neither 0 nor 1 in column {frame.columns[wrong[0, 1]]!r}.", wrong[0, 0])
        return values, pl.Series()
    assert model.classes is not None
    places = _class_numbers(labels := frame.to_series(), model.classes)
    return np.nan_to_num(places, nan=len(model.classes)).astype(int)[:, None], labels.filter(np.isnan(places))


def _class_numbers(labels: pl.Series, classes: Array) -> Array:
    """NaN for a label that is none of the classes."""
    levels = Levels(classes.tolist())
    places = levels.places(labels)
    if np.isnan(places).any() and classes.dtype.kind in "biuf":  # Such as 1,0 for 1, or yes for True.
        expected = Expected("boolean" if classes.dtype.kind == "b" else "number")
        with suppress(GlassnetError):
            respelled = read_frame(labels.to_frame(), {labels.name: expected}).frame.to_series()
            places = np.where(np.isnan(places), levels.places(respelled), places)
    return places


def _outputs(inputs: ModelInput, n_jobs: int | None, surprises: Surprises) -> Iterator[Array]:
    model = inputs.model
    size = _OUTPUTS_AT_ONCE // model.networks()[0].sizes[-1]
    for start, raw in inputs.raw_chunks():
        surprises.notice(model, inputs.frame.slice(start, len(raw)), raw)
        for first in range(0, len(raw), size):
            yield model.outputs(raw[first : first + size], n_jobs, start + first)


def _notes(model: FittedModel, unlabelled: int, unseen: pl.Series) -> list[str]:
    notes = unlabelled_notes(unlabelled)
    if len(unseen):
        notes.append(
            f"{count(len(unseen), 'row')} counted as wrong, for a label that training did not have: "
            f"{listing(unseen.unique(maintain_order=True).to_list())}. The model knows {listing(class_labels(model))}."
        )
    if "trivial" not in model.record:
        notes.append("The baseline comes from this file, as the model has no record of its training targets.")
    return notes


def _as_text(evaluation: Evaluation) -> str:
    blocks = [f"Scores on {count(evaluation.rows, 'row')}:\n{table(score_tables.overall(evaluation.scores))}"]
    blocks += [f"{title}:\n{table(rows, left)}" for title, rows, left in score_tables.details(evaluation)]
    return "\n\n".join(blocks)


def _as_data(model: FittedModel, evaluation: Evaluation) -> dict[str, Any]:
    def paired(scores: dict[str, Any]) -> dict[str, Any]:
        return {"scores": scores["model"], "baseline": scores["baseline"]}

    data = {"task": model.task, "targets": model.targets, "rows": evaluation.rows} | paired(evaluation.scores)
    if evaluation.per_target:
        data["per_target"] = {name: paired(scores) for name, scores in evaluation.per_target.items()}
    if evaluation.per_class:
        data["per_class"] = evaluation.per_class
        data["confusion"] = {"labels": list(evaluation.per_class), "counts": evaluation.confusion}
    return data
