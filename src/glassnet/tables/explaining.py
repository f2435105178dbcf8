"""Explaining the rows of a table, and giving their values back as their owner would write them."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from glassnet.arrays import Array
from glassnet.model.columns import Column
from glassnet.model.explanation import offered_names
from glassnet.tables.cells import as_cells
from glassnet.tables.encoding import texts_by_row
from glassnet.tables.frames import named_columns
from glassnet.tables.predicting import Predictor
from glassnet.text import cell

_EPOCH, _DAY = datetime(1970, 1, 1), 86_400


def own_values(predictor: Predictor, table: Any, raw: Array) -> dict[str, Array]:
    """Each used column's values. Labels come from the table, as `raw` has lost texts and new levels."""
    expected = predictor.encoder.expected
    given = named_columns(table, expected.layouts[0])
    found, values = expected.match(list(given)), {}
    for place, column in enumerate(predictor.model.columns):
        values[column.name] = decoded(column, raw[:, place])
        if column.kind in ("category", "text"):
            texts = texts_by_row(given[found[column.name]], column)
            is_lost = np.equal(values[column.name], None)  # type: ignore[call-overload]
            values[column.name][is_lost] = _with_gaps_named(texts[is_lost])
    return values


def offered_values(predictor: Predictor, table: Any, raw: Array) -> Array:
    """The (rows, offered columns) values. A column that the model leaves out need not be in the table."""
    given, used = named_columns(table, predictor.expected.layouts[0]), own_values(predictor, table, raw)
    names = offered_names(predictor.model)
    return side_by_side({name: used[name] if name in used else _unused(given, name, raw) for name in names})


def side_by_side(values: Mapping[str, Array]) -> Array:
    return np.column_stack(list(values.values()))


def decoded(column: Column, raw: Array) -> Array:
    """Numbers stay floats. The rest become objects, with None for a gap, a text or a level that is not known."""
    if column.kind == "number":
        return raw
    distinct, places = np.unique(raw, return_inverse=True)
    return np.array([_decoded(column, value) for value in distinct.tolist()], object)[places]


def _decoded(column: Column, value: float) -> object:
    if value != value or column.kind == "text":
        return None
    if column.kind == "category":
        return column.levels[int(value)] if value < len(column.levels) else None
    if column.kind == "boolean":
        return bool(value)
    with suppress(OverflowError):
        moment = _EPOCH + timedelta(seconds=value)
        if column.kind == "time":
            return moment.time()
        if column.zone:
            return datetime.fromtimestamp(value, ZoneInfo(column.zone))
        return moment if value % _DAY else moment.date()
    return value


def _unused(given: Mapping[str, Any], name: str, raw: Array) -> Array:
    if name not in given:
        return np.full(len(raw), np.nan)
    if (cells := as_cells(given[name])).values.dtype.kind in "biuf":
        return cells.floats()
    return _with_gaps_named(texts_by_row(given[name], Column(name, "text")))


def _with_gaps_named(texts: Array) -> Array:
    """SHAP's plots sort a column's labels, so a gap among them has to be text too."""
    return np.where(texts == "", cell(None), texts)
