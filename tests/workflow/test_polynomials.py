"""A calibration, through the commands, their functions and the model file."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from glassnet import DataWarning, GlassnetError, PolynomialRegressor, fit, load, predict

KEPT = Path(__file__).parents[1] / "storage" / "models"


@pytest.fixture
def readings(glassnet):
    random = np.random.default_rng(0)
    x, heat = random.uniform(1549, 1551, 60), np.tile([20.0, 60.0], 30)
    y = (x - 1550) ** 3 + (x - 1550) * heat / 50 + random.normal(0, 0.01, 60)
    table = pl.DataFrame({"x": x, "batch": 1.0, "heat": heat, "y": y})
    table.write_csv("readings.csv")
    return table


@pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
@pytest.mark.parametrize("degree", ["3,1", "3,5,1", "auto"])
def test_the_commands_give_what_the_estimator_does(glassnet, readings, degree):
    X = readings.select("x", "heat")
    model = PolynomialRegressor([3, 1], interactions=True).fit(X, readings["y"])
    options = f"--target y --model polynomial --degree {degree} --interactions --out model --json"
    for command in f"fit readings.csv {options}", "inspect model --json":
        result = json.loads(glassnet(command).out)
        assert (result["equation"], result["powers"]) == (model.equation(), model.powers_.tolist())
        np.testing.assert_allclose(result["coef_stderr"], model.coef_stderr_)
        np.testing.assert_allclose(result["covariance"], model.covariance_)
    ends = json.loads(glassnet("predict model readings.csv --interval 0.8 --json").out)
    np.testing.assert_allclose(np.transpose([ends["lower"], ends["upper"]]), model.predict_interval(X, 0.8))
    np.testing.assert_allclose(predict(model, X, interval=0.8)["upper"], ends["upper"])
    np.testing.assert_allclose(load("model").predict_interval(readings), model.predict_interval(X))


def test_errors_are_printed_for_the_terms_of_the_equation(glassnet, readings):
    outcome = glassnet("fit readings.csv --target y --model polynomial --degree 3 --drop batch")
    assert "Column 'heat' has 2 distinct values, so its degree is 1, not 3." in outcome.err
    centred = PolynomialRegressor([3, 1]).fit(
        readings.select(pl.col("x") - 1550, pl.col("heat") - 40), readings["y"]
    )
    [line] = [line for line in outcome.out.splitlines() if line.strip().startswith("(x - 1550)^2")]
    np.testing.assert_allclose(
        np.array(line.split()[-2:], float), [centred.coef_[1], centred.coef_stderr_[1]], 5e-3
    )


def test_wrong_options_name_the_remedy(glassnet, readings):
    with pytest.warns(DataWarning), pytest.raises(GlassnetError, match="one for each of 'x', 'heat'"):
        fit(readings, "y", model="polynomial", degree=[1, 1, 1, 1])
    assert (
        "such as 3,1, or auto" in glassnet("fit readings.csv --target y --model polynomial --degree two").err
    )
    assert (
        "--interactions goes with --model polynomial"
        in glassnet("fit readings.csv --target y --interactions").err
    )


def test_a_file_of_format_1_has_coefficients_but_no_errors():
    model, X = load(KEPT / "v1-polynomial.glassnet"), np.array([[0.3, -800.0]])
    np.testing.assert_allclose(
        model.coef_ @ (X**model.powers_).prod(axis=1) + model.intercept_, model.predict(X)[0]
    )
    assert np.isnan(model.coef_stderr_).all()
    with pytest.raises(GlassnetError, match="an earlier release"):
        model.predict_interval(X)


def test_every_column_that_cannot_be_used_is_named_at_once():
    table = {"x": [1.0, 2, 3, 5] * 5, "hue": ["red", "blue"] * 10, "size": ["big"] * 10 + ["small"] * 10}
    table |= {"a": [0.5, None, 2, 4, 7] * 4, "b": [1.5, 3, None, 2, 8] * 4, "y": np.sin(np.arange(20.0))}
    with pytest.raises(GlassnetError, match=r"`drop=\['hue', 'size', 'a', 'b'\]`"):
        fit(table, target="y", model="polynomial")
    with pytest.raises(GlassnetError, match=r"no value in column 'a'.*`drop=\['a', 'b'\]`"):
        fit(table, target="y", model="polynomial", drop=["hue", "size"])
