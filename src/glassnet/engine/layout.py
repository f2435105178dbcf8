"""Where each parameter lives in a network's one flat vector. The layout is the same on every CPU."""

import functools
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from glassnet.arrays import Array

CACHE_LINE = 64
_PREFETCHER_REACH = 8192  # Bytes.

# The output activation that each loss applies by itself.
LINKS = {"cross_entropy": "softmax", "binary_cross_entropy": "logistic", "poisson": "exp", "tweedie": "exp"}
LINKS |= dict.fromkeys(("squared_error", "absolute_error", "huber", "quantile", "given"), "identity")


def record(integers: str, floats: str = "") -> np.dtype[np.void]:
    """A NumPy record with these fields. Kernels pass one as a single pointer, and read its fields by name."""
    return np.dtype([(name, "i8") for name in integers.split()] + [(name, "f8") for name in floats.split()])


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def aligned_zeros(size: int, dtype: Any) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    room = np.zeros(size + CACHE_LINE, dtype)
    first = -room.__array_interface__["data"][0] % CACHE_LINE // room.itemsize
    return room[first : first + size]


@dataclass(frozen=True)
class Span:
    """A matrix in a flat vector. Its rows are `step` apart, and the gaps hold zeros."""

    start: int
    rows: int
    columns: int
    step: int

    @property
    def stop(self) -> int:
        return self.start + self.rows * self.step

    def view(self, flat: Array) -> Array:
        return flat[self.start : self.stop].reshape(self.rows, self.step)[:, : self.columns]


@dataclass(frozen=True)
class Architecture:
    """All that the engine must know about a network, apart from its parameters.

    Weights are stored inputs by units, with the units along the vector lanes. The output layer is stored
    units by inputs, because it is often one or a few units wide and would leave most lanes empty.
    """

    sizes: tuple[int, ...]
    activations: tuple[str, ...]
    loss: str
    dtype: str
    loss_parameter: float = 0.0
    embedding_size: int = 0  # Further parameters, after those of the layers.
    output_activation: str | None = None  # One that comes before the loss, and is no part of it.
    laid_out_for: str | None = None  # The dtype whose padding it has, if not its own.

    def padded(self, width: int) -> int:
        return round_up(width, CACHE_LINE // np.dtype(self.laid_out_for or self.dtype).itemsize)

    def gap(self, threads: int) -> int:
        """The numbers to leave between threads' parts of an array, or one core's prefetcher steals another's lines."""
        return _PREFETCHER_REACH // np.dtype(self.dtype).itemsize if threads > 1 else 0

    @property
    def last_function(self) -> str:
        """What turns the output layer's z into predictions."""
        return self.output_activation or LINKS[self.loss]

    @functools.cached_property
    def with_given_loss(self) -> "Architecture":
        """The same function of the inputs, for a caller that supplies dL/dŷ."""
        last = None if self.last_function == "identity" else self.last_function
        return replace(self, loss="given", output_activation=last)

    @functools.cached_property
    def widened(self) -> "Architecture":
        """In float64, with every parameter in the same place, so that one cast converts the flat vector."""
        return replace(self, dtype="float64", laid_out_for=self.laid_out_for or self.dtype)

    @functools.cached_property
    def spans(self) -> tuple[list[Span], list[Span]]:
        """The places of each layer's weights, and then of each layer's biases."""
        *hidden, (last_inputs, outputs) = pairwise(self.sizes)
        spans: list[Span] = []
        for rows, columns in [*hidden, (outputs, last_inputs), *((1, units) for units in self.sizes[1:])]:
            spans.append(Span(spans[-1].stop if spans else 0, rows, columns, self.padded(columns)))
        return spans[: len(hidden) + 1], spans[len(hidden) + 1 :]

    @property
    def layers_size(self) -> int:
        return self.spans[1][-1].stop

    @property
    def flat_size(self) -> int:
        return self.layers_size + self.padded(self.embedding_size)

    @property
    def parameter_bytes(self) -> int:
        return self.flat_size * np.dtype(self.dtype).itemsize

    def new_vector(self) -> Array:
        return aligned_zeros(self.flat_size, self.dtype)

    def in_precision(self, dtype: Any, parameters: Array) -> tuple["Architecture", Array]:
        """Itself and its parameters, ready for arithmetic in its own dtype or in float64."""
        if parameters.dtype == dtype:
            return self, parameters
        copy = aligned_zeros(len(parameters), np.float64)
        copy[:] = parameters
        return self.widened, copy

    def places(self) -> Array:
        """The index in the flat vector of every weight, and then of every bias: it packs and unpacks them."""
        weights, biases = self.views(np.arange(self.flat_size))
        return np.concatenate([part.ravel() for part in weights + biases])

    def views(self, flat: Array) -> tuple[list[Array], list[Array]]:
        """Each layer's (inputs, units) weights and (units,) biases, as views of a flat vector."""
        weights, biases = ([span.view(flat) for span in spans] for spans in self.spans)
        return [*weights[:-1], weights[-1].T], [bias[0] for bias in biases]
