import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import load_digits, make_friedman1

import glassnet
from glassnet import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, y = make_friedman1(400, random_state=0)


def regressor(**settings):
    return MLPRegressor(hidden_layer_sizes=(33, 17), solver="muon", random_state=0, **settings)


@pytest.mark.parametrize(("convert", "dtype"), [(np.asarray, "float32"), (scipy.sparse.csr_array, "float64")])
def test_it_learns_digits_with_dropout_clipping_and_early_stopping(convert, dtype):
    images, labels = load_digits(return_X_y=True)
    images = convert((images / 16).astype(dtype))
    mlp = MLPClassifier(solver="muon", dropout=0.1, clip_norm=1.0, early_stopping=True, random_state=0)
    mlp.set_params(learning_rate_init=0.01).fit(images[:1300], labels[:1300])
    assert mlp.n_iter_ < mlp.max_iter
    assert mlp.coefs_[0].dtype == dtype
    assert mlp.score(images[1300:], labels[1300:]) > 0.88


def test_the_settings_reach_the_optimiser():
    settings = {"learning_rate_init": 0.02, "momentum": 0.5, "beta_1": 0.6, "beta_2": 0.7, "epsilon": 1e-5}
    step = glassnet.trace(regressor(max_iter=1, **settings).fit(X, y), X[:5], y[:5])
    assert repr(step.optimizer) == repr(glassnet.Muon(0.02, 0.5, beta1=0.6, beta2=0.7, epsilon=1e-5))


def test_a_warm_start_goes_on_exactly_even_from_a_file(tmp_path):
    glassnet.save(regressor(max_iter=3, warm_start=True, shuffle=False).fit(X, y), tmp_path / "m.glassnet")
    resumed = glassnet.load(tmp_path / "m.glassnet").fit(X, y)
    np.testing.assert_array_equal(
        resumed.predict(X), regressor(max_iter=6, shuffle=False).fit(X, y).predict(X)
    )


def test_partial_fit_takes_the_steps_of_fit():
    mlp = regressor(shuffle=False)
    for _ in range(4):
        mlp.partial_fit(X, y)
    np.testing.assert_array_equal(mlp.predict(X), regressor(max_iter=4, shuffle=False).fit(X, y).predict(X))
