"""Running a solver until it stops improving, a callback ends it, or its iterations run out."""

from collections.abc import Callable
from contextlib import closing
from itertools import islice

from glassnet.progress import progress_bar
from glassnet.training.early_stopping import EarlyStopping
from glassnet.training.settings import STOCHASTIC, SolverSettings
from glassnet.training.solvers import Solver

_SMALLEST_ADAPTIVE_RATE = 1e-6


def run_until_stopped(
    solver: Solver, early_stopping: EarlyStopping | None, callback: Callable[[], bool], one_epoch: bool
) -> None:
    """Fill the solver's history. However this ends, active early stopping leaves the best weights in place."""
    history, limit = solver.history, 1 if one_epoch else solver.most_iterations()
    stops_early = early_stopping is not None and early_stopping.is_active
    history.iterations, history.best_loss = 0, None if stops_early else history.best_loss
    if early_stopping:
        history.validation_scores = history.validation_scores or []
        history.validation_loss_curve = history.validation_loss_curve or []
    wants_bar = bool(solver.settings.verbose) and not one_epoch
    try:
        with closing(solver.iterate()) as losses, progress_bar("Training", wants_bar) as show:
            for loss in islice(losses, limit):
                _record(solver, loss)
                validated = early_stopping is not None and early_stopping.validate(solver)
                improved = validated if stops_early else _loss_improved(solver, loss)
                solver.state.stale_epochs = 0 if improved else solver.state.stale_epochs + 1
                if callback() or _gives_up(solver, "Validation score" if stops_early else "Training loss"):
                    return
                show(solver.history.iterations / limit)
        if solver.history.iterations == limit and not one_epoch and not solver.chooses.iterations:
            solver.unconverged = _out_of_iterations(solver.settings)
    finally:
        if early_stopping and early_stopping.best_parameters is not None:
            solver.network.parameters[:] = early_stopping.best_parameters


def _record(solver: Solver, loss: float) -> None:
    history = solver.history
    history.iterations += 1
    history.rows_seen += len(solver.rows)
    history.loss = loss
    history.loss_curve.append(loss)
    if solver.settings.verbose:
        print(f"Iteration {history.iterations}, loss = {loss:.8f}")


def _loss_improved(solver: Solver, loss: float) -> bool:
    settings, history, best = solver.settings, solver.history, solver.history.best_loss
    assert best is not None
    history.best_loss = min(best, loss)
    if settings.solver == "lm":  # Its loss falls below any fixed tolerance, and rises as its penalty grows.
        return history.iterations == 1 or abs(loss - history.loss_curve[-2]) > settings.tol * loss
    return settings.solver == "lbfgs" or loss <= best - settings.tol  # L-BFGS has its own test.


def _gives_up(solver: Solver, watched: str) -> bool:
    """When patience runs out, stop, or under the adaptive schedule go on at a lower rate."""
    settings, state, patience = solver.settings, solver.state, solver.settings.n_iter_no_change
    if state.stale_epochs <= patience:
        return False
    is_adaptive = settings.solver == "sgd" and settings.learning_rate == "adaptive"
    goes_on = is_adaptive and solver.sgd_rate() > _SMALLEST_ADAPTIVE_RATE
    outcome = "Learning rate too small. Stopping." if is_adaptive else "Stopping."
    if goes_on:
        state.rate_cuts, state.stale_epochs = state.rate_cuts + 1, 0
        outcome = f"Setting learning rate to {solver.sgd_rate():f}"
    if settings.verbose:
        news = f"{watched} did not improve more than tol={settings.tol:f}"
        print(f"{news} for {patience:.0f} consecutive epochs. {outcome}")
    return not goes_on


def _out_of_iterations(settings: SolverSettings) -> str:
    if settings.solver in STOCHASTIC:
        return (
            f"Stochastic Optimizer: Maximum iterations ({settings.max_iter}) reached "
            "and the optimization hasn't converged yet."
        )
    return f"{settings.solver} failed to converge after {settings.max_iter} iteration(s): increase max_iter."
