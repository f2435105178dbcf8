"""Deciding what each column is, and which are of no use."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.model.fitted import Column, Kind
from glassnet.tables.reading import read_frame
from glassnet.tables.reading.columns import stored_kind

MOST_LEVELS = 10_000

_NAMES_AN_ID = re.compile(
    r"(^|[\W_])(id|idx|index|key|uuid|rowid|row|no|nr|number|serial|unnamed: \d+)\W*$", re.I
)
_FEWEST_ROWS_TO_JUDGE, _FEWEST_TO_POOL = 10, 50


class Schema(NamedTuple):
    columns: tuple[Column, ...]
    left_out: dict[str, str]  # Why, by name.


def with_text_read(frame: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, str], list[str]]:
    """Read text that holds numbers or dates as a file's would be read. Return the spellings and notes too."""
    # Repeated strings of digits are codes: whoever made the frame had the choice of a number type.
    names = [
        column.name
        for column in frame.select(pl.col(pl.String))
        if not (2 * column.n_unique() <= len(column) and column.str.contains(r"^\d+$").all())
    ]
    if not names:
        return frame, {}, []
    reading = read_frame(frame.select(names))
    return frame.with_columns(reading.frame), reading.spellings, reading.notes


def choose_schema(frame: pl.DataFrame, spellings: Mapping[str, str], wanted: Collection[str] = ()) -> Schema:
    """Columns in `wanted` are kept even if they look like identifiers."""
    columns, left_out = [], {}
    for values in frame:
        kind = kind_of(values)
        values = values.fill_nan(None) if values.dtype.is_float() else values
        counts = _level_counts(values) if kind == "category" else None
        reason = _reason_to_leave_out(values, counts, values.name in wanted)
        if reason:
            left_out[values.name] = reason
        else:
            columns.append(
                Column(
                    values.name, kind, () if counts is None else _levels(counts), spellings.get(values.name)
                )
            )
    if not columns:  # The model can still learn the average, and a network needs one input.
        columns.append(Column(frame.columns[0], "category"))
    return Schema(tuple(columns), left_out)


def kind_of(values: pl.Series) -> Kind:
    dtype = values.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        raise GlassnetError(
            f"Column {values.name!r} holds {dtype} values, which a table model cannot use. Drop it."
        )
    return "number" if dtype in (pl.Duration, pl.Null) else stored_kind(values) or "category"


def _level_counts(values: pl.Series) -> pl.DataFrame:
    counts = values.drop_nulls().alias("level").value_counts().cast({"level": pl.String})
    return counts.sort("count", "level", descending=[True, False])


def _levels(counts: pl.DataFrame) -> tuple[str, ...]:
    """If many levels are seen just once, they join the unknown level, which so learns what to do with new ones."""
    common = counts.filter(pl.col("count") > 1)
    common = common if len(counts) - len(common) >= _FEWEST_TO_POOL else counts
    return tuple(common["level"].head(MOST_LEVELS).sort())


def _reason_to_leave_out(values: pl.Series, counts: pl.DataFrame | None, wanted: bool) -> str | None:
    present = values.count()
    if not present:
        return "empty"
    if present == len(values) and (values.min() == values.max() if counts is None else len(counts) == 1):
        return "constant"
    if wanted or present < _FEWEST_ROWS_TO_JUDGE:
        return None
    if counts is not None:
        is_prose = float(counts["level"].head(1000).str.count_matches(" ").mean()) >= 3  # type: ignore[arg-type]
        if (counts["count"] == 1).sum() > (0.5 if is_prose else 0.8) * present:
            return "free text" if is_prose else "an identifier"
    elif values.dtype.is_numeric() and _NAMES_AN_ID.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", values.name)):
        is_whole = values.dtype.is_integer() or (values.dtype.is_float() and (values == values.floor()).all())
        return "an identifier" if is_whole and values.n_unique() > 0.9 * present else None
    return None
