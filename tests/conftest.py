import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def penguins_path():
    return Path(__file__).parents[1] / "examples" / "penguins.csv"


@pytest.fixture(scope="session")
def shop():
    """A table with every kind of column. `sales` depends on all but `noise`, and `busy` says if it is high."""
    random, rows = np.random.default_rng(0), 900
    price, town, on_sale = (
        random.uniform(1, 9, rows),
        random.integers(3, size=rows),
        random.random(rows) < 0.4,
    )
    day = [
        datetime.date(2024, 1, 1) + datetime.timedelta(int(days)) for days in random.integers(400, size=rows)
    ]
    is_weekend = np.array([date.weekday() >= 5 for date in day])
    sales = 50 - 3 * price + 8 * town + 6 * on_sale + 10 * is_weekend + random.normal(0, 1, rows)
    columns = {
        "price": price,
        "town": np.array(["Ayr", "Bath", "Cork"])[town],
        "on_sale": on_sale,
        "day": day,
    }
    columns["noise"] = [None if value > 1 else value for value in random.normal(size=rows).tolist()]
    return pl.DataFrame(columns | {"sales": sales, "busy": np.where(sales > 48, "yes", "no")})
