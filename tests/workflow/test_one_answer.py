"""The command, the function, the estimator, a loaded model, ONNX and C all give one answer."""

import datetime

import numpy as np
import polars as pl
import pytest
from commands import run
from exporting.runners import run_c, run_onnx
from numpy.testing import assert_allclose

import glassnet

MARKERS = [-999, -99.9, "not asked", "1900-01-01"]
TOWNS = {  # Each with the other ways in which training meets it.
    "Ayr": ["AYR", " ayr "],
    "São Paulo": ["são paulo"],
    'Say "when", then': [],
    "1": [],
    "NA": [],
}
LABELS = [
    ["no", 'a "quote", a comma', "日本"],
    [False, True],
    [-1, 0, 7],
    [0.5, 1.5],
    [datetime.datetime(2024, 1, 31, 8), datetime.datetime(2024, 2, 1)],
]


def tables(random, rows):
    """A table with markers and other spellings, the same with plain gaps and one spelling, and a signal."""

    def sometimes(values, instead):
        return pl.Series(values).scatter(np.flatnonzero(random.random(rows) < 0.1), instead)

    size, fine, town = random.normal(size=rows), random.random(rows), random.choice(list(TOWNS), rows)
    clean = pl.DataFrame(
        {
            "id": [f"row-{number}" for number in random.permutation(rows)],
            "size": sometimes(size.round(3), None),
            "unit": ["kg"] * rows,
            "fine": sometimes((fine * 64).round().astype(np.float32) / 64, None),
            "town": sometimes(town, None),
            "member": sometimes(random.random(rows) < 0.5, None),
            "day": sometimes(pl.from_epoch(pl.Series(random.integers(19_000, 19_400, rows)), "d"), None),
        }
    )
    respelled = [random.choice([name, name, name, *TOWNS[name]]) if name else None for name in clean["town"]]
    marked = clean.with_columns(town=pl.Series(respelled, dtype=pl.String))
    for name, marker in zip(
        ["size", "fine", "town", "day"], [*MARKERS[:3], datetime.date(1900, 1, 1)], strict=True
    ):
        marked = marked.with_columns(marked[name].scatter(marked[name].is_null().arg_true()[::2], marker))
    return marked, clean, 2 * size + 3 * fine + 2 * (town == "Ayr")


@pytest.fixture(
    scope="module",
    params=[(None, "table"), (None, "mlp"), *zip(LABELS, ["table", "mlp"] * 3, strict=False)],
    ids=["amount", "amount-mlp", "text", "boolean", "whole", "fraction", "timestamp"],
)
def case(request, tmp_path_factory):
    (labels, model), random = request.param, np.random.default_rng(request.param_index)
    folder, (marked, _, y) = tmp_path_factory.mktemp("answers"), tables(random, 300)
    if labels:
        y = pl.Series(labels).gather(y.argsort().argsort() * len(labels) // len(y))
    marked.with_columns(y=y).write_csv(folder / "train.csv")
    options = {"model": model, "task": "classification" if labels else "regression"}
    options |= {"preset": "fast"} if model == "table" else {"layers": 8, "epochs": 20, "learning_rate": 0.02}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    flags += [f"--missing={marker}" for marker in MARKERS]
    run("fit", folder / "train.csv", "--target", "y", "--out", folder / "model", *flags)
    models = [
        glassnet.fit(source, "y", missing=MARKERS, **options)
        for source in (folder / "train.csv", marked.with_columns(y=y))
    ]
    return folder, models, *tables(random, 1001)[:2]


def numbers(model, table):
    return model.predict_proba(table) if hasattr(model, "classes_") else model.predict(table)


def numbers_in(frame):
    return frame.select(pl.col("^probability_.*$") if frame.width > 1 else "prediction").to_numpy()


def assert_same(found, expected):
    assert_allclose(np.reshape(found, expected.shape), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("rows", [1, 999, 1000, 1001])
def test_every_way_to_predict(case, rows):
    folder, models, marked, clean = case
    loaded, is_classifier = glassnet.load(folder / "model"), hasattr(models[0], "classes_")
    expected, labels = numbers(loaded, clean)[:rows], loaded.predict(clean)[:rows]
    assert np.ptp(numbers(loaded, clean), axis=0).min() > 0.3
    assert set(loaded.left_out_) == {"id", "unit"}

    marked = marked[:rows]
    marked.write_csv(folder / "new.csv")
    marked.write_parquet(folder / "new.parquet")
    needed = marked.drop("id", "unit")[:, ::-1]
    for model in loaded, *models:
        for table in marked, marked.to_pandas(), needed, marked.cast(pl.String), marked.to_dicts():
            assert_same(numbers(model, table), expected)
    for source in folder / "new.csv", folder / "new.parquet", marked, marked.to_pandas():
        assert_same(numbers_in(glassnet.predict(models[0], source, probabilities=is_classifier)), expected)
    command = "predict", folder / "model", folder / "new.csv", "--out", folder / "out.parquet"
    run(*command, *["--probabilities"] * is_classifier)
    written = pl.read_parquet(folder / "out.parquet")
    assert_same(numbers_in(written), expected)
    assert not is_classifier or written["prediction"].to_list() == labels.tolist()


def test_one_row_at_a_time(case):
    _, (model, _), marked, clean = case
    assert_same([numbers(model, row) for row in marked[:100].to_dicts()], numbers(model, clean[:100]))


@pytest.mark.parametrize("export", [run_onnx, run_c])
def test_exports(case, export):
    folder, _, marked, clean = case
    model = glassnet.load(folder / "model")
    results = export(model, marked, folder)
    assert_same(results[-1], numbers(model, clean))
    assert len(results) == 1 or np.mean(results[0] == model.predict(clean)) > 0.995


def test_every_way_to_score(case):
    folder, (model, _), *_ = case
    scores = run("evaluate", folder / "model", folder / "train.csv", "--json").data["scores"]
    assert scores.get("accuracy", scores.get("r2")) > 0.7
    for source in folder / "train.csv", pl.read_csv(folder / "train.csv", try_parse_dates=True):
        assert glassnet.evaluate(model, source).scores == pytest.approx(scores, rel=1e-4)


@pytest.mark.parametrize("rows", [1, 999, 1000])
def test_an_estimator_keeps_its_markers(tmp_path, rows):
    random = np.random.default_rng(0)
    (marked, _, y), (new, clean, _) = tables(random, 300), tables(random, 1000)
    model = glassnet.TableRegressor("fast", missing=MARKERS, random_state=0).fit(marked.to_pandas(), y)
    glassnet.save(model, tmp_path / "model")
    expected, new = model.predict(clean)[:rows], new[:rows]
    new.write_csv(tmp_path / "new.csv")
    assert_same(glassnet.load(tmp_path / "model").predict(new), expected)
    assert_same(
        run("predict", tmp_path / "model", tmp_path / "new.csv", "--json").data["prediction"], expected
    )
    for export in run_onnx, run_c:
        assert_same(export(model, new, tmp_path)[0], expected)


@pytest.mark.parametrize("rows", [1, 999, 1000])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float32, pl.Float64, pl.String, pl.Categorical])
def test_codes_are_one_level_in_any_type(rows, dtype):
    model = glassnet.TableRegressor("fast", types={"code": "category"}, random_state=0)
    model.fit({"code": [1, 20, 300] * 20}, [5.0, 1.0, 3.0] * 20)
    codes = pl.Series("code", np.resize([20, 300, 1], rows))
    codes = codes.cast(pl.String).str.zfill(4).cast(dtype) if not dtype.is_numeric() else codes.cast(dtype)
    assert_allclose(model.predict(codes.to_frame()), np.resize([1, 3, 5], rows), atol=0.3)
