"""Every number of one training step, read out of the engine as plain data."""

import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.shuffling import Shuffler
from glassnet.network import Network
from glassnet.training.optimizers import Optimizer, OptimizerState
from glassnet.training.own_loss import new_descent
from glassnet.training.subject import Subject, as_subject

OWN_LOSS = "own"

_SATURATING = {"tanh": 1.0, "logistic": 0.25}
# Each is listed, so that a new activation cannot pass for one of the ReLU family.
_STEEPEST = _SATURATING | dict.fromkeys(
    ("identity", "relu", "leaky_relu", "silu", "gelu", "sin", "softplus"), 1.0
)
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
        f'(z). The output layer has one only if its f is no part of the loss, and is not softmax.
    delta : ndarray
        Each row's own dL/dz.
    weight_gradient, bias_gradient : ndarray
        Of the mean loss, with its L2 term.
    weight_update, bias_update : ndarray or None
        What the step would add. None if the model's training has no single step.
    weight_moments, bias_moments : ndarray or None
        The optimiser's memory, of shape (2, 2, ...): before and after the step, and for each Adam's m and v. With
        momentum, the first of the two is the velocity.
    is_output, is_frozen : bool
        Whether it is the last layer, and whether the step leaves it alone.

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
    weight_moments: Array | None
    bias_moments: Array | None
    is_output: bool
    is_frozen: bool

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
    loss_parameter: float
    first_row_loss: float
    loss_gradient: Array | None
    step_number: int
    clip_factor: float


def read_step(
    model: Any,
    x: Any,
    y: Any,
    optimizer: Optimizer | None = None,
    l2: float | None = None,
    member: int = 0,
    with_update: bool = True,
    **options: Any,
) -> Step:
    """The arguments are those of `glassnet.trace`. The update takes a second pass."""
    subject = as_subject(model, x, y, member, l2, **options)
    subject.optimizer = optimizer = (optimizer or subject.optimizer) if with_update else None
    net, problem, count = subject.network, subject.problem, len(subject.network.functions)
    loss, objective = problem.backpropagate(net.architecture, net.parameters, subject.l2, "trace")
    is_flat = len(subject.data.inputs) == 1 and np.ndim(x) < 2
    has_own_slope = (net.architecture.with_given_loss if subject.own else net.architecture).output_activation

    def shaped(values: Array) -> Array:
        return np.array(values[0] if is_flat else values, order="C")

    def read(layer: int, value: str) -> Array:
        return shaped(objective.read(layer, value))

    def by_layer(flat: Array | None) -> list[tuple[Any, Any]]:
        """Each layer's weights and biases, from flat vectors along the last axis."""
        if flat is None:
            return [(None, None)] * count
        places = zip(*net.architecture.views(np.arange(len(net.parameters))), strict=True)
        return [(flat[..., weights], flat[..., biases]) for weights, biases in places]

    update, moments, step_number = _next_step(subject) if optimizer else (None, None, 0)
    parts = zip(*map(by_layer, (net.parameters, objective.gradient, update, moments)), strict=True)
    layers = []
    for index, (parameters, gradients, updates, memory) in enumerate(parts, 1):
        slope = read(index, "slope") if index < count or has_own_slope not in (None, "softmax") else None
        passes = read(index - 1, "a"), read(index, "z"), read(index, "a"), slope, read(index, "delta")
        fields: list[Any] = [net.functions[index - 1], *parameters, *passes, *gradients, *updates, *memory]
        fields += [index == count, index - 1 in subject.frozen]
        layers.append(LayerTrace(*fields))

    norm = float(np.linalg.norm(objective.gradient))
    return Step(
        layers,
        shaped(_targets(subject)),
        loss,
        OWN_LOSS if subject.own else net.architecture.loss,
        subject.l2,
        _settings_of_next_step(optimizer, net) if optimizer else None,
        loss_parameter=0.0 if subject.own else net.architecture.loss_parameter,
        first_row_loss=problem.measure(net.architecture, net.parameters, np.arange(1))[1],
        loss_gradient=read(count, "upstream") if has_own_slope else None,
        step_number=step_number,
        clip_factor=subject.clip_norm / norm if 0 < subject.clip_norm < norm else 1.0,
    )


def _targets(subject: Subject) -> Array:
    """A row for each row. Class numbers become one-hot, unless they are masked."""
    if subject.own:
        return subject.own.y.reshape(len(subject.own.y), -1)
    targets, outputs = subject.data.targets, subject.network.sizes[-1]
    if targets.shape[1] == outputs:
        return targets
    return np.where(np.isnan(targets), targets, targets == np.arange(outputs))


def _settings_of_next_step(optimizer: Optimizer, net: Network) -> Optimizer:
    state = optimizer.state_of(net)
    rate = float(np.ravel(optimizer.rates(state, 1))[0]) if state else optimizer.learning_rate
    return replace(optimizer, learning_rate=max(rate, np.finfo(float).tiny), decay=1.0)


def _next_step(subject: Subject) -> tuple[Array, Array, int]:
    """Let the engine train a copy for one step. Return the change, the moments before and after, and its number."""
    net, optimizer = subject.network, subject.optimizer
    assert optimizer is not None
    state = copy.deepcopy(optimizer.state_of(net) or OptimizerState.fresh(net, Shuffler.seeded(0)))
    rows, settings = np.arange(len(subject.data.inputs)), {"l2": subject.l2, "clip_norm": subject.clip_norm}
    before = state.moments.copy()
    with new_descent(
        optimizer, state, subject.problem, rows, len(rows), settings, frozen=subject.frozen
    ) as descent:
        descent.run_epoch()
    return state.network.parameters - net.parameters, np.stack([before, state.moments]), state.steps


class Idle(NamedTuple):
    dead: int  # Of the ReLU family, and off for every row.
    saturated: int  # tanh or logistic, and flat for at least 95% of the rows.
    units: int


def count_idle(layer: LayerTrace) -> Idle:
    """How many of a hidden layer's units have stopped learning."""
    assert layer.slope is not None
    slope = np.abs(np.atleast_2d(layer.slope))
    is_flat = slope < _FLAT_SHARE * _STEEPEST[layer.function]
    if layer.function == "sin":  # It is flat only at points, which a step leaves.
        return Idle(0, 0, slope.shape[1])
    if layer.function in _SATURATING:
        return Idle(0, int((is_flat.mean(axis=0) >= 0.95).sum()), slope.shape[1])
    return Idle(int(is_flat.all(axis=0).sum()), 0, slope.shape[1])
