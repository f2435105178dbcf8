"""Gradient descent on a loss that the user computes, one batch at a time."""

from collections.abc import Sequence

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import as_data
from glassnet.engine.inference import infer
from glassnet.network.losses import Problem
from glassnet.training.descent import Descent
from glassnet.training.optimizers import Optimizer, OptimizerState
from glassnet.training.settings import Precision


class OwnLossDescent(Descent):
    """Before each step, it copies the batch to where the engine reads, with the user's dL/dŷ as its targets."""

    def __init__(
        self,
        optimizer: Optimizer,
        state: OptimizerState,
        problem: Problem,
        order: Array,
        batch_size: int,
        settings: dict[str, float],
        n_jobs: int | None,
        frozen: Sequence[int],
        precision: Precision | None,
    ) -> None:
        net = state.network.architecture.with_given_loss
        self._problem, self._rows = problem, order
        self._inputs, self._gradient = (np.zeros((batch_size, net.sizes[end]), net.dtype) for end in (0, -1))
        self._weights = np.zeros(batch_size if len(problem.data.weights) else 0, net.dtype)
        batch = as_data(net.dtype, self._inputs, self._gradient, self._weights)
        slots = np.arange(len(order)) % batch_size
        super().__init__(
            optimizer,
            state,
            batch,
            slots,
            batch_size,
            settings,
            n_jobs,
            frozen=frozen,
            net=net,
            precision=precision,
        )

    def take_steps(self, step: int, end: int) -> None:
        net, data = self.state.network, self._problem.data
        for batch in range(step, end):
            rows = self._rows[batch * self.batch_size :][: self.batch_size]
            outputs, _ = infer(
                net.architecture, net.parameters, data, rows, n_jobs=self._n_jobs, dropout=self.next_dropout()
            )
            loss, gradient = self._problem.own_loss(outputs, rows)
            with np.errstate(over="ignore"):  # An overflow is reported as divergence.
                self._inputs[: len(rows)], self._gradient[: len(rows)] = data.inputs[rows], gradient
            if len(self._weights):
                self._weights[: len(rows)] = data.weights[rows]
            super().take_steps(batch, batch + 1)
            self.losses[batch] += loss


def new_descent(
    optimizer: Optimizer,
    state: OptimizerState,
    problem: Problem,
    order: Array,
    batch_size: int,
    settings: dict[str, float],
    n_jobs: int | None = None,
    frozen: Sequence[int] = (),
    precision: Precision | None = None,
) -> Descent:
    """On the user's loss if the problem has one, and otherwise on the network's."""
    if problem.own:
        return OwnLossDescent(
            optimizer, state, problem, order, batch_size, settings, n_jobs, frozen, precision
        )
    return Descent(
        optimizer,
        state,
        problem.data,
        order,
        batch_size,
        settings,
        n_jobs,
        frozen=frozen,
        precision=precision,
    )
