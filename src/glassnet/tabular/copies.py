"""Copies of a row. One on the other side of a hold-out would flatter the score, and reward learning by heart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.model.columns import Column
from glassnet.tables.encoding import Encoder
from glassnet.tabular.examples import Examples

_UNLIKELY = 0.1  # Rows are copies if chance would give each fewer twins than this.
_FEW_ROWS, _OFTEN = 30, 8  # So few different rows, each so often, are the points of a design.
_FEWEST_GROUPS = 5
_MOST_ROWS_TO_SORT, _SAMPLE_VALUES = 1000, 4_000_000


def row_hashes(raw: Array, examples: Examples, order: Sequence[int]) -> Array:
    """Of the inputs in this `order`, with the targets and the group."""
    extras = [] if examples.groups is None else [examples.groups]
    hashes = np.zeros(len(raw), np.uint64)
    for values in (*(raw[:, index] for index in order), *examples.targets.T, *extras):
        bits = values if values.dtype == np.uint64 else (values + 0.0).astype(float).view(np.uint64)
        hashes = (hashes ^ bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def by_name(columns: Sequence[Column]) -> list[int]:
    """An order of the columns that does not depend on the table's."""
    return sorted(range(len(columns)), key=lambda index: columns[index].name)


def merge_copies(examples: Examples, encoder: Encoder) -> tuple[Examples, Array]:
    """Merge copies into the weight of one row, and say where each row went.

    A small table is also sorted, so that weights equal repeats there.
    """
    order, unchanged = by_name(encoder.columns), (examples, np.arange(len(examples)))
    hashes = np.concatenate(
        [
            row_hashes(raw, examples.take(slice(start, start + len(raw)), inputs=False), order)
            for start, raw in encoder.chunks(examples.inputs)
        ]
    )
    if len(hashes) > _MOST_ROWS_TO_SORT and pl.Series(hashes).n_unique() == len(hashes):
        return unchanged
    _, first, place, counts = np.unique(hashes, True, True, True)
    sample = first[: max(_SAMPLE_VALUES // len(order), 1000)]  # The order of their hashes is a random one.
    if len(first) < _FEW_ROWS and len(hashes) > _OFTEN * len(first):
        return unchanged
    repeated = np.flatnonzero(counts > 1)
    is_copied = np.ones(len(first), bool)
    if len(repeated):
        raw, asked = (encoder.encode(examples.inputs[rows]) for rows in (sample, first[repeated]))
        is_copied[repeated] = are_distinctive(asked, raw, encoder.columns, len(hashes))
    if not is_copied[repeated].any() and len(hashes) > _MOST_ROWS_TO_SORT:
        return unchanged
    leaders = np.where(is_copied[place], first[place], np.arange(len(hashes)))
    weights, kept = np.bincount(leaders, examples.weights).astype(float), np.unique(leaders)
    kept = kept[np.argsort(hashes[kept], kind="stable")]
    places = np.empty(len(hashes), int)
    places[kept] = np.arange(len(kept))
    return replace(examples.take(kept), weights=weights[kept]), places[leaders]


def with_copies_grouped(examples: Examples, raw: Array, columns: Sequence[Column]) -> Examples:
    """Where copies cannot be merged, make a group of each row's."""
    hashes = row_hashes(raw, examples, by_name(columns))
    first = np.unique(hashes, return_index=True)[1]
    if examples.groups is not None or len(first) == len(raw) or len(first) < _FEWEST_GROUPS:
        return examples
    return replace(
        examples, groups=np.where(are_distinctive(raw, raw[first], columns, len(raw)), hashes, np.uint64(0))
    )


def are_distinctive(asked: Array, distinct: Array, columns: Sequence[Column], rows: int) -> Array:
    """Whether chance would hardly repeat each `asked` row in a table of `rows`, of which `distinct` is a sample.

    The columns are taken as independent. Those that split no rows that more varied ones leave alike may be mere
    restatements, and are passed over.
    """
    twins, cells, cell_count = np.full(len(asked), float(rows)), np.zeros(len(distinct), np.int64), 1
    tallies = [(index, *np.unique(distinct[:, index], False, True, True)) for index in by_name(columns)]
    for index, values, codes, counts in sorted(tallies, key=lambda tally: -len(tally[1])):
        if cell_count == len(distinct):
            break
        found, finer = np.unique(cells * len(values) + codes, return_inverse=True)
        if len(found) == cell_count:
            continue
        cells, cell_count = finer, len(found)
        count = counts[values.searchsorted(asked[:, index]).clip(max=len(values) - 1)]
        present = values[~np.isnan(values)]
        if columns[index].kind == "category":
            twins *= count / len(distinct)
        else:  # A measurement recurs by chance only if other rows share it too, or it has few values to take.
            is_whole = len(present) > 0 and (present == present.round()).all()
            twins *= np.maximum((count - 1) / len(distinct), 1 / (np.ptp(present) + 1) if is_whole else 0.0)
    return twins < _UNLIKELY
