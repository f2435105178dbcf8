"""Which columns are read for their wording."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from glassnet.arrays import sample_rows
from glassnet.model.columns import Column, Kind
from glassnet.tables.encoding import texts_by_row
from glassnet.tables.schema import COMMON, MANY_LEVELS, holds_words
from glassnet.tabular.examples import Examples
from glassnet.tabular.wording import share_explained

_MOST_ROWS = 200_000
_OFTEN_RARE = 0.03  # With fewer of its rows in rare levels, a category's embeddings are enough.


def judge_wordings(
    columns: Sequence[Column], examples: Examples, declared: Mapping[str, Kind]
) -> dict[str, float]:
    """The columns to read, each with the share of the targets that its wording explains alone."""
    if not isinstance(examples.inputs, pl.DataFrame):
        return {}
    shares, rows = {}, sample_rows(len(examples), _MOST_ROWS)
    for column in columns:
        values, is_text = examples.inputs[column.name], column.kind == "text"
        if is_text or (column.name not in declared and _has_rare_names(values)):
            share = share_explained(
                texts_by_row(values[rows], column), examples.take(rows, inputs=False).ideal_in_brief
            )
            if share or (is_text and (column.name in declared or len(columns) == 1)):
                shares[column.name] = share
    return shares


def _has_rare_names(values: pl.Series) -> bool:
    if values.dtype != pl.String or len(counts := values.alias("").unique_counts().to_numpy()) < MANY_LEVELS:
        return False
    return np.sum(counts[counts < COMMON]) > _OFTEN_RARE * len(values) and holds_words(values)
