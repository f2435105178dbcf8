"""How much of the targets goes with a column's distinct values, and what the embeddings should make of that."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.model.columns import Column
from glassnet.tables.schema import COMMON, MANY_LEVELS, MOST_LEVELS

_SIGNIFICANT = 4.0  # Standard errors.
_JAGGED = 0.6  # Neighbouring values' effects differ by this share of what any two do.
_SIGNAL_TO_NOISE = 2.0  # What a level's own rows must have, for it to get an embedding.
_FEWEST_CODES, _ROWS_PER_CODE, _CODES_MATTER = 10, 5, 0.02


class Levels(NamedTuple):
    """By column."""

    learned: dict[int, int]  # Only so many of a category's first levels are told apart.
    codes: dict[int, Array]  # These values of a number are levels too.


def choose_levels(
    columns: Mapping[int, Column], raw: Array, ideal: Array, rows: int, times: Collection[int]
) -> Levels:
    """A rare level's embedding would learn its rows' noise. And a ZIP code's effect says little of the next one's.

    `raw` is a sample of so many `rows`, and the columns of `times` are never codes.
    """
    learned, codes, total = {}, {}, ideal.var(axis=0).sum()
    for index, column in columns.items():
        values = raw[:, index]
        if len(column.levels) >= MANY_LEVELS:
            is_level = values < len(column.levels)
            distinct, places, counts = np.unique(values[is_level], False, True, True)
            signal = variance_between(places, ideal[is_level])[0].sum()
            fewest = min(_SIGNAL_TO_NOISE * (total - signal) / signal, COMMON) if signal else COMMON
            learned[index] = int(distinct[counts * rows >= fewest * len(raw)].max(initial=0)) + 1
        elif column.kind == "number" and index not in times and not np.any(values % 1 > 0):
            is_present = ~np.isnan(values)
            distinct, places, counts = np.unique(values[is_present], False, True, True)
            is_usual = counts >= _ROWS_PER_CODE
            if _FEWEST_CODES <= is_usual.sum() <= MOST_LEVELS and counts[is_usual].sum() > 0.7 * len(places):
                variance, is_jagged = variance_between(places, ideal[is_present])
                if is_jagged and variance.sum() > _CODES_MATTER * total:
                    codes[index] = distinct[is_usual]
    return Levels(learned, codes)


def variance_between(codes: Array, ideal: Array) -> tuple[Array, bool]:
    """By analysis of variance: each output's variance between the values, and whether that is jagged."""
    counts = np.bincount(codes)
    rows, levels = len(codes), len(counts)
    if not 1 < levels < rows:
        return np.zeros(ideal.shape[1]), False
    means = np.column_stack([np.bincount(codes, values) for values in ideal.T]) / counts[:, None]
    between = counts @ (means - ideal.mean(axis=0)) ** 2 / (levels - 1)
    within = np.maximum(rows * ideal.var(axis=0) - (levels - 1) * between, 0) / (rows - levels)
    if between.sum() <= within.sum() * (1 + _SIGNIFICANT * np.sqrt(2 / (levels - 1) + 2 / (rows - levels))):
        return np.zeros(ideal.shape[1]), False
    variance = np.maximum(between - within, 0) * (levels - 1) / rows
    pairs = 1 / (1 / counts[1:] + 1 / counts[:-1])  # The weight of each step, for which noise adds `within`.
    steps = np.sum(pairs @ np.diff(means, axis=0) ** 2 - (levels - 1) * within) / pairs.sum()
    return variance, bool(steps > _JAGGED * 2 * variance.sum())
