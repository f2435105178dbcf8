"""Optimisers' settings and state. Their arithmetic is in `engine.updates` and `engine.muon`."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.engine import updates
from glassnet.engine.layout import aligned_zeros
from glassnet.engine.shuffling import Shuffler
from glassnet.network import Network

# Built once, since an optimiser is made for every partial_fit.
_RULES = {
    "learning_rate": checks.POSITIVE,
    "decay": checks.number(0, 1, "(]"),
    "decay_every": checks.one_of("epoch", "step"),
}
_ADAM_RULES = {"beta1": checks.SHARE, "beta2": checks.SHARE, "epsilon": checks.POSITIVE}


@dataclass(eq=False)
class OptimizerState:
    """How far an optimiser has got with one network."""

    network: Network
    moments: Array
    shuffler: Shuffler
    steps: int = 0
    epochs: int = 0

    @classmethod
    def fresh(cls, network: Network, shuffler: Shuffler) -> "OptimizerState":
        size = len(network.parameters)
        return cls(network, aligned_zeros(2 * size, network.parameters.dtype).reshape(2, size), shuffler)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An unpickled array may be unaligned, or a read-only memory map.
        vars(self).update(state, moments=OptimizerState.fresh(state["network"], state["shuffler"]).moments)
        self.moments[:] = state["moments"]


@dataclass(eq=False)
class Optimizer:
    """The rate is multiplied by `decay` after every epoch, or after every step."""

    learning_rate: float
    decay: float = field(default=1.0, kw_only=True)
    decay_every: Literal["epoch", "step"] = field(default="epoch", kw_only=True)
    state: OptimizerState | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        self.check()

    def check(self, **rules: checks.Rule) -> None:
        """Raise an error if a setting is out of range. `train` calls it, as settings may be changed.

        Parameters
        ----------
        **rules : Rule
            A subclass's rules for its own settings.

        Examples
        --------
        >>> from glassnet import SGD
        >>> optimizer = SGD()
        >>> optimizer.learning_rate = -1
        >>> optimizer.check()  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        glassnet.errors.SettingError: ...'learning_rate'...
        """
        checks.check_settings(type(self).__name__, vars(self), **_RULES, **rules)

    def state_of(self, network: Network) -> OptimizerState | None:
        """Find how far this optimiser has got with a network.

        Parameters
        ----------
        network : Network
            The network to ask about.

        Returns
        -------
        OptimizerState or None
            None unless it is the network last trained.

        Examples
        --------
        >>> from glassnet import SGD, Network, train
        >>> net, optimizer = Network([1, 1]), SGD(0.1, decay=0.5)
        >>> history = train(net, [1], [4], optimizer, epochs=2)
        >>> optimizer.state_of(net).epochs
        2
        """
        return self.state if self.state and self.state.network is network else None

    def rates(self, state: OptimizerState, steps: int) -> Array | float:
        """Compute the learning rates of the coming epoch.

        Parameters
        ----------
        state : OptimizerState
            How far training has got.
        steps : int
            The number of steps in the epoch.

        Returns
        -------
        float or ndarray of shape (steps,)
            One rate, unless it decays at every step.

        Examples
        --------
        >>> from glassnet import SGD, Network, train
        >>> net, optimizer = Network([1, 1]), SGD(0.1, decay=0.5)
        >>> history = train(net, [1], [4], optimizer, epochs=2)
        >>> optimizer.rates(optimizer.state, steps=1)
        0.025
        """
        if self.decay_every == "step":
            return self.learning_rate * self.decay ** np.arange(state.steps, state.steps + steps, dtype=float)
        return self.learning_rate * self.decay**state.epochs

    def job_fields(self) -> dict[str, float]:
        """Give the update rule and its constants, by the engine's names.

        Returns
        -------
        dict of str to float

        Examples
        --------
        >>> from glassnet import SGD
        >>> SGD(momentum=0.9).job_fields()["beta1"]
        0.9
        """
        raise NotImplementedError


@dataclass(eq=False)
class SGD(Optimizer):
    """Stochastic gradient descent, with optional momentum.

    Parameters
    ----------
    learning_rate : float, default=0.01
        A plain step adds -learning_rate × the gradient.
    momentum : float, default=0
        The share of the velocity that each step keeps, from 0 to 1.
    nesterov : bool, default=False
        Whether to use Nesterov's momentum.
    decay : float, default=1
        The rate is multiplied by this as training goes on.
    decay_every : {"epoch", "step"}, default="epoch"
        How often the rate decays.

    Attributes
    ----------
    state : OptimizerState or None
        The velocity and step count that `train` leaves, and continues from.

    Examples
    --------
    >>> from glassnet import SGD, Network, train
    >>> net = Network([1, 1], weights=[[[0]]])
    >>> history = train(net, [1], [4], SGD(0.25), epochs=1)  # The gradient is -4.
    >>> net.weights[0].tolist()
    [[1.0]]
    """

    learning_rate: float = 0.01
    momentum: float = 0.0
    nesterov: bool = False

    def check(self, **rules: checks.Rule) -> None:
        super().check(momentum=checks.number(0, 1, "[]"), nesterov=checks.FLAG)

    def job_fields(self) -> dict[str, float]:
        with_momentum = updates.NESTEROV if self.nesterov else updates.MOMENTUM
        return {"rule": with_momentum if self.momentum else updates.SGD, "beta1": self.momentum}


@dataclass(eq=False)
class Adam(Optimizer):
    """Kingma and Ba's Adam.

    Parameters
    ----------
    learning_rate : float, default=0.001
        About the size of each parameter's step.
    beta1, beta2 : float, default=0.9, 0.999
        The decay of the running means of the gradient and of its square.
    epsilon : float, default=1e-8
        Added to the root of the second moment.
    correct_epsilon : bool, default=True
        Add `epsilon` after the bias correction, as PyTorch and Optax do, or else before, as scikit-learn does.
    decay : float, default=1
        The rate is multiplied by this as training goes on.
    decay_every : {"epoch", "step"}, default="epoch"
        How often the rate decays.

    Attributes
    ----------
    state : OptimizerState or None
        The moments and step count that `train` leaves, and continues from.

    Examples
    --------
    >>> from glassnet import Adam, Network, train
    >>> net = Network([1, 1], weights=[[[0]]])
    >>> history = train(net, [1], [400], Adam(0.1), epochs=1)  # The gradient's size does not matter.
    >>> round(net.weights[0].item(), 4)
    0.1
    """

    learning_rate: float = 0.001
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    correct_epsilon: bool = field(default=True, kw_only=True)

    def check(self, **rules: checks.Rule) -> None:
        super().check(**_ADAM_RULES, correct_epsilon=checks.FLAG)

    def job_fields(self) -> dict[str, float]:
        fields = _adam_fields(self.beta1, self.beta2, self.epsilon, self.correct_epsilon)
        return fields | {"rule": updates.ADAM}


@dataclass(eq=False)
class Muon(Optimizer):
    """Muon for the hidden layers' weights, and Adam for the biases and the output layer.

    A layer's Nesterov momentum is made nearly orthogonal by four Newton-Schulz steps, so that the weights move
    about as far in every direction. A step costs more than Adam's, so it suits large batches.

    Parameters
    ----------
    learning_rate : float, default=0.001
        Adam's rate. A hidden layer's step has a root mean square of learning_rate × rms.
    momentum : float, default=0.9
        The share of a hidden layer's velocity that each step keeps, from 0 to 1.
    rms : float, default=0.6
        The root mean square of a hidden layer's step, before the rate.
    beta1, beta2 : float, default=0.9, 0.999
        As in `Adam`, for the parameters that it trains.
    epsilon : float, default=1e-8
        As in `Adam`. A hidden layer's step also fades once its momentum is this small.
    decay : float, default=1
        The rate is multiplied by this as training goes on.
    decay_every : {"epoch", "step"}, default="epoch"
        How often the rate decays.

    Attributes
    ----------
    state : OptimizerState or None
        The velocities, moments and step count that `train` leaves, and continues from.

    Examples
    --------
    >>> from glassnet import Muon, Network, train
    >>> net = Network([1, 1, 1], "identity", weights=[[[0]], [[1]]])
    >>> history = train(net, [1], [400], Muon(0.1, rms=0.5), epochs=1)  # The gradient's size does not matter.
    >>> round(net.weights[0].item(), 4)
    0.05
    """

    learning_rate: float = 0.001
    momentum: float = 0.9
    rms: float = 0.6
    beta1: float = field(default=0.9, kw_only=True)
    beta2: float = field(default=0.999, kw_only=True)
    epsilon: float = field(default=1e-8, kw_only=True)

    def check(self, **rules: checks.Rule) -> None:
        super().check(momentum=checks.number(0, 1, "[]"), rms=checks.POSITIVE, **_ADAM_RULES)

    def job_fields(self) -> dict[str, float]:
        fields = _adam_fields(self.beta1, self.beta2, self.epsilon, correct_epsilon=True)
        return fields | {"rule": updates.MUON, "momentum": self.momentum, "rms": self.rms}


def _adam_fields(beta1: float, beta2: float, epsilon: float, correct_epsilon: bool) -> dict[str, float]:
    fields = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "correct_epsilon": correct_epsilon}
    for beta in "beta1", "beta2":
        fields[f"log_{beta}"] = math.log(fields[beta]) if fields[beta] else -math.inf
    return fields
