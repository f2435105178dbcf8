"""Levenberg-Marquardt with Bayesian regularisation, after MacKay, and Foresee and Hagan.

It minimises Σ(ŷ - y)² + Σλθ², with one λ for each layer: a wavy curve needs a steep first layer, but not large
weights everywhere. After each step, each layer's λ moves to the value that the data make most probable:

    γ = Σ (1 - λ·diag((JᵀJ + Λ)⁻¹))        how many of the layer's parameters the data determine
    λ = (γ / Σθ²) · Σ(ŷ - y)² / (N - the sum of every layer's γ)

The refined method adds three things. Each input's weights have a λ of their own, which silences inputs that do
not matter. The estimate of the noise is wary. And steps bend, by Transtrum and Sethna's geodesic acceleration.
"""

from collections.abc import Iterator
from dataclasses import dataclass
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
_ROWS_PER_INPUT = 2  # With fewer, a penalty for each input would pick inputs by luck.
_NOISE_LEVELS, _CHARGES = (0.01, 0.1), (1.4, 2.0)  # The noise is a share of the targets' deviation.
_LEAST_FREEDOM, _LEAST_DETERMINED, _MOST_PENALTY = 0.05, 1e-6, 1e8
_PROBE, _MOST_BEND = 0.1, 0.75  # Both are shares of the step.


@dataclass
class MarquardtState:
    """What the solver carries from one iteration to the next."""

    damping: float = 1.0
    penalties: Array | None = None
    expected_error: float = np.inf  # On new rows, by generalised cross-validation.


def marquardt(
    net: Network,
    X: Any,
    y: Array,
    row_weights: Array,
    rows: Array,
    state: MarquardtState,
    refined: bool = False,
) -> Iterator[float]:
    """Train a float64 `net` in place, on dense or CSR rows. Yield each iteration's mean loss, until no step helps."""
    places, data = net.architecture.places(), as_data("float64", X, y, row_weights)
    weighty = rows[row_weights[rows] > 0]
    observations, variance = len(weighty) * y.shape[1], float(y[weighty].var(axis=0).mean())

    def evaluate(theta: Array) -> tuple[Array, float]:
        net.parameters[places] = theta
        predictions, loss = infer(net.architecture, net.parameters, data, rows, n_jobs=1)
        return predictions, 2 * len(rows) * loss

    def bend(step: Array, factor: Array) -> Array | None:
        """Add the second-order term that follows a curved valley. None if the step is too long to trust it."""
        nearby = np.zeros(y.shape)
        nearby[rows] = evaluate(theta + _PROBE * step)[0]
        net.parameters[places] = theta
        # With the nearby predictions as targets, one backward pass gives Jᵀ(ŷ - nearby).
        with Objective(
            net.architecture,
            net.parameters,
            data._replace(targets=as_data("float64", X, nearby).targets),
            rows=rows,
            n_jobs=1,
        ) as back:
            back.evaluate()
        second = 2 / _PROBE * (len(rows) * back.gradient[places] / _PROBE + blas.dsymv(1.0, curvature, step))
        acceleration = lapack.dpotrs(factor, second)[0]
        return (
            step + acceleration / 2
            if np.linalg.norm(acceleration) < _MOST_BEND * np.linalg.norm(step)
            else None
        )

    theta = net.parameters[places]
    error = evaluate(theta)[1]
    group_of = _groups(net, refined and len(weighty) >= _ROWS_PER_INPUT * net.sizes[0])
    if state.penalties is None or len(state.penalties) != group_of.max() + 1:
        state.penalties = np.full(group_of.max() + 1, _FIRST_PENALTY)
    while True:
        curvature, slope = _normal_equations(net, X, data, rows, len(places))
        pull = state.penalties[group_of]
        determined = np.bincount(group_of, 1 - pull * _inverse_diagonal(curvature, pull))
        squares, freedom = np.bincount(group_of, theta**2), observations - determined.sum()
        if refined:
            probable = _wary_penalties(determined, squares, error, observations, variance)
            state.penalties = np.minimum(probable, _FASTEST_GROWTH * state.penalties)
        elif determined.min() > 0 and freedom > 0:
            state.penalties = np.minimum(
                determined / squares * error / freedom, _FASTEST_GROWTH * state.penalties
            )
        if 0 < freedom < np.inf:
            state.expected_error = float(error * observations / freedom**2)
        pull = state.penalties[group_of]
        objective, slope = error + pull @ theta**2, slope + pull * theta
        while True:
            factor = _cholesky(curvature, pull + state.damping)
            if factor is not None:
                step = -lapack.dpotrs(factor, slope)[0]
                if (step := bend(step, factor) if refined else step) is not None:
                    trial = theta + step
                    trial_error = evaluate(trial)[1]
                    if trial_error + pull @ trial**2 < objective:
                        break
            state.damping *= 3
            if state.damping > _MOST_DAMPING:
                net.parameters[places], state.damping = theta, 1.0
                return
        theta, error, state.damping = trial, trial_error, max(state.damping / 4, _LEAST_DAMPING)
        yield error / (2 * len(rows))


def _groups(net: Network, by_input: bool) -> Array:
    """Which penalty each parameter has: its layer's or, for a first-layer weight, perhaps its input's."""
    layers, sizes = len(net.weights), [part.size for part in net.weights + net.biases]
    group_of = np.repeat(np.arange(len(sizes)) % layers, sizes)
    if by_input:
        group_of[: sizes[0]] = layers + np.arange(sizes[0]) // net.sizes[1]
    return group_of


def _wary_penalties(
    determined: Array, squares: Array, error: float, observations: int, variance: float
) -> Array:
    """The evidence rule, with each determined parameter charged more than one observation.

    The plain rule treats the network as linear, but its units also move to where the noise is. So it takes
    noise for signal, and the more so the more noise there is.
    """
    used = determined.sum()
    if not -np.inf < used < observations or not variance:
        return np.full(len(determined), _MOST_PENALTY)
    charge = np.interp(np.sqrt(error / (observations - used) / variance), _NOISE_LEVELS, _CHARGES)
    freedom = max(observations - charge * used, _LEAST_FREEDOM * (observations - used))
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):  # An unused input's weights reach 0.
        return np.fmin(np.maximum(determined, _LEAST_DETERMINED) / squares * error / freedom, _MOST_PENALTY)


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
            jacobian = _row_gradients(net, as_data("float64", inputs, predictions - unit, roots), size)
            curvature = blas.dsyrk(1.0, jacobian.T, beta=1.0, c=curvature, overwrite_c=True)
            slope += (roots * (predictions[:, output] - data.targets[block, output])) @ jacobian
    return curvature, slope


def _row_gradients(net: Network, data: Data, size: int) -> Array:
    with Objective(net.architecture, net.parameters, data, purpose="trace") as objective:
        objective.evaluate()
    deltas = [objective.read(layer, "delta") for layer in range(1, len(net.sizes))]
    gradients = np.empty((len(deltas[0]), size))
    *for_weights, for_biases = np.split(gradients, np.cumsum([part.size for part in net.weights]), axis=1)
    for below, (delta, out) in enumerate(zip(deltas, for_weights, strict=True)):
        np.einsum(
            "ri,rj->rij", objective.read(below, "a"), delta, out=out.reshape(len(out), -1, delta.shape[1])
        )
    np.concatenate(deltas, axis=1, out=for_biases)
    return gradients
