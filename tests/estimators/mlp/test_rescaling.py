"""partial_fit, when the first rows are unlike the rest."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse

import glassnet
from glassnet import MLPClassifier, MLPRegressor

X = np.random.default_rng(0).normal(size=(3000, 3))
Y = X[:, 0] - X[:, 1] + 0.5 * np.abs(X[:, 2])
TEST = slice(2500, None)


def stream(mlp, inputs, targets, size=25, start=0, stop=2500):
    for row in range(start, stop, size):
        mlp.partial_fit(inputs[row : row + size], targets[row : row + size])
    return mlp


def regressor(**settings):
    return MLPRegressor(**{"random_state": 0, "learning_rate_init": 0.005} | settings)


@pytest.mark.parametrize("solver", ["adam", "sgd", "muon"])
@pytest.mark.parametrize("form", [np.asarray, np.float32, scipy.sparse.csr_array])
@pytest.mark.parametrize(
    ("x_factor", "y_factor"), [(1, 1e-3), (1, 1e3), (1e-3, 1), (1e3, 1), (1e-3, 1e-3), (0, 0)]
)
def test_the_size_of_the_first_batch_does_not_matter(x_factor, y_factor, form, solver):
    inputs, targets = 200 * X, Y / 200
    mlp = regressor(solver=solver).partial_fit(form(inputs[:25] * x_factor), targets[:25] * y_factor)
    assert stream(mlp, form(inputs), targets).score(form(inputs[TEST]), targets[TEST]) > 0.9


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize(("unit", "offset", "first"), [(1, 5e3, 1), (1e-5, 0, 1), (1e5, 0, 1), (1, 0, 1e-3)])
def test_one_row_at_a_time(unit, offset, first, solver):
    size = np.where(np.arange(len(X)) < 30, first, 1) * unit
    inputs, targets = X * size[:, None] + offset, Y * size + offset
    mlp = stream(MLPRegressor(solver=solver, random_state=0), inputs, targets, size=1, stop=600)
    assert mlp.score(inputs[TEST], targets[TEST]) > 0.9


@pytest.mark.parametrize("factor", [1e-4, 1e4])
def test_a_classifier_follows_its_inputs(factor):
    mlp = MLPClassifier(random_state=0, learning_rate_init=0.005)
    mlp.partial_fit(X[:25] * factor, Y[:25] > 0, classes=[False, True])
    assert stream(mlp, X, Y > 0).score(X[TEST], Y[TEST] > 0) > 0.95


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"loss": "poisson"},
        {"loss": "huber", "huber_delta": 0.1},
        {"activation": "tanh"},
        {"hidden_layer_sizes": ()},
    ],
)
@pytest.mark.parametrize(("x_move", "y_factor"), [(0, 1e3), (700, 1)])
def test_rescaling_preserves_the_function(x_move, y_factor, settings):
    inputs, targets = 100 * X + 7, np.column_stack([Y + 9, np.exp(X[:, 0])]) * 50
    mlp = stream(regressor(**settings), inputs, targets, stop=300)
    before, scalings = mlp.predict(inputs), mlp._scalings()
    mlp.set_params(learning_rate_init=1e-300).partial_fit(inputs[:99] + x_move, targets[:99] * y_factor)
    assert any(
        new.scale.max() > 1.5 * old.scale.max() for old, new in zip(scalings, mlp._scalings(), strict=True)
    )
    np.testing.assert_allclose(mlp.predict(inputs), before, rtol=1e-9, atol=1e-9)


def test_a_learned_slope_survives_a_drastic_change_and_training_goes_on():
    inputs, targets = 100 * X, 100 * (X[:, 0] - X[:, 1])
    mlp = stream(regressor(), inputs, targets)
    still = copy.deepcopy(mlp).set_params(learning_rate_init=1e-300)
    still.partial_fit(1e3 * inputs[:50], 1e3 * targets[:50])
    assert still._scalings()[0].scale.min() > 1e4
    np.testing.assert_allclose(still.predict(inputs), mlp.predict(inputs), atol=1e-6)
    assert stream(mlp, 1e3 * inputs, 1e3 * targets, stop=500).score(1e3 * inputs, 1e3 * targets) > 0.98


def test_outliers_and_weightless_rows_do_not_set_the_scale():
    inputs, targets = X / 1e3, Y * 1e3
    mlp = stream(regressor(), inputs, targets, stop=500)
    scalings = mlp._scalings()
    for _ in range(4):
        mlp.partial_fit([[9999, 0, 0]], [1e9]).partial_fit(inputs[:1], targets[:1])
    mlp.partial_fit(np.vstack([X[:20], inputs[:20]]), targets[:40], np.arange(40) >= 20)
    assert all(old is new for old, new in zip(scalings, mlp._scalings(), strict=True))


@pytest.mark.parametrize("size", [1, 25])
def test_ordinary_rows_are_never_scaled(size):
    inputs = np.column_stack([X, np.arange(len(X)) % 90 == 89, (np.arange(len(X)) % 7 == 6) / 255])
    curves = [
        stream(regressor(scale=scale), inputs, Y, size, stop=300).loss_curve_ for scale in ("auto", False)
    ]
    assert curves[0] == curves[1]


def test_scale_false_is_kept():
    mlp = regressor(scale=False).partial_fit(X[:25], Y[:25]).partial_fit(X[:25] * 1e3, Y[:25] * 1e3)
    assert mlp._scalings() == (None, None)


@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_a_reloaded_model_rescales_as_the_original_does(factor, tmp_path):
    mlp = regressor().partial_fit(X[:25] * factor, Y[:25] * factor)
    glassnet.save(mlp, tmp_path / "model")
    models = mlp, glassnet.load(tmp_path / "model"), pickle.loads(pickle.dumps(mlp))
    curves = [stream(model, X, Y).loss_curve_ for model in models]
    assert curves[0] == curves[1] == curves[2]
    glassnet.save(mlp, tmp_path / "model")
    assert glassnet.load(tmp_path / "model").score(X, Y) == mlp.score(X, Y) > 0.9


def test_saving_after_every_row_changes_nothing(tmp_path):
    kept, reloaded = regressor(), regressor()
    for row in range(25):
        for mlp in kept, reloaded:
            mlp.partial_fit(X[row : row + 1] + 5e3, Y[row : row + 1] + 5e3)
        glassnet.save(reloaded, tmp_path / "model")
        reloaded = glassnet.load(tmp_path / "model")
    assert reloaded.loss_curve_ == kept.loss_curve_
