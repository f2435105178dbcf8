"""Reading tables for the commands."""

from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.cli.console import tell_notes
from glassnet.errors import GlassnetError, RowError
from glassnet.model.fitted import FittedModel
from glassnet.tables.encoding import Encoder
from glassnet.tables.reading import Expected, Reading, ReadOptions, read
from glassnet.tables.reading.names import are_positions


def read_options(given: Namespace, **more: Any) -> ReadOptions:
    shared: dict[str, Any] = {
        name: getattr(given, name)
        for name in ("separator", "decimal", "encoding", "header", "dates", "sheet")
    }
    return replace(ReadOptions(**shared, missing=given.missing or ()), **more)


@contextmanager
def naming_places(path: str, reading: Reading, rows: Array | None = None) -> Iterator[None]:
    """Put the file, and a row's line in it, into errors. `rows` are those of the reading that are in use."""
    name = "stdin" if path == "-" else path
    try:
        yield
    except RowError as error:
        row = error.row if rows is None else int(rows[error.row])
        raise GlassnetError(f"{name}: {reading.place(row)} {error.fault}") from None
    except GlassnetError as error:
        raise (GlassnetError(f"{name}: {error}") if type(error) is GlassnetError else error) from None


@dataclass
class ModelInput:
    """A table, read as a model expects it."""

    model: FittedModel
    encoder: Encoder
    reading: Reading
    frame: pl.DataFrame  # The model's columns only.

    def raw_chunks(self) -> Iterator[tuple[int, Array]]:
        for start, raw in self.encoder.chunks(self.frame):
            if not self.model.allows_missing and np.isnan(raw).any():
                row, index = np.argwhere(np.isnan(raw))[0]
                raise RowError(
                    f"has no value in column {self.frame.columns[index]!r}, and this model needs one.",
                    start + row,
                )
            yield start, raw


def expectations(
    model: FittedModel, given: Namespace, more: Mapping[str, Expected] | None = None
) -> tuple[ReadOptions, dict[str, Expected]]:
    """The missing-value markers that training was told of still hold."""
    expected = Encoder(model.columns).expected() | dict(more or {})
    if are_positions(expected):  # Columns that the model ignores still decide where the others are.
        others = model.record.get("file_columns", model.record.get("given_columns", ()))
        expected = {name: Expected("category") for name in others if name not in model.targets} | expected
    return read_options(given, missing=(*model.record.get("missing", ()), *(given.missing or ()))), expected


def as_model_input(
    model: FittedModel, path: str, reading: Reading, expected: Mapping[str, Expected]
) -> ModelInput:
    encoder = Encoder(model.columns)
    with naming_places(path, reading):
        if are_positions(expected) and reading.frame.width not in (
            len(expected),
            len({*expected, *model.targets}),
        ):
            raise GlassnetError(
                f"The model knows its {len(expected)} columns by position only, "
                f"and there are {reading.frame.width}."
            )
        return ModelInput(model, encoder, reading, encoder.select(reading.frame))


def read_for_model(
    model: FittedModel, path: str, given: Namespace, more: Mapping[str, Expected] | None = None
) -> ModelInput:
    options, expected = expectations(model, given, more)
    reading = read(path, options, expected)
    tell_notes(reading.notes)
    return as_model_input(model, path, reading, expected)
