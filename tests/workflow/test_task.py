import numpy as np
import polars as pl
import pytest

from glassnet.workflow.task import guess_task

CODES, AMOUNTS = list(range(5)) * 30, np.random.default_rng(0).normal(200, 60, 2000).astype(int)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("y", ["a", "b", "c"] * 9),
        ("y", [2, 4] * 9),
        ("y", list(range(10)) * 9),
        ("class", [3, 7, 20] * 9),
        ("imageLabel", list(range(100)) * 9),
        *((name, CODES) for name in ("country", "account_type", "plan", "stage", "age_group")),
    ],
)
def test_codes_are_classes(name, values):
    assert guess_task(pl.Series(name, values)) == "classification"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("y", list(range(3, 10)) * 9),
        ("y", [0.5, 1.5] * 9),
        ("y", np.random.default_rng(0).poisson(2, 500)),
        *((name, CODES) for name in ("rating", "n_children", "number_of_classes", "class_size")),
        *((name, AMOUNTS) for name in ("lines_of_code", "newsletter_signups", "class_size", "source_code")),
    ],
)
def test_amounts_are_not(name, values):
    assert guess_task(pl.Series(name, values)) == "regression"
