"""One network in training, which can stop after any step."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

import glassnet
from glassnet import datasets
from glassnet.arrays import Array
from glassnet.engine.inference import infer
from glassnet.errors import DivergenceError, GlassnetError
from glassnet.playground.curve import Curve, Point
from glassnet.playground.problems import Dataset
from glassnet.playground.settings import MOST_EPOCHS, OPTIMIZERS, Settings

_BLOW_UP_FACTOR = 1e6  # Of the starting loss, or of 1 if that is more.
_LARGEST_LOSS = 1e100  # Beyond it, the numbers on the page could overflow.


class Run:
    """The run deals each epoch's order itself, and gives `train` the next stretch of it.

    So steps and epochs can be mixed at will: the same number of steps always gives the same weights. The
    calls are kept as partials, for `script` to write out the very ones that were made.
    """

    def __init__(self, settings: Settings, dataset: Dataset) -> None:
        self.settings, self.dataset = settings, dataset
        sizes = [len(dataset.inputs), *settings.layers, dataset.outputs]
        self.start = dataset.lesson and partial(datasets.lesson_start, dataset.lesson, sizes, settings.seed)
        self.new_network = partial(
            glassnet.Network, sizes, settings.activation, dataset.loss, seed=settings.seed, dtype="float64"
        )
        self.new_optimizer = partial(OPTIMIZERS[settings.optimizer], settings.rate)
        if settings.decay < 1:
            self.new_optimizer = partial(self.new_optimizer, decay=settings.decay, decay_every="step")
        self.train = partial(
            glassnet.train, epochs=1, batch_size=settings.batch, l2=settings.l2, shuffle=False
        )
        self.net = self.new_network(**self.start() if self.start else {})
        self.optimizer = self.new_optimizer()
        X, y, X_test, y_test = dataset.rows
        self.train(self.net, X, y, self.optimizer, epochs=0)  # This gives the optimiser its state.
        self._scored = self.net.as_data(X, y), self.net.as_data(X_test, y_test)

        self.epoch_losses: list[float] = []
        self.step_loss: float | None = None  # That of the latest batch, before its update.
        self.steps, self.steps_per_epoch = 0, math.ceil(len(X) / settings.batch)
        self.has_diverged = False
        self.best, self._best_parameters = self._measure(0), self.net.parameters.copy()
        self.curve = Curve(self.best)
        self._hopeless_loss = _BLOW_UP_FACTOR * max(self.best.loss, 1)
        self._shuffler = np.random.default_rng(settings.seed)
        self._begin_epoch()

    @property
    def epochs(self) -> int:
        return len(self.epoch_losses)

    @property
    def next_batch(self) -> Array:
        return self.order[self.rows_done :][: self.settings.batch]

    def result(self) -> tuple[glassnet.Network, int]:
        """The network to hand over, and its steps. After a blow-up, it is the one that had the lowest loss."""
        if not self.has_diverged:
            return self.net, self.steps
        net = glassnet.Network.blank(self.net.architecture, self.net.seed)
        net.parameters[:] = self._best_parameters
        return net, self.best.steps

    def step(self) -> None:
        if not self.has_diverged:
            was_taken = self._train_on(self.next_batch, _LARGEST_LOSS)
            self.has_diverged = not was_taken or self.curve.points[-1].loss > self._hopeless_loss

    def finish_epoch(self) -> None:
        epoch = self.epochs
        if not self.has_diverged and not self._train_on(self.order[self.rows_done :], self._hopeless_loss):
            # Single steps put the blow-up on the curve.
            while self.epochs == epoch and not self.has_diverged:
                self.step()

    def _begin_epoch(self) -> None:
        count = len(self.dataset.rows[0])
        self.order = (
            self._shuffler.permutation(count) if self.settings.order == "shuffled" else np.arange(count)
        )
        self.rows_done, self._loss_sum = 0, 0.0

    def _train_on(self, rows: Array, most_loss: float) -> bool:
        """Return whether the loss stayed below `most_loss`. If not, the run is left as it was."""
        if self.epochs >= MOST_EPOCHS:
            raise GlassnetError(f"A run is limited to {MOST_EPOCHS:,} epochs. Press Reset to start again.")
        (X, y, _, _), undo = self.dataset.rows, self._checkpoint()
        try:
            history = self.train(self.net, X[rows], y[rows], self.optimizer, record_steps=True, n_jobs=1)
        except DivergenceError:
            return False
        point = self._measure(self.steps + len(history.step_loss))
        if not (history.loss[0] <= most_loss and point.loss <= most_loss):  # Written so as to catch NaN.
            undo()
            return False

        self.steps, self.step_loss = point.steps, history.step_loss[-1]
        self.rows_done += len(rows)
        self._loss_sum += history.loss[0] * len(rows)
        if point.loss < self.best.loss:
            self.best, self._best_parameters = point, self.net.parameters.copy()
        self.curve.add(point, ends_epoch := self.rows_done == len(self.order))
        if ends_epoch:
            self.epoch_losses.append(self._loss_sum / len(self.order))
            self._begin_epoch()
        return True

    def _checkpoint(self) -> Callable[[], None]:
        """Return a function that puts the network and the optimiser back as they are now."""
        state = self.optimizer.state
        assert state is not None
        saved = self.net.parameters.copy(), state.moments.copy(), state.steps, state.epochs

        def restore() -> None:
            self.net.parameters[:], state.moments[:], state.steps, state.epochs = saved

        return restore

    def _measure(self, steps: int) -> Point:
        net = self.net
        loss, test_loss = (
            infer(net.architecture, net.parameters, data, n_jobs=1)[1] for data in self._scored
        )
        if self.settings.l2:
            loss += self.settings.l2 * sum(float(np.vdot(weights, weights)) for weights in net.weights)
        return Point(steps, loss, test_loss)
