"""Both formats give glassnet's own answers, for every kind of model."""

import numpy as np
import polars as pl
import pytest
from exporting.runners import disagreement
from tabular import fitting
from typer.testing import CliRunner

import glassnet
from glassnet.cli.app import app
from glassnet.engine.activations import ACTIVATIONS
from glassnet.engine.losses import LOSSES
from glassnet.exporting import c_operations, onnx_operations
from glassnet.model.adjustments import Blend, Clip, Known, Past, Shrink, Trend
from glassnet.model.operations import Ensemble, OneHot, Rescale, Standardise
from glassnet.persistence import describe
from glassnet.storage.codec import TAGS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(size=(200, 3))


@pytest.fixture
def assert_agrees(run):
    def check(model, rows, tolerance=1e-4):
        assert disagreement(model, rows, run(model, rows)) < tolerance

    return check


@pytest.mark.parametrize("exporter", [c_operations, onnx_operations])
def test_every_operation_has_an_exporter(exporter):
    assert set(exporter.OPERATIONS) == {part for part in TAGS if hasattr(part, "apply")}


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("float64", 1e-10)])
@pytest.mark.parametrize("loss", LOSSES[:4])
def test_every_activation_and_output_link(assert_agrees, loss, dtype, tolerance):
    sizes = [3, *range(9, 9 + len(ACTIVATIONS)), 3]
    net = glassnet.Network(sizes, ACTIVATIONS, loss, seed=0, dtype=dtype, initial_scale=0.6)
    net.biases = [np.linspace(-0.3, 0.4, size) for size in sizes[1:]]
    assert_agrees(net, X, tolerance)


@pytest.mark.parametrize("loss", ["squared_error", "binary_cross_entropy"])
def test_the_smallest_network(assert_agrees, loss):
    assert_agrees(glassnet.Network([1, 1], loss=loss, seed=0), X[:, :1])


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_scaling_keeps_the_digits_of_large_offsets(assert_agrees, loss):
    rows = X * [1e-2, 1e3, 1] + [1e5, 1.7e9, 0]
    model = glassnet.MLPRegressor(loss, max_iter=20, random_state=0).fit(rows, 1e6 * np.exp(X[:, :2]))
    assert describe(model).all(Standardise)
    assert describe(model).all(Rescale)
    assert_agrees(model, rows)


@pytest.mark.parametrize("output", ["logistic", "softplus", "sin", "exp", "softmax"])
def test_a_chosen_output_activation(assert_agrees, output):
    net = glassnet.Network([3, 5, 2], output_activation=output, seed=0, dtype="float64")
    assert describe(net).task == "regression"
    assert_agrees(net, X, 1e-10)


def test_softplus_keeps_its_digits_near_zero(run):
    net = glassnet.Network([1, 1], output_activation="softplus", weights=[[[1.0]]], biases=[[0.0]])
    z = np.array([-60, -17, -9, 0, 9, 200.0])
    np.testing.assert_allclose(run(net, z[:, None], dtype="float32")[0], np.logaddexp(0, z), rtol=1e-5)


def test_shifts_too_small_for_float32(assert_agrees):
    x = 1e-58 + 1e-60 * X[:, :1]
    assert_agrees(glassnet.MLPRegressor(max_iter=20, random_state=0).fit(x, x[:, 0]), x)


def test_float32_data_with_names(assert_agrees):
    frame = pl.DataFrame((1e3 * X).astype(np.float32), schema=["a", "b", "c"])
    assert_agrees(glassnet.MLPRegressor(max_iter=20, random_state=0).fit(frame, 1e3 * X[:, 0]), frame)


@pytest.mark.parametrize(
    "labels",
    [X[:, 0] > 0, 10 * X.argmax(axis=1), X.argmax(axis=1) - 1.0, np.where(X[:, 0] > 0, "é", "no"), X > 0],
    ids=["booleans", "integers", "floats", "text", "multilabel"],
)
def test_labels_keep_their_type(assert_agrees, labels):
    assert_agrees(glassnet.MLPClassifier(max_iter=20, random_state=0).fit(X, labels), X)


def test_a_single_class(run):
    model = glassnet.MLPClassifier(max_iter=2, random_state=0).fit(X, ["only"] * len(X))
    assert set(run(model, X)[0]) == {"only"}


@pytest.mark.parametrize("degree", [1, 25])
def test_a_polynomial_far_from_zero(assert_agrees, degree):
    x = np.linspace(1e6, 1e6 + 1, 200)[:, None]
    assert_agrees(glassnet.PolynomialRegressor(degree).fit(x, np.sin(20 * x[:, 0])), x + 0.001, 1e-9)


def test_a_polynomial_of_several_columns(assert_agrees):
    assert_agrees(glassnet.PolynomialRegressor(3).fit(X, np.sin(X[:, :2])), 2 * X, 1e-9)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("float64", 1e-9)])
@pytest.mark.parametrize(("degree", "targets"), [((3, 0, 2), 0), (2, slice(2)), (0, 0)])
def test_a_polynomial_with_products_and_intervals(run, degree, targets, dtype, tolerance):
    model = glassnet.PolynomialRegressor(degree, interactions=True).fit(X, np.sin(X * X[:, 2:])[:, targets])
    values, *ends = run(model, 2 * X, dtype=dtype, interval=0.8)
    np.testing.assert_allclose(values, model.predict(2 * X), atol=tolerance)
    np.testing.assert_allclose(np.stack(ends, axis=-1), model.predict_interval(2 * X, 0.8), atol=tolerance)


def test_a_table_regressor(assert_agrees, regressor, new_rows):
    assert describe(regressor).all(Trend)
    assert describe(regressor).find(Ensemble).features["period"].any()
    assert_agrees(regressor, new_rows)


def test_a_table_classifier(assert_agrees, classifier, new_rows):
    assert_agrees(classifier, new_rows)


def test_a_table_of_categories_alone(assert_agrees, shop, new_rows):
    columns = "city", pl.col("member").replace_strict({True: "gold", False: "guest"})
    model = glassnet.TableClassifier("fast", random_state=0).fit(
        shop[0].select(columns), shop[0]["city"].fill_null("") < "e"
    )
    assert_agrees(model, new_rows.select(columns))


def test_unnamed_columns_keep_their_places_when_one_is_left_out(assert_agrees):
    rows = np.column_stack([np.ones(len(X)), np.where(X > 2, np.nan, X)])
    model = glassnet.TableRegressor("fast", random_state=0).fit(rows, X[:, 0] + X[:, 2])
    assert list(model.left_out_) == ["#1"]
    assert_agrees(model, 2 * rows)


def test_one_hot_columns_from_the_command_line(assert_agrees, shop, new_rows, tmp_path):
    table, saved = tmp_path / "shop.parquet", tmp_path / "shop.glassnet"
    shop[0].with_columns(price=shop[1]).write_parquet(table)
    options = ["--target", "price", "--model", "mlp", "--epochs", "10", "--out", str(saved)]
    CliRunner().invoke(app, ["fit", str(table), *options], catch_exceptions=False)
    model = glassnet.load(saved)
    assert describe(model).all(OneHot)
    assert_agrees(model, new_rows)


@pytest.mark.parametrize("kind", [pl.Int64, pl.String])
@pytest.mark.parametrize("is_classifier", [False, True])
def test_new_entities(assert_agrees, kind, is_classifier):
    frame, y = fitting.patients(60, 10)
    frame = frame.with_columns(pl.when(pl.col("dose") < 2).then(pl.col("patient").cast(kind)))
    fit = fitting.classifier if is_classifier else fitting.regressor
    model = fit(frame[:400], (y > 50 if is_classifier else y)[:400])
    assert isinstance(describe(model).find(Shrink).known, Known)
    assert_agrees(model, frame)


def test_later_rows(assert_agrees):
    shocks = np.random.default_rng(0).exponential(size=100).repeat(5)
    model = fitting.regressor(fitting.days(np.arange(500) // 5).with_columns(x=np.arange(500.0) % 7), shocks)
    assert isinstance(describe(model).find(Shrink).known, Past)
    assert_agrees(model, fitting.days(range(90, 120)).with_columns(x=1.0))


def test_a_decay_within_bounds(assert_agrees):
    age = np.linspace(0, 12, 200)
    model = glassnet.TableRegressor("fast", bounds=(0.1, 1.2), random_state=0).fit(
        age[:, None], np.exp(-0.15 * age)
    )
    assert (describe(model).find(Trend).rates.any(), len(describe(model).all(Clip))) == (True, 1)
    assert_agrees(model, np.linspace(-30, 60, 300)[:, None])


def test_one_class_has_one_probability(run):
    labels, probabilities = run(glassnet.MLPClassifier(max_iter=2).fit(X, ["a"] * 200), X)
    assert (set(labels), probabilities.tolist()) == ({"a"}, [[1.0]] * 200)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_blend_with_a_linear_member(assert_agrees, classes):
    random = np.random.default_rng(0)
    wide = random.normal(size=(400, 60))
    frame = pl.DataFrame(wide).with_columns(kind=random.choice(["a", "b"], 400))
    y = (wide @ random.normal(size=(60, classes))).argmax(axis=1) if classes else wide.sum(axis=1)
    kind = glassnet.TableClassifier if classes else glassnet.TableRegressor
    model = kind("fast", distill=False, random_state=0).fit(frame[:330], y[:330])
    assert describe(model).all(Blend)
    assert_agrees(model, frame.with_columns(pl.col("column_0") * 4))


@pytest.fixture(scope="module")
def levels_and_codes():
    random = np.random.default_rng(0)
    shop = np.minimum(random.zipf(1.3, 1500), random.integers(150, 300, 1500))
    place = random.integers(30, size=1500)
    names = pl.Series([f"{number * 7919 % 1000}" for number in shop])
    frame = pl.DataFrame({"shop": names, "zip": 980_001 + 3 * place})
    frame = frame.with_columns(branch=pl.when(pl.Series(random.random(1500) > 0.1)).then(names.reverse()))
    effects = random.normal(size=300)
    y = effects[shop] + effects[shop[::-1]] + 2 * effects[place] + random.normal(size=1500)
    types = {"shop": "category", "branch": "category"}
    return glassnet.TableRegressor("fast", types=types, random_state=0).fit(frame, y), frame


@pytest.mark.filterwarnings("ignore:.*new or rare")
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-4), ("float32", 1e-3)])
def test_pooled_levels_and_integer_codes(run, levels_and_codes, dtype, tolerance):
    model, frame = levels_and_codes
    columns, features = describe(model).columns, describe(model).find(Ensemble).features
    for index, has_gaps in (0, False), (2, True):
        [feature], levels = features[features["column"] == index], columns[index].levels
        assert (feature["is_category"] == 0, bool(columns[index].gaps)) == (has_gaps, has_gaps)
        assert feature["count"] < len(levels) - 2
        assert list(levels) != sorted(levels)
    assert np.count_nonzero(features["column"] == 1) == 2
    new = frame[:20].with_columns(shop=pl.lit("new"), zip=pl.col("zip") + 1, branch=pl.lit("new"))
    rows = pl.concat([frame, new])
    assert disagreement(model, rows, run(model, rows, dtype=dtype)) < tolerance
