"""No impossible value, no biased total, no divergence, and no harm from one bad cell."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from tabular.fitting import regressor

import glassnet
from glassnet import MLPRegressor, TableRegressor
from glassnet.tabular import backtests, sizing, table_model
from glassnet.tabular.outliers import usual_range

X = np.random.default_rng(0).uniform(0, 10, (600, 1))
NOISE = np.random.default_rng(1).normal(size=600)
WIDE = np.linspace(-20, 30, 101)[:, None]


def answers(model):
    return np.column_stack([model.predict(WIDE), model.predict_interval(WIDE)])


@pytest.mark.parametrize(
    ("y", "low", "high"),
    [
        ((X[:, 0] + NOISE).clip(0), 0, np.inf),
        ((X[:, 0] / 10 + NOISE / 9).clip(0, 1), 0, 1),
        (-(X[:, 0] + NOISE).clip(0), -np.inf, 0),
    ],
)
def test_a_target_keeps_its_sign_and_a_share_stays_one(y, low, high):
    found = answers(regressor(X, y))
    assert low <= found.min() <= found.max() <= high
    plain = TableRegressor(network=MLPRegressor(hidden_layer_sizes=4, solver="lbfgs"), random_state=0).fit(
        X, y
    )
    assert low <= plain.predict(WIDE).min() <= plain.predict(WIDE).max() <= high


def test_bounds_override_that():
    y = (X[:, 0] + NOISE / 9).clip(0)
    assert answers(TableRegressor("fast", bounds=(None, None), random_state=0).fit(X, y)).min() < -5
    held = answers(glassnet.fit(pl.DataFrame({"x": X[:, 0], "y": y}), "y", preset="fast", bounds=(2, 7)))
    assert (held.min(), held.max()) == (2, 7)
    with pytest.raises(glassnet.GlassnetError, match="in order"):
        TableRegressor(bounds=(7, 2)).fit(X, y)


def test_totals_of_rare_claims_are_unbiased():
    random = np.random.default_rng(0)
    x = random.normal(size=(12_000, 6))
    y = (random.random(12_000) < 0.06 * np.exp(0.4 * x[:, 0])) * random.lognormal(7, 1, 12_000)
    assert regressor(x[:6000], y[:6000]).predict(x[6000:]).mean() == pytest.approx(y[:6000].mean(), rel=0.06)


@pytest.mark.parametrize(("rate", "least_r2"), [(4.0, 0.5), (1e9, -0.1)])
def test_a_member_that_diverges_recovers_or_keeps_its_best(monkeypatch, rate, least_r2):
    def reckless(*arguments):
        return [replace(recipe, rate=rate) for recipe in sizing.recipes(*arguments)]

    for module in table_model, backtests:
        monkeypatch.setattr(module, "recipes", reckless)
    y = np.exp(X[:, 0] / 2 + NOISE / 9)
    assert regressor(X, y).score(X, y) > least_r2


def test_a_slip_in_the_target_is_named_and_left_out(tmp_path):
    y = (1000 * np.exp(X[:, 0] / 4 + NOISE / 9)).round()
    frame = pl.DataFrame({"x": X[:, 0], "price": np.where(np.arange(600) == 7, 1000 * y, y)})
    frame.write_csv(path := tmp_path / "prices.csv")
    for memory in None, "10KB":
        model = glassnet.fit(path, "price", preset="fast", memory=memory)
        assert f"{1000 * y[7]:,.0f} on line 9" in " ".join(model.notes_)
        assert np.median(np.abs(model.predict(frame) / y - 1)) < 0.1
    assert "on row 7" in regressor(X, frame["price"]).notes_[0]
    vouched = TableRegressor("fast", types={"price": "number"}).fit(X, frame["price"])
    assert "Left out" not in " ".join(vouched.notes_)


def test_far_targets_that_an_input_explains_are_kept():
    is_sale = np.arange(600) % 60 == 0
    model = regressor({"x": X[:, 0], "sale": is_sale}, 10 + NOISE + 5000 * is_sale)
    assert model.predict({"x": 5, "sale": True}) == pytest.approx(5010, rel=0.2)


@pytest.mark.parametrize("rows", [50, 1000, 20_000])
@pytest.mark.parametrize("law", ["lognormal", "pareto", "standard_cauchy", "claims"])
def test_honest_heavy_tails_keep_their_ends(rows, law):
    random = np.random.default_rng(0)
    draw = {
        "lognormal": lambda: random.lognormal(0, 2, rows),
        "pareto": lambda: random.pareto(1.2, rows),
        "standard_cauchy": lambda: random.standard_cauchy(rows),
        "claims": lambda: (random.random(rows) < 0.07) * random.lognormal(7, 1.5, rows),
    }[law]
    samples = (draw() for _ in range(100))
    assert sum(usual_range(values) != (values.min(), values.max()) for values in samples) <= 3
