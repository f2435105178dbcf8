"""From raw values to positions in embedding tables."""

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import read_only
from glassnet.engine.compiling import EntryPoint
from glassnet.engine.layout import record

# A feature reads one column, modulo `period` if that is not 0. A number is placed among knots[first : first +
# count], and held to their ends. A category has no knots: it is its own position, from 0 to count - 1. A
# missing or unknown value goes to position `count`.
FEATURE = record("column first count is_category", "period")

_VALUES_PER_CALL = 2_000_000  # Ctrl-C waits for compiled code.


@EntryPoint
def _locate(raw: Array, features: Array, knots: Array, positions: Array) -> None:
    for row in range(len(raw)):
        for index in range(len(features)):
            feature = features[index]
            x, position = raw[row, feature.column], float(feature.count)
            if feature.period:
                x -= np.floor(x / feature.period) * feature.period
            if feature.is_category:
                position = x if 0 <= x < feature.count else position
            elif x == x:
                low, size = np.uint64(feature.first), np.uint64(feature.count - 1)
                while size > 1:  # A binary search without branches, which random values would mispredict.
                    half = size >> np.uint64(1)
                    low += half * np.uint64(knots[low + half] <= x)
                    size -= half
                blend = (x - knots[low]) / (knots[low + size] - knots[low]) if size else 0.0
                position = np.int64(low) - feature.first + (0.0 if not blend > 0.0 else min(blend, 1.0))
            positions[row, index] = position


def locate(raw: Array, features: Array, knots: Array) -> Array:
    raw, knots = read_only(raw, "float64"), read_only(knots, "float64")
    features = np.require(features, requirements=["C", "W"])
    positions = np.empty((len(raw), len(features)), np.float32)
    chunk = _VALUES_PER_CALL // len(features) + 1
    for start in range(0, len(raw), chunk):
        arguments = raw[start : start + chunk], features, knots, positions[start : start + chunk]
        _locate.compiled("float64", *arguments)(*arguments)
    return positions
