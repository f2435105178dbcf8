import inspect

import numpy as np
import pytest
import sklearn
from sklearn import neural_network
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import glassnet
from glassnet import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore")


@parametrize_with_checks(
    [
        MLPClassifier(max_iter=100),
        MLPRegressor(max_iter=100),
        glassnet.PolynomialRegressor(),
        glassnet.TableClassifier("fast"),
        glassnet.TableRegressor("fast"),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
def test_parameters_attributes_and_tags_are_scikit_learns(name):
    ours, theirs = getattr(glassnet, name), getattr(neural_network, name)
    for method in "__init__", "fit", "partial_fit":
        mine, wanted = (
            [
                (p.name, p.default, p.kind)
                for p in inspect.signature(getattr(kind, method)).parameters.values()
            ]
            for kind in (ours, theirs)
        )
        assert mine[: len(wanted)] == wanted
        assert all(kind == inspect.Parameter.KEYWORD_ONLY for *_, kind in mine[len(wanted) :])
    assert get_tags(ours()) == get_tags(theirs())
    X, y = make_classification(random_state=0)
    ours, theirs = (kind(max_iter=3, random_state=0).fit(X, y) for kind in (ours, theirs))
    for attribute in (
        key for key in vars(theirs) if key.endswith("_") and key not in ("coefs_", "intercepts_")
    ):
        assert getattr(ours, attribute) == pytest.approx(getattr(theirs, attribute)), attribute


def layers(mlp):
    return np.concatenate([part.ravel() for part in mlp.coefs_ + mlp.intercepts_])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"activation": "logistic", "batch_size": 7, "alpha": 0.3, "epsilon": 1e-4, "beta_1": 0.7},
        {"solver": "sgd", "activation": "tanh", "learning_rate": "invscaling", "learning_rate_init": 0.05},
        {"solver": "sgd", "nesterovs_momentum": False, "shuffle": False, "batch_size": 64},
        {"solver": "sgd", "learning_rate": "adaptive", "tol": 0.5, "n_iter_no_change": 2, "momentum": 0.0},
        {"tol": 0.5, "n_iter_no_change": 3},
    ],
)
@pytest.mark.parametrize(
    "target", ["binary", "multiclass", "multilabel", "one value", "two values", "counts"]
)
def test_weights_follow_scikit_learns(target, settings):
    X = np.random.default_rng(0).normal(size=(230, 6))
    y = {
        "binary": np.where(X[:, 0] > 0, "b", "a"),
        "multiclass": X[:, :4].argmax(axis=1) * 3,
        "multilabel": (X[:, :3] > 0) * 1,
        "one value": X[:, 0] * X[:, 1],
        "two values": np.sin(X[:, :2]),
        "counts": np.exp(X[:, 0]).round(),
    }[target]
    name = "MLPClassifier" if y.dtype.kind != "f" else "MLPRegressor"
    settings = (
        settings
        | {"hidden_layer_sizes": (20, 9), "max_iter": 10, "random_state": 3}
        | ({"loss": "poisson"} if target == "counts" else {})
    )
    # Our loss is that of the gradient, twice theirs, so the tolerance bites differently.
    if target == "two values":
        settings["tol"] = 1e9 if "tol" in settings else 0.0
    ours, theirs = (getattr(library, name)(**settings).fit(X, y) for library in (glassnet, neural_network))
    np.testing.assert_allclose(layers(ours), layers(theirs), rtol=0, atol=1e-10)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.predict(X).dtype == theirs.predict(X).dtype
    for model in (ours, theirs) * 2:
        model.partial_fit(X[:150], y[:150])
    np.testing.assert_allclose(layers(ours), layers(theirs), rtol=0, atol=1e-10)


def test_early_stopping_follows_scikit_learns_split():
    X, y = make_classification(300, random_state=0)
    ours, theirs = (
        kind(early_stopping=True, max_iter=10, random_state=0).fit(X, y)
        for kind in (MLPRegressor, neural_network.MLPRegressor)
    )
    assert ours.validation_scores_ == pytest.approx(theirs.validation_scores_)
    np.testing.assert_allclose(layers(ours), layers(theirs), rtol=0, atol=1e-10)


def test_pipelines_searches_calibration_and_routing():
    X, y = make_classification(300, class_sep=2, random_state=0)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), MLPClassifier(random_state=0)),
        {"mlpclassifier__alpha": [1e-4, 1e3]},
        n_jobs=2,
    )
    assert search.fit(X, y).best_params_ == {"mlpclassifier__alpha": 1e-4}
    assert CalibratedClassifierCV(MLPClassifier(random_state=0)).fit(X, y).score(X, y) > 0.9
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(MLPClassifier(random_state=0).set_fit_request(sample_weight=True))
        assert routed.fit(X, y, sample_weight=y).predict(X).mean() > 0.9
