import numpy as np
import pytest
import scipy.sparse

import glassnet
from glassnet.checks import all_finite
from glassnet.errors import RowError

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(50, 20, (1100, 3))
Y = np.column_stack([X[:, 0] * X[:, 1], X[:, 2]])


@pytest.fixture
def small_chunks(monkeypatch):
    """For models that have not yet predicted."""
    return lambda: monkeypatch.setattr("glassnet.model.fitted._VALUES_PER_CHUNK", 0)


@pytest.mark.parametrize(
    ("model", "y", "methods"),
    [
        (glassnet.MLPRegressor(max_iter=2, random_state=0), Y, "predict jacobian"),
        (
            glassnet.MLPClassifier(max_iter=2, random_state=0),
            np.array([*"abcd"] * 275),
            "predict predict_proba",
        ),
        (glassnet.PolynomialRegressor(1), Y[:, 0], "predict jacobian"),
        (glassnet.PolynomialRegressor(3, interactions=True), Y, "predict jacobian predict_interval"),
    ],
)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_chunks_change_no_answer(model, y, methods, dtype, small_chunks, monkeypatch):
    def answers():
        model.fit(rows := X.astype(dtype), y)
        return [getattr(model, name)(rows) for name in methods.split()]

    whole = answers()
    small_chunks()
    chunked = answers()
    assert model._model.chunk_rows < len(X) / 4
    np.testing.assert_array_equal(chunked[0], whole[0], strict=True)
    for given, expected in zip(chunked[1:], whole[1:], strict=True):
        np.testing.assert_allclose(given, expected, atol=1e4 * np.finfo(dtype).eps)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    np.testing.assert_equal(answers(), chunked)


@pytest.mark.parametrize("trained_on", [np.array, scipy.sparse.csr_array])
def test_sparse_rows_get_the_answers_of_dense_ones(trained_on, small_chunks):
    small_chunks()
    model = glassnet.MLPRegressor(max_iter=2, random_state=0).fit(trained_on(X), Y)
    np.testing.assert_allclose(model.predict(scipy.sparse.csr_array(X)), model.predict(X), rtol=1e-10)


def test_a_fault_in_a_later_chunk_is_found_and_placed(small_chunks):
    small_chunks()
    rows, curve = X.copy(), glassnet.PolynomialRegressor(3).fit(X, Y)
    rows[[700, 1000], 1] = 1e200
    for method in curve.predict, curve.jacobian:
        with pytest.raises(RowError, match="overflows") as caught:
            method(rows)
        assert caught.value.row == 700
    rows[700, 1] = np.inf  # tanh would make a likely answer of it.
    with pytest.raises(ValueError, match="infinity"):
        glassnet.MLPRegressor(activation="tanh", max_iter=1).fit(X, Y).predict(rows)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("fault", [np.nan, np.inf, -np.inf])
def test_a_large_array_is_finite_even_if_its_sum_is_not(dtype, fault):
    values = np.full((400, 600), np.finfo(dtype).max, dtype)[:, ::2]
    assert all_finite(values)
    values[:] = 1
    values[-1, -1] = fault
    assert not all_finite(values)
