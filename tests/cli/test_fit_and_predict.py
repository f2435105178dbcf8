import io
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tabular.fitting import days, patients

import glassnet as library


@pytest.fixture
def penguins(glassnet, penguins_path):
    shutil.copy(penguins_path, "penguins.csv")
    return pl.read_csv("penguins.csv", null_values="NA")


def test_the_main_job(glassnet, penguins):
    fitted = glassnet("fit penguins.csv --target species --out model")
    assert "categories: 'island', 'sex'" in fitted.err
    assert "Scores on 344 unseen rows" in fitted.out
    assert "44.2%" in fitted.out
    assert glassnet("predict model penguins.csv --out out.csv").out == ""
    predicted = pl.read_csv("out.csv")
    assert predicted.columns == ["prediction"]
    assert (predicted["prediction"] == penguins["species"]).mean() > 0.98
    assert library.load("model").predict(penguins).tolist() == predicted["prediction"].to_list()
    assert sorted(path.name for path in Path().iterdir()) == ["model", "out.csv", "penguins.csv"]


def test_regression_with_intervals_and_columns_carried_along(glassnet, penguins):
    fitted = glassnet("fit penguins.csv --target BODY_MASS_G --preset fast --out model --json")
    assert (fitted.json["task"], fitted.json["rows"]) == ("regression", 342)
    assert fitted.json["scores"]["rmse"] < 0.45 * fitted.json["baseline"]["rmse"]
    assert "2 rows without a target left out" in fitted.err
    out = pl.read_csv(io.StringIO(glassnet("predict model penguins.csv --interval 0.8 --keep island").out))
    assert (out.columns, out["island"].equals(penguins["island"])) == (
        ["island", "prediction", "lower", "upper"],
        True,
    )
    assert (
        0.8 <= penguins["body_mass_g"].is_between(out["lower"], out["upper"]).mean() < 0.97
    )  # It trained on them.


def test_other_spellings_of_the_same_rows_get_the_same_predictions(glassnet, penguins):
    glassnet("fit penguins.csv --target sex --preset fast --out model")
    expected = glassnet("predict model penguins.csv --probabilities --json").json["probability_male"]
    penguins[::, ::-1].write_csv("german.csv", separator=";", decimal_comma=True)
    penguins[3].write_csv("one.csv")
    penguins.write_parquet("rows.parquet")
    for name, rows in ("german.csv", slice(None)), ("one.csv", slice(3, 4)), ("rows.parquet", slice(None)):
        assert (
            glassnet(f"predict model {name} --probabilities --json").json["probability_male"]
            == expected[rows]
        )


def test_a_file_with_no_header_is_matched_by_position(glassnet, penguins):
    rows = penguins.with_columns(pl.lit("same").alias("island"))
    rows.write_csv("all.csv", include_header=False)
    rows.drop("bill_depth_mm").write_csv("less_target.csv", include_header=False)
    rows.drop("bill_depth_mm", "year").write_csv("too_few.csv", include_header=False)
    glassnet("fit all.csv --target 4 --preset fast --out model")
    assert (
        glassnet("predict model all.csv --json").json == glassnet("predict model less_target.csv --json").json
    )
    assert glassnet("predict model too_few.csv").code == 1


def test_surprises_at_predict_are_counted(glassnet, penguins):
    glassnet("fit penguins.csv --target body_mass_g --preset fast --out model")
    penguins[:3].with_columns(island=pl.lit("Mars"), flipper_length_mm=pl.Series([190, 400, 900])).write_csv(
        "odd.csv"
    )
    result = glassnet("predict model odd.csv --json")
    assert result.json["far_outside"] == 2
    assert "2 rows far outside the training range, in 'flipper_length_mm'" in result.err
    assert "3 values new or rare in training, in 'island'" in result.err


def test_a_giveaway_and_a_suspected_marker_are_named(glassnet):
    x = np.random.default_rng(0).uniform(1, 9, (300, 2)).round(3)
    frame = pl.DataFrame(
        {"a": np.where(np.arange(300) % 9, x[:, 0], -200), "receipt": 2 * x[:, 1], "y": x[:, 1]}
    )
    frame.write_csv("data.csv")
    assert "--missing=-200" in glassnet("fit data.csv --target y").err
    assert (
        "'receipt' alone gives away"
        in glassnet("fit data.csv --target y --preset fast --missing=-200 --out model").err
    )
    frame.with_columns(pl.col("a").replace(-200, None)).write_csv("gaps.csv")
    assert glassnet("predict model data.csv").out == glassnet("predict model gaps.csv").out


@pytest.mark.parametrize(
    "options", ["--groups island", "--time year", "--weight year", "--validation penguins.csv"]
)
@pytest.mark.parametrize("model", ["--preset fast", "--model mlp --solver lbfgs --layers 4"])
def test_ways_to_hold_out_and_weigh(glassnet, penguins, options, model):
    result = glassnet(f"fit penguins.csv --target flipper_length_mm --json {options} {model}").json
    held_out = 119 if "time" in options else 112 if "weight" in options and "fast" in model else 342
    assert result["scored_rows"] == held_out  # The last year; a third of the rows, for four members; or all.
    assert result["scores"]["rmse"] < result["baseline"]["rmse"]


def test_several_targets(glassnet, penguins):
    glassnet("fit penguins.csv --target bill_length_mm --target bill_depth_mm --preset fast --out model")
    header = glassnet("predict model penguins.csv --interval 0.9").out.splitlines()[0].split(",")
    assert header[:4] == [
        "prediction_bill_length_mm",
        "prediction_bill_depth_mm",
        "lower_bill_length_mm",
        "upper_bill_length_mm",
    ]


@pytest.mark.parametrize("drop", ["", "--drop island --drop sex"])
def test_a_plain_mlp_takes_its_options(glassnet, penguins, drop):
    penguins.drop_nulls().write_csv("whole.csv")
    options = (
        "--model mlp --layers 9,5 --activation tanh --solver sgd --epochs 40 --learning-rate 0.05 "
        "--batch-size 16 --precision bfloat16 --seed 3"
    )
    assert (
        glassnet(f"fit whole.csv --target species --out model --json {options} {drop}").json["scores"][
            "accuracy"
        ]
        > 0.9
    )
    model = library.load("model")
    net = model._model.networks()[0].architecture
    assert (type(model), net.sizes[1:], net.activations) == (
        library.TableClassifier,
        (9, 5, 3),
        ("tanh", "tanh"),
    )
    assert net.dtype == "float32"
    assert model.predict(penguins.drop_nulls()[list(model.feature_names_in_)])[0] == "Adelie"


def test_a_polynomial_prints_its_equation_and_predicts(glassnet):
    Path("curve.csv").write_text("t,height\n" + "".join(f"{t},{3 + 20 * t - 5 * t * t}\n" for t in range(6)))
    assert (
        "height = 3 + 20*t - 5*t^2"
        in glassnet("fit curve.csv --target height --model polynomial --degree 2 --out model").out
    )
    Path("later.csv").write_text("t\n10\n")
    assert glassnet("predict model later.csv --json").json["prediction"] == pytest.approx([-297])


def test_scores_on_new_rows_stand_beside_the_usual_ones(glassnet):
    frame, y = patients(40, 12)
    frame.with_columns(days(np.arange(480) % 12 * 30), y=y).write_csv("visits.csv")
    fitted = glassnet("fit visits.csv --target y --preset fast --out model --report report.html")
    assert fitted.out.splitlines()[1].endswith("on later rows by 'day'   on a new 'patient'")
    assert "on a new 'patient', where the baseline has" in fitted.err
    assert "on a new &#x27;patient&#x27;, where" in Path("report.html").read_text("utf-8")
    printed = glassnet("fit visits.csv --target y --preset fast --json").json["scores_on_new"]
    assert printed == library.load("model").scores_on_new_


def test_bounds_are_an_option(glassnet, penguins):
    glassnet("fit penguins.csv --target body_mass_g --preset fast --bounds ,4000 --out model")
    assert max(glassnet("predict model penguins.csv --json").json["prediction"]) == 4000


def test_positions_count_dropped_columns(glassnet, penguins):
    assert glassnet("fit penguins.csv --drop 2 --target 6 --preset fast --json").json["targets"] == [
        "body_mass_g"
    ]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv --target y", "absent.csv: No such file"),
        ("fit penguins.csv --target specie", "Did you mean 'species'?"),
        ("fit empty.csv --target y", "empty.csv: It is empty"),
        ("fit header.csv --target y", "no rows of data"),
        ("fit infinite.csv --target y", "line 4 has an infinite value in column 'x'"),
        ("fit infinite.csv --target x", "line 4 has an infinite value in column 'x'"),
        ("fit penguins.csv --target island --task regression", "must hold numbers"),
        ("fit penguins.csv --target body_mass_g --model mlp --solver sgd --learning-rate 1e6", "diverged"),
        ("fit penguins.csv --target sex --model mlp --solver newton", "--solver must be one of"),
        ("fit penguins.csv --target sex --degree 0", "--degree goes with --model polynomial"),
        ("predict absent penguins.csv --jobs 0", "--jobs must be"),
        ("fit penguins.csv --target sex --layers 3", "--layers goes with --model mlp"),
        ("fit penguins.csv --target sex --time-limit 0", "--time-limit must be"),
        ("fit penguins.csv --target sex --memory lots", "--memory takes a size"),
        ("fit penguins.csv --target sex --out ./penguins.csv", "would change the input"),
        ("fit penguins.csv --target sex --out nowhere/model", "no folder nowhere"),
        ("fit penguins.csv --target sex --drop sex", "take it out of --drop"),
        ("fit penguins.csv --target year --bounds 5", "--bounds takes LOW,HIGH"),
        ("fit penguins.csv --target sex --bounds 0,1", "--bounds goes with regression"),
        ("fit useless.csv --target y", "No column is left to predict from: 'x' is constant"),
        ("predict penguins.csv penguins.csv", "not a glassnet model"),
        ("predict absent penguins.csv", "absent: No such file"),
        ("lesson product --layers 8,x", "--layers"),
        ("lesson maclaurin --learning-rate 9", "diverged"),
    ],
)
def test_a_mistake_gets_one_clear_error(glassnet, penguins, command, message):
    for name, text in (
        ("empty", ""),
        ("useless", "x,y\n1,2.5\n1,3.5\n1,4.5\n"),
        ("header", "x,y\n"),
        ("infinite", "x,y\n1.5,2.5\n2.5,3.5\ninf,4.5\n3.5,1.5\n"),
    ):
        Path(f"{name}.csv").write_text(text)
    result = glassnet(command)
    assert (result.code, result.out) == (1, "")
    assert result.err.splitlines()[-1].startswith("Error: ")
    assert message in result.err.splitlines()[-1]


def test_lessons_take_their_options(glassnet):
    assert len(glassnet("lesson two-layer --epochs 3 --mended --fresh-samples --json").json["losses"]) == 15
    hidden, whole = (
        glassnet(f"lesson product --epochs 2 --range 2 --ordered-split --json --layers {layers}").json
        for layers in ("4", "2-4-1")
    )
    assert hidden == whole
    assert "1/k!" in glassnet("lesson maclaurin --epochs 2 --degree 3 --out plots").out
    assert Path("plots/maclaurin-loss.png").exists()


def imported_by(*words):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "glassnet", *words],
        capture_output=True,
        text=True,
        check=True,
    )
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_commands_import_no_more_than_they_need(penguins):
    assert not imported_by("--help") & {"numpy", "numba", "polars"}
    fit = "fit", "penguins.csv", "--target", "sex", "--preset", "fast", "--out", "model"
    for command in fit, ("predict", "model", "penguins.csv"):
        imported_by(*command)  # Compiling needs more.
        imported = imported_by(*command)
        assert "numba" in imported
        assert not imported & {"sklearn", "matplotlib", "pandas", "distributed", "scipy.linalg"}
