"""How a table's columns differ from those that a model was trained on."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.errors import listing
from glassnet.evaluation.description import known_values
from glassnet.evaluation.probe import Probe
from glassnet.model.columns import Column
from glassnet.model.operations import Standardise
from glassnet.tables.encoding import Novelty
from glassnet.tables.explaining import decoded
from glassnet.text import cell, count, number, quoted

Kind = Literal["units", "range", "levels", "gaps", "later", "shift"]

_MANY = 0.05  # Of the rows.
_MORE_GAPS = 0.2
_SHIFT, _APART, _ALIKE = 0.25, 0.5, 0.1  # Distances between distributions, beyond what chance would give.
_OTHER_UNITS, _FAR_DEVIATIONS = 2.0, 10


class Change(NamedTuple):
    kind: Kind
    size: float  # From 0 to 1.
    text: str


def changes(probe: Probe, novelty: Novelty) -> list[Change]:
    """The plainest one in each column, largest first. `novelty` counts the whole table, of which `probe` is a part."""
    reference = probe.model.reference.raw if probe.model.reference else None
    found = (
        next(_of_column(probe, index, None if reference is None else reference[:, index], novelty), None)
        for index in range(len(probe.model.columns))
    )
    return sorted(filter(None, found), key=lambda change: -change.size)


def _of_column(probe: Probe, index: int, before: Array | None, novelty: Novelty) -> Iterator[Change]:
    column, now = probe.model.columns[index], probe.raw[:, index]
    name = quoted(column.name)
    if column.kind == "category":
        yield from _new_levels(probe, index, before, novelty)
    if before is not None and not (column.wording and column.kind == "category"):
        gaps, usual = float(np.isnan(now).mean()), np.isnan(before).mean()
        if gaps - usual > _MORE_GAPS + _chance(now, before) / 2:
            yield Change(
                "gaps", gaps, f"{name} is missing in {gaps:.0%} of rows, against {usual:.0%} in training."
            )
    if column.kind == "text" or not len(now := now[now == now]):
        return
    if column.kind == "date":
        if (later := float(np.mean(now > column.high))) > _MANY:
            last = cell(decoded(column, np.array([column.high]))[0])
            yield Change(
                "later", later, f"In {later:.0%} of the rows, {name} is after {last}, where training ended."
            )
        return
    before = None if before is None or not (before == before).any() else before[before == before]
    if column.kind == "number":
        if before is not None:
            yield from _other_units(name, now, before)
        if (far := novelty.far[column.name]) > _MANY * novelty.rows:
            text = (
                f"{name} is far outside its training range of {known_values(column)} in {count(far, 'row')}."
            )
            yield Change("range", far / novelty.rows, f"{text} Its median here is {number(np.median(now))}.")
        elif before is None:
            yield from _off_the_scale(probe, index, now)
    if before is not None:
        yield from _shift(column, now, before)


def _new_levels(probe: Probe, index: int, before: Array | None, novelty: Novelty) -> Iterator[Change]:
    column, labels = probe.model.columns[index], probe.labels.get(index, np.empty(0, object))
    known = {*column.levels, cell(None)}
    examples = Counter(label for label in labels if label not in known)
    # A column that has a wording takes new levels in its stride, so nobody has counted them.
    rows = (
        round(examples.total() / len(probe.raw) * novelty.rows)
        if column.wording
        else novelty.unknown[column.name]
    )
    usual = 0.0
    if before is not None:
        usual = float(np.mean(before == column.unknown if column.gaps else np.isnan(before)))
    allowance = min(usual, 0.7 * (1 - usual))  # Where many were rare, more will be new.
    if rows / novelty.rows - usual > _MANY + allowance:
        new = listing([label for label, _ in examples.most_common(3)])
        text = f"{quoted(column.name)} has a level that the model does not know in {count(rows, 'row')}"
        yield Change(
            "shift" if column.wording else "levels",
            rows / novelty.rows,
            f"{text}{f', such as {new}' * bool(new)}. It knows {known_values(column) or 'none'}.",
        )


def _other_units(name: str, now: Array, before: Array) -> Iterator[Change]:
    """The values lie apart from training's, and one factor would bring them back."""
    if not (now.any() and before.any()):
        return
    now, before = now[now != 0], before[before != 0]  # Zero is zero in any unit.
    factor, chance = np.median(np.abs(now)) / np.median(np.abs(before)), _chance(now, before)
    if (
        max(factor, 1 / factor) > _OTHER_UNITS
        and (distance := _distance(now, before)) > min(_APART + chance, 0.95)
        and _distance(now / factor, before) < _ALIKE + chance
    ):
        times = f"{number(max(factor, 1 / factor), 2)} times {'larger' if factor > 1 else 'smaller'}"
        yield Change("units", distance, f"{name} is about {times} than in training: {_medians(now, before)}.")


def _off_the_scale(probe: Probe, index: int, now: Array) -> Iterator[Change]:
    """An MLP knows its training rows only by how it scaled them."""
    scaling, median = probe.model.operations[0], np.median(now)
    if (
        isinstance(scaling, Standardise)
        and abs(median - scaling.shift[index]) > _FAR_DEVIATIONS * scaling.scale[index]
    ):
        name = quoted(probe.model.columns[index].name)
        yield Change(
            "range", 1.0, f"{name} has a median of {number(median)}, far off the scale that training set."
        )


def _shift(column: Column, now: Array, before: Array) -> Iterator[Change]:
    name, limit = quoted(column.name), _SHIFT + _chance(now, before)
    if column.kind in ("number", "time"):
        if (distance := _distance(now, before)) > limit:
            if column.kind == "time":
                now, before, name = now / 3600, before / 3600, f"{name}, in hours,"
            yield Change("shift", distance, f"{name} has moved: {_medians(now, before)}.")
        return
    levels, counts = np.unique(now, return_counts=True)
    shares, usual = counts / len(now), np.mean(before[:, None] == levels, axis=0)
    if (rise := (shares - usual)[most := np.argmax(shares - usual)]) > limit:
        level = decoded(column, levels)[most]
        text = f"{name} is {'unknown' if level is None else quoted(cell(level))} in {shares[most]:.0%} of the rows"
        yield Change("shift", rise, f"{text}, against {usual[most]:.0%} in training.")


def _medians(now: Array, before: Array) -> str:
    here, there = number(np.median(now), 3), number(np.median(before), 3)
    if here == there:
        return f"its mean is {number(now.mean(), 3)} here, and was about {number(before.mean(), 3)}"
    return f"its median is {here} here, and was about {there}"


def _distance(one: Array, other: Array) -> float:
    """Kolmogorov and Smirnov's: the widest gap between the two cumulative distributions."""
    both = np.append(one, other)
    below = [np.sort(values).searchsorted(both, "right") / len(values) for values in (one, other)]
    return float(np.abs(below[0] - below[1]).max())


def _chance(one: Array, other: Array) -> float:
    """The distance that samples of these sizes pass once in twenty."""
    return 1.36 * float(np.sqrt(1 / len(one) + 1 / len(other)))
