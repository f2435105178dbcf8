"""What a fitted model says of itself: its columns, networks and learning curves."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.errors import listing
from glassnet.model.fitted import Column, FittedModel
from glassnet.network import Network
from glassnet.text import number


class Curves(NamedTuple):
    training: list[float]
    validation: list[float]
    unit: str
    kept: list[int]  # In an ensemble, the checkpoint that each member went back to.


def learning_curves(model: FittedModel) -> Curves:
    """Either curve is empty if it was not recorded."""
    record, history = model.record, model.record.get("history", {})
    training, validation = (
        list(record.get(name) or history.get(f"{name}_") or ())
        for name in ("loss_curve", "validation_loss_curve")
    )
    kept = list(record.get("best_checkpoints", ()))
    is_batch = model.settings.get("solver") in ("lbfgs", "lm")
    return Curves(training, validation, "checkpoint" if kept else "iteration" if is_batch else "epoch", kept)


def as_dates(seconds: Any) -> Array:
    return np.asarray(seconds).astype(np.int64).astype("datetime64[s]")


def known_values(column: Column) -> str:
    """The levels or the range that the model met in training, if it recorded them."""
    if column.levels:
        return listing(column.levels)
    if not math.isfinite(column.low):
        return ""
    ends = column.low, column.high
    shown = np.datetime_as_string(as_dates(ends), "auto") if column.kind == "date" else map(number, ends)
    return " to ".join(shown)


def count_weights(network: Network) -> int:
    return sum(part.size for part in (*network.weights, *network.biases))


def network_lines(model: FittedModel) -> list[str]:
    """A line for each shape of network in the model."""
    shapes = Counter(map(_shape, model.networks()))
    if shapes.total() == 1:
        return list(shapes)
    return [f"{times} of {shapes.total()} networks: {shape}" for shape, times in shapes.items()]


def _shape(network: Network) -> str:
    """The layers' sizes, from the inputs to the outputs, each with its activation."""
    functions = "in", *network.architecture.activations, f"{network.output_activation} out"
    return " → ".join(
        f"{size} {name}".replace("identity out", "out")
        for size, name in zip(network.sizes, functions, strict=True)
    )
