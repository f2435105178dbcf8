"""Watching an MLP as it trains: its curves, its best weights, and when to stop."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from glassnet.arrays import Array
from glassnet.engine.batches import Data
from glassnet.engine.inference import infer
from glassnet.estimators.mlp.solvers import Progress, sgd_rate
from glassnet.metrics import r2
from glassnet.network import Network
from glassnet.training.loop import accuracy

_SMALLEST_ADAPTIVE_RATE = 1e-6
_SURE = 0.9


@dataclass
class Validation:
    data: Data
    X: Any  # As the user gave them, for a scorer.
    y: Any
    sample_weight: Any


class Watch:
    def __init__(
        self, mlp: Any, network: Network, progress: Progress, validation: Validation | None, stop_early: bool
    ) -> None:
        self._mlp, self._network, self._progress = mlp, network, progress
        self._validation, self._stop_early = validation, stop_early
        self._best_rank = self._best_of_each = (-math.inf, -math.inf)
        self._best_parameters: Array | None = None

    def should_stop(self, loss: float) -> bool:
        """Record an iteration."""
        mlp, progress = self._mlp, self._progress
        mlp.n_iter_ += 1
        mlp.loss_ = loss
        mlp.loss_curve_.append(loss)
        self._say(f"Iteration {mlp.n_iter_}, loss = {loss:.8f}")
        improved = self._validate(self._validation) if self._validation else False
        if not self._stop_early:
            # L-BFGS has its own test, and Levenberg-Marquardt goes on to losses far below any fixed
            # tolerance.
            if mlp.solver == "lm":  # Its loss also rises, while the penalty grows.
                improved = mlp.n_iter_ == 1 or abs(loss - mlp.loss_curve_[-2]) > mlp.tol * loss
            else:
                improved = mlp.solver == "lbfgs" or loss <= mlp.best_loss_ - mlp.tol
            mlp.best_loss_ = min(mlp.best_loss_, loss)
        progress.stale_epochs = 0 if improved else progress.stale_epochs + 1
        return self._callbacks_stop() or (progress.stale_epochs > mlp.n_iter_no_change and self._give_up())

    def keep_best(self) -> None:
        if self._best_parameters is not None:
            self._network.parameters[:] = self._best_parameters
        self._mlp._forget_coefficients()

    def _validate(self, validation: Validation) -> bool:
        """Return whether the validation rows improved by the tolerance."""
        mlp, net, metric = self._mlp, self._network, self._mlp.stopping_metric
        outputs, loss = infer(net.architecture, net.parameters, validation.data, n_jobs=mlp.n_jobs)
        if metric not in ("auto", "loss", "score"):
            extra = {} if validation.sample_weight is None else {"sample_weight": validation.sample_weight}
            score = float(get_scorer(metric)(mlp, validation.X, validation.y, **extra))
        else:
            score = (
                accuracy(net, validation.data, outputs)
                if net.is_classifier
                else r2(outputs, validation.data.targets, validation.data.row_weights())
            )
        mlp.validation_loss_curve_.append(loss)
        mlp.validation_scores_.append(score)
        self._say(f"Validation score: {score:f}")

        # Accuracy can stand still for many epochs while a rare class is being learned. The loss shows the
        # gain.
        rank = (score, -loss if metric == "auto" and net.is_classifier else score)
        if metric == "loss" or (metric == "auto" and not net.is_classifier and mlp.loss != "squared_error"):
            rank = (-loss, -loss)
        improved = any(now >= best + mlp.tol for now, best in zip(rank, self._best_of_each, strict=True))
        if metric == "auto" and net.is_classifier and self._best_of_each[0] == 1 and self._is_sure(outputs):
            improved = False  # Every row is plainly right, and the loss would go on falling for ever.
        self._best_of_each = max(self._best_of_each[0], rank[0]), max(self._best_of_each[1], rank[1])
        if rank > self._best_rank:
            self._best_rank, mlp.best_validation_score_ = rank, score
            self._best_parameters = net.parameters.copy() if self._stop_early else None
        return improved

    def _is_sure(self, outputs: Array) -> bool:
        confidence = (
            outputs.max(axis=1)
            if self._network.output_activation == "softmax"
            else np.maximum(outputs, 1 - outputs)
        )
        return len(self._mlp.classes_) == 1 or bool(confidence.min() > _SURE)

    def _callbacks_stop(self) -> bool:
        mlp = self._mlp
        if not mlp.callbacks:
            return False
        answers = [
            callback(mlp) for callback in ([mlp.callbacks] if callable(mlp.callbacks) else mlp.callbacks)
        ]
        mlp._adopt_coefficients()
        mlp._forget_coefficients()
        return any(answer is True or answer is np.True_ for answer in answers)

    def _give_up(self) -> bool:
        """Stop, or under the adaptive schedule go on at a lower rate."""
        mlp, progress = self._mlp, self._progress
        watched = "Validation score" if self._stop_early else "Training loss"
        news = (
            f"{watched} did not improve more than tol={mlp.tol:f} "
            f"for {mlp.n_iter_no_change:.0f} consecutive epochs."
        )
        if mlp.solver != "sgd" or mlp.learning_rate != "adaptive":
            self._say(f"{news} Stopping.")
            return True
        if sgd_rate(mlp, progress) <= _SMALLEST_ADAPTIVE_RATE:
            self._say(f"{news} Learning rate too small. Stopping.")
            return True
        progress.rate_cuts, progress.stale_epochs = progress.rate_cuts + 1, 0
        self._say(f"{news} Setting learning rate to {sgd_rate(mlp, progress):f}")
        return False

    def _say(self, news: str) -> None:
        if self._mlp.verbose:
            print(news)
