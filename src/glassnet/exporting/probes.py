"""Made-up rows that cover what a model knows of its training range."""

from collections import defaultdict

import numpy as np

from glassnet.arrays import Array
from glassnet.model.columns import Column
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Ensemble, Standardise

_MOST_ROWS, _FEWEST_ROWS, _MOST_VALUES = 1000, 20, 4_000_000
_DAY = 86_400.0


def probe_rows(model: FittedModel) -> Array:
    """Raw values, the same every time. Each slot's are spread evenly between its landmarks."""
    random, landmarks = np.random.default_rng(0), _landmarks(model)
    rows = np.empty((np.clip(_MOST_VALUES // len(landmarks), _FEWEST_ROWS, _MOST_ROWS), len(landmarks)))
    for values, marks in zip(rows.T, landmarks, strict=True):
        values[:] = np.interp(random.uniform(0, len(marks) - 1, len(rows)), np.arange(len(marks)), marks)
    for values, column, marks in zip(rows.T, model.columns, landmarks, strict=False):
        # No row lies between two ZIP codes, where the model is steep.
        is_whole = column.kind == "number" and len(marks) > 2 and not (marks % 1).any()
        if is_whole or column.kind in ("category", "boolean"):
            values[:] = values.round()
        elif column.kind == "date" and not (marks % _DAY).any():
            values[:] = (values / _DAY).round() * _DAY
    return rows


def _landmarks(model: FittedModel) -> list[Array]:
    guesses = _guessed_ranges(model)
    landmarks = [_range(column, guess) for column, guess in zip(model.columns, guesses, strict=True)]
    landmarks += [np.zeros(1)] * (model.raw_width - len(landmarks))  # The scores of wordings.
    knots = defaultdict[int, list[Array]](list)  # A column of codes has two sets.
    for ensemble in model.all(Ensemble):  # Its knots are quantiles, so they show where the rows were dense.
        for slot, first, count, is_category, period in ensemble.features.tolist():
            if not (is_category or period):
                knots[slot].append(ensemble.knots[first : first + count])
    return [np.unique(np.hstack(knots.get(slot, [own]))) for slot, own in enumerate(landmarks)]


def _range(column: Column, guess: Array) -> Array:
    ends = {"category": max(len(column.levels) - 1, 0), "text": 0, "boolean": 1, "time": _DAY}
    if column.kind in ends:
        return np.array([0.0, ends[column.kind]])
    known = np.array([column.low, column.high])
    return known if np.isfinite(known).all() else guess


def _guessed_ranges(model: FittedModel) -> Array:
    """(columns, 2): by the model's scaling or, for a bare network, where its first layer's sums are near 0."""
    first = model.operations[0]
    if isinstance(first, Standardise):
        middles, reaches = first.shift, first.scale
    elif model.family == "table":
        middles, reaches = np.zeros(len(model.columns)), np.ones(len(model.columns))
    else:
        network = model.networks()[0]
        weights, biases = network.weights[0].astype(float), network.biases[0].astype(float)
        sizes = np.abs(weights).max(axis=1)
        reaches = 1 / np.where(sizes > 1e-6 * sizes.max(), sizes, sizes.max() or 1.0)
        middles = reaches * np.linalg.lstsq(weights.T * reaches, -biases, rcond=1e-3)[0]
    return np.column_stack([middles - reaches, middles + reaches]).astype(float)
