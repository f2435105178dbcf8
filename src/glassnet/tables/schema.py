"""Deciding what each column is, and which are of no use."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.model.columns import Column
from glassnet.tables.frames import nameless
from glassnet.tables.reading import Expected, Reading
from glassnet.tables.reading.in_memory import kind_of, read_frame
from glassnet.tables.reading.missing import CERTAIN
from glassnet.tables.reading.names import are_positions

MANY_LEVELS, MOST_LEVELS = 30, 10_000
COMMON = 20  # The rows of a level that speaks for itself.

_NAMES_AN_ID = re.compile(
    r"(^|[\W_])(id|idx|index|key|uuid|rowid|row|no|nr|number|serial|unnamed: \d+)\W*$", re.I
)
_SPACES_IN_PROSE, _SPACES_IN_A_DOCUMENT = 3, 12
_FEWEST_ROWS_TO_JUDGE, _FEWEST_TO_POOL = 10, 50


def choose_columns(
    offered: Sequence[pl.Series], reading: Reading, level_counts: Mapping[str, pl.DataFrame]
) -> tuple[list[Column], dict[str, str]]:
    """Return the useful columns, and why each other one is left out. `level_counts` are those known already."""
    columns, left_out = [], {}
    for values in offered:
        column, counts = as_column(values, reading), None
        values = nameless(values).fill_nan(None).alias(values.name) if values.dtype.is_float() else values
        if column.kind == "category":
            counts = level_counts[values.name] if values.name in level_counts else count_levels(values)
            counts = counts.sort("count", "level", descending=[True, False])
        # Under a blank first name, R and pandas write the rows' numbers.
        title = "index" if values.name == "#1" and not are_positions(reading.names) else values.name
        reason = _reason_to_leave_out(values.alias(title), counts, values.name in reading.declared)
        if reason == "free text" or (not reason and reading.declared.get(values.name) == "text"):
            columns.append(replace(column, kind="text", gaps=tuple(sorted({"NA", *CERTAIN}))))
        elif reason:
            left_out[values.name] = reason
        elif counts is None:
            columns.append(column)
        else:
            levels, aliases = _levels(counts.drop_nulls()), reading.aliases.get(values.name, {})
            known = set(levels)
            words = {"NA", *CERTAIN, *column.markers} | {alias for alias in aliases if not aliases[alias]}
            gaps = tuple(sorted(words - known)) if counts["level"].has_nulls() else ()
            aliases = {alias: aliases[alias] for alias in sorted(aliases) if aliases[alias] in known}
            columns.append(replace(column, levels=levels, aliases=aliases, gaps=gaps))
    return columns, left_out


def as_column(values: pl.Series, reading: Reading) -> Column:
    """How to read more values as these were read."""
    spelling, zone = reading.spellings.get(values.name), getattr(values.dtype, "time_zone", None)
    column = Column(
        values.name,
        kind_of(values),
        (),
        spelling,
        markers=reading.markers,
        zone=None if zone == "UTC" else zone,
    )
    for marker in reading.markers if column.kind == "date" else ():
        with suppress(GlassnetError):  # A date that comes as one is known only by its ISO form.
            cell = pl.DataFrame({"x": [marker]})
            date = read_frame(
                cell, expected=Expected([Column("x", "date", spelling=column.spelling)])
            ).frame.item()
            if date and not marker.lstrip("-").isdecimal() and str(date) not in column.markers:
                column = replace(column, markers=(*column.markers, str(date)))
    return column


def count_levels(values: pl.Series) -> pl.DataFrame:
    """Each "level" and its "count". Null is among them."""
    return values.alias("level").value_counts().cast({"level": pl.String, "count": pl.Int64})


def holds_words(values: pl.Series) -> bool:
    """Rather than codes, whose digits may give away no more than the order of a sorted file."""
    some = nameless(values).drop_nulls().head(1000).cast(pl.String).str
    return some.count_matches(r"\pL").sum() > 3 * some.count_matches(r"\d").sum() and not _names_an_id(
        values.name
    )


def _names_an_id(name: str) -> bool:
    return bool(_NAMES_AN_ID.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def _levels(counts: pl.DataFrame) -> tuple[str, ...]:
    """If many levels are seen just once, they join the unknown level: one row says too little of a level.

    Many levels stay in order of their counts, so that a model may learn just the first of them.
    """
    common = counts.filter(pl.col("count") > 1)
    common = common if len(counts) - len(common) >= _FEWEST_TO_POOL else counts
    levels = common["level"].head(MOST_LEVELS)
    return tuple(levels if len(levels) >= MANY_LEVELS else levels.sort())


def _reason_to_leave_out(values: pl.Series, counts: pl.DataFrame | None, wanted: bool) -> str | None:
    present, rows = values.count(), len(values)
    if counts is not None:
        rows, counts = int(counts["count"].sum()), counts.drop_nulls()
        present = int(counts["count"].sum())
    if not present:
        return "empty"
    if present == rows and (values.min() == values.max() if counts is None else len(counts) == 1):
        return "constant"
    if wanted or present < _FEWEST_ROWS_TO_JUDGE:
        return None
    if counts is not None:
        spaces = float(counts["level"].head(1000).str.count_matches(" ").mean())  # type: ignore[arg-type]
        is_prose = spaces >= _SPACES_IN_PROSE
        if spaces >= _SPACES_IN_A_DOCUMENT and len(counts) >= MANY_LEVELS:  # As levels, they would be saved.
            return "free text"
        if (counts["count"] == 1).sum() > (0.5 if is_prose else 0.8) * present:
            return "free text" if is_prose or holds_words(values) else "an identifier"
    elif values.dtype.is_numeric() and _names_an_id(values.name):
        values = nameless(values)
        is_whole = values.dtype.is_integer() or (values.dtype.is_float() and (values == values.floor()).all())
        return "an identifier" if is_whole and values.n_unique() > 0.9 * present else None
    return None
