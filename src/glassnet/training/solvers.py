"""Gradient descent, L-BFGS and Levenberg-Marquardt behind one interface: one iteration's loss after another."""

import math
import warnings
from collections.abc import Generator
from dataclasses import dataclass, field, replace

import scipy.sparse

from glassnet.arrays import Array
from glassnet.engine.batches import Data
from glassnet.engine.objective import Objective
from glassnet.errors import DivergenceError
from glassnet.network import Network
from glassnet.training.blas import one_blas_thread
from glassnet.training.descent import Descent
from glassnet.training.lbfgs import lbfgs
from glassnet.training.marquardt import marquardt
from glassnet.training.marquardt_choices import ACTIVATIONS, choose_iterations, choose_start, until_settled
from glassnet.training.optimizers import SGD, Adam, Muon, Optimizer
from glassnet.training.settings import STOCHASTIC, Choices, SolverSettings
from glassnet.training.state import SolverHistory, SolverState

Losses = Generator[float, None, None]

_DEFAULT_BATCH_SIZE = 200


@dataclass
class Solver:
    """Trains `network` in place on `rows` of `data`. Between iterations, `settings` and `history` may be replaced."""

    network: Network
    data: Data
    rows: Array
    alpha: float  # scikit-learn's, for rows whose weights average 1.
    settings: SolverSettings
    state: SolverState
    history: SolverHistory
    is_fresh: bool = False  # Whether the weights are as they were drawn.
    chooses: Choices = field(default_factory=Choices)
    unconverged: str = ""  # If it ran into a limit, what to tell the user.

    def iterate(self) -> Losses:
        """Take steps for as long as they are asked for, or until the method's own test ends them."""
        methods = dict.fromkeys(STOCHASTIC, self._descend) | {"lbfgs": self._lbfgs, "lm": self._marquardt}
        return methods[self.settings.solver]()

    def most_iterations(self) -> int:
        return (
            choose_iterations(self.network, len(self.rows))
            if self.chooses.iterations
            else self.settings.max_iter
        )

    def sgd_rate(self) -> float:
        if self.settings.learning_rate == "invscaling":
            return self.settings.learning_rate_init / (self.history.rows_seen + 1) ** self.settings.power_t
        return self.settings.learning_rate_init / 5**self.state.rate_cuts

    def optimizer(self) -> Optimizer:
        """Made anew from the settings for each run, so that a changed setting takes effect."""
        settings = self.settings
        optimizer: Optimizer
        if settings.solver == "sgd":
            optimizer = SGD(self.sgd_rate(), settings.momentum, settings.nesterovs_momentum)
        elif settings.solver == "muon":
            optimizer = Muon(
                settings.learning_rate_init,
                settings.momentum,
                beta1=settings.beta_1,
                beta2=settings.beta_2,
                epsilon=settings.epsilon,
            )
        else:
            betas = settings.beta_1, settings.beta_2
            optimizer = Adam(settings.learning_rate_init, *betas, settings.epsilon, correct_epsilon=False)
        optimizer.state = self.state.descent
        return optimizer

    def _descend(self) -> Losses:
        settings, state, order = self.settings, self.state.descent, self.rows.copy()
        assert state is not None
        if settings.batch_size != "auto" and settings.batch_size > len(order):
            message = "Got `batch_size` less than 1 or larger than sample size. It is going to be clipped"
            warnings.warn(message, stacklevel=6)
        size = min(_DEFAULT_BATCH_SIZE if settings.batch_size == "auto" else settings.batch_size, len(order))
        job = {"l2_per_batch": self.alpha / 2, "dropout": settings.dropout}
        job["clip_norm"] = settings.clip_norm or 0.0
        with Descent(
            self.optimizer(),
            state,
            self.data,
            order,
            int(size),
            job,
            settings.n_jobs,
            precision=settings.precision,
        ) as descent:
            while True:
                if self.settings.shuffle:
                    state.shuffler.shuffle(order)
                yield descent.run_epoch(self.sgd_rate() if self.settings.solver == "sgd" else None)

    def _lbfgs(self) -> Losses:
        net, evaluations = self.network, 0
        places, trial = net.architecture.places(), net.architecture.new_vector()
        start, l2 = net.parameters[places].astype(float), self.alpha / (2 * len(self.rows))

        def evaluate(x: Array) -> tuple[float, Array]:
            nonlocal evaluations
            evaluations += 1
            trial[places] = x
            return objective.evaluate(), objective.gradient[places].astype(float)

        with Objective(net.architecture, trial, self.data, l2, self.rows, self.settings.n_jobs) as objective:
            iterates = lbfgs(evaluate, start, self.state.curvature, self.settings.tol)
            _, self.history.loss = next(iterates)
            if not math.isfinite(self.history.loss):
                raise DivergenceError(
                    "Training diverged at its start: bring the inputs and targets to a size of about 1."
                )
            for x, loss in iterates:
                net.parameters[places] = x
                yield loss
                if evaluations >= self.settings.max_fun:
                    self.unconverged = (
                        f"lbfgs failed to converge after {evaluations} evaluations: increase max_fun."
                    )
                    return

    def _marquardt(self) -> Losses:
        net, data, state, chooses = self.network, self.data, self.state.marquardt, self.chooses
        precise = net.astype("float64")  # JᵀJ squares the condition number.
        shape = len(data.inputs), net.sizes[0]
        X = scipy.sparse.csr_array(tuple(data.sparse), shape) if data.sparse else data.inputs
        examples = X, data.targets, data.row_weights(), self.rows
        with one_blas_thread():
            if self.is_fresh:
                choose_start(precise, *examples, ACTIVATIONS if chooses.activation else (), chooses.layers)
                net.architecture = replace(net.architecture, activations=precise.architecture.activations)
                net.weights, net.biases = precise.weights, precise.biases
            losses = marquardt(precise, *examples, state, refined=chooses.layers)
            for loss in until_settled(losses, state) if chooses.iterations else losses:
                net.weights, net.biases = precise.weights, precise.biases
                yield loss
