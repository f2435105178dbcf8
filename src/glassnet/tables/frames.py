"""Users' tables, of whatever library, as named columns and as Polars frames."""

from collections.abc import Collection, Mapping, Sized
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from glassnet.errors import GlassnetError
from glassnet.forking import is_polars_stranded, require_polars
from glassnet.model.columns import numbered_names
from glassnet.tables.cells import as_cells, is_instance, is_pandas_array

_MOST_COPIED = 1 << 22


def as_frame(X: Any, known: Collection[str] = ()) -> pl.DataFrame:
    """Take pandas, Polars, Arrow, an array, a dict of columns or of one row's values, or a list of such rows.

    Columns that have no names are called "#1", "#2", ... `known` are the names that a model has for its columns.
    """
    if isinstance(X, pl.DataFrame):
        return X
    series = [as_series(column).alias(name) for name, column in named_columns(X, known).items()]
    require_one_length(series)
    return pl.DataFrame(series)


def named_columns(X: Any, known: Collection[str] = ()) -> dict[str, Any]:
    """The columns of whatever `as_frame` takes, each still in its own library's form."""
    if hasattr(type(X), "toarray"):  # One kind is a dict too.
        raise TypeError(
            "Table models take no sparse matrix. Call .toarray(), or use MLPClassifier or MLPRegressor."
        )
    if isinstance(X, pl.DataFrame):
        names, columns = X.columns, X.get_columns()
    elif is_instance(X, "pandas", "DataFrame"):
        names, columns = _names(X.columns.tolist(), known, True), _pandas_columns(X)
    elif isinstance(X, Mapping):
        names, columns = _names(list(X), known, False), [_as_column(value) for value in X.values()]
    elif isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        labels = dict.fromkeys(chain.from_iterable(X))
        return named_columns({label: [row.get(label) for row in X] for label in labels}, known)
    elif hasattr(X, "to_pydict") and is_polars_stranded():
        return named_columns(X.to_pydict(), known)
    elif isinstance(X, pl.LazyFrame) or (hasattr(X, "__arrow_c_stream__") and not hasattr(X, "dtype")):
        require_polars(f"A {type(X).__name__}")
        return named_columns(X.collect() if isinstance(X, pl.LazyFrame) else pl.DataFrame(X))
    else:
        array = _as_array(X)
        names, columns = numbered_names(array.shape[1]), list(array.T)
    if len(set(names)) < len(names):
        raise GlassnetError(f"Two columns are named {max(names, key=names.count)!r}. Rename one.")
    return dict(zip(names, columns, strict=True))


def only_row(X: Any) -> Mapping[Any, Any] | None:
    """The values by column, if X may be a single row."""
    if isinstance(X, Mapping):
        return X
    if isinstance(X, pl.DataFrame):
        return X.row(0, named=True) if X.height == 1 else None
    if is_instance(X, "pandas", "DataFrame") and len(X) == 1:
        row = dict(zip(labels := X.columns.tolist(), X.to_numpy(object)[0].tolist(), strict=True))
        return row if len(row) == len(labels) else None
    return X[0] if isinstance(X, list) and len(X) == 1 and isinstance(X[0], Mapping) else None


def sliceable(values: Any) -> Any:
    """A column in a form whose slices are by position, and cheap. None if that is not known to hold."""
    if is_instance(values, "pandas", "Series"):
        return values.values if isinstance(values.dtype, np.dtype) else values.array
    return values if isinstance(values, np.ndarray | list) or is_pandas_array(values) else None


def require_one_length(columns: Collection[Sized]) -> None:
    if len(lengths := set(map(len, columns))) > 1:
        raise GlassnetError(f"The columns have different lengths: {sorted(lengths)}.")


def has_numbered_columns(X: Any) -> bool:
    """Whether its columns' names depend on those that the model knows."""
    labels = X if isinstance(X, Mapping) else X.columns if is_instance(X, "pandas", "DataFrame") else ()
    return len(labels) > 0 and all(str(label).isdecimal() for label in labels)


def nameless(values: pl.Series) -> pl.Series:
    """Polars runs most of a Series' methods on the column of its name, and takes a name like ^a$ for a pattern."""
    return values.alias("")


def is_large_array(X: Any) -> bool:
    """An array of numbers that should become a frame a slice at a time, because Polars would copy it."""
    return isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf" and X.size > _MOST_COPIED


def as_series(values: Any) -> pl.Series:
    """It starts no query, so it is safe after a fork."""
    if isinstance(values, pl.Series):
        return values
    cells = as_cells(values)
    if cells.values.dtype == object:
        is_long_integer = len(cells.values) and isinstance(cells.values[0], int)
        series = pl.Series(cells.labels() if is_long_integer else cells.values.tolist(), strict=False)
    elif cells.is_category and cells.values.dtype.kind == "m":
        series = pl.Series(cells.labels(), dtype=pl.String)
    else:
        series = pl.Series(cells.values)
    if cells.codes is not None:
        series = (
            series.append(pl.Series([None]).cast(series.dtype)).rechunk().gather(cells.codes.astype(np.int64))
        )
    series = series.cast(pl.Datetime("us", cells.zone)) if cells.zone else series
    return series.cast(pl.String).cast(pl.Categorical) if cells.is_category else series


def _pandas_columns(X: Any) -> list[Any]:
    """Making a Series of each would take longer than predicting a hundred rows, but the other way is private."""
    if hasattr(type(X), "_iter_column_arrays"):
        return list(X._iter_column_arrays())
    return [column for _, column in X.items()]


def _names(labels: list[Any], known: Collection[str], has_default: bool) -> list[str]:
    """Labels 0, 1, ... may be names, or stand for "#1", "#2", ... They follow the model in that."""
    names = list(map(str, labels))
    if not all(map(str.isdecimal, names)):
        return names
    numbered = [f"#{int(name) + 1}" for name in names]
    for spelling in (names, numbered) if known else ():
        if set(spelling) <= set(known) or set(spelling) >= set(known):
            return spelling
    return numbered if has_default and labels == list(range(len(labels))) else names


def _as_column(value: Any) -> Any:
    is_one = isinstance(value, str | bytes | Mapping | set) or not hasattr(value, "__len__")
    return [value] if is_one else value.reshape(1) if getattr(value, "ndim", 1) == 0 else value


def _as_array(X: Any) -> np.ndarray:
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
