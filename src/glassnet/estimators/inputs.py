"""Rows and labels as scikit-learn would take them, with a quicker way for the usual ones."""

from contextlib import suppress
from enum import Enum
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from glassnet.arrays import Array, Rows
from glassnet.tables.cells import is_instance, is_missing

FLOATS = np.float64, np.float32


def as_usual_matrix(X: Any, sparse: bool, names: Array | None) -> Rows | None:
    """X as floats, if it is an array, a list of rows, a CSR matrix or a frame that can draw no complaint."""
    keeps_float32 = hasattr(X, "dtype") or hasattr(X, "iloc")  # scikit-learn widens lists and Polars frames.
    if names is not None:
        if not (hasattr(X, "to_numpy") and list(getattr(X, "columns", ())) == names.tolist()):
            return None
        X = X.to_numpy()
    elif type(X) is list:
        with suppress(ValueError):  # Its rows differ in length.
            X = np.array(X)
    is_matrix = type(X) is np.ndarray or (sparse and scipy.sparse.issparse(X) and X.format == "csr")
    if not (is_matrix and X.ndim == 2 and all(X.shape)):
        return None
    if X.dtype in FLOATS:
        return X if keeps_float32 else X.astype(float, copy=False)
    return X.astype(float) if X.dtype.kind in "biu" else None


def as_dense(rows: Rows) -> Array:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


def require_rows(rows: int, target_rows: int) -> None:
    if rows != target_rows:
        raise ValueError(f"Found input variables with inconsistent numbers of samples: {[rows, target_rows]}")


def as_labels(y: Any, rows: int) -> tuple[Array, Array]:
    """Check class labels. Return the distinct ones in order, and each row's place among them."""
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU"):
        is_mixed = isinstance(y, list) and len(set(map(type, y))) > 1  # NumPy would make 1 and "a" both text.
        y = column_or_1d(np.array(y, object) if is_mixed else _unwrapped(y), warn=True)
        if y.dtype.kind in "OmM" and any(missing := list(map(is_missing, y))):
            raise ValueError(f"y has no label in row {missing.index(True)}.")
        if y.dtype == object:
            require_rows(rows, len(y))
            return _object_labels(y.tolist())
        check_classification_targets(y)
    require_rows(rows, len(y))
    labels = np.unique(y)
    return labels, labels.searchsorted(y)


def _unwrapped(y: Any) -> Any:
    """scikit-learn would make floats of pandas' own booleans and integers."""
    return y.to_numpy() if is_instance(y, "pandas", "Series") else y


def _object_labels(y: list[Any]) -> tuple[Array, Array]:
    """Labels of any hashable type. They become an ordinary array where that leaves them as they are."""
    try:
        distinct = sorted(set(y), key=lambda label: (type(label).__name__, str(label)))
    except TypeError as error:
        raise ValueError(f"Unknown label type: a label must be hashable ({error}).") from None
    with suppress(TypeError):  # They have no order of their own.
        distinct = sorted(distinct)
    places = {label: place for place, label in enumerate(distinct)}
    codes = np.fromiter(map(places.__getitem__, y), np.intp, len(y))
    if all(type(label) in (str, np.str_) for label in distinct):
        return np.array(distinct), codes
    if all(
        isinstance(label, int | float | np.number | np.bool_) and not isinstance(label, Enum)
        for label in distinct
    ):
        check_classification_targets(np.array(y))
        return np.array(distinct), codes
    return np.fromiter(distinct, object), codes
