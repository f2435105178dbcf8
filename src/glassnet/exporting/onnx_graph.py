"""Building an ONNX graph, one node at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from glassnet.exporting.interface import Names
from glassnet.exporting.parts import as_float32

ROWS = "rows"  # The length of the batch, which the caller decides.


class Value(NamedTuple):
    name: str
    dtype: np.dtype[Any]

    def described(self, *shape: int | str, doc: str = "") -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(self.name, _element(self.dtype), shape, doc)


class Graph:
    """Wherever it is given float64, it uses its own `precision`."""

    def __init__(self, names: Names, precision: np.dtype[Any]) -> None:
        self.precision = precision
        self.names, self._nodes, self._constants = names, list[onnx.NodeProto](), list[onnx.TensorProto]()

    def __call__(
        self, operator: str, *inputs: Any, dtype: Any = None, name: str = "", **options: Any
    ) -> Value:
        """Add a node. Its result has `dtype`, or else that of the last input, plain numbers aside.

        An array becomes a constant of its own type, and a plain number one of the other inputs' type.
        """
        shared = [part.dtype for part in inputs if isinstance(part, Value | np.ndarray)][-1]
        sources = [
            part.name if isinstance(part, Value) else self._constant(part, getattr(part, "dtype", shared))
            for part in inputs
        ]
        result = Value(self.names.new(name or operator), self._own(dtype or shared))
        self._nodes.append(helper.make_node(operator, sources, [result.name], **options))
        return result

    def _constant(self, values: Any, dtype: Any) -> str:
        array = np.asarray(values, dtype)
        array = array if array.dtype == self._own(dtype) else as_float32(array)
        self._constants.append(numpy_helper.from_array(array, self.names.new("constant")))
        return self._constants[-1].name

    def _own(self, dtype: Any) -> np.dtype[Any]:
        return self.precision if np.dtype(dtype) == np.float64 else np.dtype(dtype)

    def cast(self, x: Value, dtype: Any) -> Value:
        dtype = self._own(dtype)
        return x if x.dtype == dtype else self("Cast", x, dtype=dtype, to=_element(dtype))

    def take(self, source: Any, indices: Any, axis: int = 0) -> Value:
        indices = indices if isinstance(indices, Value) else np.array(indices, np.int64)
        return self("Gather", source, indices, dtype=source.dtype, axis=axis)

    def pick(self, table: Value, indices: Value, width: int) -> Value:
        """table[indices], as (rows, width). GatherElements is far quicker than Gather at single numbers."""
        picked = self("GatherElements", table, self.reshape(indices, -1), dtype=table.dtype)
        return self.reshape(picked, -1, width)

    def reshape(self, x: Value, *shape: int) -> Value:
        return self("Reshape", x, np.array(shape, np.int64), dtype=x.dtype)

    def holds(self, comparison: str, *inputs: Any) -> Value:
        return self(comparison, *inputs, dtype=bool)

    def is_present(self, x: Value) -> Value:
        return self.holds("Equal", x, x)

    def finish(
        self, name: str, inputs: Sequence[onnx.ValueInfoProto], outputs: Sequence[onnx.ValueInfoProto]
    ) -> onnx.GraphProto:
        return helper.make_graph(self._nodes, name, inputs, outputs, self._constants)


def _element(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
