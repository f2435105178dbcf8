import numpy as np
import polars as pl
import pytest
from tabular.fitting import regressor, rmse


def test_integer_codes_act_as_levels():
    random = np.random.default_rng(0)
    effects, code, x = random.normal(size=400), random.integers(400, size=7000), random.normal(size=7000)
    X, truth = pl.DataFrame({"zip": 10_000 + 7 * code, "x": x}), effects[code] + x
    model = regressor(X[:6000], truth[:6000] + random.normal(0, 0.5, 6000))
    assert rmse(model.predict(X[6000:]), truth[6000:]) < 0.25


def test_a_column_of_noisy_levels_costs_little():
    random = np.random.default_rng(0)
    x = random.normal(size=(7000, 3))
    X = pl.DataFrame(x).with_columns(plane=np.char.add("N", random.integers(1500, size=7000).astype(str)))
    truth = x[:, 0] * x[:, 1] + x[:, 2]
    y = truth + random.normal(0, 3, 7000)
    errors = [
        rmse(regressor(part[:5000], y[:5000]).predict(part[5000:]), truth[5000:])
        for part in (X, X.drop("plane"))
    ]
    assert errors[0] < 1.2 * errors[1]


def test_a_rare_level_is_predicted_as_a_new_one_and_not_as_a_gap():
    random = np.random.default_rng(0)
    names = np.where(random.random(3000) < 0.5, random.integers(5, size=3000), random.integers(5, 600, 3000))
    is_gap = random.random(3000) < 0.2
    shop = [None if gap else f"s{name}" for name, gap in zip(names, is_gap, strict=True)]
    model = regressor({"shop": shop}, 10 * is_gap + random.normal(size=3000))
    rare, new, gap = model.predict({"shop": [model._model.columns[0].levels[-1], "s9999", None]})
    assert rare == new == pytest.approx(0, abs=0.5)
    assert gap == pytest.approx(10, abs=0.5)
