"""Finding the true answers in a table that a model is to be scored on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.errors import GlassnetError, Notes, RowError, listing
from glassnet.model.columns import Column
from glassnet.model.fitted import FittedModel
from glassnet.tables.frames import as_series
from glassnet.tables.predicting import Predictor
from glassnet.tables.reading import find_column
from glassnet.tables.reading.in_memory import kind_of
from glassnet.tables.targets import as_amounts, class_numbers
from glassnet.text import count


class Answers:
    """`wanted` are the columns that the user named, if any."""

    def __init__(self, model: FittedModel, wanted: Sequence[str]) -> None:
        self._model, self._count = (
            model,
            1 if model.task == "classification" else model.networks()[0].sizes[-1],
        )
        self._wanted = (
            () if set(wanted) == set(model.target_names) else wanted
        )  # Then their order is no matter.
        kind = "number" if model.classes is None else kind_of(as_series(model.classes))
        self.targets = model.targets or (Column("", kind),) * self._count
        # Classes are read as text even if they are numbers, so that a stray label is an error and not a gap.
        labels = tuple(model.class_labels)
        as_read = [
            replace(target, kind="category", levels=labels) if labels else target for target in self.targets
        ]
        if self._wanted:
            self._check_count(self._wanted)
            self.predictor = Predictor(model, set_aside=dict(zip(self._wanted, as_read, strict=True)))
        else:
            self.predictor = Predictor(model, as_read if model.targets else ())

    def find(self, names: Sequence[str], notes: Notes | None = None) -> list[str]:
        """The targets among a table's columns."""
        model = self._model
        if not (self._wanted or model.targets or model.named):
            self._check_count(())
        found = self.predictor.expected.match(names)
        inputs = {found.get(column.name) for column in model.columns}
        wanted = self._wanted or [found.get(name, name) for name in model.target_names]
        if (
            not wanted
            and len(spare := [name for name in names if name not in (*inputs, *model.left_out)])
            == self._count
        ):
            if notes is not None:
                notes.add([f"Taking {listing(spare)} as the target, as the model has no name for its own."])
            wanted = spare
        try:
            targets = list(dict.fromkeys(find_column(name, names) for name in wanted))
        except GlassnetError as error:
            raise GlassnetError(f"{error} Give `target` for the true answers.") from None
        self._check_count(targets)
        if used := [name for name in targets if name in inputs]:
            raise GlassnetError(f"The model predicts from {listing(used)}, so that cannot be the target.")
        return targets

    def values(self, columns: Sequence[pl.Series]) -> Array:
        """The true values or class numbers. A label that is none of the model's gets the next number."""
        model = self._model
        if model.classes is None:
            return np.column_stack([as_amounts(column) for column in columns])
        if model.task == "classification":
            return class_numbers(columns[0], model.classes, self.targets[0])[:, None]
        values = np.column_stack(
            [class_numbers(column, np.arange(2), Column("", "boolean")) for column in columns]
        )
        if len(wrong := np.argwhere(values > 1)):
            raise RowError(f"has neither 0 nor 1 in column {columns[wrong[0, 1]].name!r}.", wrong[0, 0])
        return values

    def _check_count(self, targets: Sequence[str]) -> None:
        if len(targets) != (needed := self._count):
            fault = (
                f"predicts {count(needed, 'target')}" if targets else "does not know the name of its target"
            )
            order = f", naming {needed} columns in its order" * (needed > 1)
            raise GlassnetError(f"The model {fault}. Give `target` for the true answers{order}.")
