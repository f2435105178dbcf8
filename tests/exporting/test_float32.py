"""A float32 export gives the model's answers, or is refused with the cause."""

import json

import numpy as np
import onnx
import polars as pl
import pytest
from exporting.runners import disagreement
from tabular import fitting

import glassnet
from glassnet import GlassnetError
from glassnet.engine.activations import ACTIVATIONS
from glassnet.model.adjustments import Clip, Shrink, Trend
from glassnet.persistence import describe

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

T = np.random.default_rng(0).uniform(-1, 1, (200, 1))
Y = np.sin(2 * T[:, 0])


def cubic(x, y=Y):
    return glassnet.PolynomialRegressor(3).fit(x, y)


def mlp(x, y=Y):
    return glassnet.MLPRegressor(hidden_layer_sizes=8, max_iter=30, random_state=0).fit(x, y)


def bare_network(x):
    weights = np.array([[1.0, -2.0]]) / np.ptp(x)
    layers = {
        "weights": [weights, np.array([[1.0], [-1.0]])],
        "biases": [-weights[0] * x.mean(), np.zeros(1)],
    }
    return glassnet.Network([1, 2, 1], "tanh", dtype="float64", **layers)


def table(x, y=Y):
    return fitting.regressor(x, y)


def test_every_activation(run):
    sizes = [1, *[12] * len(ACTIVATIONS), 3]
    net = glassnet.Network(sizes, ACTIVATIONS, "cross_entropy", seed=0, dtype="float64", initial_scale=0.6)
    assert disagreement(net, T, run(net, T, dtype="float32")) < 1e-3


def test_every_kind_of_column_and_a_bound_on_one_side(run, shop, new_rows):
    model = glassnet.TableRegressor("fast", bounds=(-3, None), missing=[1e300, -999.9], random_state=0)
    model.fit(shop[0].drop("fine", "sold"), shop[1].clip(-3))
    assert describe(model).all(Trend)
    assert describe(model).find(Clip).high > 1e300
    assert disagreement(model, new_rows, run(model, new_rows, dtype="float32")) < 1e-3


@pytest.mark.filterwarnings("ignore:float32 may")
def test_the_reported_error_is_that_of_the_export(run, tmp_path):
    model = cubic(x := 1550 + T)
    reported = glassnet.export(model, tmp_path / "other.c", dtype=np.float32)["rounding_error"]
    actual = np.abs(run(model, x, dtype="float32")[0] - model.predict(x)).max() / np.ptp(Y)
    assert reported / 2 < actual < 1.2 * reported < 2e-4


def test_a_loss_of_digits_is_noted_before_it_is_refused(tmp_path):
    with pytest.warns(glassnet.DataWarning, match=r"float32 may change predictions by 0.0\d% of their range"):
        glassnet.export(cubic(1e4 + T), tmp_path / "model.c", dtype="float32")


@pytest.mark.parametrize("fit", [cubic, mlp, bare_network, table])
@pytest.mark.parametrize(("shift", "scale"), [(1.7e9, 1e3), (0, 1e-60), (0, 1e60)])
def test_a_column_that_float32_cannot_hold_is_refused(fit, shift, scale, tmp_path):
    with pytest.raises(GlassnetError, match="too few digits for column '#1'"):
        glassnet.export(fit(shift + scale * T), tmp_path / "model.c", dtype="float32")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("fit", [cubic, mlp, table])
def test_a_target_that_float32_cannot_hold_is_refused(fit, tmp_path):
    with pytest.raises(GlassnetError, match="too few digits for a target, which runs from about 999999"):
        glassnet.export(fit(T, 1e7 + Y), tmp_path / "model.onnx", dtype="float32")


def test_times_to_the_second_are_refused(tmp_path):
    seconds = (1.7e9 + 5e7 * T[:, 0]).astype(np.int64)
    model = table(
        pl.DataFrame({"at": pl.from_epoch(pl.Series(seconds))}), np.sin(seconds * 2 * np.pi / 86_400)
    )
    with pytest.raises(GlassnetError, match="dates, as in 'at', only to about two minutes"):
        glassnet.export(model, tmp_path / "model.c", dtype="float32")


def test_entities_that_would_merge_are_refused(tmp_path):
    frame, y = fitting.patients(60, 10)
    model = table(frame.with_columns(pl.col("patient").cast(pl.Int64) * 1000 + 10**8)[:400], y[:400])
    assert describe(model).all(Shrink)
    with pytest.raises(GlassnetError, match="cannot tell the values of 'patient' apart"):
        glassnet.export(model, tmp_path / "model.c", dtype="float32")


def test_onnx_holds_no_float64(shop, tmp_path):
    model = fitting.regressor(shop[0].drop("fine", "sold"), shop[1])
    for dtype in "float32", "float64":
        glassnet.export(model, tmp_path / "model.onnx", dtype=dtype)
        text = onnx.printer.to_text(onnx.shape_inference.infer_shapes(onnx.load(tmp_path / "model.onnx")))
        assert ("double" in text) == (dtype == "float64")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": "float16"}, "`dtype` must be"),
        ({"interval": 90}, "must be a number"),
        ({"interval": 0.9}, "does not know the spread"),
    ],
)
def test_bad_options_are_refused(options, message, tmp_path):
    with pytest.raises(GlassnetError, match=message):
        glassnet.export(glassnet.Network([1, 1]), tmp_path / "model.c", **options)


def test_the_command_takes_the_same_options(glassnet, tmp_path):
    from glassnet import export, save

    save(cubic(T), "model")
    result = json.loads(glassnet("export model --out model.c --dtype float32 --interval 0.9 --json").out)
    assert result == export("model", "model.c", dtype="float32", interval=0.9)
