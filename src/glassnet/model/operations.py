"""The operations that a model's prediction is made of.

`apply` takes the (rows, width) values so far, and returns the next values. `check` is given that width and the
raw inputs' width. It returns the next width, or raises ValueError if the operation does not hang together.

`backward` is the chain rule. It is given the values that `apply` was, and the (rows, outputs, next width)
derivatives of the model's outputs with respect to the next values. It returns those with respect to its own.
While all rows have the same derivatives, one row stands for them.
"""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np

from glassnet.arrays import Array, Rows
from glassnet.checks import all_finite
from glassnet.engine.batches import Data, as_data
from glassnet.engine.embeddings import LOOKUP, Embedding
from glassnet.engine.inference import Members, infer, infer_sum
from glassnet.engine.jacobians import differentiate_sum
from glassnet.engine.layout import Architecture
from glassnet.engine.locating import FEATURE, locate, locate_backward
from glassnet.engine.machine.vectors import QUAD
from glassnet.errors import require
from glassnet.network import Network, design, precision_for

cached_design = lru_cache(maxsize=64)(design)  # Checking a design outlasts a small fit. Give it tuples.


@dataclass
class Tape:
    """What a prediction keeps when it is to be differentiated."""

    # By the operation's id. The engine finds a network's Jacobian in the same pass as its outputs.
    jacobians: dict[int, Array] = field(default_factory=dict)
    # From operations that read the raw values: their columns, and the (rows, outputs, columns) derivatives.
    raw_gradients: list[tuple[Array, Array]] = field(default_factory=list)

    def chain(self, operation: object, gradient: Array) -> Array:
        jacobian = self.jacobians.pop(id(operation))
        if jacobian.shape[1] > 1:
            return gradient @ jacobian
        is_reusable = gradient.shape[:2] in ((1, 1), jacobian.shape[:2]) and jacobian.dtype == gradient.dtype
        return np.multiply(gradient, jacobian, out=jacobian if is_reusable else None)


class Call(NamedTuple):
    """What an operation may need of the prediction that it is part of."""

    raw: Array
    n_jobs: int | None = None
    tape: Tape | None = None


def add_to_columns(total: Array, columns: Array, gradient: Array) -> Array:
    """total[..., columns] += gradient, where a column may come twice."""
    for place, column in enumerate(columns):
        total[..., column] += gradient[..., place]
    return total


def require_numbers(shape: tuple[int, ...], *arrays: Array) -> None:
    for array in arrays:
        require(array.dtype.kind == "f" and array.shape == shape, "each array of floats has its shape")
        require(all_finite(array), "its numbers are finite")


def require_indices(indices: Array, limit: int | Array, what: str) -> None:
    is_outside = indices.dtype.kind != "i" or np.count_nonzero((indices < 0) | (indices >= limit))
    require(not is_outside, f"every {what} is in range")


@dataclass(frozen=True)
class Standardise:
    """(x - shift) / scale"""

    shift: Array
    scale: Array

    def check(self, width: int, raw_width: int) -> int:
        require_numbers((width,), self.shift, self.scale)
        require((self.scale > 0).all(), "scales are positive")
        return width

    def apply(self, values: Rows, call: Call | None = None) -> Rows:
        if not isinstance(values, np.ndarray):  # A CSR matrix, which a shift would fill in.
            if self.shift.any():
                return self.apply(values.toarray())
            parts = values.data / self.scale.take(values.indices), values.indices, values.indptr
            return type(values)(parts, shape=values.shape)
        shifted = np.subtract(values, self.shift, order="C")
        return np.divide(shifted, self.scale, out=shifted)

    def backward(self, values: Array, gradient: Array, call: Call) -> Array:
        return gradient / self.scale


@dataclass(frozen=True)
class Rescale:
    """x · scale + shift"""

    shift: Array
    scale: Array

    def check(self, width: int, raw_width: int) -> int:
        return self.inverse().check(width, raw_width)

    def apply(self, values: Array, call: Call | None = None) -> Array:
        return values * self.scale + self.shift

    def backward(self, values: Array, gradient: Array, call: Call) -> Array:
        return gradient * self.scale

    def inverse(self) -> Standardise:
        return Standardise(self.shift, self.scale)


@dataclass(frozen=True)
class Dense:
    """One network."""

    network: Network

    @classmethod
    def linear(cls, weights: Array, biases: Array) -> "Dense":
        network = Network.blank(cached_design(weights.shape, (), "squared_error", "float64"))
        network.weights, network.biases = [weights], [biases]
        return cls(network)

    def check(self, width: int, raw_width: int) -> int:
        require(self.network.sizes[0] == width, f"the network has {width} inputs")
        return self.network.sizes[-1]

    def apply(self, values: Array, call: Call | None = None) -> Array:
        network = self.network
        data = as_data(precision_for(network, call.raw if call else values), values)
        if not call or not call.tape:
            return network.outputs(data, call and call.n_jobs)
        if network.functions == ("identity",):  # Every row has the same Jacobian.
            call.tape.jacobians[id(self)] = np.array(network.weights[0].T[None], float)
            return network.outputs(data, call.n_jobs)
        member = *network.architecture.in_precision(data.inputs.dtype, network.parameters), data
        outputs, call.tape.jacobians[id(self)] = differentiate_sum([member], call.n_jobs)
        return outputs

    def backward(self, values: Array, gradient: Array, call: Call) -> Array:
        assert call.tape is not None
        return call.tape.chain(self, gradient)


@dataclass(frozen=True)
class Member:
    """One network of an ensemble, and the embedding tables that feed it."""

    network: Network
    tables: Array


@dataclass(frozen=True)
class Ensemble:
    """Place each feature among its knots, look up each member's embeddings, and average the members' outputs.

    `engine.locating` and `engine.embeddings` define the records.
    """

    features: Array
    knots: Array
    lookups: Array
    members: tuple[Member, ...]

    def check(self, width: int, raw_width: int) -> int:
        features, lookups, first = self.features, self.lookups, self.members[0]
        require(features.dtype == FEATURE and lookups.dtype == LOOKUP and len(lookups), "records are whole")
        require_numbers((len(self.knots),), self.knots)
        require_numbers((len(features),), features["period"])
        require_indices(features["column"], width, "feature's column")
        require_indices(features["count"] - 1, len(first.tables), "feature's count")
        numbers = features[features["is_category"] == 0]
        require_indices(numbers["first"], len(self.knots) - numbers["count"] + 1, "knot")
        require_indices(lookups["column"], len(features), "lookup's feature")
        require_indices(lookups["input"], first.network.sizes[0], "lookup's input")
        require((lookups["rows"] == features["count"][lookups["column"]] + 1).all(), "tables fit features")
        require_indices(lookups["first_row"], len(first.tables) - lookups["rows"], "table")
        loss = first.network.architecture.loss
        for member in self.members:
            net = member.network.architecture
            require_numbers((len(first.tables), QUAD), member.tables)
            require(net.dtype == "float32" and member.tables.itemsize == 4, "members are float32")
            require(net.activations and not net.output_activation, "members are plain networks")
            require((net.sizes, net.loss) == (first.network.sizes, loss), "members are alike")
        return first.network.sizes[-1]

    def apply(self, values: Array, call: Call | None = None) -> Array:
        dtype, n_jobs = precision_for(self.members[0].network, values), call and call.n_jobs
        positions = locate(values, self.features, self.knots, dtype, n_jobs)
        if not call or not call.tape:
            return self.at(positions, n_jobs)
        outputs, by_position = differentiate_sum(self._fed(positions), n_jobs)
        call.tape.jacobians[id(self)] = locate_backward(
            values, self.features, self.knots, positions, by_position
        )
        return outputs.astype(float) / len(self.members)

    def backward(self, values: Array, gradient: Array, call: Call) -> Array:
        assert call.tape is not None
        return call.tape.chain(self, gradient / len(self.members))

    def locate(self, raw: Array) -> Array:
        """In float32, which is enough while a model is being fitted."""
        return locate(raw, self.features, self.knots)

    def at(self, positions: Array, n_jobs: int | None) -> Array:
        """The outputs for rows that have been placed among the knots, in the precision of those positions."""
        total = infer_sum(self._fed(positions), n_jobs=n_jobs)[0].astype(float, copy=False)
        is_softmax = self.members[0].network.output_activation == "softmax"
        return total / (total.sum(axis=1, keepdims=True) if is_softmax else len(self.members))

    def embedded(self, values: Array, member: int) -> Array:
        """The inputs that one member's network gets."""
        return infer(*self._fed(self.locate(values))[member], layer=0)[0]

    def _fed(self, positions: Array) -> Members:
        """Each member as the engine takes it, with these positions as its data."""
        dtype = "float32" if positions.itemsize == 4 else "float64"
        if dtype not in self._for_the_engine:
            self._for_the_engine[dtype] = [self._prepared(member, dtype) for member in self.members]
        positions, targets, weights, *_ = as_data(dtype, positions)
        return [
            (net, parameters, Data(positions, targets, weights, None, embedding))
            for net, parameters, embedding in self._for_the_engine[dtype]
        ]

    def _prepared(self, member: Member, dtype: str) -> tuple[Architecture, Array, Embedding]:
        lookups = np.require(self.lookups, None, ["C", "W"])
        tables = np.require(member.tables, dtype, ["C", "W"])
        net, parameters = member.network.architecture.in_precision(dtype, member.network.parameters)
        return net, parameters, Embedding(lookups, tables, tables[:0], tables[:0])

    @cached_property
    def _for_the_engine(self) -> dict[str, list[tuple[Architecture, Array, Embedding]]]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_for_the_engine"}


@dataclass(frozen=True)
class OneHot:
    """Make each output from one column: 1 if it equals the output's `level`, else 0. This is one-hot encoding.

    The level MISSING marks missing values instead. The level VALUE passes the number on, or `fill` if it is
    missing.
    """

    VALUE: ClassVar[int] = -1
    MISSING: ClassVar[int] = -2

    columns: Array
    levels: Array
    fill: Array

    def check(self, width: int, raw_width: int) -> int:
        require_indices(self.columns, width, "column")
        require(
            self.levels.shape == self.columns.shape and self.levels.dtype.kind == "i",
            "each output has a level",
        )
        require_numbers((len(self.columns),), self.fill)
        return len(self.columns)

    def apply(self, values: Array, call: Call | None = None) -> Array:
        x = values[:, self.columns]
        missing = np.isnan(x)
        marks = np.where(self.levels == self.MISSING, missing, x == self.levels)
        return np.where(self.levels == self.VALUE, np.where(missing, self.fill, x), marks)

    def backward(self, values: Array, gradient: Array, call: Call) -> Array:
        is_value = self.levels == self.VALUE
        columns = self.columns[is_value]
        passed = np.where(np.isnan(values[:, None, columns]), 0.0, gradient[..., is_value])
        return add_to_columns(np.zeros((*passed.shape[:2], values.shape[1])), columns, passed)
