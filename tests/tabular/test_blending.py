"""Linear and smooth members."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from tabular.fitting import classifier, regressor, rmse

import glassnet
from glassnet.model.operations import Rescale
from glassnet.tabular import blending, distillation, linear
from glassnet.tabular.held_out import expected_of


@pytest.mark.parametrize("columns", [4, 50], ids=["tall", "wide"])
@pytest.mark.parametrize("is_grouped", [False, True])
def test_ridge_and_its_left_out_rows_are_scikit_learns(monkeypatch, columns, is_grouped):
    random, rows = np.random.default_rng(0), 24
    X, y, weights = (
        random.normal(size=(rows, columns)),
        random.normal(size=(rows, 2)),
        random.uniform(0.5, 2, rows),
    )
    weights, folds = weights / weights.mean(), np.arange(rows) // (4 if is_grouped else 1)
    monkeypatch.setattr(linear, "_PENALTIES", np.array([0.1]))
    network, unseen = linear.fit_linear(X, y, weights, folds if is_grouped else None, None)

    def reference(kept):
        return Ridge(0.1 * rows).fit(X[kept], y[kept], weights[kept]).predict(X)

    np.testing.assert_allclose(network.predict(X), reference(folds >= 0), atol=1e-5)
    np.testing.assert_allclose(
        unseen, [reference(folds != fold)[row] for row, fold in enumerate(folds)], atol=1e-6
    )


def test_spectra_are_read_by_a_linear_member():
    random = np.random.default_rng(0)
    amounts, waves = random.normal(size=(450, 6)), random.normal(size=(6, 60)).cumsum(axis=1)
    X = amounts * [30, 20, 10, 5, 2, 0.3] @ waves + random.normal(0, 0.02, (450, 60))
    model = regressor(X[:150], amounts[:150, -1])
    error = rmse(model.predict(X[150:]), amounts[150:, -1])
    assert error < 0.1
    assert model.held_out_scores_["rmse"] == pytest.approx(error, rel=0.6)
    step = glassnet.trace(model, X[0], amounts[0, -1], member=model.n_members_ - 1)
    assert [layer.weights.shape for layer in step.layers] == [(60, 1)]


def test_a_smooth_function_is_learned_closely_whatever_the_threads():
    X = np.random.default_rng(0).uniform(1, 2, (600, 3))
    y = X[:, 0] ** 2 * X[:, 1] / np.log(1 + X[:, 2])
    alone, together = (
        glassnet.TableRegressor(random_state=0, n_jobs=jobs).fit(X[:150], y[:150]) for jobs in (1, 2)
    )
    assert rmse(alone.predict(X[150:]), y[150:]) < 0.003 * y.std()
    np.testing.assert_array_equal(alone.predict(X), together.predict(X))


def test_no_student_replaces_a_linear_member_that_has_all_the_share(monkeypatch):
    monkeypatch.setattr(distillation, "train_member", None)
    random = np.random.default_rng(0)
    X = random.uniform(size=(500, 8))
    y = X.sum(axis=1) + random.normal(0, 0.01, 500)
    model = regressor(X[:60], y[:60])
    assert model.n_members_ == 2  # It, and the one network that a model must have.
    assert rmse(model.predict(X[60:]), y[60:]) < 0.015


def held_out_by(*members, of):
    """Targets of 0, each predicted by every one of these members."""
    rows, outputs = np.tile(np.arange(len(members[0])), len(members)), np.concatenate(members)[:, None]
    return expected_of(of, rows, outputs, 0 * outputs, np.ones(len(rows)), False)


def test_one_wild_prediction_does_not_promise_less_than_no_error():
    one, other = np.full((2, 50), 0.1)
    one[0], other[0] = 5.0, -5.0
    assert held_out_by(one, other, of=16).squared_errors == pytest.approx(0.25 * 0.01 * 49 / 50)


def test_a_far_better_linear_member_is_taken_though_two_rows_make_most_of_the_difference():
    one, other, straight = np.random.default_rng(0).normal(size=(3, 50)) * [[0.1], [0.1], [0.002]]
    one[:2], other[:2] = [9.0, 1.0], [9.0, -1.0]
    kinds = [held_out_by(one, other, of=16), held_out_by(straight, of=1)]
    mix, blended = blending._weigh(kinds, Rescale(np.zeros(1), np.ones(1)))
    assert mix.tolist() == [0, 1]
    assert blended.squared_errors < 1e-4


def test_a_linear_model_is_scored_even_where_it_is_of_no_use():
    X = np.random.default_rng(0).normal(size=(900, 2))
    model = classifier(X, X[:, 0] * X[:, 1] > 0)
    assert (model.n_members_, model.linear_scores_["accuracy"]) == (1, pytest.approx(0.5, abs=0.12))


def test_classes_that_part_cleanly_do_not_make_the_linear_member_certain_between_them():
    ideal = np.eye(2)[np.arange(200) % 2]
    network, _ = linear.fit_linear(np.diff(ideal), ideal, np.ones(200), None, np.array([0.5, 0.5]))
    near_the_middle, at_a_class = network.outputs(network.as_data([[0.2], [1.0]]), 1)[:, 0]
    assert near_the_middle < 0.8 < 0.99 < at_a_class


def test_the_linear_model_of_a_long_table_is_scored_on_the_same_rows_as_the_model():
    random = np.random.default_rng(0)
    X = random.normal(size=(7000, 2))
    model = regressor(X, X[:, 0] + random.standard_t(3, 7000))
    own, linear = model.held_out_scores_, model.linear_scores_
    assert linear["rmse"] ** 2 / (1 - linear["r2"]) == pytest.approx(own["rmse"] ** 2 / (1 - own["r2"]))
    assert linear["rmse"] == pytest.approx(own["rmse"], rel=0.02)
