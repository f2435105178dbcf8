"""Smooth members: tiny networks, fitted by Levenberg-Marquardt to errors far below those of gradient descent."""

from collections import deque
from collections.abc import Sequence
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
_TRIAL_MULTIPLIES, _MEMBER_MULTIPLIES = 3e9, 3e10
_MEMBERS = 6  # Longer training gains more than more of them would.
_ROUNDS, _ITERATIONS_PER_ROUND = 20, 10
_PROMISING = 0.8
# The share of its error that a trial may keep over a round. It gets more patience where noise must be slight.
_STILL_FALLING, _SLOWLY_FALLING, _SLIGHT_ERROR = 0.5, 0.95, 0.01


def fit_smooth(
    inputs: Array, targets: Array, weights: Array, folds: Folds, errors: Array, seed: int, n_jobs: int | None
) -> list[tuple[Network, Array, Array]]:
    """Each member, with the rows that it held out and its outputs for them. There are none unless a trial is promising.

    The targets are standardised, and `errors` are the ensemble's squared ones for each row.
    """
    (rows, width), outputs = inputs.shape, targets.shape[1]
    is_small = _FEWEST_ROWS <= rows <= _MOST_ROWS and width <= _MOST_INPUTS and outputs <= _MOST_TARGETS
    ensemble_error = np.average(errors, weights=weights)
    if not is_small or ensemble_error > _LARGEST_ERROR:
        return []
    # They import SciPy.
    from glassnet.training import marquardt_choices as choices
    from glassnet.training.marquardt import MarquardtState, marquardt

    examples = inputs, targets, weights / weights.mean()
    seeds = np.random.SeedSequence(seed).generate_state(members := min(folds.count, _MEMBERS))

    def start(member: int, multiplies: float, activations: Sequence[str]) -> tuple[Network, Array, Array]:
        """A member's first weights, the rows that it trains on, and those that it holds out."""
        is_held = folds.of_row % members == member
        kept = np.flatnonzero(~is_held)
        layers = choices.choose_layers(len(kept), width, outputs, multiplies=multiplies)
        network = Network([width, *layers, outputs], activations[0], seed=int(seeds[member]), dtype="float64")
        choices.choose_start(network, *examples, kept, activations, refined=True)
        return network, kept, np.flatnonzero(is_held)

    def predict(network: Network, held: Array) -> Array:
        return network.outputs(network.as_data(inputs[held]), 1)

    def is_promising() -> bool:
        """Whether a cheap network beats the ensemble before its error levels off, as noise soon makes it do."""
        network, kept, held = start(0, _TRIAL_MULTIPLIES, choices.ACTIVATIONS[:1])
        steps = marquardt(network, *examples, kept, state := MarquardtState(), refined=True)
        pace = _SLOWLY_FALLING if ensemble_error < _SLIGHT_ERROR else _STILL_FALLING
        for _ in range(_ROUNDS):
            before = state.expected_error
            deque(islice(steps, _ITERATIONS_PER_ROUND), maxlen=0)
            own_errors = np.mean((predict(network, held) - targets[held]) ** 2, axis=1)
            if weights[held] @ own_errors < _PROMISING * (weights[held] @ errors[held]):
                return True
            if state.expected_error >= pace * before:
                break
        return False

    def fit(member: int, activations: Sequence[str]) -> tuple[Network, Array, Array]:
        network, kept, held = start(member, _MEMBER_MULTIPLIES, activations)
        steps = marquardt(network, *examples, kept, state := MarquardtState(), refined=True)
        iterations = choices.choose_iterations(network, len(kept), _MEMBER_MULTIPLIES)
        deque(islice(choices.until_settled(steps, state), iterations), maxlen=0)
        return network.astype("float32"), held, predict(network, held)

    if not is_promising():
        return []
    activation = start(0, _MEMBER_MULTIPLIES, choices.ACTIVATIONS)[0].architecture.activations[:1]
    pool = ThreadPoolExecutor(thread_count(n_jobs))
    try:
        return list(map(result_of, [pool.submit(fit, member, activation) for member in range(members)]))
    finally:
        pool.shutdown(cancel_futures=True)
