"""scikit-learn's solver settings, turned into training. Each solver yields the loss of one iteration after another."""

import math
import warnings
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from glassnet.arrays import Array
from glassnet.engine.batches import Data
from glassnet.engine.objective import Objective
from glassnet.engine.shuffling import Shuffler
from glassnet.errors import DivergenceError
from glassnet.network import Network
from glassnet.training.descent import Descent
from glassnet.training.lbfgs import Pair, lbfgs
from glassnet.training.marquardt import Trust, choose_start, marquardt
from glassnet.training.optimizers import SGD, Adam, Optimizer, OptimizerState

Iterations = Generator[float, None, None]

_DEFAULT_BATCH_SIZE = 200


@dataclass
class Progress:
    """All that training needs, besides the network, to go on as if it had never stopped."""

    split_random: Shuffler  # It repeats the first validation split, so that a warm start cannot leak rows.
    solver: str = ""
    optimizer_state: OptimizerState | None = None
    pairs: list[Pair] = field(default_factory=list)
    trust: Trust = field(default_factory=Trust)
    stale_epochs: int = 0
    first_rate: float = 0.0
    rate_cuts: int = 0
    weight_total: float = 0.0
    weighed_rows: int = 0

    def normalise(self, weights: Array | None, rows: int, incremental: bool) -> tuple[Array | None, float]:
        """Divide by the mean weight of all rows so far, and return that too. A batch's own mean would erase them."""
        if not incremental:
            self.weight_total, self.weighed_rows = 0.0, 0
        self.weight_total += rows if weights is None else float(weights.sum())
        self.weighed_rows += rows
        mean = self.weight_total / self.weighed_rows
        if weights is None:
            return None if mean == 1 else np.full(rows, 1 / mean), mean
        return weights / mean, mean


@dataclass
class Problem:
    network: Network
    data: Data
    rows: Array
    alpha: float  # scikit-learn's, for rows whose weights average 1.
    is_fresh: bool


def sgd_rate(mlp: Any, progress: Progress) -> float:
    if mlp.learning_rate == "invscaling":
        return mlp.learning_rate_init / (mlp.t_ + 1) ** mlp.power_t
    return mlp.learning_rate_init / 5**progress.rate_cuts


def make_optimizer(mlp: Any, progress: Progress) -> Optimizer:
    """Made anew from the settings for each call, so that a changed setting takes effect."""
    optimizer: Optimizer
    if mlp.solver == "sgd":
        optimizer = SGD(sgd_rate(mlp, progress), mlp.momentum, mlp.nesterovs_momentum)
    else:
        optimizer = Adam(mlp.learning_rate_init, mlp.beta_1, mlp.beta_2, mlp.epsilon, correct_epsilon=False)
    optimizer.state = progress.optimizer_state
    return optimizer


def descend(mlp: Any, problem: Problem, progress: Progress) -> Iterations:
    order = problem.rows.copy()
    batch_size = _DEFAULT_BATCH_SIZE if mlp.batch_size == "auto" else int(mlp.batch_size)
    if batch_size > len(order) and mlp.batch_size != "auto":
        warnings.warn(
            "Got `batch_size` less than 1 or larger than sample size. It is going to be clipped", stacklevel=5
        )
    optimizer, optimizer_state = make_optimizer(mlp, progress), progress.optimizer_state
    assert optimizer_state is not None
    settings = {"l2_per_batch": problem.alpha / 2, "dropout": mlp.dropout, "clip_norm": mlp.clip_norm or 0.0}
    with Descent(
        optimizer, optimizer_state, problem.data, order, min(batch_size, len(order)), settings, mlp.n_jobs
    ) as descent:
        while True:
            if mlp.shuffle:
                optimizer_state.shuffler.shuffle(order)
            loss = descent.run_epoch(sgd_rate(mlp, progress) if mlp.solver == "sgd" else None)
            mlp.t_ += len(order)
            yield loss


def quasi_newton(mlp: Any, problem: Problem, progress: Progress) -> Iterations:
    net, evaluations = problem.network, 0
    places, trial = net.architecture.places(), net.architecture.new_vector()
    l2 = problem.alpha / (2 * len(problem.rows))

    def evaluate(x: Array) -> tuple[float, Array]:
        nonlocal evaluations
        evaluations += 1
        trial[places] = x
        return objective.evaluate(), objective.gradient[places].astype(float)

    with Objective(net.architecture, trial, problem.data, l2, problem.rows, mlp.n_jobs) as objective:
        iterates = lbfgs(evaluate, net.parameters[places].astype(float), progress.pairs, mlp.tol)
        _, mlp.loss_ = next(iterates)
        if not math.isfinite(mlp.loss_):
            raise DivergenceError(
                "Training diverged at its start: bring the inputs and targets to a size of about 1."
            )
        for x, loss in iterates:
            net.parameters[places] = x
            mlp.t_ += len(problem.rows)
            yield loss
            if evaluations >= mlp.max_fun:
                warn_unconverged(
                    f"lbfgs failed to converge after {evaluations} evaluations: increase max_fun."
                )
                return


def levenberg_marquardt(mlp: Any, problem: Problem, progress: Progress) -> Iterations:
    net, data = problem.network, problem.data
    precise = net.astype("float64")  # JᵀJ squares the condition number.
    X = (
        scipy.sparse.csr_array(tuple(data.sparse), (len(data.inputs), net.sizes[0]))
        if data.sparse
        else data.inputs
    )
    # One BLAS thread: these matrices are small, and a seed then gives one model whatever the core count.
    with threadpool_limits(1, "blas"):
        if problem.is_fresh:
            choose_start(precise, X, data.targets, data.row_weights(), problem.rows)
            net.weights, net.biases = precise.weights, precise.biases
        for loss in marquardt(precise, X, data.targets, data.row_weights(), problem.rows, progress.trust):
            net.weights, net.biases = precise.weights, precise.biases
            mlp.t_ += len(problem.rows)
            yield loss


SOLVERS = {"sgd": descend, "adam": descend, "lbfgs": quasi_newton, "lm": levenberg_marquardt}


def warn_unconverged(message: str) -> None:
    warnings.warn(message, ConvergenceWarning, stacklevel=5)
