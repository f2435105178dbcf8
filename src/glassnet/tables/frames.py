"""Users' tables, of whatever library, as Polars frames."""

import sys
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from glassnet.errors import GlassnetError
from glassnet.model.columns import numbered_names

_MOST_COPIED = 1 << 22


def as_frame(X: Any) -> pl.DataFrame:
    """Take pandas, Polars, Arrow, an array, a dict of columns or of one row's values, or a list of such rows.

    Columns that have no names are called "#1", "#2", ...
    """
    if isinstance(X, pl.DataFrame | pl.LazyFrame):
        return X.collect() if isinstance(X, pl.LazyFrame) else X
    if _is_pandas(X, "DataFrame"):
        names = (
            numbered_names(X.shape[1])
            if list(X.columns) == list(range(X.shape[1]))
            else list(map(str, X.columns))
        )
        columns = [column for _, column in X.items()]
    elif isinstance(X, Mapping):
        names, columns = (
            list(map(str, X)),
            [[value] if np.ndim(value) == 0 else value for value in X.values()],
        )
    elif isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return as_frame(
            {name: [row.get(name) for row in X] for name in {name: None for row in X for name in row}}
        )
    elif hasattr(X, "__arrow_c_stream__") and not hasattr(X, "dtype"):
        return pl.DataFrame(X)
    else:
        array = _as_array(X)
        names, columns = numbered_names(array.shape[1]), list(array.T)
    if len(set(names)) < len(names):
        raise GlassnetError(f"Two columns are named {max(names, key=names.count)!r}. Rename one.")
    series = [as_series(column).alias(name) for name, column in zip(names, columns, strict=True)]
    if len(lengths := {len(column) for column in series}) > 1:
        raise GlassnetError(f"The columns have different lengths: {sorted(lengths)}.")
    return pl.DataFrame(series)


def is_large_array(X: Any) -> bool:
    """An array of numbers that should become a frame a slice at a time, because Polars would copy it."""
    return isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf" and X.size > _MOST_COPIED


def as_series(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if _is_pandas(values, "Series"):
        if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
            return as_series(values.to_numpy())
        if values.dtype.kind == "M":
            return as_series(
                values.dt.tz_convert(None) if getattr(values.dt, "tz", None) else values.astype("M8[us]")
            )
        codes, distinct = values.factorize()  # Polars would need PyArrow to take pandas' own types.
        series = _from_objects([*distinct, None]).gather(codes)
        return series.cast(pl.String).cast(pl.Categorical) if values.dtype.name == "category" else series
    if isinstance(values, np.ndarray) and values.dtype.kind == "c":
        raise GlassnetError("Complex data not supported.")
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufmM":
        return pl.Series(values.astype(f"{values.dtype.kind}8[us]") if values.dtype.kind in "mM" else values)
    return _from_objects(list(values))


def _from_objects(values: list[Any]) -> pl.Series:
    values = [
        None if _is_missing(value) else value.item() if isinstance(value, np.generic) else value
        for value in values
    ]
    kinds = {type(value) for value in values} - {type(None)}
    if len(kinds) > 1 and all(issubclass(kind, Real) for kind in kinds):
        return pl.Series(values, dtype=pl.Float64, strict=False)
    series = pl.Series(values, strict=False) if len(kinds) <= 1 else None
    if series is None or series.dtype == pl.Object or series.dtype.is_nested():
        return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
    return series


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _as_array(X: Any) -> np.ndarray:
    if hasattr(X, "toarray"):
        raise TypeError(
            "Table models take no sparse matrix. Call .toarray(), or use MLPClassifier or MLPRegressor."
        )
    array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if not array.ndim and array.dtype == object:
        raise GlassnetError(f"Expected a table, but got {type(X).__name__}.")
    if array.ndim != 2:
        raise GlassnetError(
            f"Expected rows and columns, but got an array of shape {array.shape}. Reshape your data."
        )
    if not array.shape[1]:
        raise GlassnetError(
            f"Found array with 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    return array


def _is_pandas(value: Any, kind: str) -> bool:
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))
