"""JSON Lines, and JSON that holds a list of records or of columns."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, repeat
from typing import Any

import numpy as np
import polars as pl

from glassnet.errors import GlassnetError
from glassnet.tables.reading import limits
from glassnet.tables.reading.grid import Stored
from glassnet.tables.reading.signatures import JSON_REMARK
from glassnet.tables.reading.source import count

_VALUE_START = re.compile(rf"(?:[\s,]|{JSON_REMARK})*+(?=.)")
_HALF_A_PAIR = re.compile(r"\\u[dD](?:[89abAB]..(?!\\u[dD][c-fC-F])|(?<!\\u[dD][89abAB]..\\u[dD])[c-fC-F])")
_ONE_OBJECT = re.compile(r"\s*\{.*\} *\n")
_MANY_LINES, _FIRST_LINES = 1000, 500
_DTYPES: dict[frozenset[type], type[pl.DataType]] = {
    frozenset({bool}): pl.Boolean,
    frozenset({int}): pl.Int64,
    frozenset({float}): pl.Float64,
    frozenset({int, float}): pl.Float64,
    frozenset({str}): pl.String,
}


class Records(Stored):
    unit = "record"
    omits_empty_columns = True


def read_json(text: str, utf8: bytes) -> Records:
    if columns := _regular_lines(text, utf8):
        return Records(columns, ["JSON"])
    try:
        documents = list(_documents(text, utf8))
        records = _records_in(documents[0]) if len(documents) == 1 else documents
        for number, record in enumerate(records, 1):
            if not isinstance(record, dict):
                raise GlassnetError(
                    f'It is JSON, but record {number} is not an object such as {{"x": 1, "y": 2}}.'
                )
        grid = Records(list(_columns(records, [])), ["JSON"])
    except json.JSONDecodeError as error:
        raise GlassnetError(f"Line {error.lineno} is not valid JSON, at character {error.colno}.") from None
    except RecursionError:
        raise GlassnetError("It is JSON that is nested too deeply to be a table.") from None
    except UnicodeEncodeError:
        raise GlassnetError("It is JSON with half of a \\u pair in a text, which is no character.") from None
    if len(documents) == 1 and isinstance(wrapper := documents[0], dict):
        keys = [key for key, part in _lists_of_records(wrapper) if part is records and len(wrapper) > 1]
        grid.notes = [f"Read the records under {key!r}, and nothing else of the JSON object." for key in keys]
    return grid


def _regular_lines(text: str, utf8: bytes) -> list[pl.Series]:
    """Many lines whose keys each keep to one plain type, which Polars parses far quicker. Otherwise nothing."""
    if (
        not _ONE_OBJECT.match(text)
        or (lines := count(b"\n", utf8)) < _MANY_LINES
        or _HALF_A_PAIR.search(text)
    ):
        return []
    for inferred in _FIRST_LINES, None:  # Inferring from every line takes longer than parsing them.
        with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException, json.JSONDecodeError):
            schema = pl.scan_ndjson(utf8, infer_schema_length=inferred).collect_schema()
            fields = list(_flattened(pl.DataFrame(schema=schema)))
            is_plain = all(field.dtype in (pl.Null, *_DTYPES.values()) for field in fields)
            if not is_plain or len(fields) > min(limits.COLUMNS, limits.PARSED_CELLS / lines):
                break
            frame = pl.read_ndjson(utf8, schema=schema)
            columns = {column.name: column for column in _flattened(frame)}
            # Polars has an order of its own for keys that only some records have.
            head = [json.loads(line) for line in islice(io.BytesIO(utf8), _FIRST_LINES) if line.strip()]
            names = [column.name for column in _columns(head, [])]
            has_all = columns.keys() == set(names) and len(names) == len(fields) == len(columns)
            return [columns[name] for name in names] if has_all and _accounts_for(frame, utf8) else []
    return []


def _accounts_for(frame: pl.DataFrame, utf8: bytes) -> bool:
    """Whether it has every key and text of the file.

    Polars silently drops a key that is new or repeated, and rewrites a number among texts.
    """
    slots, values, texts = _tally(frame, frame.height)
    keys, quotes = count(b'":', utf8), count(b'"', utf8)
    if b"\\" in utf8:
        keys, quotes = keys - count(b'\\":', utf8), quotes - count(b'\\"', utf8)
    # A writer puts null for every missing value, or for none.
    has_nulls = values < keys == slots == values + count(b'":null', utf8) + count(b'": null', utf8)
    return (keys == values or has_nulls) and quotes == 2 * (keys + texts)


def _tally(frame: pl.DataFrame, records: int) -> np.ndarray:
    """How many values the records have room for, how many they hold, and how many of those are texts."""
    tally = np.zeros(3, np.int64)
    for values in frame:
        tally += records, values.count(), values.count() * (values.dtype == pl.String)
        if values.dtype == pl.Struct:
            tally += _tally(values.alias("").struct.unnest(), values.count())
    return tally


def _flattened(frame: pl.DataFrame, prefix: str = "") -> Iterator[pl.Series]:
    for values in frame:
        if values.dtype == pl.Struct:
            yield from _flattened(values.alias("").struct.unnest(), f"{prefix}{values.name}.")
        else:
            yield values.alias(prefix + values.name)


def _documents(text: str, utf8: bytes) -> Iterator[Any]:
    # A whole number beyond 64 bits is an id, and keeps its digits.
    has_long_numbers = b"0" * 19 in utf8.translate(bytes.maketrans(b"123456789", b"0" * 9))
    decoder, end = json.JSONDecoder(parse_int=_whole if has_long_numbers else None), 0
    while start := _VALUE_START.match(text, end):
        document, end = decoder.raw_decode(text, start.end())
        yield document


def _whole(digits: str) -> int | str:
    return int(digits) if len(digits) < 19 or (len(digits) < 21 and abs(int(digits)) < 2**63) else digits


def _records_in(document: Any) -> list[Any]:
    """The rows, in any of the ways in which pandas and web services lay them out."""
    if not isinstance(document, dict):
        return document
    parts = list(document.values())
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list) and _are_all(list, rows):
        if any(len(row) != len(names) for row in rows):
            raise GlassnetError('It is JSON whose "data" does not have a cell for each of its "columns".')
        return [dict(zip(map(str, names), row, strict=True)) for row in rows]
    if len(lists := list(_lists_of_records(document))) > 1:
        raise GlassnetError("It is JSON with several lists of records. Give each table its own file.")
    if lists:
        return lists[0][1]
    if _are_all(list, parts) and len(set(map(len, parts))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if not _are_all(dict, parts):
        return [document]
    if all(map(str.isdecimal, document)) != (is_by_column := all(map(str.isdecimal, parts[0]))):
        index = dict.fromkeys(key for part in parts for key in part)
        return (
            [{name: document[name].get(key) for name in document} for key in index] if is_by_column else parts
        )
    raise GlassnetError("It is JSON whose keys may be rows or columns. Save it as a list of records.")


def _lists_of_records(document: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    for key, part in document.items():
        if isinstance(part, list) and _are_all(dict, part):
            yield key, part
        elif isinstance(part, dict) and key != "schema":  # A Table Schema lists its fields as records.
            yield from _lists_of_records(part)


def _are_all(kind: type, values: list[Any]) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _columns(records: list[dict[str, Any]], all_keys: list[str], prefix: str = "") -> Iterator[pl.Series]:
    """An object inside a record gives columns such as "address.town". A list stays JSON text."""
    keys = dict.fromkeys(chain.from_iterable(records))
    all_keys += keys
    limits.check(len(all_keys), limits.COLUMNS, "columns")
    limits.check(len(all_keys) * len(records), limits.PARSED_CELLS, "cells")
    for key in keys:
        values = list(map(dict.get, records, repeat(key)))
        kinds = frozenset(map(type, values)) - {type(None)}
        if kinds == {dict}:
            yield from _columns([value or {} for value in values], all_keys, f"{prefix}{key}.")
        elif kinds in _DTYPES:
            yield pl.Series(prefix + key, values, dtype=_DTYPES[kinds], strict=False)
        else:
            yield pl.Series(prefix + key, list(map(as_text, values)), dtype=pl.String)


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)
