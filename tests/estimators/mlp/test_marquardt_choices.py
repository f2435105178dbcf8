"""solver="lm" with nothing else set."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import RidgeCV

import glassnet
from glassnet import MLPRegressor

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

X = np.random.default_rng(0).uniform(-1, 1, (700, 6))
Y = np.exp(X[:, 0] * X[:, 1]) + X[:, 2] ** 2  # Three inputs do not matter.
NOISE = np.random.default_rng(1).normal(size=700)


def lm(**settings):
    return MLPRegressor(solver="lm", random_state=0, **settings)


def error(mlp, inputs, truth):
    return np.sqrt(np.mean((mlp.predict(inputs) - truth) ** 2)) / truth.std()


def shape(mlp):
    return [weights.shape[1] for weights in mlp.coefs_[:-1]], mlp.activations_


@pytest.mark.filterwarnings("error")
def test_a_smooth_function_is_fitted_closely():
    assert error(lm().fit(X[:150], Y[:150]), X[150:], Y[150:]) < 0.002


def test_noise_is_not_fitted_and_ends_training_early():
    mlp = lm().fit(X[:200], (Y + 0.5 * Y.std() * NOISE)[:200])
    assert error(mlp, X[200:], Y[200:]) < 0.35
    assert mlp.n_iter_ < 300
    assert lm().fit(X[:100], NOISE[:100]).predict(X[100:]).std() < 0.5


def test_waves_and_steps_are_found():
    x = X[:, :1]
    assert error(lm().fit(x[:150], np.sin(15 * x[:150, 0])), x, np.sin(15 * x[:, 0])) < 0.05
    assert lm().fit(x[:60], np.tanh(20 * x[:60, 0])).activations_ == ("tanh", "tanh")


def test_a_wide_table_is_fitted_about_as_well_as_by_ridge():
    random = np.random.default_rng(0)
    amounts = random.normal(size=(300, 4))
    wide, y = amounts @ random.normal(size=(4, 80)) + random.normal(size=(300, 80)), amounts[:, 0]
    ours, ridge = (
        model.fit(wide[:50], y[:50] + 0.2 * NOISE[:50]) for model in (lm(), RidgeCV(np.logspace(-2, 4)))
    )
    assert error(ours, wide[50:], y[50:]) < 1.5 * error(ridge, wide[50:], y[50:])


@pytest.mark.parametrize("rows", [1, 2, 5, 30])
def test_tiny_and_degenerate_data(rows):
    inputs = np.column_stack([X[:rows, :2], np.ones(rows), np.zeros(rows)])
    np.testing.assert_allclose(lm().fit(inputs, np.full(rows, 7.0)).predict(inputs), 7, rtol=1e-3)
    predicted = lm().fit(inputs, Y[:rows]).predict(inputs)
    assert np.mean((predicted - Y[:rows]) ** 2) <= 1.01 * Y[:rows].var() + 1e-6


def test_sparse_weighted_rows_and_several_targets():
    inputs, truth = scipy.sparse.csr_array(X[:, :3]), np.column_stack([Y, X[:, 0] ** 2])
    weights = np.tile([0, 1, 3], 30)
    mlp = lm(max_iter=60)
    with pytest.warns(ConvergenceWarning):
        mlp.fit(inputs[:90], np.where(weights[:, None], truth[:90], 99), weights)
    assert error(mlp, inputs[90:], truth[90:]) < 0.05


def copies(mlp, path):
    glassnet.save(mlp, path)
    return clone(mlp), MLPRegressor(**mlp.get_params()), pickle.loads(pickle.dumps(mlp)), glassnet.load(path)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "given", [{}, {"hidden_layer_sizes": (100,)}, {"activation": "relu"}, {"activation": ["tanh"] * 3}]
)
def test_given_settings_hold_even_if_they_equal_the_defaults(given, tmp_path):
    data = X[:20, :1], NOISE[:20]
    mlp = clone(MLPRegressor(random_state=0, max_iter=3, **given)).set_params(solver="lm").fit(*data)
    layers, activations = shape(mlp)
    assert (layers == [100]) == ("hidden_layer_sizes" in given)
    assert ("relu" in activations) == (given.get("activation") == "relu")
    assert (len(layers) == 3) == isinstance(given.get("activation"), list)
    for other in copies(mlp, tmp_path / "model"):
        assert other.get_params() == mlp.get_params()
        np.testing.assert_array_equal(other.fit(*data).predict(X[:, :1]), mlp.predict(X[:, :1]))


@pytest.mark.parametrize("given", [{"max_iter": 200}, {"hidden_layer_sizes": 6}])
def test_200_iterations_are_the_limit_if_they_or_the_layers_are_given(given):
    with pytest.warns(ConvergenceWarning, match="after 200 iteration"):
        lm(tol=0, **given).fit(X[:80, :3], Y[:80])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_further_training_keeps_what_was_chosen(tmp_path):
    mlp = lm(max_iter=5, warm_start=True).fit(X[:40], Y[:40])
    chosen = shape(mlp)
    assert shape(mlp.fit(X, Y)) == chosen != shape(clone(mlp).fit(X, Y))
    glassnet.save(mlp.set_params(solver="adam").partial_fit(X, Y), tmp_path / "model")
    assert shape(glassnet.load(tmp_path / "model").partial_fit(X, Y)) == chosen


def test_fit_on_a_table_gets_the_same_choices(tmp_path):
    table = np.column_stack([X[:30, :3], (Y + 0.1 * NOISE)[:30]])
    np.savetxt(tmp_path / "t.csv", table, delimiter=",", header="a,b,c,y", comments="")
    model = glassnet.fit(tmp_path / "t.csv", target="y", model="mlp", solver="lm")
    direct = lm().fit(table[:, :3], table[:, 3])
    assert shape(model.network_) == shape(direct)
    np.testing.assert_allclose(model.network_.predict(X[:, :3]), direct.predict(X[:, :3]), rtol=1e-4)
