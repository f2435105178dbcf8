"""The true answers in a table that a model is to be scored on, beside the model's own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.errors import GlassnetError, Notes, RowError, listing
from glassnet.metrics import Baseline
from glassnet.model.columns import Column
from glassnet.model.fitted import FittedModel
from glassnet.tables.encoding import Novelty
from glassnet.tables.frames import as_series, nameless
from glassnet.tables.predicting import Predictor
from glassnet.tables.reading import Reading, find_column
from glassnet.tables.reading.in_memory import kind_of
from glassnet.tables.rezoning import keep_zones
from glassnet.tables.targets import as_amounts, class_numbers, labelled_rows, unlabelled_notes
from glassnet.text import count
from glassnet.workflow.roles import as_weights
from glassnet.workflow.sources import Part, Source, naming_places, placed_notes


class Rows(NamedTuple):
    """A run of rows, with what the model says of them and what is true."""

    frame: pl.DataFrame
    raw: Array
    outputs: Array
    actual: Array
    weights: Array
    numbers: Array  # In the reading, if they have a known place.
    reading: Reading | None
    file: str = ""  # If there are several.

    def place(self, row: int) -> str:
        if not self.reading:
            return "a sampled row"
        return self.reading.place(int(self.numbers[row])) + f" of {self.file}" * bool(self.file)


class Answers:
    """Goes through the rows that have answers, a part at a time. `wanted` are the targets that the user named."""

    def __init__(self, model: FittedModel, source: Source, wanted: Sequence[str], weight: str | None) -> None:
        self._source, self.notes, self.novelty, self.unlabelled = source, Notes(), Novelty(), 0
        width = 1 if model.task == "classification" else model.networks()[0].sizes[-1]
        kind = "number" if model.classes is None else kind_of(as_series(model.classes))
        targets = model.targets or (Column("", kind),) * width
        wanted = () if set(wanted) == set(model.target_names) else wanted  # Then their order is no matter.
        if wanted or not (model.targets or model.named):
            _require_targets(width, wanted)

        # Classes are read as text even if they are numbers, so that a stray label is an error and not a gap.
        labels = tuple(model.class_labels)
        as_read = [
            replace(target, kind="category", levels=labels) if labels else target for target in targets
        ]
        aside = dict(zip(wanted, as_read, strict=False))
        self.predictor = Predictor(model, as_read if model.targets and not wanted else (), aside)
        # A table that fits may be a pipe, which can be read only once.
        self._kept = list(source.readings(self.predictor.expected)) if source.fits else None

        part, self.first = next(self._readings())
        with naming_places(part, self.first):
            self.weight = None if weight is None else find_column(str(weight), self.first.names)
            found = self.predictor.expected.match(self.first.names)
            columns = tuple(
                replace(column, name=found.get(column.name, column.name)) for column in model.columns
            )
            wanted = wanted or [found.get(name, name) for name in model.target_names]
            names = self._find(wanted, {column.name for column in columns}, width)
        targets = tuple(replace(target, name=name) for target, name in zip(targets, names, strict=True))
        self.model = replace(model, columns=columns, targets=targets)  # Under the table's own names.

    def baseline(self) -> Array:
        """The model's own or, if it has none, this table's."""
        if self.model.baseline is not None:
            return self.model.baseline
        self.notes.add(
            ["The baseline comes from this table, as the model has no record of its training targets."]
        )
        classes = len(self.model.class_labels) if self.model.task == "classification" else 0
        baseline = Baseline(classes and classes + 1)  # A label that the model does not know has a number too.
        for *_, actual, weights in self._parts():
            baseline.add(actual, weights)
        return baseline.outputs[: classes or None]

    def predicted(self, n_jobs: int | None) -> Iterator[Rows]:
        """After the last run, the counts and notes are complete."""
        model, strangers, wrong = self.model, dict[str, None](), 0
        for part, reading, rows, actual, weights in self._parts():
            self.novelty.notes += placed_notes(part, reading)
            self.unlabelled += len(reading.frame) - len(rows)
            frame = reading.frame if len(rows) == len(reading.frame) else reading.frame[rows]
            if model.task == "classification":
                unknown = nameless(frame[model.target_names[0]]).filter(
                    actual[:, 0] == len(model.class_labels)
                )
                strangers |= dict.fromkeys(unknown.cast(pl.String).unique(maintain_order=True))
                wrong += len(unknown)
            start, file = 0, Path(str(part.path)).name * self._source.is_folder
            with naming_places(part, reading, rows):
                for raw, outputs in self.predictor.chunks(frame, self.novelty, n_jobs) if len(rows) else ():
                    run, start = slice(start, start + len(raw)), start + len(raw)
                    yield Rows(frame[run], raw, outputs, actual[run], weights[run], rows[run], reading, file)
        self.notes.add(unlabelled_notes(self.unlabelled))
        if wrong:
            fault = f"counted as wrong, for a label that training did not have: {listing(list(strangers))}"
            self.notes.add([f"{count(wrong, 'row')} {fault}. The model knows {listing(model.class_labels)}."])
        self.notes += self.predictor.warn(self.novelty)

    def _readings(self) -> Iterator[tuple[Part, Reading]]:
        return iter(self._kept or self._source.readings(self.predictor.expected))

    def _parts(self) -> Iterator[tuple[Part, Reading, Array, Array, Array]]:
        """Each with the numbers of its labelled rows, and their answers and weights."""
        names, labelled, weighed = self.model.target_names, 0, False
        markers = *self._source.options.missing, *self.model.targets[0].markers
        for part, reading in self._readings():
            keep_zones(reading, self.predictor.expected)
            rows = labelled_rows([reading.frame[name] for name in names], markers)
            labelled += len(rows)
            with naming_places(part, reading, rows):
                actual = self._values([reading.frame[name][rows] for name in names])
                weights = as_weights(reading.frame[self.weight][rows]) if self.weight else np.ones(len(rows))
            weighed |= bool(weights.any())
            yield part, reading, rows, actual, weights
        if not labelled:
            raise GlassnetError(
                f"{self._source.name}: No row has a value for {' and '.join(map(repr, names))}."
            )
        if not weighed:
            raise GlassnetError(f"{self._source.name}: Every weight in column {self.weight!r} is 0.")

    def _find(self, wanted: Sequence[str], inputs: set[str], width: int) -> list[str]:
        names, left_out = self.first.names, self.predictor.model.left_out
        spare = [name for name in names if name not in {*inputs, *left_out, self.weight}]
        if not wanted and len(spare) == width:
            self.notes.add([f"Taking {listing(spare)} as the target, as the model has no name for its own."])
            return spare
        try:
            targets = list(dict.fromkeys(find_column(name, names) for name in wanted))
        except GlassnetError as error:
            raise GlassnetError(f"{error} Give `target` for the true answers.") from None
        _require_targets(width, targets)
        if used := [name for name in targets if name in inputs]:
            raise GlassnetError(f"The model predicts from {listing(used)}, so that cannot be the target.")
        return targets

    def _values(self, columns: Sequence[pl.Series]) -> Array:
        """The true values or class numbers. A label that is none of the model's gets the next number."""
        model = self.model
        if model.classes is None:
            return np.column_stack([as_amounts(column) for column in columns])
        if model.task == "classification":
            return class_numbers(columns[0], model.classes, model.targets[0])[:, None]
        values = np.column_stack(
            [class_numbers(each, np.arange(2), Column("", "boolean")) for each in columns]
        )
        if len(wrong := np.argwhere(values > 1)):
            raise RowError(f"has neither 0 nor 1 in column {columns[wrong[0, 1]].name!r}.", wrong[0, 0])
        return values


def _require_targets(needed: int, targets: Sequence[str]) -> None:
    if len(targets) != needed:
        fault = f"predicts {count(needed, 'target')}" if targets else "does not know the name of its target"
        order = f", naming {needed} columns in its order" * (needed > 1)
        raise GlassnetError(f"The model {fault}. Give `target` for the true answers{order}.")
