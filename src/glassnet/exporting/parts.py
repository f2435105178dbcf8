"""A model's parts as both formats need them, without the padding that suits the engine's vectors."""

from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.machine.vectors import QUAD
from glassnet.model.operations import Ensemble, OneHot
from glassnet.network import Network


def as_float32(values: Array) -> Array:
    """A bound at float64's largest number goes to float32's."""
    largest = np.finfo(np.float32).max
    return np.where(np.isinf(values), values, np.clip(values, -largest, largest)).astype(np.float32)


def layers(network: Network) -> list[tuple[Array, Array, str]]:
    """Each layer's (inputs, units) weights, its biases and its activation."""
    return list(zip(network.weights, network.biases, network.functions, strict=True))


def if_missing(one_hot: OneHot) -> Array:
    """Each output's value where its column is missing."""
    return one_hot.apply(np.full((1, one_hot.columns.max() + 1), np.nan))[0].astype(float)


class FlatEmbeddings(NamedTuple):
    """A member's input i is its table, interpolated at starts[i] + the position of feature features[i]."""

    features: Array
    starts: Array
    tables: list[Array]  # One for each member.


def flat_embeddings(ensemble: Ensemble) -> FlatEmbeddings:
    width = ensemble.members[0].network.sizes[0]
    # Where lookups overlap, the later one wins.
    sources = {lookup["input"] + lane: (lookup, lane) for lookup in ensemble.lookups for lane in range(QUAD)}
    inputs = [sources[index] for index in range(width)]
    runs = [(lookup["first_row"] + np.arange(lookup["rows"])) * QUAD + lane for lookup, lane in inputs]
    kept = np.concatenate([*runs, [0]])  # The last position needs a neighbour, to blend with weight 0.
    return FlatEmbeddings(
        np.array([lookup["column"] for lookup, _ in inputs]),
        np.cumsum([0, *map(len, runs[:-1])]),
        [member.tables.ravel()[kept] for member in ensemble.members],
    )
