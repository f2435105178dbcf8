"""What Levenberg-Marquardt chooses from the data: the layers, the activation, the start and the iterations."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.network import Network
from glassnet.training.marquardt import MarquardtState, marquardt

ACTIVATIONS = "silu", "tanh"  # The first suits most smooth functions, and the second steps and waves.
MULTIPLIES = 3e11  # What a fit may spend. Counting these and not seconds gives one model for one seed.

_PARAMETERS_PER_VALUE, _AFFORDABLE_PARAMETERS = 0.85, (150, 520)
_AFFORDABLE_ITERATIONS, _FEWEST_ITERATIONS, _MOST_ITERATIONS = 400, 60, 1000
_FIRST_UNITS, _LATER_UNITS, _ROWS_PER_LATER_UNIT = (4, 32), (4, 8), 125
_MOST_WIDE_WEIGHTS = 1000
_PATIENCE, _PROGRESS = 80, 0.92
_ROWS_PER_BEND, _CLEAR_GAIN = 3, 0.8
_TRIAL_ITERATIONS, _MOST_TRIAL_ROWS, _MOST_TRIAL_PARAMETERS = 50, 2000, 600


def choose_layers(
    rows: int, inputs: int, outputs: int, depth: int = 2, multiplies: float = MULTIPLIES
) -> tuple[int, ...]:
    """A wide layer and then narrow ones, with nearly as many parameters as target values, if that is affordable."""
    values = rows * outputs
    affordable = np.clip((multiplies / _AFFORDABLE_ITERATIONS / values) ** 0.5, *_AFFORDABLE_PARAMETERS)
    parameters = min(_PARAMETERS_PER_VALUE * values, affordable)
    later = int(np.clip(min(values, 3 * parameters) // _ROWS_PER_LATER_UNIT, *_LATER_UNITS))
    first = int(np.clip(parameters // (inputs + 1 + later), *_FIRST_UNITS))
    return (min(first, max(_MOST_WIDE_WEIGHTS // inputs, 1)), *[later] * depth)[:depth]


def choose_iterations(net: Network, rows: int, multiplies: float = MULTIPLIES) -> int:
    """The most iterations that are affordable."""
    parameters = len(net.architecture.places())
    cost = (rows * net.sizes[-1] + 2 * parameters) * parameters**2
    return int(np.clip(multiplies / cost, _FEWEST_ITERATIONS, _MOST_ITERATIONS))


def until_settled(losses: Iterator[float], state: MarquardtState) -> Iterator[float]:
    """Pass on the losses for as long as the error expected on new rows keeps falling."""
    best, stale = np.inf, 0
    for loss in losses:
        yield loss
        best, stale = (
            (state.expected_error, 0) if state.expected_error < _PROGRESS * best else (best, stale + 1)
        )
        if stale >= _PATIENCE:
            return


def choose_start(
    net: Network,
    X: Any,
    y: Array,
    row_weights: Array,
    rows: Array,
    activations: Sequence[str] = (),
    refined: bool = False,
) -> None:
    """Try each start for a few iterations, and go on from the first unless another is clearly better.

    The starts are the network's own gentle one and a steep one, with each of `activations` or else its own.
    A gentle start cannot find a curve with many waves, and a steep one overfits a simple curve. With more than
    two inputs, the two hardly differ.
    """
    (inputs, units), depth = net.sizes[:2], len(net.sizes) - 2
    if not depth or len(net.architecture.places()) > _MOST_TRIAL_PARAMETERS:
        return
    trials = [net.astype("float64") for _ in range(len(activations) or 1)]
    for trial, name in zip(trials, activations, strict=False):
        trial.architecture = replace(trial.architecture, activations=(name,) * depth)
    if inputs <= 2 and len(rows) >= _ROWS_PER_BEND * units:
        trials += [_steepened(trial) for trial in trials]
    if len(trials) == 1:
        return
    sample = np.random.default_rng(0).permutation(rows)[:_MOST_TRIAL_ROWS]

    def expected_error(trial: Network) -> float:
        state = MarquardtState()
        deque(
            islice(marquardt(trial, X, y, row_weights, sample, state, refined), _TRIAL_ITERATIONS), maxlen=0
        )
        return state.expected_error * (_CLEAR_GAIN if trial is trials[0] else 1)

    best = min(trials, key=expected_error)
    net.architecture, net.parameters[:] = best.architecture, best.parameters


def _steepened(net: Network) -> Network:
    """A copy with Nguyen and Widrow's start, which spreads the bends over the inputs."""
    steep, (inputs, units) = net.astype("float64"), net.sizes[:2]
    steepness = 0.5 * units ** (1 / inputs)
    steep.weights[0] *= steepness / np.linalg.norm(steep.weights[0], axis=0)
    steep.biases[0] = steepness * np.linspace(-1.7, 1.7, units + 2)[1:-1] * np.sign(steep.weights[0][0])
    return steep
