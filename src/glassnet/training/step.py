"""Every number of one training step, read out of the engine as plain data."""

import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.objective import Objective
from glassnet.engine.shuffling import Shuffler
from glassnet.network import Network
from glassnet.training.descent import Descent
from glassnet.training.optimizers import Optimizer, OptimizerState
from glassnet.training.subject import Subject, as_subject

_SATURATING = {"tanh": 1.0, "logistic": 0.25}
_STEEPEST = _SATURATING | dict.fromkeys(("identity", "relu", "leaky_relu", "silu", "gelu"), 1.0)
_FLAT_SHARE = 0.05  # Of a function's steepest slope.


@dataclass(frozen=True, repr=False)
class LayerTrace:
    """One layer's part in a training step.

    `inputs`, `z`, `activation`, `slope` and `delta` have a row for each row traced, or are flat for a flat x.

    Attributes
    ----------
    function : str
        The name of the activation f.
    weights, biases : ndarray
        Before the step, of shapes (inputs, units) and (units,).
    inputs, z, activation : ndarray
        The forward pass: z = inputs @ weights + biases, and activation = f(z).
    slope : ndarray or None
        f'(z). The output layer has none: its delta comes straight from the loss.
    delta : ndarray
        Each row's own dL/dz.
    weight_gradient, bias_gradient : ndarray
        Of the mean loss, with its L2 term.
    weight_update, bias_update : ndarray or None
        What the step would add. None if the model's training has no single step.

    Examples
    --------
    >>> from glassnet import Network, trace
    >>> net = Network([1, 1, 1], "relu", weights=[[[0.5]], [[3]]], biases=[[1], [-1]])
    >>> hidden = trace(net, [2], 4).layers[0]
    >>> hidden.z.tolist(), hidden.weight_gradient.tolist()
    ([2.0], [[6.0]])
    """

    function: str
    weights: Array
    biases: Array
    inputs: Array
    z: Array
    activation: Array
    slope: Array | None
    delta: Array
    weight_gradient: Array
    bias_gradient: Array
    weight_update: Array | None
    bias_update: Array | None

    def __repr__(self) -> str:
        return f"<LayerTrace: {' inputs, '.join(map(str, self.weights.shape))} {self.function} units>"


@dataclass(frozen=True, repr=False)
class Step:
    """The numbers of a `Trace`. Its docstring describes the fields."""

    layers: list[LayerTrace]
    targets: Array
    loss: float
    loss_name: str
    l2: float
    optimizer: Optimizer | None


def read_step(
    model: Any, x: Any, y: Any, optimizer: Optimizer | None = None, l2: float | None = None, member: int = 0
) -> Step:
    """The arguments are those of `glassnet.trace`."""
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
        return [(w.copy(), b.copy()) for w, b in zip(*net.architecture.views(flat), strict=True)]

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
    if targets.shape[1] < net.sizes[-1]:
        targets = (targets == np.arange(net.sizes[-1])).astype(targets.dtype)
    targets = np.array(targets[0] if is_flat else targets)
    shown = _settings_of_next_step(subject.optimizer, net) if subject.optimizer else None
    return Step(layers, targets, loss, net.architecture.loss, subject.l2, shown)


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


class Idle(NamedTuple):
    dead: int  # Of the ReLU family, and off for every row.
    saturated: int  # tanh or logistic, and flat for at least 95% of the rows.
    units: int


def count_idle(layer: LayerTrace) -> Idle:
    """How many of a hidden layer's units have stopped learning."""
    assert layer.slope is not None
    slope = np.abs(np.atleast_2d(layer.slope))
    is_flat = slope < _FLAT_SHARE * _STEEPEST[layer.function]
    if layer.function in _SATURATING:
        return Idle(0, int((is_flat.mean(axis=0) >= 0.95).sum()), slope.shape[1])
    return Idle(int(is_flat.all(axis=0).sum()), 0, slope.shape[1])
