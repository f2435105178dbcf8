"""From raw values to positions in embedding tables."""

from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import read_only
from glassnet.engine.compiling import EntryPoint, kernel
from glassnet.engine.inference import in_chunks
from glassnet.engine.layout import record

# A feature reads one column, modulo `period` if that is not 0. A number is placed among knots[first : first +
# count], and held to their ends. A category has no knots: it is its own position, from 0 to count - 1. A
# missing or unknown value goes to position `count`.
FEATURE = record("column first count is_category", "period")

_OPERATIONS_PER_VALUE = 100
_SEARCHES = 64  # Each step of a binary search waits for the last, so many searches go side by side.


@kernel
def _phase(feature: Any, x: float) -> float:
    return x - np.floor(x / feature.period) * feature.period if feature.period else x


@kernel
def _search(feature: Any, knots: Array, xs: Array, lows: Array, count: int) -> None:
    """Find the knot that starts each x's interval, without branches, which random values would mispredict."""
    for slot in range(count):
        lows[slot] = feature.first
    size = feature.count - 1
    while size > 1:
        half = np.uint64(size >> 1)
        for slot in range(count):
            lows[slot] += half * np.uint64(knots[lows[slot] + half] <= xs[slot])
        size -= size >> 1


@EntryPoint
def _locate(
    raw: Array,
    row_step: int,
    column_step: int,
    features: Array,
    knots: Array,
    positions: Array,
    xs: Array,
    lows: Array,
) -> None:
    for start in range(0, len(positions), _SEARCHES):
        count = min(_SEARCHES, len(positions) - start)
        for index in range(len(features)):
            feature, out = features[index], positions[start:, index]
            first, missing = start * row_step + feature.column * column_step, float(feature.count)
            for slot in range(count):
                xs[slot] = _phase(feature, raw[np.uint64(first + slot * row_step)])
            if feature.is_category:
                for slot in range(count):
                    out[slot] = xs[slot] if 0 <= xs[slot] < missing else missing
                continue
            _search(feature, knots, xs, lows, count)
            step = np.uint64(feature.count > 1)
            for slot in range(count):
                x, low = xs[slot], lows[slot]
                blend = (x - knots[low]) / (knots[low + step] - knots[low]) if step else 0.0
                position = np.int64(low) - feature.first + (min(blend, 1.0) if blend > 0.0 else 0.0)
                out[slot] = position if x == x else missing


def locate(
    raw: Array, features: Array, knots: Array, dtype: str = "float32", n_jobs: int | None = 1
) -> Array:
    knots, features = read_only(knots, "float64"), np.require(features, requirements=["C", "W"])
    flat, row_step, column_step = _flattened(raw)
    positions = np.empty((len(raw), len(features)), dtype)

    def locate_chunk(start: int, stop: int) -> float:
        room = np.empty(_SEARCHES), np.empty(_SEARCHES, np.uint64)
        arguments = (
            flat[start * row_step :],
            row_step,
            column_step,
            features,
            knots,
            positions[start:stop],
            *room,
        )
        _locate.compiled(dtype, *arguments)(*arguments)
        return 0.0

    in_chunks(locate_chunk, len(raw), _OPERATIONS_PER_VALUE * len(features), n_jobs)
    return positions


@EntryPoint
def _locate_backward(
    raw: Array,
    row_step: int,
    column_step: int,
    features: Array,
    knots: Array,
    positions: Array,
    gradient: Array,
    out: Array,
) -> None:
    for row in range(len(positions)):
        for index in range(len(features)):
            feature = features[index]
            if feature.is_category or feature.count < 2:
                continue
            x = _phase(feature, raw[row * row_step + feature.column * column_step])
            if knots[feature.first] <= x <= knots[feature.first + feature.count - 1]:
                low = feature.first + min(int(positions[row, index]), feature.count - 2)
                width = knots[low + 1] - knots[low]
                for output in range(out.shape[1]):
                    out[row, output, feature.column] += gradient[row, output, index] / width


def locate_backward(raw: Array, features: Array, knots: Array, positions: Array, gradient: Array) -> Array:
    """From a (rows, outputs, features) gradient to (rows, outputs, columns). Only a number among its knots has one."""
    knots, features = read_only(knots, "float64"), np.require(features, requirements=["C", "W"])
    out, dtype = np.zeros((*gradient.shape[:2], raw.shape[1])), positions.dtype.name
    arguments = (
        *_flattened(raw),
        features,
        knots,
        read_only(positions, dtype),
        read_only(gradient, dtype),
        out,
    )
    _locate_backward.compiled(dtype, *arguments)(*arguments)
    return out


def _flattened(raw: Array) -> tuple[Array, int, int]:
    """The values, and the steps between rows and between columns. A table comes by columns, and is not copied."""
    if raw.flags.f_contiguous:
        return read_only(raw.T, "float64").ravel(), 1, len(raw)
    return read_only(raw, "float64").ravel(), raw.shape[1], 1
