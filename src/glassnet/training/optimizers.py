"""Optimisers' settings, and what they remember between calls. Their arithmetic is in `engine.updates`."""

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
        rules |= {"decay": checks.number(0, 1, "(]"), "decay_every": checks.one_of("epoch", "step")}
        checks.check_settings(type(self).__name__, vars(self), learning_rate=checks.POSITIVE, **rules)

    def state_of(self, network: Network) -> OptimizerState | None:
        return self.state if self.state and self.state.network is network else None

    def rates(self, state: OptimizerState, steps: int) -> Array | float:
        """The rates of the coming epoch's steps."""
        if self.decay_every == "step":
            return self.learning_rate * self.decay ** np.arange(state.steps, state.steps + steps, dtype=float)
        return self.learning_rate * self.decay**state.epochs

    def job_fields(self) -> dict[str, float]:
        raise NotImplementedError


@dataclass(eq=False)
class SGD(Optimizer):
    """Gradient descent, with optional momentum."""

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

    `epsilon` is added to the root of the corrected second moment, as in PyTorch and Optax. With
    `correct_epsilon=False` it is added before the correction, as in scikit-learn.
    """

    learning_rate: float = 0.001
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    correct_epsilon: bool = field(default=True, kw_only=True)

    def check(self, **rules: checks.Rule) -> None:
        super().check(
            beta1=checks.SHARE, beta2=checks.SHARE, epsilon=checks.POSITIVE, correct_epsilon=checks.FLAG
        )

    def job_fields(self) -> dict[str, float]:
        fields = {"rule": updates.ADAM, "beta1": self.beta1, "beta2": self.beta2}
        fields |= {"epsilon": self.epsilon, "correct_epsilon": self.correct_epsilon}
        return fields | {
            f"log_{beta}": math.log(fields[beta]) if fields[beta] else -math.inf
            for beta in ("beta1", "beta2")
        }
