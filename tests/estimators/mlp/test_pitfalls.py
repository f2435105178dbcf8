"""Faults that users of other MLP libraries have reported."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse
from sklearn import neural_network

import glassnet
from glassnet import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(size=(40, 2))
Y = X[:, 0] - X[:, 1]
REGRESSORS = {
    "adam": lambda: MLPRegressor(random_state=0),
    "sgd": lambda: MLPRegressor(solver="sgd", random_state=0),
    "lbfgs": lambda: MLPRegressor(solver="lbfgs", random_state=0),
    "lm": lambda: MLPRegressor(solver="lm", hidden_layer_sizes=4, activation="tanh", random_state=0),
    "polynomial": lambda: glassnet.PolynomialRegressor(2, "sgd", random_state=0),
    "table": lambda: glassnet.TableRegressor("fast", random_state=0),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("factor", "offset"), [(1e-4, 0), (1e4, 1e5), (1e-25, 0), (1e25, 0), (1, 1e4)])
@pytest.mark.parametrize("name", list(REGRESSORS))
def test_quality_does_not_depend_on_units(name, factor, offset, dtype):
    odd_X, odd_y = (X * [factor, 1] + [offset, 0]).astype(dtype), Y * factor + offset
    predicted = (REGRESSORS[name]().fit(odd_X, odd_y).predict(odd_X).astype(float) - offset) / factor
    assert np.mean((predicted - Y) ** 2) < 0.05 * Y.var()


def test_ordinary_columns_are_left_alone():
    random = np.random.default_rng(0)
    rare, faint = np.arange(500) == 3, (np.arange(500) < 9) / 255
    ordinary = np.column_stack(
        [random.standard_t(3, 500), random.random(500), rare, faint, np.ones(500), np.zeros(500)]
    )
    fits = [
        MLPRegressor(scale=scale, max_iter=2, random_state=0).fit(ordinary, ordinary[:, 1]).loss_
        for scale in ("auto", False, True)
    ]
    assert fits[0] == fits[1] != fits[2]


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_coefs_map_raw_inputs_to_raw_outputs_and_edits_take_effect(loss):
    raw_X, raw_y = X * 1e3 + 5e4, Y * 300 + 4000
    mlp = MLPRegressor(loss, (5,), max_iter=20, random_state=0).fit(raw_X, raw_y)

    def by_hand():
        z = np.maximum(raw_X @ mlp.coefs_[0] + mlp.intercepts_[0], 0) @ mlp.coefs_[1] + mlp.intercepts_[1]
        return (np.exp(z) if loss == "poisson" else z).ravel()

    before = mlp.predict(raw_X)
    np.testing.assert_allclose(before, by_hand(), rtol=1e-10)
    mlp.coefs_[0][0, :2] *= 1.01
    mlp.intercepts_ = [mlp.intercepts_[0], mlp.intercepts_[1] + 0.5]
    np.testing.assert_allclose(mlp.predict(raw_X), by_hand(), rtol=1e-10)
    assert np.abs(mlp.predict(raw_X) - before).min() > 0.1


@pytest.mark.parametrize("y", [np.where(Y > 0, "b", "a"), np.digitize(Y, [-1, 1]), X > 0])
def test_a_scikit_learn_network_can_be_carried_over(y):
    theirs = neural_network.MLPClassifier((7, 3), "tanh", max_iter=30, random_state=0).fit(X, y)
    ours = MLPClassifier(**theirs.get_params())
    for name in "coefs_", "intercepts_", "classes_", "out_activation_":
        setattr(ours, name, copy.deepcopy(getattr(theirs, name)))
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), rtol=1e-12)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    assert ours.partial_fit(X, y).loss_ == pytest.approx(theirs.loss_, rel=0.05)


def test_sparse_input_stays_sparse():
    wide = scipy.sparse.random_array((300, 200_000), density=1e-4, format="csr", random_state=0) * 1e4
    y = np.arange(300) % 2
    mlp = MLPClassifier((4,), max_iter=15, learning_rate_init=0.02, random_state=0).fit(wide, y)
    scaling = mlp._scalings()[0]
    assert mlp.score(wide, y) > 0.95
    assert not scaling.shift.any()
    assert mlp.partial_fit(wide, y)._scalings()[0] is scaling
    assert not mlp.partial_fit(wide * 1e4, y)._scalings()[0].shift.any()


def test_the_loss_of_several_outputs_is_the_one_whose_gradient_is_followed():
    mlp = MLPRegressor(solver="sgd", momentum=0, learning_rate_init=1e-6, alpha=0, random_state=0)
    first = mlp.partial_fit(X, np.tile(Y, (3, 1)).T).loss_
    before = copy.deepcopy(mlp.coefs_ + mlp.intercepts_)
    fall = first - mlp.partial_fit(X, np.tile(Y, (3, 1)).T).loss_
    squared_step = sum(
        ((new - old) ** 2).sum() for new, old in zip(mlp.coefs_ + mlp.intercepts_, before, strict=True)
    )
    assert fall == pytest.approx(squared_step / 1e-6, rel=1e-3)


def test_weights_count_with_batches_of_one():
    ones, y, weights = np.ones((6, 1)), np.arange(6) % 2, np.tile([1, 100], 3)
    fitted = MLPClassifier(batch_size=1, random_state=0).fit(ones, y, weights)
    streamed = MLPClassifier(random_state=0)
    for row in list(range(6)) * 150:
        streamed.partial_fit(ones[:1], y[row : row + 1], weights[row : row + 1], classes=[0, 1])
    assert [model.predict_proba(ones)[0, 1] for model in (fitted, streamed)] == pytest.approx(
        [0.99, 0.99], abs=0.01
    )


@pytest.mark.parametrize("seed", range(5))
def test_early_stopping_waits_for_a_rare_class(seed):
    rows, y = np.random.default_rng(seed).normal(size=(400, 4)), np.arange(400) < 17
    rows[y, 0] += 6
    assert MLPClassifier(early_stopping=True, random_state=seed).fit(rows, y).predict(rows[y]).mean() > 0.8


@pytest.mark.parametrize("solver", ["lbfgs", "lm", "adam", "sgd"])
def test_warm_single_steps_equal_one_fit(solver):
    x = np.linspace(-2, 2, 30)[:, None]
    settings = {
        "hidden_layer_sizes": 8,
        "activation": "tanh",
        "solver": solver,
        "random_state": 0,
        "tol": 0,
        "n_iter_no_change": 99,
    }
    whole, steps = (
        MLPRegressor(max_iter=60, **settings),
        MLPRegressor(max_iter=1, warm_start=True, **settings),
    )
    for _ in range(60):
        steps.fit(x, np.sin(2 * x[:, 0]))
    assert steps.loss_ == pytest.approx(whole.fit(x, np.sin(2 * x[:, 0])).loss_, rel=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        {"learning_rate_init": 0.1},
        {"alpha": 50.0},
        {"beta_1": 0.1},
        {"solver": "sgd"},
        {"activation": "tanh"},
    ],
)
def test_changed_settings_take_effect(change):
    mlp = MLPRegressor(random_state=0).partial_fit(X, Y)
    changed = copy.deepcopy(mlp).set_params(**change)
    assert np.abs(changed.partial_fit(X, -Y).coefs_[0] - mlp.partial_fit(X, -Y).coefs_[0]).max() > 1e-4


@pytest.mark.parametrize("random_state", [0, None])
@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_a_reloaded_model_takes_the_same_path(solver, random_state, tmp_path):
    mlp = MLPRegressor(solver=solver, batch_size=8, max_iter=5, dropout=0.1, random_state=random_state).fit(
        X, 100 * Y
    )
    glassnet.save(mlp, tmp_path / "model")
    copies = glassnet.load(tmp_path / "model"), pickle.loads(pickle.dumps(mlp))
    curves = [model.partial_fit(X, -Y).partial_fit(X, -Y).loss_curve_ for model in (mlp, *copies)]
    assert curves[0] == curves[1] == curves[2]


def interrupt(mlp):
    if mlp.n_iter_ == 10:
        raise KeyboardInterrupt


@pytest.mark.filterwarnings("ignore:Training interrupted")
@pytest.mark.parametrize(
    "ending",
    [
        {"max_iter": 10},
        {"callbacks": [lambda mlp: mlp.n_iter_ == 10]},
        {"callbacks": interrupt},
        {"n_iter_no_change": 2},
    ],
)
def test_the_best_weights_are_kept_however_training_ends(ending):
    seen = []

    def peaks_at_seven(mlp, X, y):
        seen.append(mlp.predict(X))
        return -abs(len(seen) - 7)

    settings = {"early_stopping": True, "n_iter_no_change": 5, "stopping_metric": peaks_at_seven} | ending
    mlp = MLPRegressor(**settings).fit(X, Y, X_val=X, y_val=Y)
    assert len(seen) == 10
    np.testing.assert_array_equal(mlp.predict(X), seen[6])


def test_divergence_says_when_and_what_to_change():
    mlp = MLPRegressor(solver="sgd", learning_rate_init=1e3, random_state=0)
    with pytest.raises(glassnet.DivergenceError, match=r"diverged by epoch \d+.*Lower the learning rate"):
        mlp.fit(X, Y)
    assert not hasattr(mlp, "coefs_")


@pytest.mark.parametrize("name", list(REGRESSORS))
def test_a_failed_fit_loses_nothing(name):
    model = REGRESSORS[name]().fit(X, Y)
    before = model.predict(X)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        model.fit(np.ones((5, 7)), [1, 2])
    np.testing.assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_one_class_has_one_probability(solver, tmp_path):
    mlp = MLPClassifier(solver=solver, max_iter=2, random_state=0).fit(X, ["only"] * len(X))
    glassnet.save(mlp, tmp_path / "model")
    for model in mlp, glassnet.load(tmp_path / "model"):
        assert model.classes_.tolist() == ["only"]
        assert model.predict(X[:2]).tolist() == ["only", "only"]
        assert model.predict_proba(X[:2]).tolist() == [[1.0], [1.0]]
        assert model.predict_log_proba(X[:2]).tolist() == [[0.0], [0.0]]
