"""What a sample cannot tell of a table past memory, from one pass over all its rows."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.errors import Notes
from glassnet.tables.encoding import without_infinities
from glassnet.tables.frames import nameless
from glassnet.tables.reading import Expected, Reading
from glassnet.tables.reading.categories import commonest_spellings
from glassnet.tables.schema import as_column, count_levels
from glassnet.tables.targets import labelled_rows
from glassnet.tabular.outliers import TAIL_ROWS
from glassnet.tabular.targets import MOST_CLASSES
from glassnet.workflow.sources import Source, placed_notes

_EXTREMES = 3  # Enough to show that a value far from the rest recurs, as a marker does.
_RARE = 100  # A column with fewer values than this in the sample has more of them collected.
_MOST_COUNTED = 100_000  # Levels, and ten times more than a model learns.


@dataclass(frozen=True)
class Census:
    sample: Reading  # With rows added: each column's extremes and gaps, each class, and the targets' tails.
    level_counts: dict[str, pl.DataFrame]
    rows: int
    labelled: int
    weights: Array  # For the rows of the sample: an added one stands for itself alone.


def expected_like(sample: Reading) -> Expected:
    """Every column keeps the kind that it has in the sample. One that is empty there is left open."""
    columns = (
        replace(
            as_column(values, sample),
            levels=("NA",) if values.dtype == pl.String and "NA" in nameless(values) else (),
        )
        for values in sample.frame
        if values.count()
    )
    return Expected(columns, [sample.names])


def take_census(source: Source, sample: Reading, targets: list[str], notes: Notes) -> Census:
    counts, remarks, spellings = dict[str, pl.DataFrame](), list[str](), dict(sample.spellings)
    rare = [values.name for values in sample.frame if values.count() < _RARE]
    telling, rows, labelled = _untyped_if_empty(sample.frame)[:0], 0, 0
    for part, reading in source.readings(expected_like(sample)):
        frame = reading.frame[labelled_rows([reading.frame[name] for name in targets])][sample.frame.columns]
        rows, labelled = rows + len(reading.frame), labelled + len(frame)
        spellings = reading.spellings | spellings
        remarks += placed_notes(part, reading)
        for values in frame.select(pl.col(pl.String)):
            counts[values.name] = _pooled(
                [count_levels(values), *([counts[values.name]] if values.name in counts else [])]
            )
        frame = _untyped_if_empty(without_infinities(frame))
        telling = _telling_rows(_stacked(telling, _telling_rows(frame, targets, rare)), targets, rare)
    notes.add(remarks)

    frame = _stacked(_untyped_if_empty(without_infinities(sample.frame)), telling)
    frame, aliases = _in_commonest_spellings(frame, counts, sample.aliases)
    is_drawn = np.arange(len(frame)) < len(sample.frame)
    # An added row may be there already.
    is_kept = is_drawn | frame.hash_rows().is_first_distinct().to_numpy()
    weights = np.where(is_drawn[is_kept], 1.0, len(sample.frame) / max(rows, 1))
    how = sample.names, sample.declared, sample.markers
    enriched = Reading(
        frame.filter(is_kept), *how, layout=sample.layout, spellings=spellings, aliases=aliases
    )
    return Census(enriched, counts, rows, labelled, weights)


def _in_commonest_spellings(
    frame: pl.DataFrame, counts: dict[str, pl.DataFrame], aliases: dict[str, dict[str, str]]
) -> tuple[pl.DataFrame, dict[str, dict[str, str]]]:
    """Merge labels as the reader would have, had it seen them all. The `counts` are merged in place."""
    columns, aliases = frame.to_dict(), dict(aliases)
    for name in [name for name in counts if columns[name].dtype == pl.String]:
        respelled = commonest_spellings(counts[name]["level"].drop_nulls().to_list(), counts[name].clone)
        counts[name] = _pooled([counts[name].with_columns(pl.col("level").replace(respelled))])
        columns[name], known = nameless(columns[name]).replace(respelled), aliases.get(name, {})
        aliases[name] = {alias: respelled.get(label, label) for alias, label in known.items()} | respelled
    return pl.DataFrame(columns), aliases


def _telling_rows(frame: pl.DataFrame, targets: list[str], rare: list[str]) -> pl.DataFrame:
    chosen = []
    for name, values in zip(frame.columns, map(nameless, frame), strict=True):
        is_gap = values.is_null()
        chosen += [is_gap.arg_true().head(1), *([(~is_gap).arg_true().head(_RARE)] if name in rare else [])]
        if values.dtype not in (pl.String, pl.Null):
            for end in values.min(), values.max():
                chosen.append((values == end).arg_true().head(_EXTREMES) if end is not None else chosen[-1])
        if name in targets:
            chosen.append(first if len(first := values.arg_unique()) <= MOST_CLASSES else first[:0])
        if name in targets and values.dtype.is_numeric():
            order = values.arg_sort()
            chosen += [order.head(TAIL_ROWS), order.tail(TAIL_ROWS)]
    return frame[np.unique(pl.concat(chosen).to_numpy())]


def _pooled(counts: list[pl.DataFrame]) -> pl.DataFrame:
    pooled = pl.concat(counts).group_by("level").sum()
    return pooled.top_k(_MOST_COUNTED, by=["count", "level"]) if len(pooled) > _MOST_COUNTED else pooled


def _untyped_if_empty(frame: pl.DataFrame) -> pl.DataFrame:
    """So that a column takes its type from the pieces that have values in it."""
    empty = pl.Series([None]).new_from_index(0, len(frame))
    return pl.DataFrame({values.name: values if values.count() else empty for values in frame})


def _stacked(*frames: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(frames, how="vertical_relaxed")
