"""Levenberg-Marquardt with Bayesian regularisation, after MacKay, and Foresee and Hagan.

It minimises Σ(ŷ - y)² + Σλθ², with one λ for each layer: a wavy curve needs a steep first layer, but not large
weights everywhere. After each step, each layer's λ moves to the value that the data make most probable:

    γ = Σ (1 - λ·diag((JᵀJ + Λ)⁻¹))        how many of the layer's parameters the data determine
    λ = (γ / Σθ²) · Σ(ŷ - y)² / (N - the sum of every layer's γ)
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from glassnet.arrays import Array
from glassnet.engine.batches import Data, as_data
from glassnet.engine.inference import infer
from glassnet.engine.objective import Objective
from glassnet.network import Network

MOST_PARAMETERS = 3000  # An iteration costs rows·P² + P³.

_JACOBIAN_BLOCK_VALUES = 1 << 19
_LEAST_DAMPING, _MOST_DAMPING = 1e-14, 1e12
# Early on the residuals are all signal. Taking them for noise would flatten the fit, so λ grows slowly.
_FIRST_PENALTY, _FASTEST_GROWTH = 1e-3, 1.3
_ROWS_PER_BEND, _CLEAR_GAIN = 3, 0.8
_TRIAL_ITERATIONS, _MOST_TRIAL_ROWS, _MOST_TRIAL_PARAMETERS = 50, 2000, 600


@dataclass
class MarquardtState:
    """What the solver carries from one iteration to the next."""

    damping: float = 1.0
    penalties: Array | None = None
    expected_error: float = np.inf  # On new rows, by generalised cross-validation.


def choose_start(net: Network, X: Any, y: Array, row_weights: Array, rows: Array) -> None:
    """Try the network's own gentle start and a steep one for a few iterations, and go on from the better.

    A gentle start cannot find a curve with many waves, and a steep one overfits a simple curve. With more than
    two inputs, the two starts hardly differ.
    """
    inputs, units = net.sizes[:2]
    if inputs > 2 or len(net.sizes) < 3 or len(net.architecture.places()) > _MOST_TRIAL_PARAMETERS:
        return
    if len(rows) < _ROWS_PER_BEND * units:
        return
    gentle, steep = net.astype("float64"), net.astype("float64")
    # Nguyen and Widrow's start, with the bends spread over the inputs.
    steepness = 0.5 * units ** (1 / inputs)
    steep.weights[0] *= steepness / np.linalg.norm(steep.weights[0], axis=0)
    steep.biases[0] = steepness * np.linspace(-1.7, 1.7, units + 2)[1:-1] * np.sign(steep.weights[0][0])
    sample = np.random.default_rng(0).permutation(rows)[:_MOST_TRIAL_ROWS]

    def expected_error(trial: Network) -> float:
        state = MarquardtState()
        list(islice(marquardt(trial, X, y, row_weights, sample, state), _TRIAL_ITERATIONS))
        return state.expected_error

    is_wavy = expected_error(steep) < _CLEAR_GAIN * expected_error(gentle)
    net.parameters[:] = (steep if is_wavy else gentle).parameters


def marquardt(
    net: Network, X: Any, y: Array, row_weights: Array, rows: Array, state: MarquardtState
) -> Iterator[float]:
    """Train a float64 `net` in place, on dense or CSR rows. Yield each iteration's mean loss, until no step helps."""
    places, data = net.architecture.places(), as_data("float64", X, y, row_weights)
    observations = np.count_nonzero(row_weights[rows]) * y.shape[1]

    def squared_error(theta: Array) -> float:
        net.parameters[places] = theta
        return 2 * len(rows) * infer(net.architecture, net.parameters, data, rows, n_jobs=1)[1]

    theta = net.parameters[places]
    error = squared_error(theta)
    sizes = [part.size for part in net.weights + net.biases]
    layer_of = np.repeat(np.arange(len(sizes)) % len(net.weights), sizes)
    if state.penalties is None:
        state.penalties = np.full(len(net.weights), _FIRST_PENALTY)
    while True:
        curvature, slope = _normal_equations(net, X, data, rows, len(places))
        pull = state.penalties[layer_of]
        determined = np.bincount(layer_of, 1 - pull * _inverse_diagonal(curvature, pull))
        if determined.min() > 0 and (freedom := observations - determined.sum()) > 0:
            probable = determined / np.bincount(layer_of, theta**2) * error / freedom
            state.penalties = np.minimum(probable, _FASTEST_GROWTH * state.penalties)
            state.expected_error = float(error * observations / freedom**2)
        pull = state.penalties[layer_of]
        objective, slope = error + pull @ theta**2, slope + pull * theta
        while True:
            factor = _cholesky(curvature, pull + state.damping)
            if factor is not None:
                trial = theta - lapack.dpotrs(factor, slope)[0]
                trial_error = squared_error(trial)
                if trial_error + pull @ trial**2 < objective:
                    break
            state.damping *= 3
            if state.damping > _MOST_DAMPING:
                net.parameters[places], state.damping = theta, 1.0
                return
        theta, error, state.damping = trial, trial_error, max(state.damping / 4, _LEAST_DAMPING)
        yield error / (2 * len(rows))


def _cholesky(curvature: Array, ridge: Array) -> Array | None:
    shifted = curvature.copy(order="F")
    shifted[np.diag_indices(len(shifted))] += ridge
    factor, failed = lapack.dpotrf(shifted, overwrite_a=True)
    return None if failed else factor


def _inverse_diagonal(curvature: Array, ridge: Array) -> Array:
    factor = _cholesky(curvature, ridge)
    if factor is None:
        return np.full(len(ridge), np.inf)
    return np.square(lapack.dtrtri(factor, overwrite_c=True)[0]).sum(axis=1)


def _normal_equations(net: Network, X: Any, data: Data, rows: Array, size: int) -> tuple[Array, Array]:
    """Sum JᵀJ (its upper triangle) and Jᵀ(ŷ - y) over blocks of rows, so that J is never held whole."""
    curvature, slope = np.zeros((size, size), order="F"), np.zeros(size)
    block_rows = _JACOBIAN_BLOCK_VALUES // size
    for start in range(0, len(rows), block_rows):
        block = rows[start : start + block_rows]
        inputs = X[block].toarray() if data.sparse else data.inputs[block]
        predictions = net.outputs(as_data("float64", inputs))
        roots = np.sqrt(data.weights[block])
        for output, unit in enumerate(np.eye(net.sizes[-1])):
            # A target that is 1 below the prediction makes each δ the derivative of that output.
            jacobian = _row_gradients(net, as_data("float64", inputs, predictions - unit, roots))
            curvature = blas.dsyrk(1.0, jacobian.T, beta=1.0, c=curvature, overwrite_c=True)
            slope += (roots * (predictions[:, output] - data.targets[block, output])) @ jacobian
    return curvature, slope


def _row_gradients(net: Network, data: Data) -> Array:
    with Objective(net.architecture, net.parameters, data, purpose="trace") as objective:
        objective.evaluate()
    deltas = [objective.read(layer, "delta") for layer in range(1, len(net.sizes))]
    outer = [np.einsum("ri,rj->rij", objective.read(below, "a"), delta) for below, delta in enumerate(deltas)]
    return np.concatenate([part.reshape(len(part), -1) for part in outer + deltas], axis=1)
