"""The array types that every layer of the package speaks, and repeatable samples of rows."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Rows: TypeAlias = Any  # A (rows, columns) Array or CSR matrix. SciPy has no type hints of its own.


def sample_rows(rows: int, most: int) -> Array:
    """The numbers of all the rows or, if there are more than `most`, of that many at random, in order."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


class Reservoir:
    """A random sample of at most `size` rows of a stream, in order. It does not depend on how the stream is cut."""

    def __init__(self, size: int) -> None:
        self._size, self._random = size, np.random.default_rng(0)
        self._parts: list[list[Array]] = []  # Each row has a random key, and the smallest keys are kept.
        self._held, self._limit = 0, 1.0

    def add(self, *arrays: Array) -> None:
        keys = self._random.random(len(arrays[0]))
        self._parts.append([array[keys <= self._limit] for array in (keys, *arrays)])
        self._held += len(self._parts[-1][0])
        if self._held > 2 * self._size:
            self.arrays()

    def arrays(self) -> list[Array]:
        keys, *arrays = map(np.concatenate, zip(*self._parts, strict=True))
        if len(keys) > self._size:
            self._limit = np.partition(keys, self._size - 1)[self._size - 1]
        self._parts = [[array[keys <= self._limit] for array in (keys, *arrays)]]
        self._held = len(self._parts[0][0])
        return self._parts[0][1:]
