import numpy as np
import polars as pl
import pytest
from sklearn.metrics import mean_poisson_deviance
from tabular.fitting import coverage, regressor, rmse

import glassnet as library
from glassnet import TableRegressor


def policies(count, seed):
    random = np.random.default_rng(seed)
    age, years = random.uniform(-1, 1, count), random.uniform(0, 3, count).round(2)
    mean = years * np.exp(age)
    return pl.DataFrame({"age": age, "years": years, "claims": random.poisson(mean)}), mean


@pytest.fixture(scope="module")
def insurer():
    table, _ = policies(3000, 0)
    return regressor(table.drop("claims"), table["claims"], exposure="years")


def test_predictions_are_proportional_to_the_exposure(insurer):
    table, mean = policies(3000, 1)
    assert rmse(insurer.predict(table), mean) < 0.15
    assert insurer.held_out_scores_["rmse"] == pytest.approx(rmse(mean, table["claims"].to_numpy()), rel=0.1)
    assert 0.86 < coverage(insurer, table, table["claims"].to_numpy()) < 0.97
    none, one, fifty = insurer.predict(asked := {"age": [0.0] * 3, "years": [0, 1, 50]})
    assert (none, fifty) == (0, pytest.approx(50 * one))
    assert insurer.jacobian(asked)[2, 0, 1] == pytest.approx(one)


def test_an_exposure_alone_gives_the_mean_rate():
    table, _ = policies(500, 0)
    model = regressor(table.select("years"), table["claims"], exposure="years")
    assert model.predict({"years": 10.0}) == pytest.approx(
        10 * table["claims"].sum() / table["years"].sum(), rel=0.05
    )


@pytest.mark.parametrize("years", [None, -1.0])
def test_a_row_with_no_exposure_is_named(insurer, years):
    X = {"age": [0.0, 0.5, 1.0], "years": [1.0, years, 2.0]}
    for call in lambda: insurer.predict(X), lambda: regressor(X, [1, 2, 3], exposure="years"):
        with pytest.raises(ValueError, match=r"[Rr]ow 1 needs an exposure .* 'years'"):
            call()


def test_the_commands_take_exposures_and_weights(glassnet, insurer):
    policies(3000, 0)[0].write_csv("t.csv")
    new = policies(500, 1)[0].filter(pl.col("years") > 0).with_columns(n=pl.int_range(pl.len()) % 3)
    new.write_csv("new.csv")
    assert glassnet("fit t.csv --target claims --exposure years --preset fast --out m").code == 0
    found = glassnet("predict m new.csv --quantiles 0.1,0.9 --std --json").json
    predicted, deviations = insurer.predict(new, return_std=True)
    np.testing.assert_allclose([found["prediction"], found["std"]], [predicted, deviations])
    np.testing.assert_allclose(found["quantile_0.9"], insurer.predict_quantiles(new, [0.9])[:, 0])

    result, (claims, n) = (
        glassnet("evaluate m new.csv --weight n --json").json,
        new["claims", "n"].to_numpy().T,
    )
    low, high = insurer.predict_interval(new).T
    assert result["scores"]["poisson_deviance"] == pytest.approx(
        mean_poisson_deviance(claims, predicted, sample_weight=n)
    )
    assert result["scores"]["total_bias"] == pytest.approx(predicted @ n / (claims @ n) - 1)
    assert result["scores"]["coverage"] == pytest.approx(
        np.average((low <= claims) & (claims <= high), weights=n)
    )
    assert (
        abs(result["baseline"]["total_bias"]) < 0.15 < result["baseline"]["r2"]
    )  # It knows the exposure too.


def test_a_streamed_table_takes_an_exposure(tmp_path, monkeypatch):
    monkeypatch.setattr("glassnet.tables.reading.pieces._HEAD_BYTES", 10_000)
    policies(24_000, 0)[0].write_csv(tmp_path / "t.csv")
    model = library.fit(tmp_path / "t.csv", "claims", exposure="years", preset="fast", memory="1MB")
    table, mean = policies(3000, 1)
    assert not hasattr(model, "held_out_predictions_")
    assert rmse(model.predict(table), mean) < 0.15
    assert model.held_out_scores_["rmse"] == pytest.approx(rmse(mean, table["claims"].to_numpy()), rel=0.1)


@pytest.mark.parametrize(
    ("loss", "factor"), [("absolute_error", 1.0), ("tweedie", 1.65), ("squared_error", 1.65)]
)
def test_the_loss_chooses_between_the_median_and_the_mean(loss, factor):
    random = np.random.default_rng(0)
    x = random.uniform(1, 3, (4000, 1))
    model = TableRegressor("fast", loss=loss, random_state=0).fit(x, x[:, 0] * random.lognormal(size=4000))
    assert np.mean(model.predict(x) / x[:, 0]) == pytest.approx(factor, rel=0.08)


def test_a_loss_for_amounts_refuses_a_negative_one():
    with pytest.raises(ValueError, match="0 or more, but one is -1"):
        TableRegressor(loss="poisson").fit([[1], [2], [3]], [1, -1, 2])


def test_quantiles_hold_in_each_half_of_a_table_with_unequal_noise():
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (24_000, 4))
    noise = np.where(X[:, 1] > 0, 2.0, 0.2)
    y = 3 * X[:, 0] + noise * random.normal(size=len(X))
    model, shares = regressor(X[:4000], y[:4000]), [0.02, 0.1, 0.9, 0.98]
    for half in np.flatnonzero(noise[4000:] > 1) + 4000, np.flatnonzero(noise[4000:] < 1) + 4000:
        quantiles = model.predict_quantiles(X[half], shares)
        assert (np.diff(quantiles) > 0).all()
        np.testing.assert_allclose(np.mean(y[half, None] < quantiles, axis=0), shares, atol=0.07)
        assert np.median(quantiles[:, 2] - quantiles[:, 1]) == pytest.approx(2.56 * noise[half[0]], rel=0.4)
        predicted, deviations = model.predict(X[half], return_std=True)
        assert np.median(deviations) == pytest.approx(rmse(predicted, y[half]), rel=0.4)


def test_doubt_grows_in_a_gap_of_the_data():
    random = np.random.default_rng(0)
    x = random.uniform(2, 5, 600) * random.choice([-1, 1], 600)
    model = regressor(x[:, None], np.sin(2 * x) + random.normal(0, 0.05, 600))
    on_data, in_gap = (
        model.predict(np.linspace(*ends)[:, None], return_std=True)[1] for ends in ([2, 5], [-1, 1])
    )
    assert 0.04 < on_data.mean() < 0.08
    assert in_gap.mean() > 2 * on_data.mean()
    assert np.ptp(model.predict_interval([[0.0]])) > 2 * np.ptp(model.predict_interval([[3.0]]))
