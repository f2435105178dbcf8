"""Smooth members: tiny networks, fitted by Levenberg-Marquardt to errors far below those of gradient descent."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.cores import thread_count
from glassnet.engine.waiting import result_of
from glassnet.network import Network
from glassnet.tabular.folds import Folds
from glassnet.training.blas import one_blas_thread

_FEWEST_ROWS, _MOST_ROWS, _MOST_INPUTS, _MOST_TARGETS = 40, 3000, 20, 3
# Squared errors, as shares of the variance. Below the first nobody gains, and above the second noise dominates.
_NEGLIGIBLE_ERROR, _LARGEST_ERROR = 1e-10, 0.1
_TRIAL_MULTIPLIES, _MEMBER_MULTIPLIES = 3e9, 3e10
_MEMBERS = 6  # Longer training gains more than more of them would.
_ROUNDS, _ITERATIONS_PER_ROUND = 20, 10
_PROMISING = 0.8
_PATIENCE, _PROGRESS = 4, 0.8  # Over so many rounds, a member's error must fall to this share.
# The share of its error that a trial may keep over a round. It gets more patience where noise must be slight.
_STILL_FALLING, _SLOWLY_FALLING, _SLIGHT_ERROR = 0.5, 0.95, 0.01


def fit_smooth(
    inputs: Array, targets: Array, weights: Array, folds: Folds, errors: Array, seed: int, n_jobs: int | None
) -> list[tuple[Network, Array, Array]]:
    """Each member, with the rows that it held out and its outputs for them. There are none unless a trial is promising.

    The targets are standardised, and `errors` are each row's squared one, from the best model so far.
    """
    (rows, width), outputs = inputs.shape, targets.shape[1]
    is_small = _FEWEST_ROWS <= rows <= _MOST_ROWS and width <= _MOST_INPUTS and outputs <= _MOST_TARGETS
    best_error = np.average(errors, weights=weights)
    if not is_small or not _NEGLIGIBLE_ERROR < best_error <= _LARGEST_ERROR:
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

    def after_a_round(network: Network, steps: Iterator[float], held: Array) -> float:
        """Take some more steps, and return the held-out squared error."""
        deque(islice(steps, _ITERATIONS_PER_ROUND), maxlen=0)
        squares = np.mean((predict(network, held) - targets[held]) ** 2, axis=1)
        return float(np.average(squares, weights=weights[held]))

    def is_promising() -> bool:
        """Whether a cheap network beats that model before its error levels off, as noise soon makes it do."""
        network, kept, held = start(0, _TRIAL_MULTIPLIES, choices.ACTIVATIONS[:1])
        steps = marquardt(network, *examples, kept, state := MarquardtState(), refined=True)
        pace = _SLOWLY_FALLING if best_error < _SLIGHT_ERROR else _STILL_FALLING
        to_beat = _PROMISING * np.average(errors[held], weights=weights[held])
        for _ in range(_ROUNDS):
            before = state.expected_error
            if after_a_round(network, steps, held) < to_beat:
                return True
            if state.expected_error >= pace * before:
                break
        return False

    def fit(network: Network, kept: Array, held: Array) -> tuple[Network, Array, Array]:
        """Train for as long as the held-out error both falls and matters."""
        iterations, history = choices.choose_iterations(network, len(kept), _MEMBER_MULTIPLIES), []
        steps = marquardt(network, *examples, kept, MarquardtState(), refined=True)
        for _ in range(iterations // _ITERATIONS_PER_ROUND):
            history.append(error := after_a_round(network, steps, held))
            if error < _NEGLIGIBLE_ERROR or (
                len(history) > _PATIENCE and error > _PROGRESS * history[-1 - _PATIENCE]
            ):
                break
        return network.astype("float32"), held, predict(network, held)

    with one_blas_thread():  # SciPy's own BLAS may only now have been loaded.
        if not is_promising():
            return []
        first = start(0, _MEMBER_MULTIPLIES, choices.ACTIVATIONS)
        activation = first[0].architecture.activations[:1]

        def member(number: int) -> tuple[Network, Array, Array]:
            return fit(*(start(number, _MEMBER_MULTIPLIES, activation) if number else first))

        pool = ThreadPoolExecutor(thread_count(n_jobs))
        try:
            return list(map(result_of, [pool.submit(member, number) for number in range(members)]))
        finally:
            pool.shutdown(cancel_futures=True)
