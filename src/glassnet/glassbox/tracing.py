"""`trace`: every number of one training step, read out of the engine."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.engine.objective import Objective
from glassnet.engine.shuffling import Shuffler
from glassnet.errors import GlassnetError
from glassnet.network import Network
from glassnet.training.descent import Descent
from glassnet.training.optimizers import SGD, Optimizer, OptimizerState
from glassnet.training.subject import Subject


@dataclass(frozen=True, repr=False)
class LayerTrace:
    """`inputs`, `z`, `activation`, `slope` and `delta` have a row for each row traced, or are flat for a flat x.

    `delta` is each row's own dL/dz. The gradients are those of the mean loss, with its L2 term.
    """

    function: str
    weights: Array
    biases: Array
    inputs: Array
    z: Array
    activation: Array
    slope: Array | None  # f'(z). The output layer has none: its delta comes straight from the loss.
    delta: Array
    weight_gradient: Array
    bias_gradient: Array
    weight_update: Array | None  # What the step would add.
    bias_update: Array | None

    def __repr__(self) -> str:
        return f"<LayerTrace: {' inputs, '.join(map(str, self.weights.shape))} {self.function} units>"


@dataclass(frozen=True, repr=False)
class Trace:
    """Print it for the worked arithmetic. `plot.network(trace)` draws it, as a notebook does by itself."""

    layers: list[LayerTrace]
    targets: Array  # Shaped like the last activation: classes are one-hot.
    loss: float
    loss_name: str
    l2: float
    optimizer: Optimizer | None  # The settings of the step shown.

    def __repr__(self) -> str:
        from glassnet.glassbox.arithmetic import work_through

        return work_through(self)

    def _repr_png_(self) -> bytes:
        from glassnet import plot

        return plot.as_png(plot.network(self, plot.detached_axes(plot.diagram_size(self))))


def as_subject(model: Any, x: Any, y: Any, member: int = 0, l2: float | None = None) -> Subject:
    checks.check_settings("trace", locals(), member=checks.whole(0), l2=checks.NONE | checks.NOT_NEGATIVE)
    if y is None:
        raise GlassnetError("A backward pass needs targets, but y is None.")
    if isinstance(model, Network):
        subject = Subject(model, model.as_data(x, y), SGD())
    elif hasattr(model, "_subject"):
        subject = model._subject(*model._as_batch(x, y), member)
    else:
        raise GlassnetError(f"Expected a glassnet estimator or Network, but got {type(model).__name__}.")
    if member and not hasattr(model, "n_members_"):
        raise GlassnetError(f"There is no member {member}: this model is one network.")
    return subject if l2 is None else replace(subject, l2=l2)


def trace(
    model: Any, x: Any, y: Any, optimizer: Optimizer | None = None, l2: float | None = None, member: int = 0
) -> Trace:
    """Take one row, or a batch, forward and backward through a model, which stays as it is. Dropout is off.

    For a Network the update is the next step of `optimizer`, by default plain `SGD()`. For an estimator, the
    trace is of the network behind it (`member` chooses in an ensemble), on the scaled or embedded values that
    it takes, with the estimator's own penalty and next step if it has one.
    """
    subject = as_subject(model, x, y, member, l2)
    subject.optimizer = optimizer or subject.optimizer
    net, data = subject.network, subject.data
    with Objective(net.architecture, net.parameters, data, subject.l2, purpose="trace") as objective:
        loss = objective.evaluate()
    is_flat = len(data.inputs) == 1 and np.ndim(x) < 2

    def read(layer: int, value: str) -> Array:
        values = objective.read(layer, value)
        return np.array(values[0] if is_flat else values, order="C")

    def by_layer(flat: Array) -> list[tuple[Any, Any]]:
        return [
            (weights.copy(), biases.copy())
            for weights, biases in zip(*net.architecture.views(flat), strict=True)
        ]

    functions = net.functions
    updates = by_layer(_next_step(subject)) if subject.optimizer else [(None, None)] * len(functions)
    parts = zip(functions, by_layer(net.parameters), by_layer(objective.gradient), updates, strict=True)
    layers = []
    for index, (function, parameters, gradients, update) in enumerate(parts, 1):
        slope = read(index, "slope") if index < len(functions) else None
        passes = read(index - 1, "a"), read(index, "z"), read(index, "a"), slope, read(index, "delta")
        fields: list[Any] = [function, *parameters, *passes, *gradients, *update]
        layers.append(LayerTrace(*fields))

    targets = data.targets
    if net.output_activation == "softmax":
        targets = (targets == np.arange(net.sizes[-1])).astype(targets.dtype)
    shown = _settings_of_next_step(subject.optimizer, net) if subject.optimizer else None
    return Trace(
        layers, np.array(targets[0] if is_flat else targets), loss, net.architecture.loss, subject.l2, shown
    )


def _settings_of_next_step(optimizer: Optimizer, net: Network) -> Optimizer:
    state = optimizer.state_of(net)
    rate = float(np.ravel(optimizer.rates(state, 1))[0]) if state else optimizer.learning_rate
    return replace(optimizer, learning_rate=max(rate, np.finfo(float).tiny), decay=1.0)


def _next_step(subject: Subject) -> Array:
    """Let the engine train a copy for one step, and return what changed."""
    net, optimizer = subject.network, subject.optimizer
    assert optimizer is not None
    state = copy.deepcopy(optimizer.state_of(net) or OptimizerState.fresh(net, Shuffler.seeded(0)))
    rows, settings = np.arange(len(subject.data.inputs)), {"l2": subject.l2, "clip_norm": subject.clip_norm}
    with Descent(optimizer, state, subject.data, rows, len(rows), settings) as descent:
        descent.run_epoch()
    return state.network.parameters - net.parameters
