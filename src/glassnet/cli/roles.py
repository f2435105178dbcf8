"""The parts that a file's columns play in `fit`: targets, weights, groups, time and inputs."""

import re
from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.errors import GlassnetError, RowError
from glassnet.tables.encoding import Levels, as_floats
from glassnet.tables.reading import Expected, find_column
from glassnet.tables.schema import kind_of
from glassnet.tabular.examples import Examples, as_groups, as_time
from glassnet.tabular.targets import check_class_count

_NAMES_A_CLASS = re.compile(r"class|label|categor|type|kind|species|digit|letter|code", re.I)
_NAMES_AN_AMOUNT = re.compile(r"count|number|^n_|^num|score|rating|quality|(^|[\W_])age|total|amount", re.I)
_MOST_CODES = 20


@dataclass(frozen=True)
class Roles:
    targets: tuple[str, ...]
    weight: str | None
    groups: str | None
    time: str | None
    classes: Array | None = None

    @classmethod
    def find(cls, frame: pl.DataFrame, given: Namespace) -> "Roles":
        targets = tuple(dict.fromkeys(find_column(name, frame.columns) for name in given.target))
        weight, groups, time = (
            name and find_column(name, frame.columns) for name in (given.weight, given.groups, given.time)
        )
        roles = cls(targets, weight, groups, time)
        if not roles.inputs(frame):
            raise GlassnetError(
                "There is no column to predict from. If the columns ran together, give --separator."
            )
        labels = frame[targets[0]][roles.labelled(frame)]
        if (given.task or (guess_task(labels) if len(targets) == 1 else "regression")) == "regression":
            return roles
        if len(targets) > 1:
            raise GlassnetError("Classification takes one target.")
        return roles.with_classes(labels)

    def with_classes(self, labels: pl.Series, earlier: Array | None = None) -> "Roles":
        distinct = labels.drop_nulls().unique().sort()
        if distinct.dtype.is_float() and ((distinct == distinct.floor()) & (distinct.abs() < 2**53)).all():
            distinct = distinct.cast(pl.Int64)
        names = (distinct.cast(pl.String) if distinct.dtype.is_temporal() else distinct).to_list()
        names = names if earlier is None else earlier.tolist() + names
        check_class_count(len(names))
        return replace(self, classes=np.array(names))

    def inputs(self, frame: pl.DataFrame) -> list[str]:
        return [name for name in frame.columns if name not in (*self.targets, self.weight, self.groups)]

    def labelled(self, frame: pl.DataFrame, may_be_none: bool = False) -> Array:
        """The rows that have every target."""
        columns = (frame[find_column(name, frame.columns)] for name in self.targets)
        present = [
            (column.fill_nan(None) if column.dtype.is_float() else column).is_not_null() for column in columns
        ]
        rows = np.flatnonzero(np.logical_and.reduce([column.to_numpy() for column in present]))
        if not (len(rows) or may_be_none):
            raise GlassnetError(f"No row has a value for {' and '.join(map(repr, self.targets))}.")
        return rows

    def examples(self, frame: pl.DataFrame) -> Examples:
        """`frame` holds labelled rows only."""
        weights = _numbers(frame[self.weight]) if self.weight in frame.columns else None
        if weights is not None and weights.min(initial=0) < 0:
            raise RowError(f"has a negative weight in column {self.weight!r}.", weights.argmin())
        groups = as_groups(frame[self.groups]) if self.groups else None
        time = as_time(frame[self.time]) if self.time else None
        return Examples(
            frame[self.inputs(frame)],
            self.target_values(frame),
            weights,
            groups,
            time,
            self.classes,
            self.targets,
        )

    def target_values(self, frame: pl.DataFrame) -> Array:
        if self.classes is None:
            return np.column_stack([_numbers(frame[name]) for name in self.targets])
        labels = frame[self.targets[0]]
        places = Levels(self.classes.tolist()).places(labels)
        if np.isnan(places).any():
            row = int(np.isnan(places).argmax())
            raise RowError(f"has the class {labels[row]!r}, which training did not have.", row)
        return places.astype(np.int64)[:, None]


def expected_targets(
    names: Sequence[str], classes: Array | None, spellings: Mapping[str, str]
) -> dict[str, Expected]:
    """How to read the targets of a further file."""
    if classes is not None and classes.dtype.kind not in "iuf":
        return {name: Expected("category", levels=tuple(map(str, classes.tolist()))) for name in names}
    return {name: Expected("number", spellings.get(name)) for name in names}


def _numbers(values: pl.Series) -> Array:
    if kind_of(values) not in ("number", "boolean"):
        remedy = f"If it does hold numbers, give --type '{values.name}=number'."
        raise GlassnetError(
            f"Column {values.name!r} must hold numbers, "
            f"but holds such values as {str(values.drop_nulls()[0])!r}. {remedy}"
        )
    numbers = as_floats(values)
    if not np.isfinite(numbers).all():
        row = int(np.isfinite(numbers).argmin())
        raise RowError(
            f"has {'an infinite' if np.isinf(numbers[row]) else 'no'} value in column {values.name!r}.", row
        )
    return numbers


def guess_task(values: pl.Series) -> str:
    """Numbers are classes if they look like codes: few, whole, from 0 or 1 up, and not thinning out like counts."""
    if kind_of(values) != "number":
        return "regression" if values.dtype.is_temporal() else "classification"
    counts = values.alias("value").value_counts().sort("value")
    distinct, sizes = as_floats(counts["value"]), counts["count"].to_numpy()
    if not np.isfinite(distinct).all() or (distinct != distinct.round()).any():
        return "regression"
    if len(distinct) == 2 or (
        _NAMES_A_CLASS.search(values.name)
        and not _NAMES_AN_AMOUNT.search(values.name)
        and np.median(sizes) >= 3
    ):
        return "classification"
    counts_up = (
        distinct[0] in (0, 1) and np.ptp(distinct) == len(distinct) - 1 and 1 < len(distinct) <= _MOST_CODES
    )
    thins_out = len(distinct) > 4 and sizes[-2:].max() < sizes.max() / 5
    is_code = counts_up and not thins_out and sizes.mean() >= 3 and not _NAMES_AN_AMOUNT.search(values.name)
    return "classification" if is_code else "regression"
