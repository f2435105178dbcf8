"""The array type that every layer of the package speaks, and a repeatable sample of rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def sample_rows(rows: int, most: int) -> Array:
    """The numbers of all the rows or, if there are more than `most`, of that many at random, in order."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
