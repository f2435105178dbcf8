"""The operations that a model's prediction is made of.

Each takes the (rows, width) values so far, and returns the next values. `check`
is given that width and the raw inputs' width. It returns the next width, or raises ValueError if the
operation does not hang together.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.checks import all_finite
from glassnet.engine.batches import Data, as_data
from glassnet.engine.embeddings import LOOKUP, Embedding
from glassnet.engine.inference import infer, infer_sum
from glassnet.engine.layout import Architecture
from glassnet.engine.locating import FEATURE, locate
from glassnet.engine.machine.vectors import QUAD
from glassnet.errors import require
from glassnet.network import Network


class Call(NamedTuple):
    """What an operation may need of the prediction that it is part of."""

    raw: Array
    n_jobs: int | None = None


def require_numbers(shape: tuple[int, ...], *arrays: Array) -> None:
    for array in arrays:
        require(array.dtype.kind == "f" and array.shape == shape, f"an array holds {shape} floats")
        require(all_finite(array), "its numbers are finite")


def require_indices(indices: Array, limit: int | Array, what: str) -> None:
    require(
        indices.dtype.kind == "i" and np.all((indices >= 0) & (indices < limit)), f"every {what} is in range"
    )


@dataclass(frozen=True)
class Standardise:
    """(x - shift) / scale"""

    shift: Array
    scale: Array

    def check(self, width: int, raw_width: int) -> int:
        require_numbers((width,), self.shift, self.scale)
        require(np.all(self.scale > 0), "scales are positive")
        return width

    def apply(self, values: Any, call: Call | None = None) -> Any:
        if not isinstance(values, np.ndarray):  # A CSR matrix, which a shift would fill in.
            if self.shift.any():
                return self.apply(values.toarray())
            parts = values.data / self.scale[values.indices], values.indices, values.indptr
            return type(values)(parts, shape=values.shape)
        shifted = np.subtract(values, self.shift, order="C")
        return np.divide(shifted, self.scale, out=shifted)


@dataclass(frozen=True)
class Rescale:
    """x · scale + shift"""

    shift: Array
    scale: Array

    def check(self, width: int, raw_width: int) -> int:
        return self.inverse().check(width, raw_width)

    def apply(self, values: Array, call: Call | None = None) -> Array:
        return values * self.scale + self.shift

    def inverse(self) -> Standardise:
        return Standardise(self.shift, self.scale)


@dataclass(frozen=True)
class Dense:
    """One network."""

    network: Network

    def check(self, width: int, raw_width: int) -> int:
        require(self.network.sizes[0] == width, f"the network has {width} inputs")
        return self.network.sizes[-1]

    def apply(self, values: Array, call: Call | None = None) -> Array:
        return self.network.outputs(as_data(self.network.architecture.dtype, values), call and call.n_jobs)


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
        require(
            np.all(lookups["rows"] == features["count"][lookups["column"]] + 1), "tables fit their features"
        )
        require_indices(lookups["first_row"], len(first.tables) - lookups["rows"], "table")
        for member in self.members:
            net = member.network.architecture
            require_numbers((len(first.tables), QUAD), member.tables)
            require(
                net.dtype == member.tables.dtype == "float32" and net.activations,
                "members are float32 networks",
            )
            require(
                (net.sizes, net.loss) == (first.network.sizes, first.network.architecture.loss),
                "members are alike",
            )
        return first.network.sizes[-1]

    def apply(self, values: Array, call: Call | None = None) -> Array:
        return self.at(locate(values, self.features, self.knots), call and call.n_jobs)

    def at(self, positions: Array, n_jobs: int | None) -> Array:
        """The outputs for rows that have been placed among the knots."""
        positions, targets, weights, *_ = as_data("float32", positions)
        members = [
            (net, parameters, Data(positions, targets, weights, None, embedding))
            for net, parameters, embedding in self._for_the_engine
        ]
        total = infer_sum(members, n_jobs=n_jobs)[0].astype(float)
        is_softmax = self.members[0].network.output_activation == "softmax"
        return total / (total.sum(axis=1, keepdims=True) if is_softmax else len(self.members))

    def embedded(self, values: Array, member: int) -> Array:
        """The inputs that one member's network gets."""
        net, parameters, embedding = self._for_the_engine[member]
        data = as_data("float32", locate(values, self.features, self.knots))._replace(embedding=embedding)
        return infer(net, parameters, data, layer=0)[0]

    @cached_property
    def _for_the_engine(self) -> list[tuple[Architecture, Array, Embedding]]:
        def prepared(member: Member) -> tuple[Architecture, Array, Embedding]:
            lookups, tables = (
                np.require(part, requirements=["C", "W"]) for part in (self.lookups, member.tables)
            )
            return (
                member.network.architecture,
                member.network.parameters,
                Embedding(lookups, tables, tables[:0], tables[:0]),
            )

        return list(map(prepared, self.members))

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
