"""`fit`, `predict`, `evaluate` and `inspect` from Python."""

import datetime
import inspect
import io
import json
import logging
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import typer
from commands import PENGUINS, Page, run
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import glassnet
from glassnet import GlassnetError
from glassnet.cli.app import app
from glassnet.tabular import ensemble

SMALL_MLP = {"model": "mlp", "layers": 8, "epochs": 150, "learning_rate": 0.02}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rows():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 240)).round(3)
    return pl.DataFrame({"a": a, "b": b, "y": 3 * a + b + noise / 2})


@pytest.mark.parametrize("name", ["fit", "predict", "evaluate", "inspect"])
def test_a_function_has_its_commands_options(name):
    options = {option.name: option.default for option in typer.main.get_command(app).commands[name].params}
    parameters = inspect.signature(getattr(glassnet, name)).parameters
    assert {"source" if name == "file" else name for name in options} - {"as_json"} == set(parameters)
    for name in options.keys() & parameters.keys():
        if parameters[name].default is not inspect.Parameter.empty:
            assert (parameters[name].default or None) == (options[name] or None), name


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%d/%m/%Y %H:%M", "%d.%m.%Y", None])
def test_timestamps_as_labels(rows, form):
    moments = pl.Series([datetime.datetime(2024, 1, 31, 8), datetime.datetime(2024, 2, 1, 17, 30)])
    labels = moments.gather((rows["a"] > 0).cast(int))
    rows = rows.with_columns(y=labels.dt.strftime(form) if form else labels)
    rows.write_csv("rows.csv")
    model = glassnet.fit("rows.csv", "y", task="classification", preset="fast")
    assert model.held_out_scores_["accuracy"] > 0.9
    # Alone, 01/02/2024 could be the 2nd of January.
    rows.filter(pl.col("a") > 0.2).write_csv("february.csv")
    for source in "rows.csv", "february.csv", rows:
        result = glassnet.evaluate(model, source)
        assert (result.unseen_label_rows, result.scores["accuracy"] > 0.95) == (0, True)


def test_each_target_counts_alike_in_r2(rows):
    noise = np.random.default_rng(1).normal(size=len(rows))
    rows = rows.with_columns(y=1000 * pl.col("a") + 1000 * pl.col("b"), small=noise)
    model = glassnet.fit(rows[:160], ["y", "small"], preset="fast")
    score = model.score(rows[160:], rows[160:].select("y", "small"))
    assert 0.1 < model.held_out_scores_["r2"] < 0.6  # The large target alone would score about 1.
    assert 0.1 < score < 0.6
    assert glassnet.evaluate(model, rows[160:]).scores["r2"] == pytest.approx(score)


@pytest.mark.parametrize("has_blank", [False, True])
def test_an_mlp_is_one_kind_of_model_with_or_without_a_blank(rows, has_blank):
    rows = rows.with_columns(unit=1)
    rows[3, "b"] = None if has_blank else 0.0
    fitted = glassnet.fit(rows, "y", out="model", **SMALL_MLP)
    model, X = glassnet.load("model"), rows.drop("y")
    assert type(model) is type(fitted) is glassnet.TableRegressor
    assert model.score(X, rows["y"]) > 0.9
    assert_array_equal(model.predict(X.to_numpy()), fitted.predict(X))

    network, whole = model.network_, X[4:]
    assert (type(network), network.hidden_layer_sizes) == (glassnet.MLPRegressor, 8)
    inputs = np.column_stack([whole["a"], whole["b"], *[np.zeros(len(whole))] * has_blank])
    assert_allclose(network.predict(inputs), model.predict(whole), rtol=1e-6)

    again = clone(model).fit(X, rows["y"])
    assert again.n_members_ == 1
    assert_allclose(again.predict(X), model.predict(X), rtol=1e-6)


def test_a_clone_trains_as_fit_did(rows):
    rows = rows.with_columns(code=pl.int_range(240) % 3, b=pl.when(pl.col("b") < 1).then("b").otherwise(-999))
    model = glassnet.fit(rows, "y", preset="fast", missing=[-999], types={"code": "category"}, seed=3)
    assert_array_equal(clone(model).fit(rows.drop("y"), rows["y"]).predict(rows), model.predict(rows))


@pytest.mark.parametrize("role", ["time", "groups"])
@pytest.mark.parametrize("by_name", [False, True])
def test_time_and_groups_on_a_large_array(monkeypatch, role, by_name):
    X = np.random.default_rng(0).normal(size=(1200, 3))
    X[:, 2] = np.arange(len(X)) // 10
    monkeypatch.setattr("glassnet.tables.frames._MOST_COPIED", 0)
    monkeypatch.setattr("glassnet.tabular.examples._SAMPLE_VALUES", 0)
    model = glassnet.TableRegressor("fast", random_state=0)
    model.fit(X, X[:, 0], **{role: "#3" if by_name else X[:, 2]})
    assert model.held_out_scores_["r2"] > 0.9
    assert model.score(X, X[:, 0]) > 0.9


def test_the_notes_are_the_warnings_and_what_the_command_says(rows):
    rows = rows.with_columns(unit=pl.lit("kg"), copy=pl.col("y") * 2)
    rows[0, "y"] = None
    rows.write_csv("rows.csv")
    with pytest.warns(glassnet.DataWarning) as caught:
        model = glassnet.fit("rows.csv", "y", preset="fast")
    assert model.notes_ == [str(warning.message) for warning in caught]
    assert {warning.filename for warning in caught} == {__file__}
    printed = run("fit", "rows.csv", "--target", "y", "--preset", "fast", "--out", "model", "--json")
    assert printed.data["notes"] == glassnet.load("model").notes_ == model.notes_
    for part, note in zip(["without a target", "'unit' left out", "'copy' alone"], model.notes_, strict=True):
        assert part in note
        assert note in printed.err

    with pytest.warns(glassnet.DataWarning) as caught:
        estimator = glassnet.TableRegressor("fast").fit(rows[1:].drop("y"), rows[1:]["y"])
    assert estimator.notes_ == [str(warning.message) for warning in caught] == model.notes_[1:]


def test_new_levels_and_rows_far_out_warn_everywhere(species_model):
    new = glassnet.read_table(PENGUINS)[:2].with_columns(island=pl.lit("Atlantis"), body_mass_g=90_000)
    model, said = glassnet.load(species_model), []
    for call in glassnet.predict, glassnet.evaluate, lambda model, table: model.predict(table):
        with pytest.warns(glassnet.DataWarning) as caught:
            call(model, new)
        said.append([str(warning.message) for warning in caught])
    assert said[0] == said[1] == said[2] == glassnet.evaluate(model, new).notes
    assert "2 rows far outside the training range, in 'body_mass_g'" in said[0][0]
    assert "'island'" in said[0][1]


def test_clean_rows_are_quiet_until_the_log_is_asked_for(rows, capsys, caplog):
    with warnings.catch_warnings(action="error"):
        model = glassnet.fit(rows, "y", preset="fast")
        glassnet.predict(model, rows), glassnet.evaluate(model, rows)
    assert (model.notes_, capsys.readouterr().out, caplog.text) == ([], "", "")
    with caplog.at_level(logging.INFO, "glassnet"):
        glassnet.fit(rows, "y", preset="fast")
    assert "Task: regression of 'y'" in caplog.text


def test_estimators_take_types_and_missing(rows):
    X = rows.select("a", code=pl.int_range(240) % 3, b=pl.when(pl.col("b") < 1).then("b").otherwise(-999))
    with pytest.warns(glassnet.DataWarning, match=r"-999 looks like a marker.*`missing=\[-999\]`"):
        glassnet.TableRegressor("fast").fit(X, rows["y"])
    y = rows["y"].scatter(0, -999)
    model = glassnet.TableRegressor("fast", types={"code": "category"}, missing=[-999]).fit(X, y)
    _, code, b = glassnet.inspect(model).as_dict()["columns"]
    assert (list(code["levels"]), b["low"] > -9) == (["0", "1", "2"], True)
    assert model.notes_ == ["1 row without a target left out."]
    assert model.predict({"a": 0, "code": 1, "b": -999}) == model.predict({"a": 0, "code": 1, "b": None})


def test_a_headerless_file_is_taken_again_after_drop(rows):
    rows.write_csv("rows.csv", include_header=False)
    model = glassnet.fit("rows.csv", "#3", drop=[2], preset="fast")
    assert glassnet.evaluate(model, "rows.csv").scores["r2"] > 0.7
    assert_array_equal(
        glassnet.predict(model, "rows.csv")["prediction"], model.predict(rows[["a"]].to_numpy())
    )


def flat(value):
    if isinstance(value, dict):
        return [item for pair in value.items() for item in flat(list(pair))]
    return [item for part in value for item in flat(part)] if isinstance(value, list) else [value]


@pytest.mark.parametrize("target", ["species", "body_mass_g"])
@pytest.mark.parametrize("has_baseline", [True, False])
def test_a_folder_or_pieces_score_as_the_whole(monkeypatch, target, has_baseline):
    monkeypatch.setattr("glassnet.tables.reading.pieces._HEAD_BYTES", 10_000)
    penguins = glassnet.read_table(PENGUINS).drop_nulls()
    if has_baseline:
        model = glassnet.fit(penguins, target, preset="fast")
    else:
        kind = glassnet.MLPClassifier if target == "species" else glassnet.MLPRegressor
        model = kind(hidden_layer_sizes=4, tol=0.1, random_state=0).fit(
            penguins.select("^bill.*$"), penguins[target]
        )
    # The first parts have no answers, and the last a label that training did not have.
    table = pl.concat([penguins] * 16).with_columns(pl.when(pl.int_range(pl.len()) > 1500).then(target))
    table = table.with_columns(table["species"].cast(pl.String).scatter(5000, "Emperor"))
    table.write_csv("whole.csv")
    Path("folder").mkdir()
    for number, part in enumerate(table.iter_slices(1000)):
        part.write_csv(f"folder/{number}.csv")

    whole = glassnet.evaluate(model, "whole.csv", target=target).as_dict()
    assert (whole["rows"], whole["unlabelled_rows"]) == (len(table) - 1501, 1501)
    for source, memory in ("folder", None), ("folder", "100KB"), ("whole.csv", 100_000), (table, None):
        result = glassnet.evaluate(model, source, target=target, memory=memory)
        assert flat(result.as_dict()) == [
            pytest.approx(item, 1e-6, 1e-9, True) if isinstance(item, float) else item for item in flat(whole)
        ]


def test_every_kind_of_source(rows):
    rows.write_csv("rows.csv")
    expected = glassnet.predict(glassnet.fit("rows.csv", "y", preset="fast"), "rows.csv", keep="a")[
        "prediction"
    ]
    columns = rows.to_dict(as_series=False)
    for source in (
        Path("rows.csv"),
        rows,
        rows.lazy(),
        rows.to_pandas(),
        rows.to_arrow(),
        columns,
        rows.to_numpy(),
    ):
        model = glassnet.fit(source, 3, preset="fast")
        assert_array_equal(glassnet.predict(model, source)["prediction"], expected)
        assert glassnet.evaluate(model, source).rows == len(rows)


def test_stdin(rows):
    glassnet.save(glassnet.PolynomialRegressor(1).fit(rows.drop("y"), rows["y"]), "model")
    command = [sys.executable, "-m", "glassnet", "evaluate", "model", "-", "--json"]
    done = subprocess.run(command, input=rows.write_csv(), capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["scores"] == pytest.approx(glassnet.evaluate("model", rows).scores)


def test_stdin_from_python(rows, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(rows.write_csv().encode())))
    assert glassnet.fit("-", "y", preset="fast").score(rows, rows["y"]) > 0.9


def test_predictions_stream_to_a_file(rows):
    model, options = glassnet.fit(rows, "y", preset="fast"), {"interval": 0.8, "keep_all": True}
    assert glassnet.predict(model, rows, out="out.parquet", **options) is None
    frame = glassnet.predict(model, rows, **options)
    assert frame.equals(pl.read_parquet("out.parquet"))
    assert frame.columns == ["a", "b", "y", "prediction", "lower", "upper"]
    assert_array_equal(frame.select("lower", "upper"), model.predict_interval(rows, 0.8))
    assert glassnet.predict(model, rows[:0], **options).schema == frame.schema


def test_resuming(rows, monkeypatch):
    options = {"preset": "fast", "jobs": 1, "out": "model"}
    unbroken, offer, members = glassnet.fit(rows, "y", **options), ensemble.Checkpoints.offer, []

    def offer_until_the_power_fails(self, member, state):
        members.append(member)
        if member == 2 and members.count(2) == 3:
            raise OSError("The power failed")
        offer(self, member, state)

    monkeypatch.setattr("glassnet.tabular.checkpoints._SECONDS_BETWEEN_SAVES", 0.0)
    monkeypatch.setattr(ensemble.Checkpoints, "offer", offer_until_the_power_fails)
    with pytest.raises(OSError, match="The power failed"):
        glassnet.fit(rows, "y", **options)
    before = len(members)
    assert_array_equal(glassnet.fit(rows, "y", resume=True, **options).predict(rows), unbroken.predict(rows))
    assert 0 not in members[before:]


def test_reports(rows):
    model = glassnet.fit(rows[:160], "y", preset="fast", validation=rows[160:], report="fit.html")
    result = glassnet.evaluate(model, rows[160:].to_pandas(), report=Path("test.html"))
    pages = Page(Path("fit.html")), Page(Path("test.html"))
    assert [page.ranking for page in pages] == [["a", "b"]] * 2
    assert f"off by {result.scores['mae']:.4g} on average" in pages[1].text
    assert "The model, scored on 80 rows of the frame" in pages[1].text


def test_results_print_as_the_commands_do(species_model):
    results = {
        ("evaluate", species_model, PENGUINS): glassnet.evaluate(glassnet.load(species_model), PENGUINS),
        ("inspect", species_model): glassnet.inspect(species_model),
    }
    for command, result in results.items():
        assert f"{result}\n" == f"{result!r}\n" == run(*command).out
        assert result.as_dict().keys() == run(*command, "--json").data.keys()


def test_a_notebook_shows_users_text_as_text(rows):
    markup = "<img src=x>&"
    labels = pl.when(pl.col("y") > 0).then(pl.lit(f"{markup}1")).otherwise(pl.lit(f"{markup}0"))
    rows = rows.select(pl.col("a").alias(markup), labels.alias(f"{markup}y"), labels.shift().alias("before"))
    model = glassnet.fit(rows, 2, types={markup: "number"}, preset="fast")
    for result in glassnet.evaluate(model, rows), glassnet.inspect(model, neurons=True):
        Path("cell.html").write_text(result._repr_html_(), "utf-8")
        page = Page(Path("cell.html"))
        assert "table" in page.tags
        assert "img" not in page.tags
        assert f"{markup}1" in page.text


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        ("fit", {"degree": 0}, "`degree` goes with `model='polynomial'`"),
        ("fit", {"model": "mlp", "time_limit": 3}, "`time_limit` goes with `model='table'`"),
        ("fit", {"model": "mlp", "layers": "64,32"}, "`layers` must be"),
        ("fit", {"model": "tree"}, "`model` must be"),
        ("fit", {"model": None}, "`model` must be"),
        ("fit", {"seed": None}, "`seed` must be"),
        ("fit", {"resume": True}, "`resume` needs the same `out`"),
        ("fit", {"separator": ";"}, "`separator` says how to read a file"),
        ("fit", {"groups": "a", "time": "b"}, "at most one of `groups`, `time`"),
        ("fit", {"report": "absent/report.html"}, "no folder absent"),
        ("predict", {"jobs": 0}, "`jobs` must be"),
        ("predict", {"interval": 90}, "`interval` must be"),
        ("predict", {"probabilities": True}, "`probabilities` needs a classifier"),
        ("evaluate", {"memory": "lots"}, "`memory` takes a size"),
        ("evaluate", {"jobs": 0}, "`jobs` must be"),
    ],
)
def test_a_mistake_names_the_option_as_python_spells_it(rows, call, options, message):
    line = glassnet.PolynomialRegressor(1).fit(rows.drop("y"), rows["y"])
    with pytest.raises(GlassnetError, match=message):
        getattr(glassnet, call)(*((rows, "y") if call == "fit" else (line, rows)), **options)
