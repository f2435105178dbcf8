"""Reading a file to train on, and telling the user how it was read."""

from argparse import Namespace
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from glassnet.arrays import Array
from glassnet.cli.console import count, tell, tell_notes
from glassnet.cli.files import naming_places, read_options
from glassnet.cli.memory import Budget
from glassnet.cli.roles import Roles, expected_targets
from glassnet.cli.summaries import column_lines, task_line, unlabelled_notes
from glassnet.errors import GlassnetError, listing
from glassnet.tables.encoding import Encoder, without_infinities
from glassnet.tables.reading import Reading, ReadOptions, find_column, read
from glassnet.tables.reading.pieces import read_sample
from glassnet.tables.schema import Schema, choose_schema
from glassnet.tabular.examples import Examples
from glassnet.tabular.leakage import find_leakage


@dataclass(frozen=True)
class TrainingTable:
    how: ReadOptions
    reading: Reading
    roles: Roles
    rows: Array  # Those of the reading that are in `examples`.
    examples: Examples
    schema: Schema
    giveaways: dict[str, float]  # The first few.
    share: float = 1.0  # Below 1, all this is of a sample, and the rest is still to be read.

    def origin(self) -> dict[str, Any]:
        """What a model records of its file, to read further files alike."""
        reading = self.reading
        spellings = {
            name: reading.spellings[name] for name in self.roles.targets if name in reading.spellings
        }
        record = {"file_columns": reading.frame.columns, "target_spellings": spellings}
        return record | {"missing": list(self.how.missing), "layout": reading.layout, "notes": reading.notes}


def read_training_table(given: Namespace, budget: Budget | None = None) -> TrainingTable:
    how = read_options(given, types=_declared_types(given.types or []), drop=given.drop or ())
    share = 1.0 if not budget or budget.fits else min(budget.piece_bytes / budget.table_bytes, 0.99)
    if budget and (share < 1 or Path(given.file).is_dir()):
        reading = read_sample(Path(given.file), how, share, budget.piece_bytes)
    else:
        reading = read(given.file, how)
    if share < 1:  # The pass over every row will report these, with their true lines.
        reading.frame, reading.notes = without_infinities(reading.frame), []
    with naming_places(given.file, reading):
        roles = Roles.find(reading.frame, given)
    rows = roles.labelled(reading.frame)
    with naming_places(given.file, reading, rows):
        examples = roles.examples(reading.frame if len(rows) == len(reading.frame) else reading.frame[rows])
        declared = [find_column(name, reading.frame.columns) for name in how.types if name not in how.drop]
        schema = choose_schema(examples.frame, reading.spellings, declared)
        _refuse_markers(reading, [*roles.targets, *(column.name for column in schema.columns)])
        giveaways = dict(list(find_leakage(examples, schema.columns).items())[:5])
        table = TrainingTable(how, reading, roles, rows, examples, schema, giveaways, share)
        _introduce(given, table)
    return table


def read_validation(path: str | None, table: TrainingTable) -> Examples | None:
    if path is None:
        return None
    encoder, roles = Encoder(table.schema.columns), table.roles
    expected = encoder.expected() | expected_targets(roles.targets, roles.classes, table.reading.spellings)
    reading = read(path, replace(table.how, types={}, drop=()), expected)
    tell_notes([f"{path}: {note}" for note in reading.notes])
    with naming_places(path, reading):
        rows = roles.labelled(reading.frame)
    with naming_places(path, reading, rows):
        examples = roles.examples(reading.frame[rows])
        encoder.encode(
            encoder.select(examples.frame)
        )  # A fault found later would be blamed on the training file.
    return examples


def _declared_types(pairs: list[str]) -> dict[str, Any]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise GlassnetError(f"--type takes COLUMN=KIND, such as zip=category, not {wrong[0]!r}.")
    return {name: kind.strip() for name, _, kind in (pair.rpartition("=") for pair in pairs)}


def _refuse_markers(reading: Reading, used: list[str]) -> None:
    if suspects := {name: marker for name, marker in reading.suspected_markers.items() if name in used}:
        name, marker = next(iter(suspects.items()))
        raise GlassnetError(
            f"{marker:g} looks like a marker for missing values in "
            f"{listing([key for key in suspects if suspects[key] == marker])}. "
            f"If it is, give --missing={marker:g}. If it is a real value, give --type '{name}=number'."
        )


def _introduce(given: Namespace, table: TrainingTable) -> None:
    reading, examples, schema, is_sample = table.reading, table.examples, table.schema, table.share < 1
    tell(
        f"Read {'a sample of ' * is_sample}{count(len(reading.frame), 'row')} from {given.file} ({reading.layout})."
    )
    for line in column_lines(schema.columns, schema.left_out):
        tell(line)
    tell_notes(reading.notes)
    if not is_sample:
        tell_notes(unlabelled_notes(len(reading.frame) - len(examples)))
    for name, share in table.giveaways.items():
        tell(
            f"Warning: {name!r} alone gives away {share:.0%} of the target. "
            "If it is not known beforehand, --drop it."
        )
    values = reading.frame[examples.target_names[0]]
    is_debatable = not given.task and values.dtype.is_numeric() and 2 < values.n_unique() <= 30
    other = "classification" if examples.classes is None else "regression"
    tell(
        f"Task: {task_line(examples.target_names, examples.classes)}."
        + f" For {other}, give --task {other}." * is_debatable
    )
