import datetime
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tabular.fitting import classifier, regressor

import glassnet
from glassnet import DataWarning, GlassnetError, TableRegressor
from glassnet.tabular import ensemble, member


@pytest.fixture(scope="module")
def X(shop):
    return shop.drop("sales", "busy")


@pytest.fixture(scope="module")
def model(shop, X):
    return regressor(X[:700], shop["sales"][:700])


def test_every_kind_of_column_is_learned_and_the_score_is_honest(shop, X, model):
    error = np.sqrt(np.mean((model.predict(X[700:]) - shop["sales"][700:].to_numpy()) ** 2))
    assert error < 1.5  # The noise is 1. Missing any one column would leave at least 3.
    assert model.held_out_scores_["rmse"] == pytest.approx(error, rel=0.2)
    assert model.baseline_scores_["rmse"] == pytest.approx(shop["sales"][:700].std(), rel=0.05)


def test_all_kinds_of_frame_give_the_same_predictions(X, model):
    rows, expected = X[:70], model.predict(X[:70])
    as_text = rows.cast(pl.String).with_columns(pl.col("town").str.to_uppercase() + " ")
    forms = [
        rows.to_pandas(),
        rows.to_pandas().convert_dtypes(),
        rows.to_arrow(),
        rows.lazy(),
        rows.to_dicts(),
        rows.to_dict(as_series=False),
    ]
    for form in [*forms, rows[::, ::-1].with_columns(extra=1), as_text, np.array(rows.rows(), dtype=object)]:
        np.testing.assert_array_equal(model.predict(form), expected)
    for row in 0, 1, 5:
        assert model.predict(rows.row(row, named=True)) == model.predict(rows[row]) == expected[row]
    assert model.predict(rows[:0]).shape == (0,)


def test_predictions_are_safe_from_many_threads(X, model):
    with ThreadPoolExecutor(8) as pool:
        parts = list(pool.map(model.predict, [X[start : start + 9] for start in range(0, 900, 9)]))
    np.testing.assert_array_equal(np.concatenate(parts), model.predict(X))


def test_neither_threads_nor_the_order_of_columns_change_anything(shop, X, model):
    alone = TableRegressor("fast", random_state=0, n_jobs=1).fit(X[:700, ::-1], shop["sales"][:700])
    np.testing.assert_array_equal(alone.predict(X), model.predict(X))


def test_faults_name_their_column_and_row(X, model):
    with pytest.raises(GlassnetError, match="needs the column 'town'"):
        model.predict(X.drop("town"))
    with pytest.raises(GlassnetError, match="Row 2 has an infinite value in column 'price'"):
        model.predict(X[:3].with_columns(price=pl.Series([1, 2, np.inf], strict=False)))
    with pytest.warns(UserWarning, match="'price'.*dear"):
        model.predict(X[:2].with_columns(price=pl.Series(["1.5", "dear"])))


@pytest.mark.parametrize("at_predict", [[1, 2, 3], [1.0, 2.0, 3.0], [" 1", "2.0", "03"]])
def test_a_category_may_change_type(at_predict):
    model = regressor(pd.DataFrame({"code": ["1", "2", "3"] * 40}), [5, -5, 0] * 40)
    np.testing.assert_allclose(model.predict({"code": at_predict}), [5, -5, 0], atol=0.3)


@pytest.mark.parametrize(
    "columns",
    [{"a": ["x", "y"] * 15}, {"a": [7.0] * 30}, {"a": [None] * 30}, {"a": [np.nan] * 30, "b": ["same"] * 30}],
)
def test_degenerate_columns_train(columns):
    y = np.arange(30) % 3
    assert regressor(pd.DataFrame(columns), y).predict(pd.DataFrame(columns)) == pytest.approx(1, abs=0.3)
    assert classifier(pl.DataFrame(columns), y).predict_proba(pl.DataFrame(columns)) == pytest.approx(
        1 / 3, abs=0.15
    )


def test_useless_columns_are_left_out_and_not_needed_again():
    x = np.arange(60)
    frame = pl.DataFrame(
        {
            "x": x,
            "CustomerId": x + 100,
            "key": [f"k{n}" for n in x],
            "note": [f"a few words on {n}" for n in x],
            "one": [1] * 60,
        }
    )
    with pytest.warns(DataWarning) as caught:
        model = regressor(frame, x)
    assert [str(warning.message) for warning in caught] == model.notes_
    assert model.notes_[0] == "Columns 'CustomerId', 'key' left out (an identifier)."
    assert model.left_out_ == {
        "CustomerId": "an identifier",
        "key": "an identifier",
        "note": "text that says nothing of the target",
        "one": "constant",
    }
    assert model.predict({"x": 30}) == pytest.approx(30, abs=2)


def test_row_numbers_under_a_blank_name_are_left_out(tmp_path):
    lines = [f'"{row + 1}",{row * 7 % 5},{row / 3}' for row in range(60)]
    (tmp_path / "r.csv").write_text("\n".join(['"","x","y"', *lines]))
    assert glassnet.fit(tmp_path / "r.csv", "y", preset="fast").left_out_ == {"#1": "an identifier"}


def test_thousands_of_levels_and_unseen_ones():
    random = np.random.default_rng(0)
    effects, codes = random.normal(size=2000), random.integers(2000, size=16_000)
    model = regressor({"zip": codes.astype(str)}, effects[codes] + random.normal(0, 0.3, len(codes)))
    assert np.corrcoef(model.predict({"zip": np.arange(2000).astype(str)}), effects)[0, 1] > 0.95
    assert model.predict({"zip": "new"}) == pytest.approx(0, abs=0.5)


def test_outliers_and_skew_do_no_harm():
    random = np.random.default_rng(0)
    logs = random.normal(size=1500)
    x, y = np.exp(4 * logs), np.exp(logs)
    x[:3] = 1e300, -1e300, 1e-300
    predicted = regressor(x[:1000, None], y[:1000]).predict(x[1000:, None])
    assert np.median(np.abs(predicted / y[1000:] - 1)) < 0.05


def test_a_trend_goes_on_and_far_rows_are_known():
    random = np.random.default_rng(0)
    x = np.column_stack([random.uniform(0, 10, 400), random.normal(size=400)])
    model = regressor(x, np.column_stack([3 * x[:, 0], 100 - x[:, 0]]) + random.normal(0, 0.3, (400, 2)))
    beyond = [[20, 0], [-10, 0], [5, 1e6], [11, 0]]
    np.testing.assert_allclose(model.predict(beyond), [[60, 80], [-30, 110], [15, 95], [33, 89]], atol=2.5)
    assert model.far_outside(beyond).tolist() == [True, True, True, False]
    with pytest.warns(UserWarning, match="3 row.* far outside"):
        classifier(x, x[:, 0] > 5).predict(beyond)


def test_row_weights_and_rare_classes():
    assert classifier(np.ones((120, 1)), [0, 1] * 60, sample_weight=[1, 99] * 60).predict_proba([[1]])[
        0, 1
    ] == pytest.approx(0.99, abs=0.01)
    x = np.random.default_rng(0).normal(size=(600, 2))
    y = np.where(np.arange(600) < 10, "rare", "common").astype(object)
    x[:10], y[10] = x[:10] + 6, "once"
    model = classifier(x, y)
    assert model.classes_.tolist() == ["common", "once", "rare"]
    assert model.predict([[6, 6], [0, 0]]).tolist() == ["rare", "common"]


def test_probabilities_are_calibrated():
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 3))
    truth = 1 / (1 + np.exp(-2 * x[:, 0]))
    assert np.mean(np.abs(classifier(x, random.random(3000) < truth).predict_proba(x)[:, 1] - truth)) < 0.04


def test_intervals_cover_and_follow_the_noise():
    random = np.random.default_rng(0)
    x = random.uniform(1, 10, (12_000, 1))
    y = x[:, 0] * (1 + random.normal(0, 0.1, len(x)))
    model = regressor(x[:6000], y[:6000])
    for coverage in 0.5, 0.9:
        low, high = model.predict_interval(x[6000:], coverage).T
        inside = (low <= y[6000:]) & (y[6000:] <= high)
        assert [inside[x[6000:, 0] < 4].mean(), inside[x[6000:, 0] > 7].mean()] == pytest.approx(
            [coverage] * 2, abs=0.06
        )
    with pytest.raises(GlassnetError, match="cannot vouch"):
        model.predict_interval(x, 0.99999)


@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_target_shows_no_skill(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(300, 8))
    assert regressor(x, random.normal(size=300)).held_out_scores_["r2"] < 0.03
    assert classifier(x, random.integers(2, size=300)).held_out_scores_["log_loss"] > 0.67


def test_related_rows_do_not_leak_into_the_score():
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(150), 8)
    x, y = (
        random.normal(size=(150, 5))[patient] + random.normal(0, 0.01, (1200, 5)),
        random.normal(size=150)[patient],
    )
    frame = pl.DataFrame(x, list("abcde")).with_columns(patient=patient)
    assert regressor(x, y).held_out_scores_["r2"] > 0.8
    assert regressor(x, y, groups=patient).held_out_scores_["r2"] < 0.1
    assert regressor(frame, y, groups="patient").predict(frame.drop("patient")).shape == (1200,)


def test_a_time_column_scores_on_the_future():
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(day) for day in range(600)]
    frame, y = pl.DataFrame({"day": days}), np.where(np.arange(600) < 550, 0.0, 10.0)
    assert regressor(frame, y).held_out_scores_["rmse"] < 1.5
    model = TableRegressor(random_state=0).fit(frame, y, time="day")
    assert model.held_out_scores_ == model.scores_on_new_["day"]
    assert model.held_out_scores_["rmse"] == pytest.approx(10 * (50 / 120) ** 0.5, rel=0.02)
    # The latest rows were not withheld.
    assert model.predict({"day": days[-1]}) == pytest.approx(10, abs=0.5)


def test_own_validation_rows_are_the_ones_scored(shop, X):
    model = classifier(X[:600], shop["busy"][:600], X_val=X[600:], y_val=shop["busy"][600:])
    assert model.held_out_scores_["accuracy"] == pytest.approx(
        model.score(X[600:], shop["busy"][600:]), abs=0.02
    )
    assert model._model.held_out.rows == 300


def test_a_time_limit_shortens_the_schedule_but_finishes_it(monkeypatch):
    clock = iter(range(1000))
    monkeypatch.setattr(member.time, "perf_counter", lambda: next(clock))
    stages = list(member._stages(100, 0.0, seconds=10.0))
    assert 5 <= len(stages) <= 10
    assert [start for start, _ in stages] + [1.0] == [0.0] + [stop for _, stop in stages]


def test_a_tight_time_limit_trains_fewer_members(shop, X, monkeypatch):
    threads, train = set(), ensemble.train_member
    monkeypatch.setattr(
        ensemble, "train_member", lambda *job: threads.add(threading.current_thread()) or train(*job)
    )
    model = TableRegressor("best", time_limit=0.05, distill=False, n_jobs=2).fit(X, shop["sales"])
    assert model.n_members_ == 2
    assert {thread.is_alive() for thread in threads} == {False}


@pytest.mark.parametrize(("y", "message"), [([1] * 1200, "only 1 class"), (range(1200), "limit is 1,000")])
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_class_counts_are_bounded(y, message):
    with pytest.raises(GlassnetError, match=message):
        classifier(np.ones((1200, 1)), list(y))


def test_a_large_array_is_taken_a_slice_at_a_time(monkeypatch):
    x = np.random.default_rng(0).normal(size=(6000, 3))
    x[::7, 1], x[:, 2] = np.nan, 1
    monkeypatch.setattr("glassnet.tabular.examples._SAMPLE_VALUES", 0)
    monkeypatch.setattr("glassnet.tables.encoding._VALUES_PER_CHUNK", 0)
    copied = regressor(x, x[:, 0], sample_weight=np.arange(6000) % 9).predict(x)
    monkeypatch.setattr("glassnet.tables.frames._MOST_COPIED", 0)
    np.testing.assert_array_equal(regressor(x, x[:, 0], sample_weight=np.arange(6000) % 9).predict(x), copied)
