"""One column of any library's, in NumPy. Nothing here starts a Polars query, unless it is given a long Series."""

import sys
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import compress, count
from numbers import Real
from types import NoneType
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.errors import GlassnetError
from glassnet.forking import is_polars_stranded
from glassnet.model.columns import Kind
from glassnet.tables.zones import spread, to_utc, zone_of

_FEW_ROWS = 1000  # Below this, a loop in Python beats the libraries' set-up.
_VARIED = 0.99  # With this share of its first rows distinct, a column has too few repeats to look for.
_KINDS: dict[str, Kind] = {"b": "boolean", "M": "date"}
_PLAIN = {NoneType, bool, int, float, date, datetime, time, timedelta}
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_SECOND = np.timedelta64(1, "s")


@dataclass(frozen=True)
class Cells:
    """`values` are booleans, numbers, moments or durations, or else objects of one type: str, time, Decimal, int."""

    values: Array
    # Each row's place in `values`, or -1 if it has none. None: a value for each row.
    codes: Array | None = None
    zone: str | None = None  # The moments are then in UTC.
    is_category: bool = False

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    def __getitem__(self, rows: slice) -> "Cells":
        if self.codes is None:
            return replace(self, values=self.values[rows])
        if len(codes := self.codes[rows]) >= len(self.values):
            return replace(self, codes=codes)
        used, places = np.unique(np.append(codes, -1), return_inverse=True)
        return replace(self, values=self.values[used[1:]], codes=places[:-1] - 1)

    @property
    def kind(self) -> Kind | None:
        """None if there is no value to tell by."""
        if self.values.dtype.kind != "O":
            return _KINDS.get(self.values.dtype.kind, "number")
        if not len(self.values):
            return None
        first = self.values[0]
        return "category" if isinstance(first, str) else "time" if isinstance(first, time) else "number"

    def take(self, codes: Array | None) -> "Cells":
        """These rows, with -1 for a missing one."""
        if codes is None:
            return self
        return replace(self, codes=codes if self.codes is None else np.append(self.codes, -1)[codes])

    def by_row(self, numbers: Array) -> Array:
        """From a number for each of `values`. A missing row gets NaN."""
        return numbers if self.codes is None else np.append(numbers, np.nan)[self.codes]

    def floats(self, zone: str | None = None) -> Array:
        """Numbers as they are, and the rest in seconds. Moments that have no zone are taken to be in this one."""
        values = self.values
        if values.dtype.kind == "M":
            values = (values - np.datetime64(0, "us")) / _SECOND
            values = to_utc(values, zone) if zone and not self.zone else values
        elif values.dtype.kind == "m":
            values = values / _SECOND
        elif self.kind == "time":
            values = np.array(
                [3600 * t.hour + 60 * t.minute + t.second + t.microsecond / 1e6 for t in values]
            )
        return self.by_row(values.astype(float, copy=False))

    def distinct(self) -> "Cells":
        """The same rows, with few repeats among the `values`."""
        if self.values.dtype.kind == "O" or len(self.values) < 16:
            return self
        values, codes = np.unique(self.values, return_inverse=True)
        return replace(self, values=values, codes=codes).take(self.codes)

    def labels(self) -> list[str]:
        """Each of `values` as text."""
        values = self.values / _SECOND if self.values.dtype.kind == "m" else self.values
        if values.dtype.kind == "M":
            return [f"{moment}{'Z' * bool(self.zone)}" for moment in values]
        if values.dtype.kind == "O" and self.kind == "category":
            return values.tolist()
        return list(map(str, values if values.dtype.kind == "f" else values.tolist()))


def as_cells(values: Any, as_labels: bool = False) -> Cells:
    """Take a Series, an array or a list. `as_labels` keeps long integers exact among missing values."""
    if isinstance(values, Cells):
        return values
    if isinstance(values, np.ndarray):
        return _from_array(values)
    if is_instance(values, "polars", "Series"):
        return _from_polars(values, as_labels)
    if is_instance(values, "pandas", "Series") or is_instance(values, "pandas", "Index"):
        return (
            _from_array(values.values) if isinstance(values.dtype, np.dtype) else _from_pandas(values.array)
        )
    if is_pandas_array(values):
        return _from_pandas(values)
    return _from_objects(values.to_pylist() if hasattr(values, "to_pylist") else list(values))


def is_instance(value: Any, library: str, kind: str) -> bool:
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], kind))


def is_pandas_array(value: Any) -> bool:
    return is_instance(value, "pandas.api.extensions", "ExtensionArray")


def is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating | np.datetime64 | np.timedelta64 | Decimal):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _from_array(values: Array) -> Cells:
    dtype = values.dtype
    if dtype.kind == "c":
        raise GlassnetError("Complex data not supported.")
    if values.ndim != 1 or dtype.kind not in "biufmM" or np.ma.isMaskedArray(values):
        return _from_objects(values.tolist())
    if dtype.kind in "mM" and dtype != "M8[D]":
        return Cells(values.astype(f"{dtype.kind}8[us]", copy=False))
    if dtype.kind == "f":
        return Cells(values.astype(np.float32 if dtype.itemsize <= 4 else np.float64, copy=False))
    return Cells(values.astype(dtype.newbyteorder("="), copy=False))


def _from_polars(series: Any, as_labels: bool) -> Cells:
    pl, dtype = sys.modules["polars"], series.dtype
    if dtype in (pl.Date, pl.Datetime, pl.Duration):
        return replace(_from_array(series.to_numpy()), zone=getattr(dtype, "time_zone", None))
    if dtype.is_float():
        return _from_array(series.to_numpy())
    if not as_labels and (dtype.is_numeric() or dtype == pl.Boolean):
        return Cells(series.cast(pl.Float64).to_numpy())
    if len(series) < _FEW_ROWS or dtype == pl.Null or is_polars_stranded():
        return _from_objects(series.to_list())
    if dtype == pl.Time and not as_labels:
        return _from_polars(series.cast(pl.Duration("us")), as_labels)
    series = series.alias("").cast(pl.String)
    if series.head(_FEW_ROWS).n_unique() > _VARIED * _FEW_ROWS:
        is_present = series.is_not_null().to_numpy()
        return Cells(series.drop_nulls().to_numpy()).take(_codes(is_present))
    distinct = series.drop_nulls().unique()
    codes = series.replace_strict(distinct, np.arange(len(distinct)), default=-1, return_dtype=pl.Int64)
    return Cells(np.array(distinct.to_list(), object), codes.to_numpy())


def _from_pandas(array: Any) -> Cells:
    """One of pandas' own kinds of array, which Polars would need PyArrow to take."""
    dtype = array.dtype
    if dtype.name == "category":
        array = array.remove_unused_categories() if len(dtype.categories) > len(array) + 50 else array
        return replace(as_cells(array.categories).take(array.codes), is_category=True)
    if dtype.kind in "mM" and (hasattr(array, "asi8") or hasattr(dtype, "pyarrow_dtype")):
        zone = getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None)
        utc = (
            array.asi8.view(f"{dtype.kind}8[{array.unit}]")
            if hasattr(array, "asi8")
            else array.__arrow_array__()
        )
        sample = array[~array.isna()] if zone else ()
        return replace(_from_array(np.asarray(utc)), zone=zone and zone_of(list(sample[spread(len(sample))])))
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        is_present = ~np.asarray(array.isna())
        return _from_array(array[is_present].to_numpy(dtype.numpy_dtype)).take(_codes(is_present))
    if len(array) < _FEW_ROWS and getattr(dtype, "storage", None) == "pyarrow" and dtype.type is str:
        return _texts(array.__arrow_array__().to_numpy().tolist())
    if len(array) < _FEW_ROWS or dtype.type in (list, dict, np.object_):
        return _from_objects(array.tolist())
    codes, distinct = array.factorize()
    return _from_objects(distinct.tolist()).take(codes)


def _from_objects(values: list[Any]) -> Cells:
    if len(values) >= _FEW_ROWS and type(values[0]) is str:  # The distinct values tell the types sooner.
        with suppress(TypeError):  # One is not hashable.
            if set(map(type, (cells := _texts(values)).values)) == {str}:
                return cells
    types = set(map(type, values))
    if types <= {str, NoneType}:
        return _texts(values)
    if len(types) == 1 and types <= {bool, int, float}:
        return _alike(values, types)
    if types == {str, float}:  # As pandas holds text with gaps.
        return _texts(
            [value if type(value) is str else str(value) if value == value else None for value in values]
        )
    if types <= _PLAIN:
        plain, is_present = values, [value is not None and value == value for value in values]
    else:
        plain = list(map(_plain, values))
        is_present = [value is not None for value in plain]
    present = list(compress(plain, is_present))
    codes = None if len(present) == len(plain) else _codes(np.array(is_present))
    return _alike(present, set(map(type, present))).take(codes)


def _alike(values: list[Any], types: set[type]) -> Cells:
    """Plain values as one type. What has no type in common is text."""

    def are_all(kind: Any) -> bool:
        return all(issubclass(each, kind) for each in types)

    if types == {int}:
        is_short = min(values) >= -(2**63) and max(values) < 2**63
        return Cells(np.array(values, np.int64)) if is_short else Cells(np.array(values, object))
    if types in ({bool}, {time}, {Decimal}):
        return Cells(np.array(values))
    if are_all(str):
        return _texts(list(map(str, values)))
    if are_all(Real | Decimal):
        return Cells(np.array(values, np.float32 if types == {np.float32} else float))
    if are_all(timedelta):
        return Cells(np.array(values, "m8[us]"))
    if types == {date}:
        return Cells((np.array(list(map(date.toordinal, values))) - _EPOCH.toordinal()).astype("M8[D]"))
    if are_all(date):
        zoned = [value for value in values if getattr(value, "tzinfo", None)]
        if not zoned and types == {datetime}:  # NumPy is several times slower at this.
            return Cells(np.array([(value - _EPOCH) // _MICROSECOND for value in values]).astype("M8[us]"))
        if not zoned:
            return Cells(np.array(values, "M8[us]"))
        if len(zoned) == len(values):
            utc = np.array([value.astimezone(UTC).replace(tzinfo=None) for value in values], "M8[us]")
            return Cells(utc, zone=zone_of(values[spread(len(values))]))
    return _texts(list(map(str, values)))


def _texts(values: list[str | None]) -> Cells:
    places = defaultdict[str | None, int](count().__next__, {None: -1})
    codes = np.fromiter(map(places.__getitem__, values), np.intp, len(values))
    return Cells(np.fromiter(places, object)[1:], codes)


def _plain(value: Any) -> Any:
    """Python's own form of a value, and None for a missing one."""
    if type(value) is str:
        return value
    if is_missing(value):
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):  # In nanoseconds, its item would be a bare integer.
        return value.astype(f"{value.dtype.kind}8[us]").item()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Enum):
        return _plain(value.value)
    return value.item() if isinstance(value, np.generic) and type(value) is not np.float32 else value


def _codes(is_present: Array) -> Array | None:
    return None if is_present.all() else np.where(is_present, is_present.cumsum() - 1, -1)
