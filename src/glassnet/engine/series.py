"""Sums of products of Chebyshev polynomials. A block of rows goes all the way while it is in the cache."""

from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import read_only
from glassnet.engine.compiling import EntryPoint

_BLOCK_ROWS = 128


class Sums(NamedTuple):
    """Term i is the product of factors[i]. It adds weights[i, j] times itself to sum number first_sums[i] + j.

    Factor 0 is 1, and factor column·degree + k is Tₖ((x - shift) / scale) of that column. Arrays are writable
    and contiguous, in float64 or int64.
    """

    shift: Array
    scale: Array
    degree: int
    factors: Array
    weights: Array
    first_sums: Array
    sums: int


@EntryPoint
def _evaluate(series: Sums, x: Array, out: Array, table: Array, totals: Array, products: Array) -> None:
    for start in range(0, len(x), table.shape[1]):
        rows, results = x[start:], out[start:]
        count = min(table.shape[1], len(rows))
        for column in range(x.shape[1]):
            first, shift, scale = 1 + column * series.degree, series.shift[column], series.scale[column]
            before, unit = table[0], table[first]
            for row in range(count):
                unit[row] = (rows[row, column] - shift) / scale
            for place in range(first + 1, first + series.degree):
                latest, following = table[place - 1], table[place]
                for row in range(count):
                    following[row] = 2 * unit[row] * latest[row] - before[row]
                before = latest
        for term in range(len(series.factors)):
            values = table[series.factors[term, 0]]
            for slot in range(1, series.factors.shape[1]):
                if series.factors[term, slot]:
                    factor, product = table[series.factors[term, slot]], products[slot]
                    for row in range(count):
                        product[row] = values[row] * factor[row]
                    values = product
            for output in range(series.weights.shape[1]):
                total, weight = totals[series.first_sums[term] + output], series.weights[term, output]
                for row in range(count):
                    total[row] += weight * values[row]
        for place in range(series.sums):
            for row in range(count):
                results[row, place], totals[place, row] = totals[place, row], 0.0


def evaluate(series: Sums, x: Array) -> Array:
    """Return (rows, sums). A row's last digits do not depend on the other rows."""
    block, out = max(min(len(x), _BLOCK_ROWS), 1), np.empty((len(x), series.sums))
    table, totals = np.empty((1 + x.shape[1] * series.degree, block)), np.zeros((series.sums, block))
    table[0] = 1
    # One for each factor, as LLVM would not vectorise a product taken in place.
    products = np.empty((series.factors.shape[1], block))
    arguments = series, read_only(x, "float64"), out, table, totals, products
    _evaluate.compiled("float64", *arguments)(*arguments)
    return out
