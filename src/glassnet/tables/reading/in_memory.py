"""A frame that is in memory already. Its text is read as a file's would be, and its other columns stay as they are."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.model.columns import Column, Kind
from glassnet.tables.cells import Cells
from glassnet.tables.frames import nameless
from glassnet.tables.reading.columns import is_flat, stored_kind
from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.grid import Frame
from glassnet.tables.reading.names import distinct_names, find_column
from glassnet.tables.reading.options import ReadOptions
from glassnet.tables.reading.reader import GridReading, Reading
from glassnet.tables.rezoning import rezoned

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
    reading = Reading(kept, names, types, options.missing, written=frame)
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
    part = read_as(
        pl.DataFrame([frame[name] for name in unread]),
        {name: known[name] for name in unread if name in known},
        replace(options, types={name: types[name] for name in unread if name in types}, drop=()),
    )
    typed = pl.DataFrame(kept.to_dict() | part.frame.to_dict())
    return replace(reading, frame=typed, notes=part.notes, spellings=part.spellings, aliases=part.aliases)


def read_as(frame: pl.DataFrame, known: Mapping[str, Column], options: ReadOptions = _DEFAULTS) -> Reading:
    """Read every column, as the model that `known` comes from did. Moments keep their zones."""
    tidy = dict(zip(frame.columns, distinct_names(frame.columns), strict=True))
    part = GridReading(
        Frame(pl.DataFrame({key: frame[name] for name, key in tidy.items()})),
        replace(options, types={tidy[name]: kind for name, kind in options.types.items()}),
        Expected(replace(column, name=tidy[name]) for name, column in known.items()),
    )
    return Reading(
        pl.DataFrame(
            {name: rezoned(part.frame[key], frame[name], known.get(name)) for name, key in tidy.items()}
        ),
        frame.columns,
        notes=part.notes,
        spellings={name: part.spellings[key] for name, key in tidy.items() if key in part.spellings},
        aliases={name: part.aliases[key] for name, key in tidy.items() if key in part.aliases},
    )


def kind_of(values: pl.Series) -> Kind:
    if (dtype := values.dtype).is_numeric():
        return "number"
    if not is_flat(values):
        raise GlassnetError(
            f"Column {values.name!r} holds {dtype} values, which a table model cannot use. Drop it."
        )
    return "number" if dtype in (pl.Duration, pl.Null) else stored_kind(values) or "category"


def suits(column: Column, values: pl.Series | Cells) -> bool:
    """Whether the values can be encoded for this column as they are."""
    if isinstance(values, Cells):
        kinds = {column.kind, values.kind or column.kind}
    else:
        kinds = {column.kind, kind_of(values)} if values.count() else {column.kind}
    return column.kind in ("category", "text") or len(kinds) == 1 or kinds == {"number", "boolean"}


def _is_text(values: pl.Series) -> bool:
    return values.dtype in (pl.String, pl.Categorical, pl.Enum)


def _holds_codes(values: pl.Series) -> bool:
    """Repeated strings of digits are codes: whoever made the frame had the choice of a number type."""
    values = nameless(values)
    return (
        values.dtype == pl.String
        and values.head(100).str.contains(r"^\d+$").all()
        and values.str.contains(r"^\d+$").all()
        and 2 * values.n_unique() <= len(values)
    )
