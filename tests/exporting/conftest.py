import datetime

import numpy as np
import polars as pl
import pytest
from exporting.runners import run_c, run_onnx

import glassnet


@pytest.fixture(params=[run_onnx, run_c], ids=["onnx", "c"])
def run(request, tmp_path):
    return lambda model, X, **options: request.param(model, X, tmp_path, **options)


def _shop(rows, seed, reach, cities):
    """Every kind of column, each with gaps, and a target that depends on them."""
    random = np.random.default_rng(seed)
    seconds = 1.7e9 + random.integers(0, int(reach * 1e8), rows)
    size, city = reach * random.uniform(-1, 1, rows), random.choice(cities, rows)
    fine, member = random.normal(size=rows), random.random(rows) < 0.5
    frame = pl.DataFrame(
        {
            "size": size,
            "fine": 1e5 + 1e-2 * fine,
            "city": city,
            "member": member,
            "sold": pl.from_epoch(pl.Series(seconds.astype(np.int64))),
            "day": pl.from_epoch(pl.Series(random.integers(19_000, 20_000, rows)), "d"),
            "opens": [datetime.time(*clock) for clock in random.integers(0, 24, (rows, 3))],
            "one_value": np.ones(rows),
        }
    )
    gaps = [pl.when(pl.Series(random.random(rows) > 0.05)).then(name) for name in frame.columns]
    target = 5 * size + fine + (city < "c") + member + np.sin(2 * np.pi * seconds / 86_400)
    return frame.select(gaps), target


@pytest.fixture(scope="session")
def shop():
    return _shop(300, 0, 1, list("abcdefghijkl"))


@pytest.fixture(scope="session")
def new_rows():
    """They reach past the training range, and have unseen categories."""
    return _shop(300, 1, 1.4, [*"abcdefghijkl", "aa", "new"])[0]


@pytest.fixture(scope="session")
def regressor(shop):
    frame, target = shop
    targets = pl.DataFrame({"price": target, "offset": 1e5 - 1e-2 * target})
    return glassnet.TableRegressor("fast", random_state=0).fit(frame, targets)


@pytest.fixture(scope="session")
def classifier(shop):
    frame, target = shop
    labels = np.array(["low", "middle", "high"])[np.digitize(target, [-1, 2])]
    return glassnet.TableClassifier("fast", random_state=0).fit(frame, labels)
