import numpy as np
import polars as pl
import pytest
from tabular.fitting import coverage, rmse

import glassnet
from glassnet import TableClassifier, TableRegressor
from glassnet.tabular import distillation, sizing, table_model


def rows(count, seed):
    random = np.random.default_rng(seed)
    x, town = random.normal(size=(count, 3)), random.integers(4, size=count)
    X = pl.DataFrame(x, list("abc")).with_columns(town=np.array(list("wxyz"))[town])
    return X, np.sin(2 * x[:, 0]) * x[:, 1] + town * (x[:, 2] > 0) + random.normal(0, 0.5, count)


@pytest.fixture(scope="module")
def student():
    return TableRegressor("fast", random_state=0).fit(*rows(1500, 0))


def test_one_network_is_shipped_and_is_as_good_as_its_teachers(student):
    teachers, (X, y) = (
        TableRegressor("fast", distill=False, random_state=0).fit(*rows(1500, 0)),
        rows(4000, 1),
    )
    assert (student.n_members_, teachers.n_members_) == (1, 4)
    assert rmse(student.predict(X), y) < 1.02 * rmse(teachers.predict(X), y)
    assert student.held_out_scores_["rmse"] == pytest.approx(rmse(student.predict(X), y), rel=0.1)
    odd = {"a": [None, 0.5], "b": [1.0, 1.0], "c": [1.0, 1.0], "town": ["z", "new"]}
    np.testing.assert_allclose(student.predict(odd), teachers.predict(odd), atol=0.4)


def test_the_threads_do_not_change_the_student(student):
    alone = TableRegressor("fast", random_state=0, n_jobs=1).fit(*rows(1500, 0))
    np.testing.assert_array_equal(alone.predict(rows(50, 1)[0]), student.predict(rows(50, 1)[0]))


@pytest.fixture
def feeble_students(monkeypatch):
    recipe = sizing.Hyperparameters((2,), 64, 60, 0.05, 0.0)
    monkeypatch.setattr(table_model, "student_recipes", lambda *_: [recipe])


def test_a_student_that_falls_short_is_not_shipped(feeble_students):
    assert TableRegressor("fast", random_state=0).fit(*rows(1500, 0)).n_members_ > 1


def test_a_student_that_is_insisted_on_gets_its_own_scores_and_intervals(feeble_students):
    model, (X, y) = TableRegressor("fast", distill=True, random_state=0).fit(*rows(1500, 0)), rows(4000, 1)
    assert model.n_members_ == 1
    assert 0.8 < rmse(model.predict(X), y) == pytest.approx(model.held_out_scores_["rmse"], rel=0.15)
    assert coverage(model, X, y) > 0.85


def test_a_student_learns_the_probabilities_of_several_classes():
    X, y = rows(1500, 0)
    models = (TableClassifier("fast", distill=each, random_state=0) for each in ("auto", False))
    student, teachers = (model.fit(X, np.digitize(y, [0, 1])) for model in models)
    assert student.n_members_ == 1
    X, _ = rows(500, 1)
    assert np.abs(student.predict_proba(X) - teachers.predict_proba(X)).mean() < 0.03


def test_held_out_predictions_follow_the_rows_of_the_table(tmp_path):
    X, y = rows(150, 0)
    X, y, weights = pl.concat([X, X[:20]]), np.append(y, y[:20]), np.arange(170) != 30
    model = TableRegressor(random_state=0).fit(X, y, weights)
    found = model.held_out_predictions_
    assert np.flatnonzero(np.isnan(found)).tolist() == [30]
    np.testing.assert_array_equal(found[:20], found[150:])
    assert rmse(found[weights], y[weights]) == pytest.approx(model.held_out_scores_["rmse"], rel=0.12)
    glassnet.save(model, tmp_path / "m")
    assert not hasattr(glassnet.load(tmp_path / "m"), "held_out_predictions_")

    table = X.with_columns(y=pl.Series(y).scatter(5, None))
    by_function = glassnet.fit(table, target="y", preset="fast").held_out_predictions_
    assert by_function.shape == (170,)
    is_held = ~np.isnan(by_function)
    assert np.corrcoef(by_function[is_held], y[is_held])[0, 1] > 0.6


@pytest.mark.parametrize(("stops", "effort"), [([0.1, 0.4], 0.4), ([0.6, 0.8], 1.0), ([0.9, 1.0], 2.5)])
def test_the_pilots_set_the_effort(stops, effort):
    assert sizing.effort_after(stops) == effort


@pytest.mark.parametrize(
    ("preset", "distill", "students"), [("fast", "auto", 1), ("fast", True, 2), ("default", "auto", 1)]
)
def test_a_larger_student_is_not_tried_in_vain(monkeypatch, preset, distill, students):
    trained, train = [], distillation.train_member
    monkeypatch.setattr(distillation, "train_member", lambda *given: trained.append(1) or train(*given))
    monkeypatch.setattr(distillation, "_CLOSE_ENOUGH", 1e-9)
    X, _ = rows(100, 0)
    TableClassifier(preset, distill=distill, random_state=0).fit(X, X["a"] > 0)
    assert len(trained) == students
