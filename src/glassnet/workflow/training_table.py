"""Reading a table to train on, and telling the user how it was read."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from glassnet.errors import GlassnetError, Notes, listing, numbering_rows
from glassnet.evaluation.description import task_line
from glassnet.model.columns import KINDS
from glassnet.tables.reading import Expected, Reading
from glassnet.tables.reading.pieces import read_sample
from glassnet.tables.rezoning import in_zones, keep_zones
from glassnet.tables.schema import as_column
from glassnet.tables.targets import unlabelled_notes
from glassnet.tabular.examples import Examples
from glassnet.tabular.survey import ModelKind, Schema, marker_doubts, survey
from glassnet.text import count
from glassnet.workflow.census import expected_like, take_census
from glassnet.workflow.roles import Roles
from glassnet.workflow.sources import Part, Source, naming_places, placed_notes

_log = logging.getLogger("glassnet")


@dataclass(frozen=True)
class TrainingTable:
    source: Source
    reading: Reading  # If the table is past memory, this and the examples are a sample of it.
    roles: Roles
    examples: Examples
    schema: Schema
    rows: int
    labelled: int

    def naming_places(self) -> AbstractContextManager[None]:
        return naming_places(self.source.whole, self.reading)

    def parts(self) -> Iterator[AbstractContextManager[Examples]]:
        """All the labelled rows, a piece at a time."""
        expected = expected_like(self.reading)
        expected.update({column.name: column for column in self.schema.columns})
        for part, reading in self.source.readings(expected):
            if len(self.roles.labelled(reading.frame, may_be_none=True)):
                yield self._examples_in(part, keep_zones(reading, expected), keeps_slips=False)
        _log.info(f"Encoded {count(self.labelled, 'row')} to disk.")

    def read_validation(self, table: object) -> Examples:
        source, encoder = self.source.sibling(table), self.schema.encoder()
        expected = Expected([*self.schema.targets, *self.schema.columns], encoder.expected.layouts)
        reading = keep_zones(_read_whole(source, expected), expected)
        self.schema.notes.add(placed_notes(source.whole, reading))
        reading.frame = reading.frame.rename(
            {there: name for name, there in expected.match(reading.frame.columns).items()}
        )
        with self._examples_in(source.whole, reading) as examples:
            encoder.encode(examples.inputs)  # A fault found later would be blamed on the training table.
        return examples

    @contextmanager
    def _examples_in(self, part: Part, reading: Reading, keeps_slips: bool = True) -> Iterator[Examples]:
        with naming_places(part, reading):
            examples = self.roles.examples(reading.frame, self.examples.classes)
            if not keeps_slips:
                examples = self.schema.without_slips(
                    examples, lambda row: f"{reading.place(row)} of {part.path}"
                )
            with numbering_rows(examples.origin):
                yield examples


def read_training_table(source: Source, roles: Roles, model: ModelKind) -> TrainingTable:
    notes, census = Notes(), None
    reading = _read_whole(source, Expected()) if source.fits else _read_sample(source)
    extent = "a sample of " * (not source.fits) + count(len(reading.frame), "row")
    _log.info(f"Read {extent} from {source.name} ({reading.layout}).")
    with naming_places(source.whole, reading):
        roles = roles.found_in(reading.frame, reading.names)
    zones = {name: zone for name, zone in reading.zones.items() if name not in roles.targets}
    if source.fits:
        notes.add(reading.notes)
    else:
        census = take_census(source, reading, list(roles.targets), notes)
        reading = census.sample
    reading.frame = in_zones(reading.frame, zones)
    with naming_places(source.whole, reading):
        examples = roles.examples(reading.frame, roles.classes_in(reading.frame)).without_absent_classes()
        rows, labelled = (census.rows, census.labelled) if census else (len(reading.frame), len(examples))
        if census:
            weights = census.weights if examples.origin is None else census.weights[examples.origin]
            examples = replace(
                examples, weights=weights if examples.weights is None else weights * examples.weights
            )
        notes.add(unlabelled_notes(rows - labelled))
        targets = [as_column(reading.frame[name], reading) for name in roles.targets]
        schema = survey(
            examples,
            reading,
            targets,
            notes,
            level_counts=census.level_counts if census else None,
            time=roles.time,
            model=model,
            exposure=roles.exposure,
        )
        used = [reading.frame[column.name] for column in (*targets, *schema.columns)]
        if doubts := marker_doubts(used, reading.declared):
            raise GlassnetError(doubts[0])
        if all(column.name in schema.left_out for column in schema.columns):
            reasons = ", ".join(f"{name!r} is {why}" for name, why in list(schema.left_out.items())[:5])
            remedy = f"`types={ {schema.columns[0].name: 'category'} }`"
            raise GlassnetError(
                f"No column is left to predict from: {reasons}. To use one even so, give {remedy}."
            )
    if model != "polynomial":  # Those of a sample will be met again, with their true places.
        examples = schema.without_slips(examples, None if census else reading.place)
    _introduce(schema, examples, roles, used[0])
    return TrainingTable(source, reading, roles, examples, schema, rows, labelled)


def _read_whole(source: Source, expected: Expected) -> Reading:
    return source.whole.read(source.options, expected)


def _read_sample(source: Source) -> Reading:
    budget = source.budget
    assert source.path is not None and budget is not None
    share = min(budget.piece_bytes / budget.table_bytes, 0.99)
    return read_sample(Path(source.path), source.options, share, budget.piece_bytes, Expected())


def _introduce(schema: Schema, examples: Examples, roles: Roles, target: pl.Series) -> None:
    for kind in KINDS:
        if names := [c.name for c in schema.columns if c.kind == kind and c.name not in schema.left_out]:
            _log.info(f"  {'categories:' if kind == 'category' else f'{kind}s:':<12}{listing(names)}")
    if schema.worded:
        _log.info(f"  read for their wording: {listing(list(schema.worded))}")
    is_debatable = not roles.task and target.dtype.is_numeric() and 2 < target.n_unique() <= 30
    other = "classification" if examples.classes is None else "regression"
    hint = f" For {other}, give `task={other!r}`." * is_debatable
    _log.info(f"Task: {task_line(roles.targets, examples.classes)}.{hint}")
