"""Each fault is named for a model that has it, and only for such a model."""

import numpy as np
import pytest
from commands import columns_of, report_of, run, saved, written

import glassnet
from glassnet.evaluation.diagnosis import diagnose
from glassnet.evaluation.probe import Probe
from glassnet.evaluation.scoring import Scorer
from glassnet.persistence import describe

pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")

MEMORISER = "--model", "mlp", "--layers", "64,64", "--solver", "lbfgs", "--epochs", "150"


def rows(count, noise, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (count, 4))
    return X, X[:, 0] + X[:, 1] ** 2 + noise * random.normal(size=count)


def faults_in_fit(folder, X, y, *options, **more):
    file = written(folder, columns_of(X, y=y, **more))
    return report_of(folder, "fit", file, "--target", "y", *options).faults


def faults_on(folder, model, X, y):
    file = written(folder, columns_of(X, y=y))
    return report_of(folder, "evaluate", saved(folder, model), file, "--target", "y").faults


@pytest.mark.parametrize("noise", [0, 0.5, 3])
def test_noise_is_no_fault(tmp_path, noise):
    assert faults_in_fit(tmp_path, *rows(400, noise), "--model", "polynomial") == []


def test_rows_that_weigh_nothing_are_no_fault(tmp_path):
    X, y = rows(400, 0.3)
    ignored, options = X[:, 2] > 1, ("--model", "polynomial", "--weight", "w")
    assert faults_in_fit(tmp_path, X, y + 9 * ignored, *options, w=1 - ignored) == []


def test_a_line_underfits_a_curve(tmp_path):
    assert faults_in_fit(tmp_path, *rows(400, 0.3), "--model", "polynomial", "--degree", 1) == [
        "Underfitting"
    ]


def test_a_network_stopped_too_soon_underfits(tmp_path):
    X, y = rows(400, 0.1)
    assert "Underfitting" in faults_in_fit(tmp_path, X, y > 1, "--model", "mlp", "--epochs", 2)


def test_a_network_that_learns_noise_overfits(tmp_path):
    assert faults_in_fit(tmp_path, *rows(100, 0.9), *MEMORISER) == ["Overfitting"]


@pytest.mark.parametrize(("count", "verdict"), [(40, "Perhaps overfitting"), (1000, "Overfitting")])
def test_a_gap_on_few_rows_may_be_chance(count, verdict):
    """The same errors are scored on few rows and on many: 25% of the baseline's in training, and 65% since."""
    X, noise = np.tile(np.random.default_rng(0).normal(size=(2, 40, 1)), (1, count // 40, 1))
    X, noise = (X - X.mean()) / X.std(), noise / np.sqrt(np.mean(noise**2))
    model = describe(glassnet.Network([1, 1], weights=[[[1]]]))
    results = Scorer(model, np.zeros(1)).add(X + np.sqrt(0.65) * noise, X).results()
    probe = Probe(model, X + np.sqrt(0.25) * noise, X, is_training=True)
    assert verdict in [finding.title for finding in diagnose(results, probe)]


def test_one_huge_miss_is_not_put_down_to_chance():
    X = np.linspace(-1, 1, 40)[:, None]
    model = describe(glassnet.Network([1, 1], weights=[[[1]]]))
    results = Scorer(model, np.zeros(1)).add(X + 10 * (X == 1), X).results()
    assert "Overfitting" in [finding.title for finding in diagnose(results, Probe(model, X, X, True))]


@pytest.mark.parametrize("kind", [glassnet.MLPRegressor, glassnet.MLPClassifier])
def test_overfitting_is_found_from_the_recorded_loss(tmp_path, kind):
    (X, y), (new_X, new_y) = rows(100, 1), rows(300, 1, seed=1)
    y, new_y = (y > 1, new_y > 1) if kind is glassnet.MLPClassifier else (y, new_y)
    model = kind(hidden_layer_sizes=(64, 64), solver="lbfgs", max_iter=300, random_state=0).fit(X, y)
    assert "Overfitting" in faults_on(tmp_path, model, new_X, new_y)


def test_a_table_model_does_not_overfit_a_target_of_pure_noise(tmp_path):
    X, y = rows(600, 1000)
    assert faults_in_fit(tmp_path, X, y) == ["No better than the baseline"]


@pytest.mark.parametrize(("activation", "fault"), [("relu", "Dead units"), ("tanh", "Saturated units")])
def test_too_high_a_rate_stops_units(tmp_path, activation, fault):
    X, y = rows(400, 0.3)
    network = glassnet.Network([4, 32, 32, 1], activation, seed=0)
    glassnet.train(network, X, y, optimizer=glassnet.Adam(2.0), epochs=30)
    assert fault in faults_on(tmp_path, network, X, y)

    network = glassnet.Network([4, 32, 32, 1], activation, seed=0)
    glassnet.train(network, X, y, optimizer=glassnet.Adam(0.01), epochs=60)
    assert faults_on(tmp_path, network, X, y) == []


def test_rows_unlike_those_of_training(tmp_path):
    X, y = rows(300, 0.3)
    path = tmp_path / "curve.glassnet"
    run("fit", written(tmp_path, columns_of(X, y=y)), "--target", "y", "--model", "polynomial", "--out", path)
    X, y = rows(300, 0.3, seed=1)
    assert report_of(tmp_path, "evaluate", path, written(tmp_path, columns_of(X, y=y))).faults == []
    shifted = report_of(tmp_path, "evaluate", path, written(tmp_path, columns_of(X, y=y + 1)))
    assert shifted.faults == ["Worse than in training"]


def test_a_large_noisy_target_does_not_condemn_a_small_good_one(tmp_path):
    X, y = rows(400, 0.1)
    noise = np.random.default_rng(5).normal(0, 1000, 400)
    assert faults_in_fit(tmp_path, X, y, "--target", "z", "--model", "polynomial", z=noise) == []
