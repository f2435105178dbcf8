"""Gradient descent, an epoch at a time, guarded against divergence. Every kind of model trains through this."""

import math
from collections.abc import Sequence
from typing import Any

from glassnet.arrays import Array
from glassnet.checks import all_finite
from glassnet.engine.batches import Data
from glassnet.engine.layout import Architecture
from glassnet.engine.trainer import Trainer
from glassnet.engine.updates import MUON
from glassnet.errors import DivergenceError
from glassnet.training.optimizers import Optimizer, OptimizerState
from glassnet.training.settings import Precision

# ReLU units can die before anything overflows, and leave a finite but useless network.
_BLOW_UP_FACTOR = 1e12


class Descent(Trainer):
    """Use it in a `with` block. If training diverges, the network and `state` go back to how they were.

    `settings` are further fields of the engine's job, such as `l2` and `dropout`. `net` replaces the network's
    architecture, to train it on another loss.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        state: OptimizerState,
        data: Data,
        order: Array,
        batch_size: int,
        settings: dict[str, float],
        n_jobs: int | None = None,
        segments: Array | None = None,
        frozen: Sequence[int] = (),
        net: Architecture | None = None,
        sharded: bool = False,
        precision: Precision | None = None,
    ) -> None:
        network, moments = state.network, state.moments
        fields = optimizer.job_fields()
        super().__init__(
            net or network.architecture,
            network.parameters,
            moments,
            data,
            order,
            batch_size,
            n_jobs,
            segments=segments,
            muon=fields.get("rule") == MUON,
            frozen=frozen,
            sharded=sharded,
            bfloat16=precision == "bfloat16",
        )
        self.optimizer, self.state = optimizer, state
        settings = {"steps_taken": state.steps, "dropout_seed": network.seed} | settings
        for name, value in (fields | settings).items():
            self.job[name] = value
        # The engine sums the squares of only those weights that it updates.
        self._frozen_penalty = self.job["l2"] * sum(float((network.weights[at] ** 2).sum()) for at in frozen)
        self._start = network.parameters.copy(), moments.copy(), state.steps, state.epochs
        self._first_loss: float | None = None

    def run_epoch(self, rates: Array | float | None = None, after_step: Any = None) -> float:
        """Train on `order` once, at the optimiser's own rates unless others are given. Return the mean loss."""
        self.rates[:] = self.optimizer.rates(self.state, self.steps) if rates is None else rates
        if after_step is None:
            self.take_steps(0, self.steps)
        else:
            for step in range(self.steps):
                self.take_steps(step, step + 1)
                after_step()
        if self._frozen_penalty:
            self.losses += self._frozen_penalty
        self.state.steps += self.steps
        self.state.epochs += 1
        return self._checked_mean_loss()

    def _checked_mean_loss(self) -> float:
        rows, losses = len(self.order), self.losses
        last_batch = rows - (self.steps - 1) * self.batch_size
        loss = (float(losses[:-1].sum()) * self.batch_size + float(losses[-1]) * last_batch) / rows
        self._first_loss = self._first_loss or max(float(losses[0]), 1.0)
        if not math.isfinite(loss) or loss > _BLOW_UP_FACTOR * self._first_loss:
            raise self._diverged(f"the loss reached {loss:.3g}")
        return loss

    def __exit__(self, error_type: object = None, *_: object) -> None:
        super().__exit__()
        state = self.state
        # A finite loss does not vouch for the last update, nor for Adam's second moment.
        sound = all_finite(state.network.parameters) and all_finite(state.moments)
        overflowed = not sound and error_type in (None, GeneratorExit)
        error = self._diverged("the weights or their gradients overflowed") if overflowed else None
        if not sound or error_type is DivergenceError:
            state.network.parameters[:], state.moments[:], state.steps, state.epochs = self._start
        if error:
            raise error

    def _diverged(self, sign: str) -> DivergenceError:
        return DivergenceError(
            f"Training diverged by epoch {self.state.epochs}: {sign}. Lower the learning rate "
            f"(now {self.rates.max():g}), or bring the inputs and targets to a size of about 1."
        )
