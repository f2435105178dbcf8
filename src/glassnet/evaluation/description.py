"""What a fitted model says of itself: its columns, networks and learning curves."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from glassnet.arrays import Array
from glassnet.errors import listing
from glassnet.model.columns import Column
from glassnet.model.fitted import FittedModel
from glassnet.network import Network
from glassnet.text import count, number


def curve_unit(model: FittedModel) -> str:
    """What one point of its learning curves stands for."""
    is_batch = model.solver is not None and model.solver.name in ("lbfgs", "lm")
    return "checkpoint" if model.curves.kept else "iteration" if is_batch else "epoch"


def task_line(targets: Sequence[str], classes: Array | None, task: str = "") -> str:
    names = listing(targets) or "the target"
    if classes is None:
        return f"regression of {names}"
    if task == "multilabel":
        return f"multilabel classification of {listing(targets) or count(len(classes), 'label')}"
    return f"classification of {names} ({count(len(classes), 'class')})"


def known_values(column: Column) -> str:
    """The levels or the range that the model met in training, if it recorded them."""
    if column.levels:
        return listing(column.levels)
    if not math.isfinite(column.low):
        return ""
    ends = column.low, column.high
    if column.kind == "date":
        return " to ".join(np.datetime_as_string(np.array(ends, np.int64).astype("datetime64[s]"), "auto"))
    return " to ".join(map(number, ends))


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
    layers = (f"{size} {name}" for size, name in zip(network.sizes, functions, strict=True))
    return " → ".join(layers).replace("identity out", "out")
