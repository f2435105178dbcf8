import datetime
import json
import random
import secrets
import signal
import sys
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
from commands import PENGUINS, run
from hypothesis import HealthCheck, settings

from glassnet.cli import main

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Where a test gives no seed, its name is the seed, so that it cannot pass on one run and fail on the next."""
    source = random.Random(item.name)
    np.random.seed(source.getrandbits(32))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(secrets, "randbits", source.getrandbits)
        return (yield)


@pytest.fixture(scope="session")
def penguins_path():
    return PENGUINS


@pytest.fixture(scope="session")
def shop():
    """A table with every kind of column. `sales` depends on all but `noise`, and `busy` says if it is high."""
    rng, rows = np.random.default_rng(0), 900
    price, town, on_sale = (
        rng.uniform(1, 9, rows),
        rng.integers(3, size=rows),
        rng.random(rows) < 0.4,
    )
    day = [datetime.date(2024, 1, 1) + datetime.timedelta(int(days)) for days in rng.integers(400, size=rows)]
    is_weekend = np.array([date.weekday() >= 5 for date in day])
    sales = 50 - 3 * price + 8 * town + 6 * on_sale + 10 * is_weekend + rng.normal(0, 1, rows)
    columns = {
        "price": price,
        "town": np.array(["Ayr", "Bath", "Cork"])[town],
        "on_sale": on_sale,
        "day": day,
    }
    columns["noise"] = [None if value > 1 else value for value in rng.normal(size=rows).tolist()]
    return pl.DataFrame(columns | {"sales": sales, "busy": np.where(sales > 48, "yes", "no")})


@pytest.fixture(scope="session")
def species_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("species") / "species.glassnet"
    run("fit", PENGUINS, "--target", "species", "--preset", "fast", "--out", path)
    return path


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def glassnet(capsys, monkeypatch, tmp_path):
    """Run the command in this process, in an empty folder. An exception that would be a traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handlers = {number: signal.getsignal(number) for number in numbers}

    def run(words, *more):
        monkeypatch.setattr(sys, "argv", ["glassnet", *words.split(), *map(str, more)])
        with pytest.raises(SystemExit) as ending:
            main()
        return Outcome(ending.value.code, *capsys.readouterr())

    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)
