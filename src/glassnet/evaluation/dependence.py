"""How predictions move with one column (partial dependence): it is set alike in every row, and they are averaged."""

from datetime import date
from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array, sample_rows
from glassnet.evaluation.probe import Probe
from glassnet.model.columns import Column
from glassnet.tables.explaining import decoded
from glassnet.text import cell

MISSING = "(missing)"

_POINTS, _VALUES_PER_POINT, _MOST_LEVELS, _MOST_TEXTS, _MOMENTS = 24, 7, 1000, 300, 800
_MOST_ROWS, _PASSES = 128, 2000
_DAY = 86_400
_YEAR = 365.25 * _DAY


class Curve(NamedTuple):
    values: Array  # Raw values, in order. A last NaN stands for a gap.
    means: Array  # (values, outputs): the mean prediction at each.


class Levels(NamedTuple):
    labels: list[str]
    means: Array
    rows: Array  # How many of the probe's rows have each.
    total: int  # How many levels there are, of which these were tried.


class Calendar(NamedTuple):
    """A date's effect in parts. Each is shown with the others at their average."""

    trend: Curve
    cycles: dict[str, Curve]  # By "month", "weekday" or "hour", each of which counts from 0.


def over_amounts(probe: Probe, index: int) -> Curve:
    """Each point is the mean over a stretch of values, as single ones could trace a false cycle."""
    present = probe.raw[~np.isnan(probe.raw[:, index]), index]
    if len(values := np.unique(present)) <= 1.5 * _POINTS:
        return _with_gap(probe, index, Curve(values, _means_at(probe, index, values)))
    low, high = np.quantile(present, [0.02, 0.98])
    low, high = (low, high) if low < high else (values[0], values[-1])
    evenly = np.linspace(low, high, _POINTS * _VALUES_PER_POINT)
    tried = values[values.searchsorted(evenly).clip(max=len(values) - 1)]
    parts = tried.reshape(_POINTS, -1), _means_at(probe, index, tried).reshape(_POINTS, _VALUES_PER_POINT, -1)
    return _with_gap(probe, index, Curve(*(part.mean(axis=1) for part in parts)))


def over_levels(probe: Probe, index: int) -> Levels:
    """For a category, a flag or a text. A wording's scores are taken from a row that has the label."""
    column, slots = probe.model.columns[index], probe.model.slots[index]
    if column.wording and index in probe.labels:
        names = np.where(probe.labels[index] == cell(None), MISSING, probe.labels[index])
    else:
        distinct, places = np.unique(probe.raw[:, index], return_inverse=True)
        names = np.array([_level_name(column, value) for value in distinct], object)[places]
    labels, donors, rows = np.unique(names, return_index=True, return_counts=True)
    values = probe.raw[donors][:, slots]
    if len(absent := np.setdiff1d(np.arange(len(column.levels)), values[:, 0])):
        unmet = [column.levels[place] for place in absent]
        more = np.column_stack([absent, column.wording.scores(unmet)]) if column.wording else absent[:, None]
        labels, values = np.append(labels, np.array(unmet, object)), np.vstack([values, more])
        rows = np.pad(rows, (0, len(absent)))
    shuffled = np.random.default_rng(0).permutation(len(rows))
    most = _MOST_TEXTS if column.kind == "text" else _MOST_LEVELS
    tried = shuffled[np.argsort(-rows[shuffled], kind="stable")[:most]]
    return Levels(labels[tried].tolist(), _means_at(probe, index, values[tried]), rows[tried], len(rows))


def over_dates(probe: Probe, index: int) -> Calendar:
    """Predict at many of the table's own moments, and split that into a trend and cycles by least squares."""
    moments = np.unique(probe.raw[~np.isnan(probe.raw[:, index]), index])
    if len(moments) <= _POINTS // 2:
        return Calendar(over_amounts(probe, index), {})
    low, high = np.quantile(moments, [0.05, 0.95])
    moments = moments[(moments >= 2 * low - high) & (moments <= 2 * high - low)]  # Not the year 9999.
    moments = moments[sample_rows(len(moments), _MOMENTS)]
    means, span = _means_at(probe, index, moments), np.ptp(moments)
    phases = _phases(probe.model.columns[index], moments)
    # The trend may bend only as often as the longest cycle repeats, or it would take that cycle's place.
    bend = _YEAR if "month" in phases else 14 * _DAY if "weekday" in phases else _DAY if phases else 0
    pieces = int(np.clip(span / bend if bend else _POINTS, 1, min(_POINTS, len(moments) // 4)))
    knots = np.quantile(moments, np.linspace(0, 1, pieces + 1))
    blocks = [np.column_stack([np.interp(moments, knots, hat) for hat in np.eye(len(knots))])]
    blocks += [(phase[:, None] == np.unique(phase)) * 1.0 for phase in phases.values()]
    weights = np.linalg.lstsq(np.hstack(blocks), means, rcond=1e-9)[0]
    effects = np.split(weights, np.cumsum([block.shape[1] for block in blocks])[:-1])
    trend, *cycles = (
        effect - block.mean(axis=0) @ effect + means.mean(axis=0)
        for block, effect in zip(blocks, effects, strict=True)
    )
    curves = {name: Curve(np.unique(phases[name]), cycle) for name, cycle in zip(phases, cycles, strict=True)}
    return Calendar(_with_gap(probe, index, Curve(knots, trend)), curves)


def _phases(column: Column, moments: Array) -> dict[str, Array]:
    """Each moment's place in the cycles that these moments show repeating, by the column's own clock."""
    local, span, step = decoded(column, moments), np.ptp(moments), np.median(np.diff(moments))
    if not all(isinstance(moment, date) for moment in local):
        return {}
    phases = {
        "month": [moment.month - 1 for moment in local] if span > 1.5 * _YEAR else [],
        "weekday": [moment.weekday() for moment in local] if span > 10 * _DAY and step < 27 * _DAY else [],
        "hour": [getattr(moment, "hour", 0) for moment in local] if span > 1.5 * _DAY else [],
    }
    return {
        name: np.array(phase) for name, phase in phases.items() if 1 < len(set(phase)) <= len(moments) / 1.5
    }


def _level_name(column: Column, value: float) -> str:
    if np.isnan(value):
        return MISSING if column.gaps or column.kind != "category" else "(missing, new or rare)"
    level = decoded(column, np.array([value]))[0]
    return "(new or rare)" if level is None else cell(level)


def _with_gap(probe: Probe, index: int, curve: Curve) -> Curve:
    if not np.isnan(probe.raw[:, index]).any():
        return curve
    means = _means_at(probe, index, np.array([np.nan]))
    return Curve(np.append(curve.values, np.nan), np.vstack([curve.means, means]))


def _means_at(probe: Probe, index: int, values: Array) -> Array:
    """Every column is tried on the same rows, which run evenly from the lowest prediction to the highest."""
    size = min(probe.affordable_rows(_PASSES), _MOST_ROWS, len(probe.raw))
    ranked = np.lexsort([probe.predicted.max(axis=1), probe.predicted.argmax(axis=1)])
    sample = probe.raw[ranked[(2 * np.arange(size) + 1) * len(ranked) // (2 * size)]]
    means = np.empty((len(values), probe.predicted.shape[1]))
    for place, value in enumerate(values):
        sample[:, probe.model.slots[index]] = value
        means[place] = probe.predict(sample).mean(axis=0)
    return means
