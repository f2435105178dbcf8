"""Usual matrices skip scikit-learn's check. They must come out of ours just as they would out of that."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.utils.validation import validate_data

from glassnet import MLPRegressor
from glassnet.estimators.inputs import as_dense

WHOLE = np.array([[1, 0, 3], [0, 5, 120]])
NAMES = ["a", "b", "c"]
FRAME = pd.DataFrame(WHOLE, columns=NAMES)
DTYPES = [
    "float64",
    "float32",
    "float16",
    "int64",
    "uint8",
    "bool",
    ">f8",
    ">i4",
    "O",
    "U3",
    "complex",
    "m8[s]",
]

QUICK = {
    "floats": WHOLE / 7,
    "integers": WHOLE,
    "list": WHOLE.tolist(),
    "list of float32 rows": list(WHOLE.astype("float32")),
    "mixed list": [(True, 2, 3.5)],
    "sparse": sparse.csr_array(WHOLE / 7),
    "sparse counts": sparse.csr_matrix(WHOLE),
}
INPUTS = QUICK | {dtype: WHOLE.astype(dtype) for dtype in DTYPES}
INPUTS |= {f"pandas {dtype}": FRAME.astype(dtype) for dtype in [*DTYPES[:6], "Int64", "Float32", "category"]}
INPUTS |= {
    "no rows": np.empty((0, 3)),
    "no columns": [[], []],
    "empty list": [],
    "flat": [1.0, 2.0, 3.0],
    "too deep": [WHOLE],
    "too narrow": WHOLE[:, :2],
    "ragged": [[1, 2, 3], [4]],
    "a gap": [[1, None, 3]],
    "NaN": [[1, np.nan, 3]],
    "a word": [[1, "two", 3]],
    "a huge integer": [[1, 10**30, 3]],
    "masked": np.ma.masked_equal(WHOLE, 5),
    "sparse float32": sparse.csr_array(WHOLE, dtype="float32"),
    "sparse columns": sparse.csc_array(WHOLE),
    "sparse and narrow": sparse.csr_array(WHOLE[:, :2]),
    "sparse infinity": sparse.csr_array([[0, np.inf, 1]]),
    "pandas mixed": FRAME.astype({"a": "float32", "b": "int8", "c": "float32"}),
    "pandas with a flag": FRAME.astype({"a": "float32", "b": "bool", "c": "float32"}),
    "pandas gap": FRAME.astype("Int64").where(FRAME > 0),
    "pandas reordered": FRAME[NAMES[::-1]],
    "pandas empty": FRAME[:0],
    "Polars": pl.DataFrame(WHOLE, NAMES),
    "Polars float32": pl.DataFrame(WHOLE, NAMES).cast(pl.Float32),
    "Polars gap": pl.DataFrame({"a": [1], "b": pl.Series([None], dtype=pl.Int64), "c": [3]}),
}


def outcome(check, trained_on, X, reset):
    model = MLPRegressor()
    validate_data(model, trained_on)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            rows = check(model, X, reset)
        except (TypeError, ValueError) as error:
            return type(error), str(error).splitlines()[0]
    learned = model.n_features_in_, list(getattr(model, "feature_names_in_", ()))
    return type(rows), rows.dtype, as_dense(rows).tolist(), learned, [str(each.message) for each in caught]


@pytest.mark.parametrize("accept_sparse", ["csr", False])
@pytest.mark.parametrize("name", INPUTS)
def test_values_dtypes_warnings_and_errors_are_scikit_learns(name, accept_sparse):
    def ours(model, X, reset):
        return model._numbers(X, reset, sparse=bool(accept_sparse))

    def theirs(model, X, reset):
        dtypes = np.float64, np.float32
        return validate_data(model, X, reset=reset, accept_sparse=accept_sparse, dtype=dtypes)

    for trained_on in WHOLE, FRAME:
        for reset in False, True:
            given = trained_on, INPUTS[name], reset
            assert outcome(ours, *given) == outcome(theirs, *given)


@pytest.mark.parametrize("name", QUICK)
def test_usual_matrices_take_the_quick_way(name, monkeypatch):
    monkeypatch.delattr("glassnet.estimators.base.validate_data")
    model = MLPRegressor()
    for reset in True, False:
        assert model._numbers(QUICK[name], reset, sparse=True).shape[1] == 3


def test_a_sparse_index_out_of_range_is_refused():
    rows = sparse.csr_array(WHOLE / 7)
    rows.indices[-1] = 3
    with pytest.raises(ValueError, match="indices"):
        MLPRegressor().fit(rows, [0, 1])
