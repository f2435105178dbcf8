"""In a process forked after Polars has run, everything gives its answer or an error. Nothing waits."""

import datetime
import multiprocessing
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from commands import PENGUINS
from numpy.testing import assert_array_equal

import glassnet

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork"),
]


def in_child(work):
    context = multiprocessing.get_context("fork")
    here, there = context.Pipe()

    def run():
        try:
            there.send(work())
        except Exception as error:
            there.send(error)

    child = context.Process(target=run, daemon=True)
    child.start()
    try:
        assert here.poll(60), "The child hangs."
        result = here.recv()
    finally:
        child.kill()
        child.join()
    if isinstance(result, Exception):
        raise result
    return result


@pytest.fixture(scope="module")
def table(shop):
    at = pl.col("day").cast(pl.Datetime).dt.replace_time_zone("Asia/Tokyo")
    opens = pl.Series([datetime.time(8), datetime.time(9, 30), None] * 300)
    return shop.with_columns(pl.col("noise").fill_null(-999), at=at, opens=opens)


@pytest.fixture(scope="module")
def models(table):
    X, settings = table.drop("sales", "busy"), {"missing": [-999], "random_state": 0}
    return (
        glassnet.TableRegressor("fast", **settings).fit(X, table["sales"]),
        glassnet.TableClassifier("fast", **settings).fit(X, table["busy"]),
    )


@pytest.mark.parametrize("rows", [1, 1001, 120_000])
def test_prediction_from_any_table_in_memory(table, models, rows):
    (regressor, classifier), frame = models, table.drop("sales", "busy")[np.arange(rows) % len(table)]
    written = frame.with_columns(
        pl.col("day").dt.strftime("%d %b %Y"), price=pl.format("${}", pl.col("price"))
    ).cast(pl.String)
    pandas = frame.to_pandas()
    forms = [
        pandas.astype({"town": "category", "day": "category", "on_sale": "category"}),
        written.to_pandas(),
    ]
    if rows < 2000:
        forms += [pandas.convert_dtypes(), pandas.to_numpy(), frame.to_dicts(), frame, frame.to_arrow()]

    def answers():
        return [
            np.column_stack(
                [
                    regressor.predict(form),
                    regressor.predict_interval(form),
                    classifier.predict_proba(form),
                    classifier.predict(form) == "yes",
                    glassnet.predict(regressor, form, interval=0.9, keep_all=True)["upper"].to_numpy(),
                    glassnet.predict(classifier, form)["prediction"].to_numpy() == "yes",
                ]
            )
            for form in forms
        ]

    expected = answers()[0]
    for found in in_child(answers):
        assert_array_equal(found, expected)


def test_the_reader_s_errors_and_notes_come_back(table, models):
    rows = table[:4].to_dict(as_series=False)

    def noted():
        with pytest.warns(glassnet.DataWarning) as caught:
            models[0].predict(rows | {"price": ["1", "2", "x", "4"]})
        return str(caught[0].message)

    assert "'x' on row 2" in in_child(noted)
    with pytest.raises(glassnet.GlassnetError, match="no cell that is one"):
        in_child(lambda: models[0].predict(rows | {"price": list("abcd")}))


def test_a_helper_that_cannot_start(table, models, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with pytest.raises(glassnet.GlassnetError, match="Give numbers and dates as such"):
        in_child(lambda: models[0].predict(table.row(0, named=True) | {"price": "3"}))


@pytest.mark.parametrize(
    "work",
    [
        lambda model, table: glassnet.TableRegressor("fast").fit(np.eye(9), np.arange(9)),
        lambda model, table: glassnet.fit(table, "sales"),
        lambda model, table: glassnet.evaluate(model, table),
        lambda model, table: glassnet.predict(model, PENGUINS),
        lambda model, table: model.predict(table.lazy()),
    ],
)
def test_what_needs_polars_says_so(table, models, work):
    with pytest.raises(glassnet.GlassnetError, match=r"forked.*'spawn'"):
        in_child(lambda: work(models[0], table))


def test_a_fork_before_polars_has_run_can_do_anything():
    code = f"""
import os, glassnet, polars
if not os.fork():
    print(len(glassnet.fit({str(PENGUINS)!r}, "species", preset="fast").classes_), flush=True)
    os._exit(0)
os.wait()
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=200) == "3\n"
