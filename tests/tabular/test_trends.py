"""Extrapolation has to be earned."""

import numpy as np
import polars as pl
import pytest
from tabular.fitting import classifier, days, regressor, rmse

from glassnet.tabular.forecasting import forecast


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("length", [365, 728, 1100])
def test_a_daily_trend_is_told_from_the_weekends(random, length):
    t = np.arange(length + 180)
    truth = 1000 + 0.5 * t + 400 * (t % 7 >= 5)
    model = regressor(days(t[:length]), truth[:length] + random.normal(0, 20, length))
    assert rmse(model.predict(days(t[length:])), truth[length:]) < 20  # Standing still would cost 52.


def test_a_season_is_not_taken_for_a_trend(random):
    t = np.arange(365 * 5 + 100)
    truth = 100 + 30 * np.sin(2 * np.pi * t / 365.25)
    model = regressor(days(t[:-300]), truth[:-300] + random.normal(0, 5, len(t) - 300))
    assert rmse(model.predict(days(t[-300:])), truth[-300:]) < 8


def test_later_rows_start_from_a_level_and_not_from_the_last_day(random):
    t = np.repeat(np.arange(150), 20)
    shocks = np.append(random.normal(0, 5, 149), 20)
    y = 50 + shocks[t] + random.normal(size=len(t))
    model = regressor(days(t), y)
    assert model.predict(days([149])) > 62
    assert model.predict(days([150, 160, 400])) == pytest.approx(50, abs=2.5)
    assert classifier(days(t), y > 55).predict_proba(days([160]))[0, 1] < 0.5


def test_a_code_has_no_slope(random):
    code, size = random.integers(70, size=3000), random.uniform(50, 250, 3000)
    price = size * (2000 + 600 * random.normal(size=70).clip(-2, 2)[code]) * random.lognormal(0, 0.1, 3000)
    model = regressor({"zip": 98000 + 3 * code, "size": size}, price)
    assert model.predict({"zip": [10001, 99950], "size": [150, 150]}) == pytest.approx(300_000, rel=0.5)


def test_a_decay_goes_on_as_one(random):
    age = random.uniform(0, 12, 1000)
    model = regressor({"age": age}, 30_000 * np.exp(-0.15 * age) * random.lognormal(0, 0.1, 1000))
    assert model.predict({"age": 18}) == pytest.approx(30_000 * np.exp(-0.15 * 18), rel=0.15)


def test_even_a_straight_line_stops_far_out(random):
    x = random.uniform(0, 10, 500)
    near, far, farther = regressor({"x": x}, 3 * x - 9 + random.normal(0, 0.2, 500)).predict(
        {"x": [20, 1e3, 1e300]}
    )
    assert near == pytest.approx(51, abs=2)
    assert far == farther == pytest.approx(81, abs=4)


def test_years_as_numbers_count_once(random):
    time = 2000 + np.arange(180) / 12
    frame, y = (
        pl.DataFrame({"year": time.astype(int), "date": time}),
        5 * (time - 2000) + random.normal(size=180),
    )
    model = regressor(frame[:144], y[:144])
    assert list(model.scores_on_new_) == ["date"]
    assert rmse(model.predict(frame[144:]), y[144:]) < 2.5


@pytest.mark.parametrize("as_dates", [True, False])
def test_one_far_date_spoils_nothing(as_dates):
    t = 3 * np.arange(120)
    t[5] = 2_900_000
    frame = days if as_dates else lambda t: {"day": t}
    assert regressor(frame(t), np.arange(120.0)).predict(frame([30, 300])) == pytest.approx([10, 100], abs=6)


def test_noise_rarely_earns_a_slope(random):
    x = np.linspace(0, 1, 32)
    assert np.mean([forecast(x, random.normal(size=32), False).slope != 0 for _ in range(200)]) < 0.05
    line = forecast(x, 4 * x + random.normal(0, 0.1, 32), False)
    assert (line.level, line.slope) == pytest.approx((4, 4), abs=0.4)
