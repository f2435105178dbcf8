"""`train`: the plain training loop for a `Network`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassnet import checks, metrics
from glassnet.arrays import Array
from glassnet.engine.batches import Data
from glassnet.engine.shuffling import Shuffler
from glassnet.engine.steps import STEP_STRIDE
from glassnet.errors import GlassnetError, SettingError
from glassnet.network import Network
from glassnet.network.losses import LossFunction, Problem
from glassnet.network.settings import frozen_layers
from glassnet.text import count
from glassnet.training.optimizers import Adam, Optimizer, OptimizerState
from glassnet.training.own_loss import new_descent
from glassnet.training.settings import PRECISION, Precision

_RULES = {
    "optimizer": checks.Rule("SGD(...), Adam(...) or Muon(...)", lambda x: isinstance(x, Optimizer)),
    "epochs": checks.whole(0),
    "batch_size": checks.NONE | checks.whole(1),
    "l2": checks.NOT_NEGATIVE,
    "validation": checks.NONE
    | checks.Rule("a pair (X, y)", lambda x: isinstance(x, tuple | list) and len(x) == 2),
    "shuffle": checks.FLAG,
    "draws": checks.NONE | checks.whole(1),
    "dropout": checks.SHARE,
    "clip_norm": checks.NONE | checks.POSITIVE,
    "precision": PRECISION,
    "seed": checks.SEED,
    "n_jobs": checks.N_JOBS,
    "on_epoch": checks.NONE | checks.FUNCTION,
}


@dataclass(repr=False)
class History:
    """The learning curves that `train` returns. What was not measured stays empty.

    Attributes
    ----------
    loss : list of float
        Each epoch's mean loss, with the L2 term. Each batch is measured before its update.
    validation_loss, validation_accuracy : list of float
        On the `validation` rows, after each epoch. Only a classifier has an accuracy.
    accuracy : list of float
        On the training rows, after each epoch, with `record_accuracy`.
    step_loss : list of float
        Each batch's loss before its update, with `record_steps`.
    step_accuracy, step_validation_accuracy : list of float
        After each update, with both `record_steps` and `record_accuracy`.

    Examples
    --------
    >>> from glassnet import SGD, Network, train
    >>> history = train(Network([1, 1], weights=[[[0]]]), [1], [4], SGD(0.25), epochs=3)
    >>> history.loss, history.validation_loss
    ([8.0, 2.0, 0.5], [])
    >>> history
    <History of 3 epochs: loss from 8 to 0.5>
    """

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    accuracy: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)
    step_loss: list[float] = field(default_factory=list)
    step_accuracy: list[float] = field(default_factory=list)
    step_validation_accuracy: list[float] = field(default_factory=list)

    def __repr__(self) -> str:
        ends = [
            f"{name} from {curve[0]:.4g} to {curve[-1]:.4g}"
            for name, curve in vars(self).items()
            if len(curve)
        ]
        return f"<History of {count(len(self.loss), 'epoch')}: {', '.join(ends) or 'empty'}>"


def train(
    net: Network,
    X: Any,
    y: Any,
    optimizer: Optimizer | None = None,
    epochs: int = 100,
    batch_size: int | None = 32,
    l2: float = 0.0,
    validation: tuple[Any, Any] | None = None,
    *,
    loss: LossFunction | None = None,
    mask_nan: bool = False,
    freeze: Sequence[int] | None = None,
    shuffle: bool = True,
    draws: int | None = None,
    sample_weight: Any = None,
    dropout: float = 0.0,
    clip_norm: float | None = None,
    precision: Precision | None = None,
    record_accuracy: bool = False,
    record_steps: bool = False,
    seed: int | None = None,
    n_jobs: int | None = None,
    on_epoch: Callable[[History], bool | None] | None = None,
) -> History:
    """Train a network in place. The same optimiser and network continue where they stopped.

    Parameters
    ----------
    net : Network
        The network to train.
    X : array-like of shape (rows, inputs)
        A flat X is one row or, if the network has one input, one column.
    y : array-like of shape (rows,) or (rows, outputs)
        The targets. For "cross_entropy", class numbers from 0, or rows of probabilities.
    optimizer : SGD, Adam or Muon, optional
        By default a new `Adam()`.
    epochs : int, default=100
        The number of passes over the rows.
    batch_size : int or None, default=32
        The rows in one step. None takes them all.
    l2 : float, default=0
        Adds l2·ΣW² to the mean loss. Biases are left out.
    validation : (X, y), optional
        Rows that are measured after each epoch, and not trained on.
    loss : callable, optional
        Your own `loss(outputs, y)`, in place of the network's. It gets a batch's (rows, outputs) outputs and its
        rows of y, which may be any array, and returns the losses and dL/doutputs, each shaped like the outputs.
    mask_nan : bool, default=False
        Let a NaN target add nothing to the loss. Otherwise it is an error.
    freeze : sequence of int, optional
        The layers whose weights and biases stay as they are, numbered as in `net.weights`.
    shuffle : bool, default=True
        Whether each epoch visits the rows in a new order.
    draws : int, optional
        Each epoch draws this many rows with replacement, instead of visiting each once.
    sample_weight : array-like of shape (rows,), optional
        Each row's weight in the mean loss.
    dropout : float, default=0
        The probability that a hidden unit is zeroed for a row.
    clip_norm : float, optional
        A longer gradient is scaled down to this norm.
    precision : {"float32", "bfloat16"}, optional
        By default the network's own. "bfloat16" rounds the operands of a float32 network's larger matrix products,
        which is faster on a CPU with AVX-512 BF16. Other CPUs train in float32.
    record_accuracy, record_steps : bool, default=False
        Also record the training accuracy, and each step's values.
    seed : int, optional
        Fixes the sampling of rows, together with `net.steps`. By default the network's.
    n_jobs : int, optional
        The most threads to use. It never changes the result.
    on_epoch : callable, optional
        Gets the history after each epoch, and may return True to stop.

    Returns
    -------
    History

    Raises
    ------
    DivergenceError
        If the loss or the weights blow up. The network is put back as it was.

    Examples
    --------
    >>> from glassnet import Adam, Network, train
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> net = Network([2, 8, 1], "tanh", "binary_cross_entropy", seed=0)
    >>> history = train(net, X, y, Adam(0.05), epochs=200)
    >>> net.predict(X).tolist()
    [0, 1, 1, 0]
    """
    optimizer = Adam() if optimizer is None else optimizer
    checks.check_settings("train", locals(), **_RULES)
    optimizer.check()
    if precision and net.architecture.dtype != "float32":
        raise SettingError(f"precision={precision!r} needs a float32 network, such as net.astype('float32').")
    if record_accuracy and loss:
        raise GlassnetError("record_accuracy needs the network's own loss, which says what y means.")
    if record_accuracy and not net.is_classifier:
        raise GlassnetError(f"record_accuracy needs a classifier, but the loss is {net.architecture.loss!r}.")
    frozen = frozen_layers(freeze, net.architecture, "train")
    problem = Problem.checked("train", net.architecture, X, y, sample_weight, loss, mask_nan)
    held_out = (
        Problem.checked("validation", net.architecture, *validation, None, loss, mask_nan)
        if validation
        else None
    )
    data, state = (
        problem.data,
        optimizer.state_of(net) or _fresh_state(net, net.seed if seed is None else seed),
    )
    optimizer.state, earlier_steps = state, net.steps - state.steps

    rows, history = np.arange(len(data.inputs)), History()
    order = np.zeros(draws, np.int64) if draws else rows.copy()
    batch_size = min(batch_size or len(order), len(order))

    def record_step_accuracy() -> None:
        history.step_accuracy.append(accuracy(net, data, net.outputs(data, n_jobs)))
        if held_out:
            outputs = net.outputs(held_out.data, n_jobs)
            history.step_validation_accuracy.append(accuracy(net, held_out.data, outputs))

    after_step = record_step_accuracy if record_steps and record_accuracy else None
    settings = {"l2": l2, "dropout": dropout, "clip_norm": clip_norm or 0.0}
    # The masks follow the network's count of steps, which a new optimiser does not start again.
    settings["dropout_seed"] = (net.seed + earlier_steps * STEP_STRIDE) % 2**32
    descent = new_descent(optimizer, state, problem, order, batch_size, settings, n_jobs, frozen, precision)
    with _counting_steps(state), descent:
        for _ in range(epochs):
            if draws:
                order[:] = state.shuffler.draw(len(rows), draws)
            elif shuffle:
                order[:] = rows
                state.shuffler.shuffle(order)
            history.loss.append(descent.run_epoch(after_step=after_step))
            if record_steps:
                history.step_loss += descent.losses.tolist()
            if record_accuracy:
                history.accuracy.append(accuracy(net, data, net.outputs(data, n_jobs)))
            if held_out:
                outputs, value = held_out.measure(net.architecture, net.parameters, n_jobs=n_jobs)
                history.validation_loss.append(value)
                if net.is_classifier and not loss:
                    history.validation_accuracy.append(accuracy(net, held_out.data, outputs))
            if on_epoch and on_epoch(history):
                break
    return history


def _fresh_state(net: Network, seed: int) -> OptimizerState:
    """A network that has trained before gets other draws, or a loop of calls would see the same rows each time."""
    shuffler = Shuffler.derived(seed, net.steps) if net.steps else Shuffler.seeded(seed)
    return OptimizerState.fresh(net, shuffler)


@contextmanager
def _counting_steps(state: OptimizerState) -> Iterator[None]:
    """Add to the network's steps those that stand at the end. Divergence takes them back."""
    before = state.steps
    try:
        yield
    finally:
        state.network.steps += state.steps - before


def accuracy(net: Network, data: Data, outputs: Array) -> float:
    """The weighted share of rows whose every output is decided rightly. Masked targets do not count."""
    decided, is_masked = net.decide(outputs).reshape(len(outputs), -1), np.isnan(data.targets)
    if data.targets.shape != decided.shape:  # Soft labels.
        labels = np.nan_to_num(data.targets).argmax(axis=1)
    else:
        labels = np.where(is_masked, decided, data.targets.round())
    return metrics.accuracy(decided, labels, data.row_weights() * ~is_masked.all(axis=1))
