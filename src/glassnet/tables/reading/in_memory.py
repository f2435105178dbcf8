"""A frame that is in memory already. Its text is read as a file's would be, and its other columns stay as they are."""

from dataclasses import replace

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.model.columns import Column, Kind
from glassnet.tables.reading.columns import stored_kind
from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.grid import Frame
from glassnet.tables.reading.names import distinct_names, find_column
from glassnet.tables.reading.options import ReadOptions
from glassnet.tables.reading.reader import GridReading, Reading

_DEFAULTS = ReadOptions()
_CATEGORY: Kind = "category"


def read_frame(
    frame: pl.DataFrame, options: ReadOptions = _DEFAULTS, expected: Expected | None = None
) -> Reading:
    """With a model's `expected` columns, only those are read, and only if they are of another kind."""
    names = frame.columns
    types = {find_column(str(name), names): kind for name, kind in options.types.items()}
    dropped = {find_column(name, names) for name in options.drop}
    kept = pl.DataFrame([column for column in frame if column.name not in dropped]) if dropped else frame
    reading = Reading(kept, names, types.keys(), options.missing, written=frame)
    known = expected.columns_among(names) if expected else {}
    if expected:
        unread = [name for name, column in known.items() if not suits(column, frame[name])]
    else:
        types = dict.fromkeys([column.name for column in kept if _holds_codes(column)], _CATEGORY) | types
        unread = [
            column.name for column in kept if options.missing or column.name in types or _is_text(column)
        ]
    if not unread or not (expected or frame.height):
        return reading

    tidy = dict(zip(unread, distinct_names(unread), strict=True))  # The reader would tidy the names itself.
    part = GridReading(
        Frame(pl.DataFrame({tidy[name]: frame[name] for name in unread})),
        replace(options, types={tidy[name]: types[name] for name in unread if name in types}, drop=()),
        Expected(replace(known[name], name=tidy[name]) for name in unread if name in known),
    )
    return replace(
        reading,
        frame=kept.with_columns(part.frame[tidy[name]].alias(name) for name in unread),
        notes=part.notes,
        spellings={name: part.spellings[key] for name, key in tidy.items() if key in part.spellings},
        aliases={name: part.aliases[key] for name, key in tidy.items() if key in part.aliases},
    )


def kind_of(values: pl.Series) -> Kind:
    dtype = values.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        raise GlassnetError(
            f"Column {values.name!r} holds {dtype} values, which a table model cannot use. Drop it."
        )
    return "number" if dtype in (pl.Duration, pl.Null) else stored_kind(values) or "category"


def suits(column: Column, values: pl.Series) -> bool:
    """Whether the values can be encoded for this column as they are."""
    kinds = {column.kind, kind_of(values)}
    return (
        column.kind == "category" or len(kinds) == 1 or kinds == {"number", "boolean"} or not values.count()
    )


def _is_text(values: pl.Series) -> bool:
    return values.dtype in (pl.String, pl.Categorical, pl.Enum)


def _holds_codes(values: pl.Series) -> bool:
    """Repeated strings of digits are codes: whoever made the frame had the choice of a number type."""
    return (
        values.dtype == pl.String
        and values.head(100).str.contains(r"^\d+$").all()
        and values.str.contains(r"^\d+$").all()
        and 2 * values.n_unique() <= len(values)
    )
