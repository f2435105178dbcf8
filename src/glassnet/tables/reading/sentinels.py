"""Noticing a number, such as -999, that stands for a missing value."""

import re

import polars as pl

_LOW = re.compile(r"-(99+(\.9+)?|999\.25|888+|777+|200|32768|32767)")
_HIGH = re.compile(r"999+(\.9+)?")


def suspected_marker(values: pl.Series) -> float | None:
    """A customary marker that lies far outside all the other values."""
    for extreme, pattern, fewest_others in ((values.min(), _LOW, 5), (values.max(), _HIGH, 10)):
        if not isinstance(extreme, int | float) or not pattern.fullmatch(f"{extreme:.15g}"):
            continue
        others = values.filter(values != extreme).cast(pl.Float64).unique()
        repeats = (values == extreme).sum()
        if len(others) < fewest_others or (
            extreme == -200 and repeats < 3
        ):  # -200 is an everyday number too.
            continue
        times_further = 5 if repeats > 1 else 20
        if (others / extreme < 1 / times_further).all():
            return float(extreme)
    return None
