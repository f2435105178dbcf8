"""The user's own table."""

import subprocess
import sys
from datetime import UTC, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet.model.columns import Column
from glassnet.playground.own_table import OwnTable
from glassnet.playground.run import Run
from glassnet.playground.script import script
from glassnet.playground.tab import Tab
from glassnet.playground.time_axis import time_axis
from glassnet.playground.toys import split

NOON = datetime(2020, 3, 1, 12, tzinfo=UTC)


def trained(path, target, **options):
    source = OwnTable(str(path), target, **options).as_problem()
    run = Run(source.preset, source.load(source.preset))
    for _ in range(60):
        run.finish_epoch()
    run.step()
    return run


@pytest.mark.parametrize(("target", "other"), [("sales", "busy"), ("busy", "sales"), ("town", "busy")])
def test_the_model_takes_raw_rows_and_the_script_repeats_the_run(target, other, shop, tmp_path, repeat):
    shop.write_csv(tmp_path / "shop.csv")
    run = trained(tmp_path / "shop.csv", target, drop=[other])
    assert_array_equal(repeat(script(run))["net"].parameters, run.net.parameters)

    run.dataset.save(run.net, run.epoch_losses, tmp_path / "model")
    model, X_test = glassnet.load(tmp_path / "model"), run.dataset.rows[2]
    unseen = shop[split(len(shop), 0.3, seed=0)[1]]
    if units := run.dataset.target_units:
        assert_allclose(model.predict(unseen), units.apply(run.net.predict(X_test)))
    else:
        assert_allclose(model.predict_proba(unseen), run.net.predict_proba(X_test))
    score = "r2" if units else "accuracy"
    assert model.held_out_scores_[score] == pytest.approx(model.score(unseen, unseen[target]))
    assert model.held_out_scores_[score] > model.baseline_scores_[score] + 0.1


def test_the_predict_command_reads_the_raw_file(penguins_path, tmp_path):
    run = trained(penguins_path, "species")
    run.dataset.save(run.net, run.epoch_losses, tmp_path / "model")
    command = [sys.executable, "-m", "glassnet", "predict", tmp_path / "model", penguins_path]
    predictions = pl.read_csv(subprocess.run(command, capture_output=True, check=True).stdout)["prediction"]
    assert (predictions == glassnet.read_table(penguins_path)["species"].cast(pl.String)).mean() > 0.97


def test_awkward_names_stay_text_in_the_script(tmp_path, repeat):
    target, x = "it's \"y\"'); print(1) # \\", np.linspace(0, 1, 40)
    pl.DataFrame({"x": x, target: x**2}).write_parquet(tmp_path / "o'clock.parquet")
    run = trained(tmp_path / "o'clock.parquet", target)
    assert_array_equal(repeat(script(run))["net"].parameters, run.net.parameters)


def test_a_long_table_is_sampled_and_says_so(tmp_path):
    pl.DataFrame(np.random.default_rng(0).normal(size=(6000, 2)), ["x", "y"]).write_csv(tmp_path / "long.csv")
    source = OwnTable(str(tmp_path / "long.csv"), "y").as_problem()
    X, _, X_test, _ = source.load(source.preset).rows
    assert len(X) + len(X_test) == 5000
    assert "a sample of 5,000 (the playground's limit) of the 6,000 rows" in source.about


@pytest.mark.parametrize(
    ("columns", "classes", "message"),
    [(101, 2, "101 inputs, .* takes 100. Leave some out with `drop`"), (3, 11, "11 classes, .* 10")],
)
def test_a_table_too_big_to_draw_is_refused(columns, classes, message, tmp_path):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(110, columns)))
    labels = pl.Series([f"kind {row % classes}" for row in range(110)])
    frame.with_columns(label=labels).write_csv(tmp_path / "big.csv")
    with pytest.raises(glassnet.GlassnetError, match=message):
        OwnTable(str(tmp_path / "big.csv"), "label")


@pytest.mark.parametrize(
    ("values", "title", "label", "labelled"),
    [
        (
            [datetime(2020, 3, 1) + timedelta(20 * n) for n in range(50)],
            "x",
            "2021",
            datetime(2021, 1, 1, tzinfo=UTC),
        ),
        (
            [datetime(2020, 3, 1) + timedelta(2 * n) for n in range(50)],
            "x (2020)",
            "May",
            datetime(2020, 5, 1, tzinfo=UTC),
        ),
        (
            [NOON + timedelta(seconds=4 * n) for n in range(50)],
            "x (2020-Mar-01)",
            "12:02",
            NOON + timedelta(minutes=2),
        ),
        ([time(8 + n // 15, n) for n in range(50)], "x", "10:00", datetime(1970, 1, 1, 10, tzinfo=UTC)),
    ],
)
def test_an_axis_shows_dates_and_times_as_such(ask, tmp_path, values, title, label, labelled):
    pl.DataFrame({"x": values, "y": np.linspace(0, 1, 50)}).write_parquet(tmp_path / "days.parquet")
    scene = ask(Tab([OwnTable(str(tmp_path / "days.parquet"), "y").as_problem()]), "configure")["scene"]
    [axis], [positions] = scene["axes"], scene["positions"]
    assert axis["title"] == title
    assert {text: at for at, text in axis["ticks"]}[label] == pytest.approx(labelled.timestamp(), abs=0.01)
    assert len(set(positions)) == 50


def test_a_parquet_column_keeps_its_zone(ask, tmp_path):
    moments = pl.Series([NOON + timedelta(seconds=4 * n) for n in range(50)]).dt.convert_time_zone(
        "Asia/Tokyo"
    )
    pl.DataFrame({"x": moments, "y": np.linspace(0, 1, 50)}).write_parquet(tmp_path / "days.parquet")
    [axis] = ask(Tab([OwnTable(str(tmp_path / "days.parquet"), "y").as_problem()]), "configure")["scene"][
        "axes"
    ]
    assert {text: at for at, text in axis["ticks"]}["21:02"] == pytest.approx(
        NOON.timestamp() + 120, abs=0.01
    )


def test_a_download_is_named_for_its_table_target_and_network(ask, tmp_path):
    pl.DataFrame({"x": range(40), "cost / kg": np.sqrt(range(40))}).write_csv(tmp_path / "my shop.csv")
    tab = Tab([OwnTable(str(tmp_path / "my shop.csv"), "cost / kg").as_problem()])
    ask(tab, "step")
    assert ask(tab, "download")["name"] == "my-shop-cost-kg-1-8-1-tanh-step-1.glassnet"


def test_a_date_axis_keeps_its_columns_clock():
    span = [NOON.timestamp() - 600, NOON.timestamp() + 600]
    assert (NOON.timestamp(), "21:00") in time_axis(Column("x", "date", zone="Asia/Tokyo"), span)["ticks"]


@pytest.mark.filterwarnings("error")
def test_a_date_axis_of_any_length_has_a_few_ticks():
    for seconds in np.geomspace(1, 3e11, 150):  # The last ends beyond the year 9999.
        ticks = time_axis(Column("x", "date"), [1.6e9, 1.6e9 + seconds])["ticks"]
        assert 1 <= len(ticks) <= 7
        assert all(1.6e9 <= at <= 1.6e9 + seconds for at, _ in ticks)
