"""Each column's range and size, in one pass. NumPy needs three, and is slow along the rows of a narrow table."""

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import read_only
from glassnet.engine.compiling import EntryPoint
from glassnet.engine.layout import CACHE_LINE, round_up
from glassnet.engine.machine.matrices import as_matrix
from glassnet.engine.machine.vectors import at_least, at_most, lanes, load, load_remainder, splat, store

_ROWS_PER_SWEEP = 32


@EntryPoint
def _summarise(values: Array, summary: Array) -> None:
    source, out = as_matrix(values), as_matrix(summary)
    for first in range(0, source.rows, _ROWS_PER_SWEEP):
        for column in range(0, source.columns, lanes(source)):
            low, high, squares = load(out, 0, column), load(out, 1, column), splat(source, 0.0)
            for row in range(first, min(first + _ROWS_PER_SWEEP, source.rows)):
                x = load_remainder(source, row, column)
                low, high, squares = at_most(low, x), at_least(high, x), squares + x * x
            store(out, 0, column, low)
            store(out, 1, column, high)
            store(out, 2, column, load(out, 2, column) + squares)


def summarise_columns(values: Array) -> Array:
    """Return each column's minimum, maximum and sum of squares. The last is not finite if a value is not."""
    values = read_only(values, values.dtype.name)
    summary = np.zeros((3, round_up(values.shape[1], CACHE_LINE)), values.dtype)
    summary[0], summary[1] = np.inf, -np.inf
    _summarise.compiled(values.dtype.name, values, summary)(values, summary)
    return summary[:, : values.shape[1]]
