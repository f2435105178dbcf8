"""The user's rows, and how a block of them gets into the scratch."""

from typing import Any, NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.compiling import kernel
from glassnet.engine.embeddings import Embedding
from glassnet.engine.machine.emitter import never_inline
from glassnet.engine.machine.matrices import Matrix, as_matrix, entry, set_entry
from glassnet.engine.machine.vectors import (
    ROWS_AHEAD,
    lane_numbers,
    lanes,
    load,
    load_remainder,
    prefetch,
    store,
    where,
)
from glassnet.engine.plan import InputKind
from glassnet.engine.sparse import SparseRows


class Data(NamedTuple):
    """Contiguous, read-only arrays in the network's precision."""

    inputs: Array  # (rows, inputs), or no columns if the rows are in `sparse`
    targets: Array  # (rows, outputs), or one column of class numbers, or no columns when predicting
    weights: Array  # (rows,), or empty when all rows count alike
    sparse: SparseRows | None  # Where this is None, Numba leaves out the code that reads it.
    embedding: Embedding | None = None  # With one, `inputs` holds positions in its tables.

    def row_weights(self) -> Array:
        return self.weights.astype(float) if len(self.weights) else np.ones(len(self.inputs))

    @property
    def kind(self) -> InputKind:
        return "sparse" if self.sparse else "embedded" if self.embedding else "dense"

    @property
    def variant(self) -> str:
        """A name for the types in this tuple. Each variant is compiled apart."""
        return f"{self.kind}{8 * self.inputs.itemsize}"


def as_data(dtype: str, inputs: Any, targets: Array | None = None, weights: Array | None = None) -> Data:
    """Bring arrays, or a SciPy CSR matrix, to the types that kernels are compiled for. Copy only if need be."""
    no_columns, sparse = np.empty((inputs.shape[0], 0), dtype), None
    if not isinstance(inputs, np.ndarray):
        parts = (inputs.data, dtype), (inputs.indices, "int32"), (inputs.indptr, "int64")
        inputs, sparse = no_columns, SparseRows(*(read_only(*part) for part in parts))
    targets = read_only(no_columns if targets is None else targets, dtype)
    return Data(
        read_only(inputs, dtype),
        targets,
        read_only(np.empty(0) if weights is None else weights, dtype),
        sparse,
    )


def read_only(array: Array, dtype: str) -> Array:
    view = np.asarray(array, dtype, order="C").view()
    if not view.flags.aligned:
        view = view.copy()
    view.flags.writeable = False
    return view


@kernel
def gather_inputs(source: Matrix, rows: Array, inputs: Matrix) -> None:
    """inputs[i] = source[rows[i]]. Any further `rows` are the ones to come."""
    never_inline()
    step, last = lanes(inputs), len(rows) - 1
    tail = (source.columns - 1) // step * step
    if not tail:  # So many short rows are in flight at once that prefetching would only add work.
        for slot in range(inputs.rows):
            store(inputs, slot, 0, load_remainder(source, rows[np.uint64(slot)], 0))
        return
    for slot in range(inputs.rows):
        row, ahead = rows[slot], rows[min(slot + ROWS_AHEAD, last)]
        for column in range(0, tail, step):
            prefetch(source, ahead, column)
            store(inputs, slot, column, load(source, row, column))
        prefetch(source, ahead, source.columns - 1)
        store(inputs, slot, tail, load_remainder(source, row, tail))


@kernel
def gather_targets(data: Data, rows: Array, targets: Matrix) -> None:
    """Fill one line for each target, and a last one with the rows' weights. The lanes past the last row weigh 0."""
    never_inline()
    source, weight_line = as_matrix(data.targets), targets.rows - 1
    for line in range(source.columns):
        for slot in range(targets.columns):
            set_entry(targets, line, slot, entry(source, rows[slot], line))
    for slot in range(0, targets.columns, lanes(targets)):
        store(targets, weight_line, slot, where(lane_numbers(targets) < targets.columns - slot, 1.0, 0.0))
    if len(data.weights):
        for slot in range(targets.columns):
            set_entry(targets, weight_line, slot, data.weights[rows[slot]])
