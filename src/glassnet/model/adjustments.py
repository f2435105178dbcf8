"""Operations that follow an ensemble: other members, trends, doubt of new entities, bounds and exposure."""

import math
from dataclasses import dataclass

import numpy as np

from glassnet.arrays import Array
from glassnet.errors import RowError, require
from glassnet.model.operations import (
    Call,
    Dense,
    OneHot,
    Rescale,
    Standardise,
    require_indices,
    require_numbers,
)

UNBOUNDED = float(np.finfo(float).max)  # A model file holds finite numbers only.


@dataclass(frozen=True)
class Trend:
    """Each ramp follows a raw column from its start to its end, and is level before and after.

    With d as the distances gone along the ramps, y becomes y·exp(d·rates) + d·slopes.
    """

    columns: Array
    starts: Array
    ends: Array
    slopes: Array  # (ramps, outputs), as is the next.
    rates: Array

    def check(self, width: int, raw_width: int) -> int:
        require_indices(self.columns, raw_width, "ramp's column")
        require_numbers((len(self.columns),), self.starts, self.ends, self.columns * 1.0)
        require_numbers((len(self.columns), width), self.slopes, self.rates)
        return width

    @property
    def limits(self) -> tuple[Array, Array]:
        return np.minimum(self.starts, self.ends), np.maximum(self.starts, self.ends)

    def apply(self, values: Array, call: Call) -> Array:
        gone = self._gone(call.raw)
        if not np.count_nonzero(gone):
            return values
        with np.errstate(over="ignore", invalid="ignore"):
            growth = np.exp(np.einsum("rc,co->ro", gone, self.rates))
            return values * growth + np.einsum("rc,co->ro", gone, self.slopes)

    def backward(self, values: Array, gradient: Array, call: Call) -> Array:
        assert call.tape is not None
        if not np.count_nonzero(gone := self._gone(call.raw)):
            return gradient
        is_on_ramp = (gone != 0) & (gone != self.ends - self.starts)
        through_values = gradient * np.exp(gone @ self.rates)[:, None]
        along_ramps = (through_values * values[:, None]) @ self.rates.T + gradient @ self.slopes.T
        call.tape.raw_gradients.append((self.columns, along_ramps * is_on_ramp[:, None]))
        return through_values

    def _gone(self, raw: Array) -> Array:
        x, (low, high) = raw[:, self.columns], self.limits
        gone = np.minimum(np.maximum(x, low), high) - self.starts
        gone[x != x] = 0.0
        return gone


@dataclass(frozen=True)
class Known:
    """The raw values that one column had in training."""

    column: int
    values: Array  # In order.
    has_gaps: bool

    def check(self, raw_width: int) -> None:
        require_indices(np.array(self.column), raw_width, "entity's column")
        require_numbers((max(len(self.values), 1),), self.values)

    def places(self, raw: Array) -> Array:
        """Each row's place among the values, or -1."""
        x = raw[:, self.column]
        places = self.values.searchsorted(x)
        return np.where(self.values.take(places, mode="clip") == x, places, -1)

    def is_new(self, raw: Array) -> Array:
        is_other = self.places(raw) < 0
        return is_other & ~np.isnan(raw[:, self.column]) if self.has_gaps else is_other


@dataclass(frozen=True)
class Past:
    """The times that one column had in training."""

    column: int
    last: float

    def check(self, raw_width: int) -> None:
        require_indices(np.array(self.column), raw_width, "time's column")
        require(math.isfinite(self.last), "the past ends")

    def is_new(self, raw: Array) -> Array:
        return raw[:, self.column] > self.last


@dataclass(frozen=True)
class Shrink:
    """For a new patient or a later day, keep only a `share` of the difference from the `centre`."""

    known: Known | Past
    share: float
    centre: Array

    def check(self, width: int, raw_width: int) -> int:
        self.known.check(raw_width)
        require_numbers((width,), self.centre)
        require(0 <= self.share <= 1, "a share is from 0 to 1")
        return width

    def apply(self, values: Array, call: Call) -> Array:
        return np.where(self.known.is_new(call.raw)[:, None], self.shrunk(values), values)

    def backward(self, values: Array, gradient: Array, call: Call) -> Array:
        return gradient * np.where(self.known.is_new(call.raw), self.share, 1.0)[:, None, None]

    def shrunk(self, values: Array) -> Array:
        return self.centre + self.share * (values - self.centre)


@dataclass(frozen=True)
class Clip:
    """Hold each output between its bounds."""

    low: Array
    high: Array

    def check(self, width: int, raw_width: int) -> int:
        require_numbers((width,), self.low, self.high)
        require((self.low <= self.high).all(), "bounds run from low to high")
        return width

    def apply(self, values: Array, call: Call | None = None) -> Array:
        held = np.minimum(np.maximum(values, self.low), self.high)
        return np.where(np.isinf(values), values, held)  # An overflow must still be seen.

    def backward(self, values: Array, gradient: Array, call: Call) -> Array:
        return gradient * ((self.low <= values) & (values <= self.high))[:, None]

    def if_any(self) -> "Clip | None":
        return self if (self.low > -UNBOUNDED).any() or (self.high < UNBOUNDED).any() else None


@dataclass(frozen=True)
class Blend:
    """Mix in networks that take the raw values through `steps` of their own. The values so far keep the rest."""

    steps: tuple[Clip, OneHot, Standardise]
    members: tuple[Dense, ...]
    weights: Array
    units: Rescale | None  # From the members' outputs to the targets' units.

    @property
    def own_share(self) -> float:
        return max(1 - float(self.weights.sum()), 0.0)

    def check(self, width: int, raw_width: int) -> int:
        inputs = raw_width
        for step in self.steps:
            inputs = step.check(inputs, raw_width)
        outputs = {member.check(inputs, raw_width) for member in self.members}
        require(outputs == {width}, "members have like outputs")
        require_numbers((len(self.members),), self.weights)
        return self.units.check(width, raw_width) if self.units else width

    def inputs(self, raw: Array) -> Array:
        return self._stages(raw)[-1]

    def _stages(self, raw: Array) -> list[Array]:
        stages = [raw]
        for step in self.steps:
            stages.append(step.apply(stages[-1]))
        return stages

    def apply(self, values: Array, call: Call) -> Array:
        inputs, total = self.inputs(call.raw), self.own_share * values
        for member, weight in zip(self.members, self.weights, strict=True):
            outputs = member.apply(inputs, call).astype(float)
            total += weight * (self.units.apply(outputs) if self.units else outputs)
        return total

    def backward(self, values: Array, gradient: Array, call: Call) -> Array:
        assert call.tape is not None
        stages = self._stages(call.raw)
        at_outputs = self.units.backward(values, gradient, call) if self.units else gradient
        total = np.zeros((len(values), gradient.shape[1], stages[-1].shape[1]))
        for member, weight in zip(self.members, self.weights, strict=True):
            total += member.backward(stages[-1], weight * at_outputs, call)
        for place in reversed(range(len(self.steps))):
            total = self.steps[place].backward(stages[place], total, call)
        call.tape.raw_gradients.append((np.arange(total.shape[2]), total))
        return self.own_share * gradient


@dataclass(frozen=True)
class Expose:
    """The values so far are rates. Multiply them by a raw column, such as the years that a policy ran."""

    column: int

    def check(self, width: int, raw_width: int) -> int:
        require_indices(np.array(self.column), raw_width, "exposure's column")
        return width

    def apply(self, values: Array, call: Call) -> Array:
        return values * call.raw[:, self.column, None]

    def backward(self, values: Array, gradient: Array, call: Call) -> Array:
        assert call.tape is not None
        call.tape.raw_gradients.append((np.array([self.column]), gradient @ values[..., None]))
        return gradient * call.raw[:, self.column, None, None]


def require_exposures(values: Array, column: str, first_row: int = 0) -> None:
    if not (is_usable := values >= 0).all():
        raise RowError(
            f"needs an exposure of 0 or more in column {column!r}.", first_row + is_usable.argmin()
        )
