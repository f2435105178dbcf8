"""Scoring the validation rows after each iteration, and keeping the weights that did best on them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import Data
from glassnet.engine.inference import infer
from glassnet.metrics import r2
from glassnet.network import Network
from glassnet.training.loop import accuracy
from glassnet.training.solvers import Solver

_SURE = 0.9


@dataclass
class EarlyStopping:
    validation: Data
    scorer: Callable[[], float]  # For a stopping metric other than "auto", "loss" and "score".
    is_active: bool  # Otherwise the validation rows are only reported on.
    has_one_class: bool
    best_parameters: Array | None = None
    _best_rank: tuple[float, float] = -math.inf, -math.inf
    _best_of_each: tuple[float, float] = -math.inf, -math.inf

    def validate(self, solver: Solver) -> bool:
        """Add to the solver's history, and return whether the validation rows improved by the tolerance."""
        net, metric, n_jobs = solver.network, solver.settings.stopping_metric, solver.settings.n_jobs
        outputs, loss = infer(net.architecture, net.parameters, self.validation, n_jobs=n_jobs)
        score = self._score(net, outputs) if metric in ("auto", "loss", "score") else self.scorer()
        history, settings = solver.history, solver.settings
        assert history.validation_loss_curve is not None and history.validation_scores is not None
        history.validation_loss_curve.append(loss)
        history.validation_scores.append(score)
        if settings.verbose:
            print(f"Validation score: {score:f}")

        rank, by_accuracy = (score, score), metric == "auto" and net.is_classifier
        if by_accuracy:  # It can stand still while a rare class is being learned. The loss shows the gain.
            rank = score, -loss
        elif metric == "loss" or (metric == "auto" and net.architecture.loss != "squared_error"):
            rank = -loss, -loss
        improved = any(now >= best + settings.tol for now, best in zip(rank, self._best_of_each, strict=True))
        if by_accuracy and self._best_of_each[0] == 1 and self._is_sure(net, outputs):
            improved = False  # Every row is plainly right, and the loss would go on falling for ever.
        self._best_of_each = max(self._best_of_each[0], rank[0]), max(self._best_of_each[1], rank[1])
        if rank > self._best_rank:
            self._best_rank, history.best_validation_score = rank, score
            self.best_parameters = net.parameters.copy() if self.is_active else None
        return improved

    def _score(self, net: Network, outputs: Array) -> float:
        if net.is_classifier:
            return accuracy(net, self.validation, outputs)
        return r2(outputs, self.validation.targets, self.validation.row_weights())

    def _is_sure(self, net: Network, outputs: Array) -> bool:
        is_softmax = net.output_activation == "softmax"
        confidence = outputs.max(axis=1) if is_softmax else np.maximum(outputs, 1 - outputs)
        return self.has_one_class or bool(confidence.min() > _SURE)
