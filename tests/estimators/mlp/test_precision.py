import numpy as np
import pytest

import glassnet
from glassnet import MLPClassifier, MLPRegressor
from glassnet.engine.machine.pairs import HAS_BFLOAT16
from glassnet.errors import SettingError

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(size=(600, 20))
Y = np.tanh(X[:, :5].sum(axis=1))


@pytest.mark.parametrize(("kind", "y"), [(MLPRegressor, Y), (MLPClassifier, Y > 0)])
def test_bfloat16_learns_as_float32_does(kind, y):
    default, single, rounded = (
        kind(hidden_layer_sizes=(40, 40), max_iter=30, random_state=0, precision=precision).fit(X, y)
        for precision in (None, "float32", "bfloat16")
    )
    assert [mlp.coefs_[0].dtype for mlp in (default, single, rounded)] == ["float64", "float32", "float32"]
    assert (rounded.loss_curve_ != single.loss_curve_) == HAS_BFLOAT16
    np.testing.assert_allclose(rounded.loss_curve_, default.loss_curve_, rtol=0.02)


def test_a_saved_model_keeps_the_setting_and_predicts_without_rounding(tmp_path):
    mlp = MLPRegressor(max_iter=3, random_state=0, precision="bfloat16").fit(X, Y)
    glassnet.save(mlp, tmp_path / "model")
    loaded, rows = glassnet.load(tmp_path / "model"), X.astype("float32")
    hidden = np.maximum(X @ mlp.coefs_[0] + mlp.intercepts_[0], 0)
    np.testing.assert_allclose(
        loaded.predict(rows), hidden @ mlp.coefs_[1][:, 0] + mlp.intercepts_[1], atol=1e-5
    )
    np.testing.assert_array_equal(loaded.partial_fit(X, Y).coefs_[0], mlp.partial_fit(X, Y).coefs_[0])


def test_float64_columns_are_centred_before_they_are_narrowed():
    mlp = MLPRegressor(max_iter=60, random_state=0, precision="bfloat16").fit(X + 1e10, Y + 1e10)
    assert mlp.score(X + 1e10, Y + 1e10) > 0.8


def test_what_cannot_use_it_says_so():
    with pytest.raises(SettingError, match=r"precision.*'lbfgs'"):
        MLPRegressor(solver="lbfgs", precision="bfloat16").fit(X, Y)
    with pytest.raises(SettingError, match=r"float64.*precision"):
        MLPRegressor().partial_fit(X, Y).set_params(precision="bfloat16").partial_fit(X, Y)
