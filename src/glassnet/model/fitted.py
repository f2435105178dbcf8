"""The fitted model: a schema, a short list of operations, and a record of how it was trained."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from typing import Any, Literal, Protocol, TypeVar, cast, get_args

import numpy as np

from glassnet.arrays import Array, Rows
from glassnet.errors import GlassnetError, require
from glassnet.model.adjustments import Blend, Clip, Expose, require_exposures
from glassnet.model.chunks import Work, map_chunks, refuse_overflow
from glassnet.model.columns import Column, raw_slots
from glassnet.model.intervals import Intervals
from glassnet.model.operations import Call, Dense, Ensemble, Member, Rescale, Standardise, require_numbers
from glassnet.model.polynomials import Chebyshev, Series
from glassnet.model.record import Curves, Origin, PolynomialTerms, SavedSolver, Scorecard
from glassnet.model.reference import Reference
from glassnet.network import Network, class_probabilities

Task = Literal["regression", "classification", "multilabel"]
Family = Literal["network", "mlp", "polynomial", "table"]

Part = TypeVar("Part")

# A chunk's values stay in the cache, and its work is done soon enough for Ctrl-C.
_VALUES_PER_CHUNK, _MULTIPLIES_PER_CHUNK = 1 << 18, 1 << 30


class Operation(Protocol):
    """What a model is saved and exported as. The module `operations` explains the methods."""

    def check(self, width: int, raw_width: int) -> int: ...

    def apply(self, values: Array, call: Call) -> Array: ...


class Step(Protocol):
    """What a model is run as: an operation, or several as one."""

    def apply(self, values: Array, call: Call) -> Array: ...

    def backward(self, values: Array, gradient: Array, call: Call) -> Array: ...


@dataclass(frozen=True)
class FittedModel:
    family: Family
    task: Task
    columns: tuple[Column, ...]
    operations: tuple[Operation, ...]
    targets: tuple[Column, ...] = ()  # If they had names.
    classes: Array | None = None
    named: bool = False  # Whether the training data named its columns.
    allows_missing: bool = False
    intervals: Intervals | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # The estimator's parameters.
    curves: Curves = field(default_factory=Curves)
    origin: Origin | None = None  # This and the next two are known of a model that was trained on a table.
    held_out: Scorecard | None = None
    baseline: Array | None = None  # The mean of the training targets, or each class's share of them.
    on_new: dict[str, Scorecard] = field(default_factory=dict)  # On later rows or new values, by column.
    solver: SavedSolver | None = None
    polynomial: PolynomialTerms | None = None
    # The predicted class is the one whose probability times this is largest. Of two, the second wins a tie.
    class_weights: Array | None = None
    reference: Reference | None = None  # What an explanation compares a row with.

    @property
    def class_name(self) -> str:
        """The public class that `load` wraps this in."""
        if self.family == "network":
            return "Network"
        stem = {"mlp": "MLP", "polynomial": "Polynomial", "table": "Table"}[self.family]
        return stem + ("Regressor" if self.classes is None else "Classifier")

    @property
    def target_names(self) -> list[str]:
        return [target.name for target in self.targets]

    @property
    def class_labels(self) -> list[str]:
        return [] if self.classes is None else list(map(str, self.classes))

    @property
    def left_out(self) -> dict[str, str]:
        return self.origin.left_out if self.origin else {}

    @cached_property
    def slots(self) -> list[list[int]]:
        return raw_slots(self.columns)

    @cached_property
    def raw_width(self) -> int:
        return sum(map(len, self.slots))

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        match self.operations:
            case Standardise() as to_unit, Chebyshev() as basis, Dense() as layer:
                return (Series(to_unit, basis, layer),)
        return cast(tuple[Step, ...], self.operations)

    def check(self) -> int:
        """Return the number of outputs, or raise ValueError if the parts do not fit together."""
        require(
            self.task in get_args(Task) and self.family in get_args(Family), "the model is of a known kind"
        )
        require(self.columns and self.operations and isinstance(self.settings, dict), "the model is whole")
        for column in *self.columns, *self.targets:
            column.check()
        require(len({column.name for column in self.columns}) == len(self.columns), "column names differ")
        width = self.raw_width
        for operation in self.operations:
            width = operation.check(width, self.raw_width)
        if self.task != "regression":
            is_binary = self.task == "classification" and width == 1
            shapes = [(1,), (2,)] if is_binary else [(width,)]
            require(self.classes is not None and self.classes.shape in shapes, "each output has its class")
        require(
            len(self.targets) in (0, 1 if self.task == "classification" else width), "targets match outputs"
        )
        if self.class_weights is not None:
            require_numbers((len(self.class_labels),), self.class_weights)
        if self.intervals:
            self.intervals.check(width, self.raw_width)
        if self.reference:
            self.reference.check(self.raw_width)
        return width

    def outputs(self, raw: Rows, n_jobs: int | None = None, first_row: int = 0) -> Array:
        """From raw (rows, columns) values to (rows, outputs): predicted values, or probabilities."""
        require(raw.shape[1] == self.raw_width, "the rows have the model's columns")
        if isinstance(last := self.operations[-1], Expose):
            require_exposures(raw[:, last.column], self.columns[last.column].name, first_row)
        return self.by_chunk(self._apply, raw, n_jobs, first_row)

    def _apply(self, raw: Rows, n_jobs: int | None, first_row: int) -> Array:
        values, call = raw, Call(raw, n_jobs)
        for step in self.steps:
            values = step.apply(values, call)
        return refuse_overflow(values, "prediction", first_row)

    def by_chunk(self, work: Work, raw: Rows, n_jobs: int | None, first_row: int = 0) -> Array:
        """`map_chunks`, in a size that suits this model. Rows that stay sparse take little room, and go whole."""
        if isinstance(raw, np.ndarray) or any(scaling.shift.any() for scaling in self.all(Standardise)):
            return map_chunks(work, raw, self.chunk_rows, n_jobs, first_row)
        return work(raw, n_jobs, first_row)

    @cached_property
    def chunk_rows(self) -> int:
        dense = [*self.all(Dense), *(member for blend in self.all(Blend) for member in blend.members)]
        widest = max(self.raw_width, self.networks()[0].sizes[-1], *(part.network.sizes[0] for part in dense))
        return min(_VALUES_PER_CHUNK // widest, _MULTIPLIES_PER_CHUNK // self.multiplies)

    @property
    def multiplies(self) -> int:
        """About how many it takes to predict a row."""
        return sum(network.parameters.size for network in self.networks())

    def suffixes(self, targets: int) -> list[str]:
        """What tells each target's columns apart in a table of predictions."""
        return [""] if targets == 1 else [f"_{name}" for name in self.target_names or range(1, targets + 1)]

    def exposures(self, raw: Array) -> Array | None:
        """(rows, 1), if the model has an exposure."""
        return raw[:, last.column, None] if isinstance(last := self.operations[-1], Expose) else None

    def interval(self, raw: Array, outputs: Array, coverage: float) -> Array:
        return self._bounded(self.require_intervals().around(outputs, raw, coverage))

    def quantiles(self, raw: Array, outputs: Array, shares: Array) -> Array:
        return self._bounded(self.require_intervals().quantiles(outputs, raw, shares))

    def require_intervals(self) -> Intervals:
        if not self.intervals:
            raise GlassnetError(
                "This model does not know the spread of its errors. A regression table model does, unless it is "
                "one plain network, and a polynomial has intervals."
            )
        return self.intervals

    def _bounded(self, ends: Array) -> Array:
        for bounds in self.all(Clip):
            ends = bounds.apply(ends.swapaxes(1, 2)).swapaxes(1, 2)
        return ends

    def far_outside(self, raw: Array) -> Array:
        """Which raw values lie beyond their training range by more than half that range."""
        raw = raw[:, : len(self.columns)]
        return (raw < self._far_limits[0]) | (raw > self._far_limits[1])

    @cached_property
    def _far_limits(self) -> Array:
        halves = [(column.low, column.high, column.high / 2 - column.low / 2) for column in self.columns]
        limits = np.array([(low - half, high + half) for low, high, half in halves])
        limits[[each.column for each in self.all(Expose)]] = -np.inf, np.inf  # Proportion holds at any size.
        return limits.T

    def as_network_sees(self, raw: Array, targets: Array, member: int = 0) -> tuple[Array, Array]:
        """The inputs of the network, or of one member, and the targets in the units of its outputs."""
        if (exposures := self.exposures(raw)) is not None:
            targets = np.divide(targets, exposures, out=np.zeros(targets.shape), where=exposures > 0)
        for blend in self.all(Blend):
            if member >= len(self.networks()) - len(blend.members):
                return blend.inputs(raw), blend.units.inverse().apply(targets) if blend.units else targets
        values = raw
        for operation in takewhile(lambda each: not isinstance(each, Dense | Ensemble), self.operations):
            values = operation.apply(values, Call(raw))
        for ensemble in self.all(Ensemble):
            values = ensemble.embedded(values, member)
        for scaling in self.all(Rescale):
            targets = scaling.inverse().apply(targets)
        return values, targets

    def find(self, kind: type[Part]) -> Part:
        """The operation of this type."""
        [operation] = self.all(kind)
        return operation

    def all(self, kind: type[Part]) -> list[Part]:
        return [operation for operation in self.operations if isinstance(operation, kind)]

    def with_members(self, members: tuple[Member, ...]) -> "FittedModel":
        ensemble = replace(self.find(Ensemble), members=members)
        return replace(self, operations=(ensemble, *self.operations[1:]))

    def with_before_bounds(self, operation: Operation) -> "FittedModel":
        others = (each for each in self.operations if not isinstance(each, Clip))
        return replace(self, operations=(*others, operation, *self.all(Clip)))

    def networks(self) -> list[Network]:
        members = [member for ensemble in self.all(Ensemble) for member in ensemble.members]
        others = [member for blend in self.all(Blend) for member in blend.members]
        return [part.network for parts in (self.all(Dense), members, others) for part in parts]

    def probabilities(self, outputs: Array) -> Array:
        if self.task != "classification" or self.classes is None:
            return outputs
        return class_probabilities(outputs) if len(self.classes) > 1 else np.ones_like(outputs)

    def decide(self, outputs: Array) -> Array:
        """Labels for a classifier. A single value comes as a flat array."""
        if self.classes is None:
            return outputs[:, 0] if outputs.shape[1] == 1 else outputs
        if self.task == "multilabel":
            return (outputs > 0.5).astype(np.int64)
        return self.classes.take(self.class_numbers(outputs), mode="clip")

    @property
    def threshold(self) -> float | None:
        """With two classes, the second is predicted from this probability up."""
        if self.task != "classification" or len(self.class_labels) != 2:
            return None
        return 0.5 if self.class_weights is None else float(self.class_weights[0] / self.class_weights.sum())

    def class_numbers(self, outputs: Array) -> Array:
        if self.class_weights is None:
            return (outputs[:, 0] > 0.5) * 1 if outputs.shape[1] == 1 else outputs.argmax(axis=1)
        if self.threshold is None:
            return np.argmax(outputs * self.class_weights, axis=1)
        return (outputs[:, -1] >= self.threshold) * 1
