"""One network in training, which can stop after any step."""

from functools import partial

import numpy as np

import glassnet
from glassnet import datasets
from glassnet.errors import DivergenceError, GlassnetError
from glassnet.playground.problems import Dataset
from glassnet.playground.settings import MOST_EPOCHS, OPTIMIZERS, Settings

_HOPELESS_LOSS = 1e12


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

        self.epoch_losses: list[float] = []
        self.step_loss: float | None = None  # That of the latest batch, before its update.
        self.steps, self.divergence = 0, ""
        self._shuffler = np.random.default_rng(settings.seed)
        self._begin_epoch()

    @property
    def epochs(self) -> int:
        return len(self.epoch_losses)

    @property
    def next_row(self) -> int:
        return int(self.order[self.rows_done])

    def step(self) -> None:
        self._train_on(self.settings.batch)

    def finish_epoch(self) -> None:
        self._train_on(len(self.order))

    def _begin_epoch(self) -> None:
        count = len(self.dataset.rows[0])
        self.order = (
            self._shuffler.permutation(count) if self.settings.order == "shuffled" else np.arange(count)
        )
        self.rows_done, self._loss_sum = 0, 0.0

    def _train_on(self, count: int) -> None:
        if self.epochs >= MOST_EPOCHS:
            raise GlassnetError(f"A run is limited to {MOST_EPOCHS:,} epochs. Press Reset to start again.")
        if self.divergence:
            return
        (X, y, _, _), rows = self.dataset.rows, self.order[self.rows_done :][:count]
        try:
            history = self.train(self.net, X[rows], y[rows], self.optimizer, record_steps=True, n_jobs=1)
        except DivergenceError:
            self._diverge()
            return
        self.step_loss = history.step_loss[-1]
        self.steps += len(history.step_loss)
        self.rows_done += len(rows)
        self._loss_sum += history.loss[0] * len(rows)
        if self.step_loss > _HOPELESS_LOSS:  # The engine sees a blow-up only if it falls within one call.
            self._diverge()
        if self.rows_done == len(self.order):
            self.epoch_losses.append(self._loss_sum / len(self.order))
            self._begin_epoch()

    def _diverge(self) -> None:
        self.divergence = (
            f"Training diverged in epoch {self.epochs + 1}. At a rate of {self.settings.rate:g}, each step "
            "overshoots the minimum and lands where the slope is steeper, so the next one overshoots further. "
            "Choose a lower learning rate, or press Reset and watch it happen one step at a time."
        )
