"""Each addition to scikit-learn's MLP has the effect that it promises."""

import tracemalloc

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score

from glassnet import GlassnetError, MLPClassifier, MLPRegressor
from glassnet.lessons import product

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.normal(size=(600, 3)), RANDOM.normal(size=600)
LABELS = (X[:, 0] + NOISE > 1.8) * 1


def test_dropout_acts_in_training_only():
    plain, dropped = (
        MLPRegressor(dropout=share, max_iter=60, random_state=0).fit(X, X[:, 0]) for share in (0.0, 0.5)
    )
    assert dropped.loss_ > 3 * plain.loss_
    np.testing.assert_array_equal(dropped.predict(X), dropped.predict(X))


def test_clipping_bounds_the_step():
    mlp = MLPRegressor(
        solver="sgd", momentum=0, learning_rate_init=1, clip_norm=1e-6, scale=False, batch_size=600
    )
    before = [part.copy() for part in mlp.partial_fit(X, 1e9 * NOISE).coefs_ + mlp.intercepts_]
    after = mlp.partial_fit(X, 1e9 * NOISE).coefs_ + mlp.intercepts_
    assert np.sqrt(
        sum(((new - old) ** 2).sum() for new, old in zip(after, before, strict=True))
    ) == pytest.approx(1e-6)


@pytest.mark.parametrize("class_weight", ["balanced", {1: 9.0}])
def test_class_weights_are_row_weights(class_weight):
    share = LABELS.mean()
    weights = (
        np.where(LABELS, 9, 1)
        if class_weight != "balanced"
        else np.where(LABELS, 0.5 / share, 0.5 / (1 - share))
    )
    by_class = MLPClassifier(class_weight=class_weight, max_iter=30, random_state=0).fit(X, LABELS)
    by_row = MLPClassifier(max_iter=30, random_state=0).fit(X, LABELS, weights)
    np.testing.assert_allclose(by_class.predict_proba(X), by_row.predict_proba(X), rtol=1e-9)
    assert by_class.predict(X).mean() > 2 * share


@pytest.mark.parametrize(
    "settings", [{"loss": "absolute_error"}, {"loss": "huber"}, {"loss": "huber", "huber_delta": 100.0}]
)
def test_robust_losses_forgive_outliers(settings):
    y = np.where(np.arange(600) % 25 == 0, 1e9, 1000 * X[:, 0])
    mlp = MLPRegressor(random_state=0, tol=0, n_iter_no_change=99, **settings).fit(X, y)
    assert np.median(np.abs(mlp.predict(X) - 1000 * X[:, 0])) < 100


@pytest.mark.parametrize("quantile", [0.1, 0.8])
def test_the_quantile_loss_finds_its_quantile(quantile):
    y = 500 * (X[:, 0] + NOISE)
    mlp = MLPRegressor("quantile", (10,), quantile=quantile, learning_rate_init=0.01, random_state=0).fit(
        X, y
    )
    assert np.mean(y < mlp.predict(X)) == pytest.approx(quantile, abs=0.04)


def test_each_layer_has_its_own_activation():
    mlp = MLPRegressor(hidden_layer_sizes=(4, 5), activation=["tanh", "leaky_relu"], max_iter=3).fit(
        100 * X, NOISE
    )
    first = np.tanh(100 * X @ mlp.coefs_[0] + mlp.intercepts_[0])
    z = first @ mlp.coefs_[1] + mlp.intercepts_[1]
    np.testing.assert_allclose(mlp.hidden_activations(100 * X, 0), first, atol=1e-12)
    np.testing.assert_allclose(mlp.hidden_activations(100 * X), np.maximum(z, 0.01 * z), atol=1e-12)


def test_own_validation_rows_and_their_curves():
    mlp = MLPRegressor(max_iter=7, random_state=0).fit(X[:400], NOISE[:400], X_val=X[400:], y_val=NOISE[400:])
    assert (len(mlp.validation_loss_curve_), mlp.t_) == (7, 7 * 400)
    assert mlp.validation_loss_curve_[-1] == pytest.approx(
        np.mean((mlp.predict(X[400:]) - NOISE[400:]) ** 2) / 2
    )
    assert mlp.validation_scores_[-1] == pytest.approx(mlp.score(X[400:], NOISE[400:]))


def test_the_stopping_metric_chooses_the_epoch():
    def fitted(metric):
        mlp = MLPClassifier(
            early_stopping=True, stopping_metric=metric, learning_rate_init=0.03, random_state=0
        )
        return mlp.fit(X[:100], LABELS[:100], X_val=X[100:], y_val=LABELS[100:])

    by_auc, by_loss = fitted("roc_auc"), fitted("loss")
    assert roc_auc_score(LABELS[100:], by_auc.predict_proba(X[100:])[:, 1]) == max(by_auc.validation_scores_)
    of_truth = by_loss.predict_proba(X[100:])[range(500), LABELS[100:]]
    assert -np.log(of_truth).mean() == pytest.approx(min(by_loss.validation_loss_curve_))


def test_callbacks_see_and_may_edit_the_current_weights():
    def prune(mlp):
        mlp.coefs_[0][0] = 0

    mlp = MLPRegressor(max_iter=5, callbacks=[prune]).fit(X, X[:, 0])
    np.testing.assert_array_equal(mlp.predict(X), mlp.predict(X * [-1, 1, 1]))


def test_callbacks_see_the_history_and_may_change_settings():
    seen = []

    def freeze_after_two(mlp):
        seen.append((mlp.n_iter_, mlp.t_, mlp.loss_ == mlp.loss_curve_[-1]))
        if mlp.n_iter_ == 2:
            mlp.set_params(learning_rate_init=1e-300, n_iter_no_change=1)

    settings = {"solver": "sgd", "momentum": 0, "shuffle": False, "random_state": 0}
    frozen = MLPRegressor(callbacks=freeze_after_two, **settings).fit(X, X[:, 0])
    stopped = MLPRegressor(max_iter=2, **settings).fit(X, X[:, 0])
    assert seen == [(epoch, 600 * epoch, True) for epoch in range(1, 6)]
    np.testing.assert_array_equal(frozen.predict(X), stopped.predict(X))


def test_verbose_prints_lines_and_on_a_terminal_a_bar(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    MLPRegressor(max_iter=2, verbose=True).fit(X, NOISE)
    out, err = capsys.readouterr()
    assert out.count("Iteration") == 2
    assert "Training" in err


def test_running_out_of_iterations_warns():
    for solver in "adam", "lbfgs", "lm":
        with pytest.warns(ConvergenceWarning):
            MLPRegressor(hidden_layer_sizes=3, solver=solver, max_iter=2).fit(X, NOISE)


def test_levenberg_marquardt_fits_a_smooth_surface_closely():
    train, test = product.split(3141592, 1.0, ordered=False)
    mlp = MLPRegressor(hidden_layer_sizes=(8, 8), activation="tanh", solver="lm", random_state=0)
    assert np.mean((mlp.fit(train, train.prod(axis=1)).predict(test) - test.prod(axis=1)) ** 2) / 2 < 1e-8


def test_levenberg_marquardt_does_not_fit_the_noise():
    x = np.linspace(0, 6, 60)[:, None]
    mlp = MLPRegressor(hidden_layer_sizes=40, activation="tanh", solver="lm", random_state=0)
    mlp.fit(x, np.column_stack([np.sin(x), np.cos(x)]) + 0.2 * NOISE[:120].reshape(60, 2))
    assert np.sqrt(np.mean((mlp.predict(x) - np.column_stack([np.sin(x), np.cos(x)])) ** 2)) < 0.1


def test_levenberg_marquardt_never_holds_the_whole_jacobian():
    rows = RANDOM.normal(size=(100_000, 2))
    mlp = MLPRegressor(hidden_layer_sizes=50, solver="lm", max_iter=1).fit(rows[:9], rows[:9, 0])
    tracemalloc.start()
    mlp.fit(rows, rows[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(rows) * 201 * 8 / 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"solver": "lm", "hidden_layer_sizes": (100, 100)}, "solver='lbfgs'"),
        ({"solver": "lm", "loss": "huber"}, "squared error only"),
        ({"solver": "lbfgs", "dropout": 0.1}, "dropout"),
        ({"activation": ["relu", "tanh"]}, "1 hidden layers, but 2 activations"),
        ({"scale": "yes"}, "The 'scale' parameter of MLPRegressor must be 'auto' or True or False"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(GlassnetError, match=message):
        MLPRegressor(**settings).fit(X, NOISE)
