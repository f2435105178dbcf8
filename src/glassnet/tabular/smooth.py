"""Smooth members: tiny networks, fitted by Levenberg-Marquardt to errors far below those of gradient descent."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.cores import thread_count
from glassnet.engine.waiting import result_of
from glassnet.network import Network
from glassnet.tabular.folds import Folds

_FEWEST_ROWS, _MOST_ROWS, _MOST_INPUTS, _MOST_TARGETS = 40, 3000, 20, 3
_LARGEST_ERROR = 0.1  # The ensemble's squared error, as a share of the variance. Above this, noise dominates.
_TRIAL_ITERATIONS, _PROMISING = 50, 0.8
_ROWS_FOR_WIDER_LAYERS = 400
_FEWEST_ITERATIONS, _MOST_ITERATIONS, _MULTIPLIES = 60, 300, 2e10


def fit_smooth(
    inputs: Array, targets: Array, weights: Array, folds: Folds, errors: Array, seed: int, n_jobs: int | None
) -> list[tuple[Network, Array, Array]]:
    """Each member, with the rows that it held out and its outputs for them. There are none unless a trial is promising.

    The targets are standardised, and `errors` are the ensemble's squared ones for each row.
    """
    (rows, width), outputs = inputs.shape, targets.shape[1]
    is_small = _FEWEST_ROWS <= rows <= _MOST_ROWS and width <= _MOST_INPUTS and outputs <= _MOST_TARGETS
    if not is_small or np.average(errors, weights=weights) > _LARGEST_ERROR:
        return []
    from glassnet.training.marquardt import MarquardtState, marquardt  # It imports SciPy.

    units, seeds = (
        8 if rows < _ROWS_FOR_WIDER_LAYERS else 12,
        np.random.SeedSequence(seed).generate_state(folds.count),
    )
    cost = rows * outputs * (units * (width + units + outputs + 2)) ** 2

    def fit(member: int, iterations: int) -> tuple[Network, Array, Array]:
        network = Network([width, units, units, outputs], "silu", seed=int(seeds[member]), dtype="float64")
        is_held = np.isin(folds.of_row, folds.held_by(member, folds.count))
        steps = marquardt(
            network, inputs, targets, weights / weights.mean(), np.flatnonzero(~is_held), MarquardtState()
        )
        deque(islice(steps, iterations), maxlen=0)
        return (
            network.astype("float32"),
            np.flatnonzero(is_held),
            network.outputs(network.as_data(inputs[is_held]), 1),
        )

    _, held, predicted = fit(0, _TRIAL_ITERATIONS)
    if weights[held] @ np.mean((predicted - targets[held]) ** 2, axis=1) > _PROMISING * (
        weights[held] @ errors[held]
    ):
        return []
    iterations = int(np.clip(_MULTIPLIES / cost, _FEWEST_ITERATIONS, _MOST_ITERATIONS))
    pool = ThreadPoolExecutor(thread_count(n_jobs))
    try:
        return list(map(result_of, [pool.submit(fit, member, iterations) for member in range(folds.count)]))
    finally:
        pool.shutdown(cancel_futures=True)
