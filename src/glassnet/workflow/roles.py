"""The parts that a table's columns play in `fit`: targets, weights, groups, time, exposure and inputs."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import polars as pl

from glassnet import checks
from glassnet.arrays import Array
from glassnet.errors import GlassnetError, RowError, numbering_rows
from glassnet.tables.reading import find_column
from glassnet.tables.targets import as_amounts, as_classes, known_class_numbers, labelled_rows
from glassnet.tabular.examples import Examples, as_groups, as_time
from glassnet.tabular.targets import check_class_count
from glassnet.workflow.task import guess_task

TaskChoice = Literal["classification", "regression"]


@dataclass(frozen=True)
class Roles:
    targets: tuple[str, ...]
    task: TaskChoice | None = None
    weight: str | None = None
    groups: str | None = None
    time: str | None = None
    exposure: str | None = None

    def __post_init__(self) -> None:
        checks.check_option("task", self.task, checks.one_of(*get_args(TaskChoice)))
        for name in "weight", "groups", "time", "exposure":
            if np.ndim(getattr(self, name)):
                raise GlassnetError(
                    f"`{name}` names a column of the table. For values, use an estimator's fit."
                )
        if not self.targets:
            raise GlassnetError("`target` must name a column.")

    def found_in(self, frame: pl.DataFrame, names: list[str]) -> "Roles":
        """With the table's own names in place of positions and other spellings. `names` include dropped ones."""
        targets = tuple(dict.fromkeys(find_column(name, names) for name in self.targets))
        others = (
            None if name is None else find_column(str(name), names)
            for name in (self.weight, self.groups, self.time, self.exposure)
        )
        roles = Roles(targets, self.task, *others)
        needed = {*targets, roles.weight, roles.groups, roles.time, roles.exposure}
        if dropped := needed - {*frame.columns, None}:
            raise GlassnetError(f"Column {dropped.pop()!r} is needed, so take it out of `drop`.")
        if roles.exposure and roles.exposure not in roles._inputs(frame):
            raise GlassnetError(
                f"Column {roles.exposure!r} has another part to play, so it cannot be the `exposure`."
            )
        if not roles._inputs(frame):
            raise GlassnetError(
                "There is no column to predict from. If the columns ran together, give `separator`."
            )
        return roles

    def classes_in(self, frame: pl.DataFrame) -> Array | None:
        """None for regression."""
        labels = frame[self.targets[0]][self.labelled(frame)]
        if (self.task or (guess_task(labels) if len(self.targets) == 1 else "regression")) == "regression":
            return None
        if len(self.targets) > 1:
            raise GlassnetError("Classification takes one target.")
        check_class_count(labels.n_unique())
        return as_classes(labels)

    def labelled(self, frame: pl.DataFrame, may_be_none: bool = False) -> Array:
        rows = labelled_rows([frame[find_column(name, frame.columns)] for name in self.targets])
        if not (len(rows) or may_be_none):
            raise GlassnetError(f"No row has a value for {' and '.join(map(repr, self.targets))}.")
        return rows

    def examples(self, frame: pl.DataFrame, classes: Array | None) -> Examples:
        """The labelled rows."""
        rows = self.labelled(frame)
        origin, frame = (None, frame) if len(rows) == len(frame) else (rows, frame[rows])
        with numbering_rows(origin):
            weights = as_weights(frame[self.weight]) if self.weight in frame.columns else None
            columns = [frame[name] for name in self.targets]
            targets = (
                map(as_amounts, columns) if classes is None else [known_class_numbers(columns[0], classes)]
            )
            groups = as_groups(frame[self.groups]) if self.groups else None
            time = as_time(frame[self.time]) if self.time else None
            inputs = frame[self._inputs(frame)]
            return Examples(inputs, np.column_stack(list(targets)), classes, weights, groups, time, origin)

    def _inputs(self, frame: pl.DataFrame) -> list[str]:
        return [name for name in frame.columns if name not in (*self.targets, self.weight, self.groups)]


def as_weights(values: pl.Series) -> Array:
    if (weights := as_amounts(values)).min(initial=0) < 0:
        raise RowError(f"has a negative weight in column {values.name!r}.", weights.argmin())
    return weights
