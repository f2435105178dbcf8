"""Scores and intervals hold for the rows that people will predict."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss
from tabular.fitting import classifier, coverage, days, patients, regressor, rmse

from glassnet import DataWarning, GlassnetError, TableClassifier, load, save
from glassnet.model.operations import Ensemble
from glassnet.tabular.new_numbers import _with_outer_knots


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_later_rows_are_scored_unasked_and_get_wider_intervals(random):
    t = np.repeat(np.arange(500), 6)
    x = random.normal(size=len(t))
    frame, y = days(t).with_columns(x=x), 10 * x + random.normal(0, 3, 500)[t] + random.normal(size=len(t))
    model = regressor(frame[:2400], y[:2400])
    error = rmse(model.predict(frame[2400:]), y[2400:])
    assert model.scores_on_new_["day"]["rmse"] == pytest.approx(error, rel=0.25)
    assert model.held_out_scores_["rmse"] < 0.9 * error
    assert coverage(model, frame[2400:], y[2400:]) > 0.87
    widths = np.diff(model.predict_interval(days([399, 410, 900]).with_columns(x=0.0))).ravel()
    assert widths[0] < widths[1] < widths[2]


def test_naming_the_time_leaves_the_model_as_it_is(random):
    frame, y = days(range(400)), np.arange(400) / 9 + random.normal(size=400)
    named, unnamed = regressor(frame, y, time="day"), regressor(frame, y)
    np.testing.assert_array_equal(named.predict(days(range(500))), unnamed.predict(days(range(500))))
    assert named.held_out_scores_ == unnamed.scores_on_new_["day"]


@pytest.mark.parametrize("kind", [pl.Int64, pl.String])
def test_new_patients_are_scored_and_predicted_with_care(kind):
    frame, y = patients(140, 15)
    frame, is_new = frame.cast({"patient": kind}), np.repeat(np.arange(140) % 2 == 1, 15)
    with pytest.warns(DataWarning) as caught:
        model = regressor(frame.filter(~is_new), y[~is_new])
    assert [str(warning.message) for warning in caught] == model.notes_
    error = rmse(model.predict(frame.filter(is_new)), y[is_new])
    assert model.held_out_scores_["rmse"] < 2
    assert model.scores_on_new_["patient"]["rmse"] == pytest.approx(error, rel=0.25)
    assert error < 1.03 * rmse(y[~is_new].mean(), y[is_new])
    assert coverage(model, frame.filter(is_new), y[is_new]) > 0.8


@pytest.mark.parametrize("own_effect", [0.0, 1.0])
def test_new_shops_are_scored_with_the_linear_member_that_the_model_rests_on(random, own_effect):
    shop, x, (size, luck) = np.arange(800) // 10, random.normal(size=(800, 30)), random.normal(size=(2, 80))
    x[:, 0] += 4 * size[shop]
    frame = pl.DataFrame(x).with_columns(shop=pl.Series([f"s{number}" for number in shop]))
    y = x.sum(axis=1) + own_effect * luck[shop] + random.normal(0, 0.1, 800)
    model = regressor(frame[:400], y[:400])
    said = model.scores_on_new_.get("shop", model.held_out_scores_)["rmse"]
    assert said == pytest.approx(rmse(model.predict(frame[400:]), y[400:]), rel=0.3)


def test_numbered_animals_are_found_beside_a_far_larger_effect(random):
    chick, age = np.repeat(np.arange(80), 8), np.tile(np.arange(8), 80)
    X = pl.DataFrame({"chick": chick, "age": age})
    y = 30 * age + random.normal(0, 10, 80)[chick] + random.normal(size=640)
    is_new = chick % 3 == 1
    model = regressor(X.filter(~is_new), y[~is_new])
    error = rmse(model.predict(X.filter(is_new)), y[is_new])
    assert model.scores_on_new_["chick"]["rmse"] == pytest.approx(error, rel=0.3)


@pytest.mark.parametrize("age_effect", [0, 30], ids=["as codes too", "as a number alone"])
def test_an_animal_numbered_past_either_end_is_not_taken_for_the_one_there(random, tmp_path, age_effect):
    chick, age = np.repeat(np.arange(80), 12), np.tile(np.arange(12), 80)
    effects = np.r_[-25, random.normal(0, 10, 78), 25]
    X, y = (
        pl.DataFrame({"chick": chick, "age": age}),
        age_effect * age + effects[chick] + random.normal(size=960),
    )
    save(regressor(X, y), tmp_path / "model")
    model = load(tmp_path / "model")
    predicted = model.predict(pl.DataFrame({"chick": [-5, -1, 0, 79, 80, 90], "age": 6})) - 6 * age_effect
    np.testing.assert_allclose(predicted, [0, 0, -25, 25, 0, 0], atol=7)


def test_the_outer_knots_change_no_prediction_within_the_ends(random):
    chick = np.repeat(
        np.arange(60), [2] * 3 + [10] * 54 + [2] * 3
    )  # Those at the ends are too rare to be codes.
    raw = np.column_stack([random.normal(size=len(chick)), chick, random.normal(size=len(chick))])
    ensemble = regressor(raw, random.normal(size=60)[chick] + raw[:, 2])._model.find(Ensemble)
    extended, features = ensemble, np.flatnonzero(ensemble.features["column"] == 1)
    assert len(features) == 2
    for feature in features:
        extended = _with_outer_knots(extended, feature, np.array([-3.0, 70.0]), np.array([5.0, 9.5]))
    extended.check(3, 3)
    raw[:, 1] = np.r_[np.nan, np.linspace(-3, 70, len(raw) - 1)]
    np.testing.assert_allclose(extended.apply(raw), ensemble.apply(raw), atol=1e-6)


def test_a_panel_is_scored_on_later_years_and_on_new_members():
    frame, y = patients(100, 8)
    model = regressor(frame.with_columns(year=np.tile(np.arange(2001, 2009), 100)), y)
    assert list(model.scores_on_new_) == ["year", "patient"]


def test_a_time_that_never_moves_is_refused():
    with pytest.raises(GlassnetError, match="Too few rows are earlier"):
        regressor(days([0] * 50).with_columns(x=np.arange(50)), np.arange(50), time="day")


def test_a_smooth_whole_number_is_no_entity(random):
    age = random.integers(20, 70, 1500)
    assert regressor({"age": age}, age**2 / 100 + random.normal(size=1500)).scores_on_new_ == {}


def test_a_new_level_is_neutral_even_if_rare_ones_are_not(random):
    title = np.append(random.integers(30, size=2900), np.arange(100, 200))
    y = np.where(title < 30, 60 + 15 * np.sin(title), 150) + random.normal(0, 2, 3000)
    frame = pl.DataFrame({"title": [f"T{n}" for n in title], "unit": [f"U{n // 2}" for n in title]})
    model, renamed = (
        regressor(frame, y),
        frame[:500].select(title="new " + pl.col("title"), unit="new " + pl.col("unit")),
    )
    assert coverage(model, renamed, y[:500]) > 0.85
    assert model.predict(renamed).mean() == pytest.approx(y.mean(), abs=12)


def test_a_new_level_does_not_inherit_what_a_gap_means(random):
    job = random.choice(np.array(["cook", "nurse", "clerk", None]), 2000, p=[0.3, 0.3, 0.3, 0.1])
    model = classifier({"job": job}, random.random(2000) < np.where(np.equal(job, None), 0.9, 0.1))
    gap, marker, new = model.predict_proba({"job": [None, "N/A", "pilot"]})[:, 1]
    assert gap == marker == pytest.approx(0.9, abs=0.08)
    assert new == pytest.approx(0.18, abs=0.12)


def test_rare_levels_get_wider_intervals(random):
    shop = np.append(random.integers(5, size=1500), np.repeat(np.arange(5, 255), 3))
    model = regressor(
        {"shop": [f"S{n}" for n in shop]}, random.normal(0, 2, 255)[shop] + random.normal(size=2250)
    )
    common, rare = np.diff(model.predict_interval({"shop": ["S0", "S100"]})).ravel()
    assert rare > 1.15 * common


def test_large_predictions_get_wider_intervals_from_few_rows(random):
    x = random.uniform(1, 10, 200)
    model = regressor({"x": x}, x**2 * random.lognormal(0, 0.15, 200))
    small, large = np.diff(model.predict_interval({"x": [2, 9]})).ravel()
    assert large > 3 * small


def test_the_log_loss_is_that_of_the_whole_ensemble(random):
    X = random.normal(size=(3300, 60))
    y = X[:, :10].sum(axis=1) + random.normal(size=3300) > 0
    model = TableClassifier(random_state=0).fit(X[:300], y[:300])
    assert model.held_out_scores_["log_loss"] == pytest.approx(
        log_loss(y[300:], model.predict_proba(X[300:])), rel=0.4
    )


def test_a_useless_model_says_so(random):
    X = random.normal(size=(400, 3))
    assert "no better than the baseline" in regressor(X, random.normal(size=400)).notes_[0]
    assert regressor(X, X.sum(axis=1)).notes_ == []
