"""A value gives one answer, whichever library and type it comes in."""

import datetime as dt
import enum
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet.model.columns import Column
from glassnet.tables.encoding import Encoder
from glassnet.tables.frames import as_frame

NAN, DAY = np.nan, 86_400
DAYS = pd.Series(pd.to_datetime(["1970-01-02", None, "1970-01-04"]))
LEVEL = np.arange(120) % 3


def regressor(**settings):
    return glassnet.TableRegressor("fast", random_state=0, n_jobs=1, **settings)


def arrow(values, kind):
    return pd.Series(values).astype(pd.ArrowDtype(kind))


def repeated(values, times):
    rows = np.tile(np.arange(3), times)
    return [values[row] for row in rows] if isinstance(values, list) else pd.Series(values).iloc[rows]


FORMS = {
    "nullable": ("number", pd.array([1, None, 3], "Int64"), 1),
    "nullable float": ("number", pd.array([1, None, 3], "Float32"), 1),
    "arrow integer": ("number", pd.array([1, None, 3], "int32[pyarrow]"), 1),
    "category of numbers": ("number", pd.Categorical([1, None, 3]), 1),
    "sparse": ("number", pd.arrays.SparseArray([1, NAN, 3]), 1),
    "half": ("number", np.float16([1, NAN, 3]), 1),
    "decimal": ("number", [Decimal(1), Decimal("NaN"), Decimal(3)], 1),
    "mixed numbers": ("number", [np.int8(1), pd.NA, 3.0], 1),
    "text": ("number", ["1", None, "3.0"], 1),
    "duration": ("number", pd.to_timedelta([1, None, 3], "h"), 3600),
    "arrow duration": ("number", arrow(pd.to_timedelta([1, None, 3], "h"), pa.duration("ms")), 3600),
    "duration scalars": ("number", list(np.array([1, "NaT", 3], "m8[h]").astype("m8[ns]")), 3600),
    "nanosecond scalars": ("date", list(DAYS.to_numpy("M8[ns]")), DAY),
    "timestamps": ("date", DAYS.tolist(), DAY),
    "dates and moments": ("date", [dt.date(1970, 1, 2), None, dt.datetime(1970, 1, 4)], DAY),
    "arrow date": ("date", arrow(DAYS, pa.date32()), DAY),
    "arrow date64": ("date", arrow(DAYS, pa.date64()), DAY),
    "arrow zoned": ("date", arrow(DAYS.dt.tz_localize("UTC"), pa.timestamp("s", "Asia/Tokyo")), DAY),
    "offset": ("date", DAYS.dt.tz_localize("UTC").dt.tz_convert("+05:30"), DAY),
    "category of dates": ("date", pd.Categorical(DAYS), DAY),
    "period": ("date", DAYS.dt.to_period("D"), DAY),
    "time": ("time", [dt.time(1), None, dt.time(3)], 3600),
}


@pytest.mark.parametrize("times", [1, 400])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_value_is_encoded_alike(form, times):
    kind, values, unit = FORMS[form]
    table, encoder = {"c": repeated(values, times)}, Encoder([Column("c", kind)])
    for given in table, as_frame(table):
        assert_array_equal(encoder.encode(given)[:, 0], np.tile([unit, NAN, 3 * unit], times))


def test_chunks_of_any_column_line_up(monkeypatch):
    monkeypatch.setattr("glassnet.tables.encoding._VALUES_PER_CHUNK", 0)
    numbers = np.arange(3000)
    table = pd.DataFrame({"k": numbers.astype(str), "n": pd.array(numbers, "Int64")})
    table.iloc[1500] = None
    encoder = Encoder([Column("k", "category", tuple(map(str, numbers))), Column("n")])
    for given in table, as_frame(table):
        assert_array_equal(encoder.encode(given).T, [np.where(numbers == 1500, NAN, numbers)] * 2)


MOMENTS = pd.date_range("2024-01-01 08:00", periods=3)


@pytest.mark.parametrize(
    ("levels", "others"),
    [
        (np.float32([0.1, 0.2, 0.3]), [[0.1, 0.2, 0.3], ["0.1", "0.2", "0.3"]]),
        (np.array([0.1, 0.2, 0.3]), [np.float32([0.1, 0.2, 0.3])]),
        (MOMENTS, [list(MOMENTS.to_numpy("M8[ns]")), MOMENTS.astype(str), pl.Series(MOMENTS)]),
        (MOMENTS.date, [MOMENTS.normalize(), MOMENTS.to_numpy("M8[D]")]),
        (MOMENTS.tz_localize("Asia/Tokyo"), [MOMENTS, MOMENTS.tz_localize("Asia/Tokyo").tz_convert("UTC")]),
        (pd.to_timedelta([1, 2, 3], "h"), [[dt.timedelta(hours=hours) for hours in (1, 2, 3)]]),
        (2**60 + np.arange(3), [pd.array(2**60 + np.arange(3), "Int64"), pl.Series(2**60 + np.arange(3))]),
    ],
)
def test_categories_that_are_not_text(levels, others):
    model = regressor().fit(pd.DataFrame({"c": pd.Categorical(levels[LEVEL])}), 10.0 * LEVEL)
    for values in levels, *others:
        assert_allclose(model.predict({"c": values}), [0, 10, 20], atol=1)


TIMES = pd.date_range("2024-03-08", periods=240, freq="h", tz="America/New_York")  # The clocks change.


@pytest.mark.parametrize(
    "given",
    [
        TIMES,
        pl.Series(TIMES),
        TIMES.tz_convert("dateutil/America/New_York"),
        TIMES.tz_convert("+05:30"),
        [moment.isoformat() for moment in TIMES],
    ],
    ids=["pandas", "polars", "dateutil", "offset", "text"],
)
def test_a_time_without_a_zone_is_on_the_clock_of_training(given, tmp_path):
    model = regressor(missing=[-1]).fit({"at": given}, 10.0 * (TIMES.hour >= 12))
    glassnet.save(model, tmp_path / "model")
    model, zoned = glassnet.load(tmp_path / "model"), TIMES.tz_convert(getattr(given, "tz", TIMES.tz))
    expected, clock = model.predict({"at": given}), zoned.tz_localize(None)
    assert np.ptp(expected) > 5
    texts = [times.astype(str).tolist() for times in (clock, zoned, zoned.tz_convert("UTC"))]
    for values in clock, zoned.tz_convert("Asia/Tokyo"), *texts, texts[0][:100] + texts[2][100:]:
        assert_allclose(model.predict({"at": values}), expected, atol=1e-4)
        frame = as_frame({"at": values}).with_columns(y=expected)
        frame.write_csv(tmp_path / "rows.csv")
        frame.write_parquet(tmp_path / "rows.parquet")
        for source in frame, tmp_path / "rows.csv", tmp_path / "rows.parquet":
            assert_allclose(glassnet.predict(model, source)["prediction"], expected, atol=1e-4)
            assert glassnet.evaluate(model, source, target="y").scores["rmse"] < 1e-4
    assert_allclose(model.predict({"at": clock[100].to_pydatetime()}), expected[100], atol=1e-4)


def test_a_marker_is_on_that_clock_too():
    column = Column("at", "date", markers=("1970-01-02",), zone="Asia/Tokyo")
    moments = [dt.datetime(1970, 1, day, tzinfo=ZoneInfo("Asia/Tokyo")) for day in (2, 3)]
    assert_array_equal(Encoder([column]).encode({"at": moments})[:, 0], [NAN, 2 * DAY - 9 * 3600])


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]])
def test_numbered_columns_are_matched_by_name(order):
    X = pd.DataFrame(np.c_[LEVEL, np.ones(120), np.random.default_rng(0).normal(size=120)])
    model, rows = regressor().fit(X[order], 10.0 * LEVEL), X[:3]
    expected = model.predict(rows[order].to_numpy())
    assert_allclose(expected, [0, 10, 20], atol=1)
    for table in rows, rows[[1, 0, 2]], rows[[2, 0]], rows[[2, 1, 0]].to_dict("list"):
        assert_array_equal(model.predict(table), expected)
        assert_array_equal(glassnet.predict(model, table)["prediction"], expected)


@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.parametrize("name", ["^{}$", "*"])
def test_names_that_polars_takes_for_patterns(shop, name, task, tmp_path):
    target = "sales" if task == "regression" else "busy"
    shop = shop[:300].with_columns(
        row_id=pl.int_range(300),
        group=pl.int_range(300) // 3,
        code=pl.lit("01"),
        text=pl.col("price").cast(pl.String),
        count=pl.int_range(300) % 7,
    )
    new = {old: name.format(old) for old in (shop.columns if name != "*" else ["price"])}
    answers = []
    for names in {}, new:
        frame = pl.DataFrame([values.alias(names.get(values.name, values.name)) for values in shop])
        y, groups = names.get(target, target), names.get("group", "group")
        model = glassnet.fit(frame, y, groups=groups, preset="fast", report=tmp_path / "report.html")
        answers.append(glassnet.evaluate(model, frame, report=tmp_path / "report.html").scores)
        assert glassnet.predict(model, frame, keep_all=True).columns[:-1] == frame.columns
    score = "r2" if task == "regression" else "accuracy"
    assert answers[1][score] == pytest.approx(answers[0][score], abs=0.05)


def test_an_unused_list_column_is_ignored():
    model = regressor().fit({"x": LEVEL}, 10.0 * LEVEL)
    columns = {"x": [0, 1, 2], "tags": [["a"], [], ["b", "c"]], "more": [{"a": 1}] * 3}
    for table in columns, pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns):
        assert_allclose(model.predict(table), [0, 10, 20], atol=1)
        assert_allclose(glassnet.predict(model, table, keep_all=True)["prediction"], [0, 10, 20], atol=1)
    assert_allclose(model.predict({"x": np.int64(1), "tags": ["a", "b"]}), [10], atol=1)


@pytest.mark.parametrize("model", [regressor(), glassnet.MLPRegressor(), glassnet.PolynomialRegressor()])
@pytest.mark.parametrize("y", [DAYS, DAYS - DAYS[0], pl.Series(DAYS - DAYS[0])])
def test_an_estimator_refuses_dates_and_durations_as_amounts(model, y):
    with pytest.raises(ValueError, match="dates or durations"):
        model.fit([[0.0], [1.0], [2.0]], y)


def test_fit_takes_a_duration_in_seconds_and_leaves_out_nat():
    y = pd.Series(pd.to_timedelta(np.arange(120), "min")).where(np.arange(120) != 3)
    model = glassnet.fit(pd.DataFrame({"x": np.arange(120.0), "y": y}), "y", preset="fast")
    assert "1 row without a target left out." in model.notes_
    assert_allclose(model.predict({"x": [10.0, 100.0]}), [600, 6000], atol=200)


def test_nat_is_no_label():
    with pytest.raises(ValueError, match="no label in row 1"):
        glassnet.TableClassifier("fast").fit([[0], [1], [2]], DAYS)


Colour = enum.Enum("Colour", "RED GREEN BLUE")


@pytest.mark.parametrize(
    ("labels", "can_be_saved"),
    [
        ([False, True, True], True),
        ([1, 2, 3], True),
        ([1, "a", 2.5], True),
        ([(0, "a"), (0, "b"), (1, "a")], True),
        (list(Colour), False),
        ([frozenset("a"), frozenset("ab"), frozenset("c")], False),
        (list(MOMENTS.date), False),
        (list(pd.interval_range(0, 3)), False),
    ],
)
def test_any_hashable_labels(labels, can_be_saved, tmp_path):
    y, X = pd.Series([labels[level] for level in LEVEL], dtype=object, name="y"), np.eye(3)[LEVEL]
    table = glassnet.TableClassifier("fast", random_state=0)
    for model in table.fit(X, y, X_val=X, y_val=y), glassnet.MLPClassifier(solver="lbfgs").fit(X, y):
        assert model.predict(X[:3]).tolist() == labels
        assert glassnet.predict(model, X[:3])["prediction"].n_unique() == len(set(labels))
        if can_be_saved:
            glassnet.save(model, tmp_path / "model")
            assert glassnet.load(tmp_path / "model").predict(X[:3]).tolist() == labels
        else:
            with pytest.raises(glassnet.GlassnetError, match="cannot be saved"):
                glassnet.save(model, tmp_path / "model")
